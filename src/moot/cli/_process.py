"""Ending a process that runs the user's code: gently at a signal, and for certain soon after."""

import asyncio
import atexit
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from moot.cli._text import FAINT, WARNING, Page

T = TypeVar("T")

_UNWINDING_SECONDS = 3.0
_LINGERING_SECONDS = 2.0


class Shutdown:
    """The first signal sets `stop`. A second, or the end of `grace`, cancels the work."""

    def __init__(self, grace: float, errors: Page) -> None:
        self.stop = asyncio.Event()
        self.exit_code = 0
        """What a shell expects of a process that was ended by the signal."""
        self._grace, self._errors = grace, errors
        self._loop = asyncio.get_running_loop()
        self._work: asyncio.Future[Any] | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._heard)

    def _heard(self, number: int, _: object) -> None:
        """Not a handler of the loop's, which would never run while a source blocks the loop."""
        grace = 0.0 if self.exit_code else self._grace
        self.exit_code = self.exit_code or 128 + number
        _exit_within(grace + _UNWINDING_SECONDS, self.exit_code)
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._begin, grace)

    def _begin(self, grace: float) -> None:
        if grace and not self.stop.is_set():
            note = f"Work under way has {grace:g} s to finish. Press Ctrl-C to cut that short."
            self._errors.say(("Stopping. ", WARNING), (note, FAINT))
        self.stop.set()
        self._loop.call_later(grace, self._cancel)

    def _cancel(self) -> None:
        if self._work:
            self._work.cancel()

    async def guard(self, work: Awaitable[T]) -> T | None:
        """Return the result of the work, or None if it had to be cancelled."""
        self._work = asyncio.ensure_future(work)
        await asyncio.wait([self._work])
        return None if self._work.cancelled() else self._work.result()


def conduct(
    main: Callable[[Shutdown], Coroutine[Any, Any, int]], grace: float, errors: Page
) -> int:
    """Run `main` and return its exit code. A thread that hangs cannot keep the process alive."""

    async def start() -> int:
        return await main(Shutdown(grace, errors))

    logger = logging.getLogger("moot")
    if not logger.hasHandlers():
        logger.addHandler(_Warnings(errors))
    code = 2
    with asyncio.Runner() as runner:
        try:
            code = runner.run(start())
        finally:
            _exit_within(_LINGERING_SECONDS, code)
    return code


def _exit_within(seconds: float, code: int) -> None:
    """Python waits for every thread before its exit handlers run, and those are left in peace."""

    def leave() -> None:
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(code)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    atexit.register(timer.cancel)
    timer.start()


class _Warnings(logging.Handler):
    def __init__(self, errors: Page) -> None:
        super().__init__(logging.WARNING)
        self._errors = errors

    def emit(self, record: logging.LogRecord) -> None:
        self._errors.say(("warning: ", WARNING), record.getMessage())
