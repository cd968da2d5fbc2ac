"""What a source waits for. These only describe; the scheduler's inboxes do the work."""

import math
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import Any

from moot._core.model.fact import Fact, Fields, rules_of
from moot._core.model.records import StoredTrigger
from moot._core.sources.limits import check_positive
from moot._core.state.view import View

Predicate = Callable[..., object]


def label(name: str) -> str:
    """Give a stored type's name as its users write it."""
    return name.removeprefix("moot.")


class Trigger:
    """The base of the triggers. A `where` must depend on its arguments alone."""

    def __init__(self, kinds: Sequence[type[Fact]], where: Predicate | None) -> None:
        self._regions = tuple(rules_of(kind).name for kind in kinds)
        self._kinds, self._where = tuple(kinds), where
        if not kinds and not isinstance(self, Every | Failed):
            raise TypeError(f"{type(self).__name__} needs at least one fact class.")
        if where is not None and not callable(where):
            raise TypeError(f"`where` takes a function, such as lambda fact: ..., not {where!r}.")

    @property
    def _parameters(self) -> list[str]:
        """Name the arguments that a function source gets, apart from the turn."""
        return ["fact"]

    def _stored(self) -> StoredTrigger:
        return StoredTrigger(type(self).__name__, self._regions, self._where is not None)

    def _settings(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        parts = [*map(label, self._regions), *self._settings()]
        parts += ["where=..."] if self._where else []
        return f"{type(self).__name__}({', '.join(parts)})"


class Each(Trigger):
    """Each entry of these types that passes `where`. A bare class stands for this."""

    def __init__(self, *kinds: type[Fact], where: Predicate | None = None) -> None:
        super().__init__(kinds, where)


class Withdrawn(Trigger):
    """Each entry that is retracted or loses its grounds. Nothing written rests on it."""

    def __init__(self, *kinds: type[Fact], where: Predicate | None = None) -> None:
        super().__init__(kinds, where)


class Revived(Trigger):
    """Each entry that is live again, for a source that has acted on its withdrawal."""

    def __init__(self, *kinds: type[Fact], where: Predicate | None = None) -> None:
        super().__init__(kinds, where)


class Join(Trigger):
    """Each combination of one entry of every type that agree on a key: `fn(a, b)`.

    `key` is a field, several fields, or a mapping from each type to its own.
    """

    def __init__(
        self,
        *kinds: type[Fact],
        key: Fields | Mapping[type[Fact], Fields],
        where: Predicate | None = None,
    ) -> None:
        super().__init__(kinds, where)
        if len(set(kinds)) < max(len(kinds), 2):
            raise TypeError("A Join takes two or more different fact classes.")
        keys = [key.get(kind, ()) if isinstance(key, Mapping) else key for kind in kinds]
        self._keys = [(one,) if isinstance(one, str) else tuple(one) for one in keys]

    def _fault(self) -> str:
        try:
            if self._where:
                signature(self._where).bind(*self._kinds)
        except TypeError:
            parameters = ", ".join(kind.__name__.lower() for kind in self._kinds)
            return f"its join's where= takes every fact: lambda {parameters}: ..."
        except ValueError:
            pass  # A built-in, which has no signature to check.
        for kind, names in zip(self._kinds, self._keys, strict=True):
            if not names or len(names) != len(self._keys[0]):
                return f"its join needs a key of the same length for each type ({kind.__name__})."
            for name in names:
                if name not in kind.model_fields:
                    return (
                        f"it joins on {name!r}, and {kind.__name__} has only "
                        f"{', '.join(kind.model_fields)}. Use a field that every type has, or "
                        f'name one for each: key={{{kind.__name__}: "field", ...}}.'
                    )
        return ""

    @property
    def _parameters(self) -> list[str]:
        return [kind.__name__.lower() for kind in self._kinds]

    def _settings(self) -> list[str]:
        return [f"key={'+'.join(self._keys[0])}"]


class After(Trigger):
    """Each entry that is still live `seconds` after it was posted. It keeps a run open.

    On a keyed type this is a debounce, as each new version starts the wait again.
    """

    def __init__(self, *kinds: type[Fact], seconds: float, where: Predicate | None = None) -> None:
        super().__init__(kinds, where)
        self.seconds = seconds
        check_positive(self, "seconds", zero=True)
        if seconds is None or not math.isfinite(seconds):
            raise ValueError(f"After: seconds is a finite number, not {seconds!r}.")

    def _settings(self) -> list[str]:
        return [f"{self.seconds:g} s"]


class Failed(Trigger):
    """Each trigger of the named source that is parked. The function gets the `Failure`."""

    def __init__(self, source: str, *, where: Predicate | None = None) -> None:
        super().__init__((), where)
        self.source = getattr(source, "name", source)
        if not isinstance(self.source, str) or not self.source:
            raise TypeError(
                f'Failed takes the name of a source: Failed("billing"), not {source!r}.'
            )

    @property
    def _parameters(self) -> list[str]:
        return ["failure"]

    def _stored(self) -> StoredTrigger:
        return StoredTrigger("Failed", (), self._where is not None, self.source)

    def _settings(self) -> list[str]:
        return [self.source]


class Gather(Trigger):
    """Each entry of the type `per`, with all the entries that descend from it: `fn(topic, notes)`.

    It fires once no work that descends from that entry could still add to the group, and again
    with the whole group whenever that changes. `where` chooses among the gathered entries.
    """

    def __init__(self, *kinds: type[Fact], per: type[Fact], where: Predicate | None = None) -> None:
        if not kinds:
            raise TypeError("Gather needs the class to gather: Gather(Note, per=Topic).")
        super().__init__((per, *kinds), where)

    @property
    def _parameters(self) -> list[str]:
        return [self._kinds[0].__name__.lower(), "facts"]

    def __repr__(self) -> str:
        per, *gathered = map(label, self._regions)
        return f"Gather({', '.join(gathered)}, per={per}{', where=...' if self._where else ''})"


class Grouping(Trigger):
    """A trigger whose function gets a list of facts."""

    @property
    def _parameters(self) -> list[str]:
        return ["facts"]


class Batch(Grouping):
    """`size` entries at a time, or as many as have come `seconds` after the first."""

    def __init__(
        self,
        *kinds: type[Fact],
        size: int | None = None,
        seconds: float | None = None,
        where: Predicate | None = None,
    ) -> None:
        super().__init__(kinds, where)
        self.size, self.seconds = size, seconds
        if size is None and seconds is None:
            raise TypeError("A Batch needs size=, seconds= or both.")
        check_positive(self, "size", "seconds")

    def _settings(self) -> list[str]:
        given = {"size": self.size, "seconds": self.seconds}
        return [f"{name}={value:g}" for name, value in given.items() if value]


class When(Grouping):
    """All the new entries, once `test(new_facts, view)` is true."""

    def __init__(
        self,
        *kinds: type[Fact],
        test: Callable[[list[Any], View], object],
        where: Predicate | None = None,
    ) -> None:
        super().__init__(kinds, where)
        if not callable(test):
            raise TypeError("When takes a function: test=lambda new, view: len(new) >= 3.")
        self.test = test


class Settled(Grouping):
    """All the new entries, once no source that could lead to more of them has work left.

    A parked trigger is work, and so is an open question whose answer could lead to more.
    """

    def __init__(self, *kinds: type[Fact], where: Predicate | None = None) -> None:
        super().__init__(kinds, where)


class Every(Trigger):
    """A timer, which ticks at most `times` times in the life of the board. It keeps a run open."""

    def __init__(self, seconds: float, *, times: int | None = None) -> None:
        super().__init__((), None)
        self.seconds, self.times = seconds, times
        check_positive(self, "seconds", "times")

    @property
    def _parameters(self) -> list[str]:
        return []

    def _settings(self) -> list[str]:
        return [f"{self.seconds:g} s", *([f"times={self.times}"] if self.times else [])]


Watch = type[Fact] | Trigger


def as_triggers(watches: Watch | Sequence[Watch]) -> tuple[Trigger, ...]:
    """Make one `Each` of the bare classes, and keep the rest."""
    listed = list(watches) if isinstance(watches, list | tuple) else [watches]
    kinds: list[Any] = [one for one in listed if not isinstance(one, Trigger)]
    others = tuple(one for one in listed if isinstance(one, Trigger))
    return (Each(*kinds), *others) if kinds else others
