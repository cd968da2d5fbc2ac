"""One worker for every board in a store."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from moot import BadInput, Board, Catalog, Eager, Limits, Result, Source, StoreUnavailable
from moot.types import Location, Tracer

logger = logging.getLogger("moot.fleet")

_OPENING_AT_ONCE = 8
_LONGEST_PAUSE = 300.0


async def work_all(
    url: Location,
    *sources: Source,
    where: Callable[[str], object] | None = None,
    concurrency: int = 64,
    control: Eager | None = None,
    limits: Limits | None = None,
    deps: Any = None,
    stop: asyncio.Event | None = None,
    timeout: float = 30.0,
    poll: float = 1.0,
    keep: int | None = None,
    tracer: Tracer | None = None,
) -> dict[str, Result]:
    """Do as `Board.work` does, on each board whose name passes `where`, new ones included.

    It looks for boards every `poll` seconds, and has at most `concurrency` activations under way
    on all of them together. `control` and `limits` apply to each board by itself. A board that
    fails is logged and tried again later. Once `stop` is set, it gives each board's result.
    """
    if url == "memory://":
        raise BadInput("Nobody else can add a board to memory://. Use a file, or memory://label.")
    if concurrency < 1 or not poll > 0:
        raise ValueError("concurrency is 1 or more, and poll is a number of seconds above 0.")
    slots, stop = asyncio.Semaphore(concurrency), stop or asyncio.Event()

    async def work(board: Board, stop: asyncio.Event) -> Result:
        return await board.work(
            *sources,
            control=control,
            limits=limits,
            deps=deps,
            stop=stop,
            timeout=timeout,
            slots=slots,
        )

    await _rehearse(work)
    fleet = _Fleet(partial(Board, url, create=False, keep=keep, tracer=tracer), work, stop, poll)
    async with Catalog(url, create=True):
        return await fleet.serve(url, where)


_Work = Callable[[Board, asyncio.Event], Awaitable[Result]]


async def _rehearse(work: _Work) -> None:
    """Make a team that cannot work fail now, and not once on every board. No source acts."""
    over = asyncio.Event()
    over.set()
    async with Board() as board:
        await work(board, over)


class _Fleet:
    def __init__(
        self, board: Callable[[str], Board], work: _Work, stop: asyncio.Event, poll: float
    ) -> None:
        self._board, self._work, self._stop, self._poll = board, work, stop, poll
        self._opening = asyncio.Semaphore(_OPENING_AT_ONCE)
        self._tasks: dict[str, asyncio.Task[Result | None]] = {}

    async def serve(
        self, url: Location, where: Callable[[str], object] | None
    ) -> dict[str, Result]:
        try:
            while not self._stop.is_set():
                try:
                    names = await Board.names(url)
                except StoreUnavailable as error:
                    logger.warning("%s New boards will be looked for again.", error)
                else:
                    await self._match({name for name in names if where is None or where(name)})
                await self._pause(self._poll)
            ended = {name: await task for name, task in sorted(self._tasks.items())}
            return {name: result for name, result in ended.items() if result}
        finally:
            await self._match(set())

    async def _match(self, names: set[str]) -> None:
        """Have a task for each of these boards, and for no other."""
        gone = [self._tasks.pop(name) for name in self._tasks.keys() - names]
        for task in gone:
            task.cancel()
        await asyncio.gather(*gone, return_exceptions=True)
        for name in sorted(names - self._tasks.keys()):
            self._tasks[name] = asyncio.create_task(self._persist(name))

    async def _persist(self, name: str) -> Result | None:
        pause, clock = self._poll, asyncio.get_running_loop().time
        while not self._stop.is_set():
            began = clock()
            try:
                return await self._attend(name)
            except Exception as error:
                if clock() - began > _LONGEST_PAUSE:
                    pause = self._poll
                logger.warning("The board %r will be tried again in %g s: %s", name, pause, error)
            await self._pause(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
        return None

    async def _attend(self, name: str) -> Result | None:
        async with AsyncExitStack() as stack:
            async with self._opening:
                if self._stop.is_set():
                    return None
                board = await stack.enter_async_context(self._board(name))
            logger.info("Working on the board %r.", name)
            return await self._work(board, self._stop)

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stop.wait()
