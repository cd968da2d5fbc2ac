"""Timeouts for activations."""

import asyncio
import math
from typing import Any


class Watchdog:
    """Cancels the tasks that pass their deadlines.

    `asyncio.timeout` makes and cancels a timer each time, which is a twentieth of the cost of a
    step. Nearly all deadlines are met, so this keeps one timer, for the earliest.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._deadlines: dict[asyncio.Task[Any], float] = {}
        self._overdue: set[asyncio.Task[Any]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._next = math.inf

    def watch(self, task: asyncio.Task[Any], seconds: float) -> None:
        """Set a task's deadline, in place of any that it had."""
        if task not in self._overdue:
            deadline = self._deadlines[task] = self._loop.time() + seconds
            if deadline < self._next:
                self._arm(deadline)

    def release(self, task: asyncio.Task[Any]) -> bool:
        """Stop watching a task, and say whether it had been cancelled for being late."""
        self._deadlines.pop(task, None)
        if task not in self._overdue:
            return False
        self._overdue.remove(task)
        task.uncancel()
        return True

    def close(self) -> None:
        self._arm(math.inf)

    def _arm(self, deadline: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._next = deadline
        self._timer = self._loop.call_at(deadline, self._look) if deadline < math.inf else None

    def _look(self) -> None:
        now = max(self._loop.time(), self._next)
        for task in [task for task, deadline in self._deadlines.items() if deadline <= now]:
            del self._deadlines[task]
            self._overdue.add(task)
            task.cancel()
        self._arm(min(self._deadlines.values(), default=math.inf))
