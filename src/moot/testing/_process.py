"""A stand-in for a process that holds a board, and starts again whenever it crashes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import TypeVar

from moot import Board, MootError, Source, Store
from moot.testing._clock import VirtualClock
from moot.testing._crashing import CrashingStore
from moot.testing._delays import Delays

T = TypeVar("T")

Team = Sequence[Source] | Callable[[], Sequence[Source]]


class Process:
    def __init__(self, team: Team, disk: Store, clock: VirtualClock, delays: Delays) -> None:
        self._team, self._disk, self._clock, self._delays = team, disk, clock, delays
        self._store = self._connect()
        self._opened: tuple[Board, list[Source]] | None = None
        self._exits = AsyncExitStack()

    def _connect(self) -> CrashingStore:
        return CrashingStore(self._disk, self._delays.pauser(), shared=True)

    def crash_after(self, commits: int) -> None:
        self._store.die_after(commits)

    def kill(self) -> None:
        self._store.died.set()

    async def do(self, job: Callable[[Board, Sequence[Source]], Awaitable[T]]) -> T:
        """Do a job to its end, from the start again after each crash."""
        while True:
            attempt = asyncio.create_task(self._attempt(job))
            death = asyncio.create_task(self._store.died.wait())
            try:
                await asyncio.wait([attempt, death], return_when=asyncio.FIRST_COMPLETED)
            finally:
                attempt.cancel()
                death.cancel()
                await asyncio.gather(attempt, death, return_exceptions=True)
            if not self._store.dead:
                return attempt.result()
            await self.close()

    async def _attempt(self, job: Callable[[Board, Sequence[Source]], Awaitable[T]]) -> T:
        if self._opened is None:
            board = await self._exits.enter_async_context(Board(self._store, clock=self._clock))
            team = self._team() if callable(self._team) else self._team
            self._opened = board, [*map(self._delays.slowed, team)]
        return await job(*self._opened)

    async def close(self) -> None:
        """Forget all that is not in the store."""
        with suppress(MootError):
            await self._exits.aclose()
        self._opened, self._store = None, self._connect()
