"""What the log says about one source: the triggers it has handled, and a bounded trace."""

from dataclasses import dataclass, field

from moot._core.model.records import Ending, Enlist, Finish, Note, Part, Spend, Start
from moot._core.state.graph import ActivationRecord, CommitInfo

RECENT = 20
MAX_REASONS = 50
MAX_CHAINS = 1000
"""Spending is remembered for this many outside inputs, the most recently active ones."""
WINDOW_STEPS = 60
"""A budget's window moves in this many steps, so that counting it takes constant space."""

_DONE, _SKIPPED, _FAILED, _PARKED = Ending.DONE, Ending.SKIPPED, Ending.FAILED, Ending.PARKED


class Spending(Part):
    """What a source used during one step of its budget's window."""

    since: int
    activations: int = 0
    tokens: int = 0
    usd: float = 0.0


class Trace(Part):
    """Totals over the life of the board, and the last few activations."""

    activations: int = 0
    tokens: int = 0
    usd: float = 0.0
    writes: int = 0
    duplicates: int = 0
    seen: int = 0
    ticks: int = 0
    ticked_at: int = 0
    endings: dict[str, int] = {}
    refused: dict[str, int] = {}
    skips: dict[str, int] = {}
    woken_by: dict[str, int] = {}
    versions: dict[str, int] = {}
    """The newest version of the source that has written each region."""
    recent: list[tuple[int, int, Finish]] = []
    """Position, time and finish."""
    started: dict[str, str | None] = {}
    """Triggers begun and not finished, each with the worker that claims it."""
    strikes: dict[str, int] = {}
    """Failed attempts, and workers that died, for each unfinished trigger."""
    parked: dict[str, Finish] = {}
    chains: dict[int, int] = {}
    """Tokens spent on the consequences of each outside input."""
    window: list[Spending] = []
    enlisted: Enlist | None = None
    note: Note | None = None
    reported: int = 0
    """The position that `note` speaks of."""
    through: int = 0
    order: int = 0
    """The latest trigger for which it has written a key."""
    redone_at: int = 0
    """The position of the last `redo` of it."""
    reopened_at: int = 0
    """The last position at which it was given something to do again."""


@dataclass(slots=True, eq=False)
class SourceHistory:
    trace: Trace = field(default_factory=Trace)
    handled: dict[str, ActivationRecord] = field(default_factory=dict)
    reopened: set[str] = field(default_factory=set)
    """Triggers to handle again, apart from those whose activation is `due`."""
    reopenings: list[tuple[int, str]] = field(default_factory=list)
    """Every trigger that was reopened, with the position, so that a run can catch up."""
    orphans: dict[str, str] = field(default_factory=dict)
    """Replaced triggers whose results wait to be repeated for the new version, by lineage."""
    waiting: dict[ActivationRecord, None] = field(default_factory=dict)
    """Activations that have outdated results or are due for a redo."""
    scopes: dict[str, str] = field(default_factory=dict)
    """The scope of `once` results for each trigger that is bound to others."""

    def done_with(self, trigger: str) -> bool:
        if trigger in self.handled:
            return not self.handled[trigger].due and trigger not in self.reopened
        return trigger[0] == "#" and int(trigger[1:]) <= self.trace.ticks

    def may_be_redo(self, triggers: tuple[str, ...]) -> bool:
        """Say whether handling these could take over from an earlier activation."""
        return bool(self.orphans) or not self.handled.keys().isdisjoint(triggers)

    def unpark(self, triggers: tuple[str, ...]) -> None:
        for trigger in triggers:
            if self.trace.parked.pop(trigger, None):
                self.trace.strikes.pop(trigger, None)

    def forget_starts(self) -> None:
        """Forget the starts of runs that never finished. Workers' claims stay."""
        trace = self.trace
        trace.started = {trigger: worker for trigger, worker in trace.started.items() if worker}

    def start(self, start: Start, at: int) -> None:
        trace = self.trace
        if start.worker:
            self._count_activation(at)
        for trigger in start.triggers:
            if start.worker and trace.started.get(trigger) not in (None, start.worker):
                count(trace.strikes, trigger)  # The last worker to try this died.
            trace.started[trigger] = start.worker or trace.started.get(trigger)

    def finish(self, finish: Finish, commit: CommitInfo) -> None:
        trace, ending = self.trace, finish.ending
        if not finish.worker:
            self._count_activation(commit.at)
        trace.endings[ending] = trace.endings.get(ending, 0) + 1
        trace.recent.append((commit.position, commit.at, finish))
        del trace.recent[:-RECENT]
        if finish.refused:
            for reason, times in finish.refused.items():
                count(trace.refused, reason, times)
        if ending is _SKIPPED:
            known = finish.note in trace.skips or len(trace.skips) < MAX_REASONS
            count(trace.skips, finish.note if known else "other reasons")
        handled = ending is _DONE or ending is _SKIPPED
        if handled and finish.seen > trace.seen:
            trace.seen = finish.seen
        if not handled or trace.started or trace.strikes or trace.parked:
            self._end_attempt(finish, handled=handled)

    def _end_attempt(self, finish: Finish, *, handled: bool) -> None:
        trace, ending = self.trace, finish.ending
        for trigger in finish.triggers:
            # A worker that fails keeps its claim, so that no other cuts its backoff short.
            keeps = finish.worker and ending is _FAILED
            if not keeps and trace.started.get(trigger) in (None, finish.worker):
                trace.started.pop(trigger, None)
            if ending is _FAILED:
                if not (finish.error and finish.error.endless):
                    count(trace.strikes, trigger)
            elif ending is _PARKED:
                trace.parked[trigger] = finish
            elif handled:
                trace.strikes.pop(trigger, None)
                trace.parked.pop(trigger, None)

    def spend(self, spend: Spend, at: int) -> None:
        trace = self.trace
        trace.tokens += spend.tokens
        trace.usd += spend.usd
        if spend.input:
            trace.chains[spend.input] = trace.chains.pop(spend.input, 0) + spend.tokens
            if len(trace.chains) > MAX_CHAINS:
                del trace.chains[next(iter(trace.chains))]
        if trace.enlisted and trace.enlisted.window:
            step = self._step(at, trace.enlisted.window)
            step.tokens += spend.tokens
            step.usd += spend.usd

    def _count_activation(self, at: int) -> None:
        trace = self.trace
        trace.activations += 1
        if trace.enlisted and trace.enlisted.window:
            self._step(at, trace.enlisted.window).activations += 1

    def _step(self, at: int, seconds: float) -> Spending:
        steps = self.trace.window
        if not steps or abs(at - steps[-1].since) >= seconds * 1e6 / WINDOW_STEPS:
            steps.append(Spending(at))
            del steps[: -WINDOW_STEPS - 1]
        return steps[-1]


def count(counts: dict[str, int], name: str, times: int = 1) -> None:
    counts[name] = counts.get(name, 0) + times
