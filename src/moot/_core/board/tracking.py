"""The reading half of a turn: a snapshot that shows the turn's own writes and notes each read.

A read is noted twice. The stored `Read` lets the fold follow it for as long as the results matter.
A check on the draft makes sure that it still holds at the commit, where that is needed: for keys,
for a read that gave nothing, and for a read that guards a write of the same type. Other reads of
append regions go unchecked, or a slow source under a steady stream would never commit.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from moot._core.board.earlier import Earlier, is_settled
from moot._core.board.session import Session
from moot._core.board.writer import Blocked, Writer
from moot._core.model.canonical import spell
from moot._core.model.fact import Fact, Rules
from moot._core.model.records import Follow, Read
from moot._core.state import versions
from moot._core.state.draft import Draft, Key, Write
from moot._core.state.graph import (
    CURRENT,
    HELD,
    OUTDATED,
    CommitInfo,
    Interrupt,
    NeedsArchive,
    Node,
    Version,
)
from moot._core.state.state import State
from moot._core.state.view import View

Query = Callable[[View], list[Node]]

_seq = attrgetter("seq")
_ANY = Rules()


class Search(NamedTuple):
    """A read of an append region, kept in case the turn goes on to write that region."""

    rules: Rules
    check: Callable[[State], bool] | None
    """Says whether a `find` still gives the same. Any change counts against another read."""


class TrackedView(View):
    # A simple step uses few of these, so they start out as shared defaults.
    _triggers: tuple[str, ...] = ()
    _call = 0
    """Under a driver that works in rounds, which of the turn's calls of its source this is."""
    _earlier: Earlier | None = None
    _reads: dict[Read, Rules] | None = None
    _searches: Sequence[Search] = ()
    _interrupt: Interrupt | None = None
    """What it has raised to stop its source, who may have caught that by mistake."""
    _passed_over: Node | None = None
    """An outdated entry that it took for absent."""
    _forced = False
    """Outdated entries read as absent, since waiting for them would be waiting for ever."""

    def __init__(self, session: Session, writer: Writer, round: int = 0) -> None:
        replica = session.replica
        state = self._state = replica.state
        self._at, self._classes, self._now = state.position, replica.classes, replica.now()
        self._readable, self._visible = writer.readable, CURRENT
        self._session, self._writer = session, writer
        self._draft = Draft(writer.author, writer.version, round, state.position)
        self._doubts = bool(state.outdated)
        self._buffer: dict[str, Write] = {}
        """Its own writes that are not live entries already."""
        self._versions: dict[Key, tuple[Write, Version | None]] = {}
        """Its last write to each key, with the version that it corrects."""
        self._seen_keys: set[Key | str] = set()
        """The keys, and whole keyed regions, that it has read."""

    def _without_own_results(self) -> View:
        """Return this snapshot as a redo sees it, in a view whose notes nobody uses.

        Otherwise a source that posts only what differs from the board would post nothing, and
        lose the very results that it had found to be right.
        """
        view = TrackedView(self._session, self._writer)
        view._state, view._at, view._now, view._doubts = (
            self._state,
            self._at,
            self._now,
            self._doubts,
        )
        view._earlier, view._triggers, view._forced = self._earlier, self._triggers, True
        return view

    def _wait(self, subject: object, until: Callable[[State], bool] | None = None) -> Interrupt:
        self._interrupt = Blocked(subject, until)
        return self._interrupt

    def _reach(self, name: str, after: int) -> None:
        try:
            super()._reach(name, after)
        except NeedsArchive as interrupt:
            self._interrupt = interrupt
            raise

    def _look(
        self, rules: Rules, subject: str, unchanged: Callable[[State], bool], *, found: bool = False
    ) -> None:
        """Hear that a source has looked for a lasting fact that it may go on to write."""

    # The reads of `View`.

    def stands(self, entry_id: str) -> bool:
        node = self._state.nodes.get(entry_id)
        if node is None or not node.raw:
            return super().stands(entry_id)
        held = node.status_at(self._at) in CURRENT and self._shows(node)
        rules = Rules(node.kind.name, bases=node.kind.bases, key=node.kind.key)
        self._note(Read("entry", rules.name, held, id=entry_id), rules)
        return held

    def _get(self, rules: Rules, key: str) -> Node | None:
        node = self._version((rules.space, key))
        self._note_get(rules, key, node, Follow.ALL)
        return node

    def _all(self, rules: Rules, after: int) -> list[Node]:
        nodes = self._screen(View._all(self, rules, after), rules, after)
        shown = self._with_own(nodes, rules)
        read = Read("all", rules.name, self._gave(nodes, shown), after=after)
        self._note_scan(read, rules, lambda view: View._all(view, rules, after))
        return shown

    def _count(self, rules: Rules) -> int:
        region, earlier = self._state.region(rules.name), self._earlier
        doubts = self._doubts and (region.outdated or region.changed > self._at)
        hides = earlier and earlier.wrote(rules.space or rules.name)
        if self._buffer or self._draft.retracted or doubts or hides:
            nodes = self._screen(View._all(self, rules, 0), rules)
            shown = self._with_own(nodes, rules)
            count, found = len(shown), self._gave(nodes, shown)
        else:
            count = View._count(self, rules)
            found = count > 0
        read = Read("count", rules.name, found)
        self._note_scan(read, rules, lambda view: View._all(view, rules, 0))
        return count

    def _latest(self, rules: Rules) -> Node | None:
        node = next(self._newest_first(rules, None), None)
        own = self._with_own([], rules)
        found = node is not None or self._gave([], own)
        read = Read("latest", rules.name, found, after=node.seq - 1 if node else 0)
        self._note_scan(read, rules, lambda view: View._all(view, rules, 0))
        return own[-1] if own else node

    def _page(
        self, rules: Rules, before: int | None, limit: int | None, *, history: bool
    ) -> list[Node]:
        every = (
            self._backwards(rules, before, history=True)
            if history
            else self._newest_first(rules, before)
        )
        nodes = list(islice(every, limit))
        own = self._with_own([], rules)[::-1] if before is None and not history else []
        after = nodes[-1].seq - 1 if nodes and len(nodes) == limit else 0
        read = Read("page", rules.name, self._gave(nodes, own), after=after, before=before or 0)
        self._note_scan(
            read, rules, lambda view: View._page(view, rules, before, limit, history=False)
        )
        return [*own, *nodes][:limit]

    def _find(self, kind: type[Fact], rules: Rules, equals: dict[str, object]) -> list[Node]:
        wanted = {name: spell(value) for name, value in equals.items()}
        stored = View._find(self, kind, rules, equals)
        nodes = self._screen(stored, rules, fits=lambda node: self._fits(node, kind, wanted))
        plain = [name for name in wanted if _is_stored_as_spelled(kind, name, equals[name])]
        where = tuple((name, wanted[name]) for name in plain)
        also = tuple(pair for pair in wanted.items() if pair[0] not in plain)
        known = set(nodes)
        shown = [
            n for n in self._with_own(nodes, rules) if n in known or self._fits(n, kind, wanted)
        ]
        found = self._gave(nodes, shown)
        self._note(
            Read("find", rules.name, found, where=where, also=also, version=rules.version), rules
        )
        unchanged = self._same_answer(
            rules, lambda view: View._find(view, kind, rules, equals), stored
        )
        if rules.key is not None or self._writer.strict or not nodes:
            self._draft.checks.append((rules.name, unchanged))
            self._seen_keys.update((node.kind.space, node.slot.key) for node in nodes if node.slot)
        else:
            self._remember(Search(rules, unchanged))
        if rules.effect:
            subject = f"{spell(sorted(wanted))}\n{spell(wanted)}"
            self._look(rules, subject, unchanged, found=bool(nodes))
        return shown

    def _entry(self, entry_id: str) -> Node | None:
        if entry_id in self._draft.retracted:
            return None
        write = self._buffer.get(entry_id)
        known = self._state.nodes.get(entry_id)
        if write:
            if self._is_last(write) and not self._is_of_this_call(write):
                self._note(Read("entry", write.kind.name, id=entry_id), write.fact.__rules__)
            return self._pending(write) if self._is_last(write) else None
        if known and known.slot:
            node = self._version((known.kind.space, known.slot.key))
            node = node if node is known else None
        else:
            node = View._entry(self, entry_id)
            node = node if node and self._shows(node) else None
        kind = known.kind if known else None
        rules = Rules(kind.name, bases=kind.bases, key=kind.key) if kind else _ANY
        self._note(Read("entry", rules.name, node is not None, id=entry_id), rules)
        return node

    # Noting reads.

    def _note(self, read: Read, rules: Rules) -> None:
        if self._reads is None:
            self._reads = {}
        self._reads[read] = rules

    def _is_of_this_call(self, write: Write) -> bool:
        return write.justification.call == self._call

    def _is_own(self, node: Node) -> bool:
        """What an earlier call of the turn wrote is not, since it can fall without this one."""
        write = None if node.justifications else self._buffer.get(node.id)
        return write is not None and self._is_of_this_call(write)

    def _gave(self, stored: list[Node], shown: list[Node]) -> bool:
        """Say whether a read gave anything but the call's own writes."""
        return bool(stored) or not all(map(self._is_own, shown))

    def _note_get(self, rules: Rules, key: str, node: Node | None, absent: Follow) -> None:
        if node and self._is_own(node):
            return
        found = node is not None and node.is_a(rules.name)
        given = node.id if node and found else None
        self._note(
            Read("get", rules.name, found, Follow.ALL if found else absent, key, given), rules
        )
        if rules.effect:
            full = (rules.space, key)
            seen = self._draft.keys.get(full)

            def unchanged(state: State) -> bool:
                live = state.live(*full)
                return full not in self._draft.keys or (live and live.id) == seen

            self._look(rules, f"key\n{key}", unchanged, found=found)

    def _note_scan(self, read: Read, rules: Rules, query: Query) -> None:
        self._note(read, rules)
        name, at = rules.name, self._at
        if rules.key is not None or self._writer.strict:
            self._draft.regions.add(name)
            self._seen_keys.add(name)
        elif read.found:
            self._remember(Search(rules, None))
        else:
            self._draft.checks.append((name, self._same_answer(rules, query, query(self))))
        if rules.effect:
            self._look(rules, "", lambda state: state.region(name).changed <= at)

    def _remember(self, search: Search) -> None:
        if not isinstance(self._searches, list):
            self._searches = []
        self._searches.append(search)

    def _same_answer(
        self, rules: Rules, query: Query, answer: list[Node]
    ) -> Callable[[State], bool]:
        at, classes, now, ids = self._at, self._classes, self._now, [node.id for node in answer]

        def unchanged(state: State) -> bool:
            if state.region(rules.name).changed <= at:
                return True
            view = View(state, state.position, classes, now, None, CURRENT)
            return [node.id for node in query(view)] == ids

        return unchanged

    def _check_searches(self) -> None:
        """Have the commit check the reads that may have been guarding one of its writes."""
        draft = self._draft
        written = {name for write in draft.writes for name in (write.kind.name, *write.kind.bases)}
        for rules, check in self._searches:
            if rules.name not in written:
                continue
            if check:
                draft.checks.append((rules.name, check))
            elif rules.effect or not self._writer.is_source:
                draft.regions.add(rules.name)

    # What the turn sees.

    def _version(self, key: Key) -> Node | None:
        """Return the version of a key that the turn sees, and have the commit check it."""
        self._seen_keys.add(key)
        slot = self._state.slot(*key)
        base = self._earlier.bases.get(key) if self._earlier else None
        if key in self._versions:
            write, corrected = self._versions[key]
            # An earlier call of this turn wrote it. That must be the version this call builds on.
            expected = (base.own, base.beneath) if base else (None, slot and slot.top)
            if corrected not in expected or (base and corrected is None):
                raise self._wait(self._writer.author, _has_moved(self._at))
            node: Node | None = self._pending(write)
        elif base:
            node = self._beneath(key)
        else:
            node = slot.current_at(self._at) if slot else None
            held = node is not None and node.status_at(self._at) in HELD
            self._draft.keys[key] = node.id if node and held else None
            if node and not held and not self._shows(node, keyed=True):
                node = None
        return None if node and node.id in self._draft.retracted else node

    def _beneath(self, key: Key) -> Node | None:
        """Return the version that a redo's earlier write was built on."""
        assert self._earlier
        base, at = self._earlier.bases[key], self._at

        def unmoved(state: State) -> bool:
            slot = state.slot(*key)
            return slot is not None and slot.changed <= at

        def is_over(state: State) -> bool:
            slot = state.slot(*key)
            if slot is None or not unmoved(state):
                return True
            beneath = versions.beneath(slot, base.own)
            return beneath is None or is_settled(beneath)

        if not base.settled and not self._forced:
            raise self._wait(key, is_over)
        self._draft.checks.append((key, unmoved))
        return base.beneath.node if base.beneath else None

    def _shows(self, node: Node, *, keyed: bool = False) -> bool:
        """Say whether a current entry is in the turn's view. Wait if that is not yet known."""
        earlier = self._earlier
        if earlier and (node in earlier.hidden or _key_of(node) in earlier.bases):
            return False
        if not self._doubts or node.status_at(self._at) is not OUTDATED:
            return True
        if self._forced or not self._writer.is_source:
            self._passed_over = node
            return False
        if earlier and self._follows_from_this(node, keyed=keyed):
            return False
        raise self._wait(node.id)

    def _follows_from_this(self, node: Node, *, keyed: bool) -> bool:
        """Say whether an outdated entry will only be worked out again after this redo."""
        writer, activation = self._writer, node.justifications[0].activation
        if node.commit.author != writer.author:
            return bool(writer.downstream and writer.downstream(node.commit.author))
        if activation is None or keyed:
            return False
        theirs = versions.order_of(self._state, activation.triggers[-1], activation.commit.position)
        return theirs >= versions.order_of(self._state, self._triggers[-1], self._at)

    def _newest_first(self, rules: Rules, before: int | None) -> Iterator[Node]:
        """Yield the committed entries that the turn sees, from below a `seq`."""
        if self._earlier and rules.key is not None:
            stored = self._screen(View._all(self, rules, 0), rules)[::-1]
            return (n for n in stored if self._is_kept(n) and (before is None or n.seq < before))
        every = self._backwards(rules, before)
        return (node for node in every if self._is_kept(node) and self._shows(node))

    def _screen(
        self,
        nodes: list[Node],
        rules: Rules,
        after: int = 0,
        fits: Callable[[Node], bool] | None = None,
    ) -> list[Node]:
        if not self._doubts and not self._earlier:
            return nodes
        shown = [node for node in nodes if self._shows(node)]
        for key, base in self._earlier.bases.items() if self._earlier else ():
            if base.own.node.is_a(rules.name) and key not in self._versions:
                candidate = base.beneath.node if base.beneath else None
                if candidate and candidate.seq > after and (fits is None or fits(candidate)):
                    shown += filter(None, [self._beneath(key)])
        return sorted(shown, key=_seq)

    def _is_kept(self, node: Node) -> bool:
        """Say whether the turn has neither retracted nor replaced an entry."""
        return node.id not in self._draft.retracted and _key_of(node) not in self._versions

    def _is_last(self, write: Write) -> bool:
        return write.key is None or (
            write.key in self._versions and self._versions[write.key][0] is write
        )

    def _with_own(self, nodes: list[Node], rules: Rules) -> list[Node]:
        gone = self._draft.retracted
        if not self._buffer and not gone:
            return nodes
        own = (self._pending(write) for write in self._buffer.values() if self._is_last(write))
        kept = [node for node in nodes if self._is_kept(node) and node.id not in self._buffer]
        return kept + [node for node in own if node.id not in gone and node.is_a(rules.name)]

    def _pending(self, write: Write) -> Node:
        """Show a write that has not been committed as an entry."""
        writer = self._writer
        commit = CommitInfo(self._at, writer.author, self._now, writer.version, self._draft.round)
        seq = self._state.seq + 1
        return Node(write.id or "", seq, write.kind, write.raw, commit, [], order=write.order)


def _key_of(node: Node) -> Key | None:
    return (node.kind.space, node.slot.key) if node.slot else None


def _has_moved(position: int) -> Callable[[State], bool]:
    return lambda state: state.position > position


def _is_stored_as_spelled(kind: type[Fact], field: str, value: object) -> bool:
    """Say whether the fold, which has only stored JSON, can compare a field with a value."""
    if isinstance(value, date):
        simple = kind.model_config.get("ser_json_temporal", "iso8601") == "iso8601"
    elif isinstance(value, float | Decimal):
        simple = Decimal(value).is_finite()
    else:
        simple = value is None or isinstance(value, str | int | Enum | UUID)
    return simple and _has_plain_encoding(kind, field)


@lru_cache(1024)
def _has_plain_encoding(kind: type[Fact], field: str) -> bool:
    decorators, info = kind.__pydantic_decorators__, kind.model_fields[field]
    names: Any = (one.info.fields for one in decorators.field_serializers.values())
    custom = decorators.model_serializers or any({field, "*"} & set(some) for some in names)
    return not custom and "Serializer" not in f"{info.metadata} {info.annotation}"
