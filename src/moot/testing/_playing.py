"""Playing one history on a board, and running the team afresh on what survives it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from moot import Board, Eager, Fact, Result, Source, StopReason, Store, View
from moot.testing._clock import VirtualClock
from moot.testing._delays import Delays
from moot.testing._histories import Step
from moot.testing._process import Process, Team
from moot.types import Control

HORIZON = 3600
"""Virtual seconds after which a team counts as hung."""
_LATENCY = 0.1
_AUTHOR = "user"


class Unfinished(Exception):
    """The team failed, hung or met a limit, so there is nothing to compare."""


@dataclass(frozen=True, slots=True)
class Setup:
    team: Team
    outcome: Callable[[View], Any]
    workers: int
    control: Control | None
    deps: Any


@dataclass(frozen=True, slots=True)
class Played:
    outcome: Any
    survivors: list[Fact]
    activations: int


async def fresh_outcome(setup: Setup, inputs: Sequence[Fact]) -> Any:
    team = setup.team() if callable(setup.team) else setup.team
    with VirtualClock() as clock:
        async with Board(clock=clock) as board, asyncio.timeout(HORIZON):
            await board.post_many(inputs, author=_AUTHOR)
            _check(await board.run(*team, control=Eager(mode="serial"), deps=setup.deps))
            return setup.outcome(board.view())


def _check(result: Result) -> None:
    if not result.finished and result.reason is not StopReason.NEEDS_HUMAN:
        parked = [one.traceback for one in result.failures if one.parked]
        raise Unfinished("\n".join([f"A run ended {result.reason}.", *parked[:1]]))


async def play(setup: Setup, steps: Sequence[Step], seed: str) -> Played:
    disk, delays = Store.at("memory://"), Delays(Random(seed), _LATENCY)
    with VirtualClock() as clock:
        processes = [Process(setup.team, disk, clock, delays) for _ in range(setup.workers or 1)]
        async with Board(disk, clock=clock) as board:
            player = _Player(setup, board, processes)
            try:
                async with asyncio.timeout(HORIZON):
                    await player.play(steps)
            finally:
                await player.close()
            view = await board.refresh()
            entries = filter(None, map(view.entry, dict.fromkeys(player.posts.values())))
            return Played(
                setup.outcome(view),
                [entry.value for entry in sorted(entries, key=lambda entry: entry.seq)],
                sum(one.activations for one in board.diagnose().sources),
            )


class _Player:
    """Makes the corrections from a process of its own, as a person would."""

    def __init__(self, setup: Setup, board: Board, processes: list[Process]) -> None:
        self._setup, self._board, self._processes = setup, board, processes
        self._workers: dict[int, asyncio.Task[Result]] = {}
        self.posts: dict[int, str] = {}
        """The entry that each post gave."""

    async def play(self, steps: Sequence[Step]) -> None:
        for number in range(self._setup.workers):
            self._start(number)
        for step in steps:
            await self._take(step)
        if self._workers:
            await self._finish_work()
        else:
            await self._run()

    async def _take(self, step: Step) -> None:
        board = self._board
        match step.action:
            case "post" if step.fact is not None:
                await self._post(step.post, step.fact)
            case "retract" if step.post in self.posts:
                await board.retract(self.posts[step.post], author=_AUTHOR)
            case "restore" if step.post in self.posts:
                await board.restore(self.posts[step.post], author=_AUTHOR)
            case "work":
                await (asyncio.sleep(step.seconds) if self._workers else self._run())
            case "compact":
                await board.compact()
            case "crash":
                self._processes[step.process].crash_after(step.commits)
            case "restart":
                await self._stop(step.process)
                if self._setup.workers:
                    self._start(step.process)

    async def _post(self, number: int, fact: Fact) -> None:
        """A fact whose key is taken replaces the live version."""
        view = await self._board.refresh()
        key = next((one.key for one in view.types().values() if one.cls is type(fact)), None)
        replaces = None
        if key is not None:
            fields = {name: getattr(fact, name) for name in key}
            same = view.find(type(fact), **fields) if key else view.all(type(fact))
            replaces = next((one.id for one in same if one.author == _AUTHOR), None)
        receipt = await self._board.post(fact, author=_AUTHOR, replaces=replaces)
        if receipt.id:
            self.posts[number] = receipt.id

    async def _run(self) -> None:
        async def run(board: Board, team: Sequence[Source]) -> Result:
            return await board.run(*team, control=self._setup.control, deps=self._setup.deps)

        _check(await self._processes[0].do(run))

    def _start(self, number: int) -> None:
        control: Any = self._setup.control

        async def work(board: Board, team: Sequence[Source]) -> Result:
            return await board.work(*team, control=control, deps=self._setup.deps)

        self._workers[number] = asyncio.create_task(self._processes[number].do(work))

    async def _finish_work(self) -> None:
        """Take `quiet` at its word: no run follows to put right what the workers left."""
        if not self.posts:
            return
        quiet = asyncio.create_task(self._board.quiet())
        try:
            await asyncio.wait([quiet, *self._workers.values()], return_when="FIRST_COMPLETED")
        finally:
            quiet.cancel()
            await asyncio.wait([quiet])
        for worker in filter(asyncio.Task.done, self._workers.values()):
            raise Unfinished(f"A worker ended {worker.result().reason}.")
        quiet.result()
        for failure in (one for s in self._board.diagnose().sources for one in s.parked):
            raise Unfinished(f"{failure.source} failed.\n{failure.traceback}")

    async def _stop(self, number: int) -> None:
        if worker := self._workers.pop(number, None):
            if not worker.cancelling():
                worker.cancel()
            await asyncio.gather(worker, return_exceptions=True)
        await self._processes[number].close()

    async def close(self) -> None:
        """Kill them all at once, so that none adds to what the board held at its end."""
        for process in self._processes:
            process.kill()
        for worker in self._workers.values():
            worker.cancel()
        for number in range(len(self._processes)):
            await self._stop(number)
