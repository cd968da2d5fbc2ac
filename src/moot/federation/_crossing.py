"""Carrying facts between an outer and an inner board, where ids mean nothing on the other side."""

from collections.abc import Mapping, Sequence
from typing import Any

from moot import Board, Conclusion, Entry, Fact, Turn, View, outcomes
from moot.federation._facts import summary

_LINKS = ("supports", "refutes")
_LEFT = "it has left the group on the outer board"


async def send_down(entries: Sequence[Entry[Fact]], board: Board) -> dict[str, str]:
    """Post the input unless an earlier try has, and give the outer ids by the inner ones."""
    inner: dict[str, str] = {}
    for entry in entries:
        fact = _relinked(entry.value, inner)
        receipt = await board.post(fact, idempotency_key=entry.id)
        if receipt.id:
            inner[entry.id] = receipt.id
    return {below: above for above, below in inner.items()}


async def send_group(entries: Sequence[Entry[Fact]], board: Board) -> dict[str, str]:
    """Do as `send_down` does for a group, whose members may differ from those of an earlier try."""
    inputs, view = await send_down(entries, board), board.view()
    types = view.types()
    for entry in view.all(Fact):
        if entry.author == "user" and entry.id not in inputs and not types[entry.type].reserved:
            await board.retract(entry.id, _LEFT)
    if len(inputs) < len(entries):  # The version that has just left stood in the way of its key's.
        inputs = await send_down(entries, board)
    for id in inputs:
        if not board.view().stands(id) and _LEFT in (await board.why(id)).reason:
            await board.restore(id)
    return inputs


def bring_up(
    board: Board, kinds: Sequence[type[Fact]], inputs: Mapping[str, str], turn: Turn[Any]
) -> None:
    """Post the team's results. A support that stays below is stood in for, so it still counts."""
    view, outer = board.view(), dict(inputs)
    trigger = [entry.id for entry in turn.new]
    for entry_id, fact in _results(view, kinds, inputs):
        for cited in (id for ids in _links(fact).values() for id in ids):
            if cited not in outer and view.stands(cited) and (entry := view.why(cited).entry):
                outer[cited] = turn.post(summary(board.name, entry))
        outer[entry_id] = turn.post(_relinked(fact, outer), because=trigger)


def _results(
    view: View, kinds: Sequence[type[Fact]], inputs: Mapping[str, str]
) -> list[tuple[str, Fact]]:
    """One source has one verdict on a subject, so only the outcome of each goes up."""
    entries = {entry.seq: entry for kind in kinds for entry in view.all(kind)}
    winners = {
        side.conclusions[-1].id: side.supports
        for found in outcomes(view)
        for side in found.sides
        if side.verdict == found.verdict
    }
    results = []
    for _, entry in sorted(entries.items()):
        if entry.id in inputs:
            continue
        if entry.id in winners:
            update = {"supports": winners[entry.id]}
            results.append((entry.id, entry.value.model_copy(update=update)))
        elif not isinstance(entry.value, Conclusion):
            results.append((entry.id, entry.value))
    return results


def _links(fact: Fact) -> dict[str, Any]:
    return {
        name: ids
        for name, ids in fact
        if name in _LINKS and isinstance(ids, list | tuple | set | frozenset)
    }


def _relinked(fact: Fact, known: Mapping[str, str]) -> Fact:
    links = _links(fact).items()
    update = {name: type(ids)(known[id] for id in ids if id in known) for name, ids in links}
    return fact.model_copy(update=update) if update else fact
