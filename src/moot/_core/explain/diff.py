"""What differs between two views of one history, and what each difference goes back to."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from moot._core.errors import BadInput
from moot._core.model.builtin import Presence
from moot._core.model.canonical import spell
from moot._core.model.fact import ROOT, Fact
from moot._core.state.entry import Entry
from moot._core.state.graph import HELD, REJECTED, CommitInfo, Node
from moot._core.state.view import View


@dataclass(frozen=True, slots=True)
class Difference:
    """An entry that only one view holds, or a key that has another value in each."""

    kind: Literal["added", "removed", "changed"]
    before: Entry[Fact] | None
    after: Entry[Fact] | None
    cause: Entry[Fact]
    """The earliest difference that led to this one, which may be its own entry."""


def diff(before: View, after: View) -> list[Difference]:
    """Compare two positions of a board, or a board and its fork, oldest difference first.

    Entries are compared by value, so a result that both sides worked out alike is no difference.
    """
    if before.position and after.position and before._state.origin != after._state.origin:
        raise BadInput(
            "These boards share no history, so there is nothing to compare. Fork one first."
        )
    for view in (before, after):
        if view._state.horizon:
            raise BadInput(
                "Part of this view is archived. Use `await board.diff(...)`, which reads the log."
            )
    old, new = _held(before), _held(after)
    pairs: list[tuple[Node | None, Node | None]] = []
    for identity in {**old, **new}:
        ones, others = old.get(identity, []), new.get(identity, [])
        if ones and others and ones[0].slot:
            same = _value(before, ones[0]) == _value(after, others[0])
            pairs += [] if same else [(ones[0], others[0])]
            continue
        shared = {node.id for node in ones}.intersection(node.id for node in others)
        ones, others = ([node for node in side if node.id not in shared] for side in (ones, others))
        pairs += ((node, None) for node in ones[len(others) :])
        pairs += ((None, node) for node in others[len(ones) :])
    pairs.sort(key=lambda pair: _last(pair).seq)
    numbers = {node.id: number for number, pair in enumerate(pairs) for node in pair if node}
    causes = _first_causes([_direct_causes(before, after, pair, numbers) for pair in pairs], pairs)
    entries = [
        (before._any(one) if one else None, after._any(other) if other else None)
        for one, other in pairs
    ]
    found = []
    for (gone, come), cause in zip(entries, causes, strict=True):
        origin = entries[cause][1] or entries[cause][0]
        assert origin
        found.append(
            Difference(
                "changed" if gone and come else "added" if come else "removed", gone, come, origin
            )
        )
    return found


def _last(pair: tuple[Node | None, Node | None]) -> Node:
    node = pair[1] or pair[0]
    assert node
    return node


def _value(view: View, node: Node) -> str:
    return spell([node.kind.name, view._any(node).data])


def _held(view: View) -> dict[object, list[Node]]:
    found: dict[object, list[Node]] = defaultdict(list)
    for node in view._state.region(ROOT).nodes:
        if node.status_at(view.position) in HELD and not node.is_a(Presence.__rules__.name):
            found[(node.kind.space, node.slot.key) if node.slot else _value(view, node)].append(
                node
            )
    return found


def _direct_causes(
    before: View, after: View, pair: tuple[Node | None, Node | None], numbers: dict[str, int]
) -> set[int]:
    """Return the differences that a difference rests on, or that had it withdrawn or redone."""
    ids: set[str] = set()
    for view, other, node in ((before, after, pair[0]), (after, before, pair[1])):
        if node is None:
            continue
        ids.update(ground.id for ground in view.why(node.id).grounds)
        if node.commit.activation:
            ids.update(_set_off_by(view, node.commit.activation.cause))
        there = other._state.nodes.get(node.id)
        changes = [one for one in there.changes if one.position <= other.position] if there else []
        while changes and changes[-1].status not in HELD:
            last = changes.pop()
            if last.status is not REJECTED and (not changes or changes[-1].status in HELD):
                ids.update(_set_off_by(other, last.commit))
    return {numbers[id] for id in ids if id in numbers}


def _set_off_by(view: View, commit: CommitInfo | None) -> list[str]:
    """Return the entries that a commit posted or retracted."""
    changes = view._state.changes_at(commit.position) if commit else []
    direct = (one for one in changes if isinstance(one, Node) or one.status is REJECTED)
    return [one.id if isinstance(one, Node) else one.node.id for one in direct]


def _first_causes(
    direct: list[set[int]], pairs: list[tuple[Node | None, Node | None]]
) -> list[int]:
    """Spread each difference that has no cause to all that it leads to, earliest first."""
    effects = defaultdict[int, list[int]](list)
    for number, causes in enumerate(direct):
        for cause in causes - {number}:
            effects[cause].append(number)
    first: dict[int, int] = {}
    by_rank = sorted(
        range(len(pairs)),
        key=lambda n: (bool(direct[n] - {n}), _last(pairs[n]).commit.activation is not None),
    )
    for root in by_rank:
        stack = [root]
        while stack:
            if (number := stack.pop()) not in first:
                first[number] = root
                stack += effects[number]
    return [first[number] for number in range(len(pairs))]
