"""One visit to a board: see whether it has work, work until it has none, and record that.

Workers write to a board when they join and leave it, and each write makes the board look changed.
Two teams would wake each other for ever, so such records are told apart and do not count as news.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from moot._core.board.log import Log
from moot._core.board.replica import Replica
from moot._core.catalog import progress
from moot._core.catalog.summary import Summary, Visit, stored, summarize
from moot._core.facade import Board
from moot._core.model.records import Begin, Commit, Declare, Enlist, Post, Report, Retract
from moot._core.scheduler.result import Hold, Result
from moot._core.stores.port import Store

logger = logging.getLogger("moot.fleet")

Work = Callable[[Board, asyncio.Event, bool], Awaitable[Result]]
"""Works on a board until the event is set. The flag says whether to retry what is parked."""

_LINGER = 0.5
"""Seconds for which a board stays open after its last record."""
_BUSY_LINGER = 10.0
"""The same for a board that was last open less than this long ago, or is due again as soon."""
_CROWDED_LINGER = 0.1
_OPENING_AT_ONCE = 8
_MOST_CLOSED, _CLOSED_SECONDS = 512, 600.0
_CHECKPOINT_RECORDS = 256


def now() -> int:
    return int(time.time() * 1_000_000)


@dataclass(frozen=True, slots=True)
class TeamIds:
    """The names under which a worker's visits are recorded."""

    sources: frozenset[str]
    shared: str
    """For a board with nothing left. It holds for all whose sources declare the same."""
    exact: str
    """For a board with blocked work, which other limits or fact classes might get past."""


@dataclass(slots=True)
class _Closed:
    board: Board
    at: float


class Visitor:
    """`crowded` says whether other boards are waiting for this worker."""

    def __init__(
        self,
        store: Store,
        team: TeamIds,
        make_board: Callable[[str], Board],
        work: Work,
        crowded: Callable[[], bool],
    ) -> None:
        self._store, self._team, self._make_board = store, team, make_board
        self._work, self._crowded = work, crowded
        self._started = now()
        self._opening = asyncio.Semaphore(_OPENING_AT_ONCE)
        self._closed: OrderedDict[str, _Closed] = OrderedDict()
        """Boards that were worked on lately. One that is opened again folds only what is new."""

    def last_visit(self, summary: Summary | None) -> Visit | None:
        """Return this team's last visit, unless time or a restart has given the board work."""
        visit = self._latest(summary)
        if visit is None or (visit.due is not None and visit.due <= now()):
            return None
        return None if visit.blocked_at and visit.blocked_at < self._started else visit

    def _latest(self, summary: Summary | None) -> Visit | None:
        ids = self._team.shared, self._team.exact
        visits = filter(None, map(summary.visits.get, ids)) if summary else ()
        return max(visits, key=lambda visit: visit.head, default=None)

    async def visit(
        self, name: str, leave: asyncio.Event, report: Callable[[Result], None]
    ) -> Visit | None:
        """Work on a board if it needs it. Return None if it may still have work."""
        async with AsyncExitStack() as stack:
            async with self._opening:
                if leave.is_set():
                    return None
                summary = await stored(self._store, name)
                if visit := await self._still_done(name, summary):
                    return visit
                closed = self._closed.pop(name, None)
                board = closed.board if closed else self._make_board(name)
                await stack.enter_async_context(board)
            replica = board._replica
            if visit := await self._done_by_a_run(replica, summary):
                return visit
            logger.debug("Working on the board %r.", name)
            busy = closed is not None and time.monotonic() - closed.at < _BUSY_LINGER
            last = self._latest(summary)
            unpark = not (last and last.blocked_at and last.blocked_at >= self._started)
            idle = asyncio.create_task(self._until_idle(replica, leave, busy))
            stack.callback(idle.cancel)
            report(result := await self._work(board, leave, unpark))
            visit = await self._record(replica, result, *idle.result()) if idle.done() else None
            if replica.head - replica.checkpointed > _CHECKPOINT_RECORDS:
                await replica.save(fresh=True)
        if result.activations:
            self._closed[name] = _Closed(board, time.monotonic())
            self.forget_old()
        return visit

    def forget_old(self) -> None:
        oldest = time.monotonic() - _CLOSED_SECONDS
        while self._closed and (
            len(self._closed) > _MOST_CLOSED or next(iter(self._closed.values())).at < oldest
        ):
            self._closed.popitem(last=False)

    async def _still_done(self, name: str, summary: Summary | None) -> Visit | None:
        """Return the last visit if it still holds, having brought it up to the head of the log."""
        if summary is None or (visit := self.last_visit(summary)) is None:
            return None
        log, head = Log(self._store, name), visit.head
        workers = set(visit.workers)
        async for position, record in log.records(head):
            if record.parent != visit.record or not all(
                _is_bookkeeping(commit, workers) for commit in record.commits
            ):
                return None
            visit.head, visit.record = position, record.id
            summary.position = record.after + len(record.commits)
        if visit.head == head:
            return visit if await log.id_at(head) == visit.record else None
        summary.head, visit.workers = visit.head, tuple(workers)
        await summary.store(self._store, name)
        return visit

    async def _done_by_a_run(self, replica: Replica, earlier: Summary | None) -> Visit | None:
        """Record that this team has finished a board, if its log says so. Nothing is appended."""
        finished = progress.finished_team(replica.state)
        if finished is None or finished[0] != self._team.shared:
            return None
        async with replica.folding:
            summary = summarize(replica, earlier)
        visit = self.last_visit(summary)
        if visit and visit.head == summary.head:
            return visit if await summary.store(self._store, replica.log.name) else None
        return None

    async def _until_idle(
        self, replica: Replica, leave: asyncio.Event, busy: bool
    ) -> tuple[int, tuple[str, ...]]:
        """Set `leave` once nothing has happened for a while. Return the head and the workers."""
        head, since = replica.head, time.monotonic()
        while True:
            await asyncio.sleep(_CROWDED_LINGER if self._crowded() else _LINGER)
            if replica.head != head or replica.folding.locked():
                head, since = replica.head, time.monotonic()
                continue
            state, linger = replica.state, _CROWDED_LINGER
            if not self._crowded():
                due = progress.due(progress.last_report(state, self._team.sources))
                soon = due is not None and due < now() + _BUSY_LINGER * 1e6
                linger = _BUSY_LINGER if busy or soon else _LINGER
            if time.monotonic() - since >= linger and progress.can_sleep(state):
                leave.set()
                return head, progress.live_workers(state)

    async def _record(
        self, replica: Replica, result: Result, idle_at: int, present: tuple[str, ...]
    ) -> Visit | None:
        """Store the summary, with the visit if nothing came while the worker was leaving."""
        name, workers = replica.log.name, set(present)
        if any(undone.why is Hold.PENDING for undone in result.undone):
            return None
        earlier = await stored(self._store, name)
        async with replica.folding:
            summary = summarize(replica, earlier)
            report = progress.last_report(replica.state, self._team.sources)
            visit = summary.visit_now(replica, report)
        async for position, record in replica.log.records(idle_at):
            if position > summary.head:
                break
            if not all(_is_bookkeeping(commit, workers) for commit in record.commits):
                return None
        if progress.is_blocked(report):
            visit.blocked_at = now()
        summary.add_visit(self._team.exact if visit.blocked_at else self._team.shared, visit)
        return visit if await summary.store(self._store, name) else None


def _is_bookkeeping(commit: Commit, workers: set[str]) -> bool:
    """Say whether a commit only records workers coming and going. `workers` follows along."""
    for op in commit.ops:
        if isinstance(op, Post):
            if op.type != progress.PRESENCE or not commit.author.startswith("worker "):
                return False
            workers.add(op.id)
        elif isinstance(op, Retract) and op.id in workers:
            workers.remove(op.id)
        elif not isinstance(op, Declare | Enlist | Begin | Report):
            return False
    return True
