"""Bounds on what a run, or one source in it, may use."""

from dataclasses import dataclass, fields
from typing import Protocol


def check_positive(owner: object, *names: str, zero: bool = False) -> None:
    """Refuse a setting that is not None and not a positive number."""
    for name in names:
        value = getattr(owner, name)
        if value is None:
            continue
        number = isinstance(value, int | float) and not isinstance(value, bool)
        if not number or not (value >= 0 if zero else value > 0):
            least = "0 or more" if zero else "above 0"
            raise ValueError(f"{type(owner).__name__}: {name} is a number, {least}, not {value!r}.")


class Used(Protocol):
    activations: int
    tokens: int
    usd: float


@dataclass(slots=True)
class Usage:
    activations: int = 0
    tokens: int = 0
    usd: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """What one source may use. It is checked before each start. None is no bound.

    It counts what a run uses. For workers it counts what they have all used in the life of the
    board. With `seconds` it counts only that far back, and a worker goes on when there is room.
    """

    activations: int | None = None
    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    tokens_per_input: int | None = None
    """Bounds what may be spent on all that follows from any one outside input."""

    def __post_init__(self) -> None:
        check_positive(self, *(field.name for field in fields(self)), zero=True)
        if type(self) is Budget:
            check_positive(self, "seconds")

    def _spent(self, used: Used) -> str:
        """Say which bound has been reached, if any."""
        if self.activations is not None and used.activations >= self.activations:
            return f"{used.activations} of {self.activations} activations used"
        if self.tokens is not None and used.tokens >= self.tokens:
            return f"{used.tokens} of {self.tokens} tokens used"
        if self.usd is not None and round(used.usd, 9) >= self.usd:
            return f"{used.usd:g} of {self.usd:g} USD used"
        return ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits(Budget):
    """What a whole run may use. Under `Eager`, `rounds` bounds the length of a causal chain."""

    activations: int | None = 100_000
    rounds: int = 100
    seconds: float | None = None
    """How long the run may take."""

    def __post_init__(self) -> None:
        Budget.__post_init__(self)
        if self.rounds is None:
            raise ValueError("Limits: rounds is a number, so that every run ends.")
