"""The stored format. `docs/format.md` describes it for readers in other languages.

A record fills one position in a store and holds a group of commits. A commit is atomic, and is a
list of operations in which the writer has already resolved everything that needs a user's code.

The tags of operations and the stored names of fields are part of the format. Both are spelled out
here, so that a class or an attribute can be renamed without changing what is stored.
"""

from enum import StrEnum
from typing import Any

from msgspec import Raw, Struct, field

FORMAT = 2

NO_VALUE = Raw()


class Part(Struct, omit_defaults=True):
    """Anything stored. Fields at their defaults are left out."""


class Op(Part, tag_field="op"):
    """One step of a commit."""


class Declare(Op, tag="declare"):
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


class Follow(StrEnum):
    """Which changes to the answer of a read make its results outdated."""

    NEVER = "never"
    """None. The read is stored only so that `why` can show it."""
    RETRACTIONS = "retractions"
    """An entry that it gave is withdrawn because of a retraction."""
    WITHDRAWALS = "withdrawals"
    """An entry that it gave is withdrawn, for whatever reason."""
    ALL_BUT_NEWS = "all_but_news"
    """Any change, except the posting of a new entry, or of a new version in a scanned region."""
    ALL = "all"
    ARRIVAL = "arrival"
    """The source is waiting for this entry. Its results hold, and it runs again when it comes."""


class Read(Struct, omit_defaults=True, frozen=True):
    """One question that a turn asked of the board. A scan is stored without its answer."""

    call: str
    """The method that was called, or "member" for an entry of a gathered group."""
    region: str
    found: bool = True
    follow: Follow = Follow.ALL
    key: str | None = None
    id: str | None = None
    """The entry that was asked for, or that a `get` gave."""
    where: tuple[tuple[str, str], ...] = ()
    """The fields of a `find` that can be compared with stored JSON, and their spelled values."""
    also: tuple[tuple[str, str], ...] = ()
    """Its other fields. They are shown, and the fold takes every entry to match them."""
    version: int = 1
    after: int = 0
    before: int = 0
    """With `after`, bounds the `seq` of the entries that matter. 0 is no bound."""


class StoredJustification(Part, eq=False):
    """A reason to hold some entries. Several posts of one commit may share it."""

    because: tuple[str, ...] = ()
    priors: tuple[str, ...] = ()
    """Keyed versions that were read and then replaced. They are needed like `because`."""
    triggers: tuple[str, ...] = field(default=(), name="cues")
    """The triggers to handle again if it stops holding. Empty means all of its call's."""
    call: int = 0
    """Which of the finish's calls made it."""
    reads: tuple[Read, ...] = ()
    """Reads that must keep their answers, in place of those of its call."""
    personal: bool = False
    """It lapses if an entry that it read is found again for a corrected trigger."""
    until: tuple[str, ...] = ()
    """Topics and ids, any change to which cancels it. Only format 1 wrote these."""


class Place(StrEnum):
    """Where a source's write goes among the versions of its key."""

    ORDERED = "ordered"
    """It did not read the key, so it goes by the order of its source's triggers."""
    BUILT = "built"
    """It read the key, so it goes on top of the version that it read."""


class Post(Op, tag="post"):
    """A new entry. If its key has a live version, it replaces that."""

    id: str
    type: str
    value: Raw
    justification: int = field(default=0, name="basis")
    supports: tuple[str, ...] = ()
    key: str | None = None
    fingerprint: str | None = None
    order: int | float | str | None = None
    topic: str | None = None
    place: Place | None = None


class Again(Op, tag="again"):
    """One more finder, with its justification, for an entry that exists."""

    id: str
    justification: int = field(default=0, name="basis")
    supports: tuple[str, ...] = ()
    fingerprint: str | None = None
    value: Raw = NO_VALUE
    """The finder's value, for a type whose repeats add links."""
    variant: Raw = NO_VALUE
    """The finder's value, if it differs in fields that the type does not merge on."""
    place: Place | None = None


class Retract(Op, tag="retract"):
    id: str
    reason: str = ""
    by_agent: bool = False
    """A source or an agent made it, and not a person."""
    bans: bool = True
    """Whether it also stops others from finding the same value."""


class Restore(Op, tag="restore"):
    id: str


class Revoke(Op, tag="revoke"):
    """Cancel the justifications that some commits gave to an entry."""

    id: str
    positions: tuple[int, ...]


class Archive(Op, tag="archive"):
    ids: tuple[str, ...]


class StoredTrigger(Struct, omit_defaults=True, frozen=True):
    """One of a source's trigger declarations."""

    kind: str
    """The name of its class, such as "Each" or "Join"."""
    regions: tuple[str, ...] = ()
    where: bool = False
    source: str = ""
    """The source whose failures it waits for."""


class Enlist(Op, tag="enlist"):
    """What a source declares, so that its behaviour can be explained without its code."""

    name: str
    description: str = field(name="trigger")
    """Its triggers as text, for people only."""
    version: int = 1
    priority: int = 0
    watches: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    triggers: tuple[StoredTrigger, ...] = ()
    window: float = 0.0
    """The seconds over which its budget counts, if it is for a window of time."""


class Begin(Op, tag="begin"):
    """A run or a worker starts. It unparks its sources' triggers, unless it joins other workers."""

    run: str
    driver: str
    sources: tuple[str, ...]
    resumes: bool = False
    """It only wakes a sleeping board, which is no restart, so it unparks nothing."""


class Start(Op, tag="start"):
    """The commit's author began on some triggers. With a worker's presence, this is a claim."""

    triggers: tuple[str, ...] = field(name="cues")
    worker: str | None = None


class Ending(StrEnum):
    """How an activation ended."""

    DONE = "done"
    SKIPPED = "skipped"
    STALE = "stale"
    """Something that it read changed before it could commit."""
    OUTRUN = "outrun"
    """Its trigger fell or was replaced before it could commit."""
    OVERTAKEN = "overtaken"
    """Another process handled the trigger first."""
    FENCED = "fenced"
    """Its worker had been declared dead."""
    OUTDATED = "outdated"
    """A newer version of the source has written the same region."""
    WAITING = "waiting"
    """It met an entry that is being redone, or a payment that another trigger is making."""
    FAILED = "failed"
    PARKED = "parked"
    CANCELLED = "cancelled"


HANDLING = (Ending.DONE, Ending.SKIPPED)
"""The endings with which a source is done with its triggers."""


class Fault(StrEnum):
    """Where an error came from, as far as that changes what is done about it."""

    SOURCE = "source"
    PREDICATE = "predicate"
    PERMISSION = "permission"
    UNREADABLE = "unreadable"
    """A stored value does not fit this program's class. Another program may be able to read it."""
    OUTAGE = "outage"
    """A service is away, and is expected back."""


class StoredError(Part):
    type: str
    message: str
    fault: Fault = Fault.SOURCE
    attempts: int = 1
    classes: str = ""
    """For an unreadable value: a digest of the fact classes that could not read it."""
    endless: bool = False
    """A worker will try until it passes, so it does not count as an attempt."""


class Call(Part):
    """One call of a source's code. A finish has several if its driver works in rounds."""

    size: int = 0
    """How many of the finish's triggers it took, in order. 0 is all of them."""
    reads: tuple[Read, ...] = ()
    tokens: int = 0
    usd: float = 0.0
    partial: bool = False
    """It only asked its questions again, and the rest of its earlier results stay as they are."""


class Finish(Op, tag="finish"):
    """The end of an activation. It is the last operation of its commit."""

    triggers: tuple[str, ...] = field(name="cues")
    ending: Ending = Ending.DONE
    micros: int = 0
    seen: int = 0
    """The highest `seq` in the snapshot that it read."""
    note: str = ""
    """The source's reason for going or skipping, or a traceback."""
    refused: dict[str, int] = {}
    worker: str | None = None
    calls: tuple[Call, ...] = ()
    error: StoredError | None = None
    whole: bool = False
    """It was outrun or stale, but wrote only lasting facts. They all went in."""


class Redo(Op, tag="redo"):
    """Make a source's results outdated, so that it handles these triggers again."""

    source: str
    triggers: tuple[str, ...]


class Drop(Op, tag="drop"):
    """Withdraw a source's outdated results, since nothing is going to work them out again."""

    source: str
    triggers: tuple[str, ...]


class Retry(Op, tag="retry"):
    """Give a source's parked triggers new attempts."""

    source: str
    triggers: tuple[str, ...]


class Bind(Op, tag="bind"):
    """These triggers have had an effect together, so retries and redos keep them together."""

    scope: str
    triggers: tuple[str, ...]


class Reserve(Op, tag="reserve"):
    """A trigger looked for some lasting facts, and is about to act on what it saw."""

    subjects: tuple[tuple[str, str], ...]
    """Each region with the key or fields that were looked for, or "" for all of it.

    With none, the trigger's reservations end.
    """
    trigger: str
    """For a transaction, the id of its presence."""
    scope: str
    idempotency_key: str
    worker: str | None = None
    """The worker that is making the call. The reservation holds while it lives, come what may."""


class Spend(Op, tag="spend"):
    tokens: int = 0
    usd: float = 0.0
    input: int = 0
    """The `seq` of the outside input whose consequences this paid for."""


class Keep(Op, tag="keep"):
    """A result of `turn.once`."""

    key: str
    value: Raw
    type: str | None = None
    trigger: str | None = field(default=None, name="cue")


class Note(Part):
    """What the scheduler saw of one source."""

    stops: dict[str, int] = {}
    """How often each step of control stopped it."""
    held: str = ""
    detail: str = ""
    left: int = 0
    """Triggers that it has yet to handle."""
    through: int | None = None
    """It has dealt with all that happened up to this position. None means the report's."""
    stuck: bool = False
    """It waits for a person or for a parked trigger, so no worker can move it on."""
    archived: bool = False
    """Some of the triggers that it has left are archived entries."""


class Report(Op, tag="report"):
    """A run's account of itself: at its end, and each time that a worker goes idle."""

    run: str
    position: int
    reason: str | None = None
    rounds: int = 0
    activations: int = 0
    notes: dict[str, Note] = {}
    loops: tuple[tuple[str, ...], ...] = ()
    warnings: tuple[str, ...] = ()
    due: int | None = None
    """When time alone next gives the team work, in microseconds since 1970."""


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
    | Redo
    | Drop
    | Retry
    | Bind
    | Reserve
    | Spend
    | Keep
    | Report
)


class Commit(Part):
    author: str
    at: int
    """Microseconds since 1970, UTC, on the writer's clock."""
    ops: list[AnyOp]
    justifications: list[StoredJustification] = field(default_factory=list, name="bases")
    """With none, the posts rest on the triggers of the finish, if there is one."""
    version: int = 1
    round: int = 0
    snapshot: int = 0
    """The position at which its reads were made."""
    idempotency_key: str | None = None
    body: str = ""
    """A digest of what was posted under the idempotency key."""
    format: int = 1
    """Set on a board's first commit in a newer format, whose rules then apply from there on."""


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
