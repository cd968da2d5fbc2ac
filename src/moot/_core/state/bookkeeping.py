"""Folding the operations that record what runs and sources did, and change no entry."""

from msgspec.structs import replace

from moot._core.model.records import (
    AnyOp,
    Begin,
    Bind,
    Declare,
    Enlist,
    Keep,
    Note,
    Report,
    Reserve,
    Retry,
    Spend,
    Start,
)
from moot._core.state.graph import CommitInfo, Event, Parking
from moot._core.state.state import Run, State

MAX_RUNS = 100

_NO_NOTE = Note()


def record(state: State, commit: CommitInfo, op: AnyOp, events: list[Event]) -> None:
    match op:
        case Start():
            state.sources[commit.author].start(op, commit.at)
        case Spend():
            state.sources[commit.author].spend(op, commit.at)
        case Keep():
            op.value = op.value.copy()
            state.kept[op.key] = op
        case Declare():
            state.regions[op.name].declared = op
        case Enlist():
            trace = state.sources[op.name].trace
            if trace.enlisted and trace.enlisted.watches != op.watches:
                trace.reported = trace.through = 0
            trace.enlisted = op
            _restart(state, commit, op.name, events)
        case Begin():
            _begin(state, commit, op, events)
        case Report():
            _report(state, op)
        case Retry():
            state.sources[op.source].unpark(op.triggers)
            state.sources[op.source].trace.reopened_at = state.revised = commit.position
            events.append(Parking(op.source, op.triggers, commit, parked=False))
        case Bind():
            state.sources[commit.author].scopes.update(dict.fromkeys(op.triggers, op.scope))
        case Reserve(subjects=()):
            release(state, commit.author, (op.trigger,))
        case Reserve():
            for region, subject in op.subjects:
                state.reserved.setdefault(region, {})[subject] = (commit.author, op)


def release(state: State, source: str, triggers: tuple[str, ...]) -> None:
    """End the reservations of triggers whose effects are now on the board."""
    for region, subjects in list(state.reserved.items()):
        for subject, (holder, reserve) in list(subjects.items()):
            if holder == source and reserve.trigger in triggers:
                del subjects[subject]
        if not subjects:
            del state.reserved[region]


def let_go(state: State, source: str, triggers: tuple[str, ...]) -> None:
    """Note that no call is under way for some triggers. Their keys stay, for whoever acts next."""
    for subjects in state.reserved.values():
        for subject, (holder, reserve) in subjects.items():
            if holder == source and reserve.trigger in triggers:
                subjects[subject] = (holder, replace(reserve, worker=None))


def _restart(state: State, commit: CommitInfo, name: str, events: list[Event]) -> None:
    history = state.sources[name]
    if history.trace.started:
        history.forget_starts()
    if parked := tuple(history.trace.parked):
        history.unpark(parked)
        events.append(Parking(name, parked, commit, parked=False))


def _begin(state: State, commit: CommitInfo, begin: Begin, events: list[Event]) -> None:
    workers = [run for run_id, run in state.runs.items() if state.holds(run_id)]
    # Don't unpark when a worker joins others, or a job that crashes workers is retried forever.
    joined = workers if state.holds(begin.run) else []
    served = {name for run in joined for name in run.begin.sources}
    for name in begin.sources:
        trace = state.sources[name].trace
        if not trace.ticked_at and state.holds(begin.run):
            trace.ticked_at = commit.at  # Or a timer would start again whenever its board woke.
        if (trace.parked or trace.started) and name not in served and not begin.resumes:
            _restart(state, commit, name, events)
    if len(state.runs) - len(workers) >= MAX_RUNS:
        del state.runs[next(run_id for run_id in state.runs if not state.holds(run_id))]
    state.runs[begin.run] = Run(begin, commit.at, commit.position)


def _report(state: State, report: Report) -> None:
    if run := state.runs.pop(report.run, None):
        run.report = report
        state.runs[report.run] = run
        notes, position = report.notes, report.position
        for name in run.begin.sources:
            trace = state.sources[name].trace
            if position >= trace.reported:
                note = trace.note = notes.get(name, _NO_NOTE)
                trace.reported = position
                trace.through = position if note.through is None else note.through
