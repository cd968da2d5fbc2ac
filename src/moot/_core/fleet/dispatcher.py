"""Finding the boards that have work for this worker, and deciding when each is visited.

Wake-ups from the store bring most of them at once. A sweep at every poll finds the rest: it lists
the boards whose labels do not say that this team is done, and those that are due.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from moot._core.catalog import scan
from moot._core.catalog.summary import decode
from moot._core.errors import BoardGone, NoSuchBoard, StoreError, StoreUnavailable
from moot._core.facade import Board
from moot._core.fleet.roster import Roster
from moot._core.fleet.visits import TeamIds, Visitor, Work, now
from moot._core.scheduler.result import Result
from moot._core.stores.port import Store, SummaryRow

logger = logging.getLogger("moot.fleet")

MOST_OPEN = 512
_MOST_RESULTS = 1000
_MOST_FAILURES = 100
_MOST_QUEUED = 10_000
_PAGE, _UNINDEXED_PAGE = 256, 16
_TURN_SECONDS = 10.0
"""While others wait, a board that is never idle gives way after this long."""
_LONGEST_PAUSE = 300.0
_DUE = "due"
"""Stands for the boards that are due, among the labels that a sweep goes through."""


@dataclass(slots=True)
class _Open:
    since: float
    task: asyncio.Task[None] = field(init=False)
    leave: asyncio.Event = field(default_factory=asyncio.Event)
    written: bool = False
    """The board was written to while the worker was leaving, or looking whether it had work."""


class Dispatcher:
    """Queues the boards that may have work, and keeps at most `most_open` of them open."""

    def __init__(
        self,
        store: Store,
        team: TeamIds,
        where: str | Callable[[str], object],
        make_board: Callable[[str], Board],
        work: Work,
        *,
        poll: float,
        timeout: float,
        most_open: int,
    ) -> None:
        self._store, self._team, self._poll, self._most_open = store, team, poll, most_open
        glob = where if isinstance(where, str) else None
        self._where, self._prefix = where, scan.prefix_of(glob or "")
        self._roster = Roster(store, team.exact, glob, timeout)
        self._visitor = Visitor(store, team, make_board, work, lambda: bool(self._queue))
        self._loop = asyncio.get_running_loop()
        self._open: dict[str, _Open] = {}
        self._queue: dict[str, None] = {}
        self._room = asyncio.Event()
        self._alarms: dict[str, asyncio.TimerHandle] = {}
        self._pauses: dict[str, float] = {}
        """For each board whose last visit failed, how long it was left alone."""
        self._cursors: dict[str | None, str] = {}
        self._sweep_all = asyncio.Event()
        self._indexed = self._stopping = False
        self._results: dict[str, Result] = {}

    async def serve(self, stop: asyncio.Event) -> dict[str, Result]:
        await self._beat()
        wakeups = self._store.wakeups()
        jobs = [stop.wait(), self._keep_beating(), self._keep_sweeping(wakeups is not None)]
        jobs += [self._hear(wakeups)] if wakeups else []
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            await self._stop(tasks)
            for one in self._open.values():
                one.leave.set()
            await asyncio.gather(*(one.task for one in self._open.values()))
        finally:
            await self._stop([*tasks, *(one.task for one in self._open.values())])
        return dict(sorted(self._results.items()))

    async def _stop(self, tasks: list[asyncio.Task[Any]]) -> None:
        """Start no more visits, and let other workers take the boards while this one drains."""
        first, self._stopping = not self._stopping, True
        for alarm in self._alarms.values():
            alarm.cancel()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        if first:
            with suppress(StoreError):
                await self._roster.leave()

    # Finding boards.

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(self._roster.interval())
            await self._beat()
            self._visitor.forget_old()
            overdue = self._loop.time() - _TURN_SECONDS
            turns = min(len(self._queue), self._most_open // 8 + 1)
            for one in list(self._open.values())[:turns]:
                if one.since < overdue:
                    one.leave.set()

    async def _beat(self) -> None:
        with suppress(StoreUnavailable):  # The sweep reports an outage.
            if await self._roster.beat():
                self._sweep_all.set()
                for name, one in self._open.items():
                    if not self._is_mine(name):
                        one.leave.set()

    async def _hear(self, wakeups: AsyncGenerator[str | None]) -> None:
        async with aclosing(wakeups):
            async for name in wakeups:
                if name is None:
                    self._sweep_all.set()
                elif name in self._open:
                    self._open[name].written = True
                else:
                    self._wake(name)
        await asyncio.Event().wait()

    async def _keep_sweeping(self, has_wakeups: bool) -> None:
        failing = False
        self._sweep_all.set()
        while True:
            whole = self._sweep_all.is_set()
            self._sweep_all.clear()
            try:
                await self._sweep(whole, has_wakeups)
                failing = False
            except StoreUnavailable as error:
                level = logging.DEBUG if failing else logging.WARNING
                logger.log(level, "%s Boards will be looked for again.", error)
                failing = True
                await asyncio.sleep(self._poll)
                self._sweep_all.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._poll):
                    await self._sweep_all.wait()

    async def _sweep(self, whole: bool, has_wakeups: bool) -> None:
        """Unless `whole`, stop at each label's first page that has nothing for this worker.

        The next sweep goes on from there. So the boards of other teams, which stay listed for
        good, cost a page at each poll however many they are.
        """
        labels = await self._store.labels()
        self._indexed = labels is not None
        lists: list[str | None] = [None]
        if labels is not None:
            done = {self._team.shared} if whole else {self._team.shared, self._team.exact}
            lists = [_DUE, *(label for label in labels if done.isdisjoint(label.split()))]
        thorough = whole or not has_wakeups
        size = _PAGE if labels is not None or thorough else _UNINDEXED_PAGE
        cursors, self._cursors = {} if thorough else self._cursors, {}
        for label in lists:
            start = cursors.get(label, self._prefix)
            while True:
                if label == _DUE:
                    rows = await self._store.summaries(start, size, due=self._horizon())
                else:
                    rows = await self._store.summaries(start, size, label=label)
                woken = [self._consider(row) for row in rows]
                if len(rows) < size or not rows[-1].board.startswith(self._prefix):
                    break
                start = scan.following(rows[-1].board)
                if not thorough and not any(woken):
                    self._cursors[label] = start
                    break
                await asyncio.sleep(0)
                while len(self._queue) > _PAGE:
                    self._room.clear()
                    await self._room.wait()

    def _consider(self, row: SummaryRow) -> bool:
        """Wake a board that may have work, or set its alarm. Say whether it needed either."""
        name = row.board
        if name in self._open or name in self._queue or not self._is_mine(name):
            return False
        visit = self._visitor.last_visit(decode(row.summary))
        if visit is None or visit.head != row.head:
            return self._wake(name)
        return name not in self._alarms and self._wake_when_due(name, visit.due)

    def _horizon(self) -> int:
        return now() + int(2e6 * self._poll)

    def _is_mine(self, name: str) -> bool:
        where = self._where
        accepted = fnmatchcase(name, where) if isinstance(where, str) else where(name)
        return bool(accepted) and self._roster.is_mine(name)

    # Visiting them.

    def _wake(self, name: str) -> bool:
        resting = name in self._pauses and name in self._alarms
        if resting or name in self._open or len(self._queue) >= _MOST_QUEUED:
            return False
        if not self._is_mine(name):
            return False
        self._queue[name] = None
        self._start_visits()
        return True

    def _wake_when_due(self, name: str, due: int | None) -> bool:
        # In a store with an index, a sweep finds a board again shortly before it is due.
        if due is None or (self._indexed and due > self._horizon()):
            return False
        self._set_alarm(name, (due - now()) / 1e6)
        return True

    def _set_alarm(self, name: str, seconds: float) -> None:
        def ring() -> None:
            del self._alarms[name]
            self._wake(name)

        if name in self._alarms:
            self._alarms[name].cancel()
        if not self._stopping:
            self._alarms[name] = self._loop.call_later(seconds, ring)

    def _start_visits(self) -> None:
        while self._queue and len(self._open) < self._most_open and not self._stopping:
            del self._queue[name := next(iter(self._queue))]
            one = self._open[name] = _Open(self._loop.time())
            one.task = asyncio.create_task(self._visit(name, one))
        self._room.set()

    async def _visit(self, name: str, one: _Open) -> None:
        again = False
        try:
            visit = await self._visitor.visit(name, one.leave, partial(self._add_result, name))
            self._pauses.pop(name, None)
            again = visit is None or one.written
            self._wake_when_due(name, visit.due if visit else None)
        except (BoardGone, NoSuchBoard) as gone:
            self._pauses.pop(name, None)
            again = isinstance(gone, BoardGone) or one.written  # Another may have its name now.
        except Exception as error:
            # An outage is no fault of the board's, so it earns no longer pause.
            longer = name in self._pauses and not isinstance(error, StoreUnavailable)
            pause = min(2 * self._pauses[name], _LONGEST_PAUSE) if longer else self._poll
            logger.warning("The board %r will be tried again in %g s: %s", name, pause, error)
            self._pauses[name] = pause
            self._set_alarm(name, pause)
        finally:
            del self._open[name]
        if again:
            self._wake(name)
        self._start_visits()

    def _add_result(self, name: str, result: Result) -> None:
        if earlier := self._results.pop(name, None):
            result = replace(
                result,
                activations=earlier.activations + result.activations,
                failures=(earlier.failures + result.failures)[-_MOST_FAILURES:],
                rounds=max(earlier.rounds, result.rounds),
                writes=earlier.writes + result.writes,
                refused=dict(Counter(earlier.refused) + Counter(result.refused)),
                tokens=earlier.tokens + result.tokens,
                usd=earlier.usd + result.usd,
            )
        self._results[name] = result
        if len(self._results) > _MOST_RESULTS:
            del self._results[next(iter(self._results))]
