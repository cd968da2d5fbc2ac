"""Rebuilding the state from rows, with the links and counts that are not stored."""

from operator import attrgetter
from typing import TypeVar

from msgspec import Raw, json

from moot._core.state import redo
from moot._core.state.checkpoint.rows import (
    NO_VALUE,
    ActivationRow,
    Checkpoint,
    HistoryRow,
    JustificationRow,
    NodeRow,
    ReadSetRow,
)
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
    Slot,
    StatusChange,
    Version,
    Watch,
)
from moot._core.state.source_history import SourceHistory
from moot._core.state.state import Fingerprints, State

T = TypeVar("T")

_position = attrgetter("position")


def load(data: Raw) -> State:
    return _Loader(json.decode(data, type=Checkpoint)).state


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

    def _activation(self, row: ActivationRow) -> ActivationRecord:
        one = ActivationRecord(self._commits[row.commit], row.triggers, times=row.times)
        one.redoable, one.due, one.retraction, one.paused, one.partly_archived = row.flags
        one.cause, one.effects, one.cost = _at(self._commits, row.cause), row.effects, row.cost
        return one

    def _node(self, row: NodeRow) -> None:
        state, kind, raw = self.state, self._kinds[row.kind], bytes(row.value)
        commit = self._commits[row.commit]
        node = Node(row.id, row.seq, kind, b"" if raw == NO_VALUE else raw, commit, [], *row.plain)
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

    def _read_set(self, row: ReadSetRow) -> ReadSet:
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

    def _justification(self, row: JustificationRow) -> Justification:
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

    def _history(self, name: str, row: HistoryRow) -> None:
        handled = {trigger: self._activations[number] for trigger, number in row.handled.items()}
        self.state.sources[name] = SourceHistory(
            row.trace, handled, set(row.reopened), orphans=row.orphans, scopes=row.scopes
        )
        for number in row.waiting:
            redo.wait(self.state, self._activations[number])


def _at(table: list[T], number: int | None) -> T | None:
    return None if number is None else table[number]
