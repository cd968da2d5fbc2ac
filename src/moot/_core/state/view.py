"""Reading the board as of one position."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar, cast

from msgspec import json

from moot._core.errors import BadInput, SchemaMismatch
from moot._core.model import codec
from moot._core.model.builtin import Alias, Setting
from moot._core.model.canonical import moment, spell
from moot._core.model.classes import Classes
from moot._core.model.fact import ROOT, Fact, Rules, rules_of
from moot._core.state.change import Change, changes
from moot._core.state.entry import Entry
from moot._core.state.graph import ARCHIVED, HELD, LIVE, NeedsArchive, Node, Status
from moot._core.state.index import UNREADABLE
from moot._core.state.state import State
from moot._core.state.why import Why

F = TypeVar("F", bound=Fact)
T = TypeVar("T")

_seq = attrgetter("seq")


@dataclass(frozen=True, slots=True)
class FactType:
    """A type that has been declared on a board."""

    name: str
    version: int
    bases: tuple[str, ...]
    schema: dict[str, Any]
    key: tuple[str, ...] | None
    reserved: bool
    """Only the runtime writes it."""
    cls: type[Fact]
    """Its class, or a stand-in with the same rules that leaves checking to `schema`."""


class View:
    """A snapshot. It never changes, and costs nothing to take or to keep."""

    __slots__ = ("_at", "_classes", "_now", "_readable", "_state", "_visible")

    def __init__(
        self,
        state: State,
        at: int,
        classes: Classes,
        now: int,
        readable: frozenset[str] | None = None,
        visible: tuple[Status, ...] = (LIVE,),
    ) -> None:
        self._state, self._at, self._classes, self._now = state, at, classes, now
        self._readable = readable
        self._visible = visible
        """A source also sees archived entries, so that archiving never changes its answers."""

    @property
    def position(self) -> int:
        """How many commits the snapshot holds."""
        return self._at

    @property
    def seq(self) -> int:
        """The highest `seq` in the snapshot, or 0."""
        nodes = self._state.region(ROOT).nodes
        end = bisect_right(nodes, self._at, key=attrgetter("position"))
        return nodes[end - 1].seq if end else 0

    @property
    def taken_at(self) -> datetime:
        """The time, by the board's clock, at which the snapshot was taken."""
        return moment(self._now)

    @property
    def left_out(self) -> tuple[str, ...]:
        """The regions on the board that this view's source did not declare."""
        declared = (region.declared for region in list(self._state.regions.values()))
        return tuple(sorted(d.name for d in declared if d and not self._may_read(d.name, d.bases)))

    def all(self, kind: type[F], *, after: int = 0) -> list[Entry[F]]:
        """Return the live entries of a type and its subtypes, with a `seq` past `after`.

        They come in order of `seq`, or of the type's `order_by` and then `seq`.
        """
        rules = self._open(kind)
        return self._ordered(self._all(rules, after), kind)

    def find(self, kind: type[F], /, **equals: object) -> list[Entry[F]]:
        """Return the live entries whose fields have these values. The first field is indexed."""
        rules = self._open(kind)
        if not equals or equals.keys() - kind.model_fields.keys():
            fields = ", ".join(kind.model_fields)
            raise TypeError(f"find({kind.__name__}, field=value) takes any of: {fields}.")
        return self._ordered(self._find(kind, rules, equals), kind)

    def get(self, kind: type[F], key: object = ()) -> Entry[F] | None:
        """Return the live version of a key. A key of several fields is a tuple."""
        rules = self._open(kind)
        if rules.key is None:
            raise TypeError(
                f'{kind.__name__} has no key. Declare it as class {kind.__name__}(Fact, key="..."),'
                " or read it with all, find or latest."
            )
        size = len(rules.key) + rules.per_author
        if size != 1 and not (isinstance(key, tuple | list) and len(key) == size):
            parts = ", ".join((*rules.key, *["author"] * rules.per_author))
            raise TypeError(f"The key of {kind.__name__} is the tuple ({parts}), not {key!r}.")
        node = self._get(rules, spell(key))
        return self._wrap(node, kind) if node and node.is_a(rules.name) else None

    def latest(self, kind: type[F]) -> Entry[F] | None:
        """Return the live entry that was posted last."""
        node = self._latest(self._open(kind))
        return self._wrap(node, kind) if node else None

    def count(self, kind: type[Fact]) -> int:
        """Count the live entries."""
        return self._count(self._open(kind))

    def page(
        self,
        kind: type[F],
        *,
        before: int | None = None,
        limit: int | None = 100,
        history: bool = False,
    ) -> list[Entry[F]]:
        """Return entries from the newest back, starting below the `seq` `before`.

        With `history`, it returns every committed entry, even one that was replaced or has fallen.
        `limit=None` returns them all.
        """
        nodes = self._page(self._open(kind), before, limit, history=history)
        return [self._wrap(node, kind) for node in nodes]

    def changes(self, after: int, *kinds: type[Fact]) -> list[Change[Fact]] | None:
        """Return the changes from a position up to this view, or None if some are archived."""
        if after < self._state.journal_after:
            return None
        wanted = {self._open(kind).name: kind for kind in kinds or [Fact]}
        return list(changes(self._state, self._classes, wanted, after, self._at))

    def entry(self, entry_id: str) -> Entry[Fact] | None:
        """Return the live entry with an id. `why` also knows the ones that are not live."""
        node = self._entry(entry_id)
        return self._any(node) if node else None

    def stands(self, entry_id: str) -> bool:
        """Say whether an entry is live, or archived and still held, whatever its region."""
        node = self._state.nodes.get(entry_id)
        return node is not None and node.status_at(self._at) in HELD

    def why(self, entry_id: str) -> Why:
        """Return the tree of an entry's grounds, whatever its status."""
        node = self._state.nodes.get(entry_id)
        if node is None or node.position > self._at:
            hint = " If it is archived, use `await board.why(id)`." if self._state.horizon else ""
            raise BadInput(f"There is no entry with the id {entry_id!r} in this view.{hint}")
        return Why(self._state, node, self._at, self._any)

    def setting(self, name: str, default: T) -> T:
        """Return the value of a `Setting`."""
        entry = self.get(Setting, name)
        return cast(T, entry.value.value) if entry else default

    def canonical(self, label: str) -> str:
        """Return the name that an `Alias` gives to a label, or the label itself."""
        entry = self.get(Alias, label)
        return entry.value.canonical if entry else label

    def types(self) -> dict[str, FactType]:
        """Describe the declared types by name, for programs that do not have their classes."""
        declared = (region.declared for region in list(self._state.regions.values()))
        return {
            d.name: FactType(
                d.name,
                d.version,
                d.bases[:-1],
                json.decode(json.encode(d.schema)),
                d.key,
                d.reserved,
                self._classes.find(d),
            )
            for d in declared
            if d and self._may_read(d.name, d.bases)
        }

    def _may_read(self, name: str, bases: tuple[str, ...]) -> bool:
        readable = self._readable
        return readable is None or name in readable or not readable.isdisjoint(bases)

    def _check(self, name: str, bases: tuple[str, ...]) -> None:
        if not self._may_read(name, bases):
            raise PermissionError(
                f"This source did not declare that it reads {name}. "
                f"Add reads={name.removeprefix('moot.')} to it."
            )

    def _open(self, kind: type[Fact]) -> Rules:
        rules = rules_of(kind)
        self._check(rules.name, rules.bases)
        stored = self._state.region(rules.name).declared
        if stored and stored.digest != codec.declaration(kind).digest:
            codec.check_rules(codec.declaration(kind), stored)
        return rules

    def _wrap(self, node: Node, kind: type[F]) -> Entry[F]:
        exact = kind
        if node.kind.name != kind.__rules__.name:
            exact = cast(type[F], self._classes.find(node.kind, kind))
        entry = Entry(node, self._at, exact)
        if node.kind.digest != (exact.__rules__.declared or codec.declaration(exact)).digest:
            _ = entry.value  # A class that has changed fails here, and not at some later use.
        return entry

    def _as_base(self, node: Node, kind: type[F]) -> Entry[F]:
        """Read an entry for the runtime, even if a user's subclass no longer fits it."""
        try:
            return self._wrap(node, kind)
        except SchemaMismatch:
            return Entry(node, self._at, kind)

    def _all_as_base(self, kind: type[F]) -> list[Entry[F]]:
        return [self._as_base(node, kind) for node in self._all(self._open(kind), 0)]

    def _any(self, node: Node) -> Entry[Fact]:
        self._check(node.kind.name, node.kind.bases)
        return Entry(node, self._at, self._classes.find(node.kind))

    def _ordered(self, nodes: list[Node], kind: type[F]) -> list[Entry[F]]:
        if kind.__rules__.order_by:
            nodes.sort(key=lambda n: (n.order is not None, isinstance(n.order, str), n.order or 0))
        return [self._wrap(node, kind) for node in nodes]

    # A turn overrides these, to add its own writes and to note what it has read.

    def _all(self, rules: Rules, after: int) -> list[Node]:
        at, visible = self._at, self._visible
        if rules.key is not None and not after:
            slots = list(self._state.region(rules.space).slots.values())
            current = filter(None, (slot.current_at(at) for slot in slots))
            shown = (n for n in current if n.is_a(rules.name) and n.status_at(at) in visible)
            return sorted(shown, key=_seq)
        self._reach(rules.name, after)
        nodes = self._state.region(rules.name).nodes
        start = bisect_right(nodes, after, key=_seq)
        return [node for node in nodes[start:] if node.status_at(at) in visible]

    def _find(self, kind: type[Fact], rules: Rules, equals: dict[str, object]) -> list[Node]:
        self._reach(rules.name, 0)
        region = self._state.regions.get(rules.name)
        if region is None:
            return []
        wanted = {name: spell(value) for name, value in equals.items()}
        field, value = next(iter(wanted.items()))
        with self._state.indexing:
            index = self._state.indexes[rules.name, field]
            index.extend(region, lambda node: self._spellings(node, kind, field))
            found = index.find(value, self._at, self._visible)
        sure = len(wanted) == 1
        return [n for n in found if (sure and not n.merged) or self._fits(n, kind, wanted)]

    def _get(self, rules: Rules, key: str) -> Node | None:
        slot = self._state.slot(rules.space, key)
        node = slot.current_at(self._at) if slot else None
        return node if node and node.status_at(self._at) in self._visible else None

    def _latest(self, rules: Rules) -> Node | None:
        return next(self._backwards(rules, None), None)

    def _count(self, rules: Rules) -> int:
        region = self._state.region(rules.name)
        count = region.live + (region.archived if ARCHIVED in self._visible else 0)
        return count if region.changed <= self._at else len(View._all(self, rules, 0))

    def _page(
        self, rules: Rules, before: int | None, limit: int | None, *, history: bool
    ) -> list[Node]:
        return list(islice(self._backwards(rules, before, history=history), limit))

    def _entry(self, entry_id: str) -> Node | None:
        node = self._state.nodes.get(entry_id)
        if (
            ARCHIVED in self._visible
            and not (node and node.raw)
            and self._state.left_memory(entry_id)
        ):
            raise NeedsArchive
        return node if node and node.status_at(self._at) in self._visible else None

    def _reach(self, name: str, after: int) -> None:
        """Make sure that a view which sees archived entries has those past a `seq` in memory."""
        if ARCHIVED in self._visible:
            missing = self._state.region(name).evicted > after
            if missing or not after:
                self._state.resident.add(name)
            if missing:
                raise NeedsArchive

    def _spellings(self, node: Node, kind: type[Fact], field: str) -> list[str]:
        """Return the values that a field of an entry has had, for its index."""
        positions = [since for since, *_ in node.merged.values] if node.merged else []
        exact = self._classes.find(node.kind, kind)
        try:
            entries = (Entry(node, at, exact) for at in positions or [node.position])
            return [spell(getattr(entry.value, field)) for entry in entries]
        except SchemaMismatch:
            # Only a search that would return this entry should fail on it.
            stored = json.decode(node.raw).get(field)
            return [spell(stored)] if type(stored) is str else [UNREADABLE]

    def _fits(self, node: Node, kind: type[Fact], wanted: dict[str, str]) -> bool:
        fact = self._wrap(node, kind).value
        return all(spell(getattr(fact, name)) == value for name, value in wanted.items())

    def _backwards(
        self, rules: Rules, before: int | None, *, history: bool = False
    ) -> Iterator[Node]:
        region, at = self._state.region(rules.name), self._at
        nodes = region.nodes
        end = bisect_right(nodes, at, key=attrgetter("position"))
        if before is not None:
            end = min(end, bisect_left(nodes, before, key=_seq))
        for index in range(end - 1, -1, -1):
            if history or nodes[index].status_at(at) in self._visible:
                if nodes[index].seq < region.evicted:
                    self._reach(rules.name, nodes[index].seq)
                yield nodes[index]
        if region.evicted:
            self._reach(rules.name, 0)
