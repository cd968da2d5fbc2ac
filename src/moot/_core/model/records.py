"""The stored format. `docs/format.md` describes it for readers in other languages.

A record fills one position in a store and holds a group of commits. A commit is atomic, and is a
list of operations in which the writer has already resolved everything that needs a user's code.
"""

from enum import StrEnum
from typing import Any

from msgspec import Raw, Struct

FORMAT = 2

NO_VALUE = Raw()


class Part(Struct, omit_defaults=True):
    """Anything stored. Fields at their defaults are left out."""


class Op(Part, tag_field="op", tag=str.lower):
    """One step of a commit."""


class Declare(Op):
    """A fact type's rules and JSON schema, in force for the posts that follow."""

    name: str
    digest: str
    schema: dict[str, Any]
    version: int = 1
    bases: tuple[str, ...] = ()
    space: str = ""
    """The type that set the key or the merge rule. Its subtypes share its keys."""
    key: tuple[str, ...] | None = None
    per_author: bool = False
    merge: tuple[str, ...] | bool = False
    order_by: str | None = None
    lasting: bool = False
    blind: bool = False
    """A version may be replaced without having been read."""
    pinned: bool = False
    """Never archived while it is live."""
    reserved: bool = False
    """Written by the runtime alone."""


class Basis(Part):
    """Grounds that several posts of one commit may share."""

    because: tuple[str, ...] = ()
    priors: tuple[str, ...] = ()
    """Keyed versions that were read and then replaced. They are needed like `because`."""
    until: tuple[str, ...] = ()
    """Topics and ids. Any change to one of them cancels these grounds."""
    cues: tuple[str, ...] = ()
    """The cues to handle again if these grounds give way. None means all in the commit."""


class Post(Op):
    """A new entry. If its key has a live version, it replaces that."""

    id: str
    type: str
    value: Raw
    basis: int = 0
    supports: tuple[str, ...] = ()
    key: str | None = None
    fingerprint: str | None = None
    order: int | float | str | None = None
    topic: str | None = None


class Again(Op):
    """One more finder, with its grounds, for an entry that exists."""

    id: str
    basis: int = 0
    supports: tuple[str, ...] = ()
    fingerprint: str | None = None
    value: Raw = NO_VALUE


class Retract(Op):
    id: str
    reason: str = ""


class Restore(Op):
    id: str


class Revoke(Op):
    """Take back what some commits added to an entry that others found too."""

    id: str
    positions: tuple[int, ...]


class Archive(Op):
    ids: tuple[str, ...]


class Enlist(Op):
    """What a source declares, so that its conduct can be explained without its code."""

    name: str
    trigger: str
    version: int = 1
    priority: int = 0
    watches: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()


class Begin(Op):
    """A run or a worker starts. It unparks its sources' cues, unless it joins other workers."""

    run: str
    driver: str
    sources: tuple[str, ...]


class Start(Op):
    """The commit's author began on some cues. With a worker's presence, this is a claim."""

    cues: tuple[str, ...]
    worker: str | None = None


class Ending(StrEnum):
    """How an activation ended."""

    DONE = "done"
    SKIPPED = "skipped"
    STALE = "stale"
    OUTRUN = "outrun"
    OVERTAKEN = "overtaken"
    FENCED = "fenced"
    OUTDATED = "outdated"
    FAILED = "failed"
    PARKED = "parked"
    CANCELLED = "cancelled"


HANDLING = (Ending.DONE, Ending.SKIPPED)
"""The endings with which a source is done with its cues."""


class Finish(Op):
    cues: tuple[str, ...]
    ending: Ending = Ending.DONE
    micros: int = 0
    seen: int = 0
    """The highest `seq` in the snapshot that it read."""
    note: str = ""
    """The source's reason for going or skipping, or a traceback."""
    refused: dict[str, int] = {}
    worker: str | None = None


class Spend(Op):
    tokens: int = 0
    usd: float = 0.0


class Keep(Op):
    """A result of `turn.once`."""

    key: str
    value: Raw
    type: str | None = None
    cue: str | None = None


class Note(Part):
    """What control saw of one source."""

    stops: dict[str, int] = {}
    """How often each step of control stopped it."""
    held: str = ""
    detail: str = ""
    left: int = 0
    """Cues that it has yet to handle."""
    through: int | None = None
    """It has dealt with all that happened up to this position. None means the report's."""


class Report(Op):
    """A run's account of itself: at its end, and each time that a worker goes idle."""

    run: str
    position: int
    reason: str | None = None
    rounds: int = 0
    activations: int = 0
    notes: dict[str, Note] = {}
    loops: tuple[tuple[str, ...], ...] = ()
    warnings: tuple[str, ...] = ()


AnyOp = (
    Declare
    | Post
    | Again
    | Retract
    | Restore
    | Revoke
    | Archive
    | Enlist
    | Begin
    | Start
    | Finish
    | Spend
    | Keep
    | Report
)


class Commit(Part):
    author: str
    at: int
    """Microseconds since 1970, UTC, on the writer's clock."""
    ops: list[AnyOp]
    bases: list[Basis] = []
    version: int = 1
    round: int = 0
    idempotency_key: str | None = None


class Record(Part):
    format: int
    id: str
    parent: str
    after: int
    """How many commits came before this record."""
    commits: list[Commit] = []
    chunks: tuple[str, ...] = ()
    """Where the commits are, if they were too large to go in the record."""
    pages: tuple[tuple[int, tuple[str, ...]], ...] = ()
    """The same for a history that was copied in, a page at a time: a count, and its chunks."""
