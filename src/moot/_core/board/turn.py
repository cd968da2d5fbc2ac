"""What a source or a transaction reads and writes through.

`tracking` has the reads and `effects` the outside calls. This module gathers the writes into a
draft: it gives each its id and its grounds, and decides where a keyed one goes.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Generic

from msgspec.structs import replace
from typing_extensions import TypeVar

from moot._core.board import following
from moot._core.board.earlier import Earlier
from moot._core.board.effects import Effects
from moot._core.board.feed import Progress
from moot._core.board.following import Wrote
from moot._core.board.writer import Blocked
from moot._core.errors import BadInput
from moot._core.model.canonical import fingerprint, make_id, spell
from moot._core.model.fact import ROOT, Fact
from moot._core.model.records import Call, Follow, Place, Read, Retract, StoredJustification
from moot._core.state import redo
from moot._core.state.draft import Draft, Key, Write, ids_of, storable
from moot._core.state.entry import Entry
from moot._core.state.graph import HELD, Node
from moot._core.state.view import View

D = TypeVar("D", default=Any)
F = TypeVar("F", bound=Fact)


class Turn(Effects, Generic[D]):
    """What a source or a transaction reads and writes through. Its writes commit together.

    It sees one snapshot, and its own writes. If a keyed entry that it read, or an entry that it
    cites, has changed by the time it commits, nothing is written and it runs again.
    """

    new: tuple[Entry[Any], ...] = ()
    """The entries that woke the source."""

    # A turn makes several calls of its source if its driver works in rounds. These are per call.
    _justification: StoredJustification
    _cited: dict[tuple[str, ...], StoredJustification] | None = None
    _first_write = _first_op = 0
    _wrote = Wrote.NOTHING
    _cursor: int | None = None
    _answered: frozenset[str] = frozenset()
    _untimed: Callable[[], AbstractContextManager[None]] | None = None

    @property
    def deps(self) -> D:
        """The object that was given to `run(deps=)`."""
        deps: D = self._writer.deps
        return deps

    @property
    def round(self) -> int:
        """The round that it runs in, which is one more than that of its trigger."""
        return self._draft.round

    @property
    def seen(self) -> int:
        """The highest `seq` that this source had seen before this activation, or 0."""
        self._cursor = self._state.history(self._writer.author).trace.seen
        if self._earlier:  # A redo starts again from its first trigger.
            self._cursor = min([self._cursor, *(entry.seq - 1 for entry in self.new)])
        return self._cursor

    @property
    def trigger(self) -> str:
        """The id of what woke the source. For a single entry, that is the entry's id."""
        return self._triggers[0] if self._triggers else ""

    @property
    def attempt(self) -> int:
        """1 on the first try at this trigger, and one more after each failure."""
        strikes = self._state.history(self._writer.author).trace.strikes
        return 1 + max((strikes.get(one, 0) for one in self._triggers), default=0)

    @property
    def is_redo(self) -> bool:
        """Whether the source has handled this trigger, or a version that it replaced, before."""
        return self._earlier is not None and not self._earlier.resumes

    def peek(self) -> View:
        """Return the same snapshot, for reads that no result should depend on."""
        if self._earlier:
            return self._without_own_results()
        return View(self._state, self._at, self._classes, self._now, self._readable, HELD)

    def post(
        self, fact: Fact, *, because: Iterable[str] | None = None, replaces: str | None = None
    ) -> str:
        """Add a fact to the commit, and return the id that it will have.

        It rests on its `supports` if it has any, and otherwise on what woke the source,
        unless `because` names other grounds. A question always rests on what woke the source too.
        """
        if not self._open_:
            self._check_open()
        write = Write.of(fact, self._writer.author, self._justification)
        self._session.admit(write)
        if because is not None:
            cited = ids_of(because, "because")
            if fact.__rules__.personal and set(cited).isdisjoint(self._triggers):
                # A person must not be left answering for a trigger that has changed.
                cited = tuple(dict.fromkeys((*cited, *self._state.needed_by(self._triggers))))
            write.justification = self._citing(cited)
        elif write.supports:
            write.justification = self._citing(())
        write.woken_by = self._justification.because
        key, permit = write.key, self._writer.permit
        if replaces is not None:
            current = self._replaced(write, key) if key else None
            if replaces != (current and current.id):
                raise BadInput(f"{replaces!r} is not the live version of this {write.kind.name}.")
        if permit and write.kind.name not in permit.unrestricted:
            permit(write, lambda: self._overwritten(key) if key else None)
        wrote = following.kind_of_result(fact.__rules__)
        self._wrote = max(wrote, self._wrote)
        if self._borrowed and wrote is Wrote.EFFECT:
            self._borrowed = None
        if self._earlier and (stand_in := self._left_out(write, self._earlier, wrote)):
            return stand_in
        return self._add_version(write, key) if key else self._add(write)

    def retract(self, entry_id: str, *, reason: str = "") -> None:
        """Reject an entry, and with it what rests on it."""
        self._check_open()
        (entry_id,), writer = ids_of([entry_id], "retract"), self._writer
        node = self._state.nodes.get(entry_id)
        if node is None and entry_id in self._buffer:
            node = self._pending(self._buffer[entry_id])
        node = node or self._state.node(entry_id)
        if writer.permit:
            writer.permit(node, lambda: None)
        if writer.check_retraction and not writer.is_person and node.justifications:
            writer.check_retraction(self._state, node)
        if node.slot:
            self._version((node.kind.space, node.slot.key))
        elif node.justifications and node.status_at(self._at) in HELD:
            # Of two turns that take the same entry away, only one may count on having done so.
            self._draft.checks.append(
                (node.kind.name, lambda state: not state.node(entry_id).rejected)
            )
        self._wrote = Wrote.EFFECT
        self._draft.retracted.add(entry_id)
        # Taking back one's own finding does not stop another from finding it.
        own = all(one.commit.author == writer.author for one in node.justifications)
        self._draft.ops.append(
            Retract(entry_id, storable(reason), not writer.is_person, writer.is_person or not own)
        )

    def expect(self, kind: type[F], key: object = ()) -> Entry[F] | None:
        """Return the live version of a key, as `get` does. If there is none, wait for it.

        The source then returns what it has so far. Those results hold, and it is called again for
        the same trigger when the entry comes, whatever it has written.
        """
        rules, spelled = self._open(kind), spell(key)
        try:
            entry = self.get(kind, key)
        except Blocked:
            # It is outdated only because it rests on what this redo has just posted again.
            node = self._state.current(rules.space, spelled)
            cited = (
                {one.id for made in node.justifications for one in made.because} if node else set()
            )
            if node is None or cited.isdisjoint(self._buffer):
                raise
            entry, self._interrupt = self._wrap(node, kind), None
            self._note_get(rules, spelled, node, Follow.ALL)
        if entry is not None:
            self._answered |= {spelled}
        elif self._reads:
            self._reads.pop(Read("get", rules.name, False, key=spelled), None)
            self._note_get(rules, spelled, None, Follow.ARRIVAL)
        return entry

    def emit(self, progress: object) -> None:
        """Show something to the board's watchers at once. It stays out of the log."""
        self._session.emit(Progress(self._writer.author, progress, self.trigger, self.attempt))

    @contextmanager
    def untimed(self) -> Iterator[None]:
        """Leave a wait, such as for a rate limit, out of the source's timeout."""
        with self._untimed() if self._untimed else nullcontext():
            yield

    # Writes.

    def _citing(self, because: tuple[str, ...]) -> StoredJustification:
        """Writes that cite only some of a batch's triggers are redone for those triggers alone."""
        cited = self._cited = self._cited or {}
        if because not in cited:
            triggers, default = self._triggers, self._justification
            own = tuple(id for id in because if id in triggers) if len(triggers) > 1 else ()
            cited[because] = StoredJustification(because, (), own, default.call)
        return cited[because]

    def _left_out(self, write: Write, earlier: Earlier, wrote: Wrote) -> str | None:
        """If a redo may not make this write, return the id of what an earlier activation wrote."""
        if wrote is Wrote.EFFECT and earlier.effects:
            if earlier.resumes:
                return earlier.repeat_of(write)
            return earlier.stand_in(write) or earlier.effects[0][1]
        if earlier.only_questions and not write.fact.__rules__.personal:
            return earlier.stand_in(write)
        return None

    def _add(self, write: Write) -> str:
        writes = self._draft.writes
        if write.fingerprint:
            write.id = self._state.merge_id(write.fingerprint)
        elif write.id is None and self._earlier:
            write.id = self._earlier.repeat_of(write)
        if write.id is None:
            # Two boards must not share a question's id, or a misrouted yes would be accepted.
            board = (
                f"{self._session.name} {self._state.origin}"
                if write.fact.__rules__.personal
                else ""
            )
            times, index = (
                self._earlier.times if self._earlier else 0,
                len(writes) - self._first_write,
            )
            write.id = make_id(
                f"{board}\n{self._scope}\n{times}\n{index}\n{write.kind.name}\n", write.raw
            )
        writes.append(write)
        known = self._state.nodes.get(write.id)
        if known is None or known.status_at(self._at) not in HELD or not self._shows(known):
            self._buffer.setdefault(write.id, write)
        return write.id

    def _add_version(self, write: Write, key: Key) -> str:
        seen, kind = self._seen_keys, write.kind
        read = key in seen or kind.name in seen or not seen.isdisjoint(kind.bases)
        base = self._earlier.bases.get(key) if self._earlier else None
        slot = self._state.slot(*key)
        top = slot.current_at(self._at) if slot else None
        top = None if top and top.id in self._draft.retracted else top
        if read or not self._writer.is_source:
            current = self._version(key)
        else:
            current = self._pending(self._versions[key][0]) if key in self._versions else top
        # A running total that is redone from the middle may pass through its outdated last value.
        repeatable = None if key in self._versions or (base and read) else top
        for candidate in (base and base.own.node, current, repeatable):
            if candidate and write.equals(candidate.kind, candidate.raw):
                write.id = candidate.id
                break
        if self._writer.is_source:
            write.place = Place.BUILT if read else Place.ORDERED
            write.over = top.id if top else None
        earlier_in_call = key in self._versions and self._is_of_this_call(self._versions[key][0])
        entry_id = self._add(write)
        if current and read and not write.fact.__rules__.supported:
            # It rests on the version that it read. With the default grounds the call's other
            # writes do too, or redoing half a transfer would credit an account twice.
            shared = write.justification is self._justification
            if shared and entry_id != current.id and not earlier_in_call:
                self._justification.priors += (current.id,)
            else:
                write.replaces = current.id
        if base or key in self._versions or not current or entry_id != current.id:
            self._versions[key] = (write, base.own if base else None)
            self._buffer[entry_id] = write
        return entry_id

    def _replaced(self, write: Write, key: Key) -> Node | None:
        node = self._version(key)
        self._note_get(write.fact.__rules__, key[1], node, Follow.ALL)
        return node

    def _overwritten(self, key: Key) -> Entry[Fact] | None:
        """Return the version to which field permissions compare a write.

        The commit checks it, but the source has not read it, so the write is not built on it.
        """
        was_read = key in self._seen_keys
        node = self._version(key)
        if not was_read:
            self._seen_keys.discard(key)
        return self._wrap(node, Fact) if node else None

    # The runtime's side.

    def _begin(self, triggers: tuple[str, ...], number: int = 0) -> None:
        """Turn to one call of the source."""
        state, author, draft = self._state, self._writer.author, self._draft
        if self._triggers:
            for name in _PER_CALL:
                vars(self).pop(name, None)
            self._first_write, self._first_op = len(draft.writes), len(draft.ops)
            self._call = number
        self._triggers = triggers
        if len(triggers) == 1:
            self._scope = f"{author}\n{triggers[0]}"
        else:
            self._scope = f"{author}\n{fingerprint(' '.join(triggers))}"
        self._justification = StoredJustification(state.needed_by(triggers), (), (), number)
        draft.implied = None if number else self._justification
        history = state.sources[author]
        if history.may_be_redo(triggers):
            predecessors = redo.predecessors(state, history, triggers)
            self._earlier = Earlier(state, predecessors) if predecessors else None

    def _begin_transaction(self, scope: str) -> None:
        self._scope, self._justification = scope, StoredJustification()

    def _show(self, new: list[Entry[Any]]) -> None:
        self.new = tuple(new)
        for entry in new:
            if slot := entry._node.slot:
                self._seen_keys.add((entry._node.kind.space, slot.key))

    def _end(self, size: int) -> Call | None:
        """Finish one call, and describe it for the log, unless there is nothing to say."""
        if self._writer.unrecorded and self._wrote is not Wrote.EFFECT:
            # What an earlier try did has happened, although this one saw no reason to do it.
            for fact in self._writer.unrecorded.get(self._triggers, ()):
                self.post(fact)
        if self._earlier and self._earlier.effects and self._wrote is Wrote.NOTHING:
            self._repeat_results(self._earlier)
        if self._spent:
            self._draft.costs += self._take_spent()
        if self._grouped and self._wrote is Wrote.EFFECT and not self._announced:
            self._draft.costs.append(self._binding())
        partial = self._earlier is not None and self._earlier.only_questions
        if not (self._reads or size or partial or self._cost != (0, 0.0)):
            return None
        reads: tuple[Read, ...] = ()
        if self._reads:
            for read in list(filter(self._reads_on, self._reads)):
                self._reads[replace(read, follow=Follow.NEVER)] = self._reads.pop(read)
            timer = self._triggers[0][0] == "#"
            keyed = any(entry._node.slot for entry in self.new)
            reads = following.for_results(
                self._reads, self._writer, self._wrote, timer=timer, keyed_trigger=keyed
            )
            self._guard_questions(
                following.for_questions(self._reads, self._writer), () if partial else reads
            )
        return Call(size, () if partial else reads, *self._cost, partial)

    def _reads_on(self, read: Read) -> bool:
        """Reading on from `seen` is another way of getting what is new, and cannot be replayed."""
        if read.call != "all" or read.after != self._cursor:
            return False
        # From 0 it looks like any other scan, so only one of a watched region is taken for it.
        watches = self._writer.watches
        return read.after > 0 or ROOT in (read.region, *watches) or read.region in watches

    def _repeat_results(self, earlier: Earlier) -> None:
        """A redo that finds its own lasting fact, and stops there, means all else to stay too."""
        looked = {read.region for read in self._reads or ()}
        if looked.isdisjoint(kind for kind, _ in earlier.effects) or earlier.resumes:
            return
        for node in earlier.companions():
            self.post(Entry(node, self._at, self._classes.find(node.kind)).value)
        self._wrote = Wrote.EFFECT

    def _guard_questions(self, needed: tuple[Read, ...], followed: tuple[Read, ...]) -> None:
        """Give a question reads of its own, if its activation follows less than it needs."""
        if not needed or set(needed) <= set(followed):
            return
        for write in self._draft.writes[self._first_write :]:
            if write.fact.__rules__.personal and spell(write.id) not in self._answered:
                old = write.justification
                write.justification = StoredJustification(
                    old.because, old.priors, old.triggers, old.call, needed
                )

    def _effects(self, call: int) -> list[Write]:
        """Return the lasting writes of one call."""
        writes = (write for write in self._draft.writes if write.justification.call == call)
        return [write for write in writes if write.fact.__rules__.effect]

    def _undo(self) -> None:
        """Forget the writes of the call that has just failed, and keep those of earlier calls."""
        draft = self._draft
        del draft.writes[self._first_write :], draft.ops[self._first_op :]
        draft.costs += self._take_spent()
        draft.retracted = {op.id for op in draft.ops if isinstance(op, Retract)}
        kept = set(draft.writes)
        self._buffer = {id: write for id, write in self._buffer.items() if write in kept}
        if any(write not in kept for write, _ in self._versions.values()):
            corrected = {key: version for key, (_, version) in self._versions.items()}
            self._versions = {w.key: (w, corrected.get(w.key)) for w in draft.writes if w.key}

    def _close(self) -> Draft:
        self._open_, self._untimed = False, None  # which also ends a reference cycle
        draft = self._draft
        if self._spent:
            draft.costs += self._take_spent()
        if self._writer.is_source and not self._writer.writes:
            draft.checks = []  # It commits nothing that they would protect.
        elif self._searches:
            self._check_searches()
        if self._reads and not self._writer.is_source:
            self._guard_questions(following.for_transaction(self._reads, draft.writes), ())
        if gone := draft.retracted:
            # A source that retracts its own trigger does not mean its writes to fall with it.
            draft.implied = None
            for one in {write.justification for write in draft.writes}:
                one.because = tuple(id for id in one.because if id not in gone)
                one.priors = tuple(id for id in one.priors if id not in gone)
        return draft


_PER_CALL = (
    *("new", "_cited", "_cursor", "_wrote", "_answered", "_earlier", "_reads", "_cost", "_grouped"),
    *(
        "_effect_scope",
        "_adopted_key",
        "_given_key",
        "_last_look",
        "_interrupt",
        "_announced",
        "_looked",
        "_borrowed",
        "_found",
    ),
)
