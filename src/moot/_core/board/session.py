"""An open board, as the rest of the runtime uses it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Protocol

from moot._core.board.committer import Committer, Done
from moot._core.board.feed import Feeds, Progress
from moot._core.board.looks import Looks
from moot._core.board.replica import Replica
from moot._core.errors import Fenced
from moot._core.model.records import AnyOp, Declare, Ending
from moot._core.state.draft import CommitResult, Draft, Write


class Tracer(Protocol):
    """Wraps each `run`, `activation` and `commit`. More is added to `details` before it ends."""

    def __call__(self, name: str, details: dict[str, Any], /) -> AbstractContextManager[object]: ...


class Session:
    def __init__(
        self, replica: Replica, tracer: Tracer | None, keep: int | None, address: str | Path | None
    ) -> None:
        self.replica, self.tracer, self.keep = replica, tracer, keep
        self.name = replica.log.name
        self.address = address
        """Where another thread can open the same store, if it can."""
        self.committer = Committer(replica)
        self.loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self.feeds = Feeds(replica)
        self.fences: dict[str, str] = {}
        """The presence under which each author writes."""
        self.bookmarks: dict[str, tuple[object, int, set[str]]] = {}
        """For each source: the position at which its last run here ended, and what it had left."""
        self.looks = Looks()
        self._admitted: dict[str, Declare] = {}
        self.threads: dict[tuple[str, str], asyncio.Future[Any]] = {}
        """By source and trigger, the calls that have timed out and are still running."""
        self._commits: set[asyncio.Task[None]] = set()

    def on_loop(self) -> bool:
        return threading.get_ident() == self._thread

    def admit(self, write: Write) -> None:
        if write.kind.reserved:
            raise PermissionError(f"Only the runtime writes {write.kind.name}.")
        if self._admitted.get(write.kind.name) is not write.kind:
            self.replica.classes.use(type(write.fact))
            self._admitted[write.kind.name] = write.kind

    def enqueue(self, draft: Draft, done: Done) -> None:
        """Commit a draft with the next record, and then call `done`. See `Committer.enqueue`."""
        if self.tracer is None and not self.feeds.unsent:
            self.committer.enqueue(draft, done)
            return

        async def commit() -> None:
            try:
                result = await self.commit(draft)
            except Exception as error:
                done(error)
            else:
                done(result)

        self._commits.add(task := self.loop.create_task(commit()))
        task.add_done_callback(self._commits.discard)

    async def commit(self, draft: Draft) -> CommitResult:
        if self.feeds.unsent and draft.finish:
            await self.feeds.flush()
        if self.tracer is None:
            return await self.committer.submit(draft)
        details: dict[str, Any] = {"board": self.replica.log.name, "author": draft.author}
        with self.tracer("commit", details):
            result = await self.committer.submit(draft)
            details["ending"], details["position"] = result.ending.value, result.position
            details["entries"] = [receipt.id for receipt in result.receipts if receipt.id]
        return result

    async def commit_as_author(self, draft: Draft) -> CommitResult:
        """Commit under the author's presence, if it has one here."""
        draft.fence = self.fences.get(draft.author)
        result = await self.commit(draft)
        if result.ending is Ending.FENCED:
            raise Fenced(
                f"{draft.author!r} sent no heartbeat in time and was declared dead, so nothing was "
                "written. Others may hold what it held: join again, and read the board afresh."
            )
        return result

    def record_later(self, author: str, ops: Sequence[AnyOp]) -> None:
        """Send bookkeeping along with the next record. Any thread may call this."""
        for op in ops:
            self.soon(self.committer.deferred.__setitem__, object(), (author, op))

    def emit(self, progress: Progress) -> None:
        self.soon(self.feeds.emit, progress)

    def soon(self, action: Callable[..., None], *arguments: object) -> None:
        """Call something on the event loop, from any thread."""
        if self.on_loop():
            action(*arguments)
        else:
            with suppress(RuntimeError):  # The loop has closed, and the board with it.
                self.loop.call_soon_threadsafe(action, *arguments)
