"""Turning the state into rows, less the entries that may leave memory."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from msgspec import Raw, json

from moot._core.model.canonical import fingerprint, make_id
from moot._core.model.records import Declare
from moot._core.state.checkpoint.rows import (
    NO_VALUE,
    ActivationRow,
    Checkpoint,
    CommitRow,
    FindingsRow,
    HistoryRow,
    JustificationRow,
    NodeRow,
    ReadSetRow,
)
from moot._core.state.eviction import Eviction
from moot._core.state.graph import (
    ARCHIVED,
    ActivationRecord,
    CommitInfo,
    Findings,
    Justification,
    Node,
    ReadSet,
)
from moot._core.state.source_history import SourceHistory
from moot._core.state.state import Fingerprints, State

T = TypeVar("T")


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


def save(state: State) -> Raw:
    return Raw(json.encode(_Saver(state).checkpoint()))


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

    def _commit(self, c: CommitInfo) -> CommitRow:
        activation = self._activations.numbers.get(c.activation) if c.activation else None
        return CommitRow((c.position, c.author, c.at, c.version, c.round), activation, c.by_person)

    def _activation(self, one: ActivationRecord) -> ActivationRow:
        return ActivationRow(
            self._commits.add(one.commit),
            one.triggers,
            self._read_sets.optional(one.reads),
            self._commits.optional(one.cause),
            (one.redoable, one.due, one.retraction, one.paused, self._eviction.is_partial(one)),
            one.times,
            one.effects,
            one.cost,
        )

    def _read_set(self, one: ReadSet) -> ReadSetRow:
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
        return ReadSetRow(
            one.reads, one.snapshot, self._commits.add(one.commit), activation, watches, flags
        )

    def _justification(self, j: Justification) -> JustificationRow:
        return JustificationRow(
            self._commits.add(j.commit),
            [node.id for node in j.because],
            self._activations.optional(j.activation),
            (j.triggers, j.priors, j.support, j.cancelled, j.missing, j.doubts, j.spared),
            [node.id for node in j.superseded],
            self._read_sets.optional(j.reads),
        )

    def _node(self, node: Node) -> NodeRow:
        stub, number = node in self._gone, self._justifications.add
        justifications = () if stub else node.justifications
        partial = stub or node.partly_archived or node in self._eviction.relied_on
        every = (v for one in (justifications if node.slot else ()) for v in one.versions)
        return NodeRow(
            node.id,
            node.seq,
            self._kind(node.kind),
            Raw(NO_VALUE if stub else node.raw),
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

    def _findings(self, findings: Findings) -> FindingsRow:
        return FindingsRow(
            findings.links,
            {number: (self._kind(kind), raw) for number, (kind, raw) in findings.variants.items()},
            [(since, self._kind(kind), raw) for since, kind, raw in findings.values],
            findings.shown,
        )

    def _history(self, history: SourceHistory) -> HistoryRow:
        eviction, number = self._eviction, self._activations.add
        handled = {
            trigger: number(activation)
            for trigger, activation in history.handled.items()
            if eviction.remains(trigger)
            or (trigger[0] == "#" and not eviction.is_partial(activation))
        }
        alive = {scope for trigger, scope in history.scopes.items() if eviction.remains(trigger)}
        return HistoryRow(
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
