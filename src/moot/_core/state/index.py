"""Finding entries by the value of a field."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from moot._core.state.graph import CURRENT, Node, Refound, Region, Status

UNREADABLE = ""
"""Stands for the value of an entry that does not fit its class. It may match any search."""

_seq = attrgetter("seq")


class Index:
    """One field of one region. Readers extend it, under a lock, since that takes a user's class."""

    __slots__ = ("_covered", "_ever", "_fresh", "_updates")

    def __init__(self) -> None:
        self._covered = self._updates = 0
        self._ever: dict[str, dict[Node, None]] = {}
        self._fresh: dict[str, tuple[int, set[Node]]] = {}
        """For values with a long past: the entries that can be current from some position on."""

    def extend(self, region: Region, values: Callable[[Node], Iterable[str]]) -> None:
        for node in region.nodes[self._covered :]:
            self._add(node, values(node))
            self._covered += 1
        for update in region.updates[self._updates :]:
            if type(update) is Refound:
                if update.changed:
                    self._add(update.node, values(update.node))
            elif self._fresh and update.node.status in CURRENT:
                self._add(update.node, values(update.node))
            self._updates += 1

    def _add(self, node: Node, values: Iterable[str]) -> None:
        for value in values:
            self._ever.setdefault(value, {})[node] = None
            if value in self._fresh:
                self._fresh[value][1].add(node)

    def find(self, value: str, at: int, visible: tuple[Status, ...]) -> list[Node]:
        since, fresh = self._fresh.get(value, (0, None))
        candidates = self._ever.get(value, {}) if fresh is None or at < since else fresh
        current = [node for node in candidates if node.status_at(at) in CURRENT]
        if at >= since and len(candidates) > len(current) + 8:
            self._fresh[value] = (at, {node for node in candidates if not _over(node, at)})
        current += self._ever.get(UNREADABLE, ())
        return sorted((node for node in current if node.status_at(at) in visible), key=_seq)


def _over(node: Node, at: int) -> bool:
    last = node.changes[-1] if node.changes else None
    return last is not None and last.status not in CURRENT and last.position <= at
