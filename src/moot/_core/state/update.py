"""The work that one commit leaves for truth maintenance.

Folding an operation only notes here what it may have disturbed. `truth.settle` then works through
the lists until they are empty. Nothing recurses, so a long chain of entries cannot overflow the
stack, and a commit that only appends never makes an `Update` at all.
"""

from moot._core.state.graph import (
    ActivationRecord,
    CommitInfo,
    Event,
    Justification,
    NeedsArchive,
    Node,
    ReadSet,
    Refound,
    Status,
    Version,
)
from moot._core.state.state import State


class Update:
    def __init__(self, state: State, commit: CommitInfo, events: list[Event]) -> None:
        self.state, self.commit, self.events = state, commit, events
        self.retraction = False
        """The commit is a retraction, or the redo of something that a retraction disturbed."""
        self.triggers: tuple[str, ...] = ()
        """The triggers that the commit handles."""
        self.suspects: list[Node] = []
        """Entries that may fall."""
        self.candidates: list[Node] = []
        """Entries that may revive."""
        self.versions: list[Version] = []
        """Versions that may have to join or leave their key's stack."""
        self.touched: list[Node] = []
        """Entries whose status may have changed."""
        self.spared: dict[tuple[Justification, Node | None], None] = {}
        """Spared justifications to look at again, each with the ground that changed."""
        self.unsure: dict[Node, None] = {}
        """Entries that may have come into doubt, or out of it."""
        self.merged: dict[Node, bool] = {}
        """Merged entries that may show another finder's value, and whether an earlier one's."""
        self.noticed: dict[Node, None] = {}
        """Entries that have changed, and whose readers have yet to hear of it."""
        self.read_sets: dict[ReadSet, None] = {}
        """Read sets that may have become outdated or due, or stopped being so."""
        self.before: dict[Node, Status] = {}
        self.reasons: dict[Node, str] = {}
        self.reopened: set[ActivationRecord] = set()
        self.orders: dict[ActivationRecord, int] = {}
        self.flips: dict[ReadSet, int] = {}
        self.makers: dict[object, tuple[int, set[object]]] = {}
        self._depths: dict[Justification, int] = {}

    def refound(self, node: Node) -> None:
        """Note that an entry's justifications have changed, and with them what it descends from."""
        event = Refound(node, self.commit, changed=False)
        self.events.append(event)
        for name in (node.kind.name, *node.kind.bases):
            self.state.regions[name].updates.append(event)

    def weaken(self, justification: Justification) -> None:
        """Note that a justification has stopped holding."""
        self.suspects += justification.results
        self.versions += justification.versions

    def strengthen(self, justification: Justification) -> None:
        """Note that a justification holds again."""
        self.candidates += justification.results
        self.versions += justification.versions
        for node in justification.results:
            self.unsure[node] = None
            if node.merged:
                self.merged[node] = True

    def doubt(self, justification: Justification) -> None:
        """Note that a justification has come into doubt, or out of it."""
        for node in justification.results:
            self.unsure[node] = None

    def recheck(self, activation: ActivationRecord | None) -> None:
        if activation and activation.reads:
            self.read_sets.update(dict.fromkeys(activation.read_sets()))

    def depth(self, justification: Justification) -> int:
        if justification.spared:
            return 0
        if justification not in self._depths:
            deepest = max((node.depth for node in justification.because), default=-1)
            self._depths[justification] = deepest + 1
        return self._depths[justification]

    def deepen(self, node: Node, depth: int) -> None:
        if depth != node.depth:
            node.depth = depth
            self._depths.clear()

    def may_witness(self, node: Node, justification: Justification) -> bool:
        """Say whether a justification can keep an entry standing without resting on it.

        Depths settle nearly every case at once, as what is no deeper than an entry cannot rest on
        it. Otherwise the entry's dependents are walked, and moved deeper to make room.
        """
        excess = self.depth(justification) - node.depth
        if excess <= 0:
            return True
        dependents, stack = {node}, [node]
        while stack:
            current = stack.pop()
            if current.partly_archived:
                raise NeedsArchive
            for use in current.uses:
                for result in () if use.cancelled or use.spared else use.results:
                    rests = result.standing and result.justifications[result.witness] is use
                    if rests and not result.kind.lasting and result not in dependents:
                        dependents.add(result)
                        stack.append(result)
        if not dependents.isdisjoint(justification.because):
            return False
        for dependent in dependents:
            dependent.depth += excess
        if len(dependents) > 1 or node.uses:
            self._depths.clear()
        return True
