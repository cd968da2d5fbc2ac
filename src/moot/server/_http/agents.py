"""Agents and their locks. A token is one agent, and its calls are its heartbeats."""

from fastapi import APIRouter, Request
from pydantic import Field

from moot import Fenced
from moot.coordination import (
    AgentInfo,
    AgentState,
    AgentStatus,
    Lock,
    LockInfo,
    LockMode,
    RequestInfo,
    agents,
    lock_requests,
    locks,
    roll_call,
)

from .._access import Role
from .context import (
    BOARD,
    At,
    Body,
    Caller,
    Limit,
    Offset,
    OpenBoard,
    Place,
    Snapshot,
    Wait,
    needs,
    while_connected,
)
from .shapes import Counted, sliced

router = APIRouter(prefix=BOARD, tags=["agents"])


class Heartbeat(Body):
    role: str = Field(
        default="", max_length=200, description="It may claim the tasks for this role."
    )
    status: AgentState | None = Field(
        default=None, strict=False, description="Null leaves it as it is."
    )
    current_operation: str = Field(default="", description="What it does, or why it cannot.")


class Locking(Body):
    resource_type: str = Field(examples=["file"])
    resource_id: str = Field(examples=["src/app.py"])
    mode: LockMode = Field(default=LockMode.WRITE, strict=False)
    wait: Wait = 0


@router.get("/agents")
async def list_agents(
    board: OpenBoard, view: Snapshot, at: At = None, offset: Offset = 0, limit: Limit = 100
) -> Counted[AgentInfo]:
    """List the agents with what they hold and wait for, and then those lately declared dead."""
    present = await roll_call(board) if at is None else agents(view)
    return sliced(view, present, offset, limit, lambda agent: agent)


@router.put("/agent", status_code=204, **needs(Role.AGENT, AgentStatus))
async def join(served: Place, who: Caller, body: Heartbeat = Heartbeat()) -> None:  # noqa: B008
    """Join the board under the token's name. Repeat it as a heartbeat, or to give a status."""
    guests = await served.guests()
    await guests.join(who.name, role=body.role)
    async with guests.acting(who.name) as agent:
        match body.status:
            case AgentState.WORKING:
                await agent.working(body.current_operation)
            case AgentState.BLOCKED:
                await agent.blocked(body.current_operation)
            case AgentState.ERROR:
                await agent.error(body.current_operation)
            case AgentState.IDLE:
                await agent.idle()


@router.delete("/agent", status_code=204, **needs(Role.AGENT, AgentStatus))
async def leave(served: Place, who: Caller) -> None:
    """Leave the board, which frees the caller's locks and tasks."""
    await (await served.guests()).leave(who.name)


@router.get("/locks")
async def list_locks(view: Snapshot, offset: Offset = 0, limit: Limit = 100) -> Counted[LockInfo]:
    """List the locks that are held, oldest first."""
    return sliced(view, locks(view), offset, limit, lambda lock: lock)


@router.get("/lock-requests")
async def list_lock_requests(
    view: Snapshot, offset: Offset = 0, limit: Limit = 100
) -> Counted[RequestInfo]:
    """List who waits for which lock, in the order of the queue."""
    return sliced(view, lock_requests(view), offset, limit, lambda request: request)


@router.post("/locks", status_code=201, **needs(Role.AGENT, Lock))
async def take_lock(request: Request, served: Place, who: Caller, body: Locking) -> LockInfo:
    """Take a lock, or hear who holds it. Asking again for one that you hold gives the same."""
    async with (await served.guests()).acting(who.name) as agent:
        asking = agent.lock(body.resource_type, body.resource_id, body.mode, wait=body.wait)
        return (await while_connected(request, asking)).info


@router.delete("/locks/{entry}", status_code=204, **needs(Role.AGENT, Lock))
async def release_lock(served: Place, who: Caller, entry: str) -> None:
    """Release a lock of your own, named by its `entry`. A human may break anyone's."""
    board = served.board
    lock = next((one for one in locks(await board.refresh()) if one.entry == entry), None)
    if lock is None:
        raise Fenced("That lock is not held, so work done under it may not have been protected.")
    if who.role is Role.HUMAN and lock.holder != who.name:
        await board.retract(lock.entry, "broken", author=who.name)
        return
    async with (await served.guests()).acting(who.name) as agent:
        await agent.unlock(lock.resource_type, lock.resource_id, fence=lock.fence)
