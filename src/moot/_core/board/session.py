"""An open board, as the rest of the runtime uses it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, Protocol

from moot._core.board.committer import Committer
from moot._core.board.feed import Feeds, Progress
from moot._core.board.replica import Replica
from moot._core.errors import Fenced
from moot._core.model.records import AnyOp, Ending
from moot._core.state.draft import Draft, Verdict, Write

RUNTIME = "moot"
"""The author of what the runtime itself writes."""


class Tracer(Protocol):
    """Wraps each `run`, `activation` and `commit`. More is added to `details` before it ends."""

    def __call__(self, name: str, details: dict[str, Any], /) -> AbstractContextManager[object]: ...


class Session:
    def __init__(self, replica: Replica, tracer: Tracer | None, keep: int | None) -> None:
        self.replica, self.tracer, self.keep = replica, tracer, keep
        self.committer = Committer(replica)
        self.loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self.feeds = Feeds(replica)
        self.fences: dict[str, str] = {}
        """The presence under which each author writes."""
        self.bookmarks: dict[str, tuple[object, int, int]] = {}
        """Where each source stood when its last run here ended."""

    def on_loop(self) -> bool:
        return threading.get_ident() == self._thread

    def admit(self, write: Write) -> None:
        if write.kind.reserved:
            raise PermissionError(f"Only the runtime writes {write.kind.name}.")
        self.replica.classes.use(type(write.fact))

    async def commit(self, draft: Draft) -> Verdict:
        if self.feeds.unsent and draft.finish:
            await self.feeds.flush()
        if self.tracer is None:
            return await self.committer.submit(draft)
        details: dict[str, Any] = {"board": self.replica.log.name, "author": draft.author}
        with self.tracer("commit", details):
            verdict = await self.committer.submit(draft)
            details["ending"], details["position"] = verdict.ending.value, verdict.position
            details["entries"] = [receipt.id for receipt in verdict.receipts if receipt.id]
        return verdict

    async def commit_as_author(self, draft: Draft) -> Verdict:
        """Commit under the author's presence, if it has one here."""
        draft.fence = self.fences.get(draft.author)
        verdict = await self.commit(draft)
        if verdict.ending is Ending.FENCED:
            raise Fenced(
                f"{draft.author!r} sent no heartbeat in time and was declared dead, so nothing was "
                "written. Others may hold what it held: join again, and read the board afresh."
            )
        return verdict

    def record_later(self, author: str, ops: Sequence[AnyOp]) -> None:
        """Send bookkeeping along with the next record. Any thread may call this."""
        for op in ops:
            self._soon(self.committer.riders.__setitem__, object(), (author, op))

    def emit(self, progress: Progress) -> None:
        self._soon(self.feeds.emit, progress)

    def _soon(self, action: Callable[..., None], *arguments: object) -> None:
        if self.on_loop():
            action(*arguments)
        else:
            with suppress(RuntimeError):  # The loop has closed, and the board with it.
                self.loop.call_soon_threadsafe(action, *arguments)
