"""Choosing what a checkpoint leaves out.

An archived entry leaves memory unless something is likely to need it soon: a source scans its
region, or an activation that involves it follows every change or awaits a redo. Whatever stays and
had a tie to what left is marked `partly_archived`. The fold then raises `NeedsArchive` rather than
give a wrong answer, so this choice affects speed and memory, and never a result.
"""

from moot._core.model import trigger_ids
from moot._core.state import reads
from moot._core.state.graph import CURRENT, ActivationRecord, NeedsArchive, Node, ReadSet
from moot._core.state.state import State
from moot._core.state.watchers import MOVES


class Eviction:
    def __init__(self, state: State) -> None:
        self._state = state
        handlers = (one for history in state.sources.values() for one in history.handled.values())
        makers = (one.activation for node in state.nodes.values() for one in node.justifications)
        self.activations = dict.fromkeys(filter(None, (*handlers, *makers)))
        needed = set(state.watchers.differing)
        for activation in self.activations:
            if self._in_play(activation):
                needed.update(filter(None, self._entries(activation)))
        self.gone = {node for node in state.nodes.values() if self._leaves(node, needed)}
        lost = {one for node in self.gone for one in node.justifications if not one.cancelled}
        self.relied_on = {node for justification in lost for node in justification.because}
        """Entries on which something that has left rests."""

    def _leaves(self, node: Node, needed: set[Node]) -> bool:
        state = self._state
        if not node.raw:
            return True
        if not node.archived or node in needed:
            return False
        if node.status in CURRENT and any(map(node.is_a, state.resident)):
            return False
        if node.fingerprint and state.merged[node.fingerprint] is node:
            # A bare fingerprint can speak only for an entry that stands under its first id.
            return node.standing and not node.closed and node.fingerprint.startswith(node.id)
        return True

    def _entries(self, activation: ActivationRecord) -> list[Node | None]:
        """Return its triggers' entries, with None for any that left earlier, and its results."""
        ids = (entry_id for one in activation.triggers for entry_id in trigger_ids.shown(one))
        results = (node for one in activation.justifications for node in one.results)
        return [*map(self._state.nodes.get, ids), *results]

    def _in_play(self, activation: ActivationRecord) -> bool:
        history = self._state.history(activation.commit.author)
        unfinished = activation in history.waiting or not history.reopened.isdisjoint(
            activation.triggers
        )
        if not (unfinished or activation.reads) or not self._has_a_trigger(activation):
            return False
        watches = (watch for one in activation.read_sets() for watch in one.watches)
        return unfinished or any(
            w.subject[:1] == (MOVES,) and self.matters(w.owner) for w in watches
        )

    def _has_a_trigger(self, activation: ActivationRecord) -> bool:
        orphaned = any(one.spared and not one.cancelled for one in activation.justifications)
        return orphaned or any(self._state.trigger_is(one, CURRENT) for one in activation.triggers)

    def matters(self, read_set: ReadSet) -> bool:
        """Say whether a change to what was read could have a visible effect."""
        if read_set.activation and not self._has_a_trigger(read_set.activation):
            return False
        try:
            return reads.still_matters(read_set)
        except NeedsArchive:
            return True

    def is_partial(self, activation: ActivationRecord) -> bool:
        entries = self._entries(activation)
        return activation.partly_archived or any(n is None or n in self.gone for n in entries)

    def remains(self, trigger: str | None) -> bool:
        """Say whether all that a trigger is about stays in memory."""
        state = self._state
        if trigger and (tick := trigger_ids.tick_number(trigger)) is not None:
            return any(tick > history.trace.ticks - 1 for history in state.sources.values())
        nodes = map(state.nodes.get, trigger_ids.shown(trigger) if trigger else [""])
        return all(node and node not in self.gone for node in nodes)
