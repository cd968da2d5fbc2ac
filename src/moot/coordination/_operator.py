"""Planning, cancelling, messages and the pause: the calls that need no heartbeat."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from pydantic import JsonValue, TypeAdapter

from moot import Board, Entry, MootError, Turn
from moot.coordination._errors import Conflict, Cycle, NotOwner, Unknown
from moot.coordination._facts import (
    Claim,
    Message,
    MessageType,
    Name,
    Pause,
    Task,
    TaskResult,
    TaskStatus,
    checking,
)
from moot.coordination._graph import TaskGraph, no_such_task
from moot.coordination._planning import admit

T = TypeVar("T")

_graphs: WeakKeyDictionary[Board, TaskGraph] = WeakKeyDictionary()
_NAME = TypeAdapter[str](Name)


class Operator:
    """Plans, cancels, sends and pauses under a name. It holds nothing, so it needs no heartbeat.

    A `restricted` one raises `NotOwner` rather than cancel, redefine or reopen others' work.
    The servers use that for an agent's token.
    """

    def __init__(self, board: Board, id: str = "user", *, restricted: bool = False) -> None:
        if not isinstance(board, Board):
            raise TypeError(
                f"Pass an open Board, as in `async with Board(url) as board:`, not {board!r:.80}."
            )
        self.board, self.id, self._restricted = board, id, restricted

    def tasks(self) -> TaskGraph:
        """Return this process's graph of the board's tasks, brought up to date. It is shared."""
        view = self.board.view()
        if self.board in _graphs:
            _graphs[self.board].update(view)
        else:
            _graphs[self.board] = TaskGraph(view)
        return _graphs[self.board]

    async def plan(self, *tasks: Task, replace: bool = False) -> list[str]:
        """Add tasks, all or none, and return the ids that were new. Repeating a plan does nothing.

        With `replace`, a task that has not started may be redefined.
        """

        def add(turn: Turn[Any]) -> list[str]:
            changed = admit(turn, tasks, replace, self.tasks()._mentioned)
            for task in changed:
                self._check_planner(turn, task.id, "redefine it")
            for task in changed:
                turn.post(task, because=())
            return [task.id for task in changed]

        return await self._decide(add)

    async def cancel(self, task: str, reason: str = "") -> list[str]:
        """Cancel a task and all in its `impact`, running or not, and return their ids."""
        with checking():
            ending = TaskResult(task=task, status=TaskStatus.CANCELLED, by=self.id, reason=reason)

        def end(turn: Turn[Any]) -> list[str]:
            turn.count(Task)  # A dependent that is planned meanwhile must be caught too.
            ids = [id for id in (task, *self.tasks().impact(task)) if not turn.get(TaskResult, id)]
            for id in ids:
                self._check_cancel(turn, id, "cancel it" if id == task else f"cancel {task!r}")
            for id in ids:
                if claim := turn.get(Claim, id):
                    turn.retract(claim.id, reason="cancelled")
                cause = None if id == task else task
                turn.post(ending.model_copy(update={"task": id, "cause": cause}), because=())
            return ids

        return await self._decide(end)

    async def reopen(self, task: str) -> list[str]:
        """Offer an ended task again, and return the ids of all the tasks that this reopens.

        Those are the tasks that were cancelled with it, and those that were started on its result.
        """

        def offer(turn: Turn[Any]) -> list[str]:
            own = turn.get(TaskResult, planned(turn, task).value.id)
            results = [*filter(None, [own]), *turn.find(TaskResult, cause=task)]
            if not results:
                raise Conflict(f"The task {task!r} has not ended.")
            for result in results:
                self._check_reopen(turn, result.value)
            work = {result.value.task: result.id for result in results}
            if own and own.value.status is TaskStatus.DONE:
                work |= self._built_on(turn, task)
            for id, entry in work.items():
                turn.retract(entry, reason="reopened" if id == task else f"reopened with {task!r}")
            return list(work)

        return await self._decide(offer)

    async def send(
        self, type: MessageType | str, payload: JsonValue = None, *, to: str | None = None
    ) -> str:
        """Leave a message for one agent or for all, and return its entry's id."""
        with checking():
            said = {"type": type, "sender": self.id, "to": to, "payload": payload}
            message = Message.model_validate(said)
        return await self._decide(lambda turn: turn.post(message, because=()))

    async def pause(self, reason: str = "") -> None:
        """Stop tasks from being handed out, until anyone calls `resume`."""
        with checking():
            pause = Pause(by=self.id, reason=reason)

        def begin(turn: Turn[Any]) -> None:
            _lift(turn)  # Replacing it would let `resume` uncover the earlier pause.
            turn.post(pause, because=())

        await self._decide(begin)

    async def resume(self) -> None:
        """Lift the pause, if there is one."""
        await self._decide(_lift)

    def _built_on(self, turn: Turn[Any], task: str) -> dict[str, str]:
        """Return the result or claim of each task that used this one's result, directly or not."""
        turn.count(Task)  # Retry if a dependent is planned meanwhile.
        graph, done = self.tasks(), [task]
        found: dict[str, str] = {}
        for id in (one for base in done for one in graph._dependents.get(base, ())):
            if id in found:
                continue
            if claim := turn.get(Claim, id):
                found[id] = claim.id
            elif (result := turn.get(TaskResult, id)) and not _cancelled(result.value):
                found[id] = result.id
                done.append(id)
        return found

    def _check_planner(self, turn: Turn[Any], id: str, action: str) -> None:
        if self._restricted and (entry := turn.get(Task, id)) and entry.author != self.id:
            raise _not_owner(f"{entry.author!r} planned the task {id!r}", action)

    def _check_cancel(self, turn: Turn[Any], id: str, action: str) -> None:
        self._check_planner(turn, id, action)
        if self._restricted and (claim := turn.get(Claim, id)) and claim.value.agent != self.id:
            raise _not_owner(f"{claim.value.agent!r} is running the task {id!r}", action)

    def _check_reopen(self, turn: Turn[Any], result: TaskResult) -> None:
        """Anyone may retry a failed task, and a planner may reject a finished one."""
        if not self._restricted or result.by == self.id or result.status is TaskStatus.FAILED:
            return
        if _cancelled(result):
            raise _not_owner(f"{result.by!r} cancelled the task {result.task!r}", "reopen it")
        self._check_planner(turn, result.task, "reopen it")

    async def _decide(self, fn: Callable[[Turn[Any]], T]) -> T:
        """Transact. A refusal counts only if what it read is still true, so it commits too.

        Whatever `fn` wrote before it refused is kept.
        """

        def attempt(turn: Turn[Any]) -> T | MootError:
            self._check_alive()
            try:
                return fn(turn)
            except (Conflict, Unknown, Cycle) as refusal:
                return refusal

        outcome = await self.board.transact(attempt, author=self.id)
        if isinstance(outcome, MootError):
            raise outcome
        return outcome

    def _check_alive(self) -> None:
        """An agent raises here once it may no longer write."""


def planned(turn: Turn[Any], id: str) -> Entry[Task]:
    with checking():
        entry = turn.get(Task, _NAME.validate_python(id))
    if entry is None:
        raise no_such_task(id)
    return entry


def _cancelled(result: TaskResult) -> bool:
    return result.status is TaskStatus.CANCELLED


def _not_owner(cause: str, action: str) -> NotOwner:
    return NotOwner(f"{cause}, so you may not {action}. Ask them, or a person.")


def _lift(turn: Turn[Any]) -> None:
    if pause := turn.get(Pause):
        turn.retract(pause.id, reason="lifted")
