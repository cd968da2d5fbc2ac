"""A commit in the making: what a writer wants to write, and what that depends on.

A draft names entries by id and holds no part of the state, which may be rebuilt beneath it.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct

from moot._core.errors import BadInput, SchemaMismatch
from moot._core.model import codec
from moot._core.model.canonical import fingerprint, rank, spell
from moot._core.model.fact import Fact
from moot._core.model.receipt import Receipt, WriteReason
from moot._core.model.records import (
    AnyOp,
    Declare,
    Ending,
    Finish,
    Place,
    Start,
    StoredJustification,
)
from moot._core.state.state import State

Key = tuple[str, str]
"""A key's space and its spelling."""


class Write(Struct, eq=False):
    fact: Fact
    kind: Declare
    raw: bytes
    justification: StoredJustification
    id: str | None = None
    """Known in a turn, where later writes may cite it. Otherwise it is settled on commit."""
    key: Key | None = None
    replaces: str | None = None
    fingerprint: str | None = None
    order: int | float | str | None = None
    supports: tuple[str, ...] = ()
    place: Place | None = None
    over: str | None = None
    """The version that was on top when a source wrote a key without reading it."""
    woken_by: tuple[str, ...] = ()
    """What it rests on if the gate refuses all that it cites."""

    @classmethod
    def of(cls, fact: Fact, author: str, justification: StoredJustification) -> "Write":
        """Encode a fact, and work out all that its class says about it."""
        if not isinstance(fact, Fact) or type(fact) is Fact:
            raise _not_a_fact(fact)
        rules = fact.__rules__
        kind = rules.declared or codec.declaration(type(fact))
        write = cls(fact, kind, codec.encode(fact), justification)
        if rules.key is not None:
            parts = [getattr(fact, name) for name in rules.key] + [author] * rules.per_author
            write.key = (rules.space, spell(parts[0] if len(parts) == 1 else parts))
        elif rules.merge is True:
            # Leaving out None lets an optional field be added without parting old from new.
            fields = {name: value for name, value in fact if value is not None}
            write.fingerprint = fingerprint(spell([rules.name, fields]))
        elif rules.merge:
            parts = [getattr(fact, name) for name in rules.merge]
            write.fingerprint = fingerprint(spell([rules.space, parts]))
        if rules.order_by:
            write.order = rank(getattr(fact, rules.order_by))
        if rules.supported:
            write.supports = ids_of(vars(fact)["supports"] or (), "supports")
        return write

    def equals(self, kind: Declare, raw: bytes) -> bool:
        """Say whether a stored value is the same fact, however it is spelled."""
        if kind.name != self.kind.name:
            return False
        if raw == self.raw or kind.version != self.kind.version:
            return raw == self.raw
        try:
            return codec.decode(type(self.fact), kind, raw) == self.fact
        except SchemaMismatch:
            return False


def _not_a_fact(value: object) -> TypeError:
    if isinstance(value, type) and issubclass(value, Fact):
        return TypeError(f"Post an instance, {value.__name__}(...), and not the class itself.")
    return TypeError(
        f"Only facts can go on a board, not {type(value).__name__}. "
        "Declare a subclass of moot.Fact that holds it."
    )


def ids_of(ids: Iterable[str], what: str) -> tuple[str, ...]:
    listed = [ids] if isinstance(ids, str) else list(ids)
    for one in listed:
        if not isinstance(one, str):
            hint = "A refused post has none" if one is None else "Use its .id"
            raise TypeError(f"`{what}` takes ids, not {type(one).__name__}. {hint}.")
    return tuple(dict.fromkeys(listed))


def check_text(text: object, what: str, limit: int = 200) -> str:
    if not isinstance(text, str) or not text.strip() or len(text) > limit or not text.isprintable():
        raise BadInput(f"{what} must be printable text of 1 to {limit} characters: {text!r:.80}")
    return text


def storable(text: str, limit: int = 8000) -> str:
    """Bound a message for the log, keeping both its ends."""
    if len(text) > limit:
        text = f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
    return text.encode(errors="backslashreplace").decode()


class Draft(Struct, eq=False):
    author: str
    version: int = 1
    round: int = 0
    snapshot: int | None = None
    """The position that was read. Without one, each write is judged alone as things now stand."""
    writes: list[Write] = []
    ops: list[AnyOp] = []
    """Further operations, which stand or fall with the writes."""
    retracted: set[str] = set()
    """The entries that a turn retracts among those operations."""
    plan: Callable[[State], list[AnyOp]] | None = None
    """Gives more operations, chosen from the very state that they will apply to."""
    costs: list[AnyOp] = []
    """Operations that are recorded whatever becomes of the rest."""
    keys: dict[Key, str | None] = {}
    """The version that was read of each key."""
    regions: set[str] = set()
    """Regions that must not have changed at all."""
    checks: list[tuple[object, Callable[[State], bool]]] = []
    """Further conditions, each with the region, key or other subject that it looks at."""
    fence: str | None = None
    """A presence that must still be live."""
    idempotency_key: str | None = None
    claim: Start | None = None
    finish: Finish | None = None
    again: int = 0
    """It takes the place of the commit at this position, which handled the same trigger."""
    gate: "GateCheck | None" = None
    whole: bool = False
    """One refused write refuses them all."""
    alone: bool = False
    """It must be judged with no other commit ahead of it in its record."""
    implied: StoredJustification | None = None
    """The justification that the fold assumes if a commit stores none."""
    acted: bool = False
    """It has made an outside call."""
    reserved: tuple[tuple[str, str], ...] = ()
    """The subjects on which it has had its effect. Its lasting writes go in even if it is stale."""


GateCheck = Callable[[State, Write, Iterable[Write]], tuple[WriteReason, str | None] | None]
"""Refuses a write, given those accepted before it. For a repeat it also names the original."""


class CommitResult(Struct, eq=False):
    """What became of a draft."""

    ending: Ending
    receipts: list[Receipt]
    conflict: object = None
    """What had changed, if it was stale."""
    position: int = 0
    written: bool = False
