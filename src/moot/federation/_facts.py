"""What one board holds of another."""

from typing import Any

from moot import Conclusion, Entry, Evidence, Fact, Question


class SharedConclusion(Conclusion, name="moot.SharedConclusion"):
    """Another board's conclusion. Its author is `origin/author`, so it replaces nobody's here."""

    origin: str


class SharedSupport(Fact, merge="entry", name="moot.SharedSupport"):
    """Stands for an entry on another board, so that the arbiter can count and weigh it."""

    entry: str
    """`origin/id`, or the id alone for evidence, which has the same id wherever it is found."""
    type: str
    weight: float = 1.0


class Dispatch(Fact, key=("origin", "author", "about"), name="moot.Dispatch"):
    """The arrival of a shared conclusion, which is withdrawn if this is."""

    origin: str
    author: str
    about: str
    entry: str
    """The conclusion's id at its origin."""
    digest: str


class InnerQuestion(Question, name="moot.InnerQuestion"):
    """A question that a nested board is waiting on, asked on the outer board."""

    board: str
    question: str
    """Its id on the inner board."""
    about: str | None = None
    """The subject, if it is a conflict."""
    inputs: dict[str, str]
    """The outer id of each entry that was sent down, by its inner id."""
    spent: tuple[int, float]
    """The tokens and USD that the outer board has been charged so far."""


def summary(origin: str, entry: Entry[Any]) -> SharedSupport:
    """Describe a support without giving away what it says."""
    value = entry.value
    if isinstance(value, SharedSupport):
        return value
    weight = getattr(value, "weight", None)
    return SharedSupport(
        entry=entry.id if isinstance(value, Evidence) else f"{origin}/{entry.id}",
        type=entry.type,
        weight=weight if isinstance(weight, int | float) else 1.0,
    )
