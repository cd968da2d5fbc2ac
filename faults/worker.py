"""One process of the campaign: a worker, and a client of each workload.

    python -m faults.worker NAME URL [BUG]

It reports on standard output, and goes on to its next stage at each line of standard input.
"""

import asyncio
import os
import random
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count

import msgspec

from faults import cases
from faults.bugs import BUGS
from faults.history import ACCOUNTS, PRESENCE_TIMEOUT, Operation, Report
from faults.workload import Transfer, Visit, contents, increment, settle
from moot import Board, Contended, Fenced, StoreUnavailable, work_all
from moot.coordination import Agent, LockConflict
from moot.types import Presence


def report(**news: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(Report(**news)) + b"\n")
    sys.stdout.buffer.flush()


class Clients:
    """Each makes one call at a time, and never repeats a call whose outcome is unknown."""

    def __init__(self, name: str, board: Board) -> None:
        self.name, self.board = name, board
        self.stopping = False
        self._numbers = count(1)

    async def run(self) -> None:
        await asyncio.gather(
            self._repeat(partial(self._call, "increment", self._increment), 0.2),
            self._repeat(partial(self._call, "transfer", self._transfer), 0.6),
            self._repeat(self._take_turns, 0.2),
            self._repeat(partial(cases.post_to_a_case, self.board.location, self._call), 3),
        )

    async def _repeat(self, step: Callable[[], Awaitable[None]], longest_pause: float) -> None:
        while not self.stopping:
            with suppress(StoreUnavailable, Fenced, Contended):
                await step()
            await asyncio.sleep(random.uniform(0, longest_pause))

    async def _call(self, kind: str, action: Callable[[str], Awaitable[int | None]]) -> None:
        # The monotonic clock is the machine's, so the times of all workers can be compared.
        operation = Operation(f"{self.name}.{next(self._numbers)}", kind, time.monotonic())
        report(operation=operation)
        result = await action(operation.id)
        report(operation=replace(operation, ended=time.monotonic(), result=result))

    async def _increment(self, operation: str) -> int:
        return await self.board.transact(partial(increment, operation))

    async def _transfer(self, operation: str) -> None:
        payer, payee = random.sample(ACCOUNTS, 2)
        amount = random.randint(1, 60)
        await self.board.post(
            Transfer(operation=operation, payer=payer, payee=payee, amount=amount)
        )

    async def _take_turns(self) -> None:
        """Live as one agent until it is declared dead, or loses the store."""
        name = f"{self.name}-agent-{next(self._numbers)}"
        async with Agent(self.board, name, timeout=PRESENCE_TIMEOUT) as agent:
            while not self.stopping:
                with suppress(LockConflict):
                    lock = await agent.lock("room", "only", "Write")
                    await self._call("visit", partial(self._visit, name, lock.fence))
                    await lock.release()
                await asyncio.sleep(random.uniform(0, 0.4))

    async def _visit(self, agent: str, fence: int, operation: str) -> int:
        number = self.board.view().count(Visit) + 1
        await asyncio.sleep(0.1)
        await self.board.post(Visit(operation=operation, fence=fence, number=number), author=agent)
        return number


async def main(name: str, url: str) -> None:
    stop = asyncio.Event()

    async def stage(reached: str) -> None:
        report(state=reached)
        if not await asyncio.to_thread(os.read, 0, 1):
            os._exit(1)  # The campaign has gone.

    async with Board(url) as board:
        clients = Clients(name, board)
        calling = asyncio.create_task(clients.run())
        working = asyncio.create_task(board.work(settle, stop=stop, timeout=PRESENCE_TIMEOUT))
        serving = asyncio.create_task(
            work_all(url, *cases.TEAM, where=cases.GLOB, stop=stop, timeout=PRESENCE_TIMEOUT)
        )
        for task in (calling, working, serving):
            task.add_done_callback(die_of_failure)
        await stage("working")
        clients.stopping = True
        await calling
        await stage("idle")
        await board.quiet()
        stop.set()
        await working
        await serving
        await stage("drained")
        # With no refresh, so that this shows what the board has followed by itself.
        while board.view().count(Presence):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        report(state="finished", ending=contents(board.view()))


def die_of_failure(task: asyncio.Task[object]) -> None:
    if not task.cancelled() and (error := task.exception()):
        sys.excepthook(type(error), error, error.__traceback__)
        os._exit(1)


if __name__ == "__main__":
    for bug in sys.argv[3:]:
        BUGS[bug].plant()
    asyncio.run(main(*sys.argv[1:3]))
