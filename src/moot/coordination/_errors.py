"""Refusals. The message of each says what to do."""

from collections.abc import Sequence

from moot import BadInput, MootError

_SHOWN = 12


class Conflict(MootError):
    """The request is valid, but conflicts with what another agent holds or has done."""


class NotHolder(Conflict):
    """The agent does not hold the lock or the task that it tried to release."""


class NotOwner(Conflict):
    """A restricted operator tried to cancel, redefine or reopen someone else's work."""


class LockConflict(Conflict):
    """A lock was refused. `holder` is the agent that blocks it."""

    def __init__(self, message: str, holder: str = "") -> None:
        super().__init__(message)
        self.holder = holder


class Deadlock(LockConflict):
    """Waiting would never end. `path` has the agents in the cycle, the first one twice."""

    def __init__(self, message: str, holder: str = "", path: Sequence[str] = ()) -> None:
        super().__init__(message, holder)
        self.path = tuple(path)


class Unknown(BadInput):
    """No task has this id."""


class Cycle(BadInput):
    """Tasks would wait for themselves, or contain themselves. `path` ends where it began."""

    def __init__(self, message: str, path: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.path = tuple(path)


def cycle(relation: str, path: Sequence[str]) -> Cycle:
    shown = list(path)
    if len(shown) > _SHOWN:
        shown[_SHOWN - 3 : -3] = [f"({len(path) - _SHOWN} more)"]
    return Cycle(f"The {relation} would form a cycle: {' -> '.join(shown)}.", path)
