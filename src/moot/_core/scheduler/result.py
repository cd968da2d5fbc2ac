"""What a run reports when it ends."""

from dataclasses import dataclass, field
from enum import StrEnum

from moot._core.model.records import Ending, Finish


class StopReason(StrEnum):
    """Why a run ended. Only `quiescent` and `converged` mean that it finished."""

    QUIESCENT = "quiescent"
    CONVERGED = "converged"
    STALLED = "stalled"
    NEEDS_HUMAN = "needs_human"
    FAILED = "failed"
    ROUND_BUDGET_EXHAUSTED = "round_budget_exhausted"
    BUDGET_EXHAUSTED = "budget_exhausted"
    TIMED_OUT = "timed_out"
    STOPPED = "stopped"
    """It was asked to stop while it still had work."""


class Hold(StrEnum):
    """What stands between a source and its next activation."""

    NOTHING_NEW = "nothing_new"
    NO_MATCH = "no_match"
    """Nothing that it watches has ever been posted."""
    BUDGET = "budget"
    COOLDOWN = "cooldown"
    CONDITION = "condition"
    CAP = "cap"
    ROUND_LIMIT = "round_limit"
    PARKED = "parked"
    PREDICATE_RAISED = "predicate_raised"
    PERMISSION = "permission"
    OUTDATED = "outdated"
    REQUIRES = "requires"
    JOIN = "join"
    BATCH = "batch"
    UNSETTLED = "unsettled"
    WAITING = "waiting"
    """It waits for an entry that is outdated or not yet posted, or its results are outdated."""
    TIMER = "timer"
    PENDING = "pending"
    """Nothing: it is ready, or running."""


@dataclass(frozen=True, slots=True)
class Failure:
    """An error that a source raised on a trigger."""

    source: str
    trigger: str
    """The id of the entry that woke it. A join has `id+id`, and a batch its first."""
    traceback: str = field(repr=False)
    error: str = ""
    """The exception's type and message."""
    attempts: int = 1
    parked: bool = True
    """False if a later attempt succeeded, or was still to come."""


def failure_of(source: str, finish: Finish) -> Failure:
    """Describe a failed or parked activation from what the log holds of it."""
    error, parked = finish.error, finish.ending is Ending.PARKED
    if error is None:  # Format 1 stored only the traceback.
        return Failure(source, finish.triggers[0], finish.note, parked=parked)
    summary = f"{error.type}: {error.message}"
    return Failure(source, finish.triggers[0], finish.note, summary, error.attempts, parked)


@dataclass(frozen=True, slots=True)
class Undone:
    """Triggers that a source had yet to handle when the run ended."""

    source: str
    why: Hold
    count: int
    detail: str


@dataclass(frozen=True, slots=True)
class Result:
    """What a run did, why it ended, and what it left undone."""

    reason: StopReason
    activations: int
    failures: list[Failure]
    rounds: int
    writes: int
    """New entries and retractions by the run's sources."""
    refused: dict[str, int]
    """How many writes were refused, by the reason on their receipts."""
    tokens: int
    usd: float
    entries: int
    """Live entries on the board at the end."""
    seq: int
    """The highest `seq` on the board at the end."""
    undone: list[Undone]
    loops: list[tuple[str, ...]]
    """The sources of each cycle that ran into a limit."""
    warnings: list[str]

    @property
    def finished(self) -> bool:
        """Whether it ran its course, with nothing cut off, parked or waiting for a human."""
        return self.reason in (StopReason.QUIESCENT, StopReason.CONVERGED)
