"""An agent: a member of the board that holds locks and tasks."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from pydantic import JsonValue

from moot import Board, Entry, Fact, Turn
from moot.coordination._errors import Conflict, NotHolder
from moot.coordination._facts import (
    AgentState,
    Claim,
    LockMode,
    LockRequest,
    Pause,
    Task,
    TaskResult,
    TaskStatus,
    checking,
)
from moot.coordination._graph import TaskInfo
from moot.coordination._locking import Keeper, Locking
from moot.coordination._member import Member
from moot.coordination._operator import planned
from moot.coordination._waiting import Patience, clear_up

_BEARING_ON_CLAIMS = (Task, Claim, TaskResult, Pause)


class Agent(Member):
    """An async context manager that keeps a heartbeat. What it holds is freed when it leaves.

    After `timeout` seconds without one, any open board declares it dead: its locks and tasks are
    released, and its writes are refused. A blocking call may last four times as long.
    """

    def __init__(self, board: Board, id: str, *, role: str = "", timeout: float = 30.0) -> None:
        super().__init__(board, id, role=role, timeout=timeout)
        self._keeper = Keeper(self)

    def lock(
        self,
        resource_type: str,
        resource_id: str,
        mode: LockMode | str = LockMode.WRITE,
        *,
        wait: bool | float = False,
    ) -> Locking:
        """Take a lock or raise `LockConflict`. Await this, or use it in `async with`.

        `wait` queues for it, indefinitely or for some seconds, and raises `Deadlock` if the holder
        is in turn waiting for this agent.
        """
        request = self._request(resource_type, resource_id, mode)
        return Locking(self._keeper.acquire(request, wait))

    async def unlock(
        self, resource_type: str, resource_id: str, *, fence: int | None = None
    ) -> None:
        """Release this agent's locks on a resource, or only the one with a fence."""
        self._request(resource_type, resource_id, LockMode.READ)
        await self._keeper.unlock(resource_type, resource_id, fence)

    async def claim(
        self, task: str | None = None, *, wait: bool | float = False
    ) -> TaskInfo | None:
        """Take the first ready task that suits this agent's role, or return None.

        Given an id, take that one or raise `Conflict` with the reason. `wait` waits for a task,
        indefinitely or for some seconds.
        """
        patience = Patience(self.board, wait, *_BEARING_ON_CLAIMS)
        return await self._claim(task, patience, lambda: patience.over)

    async def claims(self) -> AsyncIterator[TaskInfo]:
        """Claim task after task, until none is ready or running.

        On a board with no tasks yet, it waits for the first. It never waits while this agent still
        holds a task, since the others may be waiting for that one: the loop ends instead.
        """

        def enough() -> bool:
            return self.tasks().finished or bool(self.board.view().find(Claim, agent=self.id))

        patience = Patience(self.board, True, *_BEARING_ON_CLAIMS)
        while task := await self._claim(None, patience, enough):
            yield task

    async def finish(
        self, task: str, result: JsonValue = None, *, post: Iterable[Fact] = ()
    ) -> None:
        """Mark a claimed task done.

        The facts in `post` commit with the result, and are withdrawn if the task is reopened.
        """
        with checking():
            ending = TaskResult(task=task, status=TaskStatus.DONE, by=self.id, result=result)
        if isinstance(post, Fact):
            raise TypeError("Pass the facts in a list: post=[fact].")
        await self._end(task, ending, list(post))

    async def fail(self, task: str, reason: str) -> None:
        """Mark a claimed task failed. Its dependents wait until someone reopens it."""
        with checking():
            ending = TaskResult(task=task, status=TaskStatus.FAILED, by=self.id, reason=reason)
        await self._end(task, ending, [])

    async def abandon(self, task: str) -> None:
        """Offer a claimed task to the others."""
        await self._end(task, None, [])

    def _request(self, resource_type: str, resource_id: str, mode: LockMode | str) -> LockRequest:
        resource = {"resource_type": resource_type, "resource_id": resource_id}
        with checking():
            return LockRequest.model_validate({**resource, "agent": self.id, "mode": mode})

    async def _claim(
        self, wanted: str | None, patience: Patience, enough: Callable[[], bool]
    ) -> TaskInfo | None:
        await self.board.refresh()
        while True:
            position, refusal = self.board.view().position, None
            try:
                if taken := await self._try_to_take(wanted):
                    return self._describe(taken)
            except Conflict as error:
                refusal = error
            if enough():
                if refusal:
                    raise refusal
                return None
            await patience.change(position)

    async def _try_to_take(self, wanted: str | None) -> str | None:
        fresh: list[str] = []

        def take(turn: Turn[Any]) -> str | None:
            id = self._take(turn, wanted)
            fresh[:] = [id] if id and not turn.peek().get(Claim, id) else []
            return id

        try:
            return await self._decide(take)
        except asyncio.CancelledError:
            if fresh:
                await clear_up(self.abandon(fresh[0]))
            raise

    def _describe(self, task: str) -> TaskInfo:
        graph = self.tasks()
        return graph[graph._require(task)]

    def _take(self, turn: Turn[Any], wanted: str | None) -> str | None:
        pause = turn.get(Pause)
        id = self.tasks()._next(self.role) if wanted is None else wanted
        if id is None or (pause and wanted is None):
            return None
        # The graph only suggests. These reads are what the commit is checked against.
        entry, claim = planned(turn, id), turn.get(Claim, id)
        if claim and claim.value.agent == self.id:
            return id
        results = [turn.get(TaskResult, one) for one in entry.value.depends_on]
        ready = all(result and result.value.status is TaskStatus.DONE for result in results)
        if turn.get(TaskResult, id) or claim or pause or not ready:
            raise Conflict(f"Cannot claim {id!r}. {self.tasks().why_waiting(id).reason}")
        if entry.value.role not in (None, self.role):
            raise Conflict(f"Cannot claim {id!r}. It is for the role {entry.value.role!r}.")
        turn.post(Claim(task=id, agent=self.id), because=[self._presence, entry.id])
        self._say(
            turn, status=AgentState.WORKING, current_operation=entry.value.title or id, task=id
        )
        return id

    async def _end(self, id: str, ending: TaskResult | None, facts: list[Fact]) -> None:
        def end(turn: Turn[Any]) -> None:
            if self._said(turn).task == id:  # Even if the task turns out to have been taken away.
                self._say(turn, status=AgentState.IDLE, current_operation="", task=None)
            entry, claim = planned(turn, id), turn.get(Claim, id)
            if turn.get(TaskResult, id) or not claim or claim.value.agent != self.id:
                state = self.tasks()._phrase(id)
                raise NotHolder(f"{self.id!r} does not hold the task {id!r}: it {state}.")
            turn.retract(claim.id, reason=ending.status.lower() if ending else "abandoned")
            if ending:
                result = turn.post(ending, because=_grounds(turn, entry))
                for fact in facts:
                    turn.post(fact, because=[result])

        await self._decide(end)


def _grounds(turn: Turn[Any], task: Entry[Task]) -> list[str]:
    """A result is lasting, so these explain it without being able to pull it down."""
    results = (turn.get(TaskResult, id) for id in task.value.depends_on)
    return [task.id, *(result.id for result in results if result)]
