"""What a redo knows of the activations that it takes over from.

A redo sees the board without its own earlier results, or a total would be added to itself. And a
result that it repeats keeps its id, so that nothing downstream has to run again.

This is worked out on the event loop before the source is called. The source may then run in a
thread while further commits change the state.
"""

from typing import NamedTuple

from moot._core.model.records import Follow
from moot._core.state import redo, versions
from moot._core.state.draft import Key, Write
from moot._core.state.graph import (
    REPLACED,
    Justification,
    NeedsArchive,
    Node,
    Rejection,
    Slot,
    Version,
)
from moot._core.state.state import State
from moot._core.state.truth import is_sound


class Base(NamedTuple):
    """A key as a redo sees it."""

    own: Version
    beneath: Version | None
    settled: bool
    """The version beneath is not itself waiting for a redo."""


class Earlier:
    def __init__(self, state: State, predecessors: list[redo.Predecessor]) -> None:
        same = [one.activation for one in predecessors if not one.replaced]
        self.times = max(one.activation.times for one in predecessors)
        self.effects = redo.lasting_results(predecessors)
        self.resumes = any(old.paused for old in same) or any(
            read.follow is Follow.ARRIVAL for old in same if old.reads for read in old.reads.reads
        )
        """It stopped to wait for an entry, so it carries on, and may have further effects."""
        self.only_questions = len(predecessors) == len(same) == 1 and _asks_again(
            state, predecessors[0]
        )
        self.hidden: set[Node] = set()
        self.bases: dict[Key, Base] = {}
        self._results: dict[str, list[tuple[Node, Justification, bool]]] = {}
        self._equal: dict[bytes, list[tuple[Node, Justification, bool]]] = {}
        self._used: set[Node] = set()
        mine = {one: old for old in predecessors for one in old.justifications()}
        for justification, old in mine.items():
            if old.activation.partly_archived:
                raise NeedsArchive
            for node in justification.results:
                if not node.raw:
                    raise NeedsArchive
                result = (node, justification, old.replaced)
                self._results.setdefault(node.kind.name, []).append(result)
                self._equal.setdefault(node.raw, []).append(result)
                # Another finder's entry is not this redo's to hide, and what happened stays.
                alone = all(one in mine or not one.holds() for one in node.justifications)
                if alone and not node.slot and not (node.kind.lasting and old.activation.times):
                    self.hidden.add(node)
        for slot, own in redo.own_versions(predecessors).items():
            unfinished = own.activation is not None and not own.activation.times
            if unfinished or not own.node.kind.lasting:
                self.bases[own.node.kind.space, slot.key] = _base(slot, own)

    def repeat_of(self, write: Write, *, fallen: bool = True) -> str | None:
        """Return the id of an earlier result that this write repeats."""
        candidates = self._equal.get(write.raw)
        if not candidates:  # Sets, for one, have several spellings.
            candidates = self._results.get(write.kind.name, [])[:8]
        for node, justification, replaced in candidates:
            usable = node not in self._used and (fallen or node.standing)
            if usable and _may_reuse(node, justification, write, replaced=replaced):
                self._used.add(node)
                return node.id
        return None

    def wrote(self, region: str) -> bool:
        return any(results[0][0].is_a(region) for results in self._results.values())

    def companions(self) -> list[Node]:
        """Return the results that stood beside its lasting ones, and were not built on another."""
        every = (one for results in self._results.values() for one in results)
        return [
            node
            for node, justification, replaced in every
            if justification.holds()
            and not (replaced or node.kind.lasting or node.rejected or justification.priors)
        ]

    def stand_in(self, write: Write) -> str | None:
        """Return the id to give for a write that is left out, since its like has been written."""
        of_its_type = [node.id for node, *_ in self._results.get(write.kind.name, ())]
        of_its_type += (id for kind, id in self.effects if kind == write.kind.name)
        return self.repeat_of(write) or next(iter(of_its_type), None)


def _may_reuse(node: Node, justification: Justification, write: Write, *, replaced: bool) -> bool:
    if node.closed or node.rejected is Rejection.DISOWNED or not write.equals(node.kind, node.raw):
        return False
    if write.fact.__rules__.personal:
        # A question about another version reads the same, but the person has not seen that one.
        cited = justification.because[: len(justification.because) - justification.priors]
        return not replaced and {one.id for one in cited} <= set(write.justification.because)
    if replaced:
        return not (node.kind.lasting or node.rejected or node.status is REPLACED)
    return True


def _base(slot: Slot, own: Version) -> Base:
    beneath = versions.beneath(slot, own)
    return Base(own, beneath, beneath is None or is_settled(beneath))


def is_settled(version: Version) -> bool:
    if version.own and not version.node.kind.lasting:
        return any(map(is_sound, version.justifications))
    return not version.node.doubted


def _asks_again(state: State, predecessor: redo.Predecessor) -> bool:
    """Say whether only the reads behind an activation's questions have changed."""
    old = predecessor.activation
    reopened = state.history(old.commit.author).reopened
    whole = predecessor.triggers.issuperset(old.triggers) and reopened.isdisjoint(old.triggers)
    return whole and old.due and not (old.reads and old.reads.due)
