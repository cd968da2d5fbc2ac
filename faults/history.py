"""What the clients saw, and what the board held at the end. The checker reads nothing else."""

from dataclasses import dataclass, field

OPENING_BALANCE = 100
ACCOUNTS = ("ada", "bob", "cy", "dee")
PRESENCE_TIMEOUT = 1.5
"""Seconds of silence after which a worker or an agent is declared dead."""


@dataclass(frozen=True)
class Operation:
    """One client call. It was acknowledged if it has `ended`; if not, it may have landed."""

    id: str
    kind: str
    began: float
    ended: float | None = None
    result: int | None = None


@dataclass(frozen=True)
class Contents:
    """A board as one process sees it."""

    digest: str
    """A hash of the id, author and value of every entry."""
    counter: int
    balances: dict[str, int]
    increments: list[tuple[str, int]]
    """Each operation, with the value that it gave the counter."""
    transfers: list[str]
    settlements: list[tuple[str, str, str, int]]
    """Each transfer, with its payer, its payee and the amount that moved."""
    visits: list[tuple[str, int, int]]
    """Each operation under the lock, with its fence and the number that it took."""


@dataclass(frozen=True)
class Case:
    """One of the boards that sleep."""

    requests: list[str]
    replies: list[str]


@dataclass(frozen=True)
class Copy:
    """What a fork or a drop left behind when it was killed."""

    job: str
    exists: bool
    whole: bool
    values: int
    """How many of the board's values are in the store."""


@dataclass
class History:
    operations: dict[str, Operation] = field(default_factory=dict)
    endings: dict[str, Contents] = field(default_factory=dict)
    """What each worker that was alive at the end saw."""
    final: Contents | None = None
    """What a new process reads from the store."""
    cases: dict[str, Case] = field(default_factory=dict)
    copies: list[Copy] = field(default_factory=list)
    faults: list[tuple[float, str]] = field(default_factory=list)
    mishaps: list[str] = field(default_factory=list)
    """Crashes that no fault explains, and times when work did not resume."""


@dataclass(frozen=True)
class Report:
    """One line of a worker's output."""

    state: str | None = None
    operation: Operation | None = None
    ending: Contents | None = None
