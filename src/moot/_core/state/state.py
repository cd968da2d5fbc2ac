"""Everything that a process knows of a board."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter
from threading import RLock
from typing import Any

from moot._core.errors import BadInput
from moot._core.model import trigger_ids
from moot._core.model.canonical import make_id
from moot._core.model.records import Begin, Keep, Part, Report, Reserve
from moot._core.state.graph import (
    HELD,
    OUTDATED,
    Justification,
    NeedsArchive,
    Node,
    Region,
    Slot,
    Status,
    StatusChange,
)
from moot._core.state.index import Index
from moot._core.state.source_history import SourceHistory
from moot._core.state.watchers import Watchers

NO_REGION = Region()
NO_HISTORY = SourceHistory()

_position = attrgetter("position")


class Run(Part):
    begin: Begin
    at: int
    position: int
    report: Report | None = None


class Fingerprints:
    """A set of hashes of what was archived. Packed, since it is all that grows with an archive."""

    def __init__(self, packed: dict[str, bytes] | None = None) -> None:
        self.packed = dict(packed or {})

    def add(self, fingerprint: str) -> None:
        if fingerprint not in self:
            bucket = fingerprint[:3]
            self.packed[bucket] = self.packed.get(bucket, b"") + bytes.fromhex(fingerprint)

    def __contains__(self, fingerprint: str) -> bool:
        # A match across two neighbours is as unlikely as a collision.
        return bytes.fromhex(fingerprint) in self.packed.get(fingerprint[:3], b"")


@dataclass(slots=True, eq=False)
class State:
    position: int = 0
    """How many commits have been folded."""
    seq: int = 0
    origin: int = 0
    """The time of the first commit."""
    format_2: int = 0
    """The position from which the rules of format 2 apply, or 0 if they do not yet."""
    nodes: dict[str, Node] = field(default_factory=dict)
    regions: defaultdict[str, Region] = field(default_factory=lambda: defaultdict(Region))
    merged: dict[str, Node] = field(default_factory=dict)
    """The entry for each fingerprint."""
    versions: int = 0
    """How many writes to keys there have been."""
    guards: dict[str, list[Justification]] = field(default_factory=dict)
    """Justifications from format 1 that hold only until a topic or an entry changes."""
    watchers: Watchers = field(default_factory=Watchers)
    outdated: dict[Node, None] = field(default_factory=dict)
    journal: list[Node | StatusChange] = field(default_factory=list)
    revised: int = 0
    """The last position at which anything but an append happened."""
    sources: defaultdict[str, SourceHistory] = field(
        default_factory=lambda: defaultdict(SourceHistory)
    )
    kept: dict[str, Keep] = field(default_factory=dict)
    reserved: dict[str, dict[str, tuple[str, Reserve]]] = field(default_factory=dict)
    """By region and subject, the source that is acting on having looked for it."""
    idempotent: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each idempotency key, the entry that was posted under it and a digest of its value."""
    runs: dict[str, Run] = field(default_factory=dict)

    # Archiving.
    evictable: bool = False
    horizon: int = 0
    """If not 0, archived entries were dropped from memory at this position."""
    loaded_at: int = 0
    """Lists of updates and reopenings are complete after this position."""
    journal_after: int = 0
    """The journal is complete after this position."""
    archived_fingerprints: Fingerprints = field(default_factory=Fingerprints)
    archived_ids: Fingerprints = field(default_factory=Fingerprints)
    archived_keys: Fingerprints = field(default_factory=Fingerprints)
    resident: set[str] = field(default_factory=set)
    """Regions that sources scan, whose archived entries therefore stay in memory."""

    # What readers work out from the rest, and keep.
    indexes: defaultdict[tuple[str, str], Index] = field(default_factory=lambda: defaultdict(Index))
    caches: dict[type, Any] = field(default_factory=dict)
    indexing: RLock = field(default_factory=RLock)

    def region(self, name: str) -> Region:
        return self.regions.get(name, NO_REGION)

    def history(self, source: str) -> SourceHistory:
        return self.sources.get(source, NO_HISTORY)

    def slot(self, space: str, key: str) -> Slot | None:
        return self.region(space).slots.get(key)

    def current(self, space: str, key: str) -> Node | None:
        """Return a key's newest version, which may be outdated."""
        slot = self.slot(space, key)
        return slot.top.node if slot and slot.top else None

    def live(self, space: str, key: str) -> Node | None:
        node = self.current(space, key)
        return None if node is None or node.status is OUTDATED else node

    def node(self, entry_id: str) -> Node:
        if entry_id in self.nodes:
            return self.nodes[entry_id]
        if self.left_memory(entry_id):
            raise NeedsArchive
        raise BadInput(f"There is no entry with the id {entry_id!r} on this board.")

    def left_memory(self, entry_id: str) -> bool:
        """Tell an archived entry's id from an unknown one, without reading the log."""
        return bool(self.horizon) and make_id(entry_id) in self.archived_ids

    def holds(self, entry_id: str) -> bool:
        node = self.nodes.get(entry_id)
        return node is not None and node.status in HELD

    def trigger_is(self, trigger: str, statuses: tuple[Status, ...]) -> bool:
        """Say whether every entry that a trigger needs is in memory with one of these statuses."""
        nodes = self.nodes
        if trigger in nodes:
            return nodes[trigger].status in statuses
        return all(
            id in nodes and nodes[id].status in statuses for id in trigger_ids.needed(trigger)
        )

    def needed_by(self, triggers: tuple[str, ...]) -> tuple[str, ...]:
        """Return the entries that some different triggers need."""
        for trigger in triggers:
            if trigger not in self.nodes:
                needed = (entry_id for one in triggers for entry_id in trigger_ids.needed(one))
                return tuple(dict.fromkeys(needed))
        return triggers  # Each is an entry's id.

    def changes_at(self, position: int) -> list[Node | StatusChange]:
        start = bisect_left(self.journal, position, key=_position)
        return self.journal[start : bisect_right(self.journal, position, key=_position)]

    def merge_id(self, fingerprint: str) -> str:
        """Return the id that a merging value has, or would get. All its finders arrive at it."""
        node = self.merged.get(fingerprint)
        if node is None:
            return fingerprint[:16]
        return make_id(node.id) if node.closed else node.id
