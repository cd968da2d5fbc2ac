"""Who is there, read from a snapshot."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from weakref import WeakKeyDictionary

from moot import Board, Entry, View
from moot.coordination._facts import AgentState, AgentStatus
from moot.coordination._locks import LockInfo, RequestInfo, lock_requests, locks
from moot.types import ChangeKind, Presence

SILENCE = "no heartbeat"
"""How the reason begins when a presence is withdrawn because its agent went silent."""

_REMEMBERED = 1000

_deaths: WeakKeyDictionary[Board, dict[str, datetime]] = WeakKeyDictionary()
"""When each presence was withdrawn, so that a board's history is searched for it only once."""


@dataclass(frozen=True, slots=True)
class AgentInfo:
    """An agent's status, with the locks that it holds and waits for."""

    id: str
    role: str
    status: AgentState
    """`Blocked` while it waits for a lock, and otherwise what it last reported."""
    current_operation: str
    task: str | None
    started_at: datetime
    locks: tuple[LockInfo, ...]
    waiting_for: tuple[RequestInfo, ...]
    entry: str
    presence: str
    """Retract this to declare the agent dead."""
    last_heartbeat: datetime | None = None
    """Heartbeats are not in a snapshot, so only `roll_call` sets this."""
    stale: bool = False
    died_at: datetime | None = None
    """When it was declared dead."""


def agents(view: View) -> list[AgentInfo]:
    """Return the agents that have joined, and have neither left nor been declared dead, by id."""
    held: defaultdict[str, list[LockInfo]] = defaultdict(list)
    wanted: defaultdict[str, list[RequestInfo]] = defaultdict(list)
    for lock in locks(view):
        held[lock.holder].append(lock)
    for request in lock_requests(view):
        wanted[request.agent].append(request)
    entries = sorted(view.all(AgentStatus), key=lambda entry: entry.value.id)
    return [_describe(entry, held[entry.value.id], wanted[entry.value.id]) for entry in entries]


async def roll_call(board: Board) -> list[AgentInfo]:
    """Return the agents with their last heartbeats, then those recently declared dead.

    One whose heartbeat is overdue by this machine's clock is marked `stale` too, although it keeps
    what it holds until some open board has watched it stay silent for the whole timeout.
    """
    view = board.view()
    present = agents(view)
    beats = await asyncio.gather(*(board.last_beat(agent.presence) for agent in present))
    timeouts = {entry.id: entry.value.timeout for entry in view.all(Presence)}
    for index, (agent, beat) in enumerate(zip(present, beats, strict=True)):
        silence = (view.taken_at - (beat or agent.started_at)).total_seconds()
        stale = silence > timeouts.get(agent.presence, 0)
        present[index] = replace(agent, last_heartbeat=beat, stale=stale)
    dead = _dead(view, {agent.id for agent in present})
    times = await _times_of_death(board, dead)
    return present + [
        replace(_describe(entry, [], []), stale=True, died_at=times[entry.value.presence])
        for entry in dead
    ]


def _dead(view: View, seen: set[str]) -> list[Entry[AgentStatus]]:
    dead = []
    for entry in view.page(AgentStatus, history=True, limit=_REMEMBERED):
        if entry.value.id not in seen:
            seen.add(entry.value.id)
            presences = (
                one for one in view.why(entry.id).grounds if one.id == entry.value.presence
            )
            if any(SILENCE in presence.reason for presence in presences):
                dead.append(entry)
    return dead


async def _times_of_death(board: Board, dead: list[Entry[AgentStatus]]) -> dict[str, datetime]:
    known = _deaths.get(board, {})
    times = {id: known[id] for entry in dead if (id := entry.value.presence) in known}
    sought = {entry.value.presence: entry for entry in dead if entry.value.presence not in times}
    if sought:
        start = min(entry.position for entry in sought.values()) - 1
        async for change in board.watch(Presence, after=start):
            if change.kind is ChangeKind.WITHDRAWN and change.entry.id in sought:
                del sought[change.entry.id]
                (commit,) = await board.log(change.position - 1, 1)
                times[change.entry.id] = commit.at
                if not sought:
                    break
    _deaths[board] = times
    return times


def _describe(
    entry: Entry[AgentStatus], held: list[LockInfo], wanted: list[RequestInfo]
) -> AgentInfo:
    said = entry.value
    return AgentInfo(
        said.id,
        said.role,
        AgentState.BLOCKED if wanted else said.status,
        said.current_operation,
        said.task,
        said.started_at,
        tuple(held),
        tuple(wanted),
        entry.id,
        said.presence,
    )
