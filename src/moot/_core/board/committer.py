"""The one writer of a board in this process.

Drafts queue up, and as many as can go together are appended as one record, so that they share the
cost of a round trip and a sync. Normally a background task does the appending, and cancelling a
caller cannot leave a record half acknowledged. The scheduler's tasks are never cancelled, so they
may call `commit_next` themselves, which spares each step two trips through the event loop.
"""

import asyncio
import random
from collections import deque
from collections.abc import Callable
from contextvars import Context
from functools import partial

from moot._core.board.replica import Replica
from moot._core.errors import BadInput, StoreUnavailable
from moot._core.model.records import AnyOp
from moot._core.state.draft import CommitResult, Draft
from moot._core.state.graph import NeedsArchive
from moot._core.state.validation import Group

MAX_COMMIT_BYTES = 512 * 1024 * 1024
PATIENCE = 30.0
"""Seconds for which an unreachable store is tried before a write fails."""

_CROWDED = 2
"""So many lost races in a row mean that many processes are writing."""
_RACING_NAPS = 20

Done = Callable[[CommitResult | BaseException], None]
_Pending = tuple[Draft, Done]


class Committer:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._loop = asyncio.get_running_loop()
        self.queue: deque[_Pending] = deque()
        self._arrival: asyncio.Future[None] | None = None
        self._closing = False
        self._losses = 0
        self.deferred: dict[object, tuple[str, AnyOp]] = {}
        """Bookkeeping, with its author, that is not worth a record and goes in the next one."""
        self._task = self._loop.create_task(self._serve(), context=Context())

    def submit(self, draft: Draft) -> asyncio.Future[CommitResult]:
        """Commit a draft in the background."""
        future: asyncio.Future[CommitResult] = self._loop.create_future()
        self.enqueue(draft, partial(_settle, future))
        self.wake()
        return future

    def enqueue(self, draft: Draft, done: Done) -> None:
        """Queue a draft. The caller must see to it that `wake` or `commit_next` follows."""
        if self._replica.failure:
            raise self._replica.failure
        if self._closing:
            raise RuntimeError("The board is closing.")
        if draft.writes[1:2] and sum(len(w.raw) for w in draft.writes) > MAX_COMMIT_BYTES:
            raise BadInput(f"One commit holds at most {MAX_COMMIT_BYTES >> 20} MiB. Post in parts.")
        self.queue.append((draft, done))

    def wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    async def close(self) -> None:
        """Finish what is queued."""
        self._closing = True
        self.wake()
        await self._task

    async def _serve(self) -> None:
        replica = self._replica
        while self.queue or replica.committing or not self._closing:
            if self.queue and not replica.committing:
                await self.commit_next()
            else:
                self._arrival = self._loop.create_future()
                await self._arrival

    async def commit_next(self) -> None:
        """Try to append one record. Call this only while `replica.committing` is false."""
        replica = self._replica
        taken: list[_Pending] = []
        replica.committing = True
        try:
            results = await self._try_record(taken)
        except BaseException as error:
            # Whatever stopped these would stop those that waited behind them too.
            failed = [*taken, *self.queue]
            self.queue.clear()
            for _, done in failed:
                done(error)
            if isinstance(error, asyncio.CancelledError | GeneratorExit):
                raise
            return
        finally:
            replica.committing = False
            if self.queue or self._closing:
                self.wake()
        if results is None:
            self.queue.extendleft(reversed(taken))
            self.wake()
            self._losses += 1
            if self._losses >= _CROWDED:
                replica.racing = _RACING_NAPS
        else:
            self._losses = 0
            for (_, done), result in zip(taken, results, strict=True):
                done(result)

    async def _try_record(self, taken: list[_Pending]) -> list[CommitResult | Exception] | None:
        """Return what became of each draft taken, or None if they have to be judged again."""
        replica, queue = self._replica, self.queue
        if replica.rebuilding:
            async with replica.folding:
                pass
        if replica.failure:
            raise replica.failure
        head, parent, after = replica.head, replica.last_id, replica.state.position
        group = Group(replica.state, replica.log.name, replica.now())
        deferred = dict(self.deferred) if self.deferred else None
        if deferred:
            group.defer(deferred.values())
        results: list[CommitResult | Exception] = []
        while queue and (not taken or group.admits(queue[0][0])):
            taken.append(queue.popleft())
            try:
                results.append(group.add(taken[-1][0]))
            except NeedsArchive:
                await replica.thaw()
                return None
            except Exception as error:
                results.append(error)
        if not await self._append(group, head, parent, after):
            return None
        for key in deferred or ():
            self.deferred.pop(key, None)
        return results

    async def _append(self, group: Group, head: int, parent: str, after: int) -> bool:
        """Say whether the group was judged at the head of the log, and is now in it."""
        replica, log = self._replica, self._replica.log
        record, data, doubtful = None, b"", replica.in_doubt()
        deadline, pause = 0.0, 0.02
        while True:
            try:
                if doubtful:
                    await replica.verify()
                if group.commits:
                    if record is None:
                        record, data = await log.seal(group.commits, parent, after)
                    # After a doubt the same bytes go to the same position, so they land only once.
                    if await log.store.append(log.name, head + 1, data):
                        streak = replica.own_streak
                        await replica.absorb([(head + 1, record)])
                        replica.own_streak = streak + 1
                        return True
                    if self._losses:
                        await asyncio.sleep(random.uniform(0, _backoff(self._losses)))
                # Even a refusal holds only if nothing came that this process had yet to read.
                records = await log.read(head)
                if record and not records:
                    await replica.verify()
                    raise StoreUnavailable("The store refused an append at the end of its log.")
                await replica.absorb(records)
                return not records or (record is not None and records[0][1].id == record.id)
            except StoreUnavailable:
                deadline = deadline or self._loop.time() + PATIENCE
                if self._loop.time() > deadline:
                    raise
                await asyncio.sleep(random.uniform(pause / 2, pause))
                pause, doubtful = min(pause * 2, 1.0), True


def _backoff(losses: int) -> float:
    """Back off under contention, and less for those that have lost most."""
    return 0.002 if losses < _CROWDED else 0.07 / losses


def _settle(future: asyncio.Future[CommitResult], result: CommitResult | BaseException) -> None:
    if future.done():
        return
    if isinstance(result, CommitResult):
        future.set_result(result)
    elif isinstance(result, asyncio.CancelledError | GeneratorExit):
        future.cancel()
    else:
        future.set_exception(result)
