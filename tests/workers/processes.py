"""Workers in processes of their own."""

import asyncio
import signal

from moot import Board, Eager
from moot.types import Presence
from tests.forks import FORKS
from tests.workers.team import until

PATIENT = 120
"""A timeout that no test waits for, and that no busy machine reaches."""


def _work(url, sources, options):
    async def main():
        stop = asyncio.Event()

        def leave():
            stop.set()
            options["deps"].note("leave", 0)

        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, leave)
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

    async def declare_dead(self, process):
        """Do at once what the other workers do after a timeout's silence."""
        await self._board.refresh()
        await self._board.retract(self.presence(process), "no heartbeat", author="moot")

    def kill_all(self):
        for process in self._started:
            process.kill()
            process.join()
