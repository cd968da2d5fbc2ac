"""Finding a type by the name that a user typed."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import cache

from moot import (
    Alias,
    Arbiter,
    BadInput,
    Conclusion,
    Evidence,
    Fact,
    Hypothesis,
    Question,
    Setting,
    TimelineEvent,
    View,
)
from moot.types import FactType

VOCABULARY: dict[type[Fact], tuple[str, ...] | None] = {
    Evidence: None,
    Hypothesis: None,
    TimelineEvent: None,
    Question: None,
    Conclusion: ("about",),
    Arbiter: (),
    Setting: ("name",),
    Alias: ("label",),
}
"""The types that can be posted to any board, even a new one, with their keys."""

_LONGEST_NAME, _MOST_LISTED = 200, 30


class UnknownType(BadInput):
    """No type has this name."""


def label(type_name: str) -> str:
    """Shorten the name of one of Moot's own types, for display."""
    return type_name.removeprefix("moot.coordination.").removeprefix("moot.")


def type_name(typed: str, names: Collection[str]) -> str:
    """Pick one of `names`. The dotted prefix may be left out, and letter case does not matter."""
    folded = typed.strip().casefold()
    tests: list[Callable[[str], bool]] = [
        lambda name: name == typed,
        lambda name: name == f"moot.{typed}",
        lambda name: label(name) == typed,
        lambda name: name.casefold() == folded,
        lambda name: name.casefold().endswith(f".{folded}"),
    ]
    for matches in tests:
        if len(found := sorted(filter(matches, names))) == 1:
            return found[0]
        if found:
            raise BadInput(f"{typed!r} could be {' or '.join(found)}. Give the whole name.")
    shown = typed[:_LONGEST_NAME]
    raise UnknownType(f"There is no type {shown!r}. {choices(label(shown), map(label, names))}")


def choices(typed: str, names: Iterable[str]) -> str:
    """Suggest what the user may have meant."""
    known = sorted(set(names))
    alike = [name for name in known if name.casefold() == typed.casefold()]
    if close := alike or get_close_matches(typed[:_LONGEST_NAME], known):
        return f"Did you mean {' or '.join(close)}?"
    return f"There is: {', '.join(known[:_MOST_LISTED])}." if known else "There are none."


def types_on(view: View) -> dict[str, FactType]:
    """Return the declared types, and those of the vocabulary that nobody has used yet."""
    return _vocabulary() | view.types()


def type_named(view: View, typed: str) -> FactType:
    """Find a type that the board knows, or one of the vocabulary."""
    types = types_on(view)
    return types[type_name(typed, types)]


def region_named(view: View, typed: str) -> str:
    """Return the stored name of a type to read. Moot's own need not be in use yet."""
    try:
        return type_name(typed, view.types())
    except UnknownType:
        return type_name(typed, {*view.types(), *_own_names()})


def family(view: View, typed: str) -> frozenset[str]:
    """Return the stored names of a type and of its subtypes, as far as they are in use."""
    region = region_named(view, typed)
    return frozenset(k.name for k in view.types().values() if region in (k.name, *k.bases))


@cache
def _vocabulary() -> dict[str, FactType]:
    kinds = (
        FactType(f"moot.{k.__name__}", 1, (), k.model_json_schema(by_alias=False), key, False, k)
        for k, key in VOCABULARY.items()
    )
    return {kind.name: kind for kind in kinds}


@cache
def _own_names() -> frozenset[str]:
    from moot.coordination import Coordination  # Most commands never need to import this.

    core = ("Answer", "Decision", "Ruling", "Coordination", *(k.__name__ for k in VOCABULARY))
    shared = (f"coordination.{kind.__name__}" for kind in Coordination.__subclasses__())
    return frozenset(f"moot.{name}" for name in (*core, *shared))
