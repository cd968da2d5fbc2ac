"""Calling async code from threads."""

import asyncio
import re
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

Errands = SimpleQueue[Callable[[], None] | None]

_CLOSED = "The board has been closed."
_UNWINDING_SECONDS = 5.0


def needs_selector_loop(*locations: object) -> bool:
    """Say whether the default event loop will not do: psycopg refuses the one on Windows.

    The selector loop cannot start subprocesses there, so it is chosen only for PostgreSQL.
    """
    windows = sys.platform.startswith("win")
    return windows and any(re.search(r"(?i)postgres(ql)?://", str(one)) for one in locations)


class Portal:
    """An event loop in a thread of its own, which other threads call into."""

    def __init__(self, location: object = None) -> None:
        self.exits = AsyncExitStack()
        self.closed = False
        self._lock = threading.RLock()  # A finalizer may call `stop` at any moment.
        selector = needs_selector_loop(location)
        self._loop = asyncio.SelectorEventLoop() if selector else asyncio.new_event_loop()
        self._stopped = asyncio.Event()
        self._calls: set[asyncio.Task[Any]] = set()
        self._ended: Future[None] = Future()
        self._thread = threading.Thread(target=self._main, name="moot-board", daemon=True)
        self._thread.start()

    @property
    def inside(self) -> bool:
        return threading.current_thread() is self._thread

    def _main(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.run(self._serve())
            except BaseException as error:
                self._ended.set_exception(error)
            else:
                self._ended.set_result(None)

    async def _serve(self) -> None:
        async with self.exits:
            await self._stopped.wait()
            await asyncio.gather(
                *[task for task in self._calls if task.cancel()], return_exceptions=True
            )

    def call(self, fn: Callable[[], Awaitable[T]], errands: Errands | None = None) -> T:
        """Await `fn()` on the loop. Meanwhile this thread does what is put in `errands`."""
        self._check_thread()
        inbox = errands or Errands()
        started: list[asyncio.Task[T]] = []
        over: Future[None] = Future()

        async def call() -> T:
            return await fn()

        def start() -> None:
            started.append(task := self._loop.create_task(call()))
            self._calls.add(task)
            task.add_done_callback(finish)

        def finish(task: asyncio.Task[T]) -> None:
            self._calls.discard(task)
            over.set_result(None)
            inbox.put(None)

        if not self._send(start):
            raise RuntimeError(_CLOSED)
        try:
            while errand := inbox.get():
                errand()
        except BaseException:
            if self._send(lambda: started[0].cancel()):
                wait([over], _UNWINDING_SECONDS)
            raise
        if started[0].cancelled():
            raise RuntimeError(_CLOSED)
        return started[0].result()

    def _send(self, action: Callable[[], object]) -> bool:
        with self._lock:
            if not self.closed:
                self._loop.call_soon_threadsafe(action)
            return not self.closed

    def _check_thread(self) -> None:
        if self.inside:
            raise RuntimeError(
                "This code runs on the board's own event loop, so a blocking call would never "
                "return. In a source, write through the turn, or make the source a plain def."
            )

    def stop(self) -> None:
        with self._lock:
            self._send(self._stopped.set)
            self.closed = True

    def close(self) -> None:
        self._check_thread()
        self.stop()
        self._ended.result()


def once(fn: Callable[[], Awaitable[T]], location: object = None) -> T:
    """Await `fn()` on a loop that is made for it, and suits the store that it uses."""
    portal = Portal(location)
    try:
        return portal.call(fn)
    finally:
        portal.stop()
