"""Workers in processes of their own."""

import asyncio
import signal

from moot import Board, Eager
from moot.types import Presence
from tests.forks import FORKS
from tests.workers.team import until

PATIENT, HASTY = 30, 1
"""Timeouts, for tests in which no worker dies and for those in which one does."""


def _work(url, sources, options):
    async def main():
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with Board(url) as board:
            await board.work(*sources, stop=stop, **options)

    asyncio.run(main())


class Workers:
    def __init__(self, url, board, desk):
        self._url, self._board, self._desk = url, board, desk
        self._started = []

    def launch(self, *sources, concurrency=1, timeout=PATIENT, **options):
        options |= {"control": Eager(concurrency), "timeout": timeout, "deps": self._desk}
        process = FORKS.Process(target=_work, args=(self._url, sources, options))
        process.start()
        self._started.append(process)
        return process

    async def start(self, count, *sources, **options):
        """Launch some workers, and wait until the board knows them all."""
        processes = [self.launch(*sources, **options) for _ in range(count)]
        await until(lambda: all(map(self.presence, processes)))
        return processes

    def presence(self, process):
        present = self._board.view().all(Presence)
        return next((one.id for one in present if f":{process.pid} " in one.value.name), None)

    def kill_all(self):
        for process in self._started:
            process.kill()
            process.join()
