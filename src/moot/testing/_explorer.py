"""Running a team under many orders and crashes, to find the ones that change its outcome."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from random import Random
from typing import Any

from moot import Board, Result, Source, Store, View
from moot.testing._clock import VirtualClock, new_runner
from moot.testing._crashing import CrashingStore
from moot.testing._delays import Delays
from moot.testing._outcome import contents
from moot.testing._trials import Exploration, Trial, steps

_HORIZON = 366 * 86_400
"""Virtual seconds after which a run counts as hung."""
_ANOTHER_CRASH = 0.3


async def _run(board: Board, team: Sequence[Source]) -> Result:
    return await board.run(*team)


@dataclass(frozen=True, slots=True)
class _Record:
    trial: Trial
    order: int
    appends: int


@dataclass(frozen=True, slots=True)
class Explorer:
    """Runs a team in memory and in virtual time, with delays and crashes that a seed decides."""

    team: Sequence[Source] | Callable[[], Sequence[Source]]
    """The sources, or a function that makes them anew at each start and after each crash."""
    setup: Callable[[Board], Awaitable[object]]
    """Posts the input. It is called once in each trial, and never disturbed."""
    _: KW_ONLY
    run: Callable[[Board, Sequence[Source]], Awaitable[Result | None]] = _run
    """Runs the team, with your control, limits, deps or answers. Called again after a crash."""
    outcome: Callable[[View], Any] = contents
    """Gives what must be equal in every trial. By default, the live facts."""
    crashes: bool = True
    latency: float = 1.0
    """The longest delay, in virtual seconds."""

    def explore(self, trials: int = 100) -> Exploration:
        """Try the seeds from 1 to `trials`, and compare each with seed 0, which is undisturbed."""
        if trials < 1:
            raise ValueError(f"trials is 1 or more, not {trials!r}.")
        baseline = self._play(0, 0)
        expected = (baseline.trial.ending, baseline.trial.outcome)
        again = self._play(0, 0).trial
        if (again.ending, again.outcome) != expected:
            raise AssertionError(
                "Two undisturbed runs differ, so the team reads the real time, draws random "
                "numbers or keeps state off the board. Fix those, or leave them out with outcome=."
                f"\n{baseline.trial}\n{again}"
            )
        differences, orders, crashed = [], set(), 0
        for seed in range(1, trials + 1):
            record = self._play(seed, baseline.appends)
            orders.add(record.order)
            crashed += bool(record.trial.crashes) and seed <= 2 * baseline.appends
            if (record.trial.ending, record.trial.outcome) != expected:
                differences.append(record.trial)
        return Exploration(
            baseline.trial, tuple(differences), trials, len(orders), crashed, baseline.appends
        )

    def replay(self, seed: int) -> Trial:
        """Run one seed again: the same delays, the same crashes, and so the same steps."""
        baseline = self._play(0, 0)
        return (self._play(seed, baseline.appends) if seed else baseline).trial

    def _play(self, seed: int, boundaries: int) -> _Record:
        with new_runner() as runner:
            return runner.run(self._trial(seed, boundaries))

    def _crash_plan(self, seed: int, boundaries: int, random: Random) -> list[int | None]:
        """Give the appends that each life lasts. Even seeds take every boundary in turn."""
        lives: list[int | None] = []
        if self.crashes and seed and not seed % 2 and boundaries:
            points = Random(0).sample(range(boundaries), boundaries)
            lives.append(points[(seed // 2 - 1) % boundaries])
            while random.random() < _ANOTHER_CRASH:
                lives.append(random.randrange(boundaries))
        return [*lives, None]

    async def _trial(self, seed: int, boundaries: int) -> _Record:
        random, disk = Random(seed), Store.at("memory://")
        delays = Delays(random, self.latency if seed else 0)
        crashes: list[int] = []
        with VirtualClock() as clock:
            async with Board(disk, clock=clock) as board:
                await self.setup(board)
            for appends in self._crash_plan(seed, boundaries, random):
                store = CrashingStore(disk, delays.pauser(), appends)
                board = Board(store, clock=clock)
                ending, result = await self._life(board, delays, tolerant=bool(seed))
                if not store.dead:
                    break
                crashes.append(board.view().position)
            async with Board(disk, clock=clock) as board:
                view, (told, order) = board.view(), await steps(board, crashes)
        trial = Trial(seed, ending, self.outcome(view), tuple(crashes), told, result, view)
        return _Record(trial, order, store.appended)

    async def _life(
        self, board: Board, delays: Delays, *, tolerant: bool
    ) -> tuple[str, Result | None]:
        """Be one process, from its start to its end or its crash."""
        team = [*map(delays.slowed, self.team() if callable(self.team) else self.team)]
        horizon = asyncio.timeout(_HORIZON)
        try:
            async with board, horizon:
                result = await self.run(board, team)
        except Exception as error:
            if horizon.expired():
                return "hung", None
            if not tolerant:
                raise
            return f"{type(error).__name__}: {error}", None
        return (result.reason.value if isinstance(result, Result) else "returned"), result
