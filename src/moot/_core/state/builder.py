"""Turning a draft's writes into the operations of a commit, each accepted or refused by itself."""

from msgspec import Raw, structs

from moot._core.model import codec
from moot._core.model.canonical import fingerprint, make_id, spell
from moot._core.model.receipt import Receipt, WriteReason, refusal
from moot._core.model.records import (
    Again,
    AnyOp,
    Archive,
    Commit,
    Declare,
    Drop,
    Ending,
    Place,
    Post,
    Redo,
    Restore,
    Retract,
    Revoke,
    StoredJustification,
)
from moot._core.state.draft import Draft, Key, Write
from moot._core.state.graph import (
    HELD,
    LIVE,
    OUTDATED,
    REPLACED,
    NeedsArchive,
    Node,
    Rejection,
    Status,
)
from moot._core.state.source_history import count
from moot._core.state.state import State

_OK = WriteReason.OK


class Stale(Exception):
    """Something that the draft relied on has changed. The argument says what."""


class CommitBuilder:
    """Builds one commit. It changes neither the state nor the draft, which may be judged again."""

    __slots__ = (
        "_board",
        "_declared_before",
        "_gated",
        "_justifications",
        "_numbers",
        "_partial",
        "_refused",
        "_seq",
        "_sound",
        "_state",
        "_versions",
        "accepted",
        "declared",
        "draft",
        "ops",
        "posts",
        "receipts",
        "unsettles",
    )

    def __init__(
        self, state: State, draft: Draft, board: str, declared: dict[str, Declare], seq: int
    ) -> None:
        self._state, self.draft, self._board = state, draft, board
        self._declared_before, self._seq = declared, seq
        self.receipts: list[Receipt] = []
        self.ops: list[AnyOp] = []
        self.accepted: dict[str, Write] = {}
        self.declared: dict[str, Declare] = {}
        self.posts = 0
        self.unsettles = False
        """It may make entries fall or revive."""
        self._justifications: list[StoredJustification] = []
        self._numbers: dict[tuple[StoredJustification, str | None], int] = {}
        self._sound: dict[StoredJustification, WriteReason | None] = {}
        self._refused: set[str] = set()
        self._gated: set[str | None] = set()
        self._partial = False
        self._versions: dict[Key, tuple[str, Write]] = {}

    def emptied(self) -> "CommitBuilder":
        return CommitBuilder(self._state, self.draft, self._board, self._declared_before, self._seq)

    def write_all(self) -> None:
        draft = self.draft
        if draft.idempotency_key is not None and (receipt := self._repeat(draft.idempotency_key)):
            self.receipts = [receipt]
            return
        for write in draft.writes:
            self.receipts.append(self._write(write))
        for op in [*draft.ops, *draft.plan(self._state)] if draft.plan else draft.ops:
            if isinstance(op, Declare):
                self._declare(op)
            elif not isinstance(op, Retract | Restore | Revoke | Archive | Redo | Drop):
                self.ops.append(op)
            elif not isinstance(op, Retract | Restore) or self._changes(op):
                self.ops.append(op)
                self.unsettles = True
        if draft.claim:
            self.ops.append(draft.claim)

    def write_lasting(self) -> None:
        """Record what happened, although what caused it no longer holds."""
        self._partial, state, keys = True, self._state, self.draft.keys
        for write in self.draft.writes:
            if not write.kind.lasting:
                continue
            current = state.current(*write.key) if write.key else None
            if write.key and (current and current.id) != keys.get(write.key, write.over):
                continue
            if not write.fingerprint or write.id == state.merge_id(write.fingerprint):
                self.receipts.append(self._place(write, self._known(write.supports)))

    def build(self, ending: Ending, now: int) -> Commit | None:
        draft, ops = self.draft, self.ops
        ops += draft.costs
        has_reads = False
        if finish := draft.finish:
            refused: dict[str, int] = {}
            for receipt in self.receipts:
                if not receipt.accepted:
                    count(refused, receipt.reason)
            if ending is not finish.ending:
                whole = len(self.accepted) == len(draft.writes) > 0 and not draft.ops
                finish = structs.replace(finish, whole=whole)
                calls = tuple(structs.replace(call, reads=()) for call in finish.calls)
                finish = structs.replace(
                    finish, ending=ending, calls=calls if self.accepted else ()
                )
            ops.append(structs.replace(finish, refused=refused) if refused else finish)
            has_reads = bool(finish.calls)
        if not ops:
            return None
        stored = self._justifications
        if len(stored) == 1 and stored[0] is draft.implied and not stored[0].priors:
            stored = []
        commit = Commit(draft.author, now, ops, stored, draft.version, draft.round)
        if has_reads or (stored and any(one.reads for one in stored)):
            commit.snapshot = draft.snapshot or 0
        if draft.idempotency_key is not None and self.accepted:
            commit.idempotency_key, commit.body = draft.idempotency_key, _body(draft.writes[0])
        return commit

    def _repeat(self, key: str) -> Receipt | None:
        """Answer a post whose idempotency key has been used. With another body it is refused."""
        state, reason = self._state, WriteReason.DUPLICATE_IDEMPOTENCY_KEY
        if key not in state.idempotent:
            if fingerprint(key) in state.archived_keys:
                raise NeedsArchive
            return None
        (entry_id, body), write = state.idempotent[key], self.draft.writes[0]
        if body:
            same = body == _body(write)
        else:  # Format 1 stored no digest.
            node = state.node(entry_id)
            if not node.raw:
                raise NeedsArchive
            same = write.fingerprint == node.fingerprint is not None or write.equals(
                node.kind, node.raw
            )
        return Receipt(entry_id, True, reason) if same else refusal(reason)

    def _changes(self, op: Retract | Restore) -> bool:
        if op.id in self.accepted:
            return True
        rejected = self._state.node(op.id).rejected
        if isinstance(op, Restore):
            return rejected is not None
        return rejected is None or (op.bans and rejected is Rejection.DISOWNED)

    def _write(self, write: Write) -> Receipt:
        state, draft = self._state, self.draft
        if write.fingerprint and write.id not in (None, state.merge_id(write.fingerprint)):
            raise Stale(write.fingerprint)
        if self._gated:
            write = self._without_gated(write)
        reason = None
        if write.justification is not draft.implied:
            reason = self._unsound(write.justification)
        supports: tuple[str, ...] = ()
        if write.fact.__rules__.supported:
            write, supports, lacking = self._supported(write)
            reason = reason or lacking
        if write.key and not reason:
            reason = self._misplaced(write, write.key)
        receipt = refusal(reason) if reason else self._place(write, supports)
        if not receipt.accepted and write.id and write.id not in state.nodes:
            self._refused.add(write.id)
        return receipt

    def _without_gated(self, write: Write) -> Write:
        """The gate refuses a write for what it is, and must not take those that cite it too."""
        old = write.justification
        because = tuple(id for id in old.because if id not in self._gated)
        supports = tuple(id for id in write.supports if id not in self._gated)
        if (because, supports) == (old.because, write.supports):
            return write
        grounds = structs.replace(old, because=because if because or supports else write.woken_by)
        return structs.replace(write, justification=grounds, supports=supports)

    def _supported(self, write: Write) -> tuple[Write, tuple[str, ...], WriteReason | None]:
        """Check a fact's links, and take out those to writes of this draft that were refused."""
        statuses = {id: self._status(id) for id in (*write.fact._mentions(), *write.supports)}
        # A fallen support may come back. A replaced one no longer counts.
        supports = tuple(id for id in write.supports if statuses[id] not in (None, REPLACED))
        standing = write.kind.lasting or any(statuses[id] in HELD for id in write.supports)
        reason = WriteReason.REJECTED if write.supports and not standing else None
        if self._refused:
            fact = write.fact._without(self._refused)
            write = structs.replace(write, fact=fact, raw=codec.encode(fact))
        return write, supports, reason

    def _status(self, entry_id: str) -> Status | None:
        """Return the status of a cited entry, or None for a refused write of this draft."""
        if entry_id in self.accepted:
            return LIVE
        if entry_id in self._refused:
            return None
        node, snapshot = self._state.node(entry_id), self.draft.snapshot
        if node.status in HELD or snapshot is None or node.status_at(snapshot) not in HELD:
            return node.status
        if node.status is OUTDATED and self.draft.finish:
            return LIVE  # What rests on it is outdated from the start, and may come back with it.
        raise Stale(entry_id)

    def _unsound(self, justification: StoredJustification) -> WriteReason | None:
        if justification not in self._sound:
            reason = None
            if statuses := set(map(self._status, justification.because)).difference(HELD):
                stale = statuses <= {REPLACED, OUTDATED}
                reason = WriteReason.STALE_VERSION if stale else WriteReason.REJECTED
            self._sound[justification] = reason
        return self._sound[justification]

    def _known(self, ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(id for id in ids if id in self.accepted or id in self._state.nodes)

    def _live(self, key: Key) -> tuple[str, Node | Write] | None:
        if key in self._versions:
            return self._versions[key]
        node = self._state.live(*key)
        if node is None or node.id in self.draft.retracted:
            return None
        return node.id, node

    def _misplaced(self, write: Write, key: Key) -> WriteReason | None:
        """Check a keyed write that did not read its key."""
        if self.draft.snapshot is None:
            live = self._live(key)
            if write.replaces == (live and live[0]):
                return None
            if write.replaces is None and live and (write.kind.blind or _repeats(write, live[1])):
                return None
            return WriteReason.STALE_VERSION
        if (
            write.place is Place.ORDERED
            and key not in self._versions
            and key not in self.draft.keys
        ):
            # Its order is settled by the fold. But the turn chose its id by whether it repeats the
            # top version, and may have cited that id since.
            top = self._state.current(*key)
            moved = (top and top.id) != write.over
            if moved and (write.id == write.over or (top and _repeats(write, top))):
                raise Stale(key)
        return None

    def _twin(self, write: Write) -> str | None:
        """Return the id of the entry that this write repeats."""
        state = self._state
        if write.key and write.id is None:
            live = self._live(write.key)
            return live[0] if live and _repeats(write, live[1]) else None
        entry_id = state.merge_id(write.fingerprint) if write.fingerprint else write.id
        if entry_id in state.nodes or entry_id in self.accepted:
            return entry_id
        archived = write.fingerprint and write.fingerprint in state.archived_fingerprints
        return entry_id if archived else None

    def _place(self, write: Write, supports: tuple[str, ...]) -> Receipt:
        state, draft, kind = self._state, self.draft, write.kind
        if twin := self._twin(write):
            return self._again(write, twin, supports)
        if draft.gate and (refused := draft.gate(state, write, self.accepted.values())):
            reason, original = refused
            self._gated.add(write.id)
            if original:  # Credit it, so that the text does not go if the first finder does.
                self.ops.append(Again(original, self._justification(write), supports))
            return refusal(reason)
        self._declare(kind)
        self.posts += 1
        entry_id = state.merge_id(write.fingerprint) if write.fingerprint else write.id
        if entry_id is None:
            # With the value in it, an id means the same thing after a restore from a backup.
            board = (
                f"{self._board} {state.origin}" if write.fact.__rules__.personal else self._board
            )
            entry_id = make_id(f"{board}\n{self._seq + self.posts}\n{kind.name}\n", write.raw)
        number, topic, raw = self._justification(write), write.fact._topic(), Raw(write.raw)
        post = Post(
            entry_id, kind.name, raw, number, supports, None, write.fingerprint, write.order, topic
        )
        self.ops.append(post)
        self.accepted[entry_id] = write
        if write.key:
            post.key, post.place = write.key[1], write.place
            self.unsettles |= write.key in self._versions or bool(state.current(*write.key))
            self._versions[write.key] = (entry_id, write)
        if topic:
            self.unsettles |= topic in state.guards or any(
                state.region(name).watches for name in (kind.name, *kind.bases)
            )
        return Receipt(entry_id, True, _OK)

    def _again(self, write: Write, twin: str, supports: tuple[str, ...]) -> Receipt:
        node, draft = self._state.nodes.get(twin), self.draft
        if node and node.rejected and twin not in self.accepted and not self._reinstate(node):
            if draft.finish and not write.fingerprint and not self._partial:
                # A redo has repeated it. Its new grounds are what a restore would stand on.
                again = Again(twin, self._justification(write), supports)
                again.place = write.place
                self.ops.append(again)
            return refusal(WriteReason.REJECTED)
        adds_nothing = not (draft.finish or draft.idempotency_key or write.justification.because)
        if node and adds_nothing and _has_premise(node, draft.author, write, supports):
            return Receipt(twin, True, WriteReason.DUPLICATE)
        again = Again(twin, self._justification(write), supports, write.fingerprint)
        if write.fingerprint and write.fact.__rules__.supported:
            again.value = Raw(write.raw)
        elif write.fingerprint and self._differs(write, node or self.accepted.get(twin)):
            self._declare(write.kind)
            again.variant = Raw(write.raw)
        if write.key:
            again.place = write.place
            self._versions[write.key] = (twin, write)
        self.ops.append(again)
        self.accepted.setdefault(twin, write)
        self.unsettles |= node is not None and node.status not in HELD
        return Receipt(twin, True, WriteReason.DUPLICATE)

    def _differs(self, write: Write, first: Node | Write | None) -> bool:
        """Say whether a finder's value differs in the fields that its type does not merge on."""
        if write.kind.merge is True:
            return False
        if first is None or not first.raw:
            return True
        kind, raw = (
            first.value_at(first.position) if isinstance(first, Node) else (first.kind, first.raw)
        )
        return kind.name == write.kind.name and not write.equals(kind, raw)

    def _reinstate(self, node: Node) -> bool:
        """Bring back a finding that its own finders took back, now that another has found it."""
        finders = {(one.commit.author, one.commit.version) for one in node.justifications}
        newcomer = (self.draft.author, self.draft.version) not in finders
        if not (node.fingerprint and node.rejected is Rejection.DISOWNED and newcomer):
            return False
        positions = {justification.commit.position for justification in node.justifications}
        self.ops += (Revoke(node.id, tuple(sorted(positions))), Restore(node.id))
        return True

    def _justification(self, write: Write) -> int:
        stored, index = write.justification, (write.justification, write.replaces)
        if index not in self._numbers:
            if write.replaces and not write.fact.__rules__.supported:
                stored = structs.replace(stored, priors=(*stored.priors, write.replaces))
            if self._partial or self._refused:
                because, priors = self._known(stored.because), self._known(stored.priors)
                stored = structs.replace(stored, because=because, priors=priors)
            self._numbers[index] = len(self._justifications)
            self._justifications.append(stored)
        return self._numbers[index]

    def _declare(self, kind: Declare) -> None:
        name, regions = kind.name, self._state.regions
        stored = regions[name].declared if name in regions else None
        if self.declared or self._declared_before:
            stored = self.declared.get(name) or self._declared_before.get(name) or stored
        if stored is None or stored.digest != kind.digest:
            if stored:
                codec.check_rules(kind, stored)
            self.declared[name] = kind
            self.ops.append(kind)


def _repeats(write: Write, other: Node | Write) -> bool:
    return write.equals(other.kind, other.raw)


def _body(write: Write) -> str:
    return make_id(spell([write.kind.name, write.fact, write.replaces]))


def _has_premise(node: Node, author: str, write: Write, supports: tuple[str, ...]) -> bool:
    """Say whether the author has already posted just this, on no grounds but its supports."""
    if write.justification.reads or (write.fact.__rules__.supported and node.raw != write.raw):
        return False
    size = 1 if supports else 0
    return any(
        one.commit.author == author and not one.cancelled and len(one.because) == size
        for one in reversed(node.justifications)
    )
