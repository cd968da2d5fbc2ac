"""An index from a changed entry to the reads whose answer it may change.

A change must cost no more than the reads that it really concerns. So a `get` is listed under its
key, a `find` under the value of its first field, and only a scan under its whole region. Reads are
also listed by what they follow: a new entry then never visits the many records, such as the
replies of a chat, that care only about retractions.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import json

from moot._core.model.canonical import spellings
from moot._core.model.records import Follow, Read
from moot._core.state.graph import ActivationRecord, Node, Region, Watch

Subject = tuple[Any, ...]

MOVES, WITHDRAWALS, RETRACTIONS = range(3)
"""The lists that a read can be on. Each hears of a part of what the one before it does."""

_LIST = {Follow.RETRACTIONS: RETRACTIONS, Follow.WITHDRAWALS: WITHDRAWALS}


def list_for(read: Read) -> int:
    return _LIST.get(read.follow, MOVES)


class Watchers:
    def __init__(self) -> None:
        self._lists: dict[Subject, dict[Watch, None]] = {}
        self._finds: dict[tuple[int, str], dict[tuple[str, int], dict[str, None]]] = {}
        """For each list and region: the fields and versions that finds use, with their values."""
        self.differing: dict[Node, dict[Watch, None]] = {}
        """The reads for which an entry differs now. They hear of all that happens to it."""
        self.by_trigger: dict[str, dict[ActivationRecord, None]] = {}
        """Activations that wait for a redo, by the entries that woke them."""
        self.arrivals: dict[Watch, None] = {}
        """The reads with which sources wait for an entry to come."""
        self.archived: set[tuple[int, str]] = set()
        """The lists and regions that have lost reads to the archive."""

    def add(self, watch: Watch, region: Region, level: int) -> None:
        read = watch.read
        if read.id is not None and (read.key is None or level != MOVES):
            subject: Subject = (level, "id", read.id)
        elif read.key is not None:
            subject = (level, "key", read.region, read.key)
        elif read.where:
            field, value = read.where[0]
            subject = (level, "find", read.region, field, read.version, value)
            fields = self._finds.setdefault((level, read.region), {})
            fields.setdefault((field, read.version), {})[value] = None
        else:
            subject = (level, "scan", read.region)
        self._lists.setdefault(subject, {})[watch] = None
        if read.follow is Follow.ARRIVAL and level == MOVES:
            self.arrivals[watch] = None
        watch.subject = subject
        region.watches += 1

    def remove(self, watch: Watch, region: Region) -> None:
        subject, watch.subject = watch.subject, ()
        if not subject:
            return
        region.watches -= 1
        self.arrivals.pop(watch, None)
        listed = self._lists[subject]
        del listed[watch]
        if not listed:
            del self._lists[subject]
            if subject[1] == "find":
                read = watch.read
                field, value = read.where[0]
                del self._finds[subject[0], read.region][field, read.version][value]

    def of(self, node: Node, levels: range, raws: tuple[bytes, ...]) -> Iterator[Watch]:
        """Yield the reads on some lists that an entry, with any of these values, may concern."""
        lists, values = self._lists, None
        for level in levels:
            yield from lists.get((level, "id", node.id), ())
            for region in (node.kind.name, *node.kind.bases):
                yield from lists.get((level, "scan", region), ())
                if node.slot:
                    yield from lists.get((level, "key", region, node.slot.key), ())
                for (field, version), wanted in self._finds.get((level, region), {}).items():
                    values = values or [json.decode(raw) for raw in raws]
                    for stored in values:
                        known = _comparable(node, region, version) and field in stored
                        for value in spellings(stored[field]) if known else wanted:
                            yield from lists.get((level, "find", region, field, version, value), ())


def concerns(read: Read, node: Node, raw: bytes) -> bool:
    """Say whether an entry would be in a read's answer if it were live.

    The fold has no classes, so it compares stored JSON. Where that cannot tell, the answer is yes:
    a needless redo costs time, and a missed one leaves a wrong result.
    """
    if read.key is not None:
        return node.is_a(read.region) and node.slot is not None and node.slot.key == read.key
    if read.id is not None:
        return node.id == read.id
    if node.seq <= read.after or 0 < read.before <= node.seq or not node.is_a(read.region):
        return False
    if not read.where or not _comparable(node, read.region, read.version):
        return True
    stored = json.decode(raw)
    return all(
        field not in stored or value in spellings(stored[field]) for field, value in read.where
    )


def _comparable(node: Node, region: str, version: int) -> bool:
    """An upgrade may have changed the fields of another version of the type, or of a subtype."""
    return node.kind.version == (version if node.kind.name == region else 1)
