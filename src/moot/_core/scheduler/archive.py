"""Choosing the entries that can leave memory."""

from collections.abc import Callable, Mapping, Sequence

from moot._core.board.session import Session
from moot._core.model import trigger_ids
from moot._core.model.builtin import RUNTIME
from moot._core.model.fact import ROOT
from moot._core.model.records import AnyOp, Archive
from moot._core.scheduler.duties import Duties, Duty
from moot._core.state.draft import Draft
from moot._core.state.graph import LIVE, OUTDATED, Node
from moot._core.state.state import State

InHand = Callable[[], Mapping[str, set[str]]]
"""Returns, for each source that is running here, the entries that it has yet to handle."""

Needed = Callable[[State, Sequence[Node]], set[str]]


class Archiver:
    """Archives during a run, whenever the board has grown well past its `keep`."""

    def __init__(self, session: Session, duties: Duties, in_hand: InHand) -> None:
        self._session, self._needed, self._in_hand = session, duties.needed, in_hand
        self._not_before = self._not_before_when_idle = 0

    def next(self, *, idle: bool) -> Duty | None:
        state = self._session.replica.state
        crowded = len(state.region(ROOT).nodes) > 1.4 * (self._session.keep or 0)
        due = state.seq + state.position >= (
            self._not_before_when_idle if idle else self._not_before
        )
        return self._archive() if crowded and due else None

    async def _archive(self) -> None:
        # Sources carry on while the archive is saved, so these are taken before it.
        state, in_hand = self._session.replica.state, sum(map(len, self._in_hand().values()))
        began, seq = state.seq + state.position, state.seq
        await archive(self._session, self._session.keep, self._needed, self._in_hand)
        # Planning reads all that is in memory, so wait for a share of that much more to happen.
        state = self._session.replica.state
        kept = max(len(state.region(ROOT).nodes) - (state.seq - seq), 0)
        self._not_before = state.seq + state.position + kept // 4 + 1
        self._not_before_when_idle = began + max(kept // 4 - in_hand, 0) + 2


async def archive(
    session: Session, keep: int | None, needed: Needed, in_hand: InHand = dict
) -> int:
    """Archive what is inactive and not among the newest `keep`. None keeps all that is live."""
    chosen: list[str] = []

    def plan(state: State) -> list[AnyOp]:
        chosen[:] = _inactive(state, keep, needed, in_hand())
        return [Archive(tuple(chosen))] if chosen else []

    await session.commit(Draft(RUNTIME, plan=plan))
    await session.replica.save()
    return len(chosen)


def _inactive(
    state: State, keep: int | None, needed: Needed, in_hand: Mapping[str, set[str]]
) -> list[str]:
    nodes = [node for node in state.region(ROOT).nodes if not node.archived]
    if keep is None:
        old = [node for node in nodes if node.status is not LIVE]
    else:
        old = nodes[: max(len(nodes) - keep, 0)]
    staying = needed(state, nodes).union(*in_hand.values())
    for name, history in state.sources.items():
        if name not in in_hand and (enlisted := history.trace.enlisted):
            again = {entry_id for one in history.reopened for entry_id in trigger_ids.shown(one)}
            staying.update(filter(state.holds, again))
            staying.update(
                node.id
                for node in old
                if (node.changes[-1] if node.changes else node).position > history.trace.through
                and any(map(node.is_a, enlisted.watches))
                and not (node.status is LIVE and history.done_with(node.id))
            )
    return [node.id for node in old if node.id not in staying and not is_state(node)]


def is_state(node: Node) -> bool:
    """A key's live version stays in memory, and so does anything that is pinned or outdated."""
    return node.status is OUTDATED or (
        node.status is LIVE and (node.slot is not None or node.kind.pinned)
    )
