"""The three ways of working through an agenda."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop
from typing import Literal, get_args

from moot._core.model.records import Ending
from moot._core.scheduler import flow
from moot._core.scheduler.activation import Activation
from moot._core.scheduler.agenda import Rank
from moot._core.scheduler.duties import Goal
from moot._core.scheduler.eager import EagerTasks
from moot._core.scheduler.gate import Gate
from moot._core.scheduler.queues import SourceQueue
from moot._core.scheduler.result import Hold, StopReason
from moot._core.scheduler.runner import Run
from moot._core.sources.limits import Limits, check_positive
from moot._core.state.graph import NeedsArchive

Mode = Literal["optimistic", "serial", "disjoint", "single_writer"]


@dataclass(frozen=True, kw_only=True)
class Control(ABC):
    """The base of the drivers."""

    gate: Gate | None = None

    def _depth(self, limits: Limits) -> float:
        return math.inf

    @abstractmethod
    async def _drive(self, run: Run) -> None: ...


@dataclass(frozen=True)
class Eager(Control):
    """Starts each activation when it is ready. A round is a step in a causal chain.

    `mode` says which may run together: any (`optimistic`), none (`serial`), those that write
    different regions (`disjoint`), or those of which neither writes what the other reads or writes
    (`single_writer`).
    """

    concurrency: int = 8
    mode: Mode = "optimistic"

    def __post_init__(self) -> None:
        check_positive(self, "concurrency")
        if self.mode not in get_args(Mode):
            raise ValueError(f"Eager: mode is one of {', '.join(get_args(Mode))}.")

    def _depth(self, limits: Limits) -> float:
        return limits.rounds

    async def _drive(self, run: Run) -> None:
        clash = None if self.mode in ("optimistic", "serial") else partial(self._clashes, run)
        await EagerTasks(run, 1 if self.mode == "serial" else self.concurrency, clash).drive()

    def _clashes(self, run: Run, queue: SourceQueue, others: Iterable[SourceQueue]) -> bool:
        state, mine = run.session.replica.state, queue.member
        for other in (one.member for one in others):
            if flow.feeds(state, mine.enlist.writes, other.enlist.writes):
                return True
            if self.mode == "single_writer" and (
                flow.feeds(state, mine.enlist.writes, other.readable)
                or flow.feeds(state, other.enlist.writes, mine.readable)
            ):
                return True
        return False


class _InRounds(Control):
    """Failed calls are tried again within their round, so that timing changes nothing."""

    rounds: int

    async def _drive(self, run: Run) -> None:
        usage, until = run.usage, run.plan.until
        patience = until.patience if isinstance(until, Goal) else math.inf
        number = silent = 0
        while True:
            await run.catch_up()
            now, queues = run.session.loop.time(), run.agenda.queues.values()
            try:
                if run.halt or not any(q.ready(now) and not usage.exhausted(q) for q in queues):
                    while run.agenda.pop(now):
                        pass
                    if not await run.lull():
                        return
                elif number >= min(self.rounds, run.plan.limits.rounds):
                    run.halt = StopReason.ROUND_BUDGET_EXHAUSTED
                elif silent >= patience:
                    run.halt = StopReason.STALLED
                else:
                    number = usage.rounds = run.agenda.clock = number + 1
                    writes, activations = usage.writes, usage.used.activations
                    await self._round(run, number)
                    silent = 0 if usage.writes > writes else silent
                    silent += usage.writes == writes and usage.used.activations > activations
            except NeedsArchive:
                await run.recover()
            finally:
                for activation in list(run.parts.running):
                    activation.abandon()

    @abstractmethod
    async def _round(self, run: Run, number: int) -> None: ...

    async def _see_through(self, run: Run, activation: Activation) -> None:
        """Commit an activation that has thought. Rethink it once if stale, and retry failures."""
        queue, loop, number = activation.queue, run.session.loop, activation.round
        await _commit(run, activation)
        again = activation.ending is Ending.STALE or run.parts.needs_archive
        calls = activation.calls if again else []
        while (calls or queue.retries) and not run.usage.exhausted(queue):
            if run.parts.needs_archive:
                await run.recover()
            if not calls:
                await asyncio.sleep(queue.retries[0][0] - loop.time())
                calls = [heappop(queue.retries)[2]]
            if calls := queue.take_again(calls):
                activation, calls = Activation(run.parts, queue, calls, number), []
                await activation.run(activation.think())
                await _commit(run, activation)


async def _commit(run: Run, activation: Activation) -> None:
    activation.commit()
    run.session.committer.wake()
    await run.wait_for_end(activation)


@dataclass(frozen=True)
class Rounds(_InRounds):
    """Acts in rounds. Their writes commit in order of rank, so that a run is repeatable."""

    rounds: int = 8
    per_round: int | None = 2
    """The most activations in a round."""
    per_source: int | None = 8
    """The most activations of one source in the run."""
    cooldown: int = 1
    """The rounds that a source sits out after acting."""
    gate: Gate | None = field(default=Gate(), kw_only=True)

    def __post_init__(self) -> None:
        check_positive(self, "rounds", "per_round", "per_source")
        check_positive(self, "cooldown", zero=True)

    async def _drive(self, run: Run) -> None:
        run.usage.per_source = self.per_source
        await super()._drive(run)

    async def _round(self, run: Run, number: int) -> None:
        chosen = await self._choose(run, number)
        async with asyncio.TaskGroup() as thinking:
            for activation in chosen:
                thinking.create_task(_think(activation))
        for activation in chosen:
            await self._see_through(run, activation)

    async def _choose(self, run: Run, number: int) -> list[Activation]:
        agenda, now = run.agenda, run.session.loop.time()
        ranks = {rank[2]: rank for rank in iter(lambda: agenda.pop(now), None)}
        for queue in agenda.queues.values():
            queue.stops[Hold.NOTHING_NEW] += queue not in ranks
        chosen, put_off, going = list[Activation](), list[Rank](), 0
        for queue, rank in ranks.items():
            hold = None
            if run.usage.exhausted(queue):
                hold = Hold.BUDGET
            elif queue.last_round and number - queue.last_round <= self.cooldown:
                hold = Hold.COOLDOWN
            elif queue.ready(now) and (calls := queue.take(everything=True)):
                chosen.append(activation := Activation(run.parts, queue, calls, number))
                await activation.run(activation.consider())
                if activation.going and going == self.per_round:
                    chosen.pop().withdraw()
                    hold = Hold.CAP
                elif activation.going:
                    going, queue.last_round = going + 1, number
            if hold:
                queue.stops[hold] += 1
                put_off.append(rank)
            queue.put_off = hold or Hold.PENDING
        agenda.keep(put_off)
        return chosen


async def _think(activation: Activation) -> None:
    await activation.run(activation.think())


@dataclass(frozen=True)
class RoundRobin(_InRounds):
    """Each source that has news takes its turn, in the order given, on a fresh snapshot."""

    rounds: int = 3

    def __post_init__(self) -> None:
        check_positive(self, "rounds")

    async def _round(self, run: Run, number: int) -> None:
        for queue in run.agenda.queues.values():
            await run.catch_up()
            if run.halt or not queue.ready(run.session.loop.time()):
                queue.stops[Hold.NOTHING_NEW] += not run.halt
            elif run.usage.exhausted(queue):
                queue.stops[Hold.BUDGET] += 1
            elif calls := queue.take(everything=True):
                activation = Activation(run.parts, queue, calls, number)
                await _think(activation)
                await self._see_through(run, activation)
