"""Time that jumps to the next timer whenever there is nothing else to do.

The libraries that do this for asyncio either let real time pass while a thread works, which makes
a team with a plain source unrepeatable, or run the thread's work on the loop, where it can block.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from datetime import UTC, datetime, timedelta
from typing import Any, Self

_THREAD_PATIENCE = 2.0
"""Real seconds for which time stands still for a thread. After that it passes at its real pace."""
_FINEST = 1e-9
"""asyncio finds a timer due only if adding this to the time changes it."""


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        """Every trial starts at 0, so that its timers round alike on any machine."""
        return 0.0


def new_runner() -> asyncio.Runner:
    """Give one trial an event loop of its own."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.Runner(loop_factory=_Loop)
    raise RuntimeError("This check runs its own event loops. Call it from a plain def.")


class VirtualClock:
    """Inside `with VirtualClock() as clock:`, waiting on the running event loop takes no real time.

    Pass it as `Board(clock=clock)`, so that deadlines and the times of entries move along. It
    waits for threads but not for sockets, so use it with boards in memory or in SQLite.
    """

    def __init__(self, start: datetime = datetime(2030, 1, 1, tzinfo=UTC)) -> None:
        if start.utcoffset() is None:
            raise ValueError("The clock's start needs a time zone, such as tzinfo=UTC.")
        self._start, self._elapsed = start, 0.0
        self._loop: Any = None
        self._jobs: set[asyncio.Future[Any]] = set()
        self._held_until = 0.0
        self._sleepers: set[threading.Event] = set()

    @property
    def elapsed(self) -> float:
        """Seconds since the start."""
        return round(self._elapsed, 6)

    def __call__(self) -> float:
        """Give seconds since 1970, as `time.time` does."""
        return self._start.timestamp() + self._elapsed

    def now(self) -> datetime:
        """Return the current virtual time."""
        return self._start + timedelta(seconds=self._elapsed)

    def advance(self, seconds: float) -> None:
        """Jump ahead with nothing running meanwhile, as when a process is suspended."""
        if not 0 <= seconds < math.inf:
            raise ValueError(f"Time moves ahead by a finite number of seconds, not {seconds!r}.")
        self._elapsed += seconds

    def sleep(self, seconds: float) -> None:
        """Block a plain source's thread for virtual seconds, or until the clock is put away."""
        loop, alarm = self._loop, threading.Event()
        if loop is None:
            return
        if threading.get_ident() == self._thread:
            raise RuntimeError("This would block the event loop. Use `await asyncio.sleep()`.")
        loop.call_soon_threadsafe(self._doze, alarm, seconds)
        alarm.wait()

    def __enter__(self) -> Self:
        loop: Any = asyncio.get_running_loop()
        if not hasattr(loop, "_selector"):
            raise TypeError("A virtual clock needs one of asyncio's own event loops.")
        if self._loop is not None or "run_in_executor" in vars(loop):
            raise RuntimeError("A virtual clock is running already. Share it.")
        self._loop, self._thread = loop, threading.get_ident()
        self._origin = loop.time() - self._elapsed
        self._real_select, self._real_submit = loop._selector.select, loop.run_in_executor
        loop._selector.select, loop.run_in_executor = self._select, self._submit
        loop.time = lambda: self._origin + self._elapsed
        return self

    def __exit__(self, *_: object) -> None:
        loop, self._loop = self._loop, None
        lead = loop.time() - time.monotonic()
        loop.time = lambda: time.monotonic() + lead  # A loop's time never goes back.
        del loop._selector.select, loop.run_in_executor
        while self._sleepers:
            self._sleepers.pop().set()

    def _submit(
        self, executor: Executor | None, fn: Callable[..., Any], *arguments: Any
    ) -> asyncio.Future[Any]:
        job: asyncio.Future[Any] = self._real_submit(executor, fn, *arguments)
        self._jobs.add(job)
        self._held_until = time.monotonic() + _THREAD_PATIENCE
        job.add_done_callback(self._jobs.discard)
        # A thread outlives its caller's cancellation, and so must the count of threads.
        return asyncio.shield(job)

    def _doze(self, alarm: threading.Event, seconds: float) -> None:
        if self._loop is None:
            alarm.set()
            return
        self._sleepers.add(alarm)
        self._loop.call_later(seconds, self._rouse, alarm)

    def _rouse(self, alarm: threading.Event) -> None:
        self._sleepers.discard(alarm)
        self._held_until = time.monotonic() + _THREAD_PATIENCE
        alarm.set()

    def _select(self, timeout: float | None) -> Any:
        """Stand in for the loop's wait, whose `timeout` is the time until the next timer."""
        now = self._origin + self._elapsed
        if now + _FINEST == now:
            self._elapsed += math.ulp(now)
        if not timeout:
            return self._real_select(timeout)
        wait = 0.0
        if len(self._jobs) > len(self._sleepers):
            wait = max(timeout, self._held_until - time.monotonic())
        if not (events := self._real_select(wait)):
            self._elapsed += timeout
        return events
