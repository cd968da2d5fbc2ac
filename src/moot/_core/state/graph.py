"""Entries, their justifications and the activations behind them, as they are held in memory.

Whatever a view reads only ever grows, and is marked with the position at which it happened. So a
snapshot is one integer, and a thread can read one while the event loop folds further commits.
Fields that are overwritten, such as `Node.status`, describe the newest position only.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from msgspec import Struct

from moot._core.model.records import Declare, Read


class Status(StrEnum):
    """Whether an entry holds, and if not, why."""

    LIVE = "live"
    REPLACED = "replaced"
    """Its key has a newer version."""
    OUTDATED = "outdated"
    """Something that it was worked out from has changed, and it has yet to be worked out again."""
    UNSUPPORTED = "unsupported"
    """What it rested on has fallen. It may revive."""
    REJECTED = "rejected"
    """Someone retracted it. Only `restore` brings it back."""
    ARCHIVED = "archived"
    """It holds, and may have left memory."""


# Looking a member up on an enum is a Python call, which the fold cannot afford.
LIVE, REPLACED, OUTDATED, UNSUPPORTED, REJECTED, ARCHIVED = Status

HELD = (LIVE, ARCHIVED)
CURRENT = (LIVE, ARCHIVED, OUTDATED)
"""Held, or expected to be held again."""
FALLEN = (UNSUPPORTED, REJECTED)

RETRACTION = ""
"""Stands for the type, in an activation's effects, of an entry that it retracted."""


class Interrupt(BaseException):
    """Stops a turn that cannot go on yet. Like a cancellation, it passes `except Exception`."""


class NeedsArchive(Interrupt):
    """The answer depends on archived entries that are no longer in memory."""


class CommitInfo(Struct, eq=False):
    """Who made a commit, and when."""

    position: int
    author: str
    at: int
    version: int
    round: int
    activation: "ActivationRecord | None" = None
    """The activation that it finished, or the last of them."""
    by_person: bool = False
    """It holds a retraction that a person made."""


class ActivationRecord(Struct, eq=False):
    """One call of a source that committed: what woke it, what it read and what came of it."""

    commit: CommitInfo
    triggers: tuple[str, ...]
    justifications: "list[Justification] | tuple[()]" = ()
    redoable: bool = True
    """False if format 1 stored it. Its results then fall at once, and are never outdated."""
    times: int = 1
    """How often these triggers have been handled, this time included."""
    reads: "ReadSet | None" = None
    due: bool = False
    """One of its read sets asks for a redo."""
    cause: CommitInfo | None = None
    """The commit that made it, or its predecessor, need a redo."""
    retraction: bool = False
    """That need goes back to a retraction."""
    effects: tuple[tuple[str, str], ...] = ()
    """The type and id of each lasting fact that earlier tries gave, and of each retraction."""
    cost: tuple[int, float] = (0, 0.0)
    paused: bool = False
    """It had to wait after some of its effects. Its next try carries on, and may have more."""
    partly_archived: bool = False
    """Some of its triggers or results are no longer in memory."""

    def read_sets(self) -> list["ReadSet"]:
        """Return its own reads, and those that only its questions follow."""
        sets = (self.reads, *(one.reads for one in self.justifications))
        return [one for one in dict.fromkeys(sets) if one]


class ReadSet(Struct, eq=False):
    """The reads behind some justifications, and how far their answers have changed since."""

    reads: tuple[Read, ...]
    snapshot: int
    commit: CommitInfo
    activation: ActivationRecord | None
    """None for a decision or a ruling. Nothing redoes those, so they fall instead."""
    justifications: list["Justification"] = []
    personal: bool = False
    watches: list["Watch"] = []
    changed: int = 0
    """How many entries differ for certain from what was read."""
    pending: int = 0
    """How many entries that it gave are outdated, and may yet come back equal."""
    grown: bool = False
    """It has only gained entries, so its results hold until the redo."""
    stale: bool = False
    """It needs a redo whatever happens next, and is no longer watched."""
    outdated: bool = False
    due: bool = False
    first_result: int = 0
    unloaded: bool = False
    """Its state was left in the archive."""


class Watch(Struct, eq=False):
    """One read that is being followed."""

    owner: ReadSet
    read: Read
    subject: tuple[Any, ...] = ()
    """Where it is listed in `Watchers`, starting with the number of the list."""
    differences: dict["Node", bool] = {}
    """Entries that differ from its answer: True for certain, False while they are outdated."""


class Justification(Struct, eq=False):
    """One reason to hold some entries. It holds while all of `because` stand."""

    commit: CommitInfo
    because: tuple["Node", ...]
    results: list["Node"]
    activation: ActivationRecord | None = None
    triggers: tuple[str, ...] = ()
    """The triggers to handle again if it stops holding. Empty means all of its activation's."""
    priors: int = 0
    """How many of `because`, counted from the end, are there only as replaced versions."""
    support: bool = False
    """The first of `because` is one of several supports, any of which is enough."""
    cancelled: int = 0
    """The position at which it stopped holding for good, if it has."""
    missing: int = 0
    """How many of `because` do not stand."""
    doubts: int = 0
    """How many of `because` are in doubt."""
    spared: bool = False
    """It has lost a ground, and is kept until its source has had the chance to repeat it."""
    superseded: tuple["Node", ...] = ()
    """Versions among `because` that others have replaced."""
    reads: ReadSet | None = None
    versions: "list[Version] | tuple[()]" = ()

    def holds(self) -> bool:
        return not self.cancelled and (self.spared or not self.missing)


class Node(Struct, eq=False):
    """An entry."""

    id: str
    seq: int
    kind: Declare
    raw: bytes
    """Empty in a stub, which stands in for an archived entry that a live one cites."""
    commit: CommitInfo
    justifications: list[Justification]
    input: tuple[int, int] | None = None
    """The `seq` and time of the outside input that led to it, unless it is one itself."""
    fingerprint: str | None = None
    order: int | float | str | None = None
    topic: str | None = None
    depth: int = 0
    """Greater than the depth of everything that its witness rests on."""
    slot: "Slot | None" = None
    status: Status = LIVE
    uses: list[Justification] | tuple[()] = ()
    """The justifications that rest on it."""
    changes: "list[StatusChange] | tuple[()]" = ()
    merged: "Findings | None" = None
    witness: int = 0
    """Which justification keeps it standing. Following witnesses never leads in a circle."""
    standing: bool = True
    doubted: bool = False
    """It stands, but only on justifications that are waiting for a redo."""
    rejected: "Rejection | None" = None
    closed: bool = False
    """Kept as history of a replaced version: an equal value no longer merges into it."""
    archived: bool = False
    partly_archived: bool = False
    """It is a stub, or entries that rest on it are no longer in memory."""

    @property
    def position(self) -> int:
        return self.commit.position

    def change_at(self, position: int) -> "StatusChange | None":
        for change in reversed(self.changes):
            if change.commit.position <= position:
                return change
        return None

    def status_at(self, position: int) -> Status | None:
        if self.commit.position > position:
            return None
        change = self.change_at(position) if self.changes else None
        return change.status if change else LIVE

    def value_at(self, position: int) -> tuple[Declare, bytes]:
        for since, kind, raw in reversed(self.merged.values if self.merged else ()):
            if since <= position:
                return kind, raw
        return self.kind, self.raw

    def is_a(self, region: str) -> bool:
        return self.kind.name == region or region in self.kind.bases

    def root(self) -> tuple[int, int]:
        """Return the `seq` and time of the outside input at the start of its causal chain."""
        return self.input or (self.seq, self.commit.at)


class Rejection(StrEnum):
    BANNED = "banned"
    """Nobody may find the same value again."""
    DISOWNED = "disowned"
    """Its finders took it back, or were rolled back. Another may still find it."""


class Findings(Struct, eq=False):
    """What the finders of a merged entry posted, if they did not all post the same."""

    links: list[tuple[int, bytes]] = []
    """Repeats that added links, with their positions."""
    variants: dict[int, tuple[Declare, bytes]] = {}
    """Values other than the first, by the number of their justification."""
    values: list[tuple[int, Declare, bytes]] = []
    """Which value was shown from each position on."""
    shown: int = 0
    """The number of the justification whose value is shown."""


class Version(Struct, eq=False):
    """One write to a key. Equal writes are versions of the same entry."""

    place: tuple[int, int, int]
    """Its height on the stack, its trigger's order, and a count that breaks ties."""
    node: Node
    justifications: tuple[Justification, ...]
    siblings: list[Justification]
    """All the justifications of its commit."""
    own: bool = False
    """It needs one of its own justifications. Otherwise it is enough that the entry stands."""
    built: bool = False
    """It was worked out from the version beneath it."""
    stacked: bool = False

    @property
    def activation(self) -> ActivationRecord | None:
        return self.justifications[0].activation if self.justifications else None

    def valid(self) -> bool:
        node = self.node
        if not node.standing or not self.own or node.kind.lasting:
            return node.standing
        return any(one.holds() for one in self.justifications)


@dataclass(slots=True, eq=False)
class Slot:
    """The valid versions of one key, lowest first. The top one is current."""

    key: str
    stack: list[Version] = field(default_factory=list)
    top: Version | None = None
    history: list[tuple[int, Node | None]] = field(default_factory=list)
    """Which entry was current from each position on."""
    changed: int = 0
    partly_archived: bool = False

    def current_at(self, position: int) -> Node | None:
        for since, node in reversed(self.history):
            if since <= position:
                return node
        return None


@dataclass(slots=True, eq=False)
class StatusChange:
    node: Node
    commit: CommitInfo
    status: Status
    reason: str = ""

    @property
    def position(self) -> int:
        return self.commit.position


@dataclass(slots=True, eq=False)
class Refound:
    """An entry has another finder or another value, though its status is the same."""

    node: Node
    commit: CommitInfo
    changed: bool
    """Its value or its links changed, so a predicate that said no may now say yes."""

    @property
    def position(self) -> int:
        return self.commit.position


@dataclass(slots=True, eq=False)
class Reopened:
    """A source has to handle a trigger again, or to handle the version that replaced it."""

    source: str
    trigger: str
    commit: CommitInfo


@dataclass(slots=True, eq=False)
class Parking:
    """Triggers of a source were parked, or were given new attempts."""

    source: str
    triggers: tuple[str, ...]
    commit: CommitInfo
    parked: bool


Event = Node | StatusChange | Refound | Reopened | Parking
"""What the fold reports. A `Node` is a new entry."""


@dataclass(slots=True, eq=False)
class Region:
    """The entries of a type and of its subtypes, in order of `seq`."""

    declared: Declare | None = None
    nodes: list[Node] = field(default_factory=list)
    slots: dict[str, Slot] = field(default_factory=dict)
    updates: list[StatusChange | Refound] = field(default_factory=list)
    live: int = 0
    archived: int = 0
    outdated: int = 0
    changed: int = 0
    """The last position at which an entry came, went or changed."""
    evicted: int = 0
    """The highest `seq` of an entry that holds and is no longer in memory."""
    watches: int = 0
    """How many entries of `Watchers` are about it."""
