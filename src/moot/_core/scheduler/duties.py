"""What a run needs of the layer above it.

Questions, conflicts and rulings are built on the scheduler, which knows none of them by name. It
knows only that the runtime may have something to write during a run, and that some work may be
waiting for a person.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Protocol

from moot._core.board.session import Session
from moot._core.scheduler.flow import Upstream
from moot._core.state.graph import Node
from moot._core.state.state import State
from moot._core.state.view import View

Duty = Coroutine[Any, Any, None]


class Workload(Protocol):
    """What the scheduler can say of the work that leads to some regions."""

    def watches(self, region: str) -> bool: ...

    def leading_to(self, regions: tuple[str, ...]) -> Upstream: ...

    def is_idle(self, regions: tuple[str, ...]) -> bool:
        """Say whether all of that work is done, apart from what is stuck."""

    def stuck(self, regions: tuple[str, ...]) -> set[str]:
        """Return the entries of its triggers that are parked, or wait for something that is."""


class Duties(Protocol):
    """Made for each run, from its session, its workload and the position at which it began."""

    def __init__(self, session: Session, workload: Workload, since: int) -> None: ...

    def next(self) -> Duty | None:
        """Return a write that is due. It is awaited before the next is asked for."""

    def delay(self) -> float | None:
        """Return the seconds until time alone makes one due."""

    def owes(self, upstream: Upstream, *, now: bool) -> bool:
        """Say whether it has to write to one of these regions: now, or once other work is done."""

    def awaits_person(self, upstream: Upstream, among: Sequence[Node] | None = None) -> bool:
        """Say whether a person's word, on any entry or on one of some, could set off this work."""

    def needs_person(self) -> bool:
        """Say whether anything on the board is waiting for a person."""

    @staticmethod
    def check_retraction(state: State, node: Node) -> None:
        """Raise if an entry is one that only a person may retract."""

    @staticmethod
    def needed(state: State, nodes: Sequence[Node]) -> set[str]:
        """Choose, among some entries, those that must not be archived."""


class Goal(ABC):
    """A test of the board that is made when a run has gone idle."""

    patience: int

    @abstractmethod
    def lacks(self, view: View) -> list[str]: ...


Until = Goal | Callable[[View], object]
