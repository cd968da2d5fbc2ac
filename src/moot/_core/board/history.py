"""Reading a board's past."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec import json

from moot._core.board.replica import Replica
from moot._core.errors import BadInput
from moot._core.model import trigger_ids
from moot._core.model.canonical import moment
from moot._core.model.records import Commit, Finish, StoredJustification
from moot._core.state.view import View
from moot._core.state.why import Why


@dataclass(frozen=True, slots=True)
class LogEntry:
    """One commit, with its operations as they are stored."""

    position: int
    author: str
    at: datetime
    version: int
    round: int
    ops: list[dict[str, Any]]


async def read(replica: Replica, after: int, limit: int) -> list[LogEntry]:
    found: list[LogEntry] = []
    async for position, c in replica.log.commits(max(after, 0)):
        if len(found) >= limit:
            break
        ops = json.decode(json.encode(c.ops))
        for op in ops:
            if op["op"] in ("post", "again"):
                stored = (c.justifications or [_implied(c)])[op.pop("basis", 0)]
                op["because"] = list(stored.because)
                if stored.priors:
                    op["replaces"] = list(stored.priors)
        found.append(LogEntry(position, c.author, moment(c.at), c.version, c.round, ops))
    return found


def _implied(commit: Commit) -> StoredJustification:
    triggers = commit.ops[-1].triggers if isinstance(commit.ops[-1], Finish) else ()
    return StoredJustification(
        tuple(dict.fromkeys(id for t in triggers for id in trigger_ids.needed(t)))
    )


async def view_at(replica: Replica, position: int) -> View:
    if not 0 <= position <= replica.state.position:
        await replica.catch_up()
    state = replica.state
    if not 0 <= position <= state.position:
        raise BadInput(f"The board has positions 0 to {state.position}, not {position}.")
    if position < state.horizon:
        state = await replica.replay(position)
    return View(state, position, replica.classes, replica.now())


async def whole_view_at(replica: Replica, position: int) -> View:
    """Do as `view_at` does, with every archived entry in memory."""
    view = await view_at(replica, position)
    state = await replica.replay(position) if view._state.horizon else view._state
    return View(state, position, replica.classes, replica.now())


async def why(replica: Replica, entry_id: str) -> Why:
    if entry_id not in replica.state.nodes:
        await replica.catch_up()
    state = replica.state
    if state.horizon:
        if not state.left_memory(entry_id):
            state.node(entry_id)  # Refuses an unknown id.
        found = replica.view().why(entry_id) if entry_id in state.nodes else None
        if found is None or not all(why.entry for _, why, _ in found.walk()):
            state = await replica.replay(state.position)
    return View(state, state.position, replica.classes, replica.now()).why(entry_id)
