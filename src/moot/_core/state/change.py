"""What commits did to entries, read from the journal."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter
from typing import Generic

from moot._core.model.classes import Classes
from moot._core.model.fact import Fact
from moot._core.state.entry import Entry, F_co
from moot._core.state.graph import Node, Status
from moot._core.state.state import State

_position = attrgetter("position")


class ChangeKind(StrEnum):
    """What happened to an entry. It is live after `posted` and `revived`, and otherwise not."""

    POSTED = "posted"
    REPLACED = "replaced"
    OUTDATED = "outdated"
    WITHDRAWN = "withdrawn"
    REVIVED = "revived"


_KINDS = {
    Status.LIVE: ChangeKind.REVIVED,
    Status.REPLACED: ChangeKind.REPLACED,
    Status.OUTDATED: ChangeKind.OUTDATED,
}


@dataclass(frozen=True, slots=True)
class Change(Generic[F_co]):
    """What one commit did to one entry. Several changes may share a position."""

    position: int
    kind: ChangeKind
    entry: Entry[F_co]
    author: str
    """Who made the commit."""


def changes(
    state: State, classes: Classes, kinds: Mapping[str, type[Fact]], after: int, until: int
) -> Iterator[Change[Fact]]:
    journal = state.journal
    start, end = (bisect_right(journal, at, key=_position) for at in (after, until))
    for item in journal[start:end]:
        node = item if isinstance(item, Node) else item.node
        if wanted := next((kind for name, kind in kinds.items() if node.is_a(name)), None):
            entry = Entry(node, item.position, classes.find(node.kind, wanted))
            kind = _KINDS.get(item.status, ChangeKind.WITHDRAWN)
            yield Change(
                item.position,
                ChangeKind.POSTED if item is node else kind,
                entry,
                item.commit.author,
            )


def page_end(state: State, after: int, size: int) -> int:
    """Give a position up to which there are about `size` changes."""
    end = bisect_right(state.journal, after, key=_position) + size
    return (
        min(state.journal[end].position, state.position)
        if end < len(state.journal)
        else state.position
    )
