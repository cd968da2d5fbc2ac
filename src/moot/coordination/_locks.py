"""Who holds what and who waits for whom, read from a snapshot."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from moot import Entry, Fenced, View
from moot.coordination._errors import Deadlock, LockConflict
from moot.coordination._facts import Lock, LockMode, LockRequest


@dataclass(frozen=True, slots=True)
class LockInfo:
    """A lock that is held."""

    resource_type: str
    resource_id: str
    mode: LockMode
    holder: str
    acquired_at: datetime
    fence: int
    """Higher than that of every lock granted before it on this board."""
    entry: str
    """Retract this to break the lock."""


@dataclass(frozen=True, slots=True)
class RequestInfo:
    """An agent's place in the queue for a lock."""

    resource_type: str
    resource_id: str
    mode: LockMode
    agent: str
    since: datetime
    held_by: tuple[str, ...]
    """The agents whose locks block it."""
    entry: str


def locks(view: View) -> list[LockInfo]:
    """Return the locks that are held, oldest first."""
    return [describe(entry) for entry in view.all(Lock)]


def lock_requests(view: View) -> list[RequestInfo]:
    """Return the locks that are waited for, in the order of the queue."""
    return [
        RequestInfo(
            entry.value.resource_type,
            entry.value.resource_id,
            entry.value.mode,
            entry.value.agent,
            entry.posted_at,
            tuple(dict.fromkeys(lock.holder for lock in conflicts(view, entry.value))),
            entry.id,
        )
        for entry in view.all(LockRequest)
    ]


def check_fence(view: View, resource_type: str, resource_id: str, fence: int) -> LockInfo:
    """Return the lock that has this fence, or raise `Fenced` if it is no longer held.

    Given a turn, the check is made again as the turn commits.
    """
    held = on_resource(view, resource_type, resource_id)
    for entry in held:
        # A released lock that somebody has restored must not outrank its successors.
        if entry.position == fence and not any(
            other.position > fence and _clash(other.value, entry.value.holder, entry.value.mode)
            for other in held
        ):
            return describe(entry)
    now = f" {held[-1].value.holder!r} holds it with fence {held[-1].position}." if held else ""
    raise Fenced(
        f"The lock on {resource_type} {resource_id!r} with fence {fence} is no longer held.{now} "
        "Lock it again, and read it afresh."
    )


def describe(entry: Entry[Lock]) -> LockInfo:
    lock = entry.value
    return LockInfo(
        lock.resource_type,
        lock.resource_id,
        lock.mode,
        lock.holder,
        entry.posted_at,
        entry.position,
        entry.id,
    )


def on_resource(view: View, resource_type: str, resource_id: str) -> list[Entry[Lock]]:
    return view.find(Lock, resource_id=resource_id, resource_type=resource_type)


def key_of(request: LockRequest) -> tuple[str, str, str, LockMode]:
    """Return the key of a request, which is also that of the lock it asks for."""
    return request.resource_type, request.resource_id, request.agent, request.mode


def conflicts(view: View, request: LockRequest) -> list[Lock]:
    held = (entry.value for entry in on_resource(view, request.resource_type, request.resource_id))
    return [lock for lock in held if _clash(lock, request.agent, request.mode)]


def obstacle(view: View, request: LockRequest, *, waiting: bool) -> LockConflict | None:
    """Say what keeps a request from being granted now: a holder, or someone ahead in the queue."""
    wanted = f"{request.mode} on {request.resource_type} {request.resource_id!r}"
    if held := conflicts(view, request):
        holder = held[0].holder
        if waiting and (circle := _way_to(view, request, queues=False)):
            steps = "; ".join(
                f"{one.agent!r} waits for {one.resource_type} {one.resource_id!r}, "
                f"which {other.agent!r} holds"
                for one, other in zip(circle, [*circle[1:], request], strict=True)
            )
            path = [*(one.agent for one in circle), request.agent]
            return Deadlock(f"Deadlock: {steps}. Release a lock, and ask again.", path[1], path)
        return LockConflict(f"Cannot have {wanted}: {holder!r} holds {held[0].mode}.", holder)
    for ahead in _ahead_of(view, request):
        # Queueing behind someone who waits for this very agent would be a deadlock of our making.
        if not _way_to(view, ahead, queues=True, goal=request.agent):
            message = f"Cannot have {wanted}: {ahead.agent!r} is waiting for {ahead.mode}."
            return LockConflict(message, ahead.agent)
    return None


def _clash(lock: Lock, agent: str, mode: LockMode) -> bool:
    return lock.holder != agent and lock.mode.excludes(mode)


def _ahead_of(view: View, request: LockRequest) -> Iterator[LockRequest]:
    for entry in view.find(
        LockRequest, resource_id=request.resource_id, resource_type=request.resource_type
    ):
        if entry.value == request:
            return
        if entry.value.agent != request.agent and entry.value.mode.excludes(request.mode):
            yield entry.value


def _way_to(view: View, start: LockRequest, *, queues: bool, goal: str = "") -> list[LockRequest]:
    """Return a chain of waits from `start` to an agent, by default its own, or an empty list."""
    goal = goal or start.agent
    before: dict[LockRequest, LockRequest] = {}
    seen, pending = {start.agent}, [start]
    for request in pending:
        blockers = [lock.holder for lock in conflicts(view, request)]
        blockers += [ahead.agent for ahead in _ahead_of(view, request)] if queues else []
        if goal in blockers:
            chain = [request]
            while chain[-1] in before:
                chain.append(before[chain[-1]])
            return chain[::-1]
        for agent in blockers:
            if agent not in seen:
                seen.add(agent)
                for entry in view.find(LockRequest, agent=agent):
                    before[entry.value] = request
                    pending.append(entry.value)
    return []
