"""A snapshot that also gathers writes, and notes what they depend on."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

from moot._core.board import once
from moot._core.board.feed import Progress
from moot._core.board.session import Session
from moot._core.errors import BadInput
from moot._core.model import cues
from moot._core.model.canonical import fingerprint, make_id
from moot._core.model.fact import Fact, Rules
from moot._core.model.records import Keep, Retract, Spend
from moot._core.reasoning.arbiter import awaits_human
from moot._core.state.draft import Draft, Footing, Key, Write, ids_of, storable
from moot._core.state.entry import Entry
from moot._core.state.graph import Node, Stamp
from moot._core.state.view import View

D = TypeVar("D", default=Any)
T = TypeVar("T")


@dataclass(slots=True)
class Terms:
    """What a writer may do. The defaults are those of a transaction."""

    author: str
    version: int = 1
    readable: frozenset[str] | None = None
    permit: Callable[[Write | Node, Entry[Fact] | None], None] | None = None
    """Raises unless it may make this write over that version, or retract this entry."""
    strict: bool = False
    deps: Any = None
    meter: Callable[[int, float], None] | None = None
    kept: dict[str, Keep] = field(default_factory=dict)
    """Results of `once` that are not yet in the log."""


class Turn(View, Generic[D]):
    """What a source or a transaction reads and writes through. Its writes commit together.

    It sees one snapshot, and its own writes. If a keyed entry that it read, or an entry that it
    cites, has changed by the time it commits, nothing is written and it runs again.
    """

    __slots__ = (
        "_buffer",
        "_cues",
        "_draft",
        "_earlier",
        "_first",
        "_first_op",
        "_footing",
        "_footings",
        "_handling",
        "_open_",
        "_read",
        "_scope",
        "_session",
        "_spent",
        "_terms",
        "_times",
        "_versioned",
        "_versions",
        "new",
    )

    new: tuple[Entry[Any], ...]
    """The entries that woke the source."""

    def __init__(self, session: Session, terms: Terms, round: int = 0) -> None:
        replica = session.replica
        state = replica.state
        super().__init__(state, state.position, replica.classes, replica.now(), terms.readable)
        self._session, self._terms = session, terms
        self._draft = Draft(terms.author, terms.version, round, state.position)
        self._buffer: dict[str, Write] = {}
        self._versions: dict[Key, Write] = {}
        self._read: set[Key | str] = set()
        self._spent: Spend | None = None
        self._open_ = True

    @property
    def deps(self) -> D:
        """The object that was given to `run(deps=)`."""
        deps: D = self._terms.deps
        return deps

    @property
    def round(self) -> int:
        return self._draft.round

    @property
    def seen(self) -> int:
        """The highest `seq` that this source had seen before this activation, or 0."""
        return self._state.ledger(self._terms.author).trace.seen

    @property
    def idempotency_key(self) -> str:
        """For outside services. The same on every try at this trigger, across crashes too."""
        return fingerprint(f"{self._session.replica.log.name}\n{self._state.origin}\n{self._scope}")

    def peek(self) -> View:
        """Give the same snapshot for reads that need not still hold when the turn commits."""
        return View(self._state, self._at, self._classes, self._now, self._readable)

    def post(
        self, fact: Fact, *, because: Iterable[str] | None = None, replaces: str | None = None
    ) -> str:
        """Add a fact to the commit, and give the id that it will have.

        It rests on its `supports` if it has any, and otherwise on what woke the source,
        unless `because` names other grounds.
        """
        self._check_open()
        write = Write.of(fact, self._terms.author, self._footing)
        self._session.admit(write)
        if because is not None:
            write.footing = self._footing_on(ids_of(because, "because"))
        elif write.supports:
            write.footing = self._footing_on(())
        current = self._current(write.key) if write.key else None
        if replaces is not None and replaces != (current and current.id):
            raise BadInput(f"{replaces!r} is not the live version of this {write.kind.name}.")
        if self._terms.permit:
            self._terms.permit(write, self._wrap(current, Fact) if current else None)
        return self._add(write, current, read=replaces is not None)

    def retract(self, entry_id: str, *, reason: str = "") -> None:
        """Reject an entry, and with it what rests on it."""
        self._check_open()
        (entry_id,) = ids_of([entry_id], "retract")
        node = self._pending(self._buffer[entry_id]) if entry_id in self._buffer else None
        node = node or self._state.nodes.get(entry_id)
        if node is None:
            raise BadInput(f"There is no entry with the id {entry_id!r} in this view.")
        if self._terms.permit:
            self._terms.permit(node, None)
        if self._cues and awaits_human(View(self._state, self._at, self._classes, 0), entry_id):
            raise PermissionError(
                "A red-line conclusion has gone to a human, who alone can close it. To disagree, "
                "post another conclusion about the same subject."
            )
        if node.slot:
            self._current((node.kind.space, node.slot.key))
        self._draft.retracted.add(entry_id)
        self._draft.ops.append(Retract(entry_id, storable(reason)))

    def spend(self, *, tokens: int = 0, usd: float = 0.0) -> None:
        """Count a cost against the budgets. It is recorded even if the turn fails."""
        if not (0 <= tokens < 2**53 and usd >= 0 and math.isfinite(usd)):
            raise ValueError(f"A cost is finite and not negative: tokens={tokens}, usd={usd}.")
        spent = self._spent or Spend()
        self._spent = Spend(spent.tokens + int(tokens), spent.usd + float(usd))
        if self._terms.meter:
            self._terms.meter(int(tokens), float(usd))
        if not self._open_:  # A thread that outlived its timeout has still spent this.
            self._session.record_later(self._terms.author, self._take_spent())

    def emit(self, progress: object) -> None:
        """Show something to the board's watchers at once. It stays out of the log."""
        self._session.emit(Progress(self._terms.author, progress, "".join(self._cues[:1])))

    async def once(
        self, key: str, fn: Callable[[], Awaitable[T]], *, returns: type[T] | None = None
    ) -> T:
        """Await `fn()` and keep its result, or give the result kept by an earlier try.

        The key belongs to this source and trigger, and must name whatever else the result depends
        on. The result is plain JSON, a fact, or of the type in `returns` or `fn`'s annotation.
        """
        name, kind = self._once_name(key), returns or once.annotated(fn)
        keep = self._kept(name) or await self._keep(
            once.pack(name, await fn(), kind, self._classes)
        )
        result: T = once.unpack(keep, kind, self._classes)
        return result

    def once_blocking(self, key: str, fn: Callable[[], T], *, returns: type[T] | None = None) -> T:
        """Do as `once` does, in a plain `def` source."""
        if self._session.on_loop():
            raise RuntimeError("In an async source, use `await turn.once(...)`.")
        name, kind = self._once_name(key), returns or once.annotated(fn)
        if not (keep := self._kept(name)):
            keeping = self._keep(once.pack(name, fn(), kind, self._classes))
            keep = asyncio.run_coroutine_threadsafe(keeping, self._session.loop).result()
        result: T = once.unpack(keep, kind, self._classes)
        return result

    def _once_name(self, key: str) -> str:
        self._check_open()
        return fingerprint(f"{self._scope}\n{key!r}")

    def _kept(self, name: str) -> Keep | None:
        return self._terms.kept.get(name) or self._session.replica.state.kept.get(name)

    async def _keep(self, keep: Keep) -> Keep:
        self._terms.kept[keep.key] = keep
        if self._cues:  # Nothing resumes a transaction, so its results stay in memory.
            keep.cue = self._cues[0]
            await self._session.commit(Draft(self._terms.author, costs=[keep, *self._take_spent()]))
            self._terms.kept.pop(keep.key, None)
        return keep

    # The runtime's side.

    def _begin(self, scope: str, handling: tuple[str, ...] = (), *, alone: bool = True) -> None:
        """Turn to one call of the source. A turn has several if it is not `alone`."""
        self._scope, self._cues, self.new = scope, handling, ()
        self._first, self._first_op = len(self._draft.writes), len(self._draft.ops)
        because = handling
        if len(handling) != 1 or handling[0] not in self._state.nodes:
            because = tuple(dict.fromkeys([id for cue in handling for id in cues.needed(cue)]))
        self._footing = Footing(because, () if alone else handling)
        self._footings: dict[tuple[str, ...], Footing] = {}
        self._handling: frozenset[str] | None = None
        self._versioned: set[Key] = set()
        earlier = self._state.ledger(self._terms.author).earlier(handling)
        self._times = max([stamp.times for stamp in earlier]) if earlier else 0
        self._earlier = _results(earlier, handling) if earlier else None

    def _show(self, new: list[Entry[Any]]) -> None:
        self.new += tuple(new)
        for entry in new:
            if slot := entry._node.slot:
                self._read.add((entry._node.kind.space, slot.key))

    def _undo(self) -> None:
        """Forget the writes of the call that has just failed, and keep those of earlier calls."""
        draft = self._draft
        del draft.writes[self._first :], draft.ops[self._first_op :]
        draft.retracted = {op.id for op in draft.ops if isinstance(op, Retract)}
        kept = set(draft.writes)
        self._buffer = {id: write for id, write in self._buffer.items() if write in kept}
        self._versions = {write.key: write for write in self._buffer.values() if write.key}

    def _close(self) -> Draft:
        self._open_ = False
        draft = self._draft
        if self._spent:
            draft.costs += self._take_spent()
        if gone := draft.retracted:
            # A source that retracts its own trigger does not mean its writes to fall with it.
            for footing in {write.footing for write in draft.writes}:
                footing.because = tuple(id for id in footing.because if id not in gone)
                footing.priors = tuple(id for id in footing.priors if id not in gone)
        return draft

    def _take_spent(self) -> list[Spend]:
        spent, self._spent = self._spent, None
        return [spent] if spent else []

    def _check_open(self) -> None:
        if not self._open_:
            raise RuntimeError("This turn is over: it has committed, failed or timed out.")

    def _footing_on(self, because: tuple[str, ...]) -> Footing:
        """Writes that cite only some of a batch's cues are redone for those cues alone."""
        if because not in self._footings:
            handling = self._handling = self._handling or frozenset(self._cues)
            own = tuple(id for id in because if id in handling) if len(handling) > 1 else ()
            self._footings[because] = Footing(because, own or self._footing.cues)
        return self._footings[because]

    def _add(self, write: Write, current: Node | None, *, read: bool = False) -> str:
        writes = self._draft.writes
        same = self._earlier.get((write.kind.name, write.raw)) if self._earlier else None
        if write.fingerprint:
            write.id = self._state.merge_id(write.fingerprint)
        elif current and write.equals(current):
            write.id = current.id
        elif same:  # Handling a cue again does not repeat what came of it before.
            write.id = same.pop()
        else:
            write.id = make_id(f"{self._scope}\n{self._times}\n{len(writes) - self._first}")
        if write.key:
            if current and (read or self._has_read(write.key, current)):
                self._build_on(write, current)
            if not current or write.id != current.id:
                self._versions[write.key] = write
                self._versioned.add(write.key)
        writes.append(write)
        if write.id not in self._state.nodes or not self._is_live(write.id):
            self._buffer.setdefault(write.id, write)
        return write.id

    def _is_live(self, entry_id: str) -> bool:
        return self._state.holds(entry_id) and super()._lookup(entry_id) is not None

    def _has_read(self, key: Key, current: Node) -> bool:
        read = self._read
        return key in read or current.kind.name in read or not read.isdisjoint(current.kind.bases)

    def _build_on(self, write: Write, current: Node) -> None:
        """Make a write rest on the version that it read.

        With the default grounds, the rest of the call's writes rest on it too. They committed
        as one and must fall as one, or redoing half a transfer would credit an account twice.
        """
        if write.fact.__rules__.supported:
            return
        this_call = write.key in self._versioned
        if write.footing is not self._footing or write.id == current.id or this_call:
            write.replaces = current.id
        else:
            self._footing.priors += (current.id,)

    def _pending(self, write: Write) -> Node:
        """Show a buffered write as an entry."""
        stamp = Stamp(self._at, self._terms.author, self._now, self._terms.version, self.round)
        seq = self._state.seq + 1
        return Node(write.id or "", seq, write.kind, write.raw, stamp, [], order=write.order)

    def _current(self, key: Key) -> Node | None:
        committed = super()._version(*key)
        self._draft.keys[key] = committed.id if committed else None
        node = self._pending(self._versions[key]) if key in self._versions else committed
        return None if node and node.id in self._draft.retracted else node

    def _with_own(self, nodes: list[Node], rules: Rules) -> list[Node]:
        gone = self._draft.retracted
        if not self._buffer and not gone:
            return nodes
        own = (
            self._pending(write)
            for write in self._buffer.values()
            if write.key is None or self._versions.get(write.key) is write
        )
        kept = (n for n in nodes if not n.slot or (n.kind.space, n.slot.key) not in self._versions)
        return [n for n in (*kept, *own) if n.id not in gone and n.is_a(rules.name)]

    def _note(self, rules: Rules) -> None:
        if rules.key is not None or self._terms.strict:
            self._draft.regions.add(rules.name)
            self._read.add(rules.name)

    def _version(self, space: str, key: str) -> Node | None:
        self._read.add((space, key))
        return self._current((space, key))

    def _scan(self, rules: Rules, after: int) -> list[Node]:
        self._note(rules)
        return self._with_own(super()._scan(rules, after), rules)

    def _match(self, kind: type[Fact], rules: Rules, wanted: dict[str, str]) -> list[Node]:
        nodes = super()._match(kind, rules, wanted)
        if rules.key is not None or self._terms.strict:
            ids, classes, now = [node.id for node in nodes], self._classes, self._now

            def unchanged(state: Any) -> bool:
                again = View(state, state.position, classes, now)._match(kind, rules, wanted)
                return [node.id for node in again] == ids

            self._draft.checks.append((rules.name, unchanged))
            self._read.update((node.kind.space, node.slot.key) for node in nodes if node.slot)
        found = set(nodes)
        candidates = self._with_own(nodes, rules)
        return [node for node in candidates if node in found or self._fits(node, kind, wanted)]

    def _last(self, rules: Rules) -> Node | None:
        self._note(rules)
        if own := self._with_own([], rules):
            return own[-1]
        shown = (node for node in self._backwards(rules, None) if self._with_own([node], rules))
        return next(shown, None)

    def _count(self, rules: Rules) -> int:
        self._note(rules)
        untouched = not self._buffer and not self._draft.retracted
        return super()._count(rules) if untouched else len(self._scan(rules, 0))

    def _lookup(self, entry_id: str) -> Node | None:
        write = self._buffer.get(entry_id)
        node = self._pending(write) if write else super()._lookup(entry_id)
        if node and node.slot:
            current = self._version(node.kind.space, node.slot.key)
            return current if current and current.id == entry_id else None
        return None if entry_id in self._draft.retracted else node


def _results(earlier: list[Stamp], handling: tuple[str, ...]) -> dict[tuple[str, bytes], list[str]]:
    """Index what came of these cues before. A keyed version counts only if it was rejected."""
    wanted = set(handling)
    grounds = (
        ground
        for stamp in earlier
        for ground in stamp.grounds
        if not ground.cues or not wanted.isdisjoint(ground.cues)
    )
    results: dict[tuple[str, bytes], list[str]] = {}
    for node in reversed(dict.fromkeys(node for ground in grounds for node in ground.results)):
        if node.rejected or not node.slot:
            results.setdefault((node.kind.name, node.raw), []).append(node.id)
    return results
