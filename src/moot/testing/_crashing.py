"""A store as one process sees it, until that process dies."""

import asyncio
from collections.abc import Awaitable, Callable

from moot import Store, StoreError


class Crash(StoreError):
    """The process has died, so nothing more of it reaches the store."""


class CrashingStore(Store):
    """Awaits `pause` before each append, and dies at the one that follows `appends` others.

    It is `shared` if other processes write to the same store.
    """

    def __init__(
        self,
        store: Store,
        pause: Callable[[], Awaitable[None]],
        appends: int | None = None,
        *,
        shared: bool = False,
    ) -> None:
        self._store, self._pause, self._last, self._shared = store, pause, appends, shared
        self.died = asyncio.Event()
        self.appended = 0

    def die_after(self, appends: int) -> None:
        self._last = self.appended + appends

    @property
    def dead(self) -> bool:
        return self.died.is_set()

    @property
    def _alive(self) -> Store:
        if self.dead:
            raise Crash("The test has crashed this process.")
        return self._store

    async def append(self, board: str, position: int, record: bytes) -> bool:
        await self._pause()
        if self.appended == self._last:
            self.died.set()
        won = await self._alive.append(board, position, record)
        self.appended += 1
        return won

    async def wait(self, board: str, after: int, timeout: float) -> None:
        """Polling where nobody else writes would keep a run that hangs busy for long."""
        await (self._store.wait(board, after, timeout) if self._shared else asyncio.Event().wait())

    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        return await self._alive.read(board, after, limit)

    async def head(self, board: str) -> int:
        return await self._alive.head(board)

    async def trim(self, board: str, before: int) -> None:
        await self._alive.trim(board, before)

    async def put(self, board: str, key: str, value: bytes | None) -> None:
        await self._alive.put(board, key, value)

    async def get(self, board: str, key: str) -> bytes | None:
        return await self._alive.get(board, key)

    async def boards(self) -> list[str]:
        return await self._alive.boards()

    async def drop(self, board: str) -> None:
        await self._alive.drop(board)
