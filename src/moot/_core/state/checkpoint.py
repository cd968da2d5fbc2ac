"""The state without its archived entries, as JSON.

Saving and loading one is also how a process lets go of archived entries, and how it makes a copy
on which to try a change. Objects refer to each other by their number in a table.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Generic, TypeVar

from msgspec import Raw, Struct

from moot._core.model.canonical import fingerprint, make_id
from moot._core.model.records import Declare, Keep, Read, Reserve
from moot._core.state import redo
from moot._core.state.eviction import Eviction
from moot._core.state.graph import (
    ARCHIVED,
    LIVE,
    OUTDATED,
    ActivationRecord,
    CommitInfo,
    Findings,
    Justification,
    Node,
    ReadSet,
    Refound,
    Rejection,
    Slot,
    Status,
    StatusChange,
    Version,
    Watch,
)
from moot._core.state.source_history import SourceHistory, Trace
from moot._core.state.state import Fingerprints, Run, State

T = TypeVar("T")

_NULL = b"null"
_position = attrgetter("position")


class _Row(Struct, array_like=True):
    """One object. Fields that name no other object are kept in the order of its class."""


class _Commit(_Row):
    plain: tuple[int, str, int, int, int]
    activation: int | None
    by_person: bool


class _Activation(_Row):
    commit: int
    triggers: tuple[str, ...]
    reads: int | None
    cause: int | None
    flags: tuple[bool, bool, bool, bool, bool]
    times: int
    effects: tuple[tuple[str, str], ...]
    cost: tuple[int, float]


class _ReadSet(_Row):
    reads: tuple[Read, ...]
    snapshot: int
    commit: int
    activation: int | None
    watches: list[tuple[Read, int, dict[str, bool]]]
    flags: tuple[bool, bool, bool, bool, bool, bool]


class _Justification(_Row):
    commit: int
    because: list[str]
    activation: int | None
    plain: tuple[tuple[str, ...], int, bool, int, int, int, bool]
    superseded: list[str]
    reads: int | None


class _Findings(_Row):
    links: list[tuple[int, bytes]]
    variants: dict[int, tuple[str, bytes]]
    values: list[tuple[int, str, bytes]]
    shown: int


class _Node(_Row):
    id: str
    seq: int
    kind: str
    value: Raw
    commit: int
    plain: tuple[tuple[int, int] | None, str | None, int | float | str | None, str | None, int]
    justifications: list[int]
    key: str | None
    versions: list[tuple[tuple[int, int, int], list[int], bool, bool, bool]]
    changes: list[tuple[int, Status, str]]
    merged: _Findings | None
    witness: int
    rejected: Rejection | None
    flags: tuple[bool, bool, bool, bool, bool]


class _History(_Row):
    trace: Trace
    handled: dict[str, int]
    reopened: list[str]
    orphans: dict[str, str]
    waiting: list[int]
    scopes: dict[str, str]


class Checkpoint(Struct):
    position: int
    seq: int
    origin: int
    format_2: int
    versions: int
    revised: int
    horizon: int
    journal_after: int
    kinds: dict[str, Declare]
    regions: dict[str, tuple[str | None, int, int, int]]
    commits: list[_Commit]
    activations: list[_Activation]
    read_sets: list[_ReadSet]
    justifications: list[_Justification]
    nodes: list[_Node]
    partial_slots: list[tuple[str, str]]
    guards: dict[str, list[int]]
    archived_watches: list[tuple[int, str]]
    sources: dict[str, _History]
    kept: list[Keep]
    reserved: dict[str, dict[str, tuple[str, Reserve]]]
    idempotent: dict[str, tuple[str, str]]
    runs: dict[str, Run]
    fingerprints: dict[str, bytes]
    ids: dict[str, bytes]
    keys: dict[str, bytes]
    resident: list[str]


class _Table(Generic[T]):
    """Numbers objects as they are first referred to."""

    def __init__(self) -> None:
        self.numbers: dict[T, int] = {}
        self.items: list[T] = []

    def add(self, item: T) -> int:
        if item not in self.numbers:
            self.numbers[item] = len(self.items)
            self.items.append(item)
        return self.numbers[item]

    def optional(self, item: T | None) -> int | None:
        return None if item is None else self.add(item)


def save(state: State) -> Checkpoint:
    """Describe the state. The result shares parts with it, so encode it before folding more."""
    return _Saver(state).checkpoint()


class _Saver:
    def __init__(self, state: State) -> None:
        self._state, self._eviction = state, Eviction(state)
        self._gone = self._eviction.gone
        self._kinds: dict[str, Declare] = {}
        self._commits, self._activations = _Table[CommitInfo](), _Table[ActivationRecord]()
        self._read_sets, self._justifications = _Table[ReadSet](), _Table[Justification]()

    def checkpoint(self) -> Checkpoint:
        state, gone = self._state, self._gone
        nodes = [self._node(node) for node in state.nodes.values() if node not in gone]
        cited = (node for one in self._justifications.items for node in one.because)
        nodes += map(self._node, dict.fromkeys(node for node in cited if node in gone))
        justifications = list(map(self._justification, self._justifications.items))
        sources = {name: self._history(history) for name, history in state.sources.items()}
        activations = list(map(self._activation, self._activations.items))
        read_sets = list(map(self._read_set, self._read_sets.items))
        numbers = self._justifications.numbers
        dropped = (c.position for c in state.journal if getattr(c, "node", c) in gone)
        staying = {
            k: v for k, v in state.idempotent.items() if v[0] and self._eviction.remains(v[0])
        }
        merged = (fingerprint for fingerprint, node in state.merged.items() if node in gone)
        return Checkpoint(
            position=state.position,
            seq=state.seq,
            origin=state.origin,
            format_2=state.format_2,
            versions=state.versions,
            revised=state.revised,
            horizon=state.position if gone or state.horizon else 0,
            journal_after=max(state.journal_after, max(dropped, default=0)),
            regions=self._regions(),
            kinds=self._kinds,
            commits=list(map(self._commit, self._commits.items)),
            activations=activations,
            read_sets=read_sets,
            justifications=justifications,
            nodes=nodes,
            partial_slots=[
                (space, slot.key)
                for space, region in state.regions.items()
                for slot in region.slots.values()
                if slot.partly_archived or any(version.node in gone for version in slot.stack)
            ],
            guards={
                topic: kept
                for topic, guards in state.guards.items()
                if (kept := [numbers[one] for one in guards if one in numbers])
            },
            archived_watches=self._archived_watches(),
            sources=sources,
            kept=[keep for keep in state.kept.values() if self._is_kept(keep.trigger)],
            reserved=state.reserved,
            idempotent=staying,
            runs=state.runs,
            fingerprints=_packed(state.archived_fingerprints, merged),
            ids=_packed(state.archived_ids, (make_id(node.id) for node in gone)),
            keys=_packed(state.archived_keys, map(fingerprint, state.idempotent.keys() - staying)),
            resident=sorted(state.resident),
        )

    def _is_kept(self, trigger: str | None) -> bool:
        """A batch's results are filed under its first trigger, and may outlast that one."""
        scopes = (history.scopes for history in self._state.sources.values())
        return self._eviction.remains(trigger) or any(trigger in some for some in scopes)

    def _regions(self) -> dict[str, tuple[str | None, int, int, int]]:
        rows = {}
        for name, region in self._state.regions.items():
            held = (n.seq for n in region.nodes if n in self._gone and n.status is ARCHIVED)
            digest = self._kind(region.declared) if region.declared else None
            evicted = max(region.evicted, max(held, default=0))
            rows[name] = (digest, region.changed, region.archived, evicted)
        return rows

    def _archived_watches(self) -> list[tuple[int, str]]:
        marks, eviction = set(self._state.watchers.archived), self._eviction
        for activation in eviction.activations:
            if activation.reads and eviction.is_partial(activation):
                for read_set in filter(eviction.matters, activation.read_sets()):
                    marks.update(
                        (w.subject[0], w.read.region) for w in read_set.watches if w.subject
                    )
        return sorted(marks)

    def _kind(self, kind: Declare) -> str:
        self._kinds[kind.digest] = kind
        return kind.digest

    def _commit(self, c: CommitInfo) -> _Commit:
        activation = self._activations.numbers.get(c.activation) if c.activation else None
        return _Commit((c.position, c.author, c.at, c.version, c.round), activation, c.by_person)

    def _activation(self, one: ActivationRecord) -> _Activation:
        return _Activation(
            self._commits.add(one.commit),
            one.triggers,
            self._read_sets.optional(one.reads),
            self._commits.optional(one.cause),
            (one.redoable, one.due, one.retraction, one.paused, self._eviction.is_partial(one)),
            one.times,
            one.effects,
            one.cost,
        )

    def _read_set(self, one: ReadSet) -> _ReadSet:
        unloaded = one.activation is not None and self._eviction.is_partial(one.activation)
        watches = [
            (
                watch.read,
                watch.subject[0],
                {node.id: sure for node, sure in watch.differences.items()},
            )
            for watch in one.watches
            if not unloaded
        ]
        activation = self._activations.numbers.get(one.activation) if one.activation else None
        flags = (one.personal, one.grown, one.stale, one.outdated, one.due, unloaded)
        return _ReadSet(
            one.reads, one.snapshot, self._commits.add(one.commit), activation, watches, flags
        )

    def _justification(self, j: Justification) -> _Justification:
        return _Justification(
            self._commits.add(j.commit),
            [node.id for node in j.because],
            self._activations.optional(j.activation),
            (j.triggers, j.priors, j.support, j.cancelled, j.missing, j.doubts, j.spared),
            [node.id for node in j.superseded],
            self._read_sets.optional(j.reads),
        )

    def _node(self, node: Node) -> _Node:
        stub, number = node in self._gone, self._justifications.add
        justifications = () if stub else node.justifications
        partial = stub or node.partly_archived or node in self._eviction.relied_on
        every = (v for one in (justifications if node.slot else ()) for v in one.versions)
        return _Node(
            node.id,
            node.seq,
            self._kind(node.kind),
            Raw(_NULL if stub else node.raw),
            self._commits.add(node.commit),
            (node.input, None if stub else node.fingerprint, node.order, node.topic, node.depth),
            list(map(number, justifications)),
            node.slot.key if node.slot and not stub else None,
            [
                (v.place, list(map(number, v.justifications)), v.own, v.built, v.stacked)
                for v in dict.fromkeys(version for version in every if version.node is node)
            ],
            [(self._commits.add(c.commit), c.status, c.reason) for c in node.changes],
            self._findings(node.merged) if node.merged and not stub else None,
            0 if stub else node.witness,
            node.rejected,
            (node.standing, node.doubted, node.closed, node.archived, partial),
        )

    def _findings(self, findings: Findings) -> _Findings:
        return _Findings(
            findings.links,
            {number: (self._kind(kind), raw) for number, (kind, raw) in findings.variants.items()},
            [(since, self._kind(kind), raw) for since, kind, raw in findings.values],
            findings.shown,
        )

    def _history(self, history: SourceHistory) -> _History:
        eviction, number = self._eviction, self._activations.add
        handled = {
            trigger: number(activation)
            for trigger, activation in history.handled.items()
            if eviction.remains(trigger)
            or (trigger[0] == "#" and not eviction.is_partial(activation))
        }
        alive = {scope for trigger, scope in history.scopes.items() if eviction.remains(trigger)}
        return _History(
            history.trace,
            handled,
            [trigger for trigger in history.reopened if trigger in handled],
            history.orphans,
            [number(one) for one in history.waiting if not eviction.is_partial(one)],
            {trigger: scope for trigger, scope in history.scopes.items() if scope in alive},
        )


def _packed(known: Fingerprints, more: Iterable[str]) -> dict[str, bytes]:
    fingerprints = Fingerprints(known.packed)
    for one in more:
        fingerprints.add(one)
    return fingerprints.packed


def load(saved: Checkpoint) -> State:
    return _Loader(saved).state


class _Loader:
    def __init__(self, saved: Checkpoint) -> None:
        self._kinds = saved.kinds
        state = self.state = State(
            position=saved.position,
            seq=saved.seq,
            origin=saved.origin,
            format_2=saved.format_2,
            versions=saved.versions,
            revised=saved.revised,
            horizon=saved.horizon,
            loaded_at=saved.position,
            journal_after=saved.journal_after,
            reserved=saved.reserved,
            idempotent=saved.idempotent,
            runs=saved.runs,
            archived_fingerprints=Fingerprints(saved.fingerprints),
            archived_ids=Fingerprints(saved.ids),
            archived_keys=Fingerprints(saved.keys),
            resident=set(saved.resident),
        )
        state.watchers.archived = set(saved.archived_watches)
        for name, (digest, changed, archived, evicted) in saved.regions.items():
            region = state.regions[name]
            region.declared = saved.kinds[digest] if digest else None
            region.changed, region.archived, region.evicted = changed, archived, evicted
        for keep in saved.kept:
            keep.value = keep.value.copy()
            state.kept[keep.key] = keep
        self._commits = [CommitInfo(*row.plain, None, row.by_person) for row in saved.commits]
        self._activations = list(map(self._activation, saved.activations))
        for row in saved.nodes:
            self._node(row)
        self._read_sets = list(map(self._read_set, saved.read_sets))
        self._siblings: dict[CommitInfo, list[Justification]] = {}
        self._justifications = list(map(self._justification, saved.justifications))
        self._link(saved)
        for name, history in saved.sources.items():
            self._history(name, history)

    def _activation(self, row: _Activation) -> ActivationRecord:
        one = ActivationRecord(self._commits[row.commit], row.triggers, times=row.times)
        one.redoable, one.due, one.retraction, one.paused, one.partly_archived = row.flags
        one.cause, one.effects, one.cost = _at(self._commits, row.cause), row.effects, row.cost
        return one

    def _node(self, row: _Node) -> None:
        state, kind, raw = self.state, self._kinds[row.kind], bytes(row.value)
        commit = self._commits[row.commit]
        node = Node(row.id, row.seq, kind, b"" if raw == _NULL else raw, commit, [], *row.plain)
        node.standing, node.doubted, node.closed, node.archived, node.partly_archived = row.flags
        node.witness, node.rejected = row.witness, row.rejected
        if row.changes:
            node.changes = [
                StatusChange(node, self._commits[n], s, why) for n, s, why in row.changes
            ]
            node.status = node.changes[-1].status
        state.nodes[node.id] = node
        if not node.raw:
            return
        changes = [change for change in node.changes if change.status is not ARCHIVED]
        state.journal += (node, *changes)
        updates: list[StatusChange | Refound] = [*changes]
        if found := row.merged:
            variants = {
                n: (self._kinds[digest], raw) for n, (digest, raw) in found.variants.items()
            }
            values = [(since, self._kinds[digest], raw) for since, digest, raw in found.values]
            node.merged = Findings(found.links, variants, values, found.shown)
            for position in [at for at, _ in found.links] + [at for at, *_ in values[1:]]:
                updates.append(Refound(node, CommitInfo(position, "", 0, 1, 0), changed=True))
        if node.status is OUTDATED:
            state.outdated[node] = None
        for name in (kind.name, *kind.bases):
            region = state.regions[name]
            region.nodes.append(node)
            region.updates += updates
            region.live += node.status is LIVE
            region.outdated += node.status is OUTDATED
        if node.fingerprint:
            state.merged[node.fingerprint] = node
        if row.key is not None:
            node.slot = state.regions[kind.space].slots.setdefault(row.key, Slot(row.key))

    def _read_set(self, row: _ReadSet) -> ReadSet:
        state, activation = self.state, _at(self._activations, row.activation)
        one = ReadSet(row.reads, row.snapshot, self._commits[row.commit], activation)
        one.personal, one.grown, one.stale, one.outdated, one.due, one.unloaded = row.flags
        for read, level, differences in row.watches:
            one.watches.append(watch := Watch(one, read))
            state.watchers.add(watch, state.regions[read.region], level)
            for entry_id, sure in differences.items():
                watch.differences[state.nodes[entry_id]] = sure
                state.watchers.differing.setdefault(state.nodes[entry_id], {})[watch] = None
                one.changed, one.pending = one.changed + sure, one.pending + (not sure)
        return one

    def _justification(self, row: _Justification) -> Justification:
        nodes, commit = self.state.nodes, self._commits[row.commit]
        because = tuple(nodes[entry_id] for entry_id in row.because)
        one = Justification(commit, because, [], _at(self._activations, row.activation), *row.plain)
        one.superseded = tuple(nodes[entry_id] for entry_id in row.superseded)
        one.reads = _at(self._read_sets, row.reads)
        self._siblings.setdefault(commit, []).append(one)
        for node in because:
            node.uses = node.uses or []
            node.uses += (one,)
        if one.activation:
            one.activation.justifications = one.activation.justifications or []
            one.activation.justifications += (one,)
        if one.reads:
            one.reads.justifications.append(one)
        return one

    def _link(self, saved: Checkpoint) -> None:
        state, numbered = self.state, self._justifications
        for commit, commit_row in zip(self._commits, saved.commits, strict=True):
            commit.activation = _at(self._activations, commit_row.activation)
        for activation, activation_row in zip(self._activations, saved.activations, strict=True):
            activation.reads = _at(self._read_sets, activation_row.reads)
        for row in saved.nodes:
            node = state.nodes[row.id]
            node.justifications = [numbered[number] for number in row.justifications]
            for justification in node.justifications:
                justification.results.append(node)
            for place, numbers, own, built, stacked in row.versions:
                mine = tuple(numbered[number] for number in numbers)
                version = Version(
                    place, node, mine, self._siblings[mine[0].commit], own, built, stacked
                )
                for justification in mine:
                    justification.versions = justification.versions or []
                    justification.versions += (version,)
                if stacked and node.slot:
                    node.slot.stack.append(version)
        state.journal.sort(key=_position)
        for region in state.regions.values():
            region.updates.sort(key=_position)
            for slot in region.slots.values():
                slot.stack.sort(key=attrgetter("place"))
                slot.top = slot.stack[-1] if slot.stack else None
                slot.history = [(state.position, slot.top.node)] if slot.top else []
        for space, key in saved.partial_slots:
            if found := state.slot(space, key):
                found.partly_archived = True
        state.guards = {topic: [numbered[n] for n in some] for topic, some in saved.guards.items()}

    def _history(self, name: str, row: _History) -> None:
        handled = {trigger: self._activations[number] for trigger, number in row.handled.items()}
        self.state.sources[name] = SourceHistory(
            row.trace, handled, set(row.reopened), orphans=row.orphans, scopes=row.scopes
        )
        for number in row.waiting:
            redo.wait(self.state, self._activations[number])


def _at(table: list[T], number: int | None) -> T | None:
    return None if number is None else table[number]
