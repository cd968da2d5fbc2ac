"""A compaction, a fork or a drop, in a process that is killed while it writes to the store."""

import asyncio
import signal
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from random import Random

from faults.history import Copy
from faults.workload import contents
from moot import Board, Catalog, Fact, NoSuchBoard, Store
from tests.forks import FORKS

_ORIGINAL, _COPY = "original", "copy"
_WRITES = ("append", "put", "trim", "create", "drop")
_WRITES_IN_A_COMPACTION = 8
_TRIES = 20


class Sheet(Fact):
    text: str


class Maintenance:
    def __init__(self, url: str, random: Random) -> None:
        self._url, self._random = url, random
        self._digest = ""
        self._keys: list[str] = []
        """The values that a copy of the original keeps beside its log."""

    async def compact(self) -> None:
        """Compact the board that the workers are using."""
        await self._interrupt("compact", self._random.randint(1, _WRITES_IN_A_COMPACTION), 0.002)

    async def fork(self) -> Copy:
        await self._reset(exists=False)
        await self._interrupt("fork", 1, 0.03)
        if self._url.startswith("nats"):
            # NATS clears up after a copy only ten minutes later, or when its name is dropped.
            found = await self._examine("fork")
            if not found.exists:
                await self._reset(exists=False)
        return await self._examine("fork")

    async def drop(self) -> Copy:
        await self._reset(exists=True)
        await self._interrupt("drop", 1, 0.01)
        return await self._examine("drop")

    async def _interrupt(self, job: str, write: int, longest: float) -> None:
        """Run a job until a kill falls inside it, sooner on each try."""
        for _ in range(_TRIES):
            delay = self._random.uniform(longest / 100, longest)
            process = FORKS.Process(target=_run, args=(job, self._url, write, delay))
            await asyncio.to_thread(process.start)
            await asyncio.to_thread(process.join)
            if process.exitcode == -signal.SIGALRM:
                await asyncio.sleep(0.2)  # Its last request may still be on the way.
                return
            if job != "compact":
                await self._reset(exists=job == "drop")
            write, longest = max(write - 1, 1), longest / 2
        raise RuntimeError(f"No kill fell inside a {job}. It last exited {process.exitcode}.")

    async def _reset(self, *, exists: bool) -> None:
        if not self._keys:
            await self._make_original()
        with suppress(NoSuchBoard):
            await Board.drop(self._url, _COPY)
        if exists:
            async with Catalog(self._url) as catalog:
                await catalog.fork(_ORIGINAL, _COPY)

    async def _make_original(self) -> None:
        store = Store.at(self._url)
        create = store.create

        async def note_keys(board: str, record: bytes, values: Mapping[str, bytes]) -> bool:
            self._keys = list(values)
            return await create(board, record, values)

        store.create = note_keys
        async with Board(store, _ORIGINAL) as board:
            for _ in range(20):
                await board.post(Sheet(text=self._random.randbytes(20_000).hex()))
            self._digest = contents(board.view()).digest
            await board.fork(_COPY)

    async def _examine(self, job: str) -> Copy:
        async with Board(store := Store.at(self._url), _COPY) as board:
            view = board.view()
            values = sum([await store.get(_COPY, key) is not None for key in self._keys])
            return Copy(job, view.position > 0, contents(view).digest == self._digest, values)


def _run(job: str, url: str, write: int, delay: float) -> None:
    """The alarm, which ends a process as SIGKILL does, is set when a chosen write begins."""
    store, writes = Store.at(url), count(1)

    def counting(method):
        def call(*arguments):
            if next(writes) == write:
                signal.setitimer(signal.ITIMER_REAL, max(delay, 1e-6))
            return method(*arguments)

        return call

    async def main() -> None:
        async with Catalog(store) as catalog:
            for name in _WRITES:
                setattr(store, name, counting(getattr(store, name)))
            if job == "compact":
                async with Board(store) as board:
                    await board.compact()
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    signal.signal(signal.SIGALRM, signal.SIG_IGN)
            else:
                await (
                    catalog.fork(_ORIGINAL, _COPY) if job == "fork" else Board.drop(store, _COPY)
                )
                signal.setitimer(signal.ITIMER_REAL, 0)

    asyncio.run(main())
