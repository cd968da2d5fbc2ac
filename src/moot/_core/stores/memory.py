"""A store that lasts as long as the process."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock

from moot._core.stores.port import Store
from moot._core.stores.wakeups import Wakeups


@dataclass
class _Log:
    trimmed: int = 0
    records: list[bytes] = field(default_factory=list)
    values: dict[str, bytes] = field(default_factory=dict)
    waiters: set[asyncio.Future[None]] = field(default_factory=set)

    @property
    def head(self) -> int:
        return self.trimmed + len(self.records)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


class MemoryStore(Store):
    """Keeps boards in memory. Event loops in several threads may share one."""

    def __init__(self) -> None:
        self._logs: defaultdict[str, _Log] = defaultdict(_Log)
        self._lock = Lock()
        self._wakeups: Wakeups | None = None

    async def append(self, board: str, position: int, record: bytes) -> bool:
        with self._lock:
            log = self._logs[board]
            if position != log.head + 1:
                return False
            log.records.append(record)
            while log.waiters:
                waiter = log.waiters.pop()
                waiter.get_loop().call_soon_threadsafe(_wake, waiter)
        if self._wakeups is not None:
            self._wakeups.publish_from_any_thread(board)
        return True

    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        with self._lock:
            log = self._logs[board]
            start = max(after - log.trimmed, 0)
            return list(enumerate(log.records[start : start + limit], log.trimmed + start + 1))

    async def head(self, board: str) -> int:
        with self._lock:
            return self._logs[board].head

    async def wait(self, board: str, after: int, timeout: float) -> None:
        waiter = asyncio.get_running_loop().create_future()
        with self._lock:
            log = self._logs[board]
            if log.head > after:
                return
            log.waiters.add(waiter)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await waiter
        finally:
            with self._lock:
                log.waiters.discard(waiter)

    async def trim(self, board: str, before: int) -> None:
        with self._lock:
            log = self._logs[board]
            count = max(before - 1 - log.trimmed, 0)
            del log.records[:count]
            log.trimmed += count

    async def put(self, board: str, key: str, value: bytes | None) -> None:
        with self._lock:
            if value is None:
                self._logs[board].values.pop(key, None)
            else:
                self._logs[board].values[key] = value

    async def get(self, board: str, key: str) -> bytes | None:
        with self._lock:
            return self._logs[board].values.get(key)

    async def boards(self) -> list[str]:
        with self._lock:
            return sorted(name for name, log in self._logs.items() if log.head)

    async def drop(self, board: str) -> None:
        with self._lock:
            self._logs.pop(board, None)

    def wakeups(self) -> AsyncGenerator[str | None]:
        with self._lock:
            if self._wakeups is None:
                self._wakeups = Wakeups()
        return self._wakeups.subscribe()


_labelled: dict[str, MemoryStore] = {}


def at(url: str) -> MemoryStore:
    """Give a new store for `memory://`, and the same one each time for `memory://label`."""
    label = url.partition("://")[2]
    return _labelled.setdefault(label, MemoryStore()) if label else MemoryStore()
