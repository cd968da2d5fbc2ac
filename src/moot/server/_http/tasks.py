"""The task graph. A task's id may be any text, so it travels in the body or the query."""

from itertools import islice
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, JsonValue

from moot import Board, View
from moot.coordination import (
    Claim,
    Explanation,
    Operator,
    Pause,
    Task,
    TaskGraph,
    TaskInfo,
    TaskResult,
    TaskStatus,
    paused,
)

from .._access import Role
from .._problems import not_found
from .._writing import operator
from .context import (
    BOARD,
    Body,
    Caller,
    Limit,
    Offset,
    OpenBoard,
    Place,
    Snapshot,
    Wait,
    fitting,
    needs,
    while_connected,
)
from .shapes import Counted

router = APIRouter(prefix=BOARD, tags=["tasks"])


class TaskList(Counted[TaskInfo]):
    counts: dict[TaskStatus, int]
    pause: Pause | None


class TaskDetail(BaseModel):
    task: TaskInfo
    why: Explanation = Field(description="Why it has not started.")
    impact: list[str] = Field(description="What cancelling it would take with it.")


class Plan(Body):
    tasks: list[Task] = Field(examples=[[{"id": "build"}, {"id": "test", "depends_on": ["build"]}]])
    replace: bool = Field(default=False, description="Define anew a task that has not started.")


class Claiming(Body):
    task: str | None = Field(
        default=None, description="Null takes the first ready one for your role."
    )
    wait: Wait = 0


class Named(Body):
    task: str


class Ending(Named):
    status: Literal["Done", "Failed", "Ready"] = Field("Done", description="Ready hands it back.")
    result: JsonValue = Field(default=None, description="Kept if it is done.")
    reason: str = Field(default="", description="Kept if it has failed.")


class Cancelling(Named):
    reason: str = ""


class Pausing(Body):
    reason: str = ""


def _graph(board: Board, view: View) -> TaskGraph:
    """The present graph is shared and kept up to date. One of the past has to be built."""
    return Operator(board).tasks() if view.position == board.view().position else TaskGraph(view)


@router.get("/tasks")
async def list_tasks(
    board: OpenBoard,
    view: Snapshot,
    status: TaskStatus | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> TaskList:
    """List the tasks in the order in which they were planned."""
    graph = _graph(board, view)
    counts = graph.counts()
    total = counts[status] if status else len(graph)
    ids = (id for id in graph if status is None or graph[id].status is status)
    items = fitting(graph[id] for id in islice(ids, min(offset, total), min(offset + limit, total)))
    end = offset + len(items)
    return TaskList(
        items=items,
        next=end if end < total else None,
        position=view.position,
        total=total,
        counts=counts,
        pause=paused(view),
    )


@router.get("/task")
async def read_task(board: OpenBoard, view: Snapshot, id: str) -> TaskDetail:
    """Return one task, why it has not started, and what depends on it."""
    graph = _graph(board, view)
    if id not in graph:
        raise not_found(f"There is no task with the id {id[:200]!r}.")
    return TaskDetail(task=graph[id], why=graph.why_waiting(id), impact=graph.impact(id))


@router.post("/tasks", status_code=201, **needs(Role.AGENT, Task))
async def plan_tasks(board: OpenBoard, who: Caller, body: Plan) -> list[str]:
    """Add tasks, all or none, and return the ids that were new. A cycle is refused."""
    return await operator(board, who).plan(*body.tasks, replace=body.replace)


@router.post("/tasks/claim", **needs(Role.AGENT, Claim))
async def claim_task(
    request: Request,
    served: Place,
    who: Caller,
    body: Claiming = Claiming(),  # noqa: B008
) -> TaskInfo | None:
    """Take a ready task, which no other agent then gets. Returns null if none is ready."""
    async with (await served.guests()).acting(who.name) as agent:
        return await while_connected(request, agent.claim(body.task, wait=body.wait))


@router.post("/tasks/end", status_code=204, **needs(Role.AGENT, TaskResult))
async def end_task(served: Place, who: Caller, body: Ending) -> None:
    """Finish a task that you hold, fail it, or hand it back."""
    async with (await served.guests()).acting(who.name) as agent:
        if body.status == "Done":
            await agent.finish(body.task, body.result)
        elif body.status == "Failed":
            await agent.fail(body.task, body.reason)
        else:
            await agent.abandon(body.task)


@router.post("/tasks/cancel", **needs(Role.AGENT, Task))
async def cancel_task(board: OpenBoard, who: Caller, body: Cancelling) -> list[str]:
    """Cancel a task with its children and dependents, and return their ids."""
    return await operator(board, who).cancel(body.task, body.reason)


@router.post("/tasks/reopen", **needs(Role.AGENT, Task))
async def reopen_task(board: OpenBoard, who: Caller, body: Named) -> list[str]:
    """Offer an ended task again, with those cancelled with it or built on it. Returns their ids."""
    return await operator(board, who).reopen(body.task)


@router.put("/pause", status_code=204, **needs(Role.HUMAN))
async def pause(board: OpenBoard, who: Caller, body: Pausing = Pausing()) -> None:  # noqa: B008
    """Stop tasks from being handed out."""
    await operator(board, who).pause(body.reason)


@router.delete("/pause", status_code=204, **needs(Role.HUMAN))
async def resume(board: OpenBoard, who: Caller) -> None:
    """Lift the pause."""
    await operator(board, who).resume()
