"""The tools for tasks, locks and messages. A method's docstring is what the model reads."""

import posixpath
import time
from contextlib import AsyncExitStack
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from moot import BadInput, Board
from moot._wire.names import choices
from moot.coordination import (
    Claim,
    Lock,
    LockMode,
    Message,
    MessageType,
    NotHolder,
    Operator,
    Task,
    TaskGraph,
    TaskResult,
    TaskStatus,
    agents,
    locks,
    messages,
    paused,
)

from .budget import clipped, fitting, listed
from .desk import Desk
from .shapes import Seconds, filled, picked

_FILE = "file"
_MOST_PATHS = 100
_MESSAGES = 5
_URGENCY = (TaskStatus.FAILED, TaskStatus.RUNNING, TaskStatus.READY, TaskStatus.WAITING)


class Work:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    @property
    def _board(self) -> Board:
        return self._desk.board

    async def status(self, task: str | None = None) -> Any:
        """Show who is here, the locks, the open tasks and your latest messages.

        Given a task's id, show that task, why it has not started, and what depends on it.
        """
        view, graph, me = self._board.view(), Operator(self._board).tasks(), self._desk.who.name
        if task is not None:
            why = graph.why_waiting(task).reason
            return self._task(graph, task) | {"why": why, "impact": graph.impact(task)}
        crew, held, share = agents(view), locks(view), self._desk.room // 5
        tasks = sorted(
            (one for one in graph.values() if one.status in _URGENCY),
            key=lambda one: _URGENCY.index(one.status),
        )
        said = reversed(messages(view, to=me, limit=_MESSAGES))
        crew_rows = (picked(one, "id", "role", "status", "task") for one in crew)
        lock_rows = (picked(one, "resource_id", "mode", "holder") for one in held)
        task_rows = (picked(one, "id", "title", "status", "agent", "depends_on") for one in tasks)
        return filled(
            {
                "you": me,
                "position": view.position,
                "paused": paused(view),
                "agents": listed(crew_rows, len(crew), share),
                "locks": listed(lock_rows, len(held), share),
                "task_counts": _counts(graph),
                "open_tasks": listed(task_rows, len(tasks), share),
                "messages": fitting((picked(m, "sender", "type", "payload") for m in said), share),
            }
        )

    async def plan(self, tasks: list[Task], replace: bool = False) -> Any:
        """Add tasks for anyone to claim, all or none. Repeating a plan does nothing.

        With `replace`, a task of yours that has not started may be defined anew.
        """
        return {"planned": await self._desk.planner().plan(*tasks, replace=replace)}

    async def replan(self, task: str, action: Literal["cancel", "reopen"], reason: str = "") -> Any:
        """Cancel a task with its children and dependents, or reopen one with the work built on it.

        You may cancel only tasks that you planned and nobody else runs.
        """
        planner = self._desk.planner()
        if action == "cancel":
            return {"cancelled": await planner.cancel(task, reason)}
        return {"reopened": await planner.reopen(task)}

    async def claim(self, task: str | None = None, wait: Seconds = 0) -> Any:
        """Take the next ready task, or a named one. Nobody else gets it. End it with `finish`."""
        agent = self._desk.agent(Claim)
        taken, graph = await agent.claim(task, wait=wait), agent.tasks()
        if taken:
            return self._task(graph, taken.id)
        if pause := paused(self._board.view()):
            return {"task": None, "paused": pause}
        told = {"task": None, "finished": graph.finished, "task_counts": _counts(graph)}
        roles = {one.role for one in graph.values() if one.role and one.status is TaskStatus.READY}
        return told | filled({"ready_for_other_roles": sorted(roles)})

    async def finish(
        self,
        task: str,
        result: Annotated[
            str, Field(description="What the next one should know, or why not.")
        ] = "",
        outcome: Literal["done", "failed", "handed_back"] = "done",
    ) -> Any:
        """End a task that you hold. Your locks stay until you `unlock`."""
        agent = self._desk.agent(TaskResult)
        if outcome == "done":
            await agent.finish(task, result or None)
        elif outcome == "failed":
            await agent.fail(task, result)
        else:
            await agent.abandon(task)
        return {"task": task, "status": agent.tasks()[task].status, "you_hold": self._own_files()}

    async def lock(
        self,
        paths: Annotated[
            list[str],
            Field(min_length=1, max_length=_MOST_PATHS, description="From the project's root."),
        ],
        mode: LockMode = LockMode.WRITE,
        wait: Seconds = 0,
    ) -> Any:
        """Lock files before you edit them, all or none. A refusal names the holder.

        Write keeps other writers out, Exclusive readers too, and Read only keeps Exclusive out.
        A folder's lock does not cover the files in it.
        """
        agent, deadline, fences = self._desk.agent(Lock), time.monotonic() + wait, {}
        async with AsyncExitStack() as taken:
            for path in sorted(set(map(_canonical, paths))):
                asking = agent.lock(_FILE, path, mode, wait=max(deadline - time.monotonic(), 0))
                fences[path] = (await taken.enter_async_context(asking)).fence
            taken.pop_all()
        return {"locked": [{"path": path, "fence": fence} for path, fence in fences.items()]}

    async def unlock(self, paths: list[str] | None = None) -> Any:
        """Release your locks on these files. Leave out `paths` to release all of them."""
        agent, own = self._desk.agent(Lock), self._own_files()
        wanted = own if paths is None else sorted(set(map(_canonical, paths)))
        if missing := sorted(set(wanted).difference(own)):
            raise NotHolder(f"You do not hold {missing!r}, so nothing was released. See `status`.")
        for path in wanted:
            await agent.unlock(_FILE, path)
        return {"released": wanted}

    async def send(
        self,
        payload: Annotated[JsonValue, Field(description="Text, or any JSON.")],
        to: Annotated[str | None, Field(description="An agent's id. Else, everyone.")] = None,
        type: MessageType = MessageType.PROGRESS_UPDATE,
    ) -> Any:
        """Leave a message, which arrives through `wait` and `status`. It is not private."""
        sent = {"id": await self._desk.agent(Message).send(type, payload, to=to)}
        present = [agent.id for agent in agents(self._board.view())]
        if to is None or to in present:
            return sent
        return sent | {
            "delivered": False,
            "warning": f"Unknown recipient: no agent named {to!r} is on the board. "
            f"{choices(to, present)} The message is kept in case that name joins.",
        }

    def _own_files(self) -> list[str]:
        held = self._board.view().find(Lock, holder=self._desk.who.name, resource_type=_FILE)
        return sorted({entry.value.resource_id for entry in held})

    def _task(self, graph: TaskGraph, id: str) -> dict[str, Any]:
        task, room = graph[id], self._desk.room
        needed = [one for one in task.depends_on if one in graph]
        rows = (picked(graph[one], "id", "status", "result") for one in needed)
        own = picked(task, "id", "title", "status", "agent", "role", "payload", "result", "reason")
        return {"task": clipped(own, room // 2), "depends_on": listed(rows, len(needed), room // 3)}


def _counts(graph: TaskGraph) -> dict[str, int]:
    return {status.value: number for status, number in graph.counts().items() if number}


def _canonical(path: str) -> str:
    """Two spellings of one file must be one lock, on any machine and in any checkout."""
    path = path.strip().replace("\\", "/")
    if not path or PureWindowsPath(path).anchor or path.startswith(("~/", "file://")):
        raise BadInput(f"Give a path from the project's root, like src/app.py, and not {path!r}.")
    if "*" in path:
        raise BadInput(f"Name each file. A pattern such as {path!r} would protect none of them.")
    return posixpath.normpath(path)
