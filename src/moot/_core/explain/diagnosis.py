"""Explaining how sources have behaved, from the stored board alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from moot._core.board.corrections import history_of
from moot._core.model.canonical import moment
from moot._core.model.records import Ending, Enlist, Fault, Follow
from moot._core.scheduler import flow
from moot._core.scheduler.result import Failure, Hold, failure_of
from moot._core.sources.triggers import label
from moot._core.state.graph import Status
from moot._core.state.reads import still_matters
from moot._core.state.source_history import SourceHistory
from moot._core.state.state import State

HEALTHY_YIELD = 0.4
_MANY_SCANS = 20

_FIXES = {
    Hold.NOTHING_NEW: "",
    Hold.NO_MATCH: "Post that type, add a source that writes it, or watch the type that is there.",
    Hold.BUDGET: "Raise the budget or the limit, or run again.",
    Hold.COOLDOWN: "Allow more rounds, or shorten the cooldown.",
    Hold.CONDITION: "If it should have acted, loosen its where, test or decide.",
    Hold.CAP: "Allow more rounds or more activations in each, or raise its priority.",
    Hold.ROUND_LIMIT: "Give the loop a way to end, or raise Limits(rounds=).",
    Hold.PARKED: "Fix the cause and run again: parked triggers get new attempts.",
    Hold.PREDICATE_RAISED: "Fix the predicate and run again.",
    Hold.PERMISSION: "Declare it in the source's reads=, writes= or return annotation.",
    Hold.OUTDATED: "Run the newer version of the source.",
    Hold.REQUIRES: "Post what it requires, or add a source that writes it.",
    Hold.JOIN: "Post the missing half, or check that both sides spell the key alike.",
    Hold.BATCH: "Post more, lower size=, or add seconds= so that a short batch goes too.",
    Hold.UNSETTLED: "Let the sources before it finish: see why they have not.",
    Hold.WAITING: (
        "Run the source whose results are outdated. If that has been removed or renamed, withdraw "
        "them with `moot rollback --source NAME`."
    ),
    Hold.TIMER: "Keep a run or a worker going until it is due.",
    Hold.PENDING: "Run again, or start a worker.",
}
_PARKED_BY = {Fault.PREDICATE: Hold.PREDICATE_RAISED, Fault.PERMISSION: Hold.PERMISSION}
_FROM_PEOPLE = {"moot.Answer", "moot.Decision", "moot.Ruling"}
_TROUBLES = (Hold.PARKED, Hold.PREDICATE_RAISED, Hold.PERMISSION, Hold.OUTDATED, Hold.BUDGET)


@dataclass(frozen=True, slots=True)
class WhyNot:
    """Why a source is not acting now."""

    source: str
    reason: Hold
    detail: str
    fix: str
    traceback: str = ""
    error: str = ""
    """The type and message of the exception that parked its last trigger."""


@dataclass(frozen=True, slots=True)
class Activity:
    """One finished activation."""

    position: int
    at: datetime
    ending: Ending
    triggers: tuple[str, ...]
    seconds: float
    note: str
    """Its reason for going or skipping, or a traceback."""
    error: str = ""
    """The type and message of the exception, if it failed."""


@dataclass(frozen=True, slots=True)
class SourceReport:
    """A source's declarations, and its totals over the life of the board."""

    name: str
    trigger: str
    version: int
    watches: tuple[str, ...]
    writes: tuple[str, ...]
    activations: int
    written: int
    duplicates: int
    tokens: int
    usd: float
    endings: dict[str, int]
    refused: dict[str, int]
    woken_by: dict[str, int]
    stops: dict[str, int]
    """How often each step of control stopped it in its last run."""
    begun: tuple[str, ...]
    """Triggers that it has started on, and not finished."""
    recent: tuple[Activity, ...]
    parked: tuple[Failure, ...] = ()
    interrupted: tuple[str, ...] = ()
    """Those of `begun` whose worker has been declared dead."""
    outdated: int = 0
    """How many of its results are waiting for a redo."""


@dataclass(frozen=True, slots=True)
class Symptom:
    """Something that is likely wrong with a team, and what to do about it."""

    kind: str
    sources: tuple[str, ...]
    detail: str
    fix: str


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """How the sources have fared on a board."""

    reason: str | None
    """Why the last run ended. None if it is still going, or was killed."""
    rounds: int
    activations: int
    writes: int
    write_yield: float
    """New entries and retractions for each activation. Under 0.4 is unhealthy."""
    never_activated: list[str]
    activated_but_no_output: list[str]
    skip_reasons: list[tuple[str, int]]
    loops: list[tuple[str, ...]]
    symptoms: list[Symptom]
    sources: list[SourceReport]


def _enlisted(state: State) -> dict[str, Enlist]:
    return {name: one for name, history in state.sources.items() if (one := history.trace.enlisted)}


def why_not(state: State, name: str) -> WhyNot:
    history, sources = history_of(state, name), _enlisted(state)
    if finish := next(reversed(history.trace.parked.values()), None):
        reason = _PARKED_BY.get(finish.error.fault, Hold.PARKED) if finish.error else Hold.PARKED
        error = failure_of(name, finish).error
        detail = f"{len(history.trace.parked)} parked, the last by {error or 'the error below'}"
        return WhyNot(name, reason, detail, _FIXES[reason], finish.note, error)
    reason, detail = _hold(state, sources[name], history)
    if reason is Hold.NO_MATCH and (watched := set(sources[name].watches)) <= _FROM_PEOPLE:
        detail = f"there has been no {' or '.join(map(label, sorted(watched)))} yet"
        return WhyNot(name, reason, detail, "See what awaits a person, with `moot questions`.")
    return WhyNot(name, reason, detail, _FIXES[reason])


def _hold(state: State, enlist: Enlist, history: SourceHistory) -> tuple[Hold, str]:
    trace, watched = history.trace, " or ".join(map(label, enlist.watches))
    if enlist.watches and not any(state.region(name).changed for name in enlist.watches):
        writers = [
            n for n, e in _enlisted(state).items() if flow.feeds(state, e.writes, enlist.watches)
        ]
        who = f"{', '.join(writers)} could write it" if writers else "no source writes it"
        return Hold.NO_MATCH, f"no {watched} has been posted, and {who}"
    if flow.behind(state, enlist):
        return Hold.PENDING, "there is news since it was last run, or its run is not over"
    if trace.note and trace.note.held:
        return Hold(trace.note.held), f"{trace.note.detail} ({trace.note.left} left)"
    if trace.recent and (last := trace.recent[-1][2]).ending is Ending.SKIPPED:
        return Hold.CONDITION, f"it decided to skip: {last.note}"
    refused = trace.note.stops.get(Hold.CONDITION, 0) if trace.note else 0
    nodes = (node for name in enlist.watches for node in state.region(name).nodes)
    passed = [n for n in nodes if n.status is Status.LIVE and not history.done_with(n.id)]
    own = sum(node.commit.author == enlist.name for node in passed)
    if any(trigger.where for trigger in enlist.triggers):
        if enlist.triggers[0].kind in ("Each", "Batch", "When", "Settled"):
            refused = len(passed) - own
        if refused:
            return Hold.CONDITION, f"its predicate said no to {refused} of {watched}"
    if own and not trace.activations:
        return Hold.NOTHING_NEW, f"it wrote every {watched} itself, and has no wakes_self=True"
    return Hold.NOTHING_NEW, "it has handled all that there is for it"


def diagnose(state: State) -> Diagnosis:
    sources = [_report(state, enlist) for enlist in _enlisted(state).values()]
    last = next(reversed(state.runs.values()), None)
    report = last.report if last else None
    skips = Counter[str]()
    for source in sources:
        said = state.history(source.name).trace.skips
        skips.update({f"{source.name}: {reason}": times for reason, times in said.items()})
        skips.update({k: v for k, v in source.stops.items() if not (said and k == Hold.CONDITION)})
    activations, writes = sum(s.activations for s in sources), sum(s.written for s in sources)
    loops = list(report.loops) if report else []
    return Diagnosis(
        report.reason if report else None,
        report.rounds if report else 0,
        activations,
        writes,
        writes / activations if activations else 0.0,
        [source.name for source in sources if not source.activations],
        [source.name for source in sources if _barren(source)],
        (+skips).most_common(6),
        loops,
        [*map(_looping, loops), *(one for source in sources for one in _symptoms(state, source))],
        sources,
    )


def _report(state: State, enlist: Enlist) -> SourceReport:
    trace = state.history(enlist.name).trace
    parked = {finish.triggers: finish for finish in trace.parked.values()}
    return SourceReport(
        enlist.name,
        enlist.description,
        enlist.version,
        enlist.watches,
        enlist.writes,
        trace.activations
        - sum(trace.endings.get(one, 0) for one in (Ending.SKIPPED, Ending.WAITING)),
        trace.writes,
        trace.duplicates,
        trace.tokens,
        trace.usd,
        {str(ending): times for ending, times in trace.endings.items()},
        {str(reason): times for reason, times in trace.refused.items()},
        dict(trace.woken_by),
        {str(hold): times for hold, times in trace.note.stops.items()} if trace.note else {},
        tuple(trace.started),
        tuple(
            Activity(
                position,
                moment(at),
                end.ending,
                end.triggers,
                end.micros / 1e6,
                end.note,
                failure_of(enlist.name, end).error,
            )
            for position, at, end in trace.recent
        ),
        tuple(failure_of(enlist.name, finish) for finish in parked.values()),
        tuple(one for one, worker in trace.started.items() if worker and not state.holds(worker)),
        sum(node.commit.author == enlist.name for node in state.outdated),
    )


def _barren(source: SourceReport) -> bool:
    """A source that declares no writes acts on the world, and is not expected to post."""
    return bool(source.activations and source.writes and not source.written)


def _looping(cycle: tuple[str, ...]) -> Symptom:
    return Symptom(
        "loop",
        cycle,
        f"{' -> '.join((*cycle, cycle[0]))} went round until a limit stopped it",
        "Give one of them a where= that ends it, or let the type merge: a repeat is then no news.",
    )


def _costly_reads(state: State, source: SourceReport) -> Iterator[Symptom]:
    """Name the two ways in which following reads makes one change redo a great deal."""
    scans = Counter[tuple[str, bool]]()
    for activation in state.history(source.name).handled.values():
        reads = activation.reads
        if (
            reads
            and reads.watches
            and not (activation.partly_archived or state.horizon)
            and any(one.holds() for one in reads.justifications)
        ):
            whole = (
                r
                for r in reads.reads
                if r.call in ("all", "count") and r.follow is not Follow.NEVER
            )
            scans.update(
                {(r.region, r.follow is Follow.ALL) for r in whole if still_matters(reads)}
            )
    for (region, every_change), times in scans.items():
        if times < _MANY_SCANS:
            continue
        each = f"{times} of its results each read every"
        if every_change and state.region(region).nodes[_MANY_SCANS:]:
            detail = f"{each} {label(region)}, so a new one redoes them all"
            yield Symptom(
                "quadratic",
                (source.name,),
                detail,
                "Narrow the read with find, or work the total out once, under one key.",
            )
        elif region in source.writes:
            detail = f"{each} earlier {label(region)}, so retracting an early one redoes the rest"
            yield Symptom(
                "long_history",
                (source.name,),
                detail,
                f"If they have been sent or acted on, declare {label(region)} with lasting=True.",
            )


def _symptoms(state: State, source: SourceReport) -> Iterator[Symptom]:
    name, acted, endings = (source.name,), source.activations, source.endings
    held = why_not(state, source.name)
    yield from _costly_reads(state, source)
    if source.outdated:
        detail = f"{source.outdated} of its results are outdated, and hidden until they are redone"
        yield Symptom("outdated_results", name, detail, "Run the team again, or start a worker.")
    if not acted:
        yield Symptom("never_activated", name, held.detail, held.fix)
    elif held.reason in _TROUBLES:
        yield Symptom(held.reason.value, name, held.detail, held.fix)
    elif endings.get(Ending.OUTRUN, 0) > max(endings.get(Ending.DONE, 0) * 4, 1):
        detail = f"its trigger changed while it thought, {endings[Ending.OUTRUN]} times in {acted}"
        yield Symptom("outrun", name, detail, "Watch Settled(...) of that type, or make it faster.")
    elif endings.get(Ending.STALE, 0) > max(acted / 2, 2):
        detail = f"what it read had changed {endings[Ending.STALE]} times in {acted}"
        yield Symptom("contended", name, detail, "Read less, or read through turn.peek().")
    elif source.writes and source.written < HEALTHY_YIELD * acted:
        lost = {"repeats": source.duplicates, **source.refused}
        more = "".join(f", {times} {what}" for what, times in lost.items() if times)
        tries = f"{acted} activation{'' if acted == 1 else 's'}"
        gave = f"{source.written} new {'entry' if source.written == 1 else 'entries'}"
        yield Symptom(
            "too_eager" if source.written else "activated_but_no_output",
            name,
            f"{tries} gave {gave}{more}",
            "It wakes more often than it has something to say. Narrow it with where=, "
            "or gather its triggers with Batch or Settled.",
        )
