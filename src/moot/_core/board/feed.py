"""The stream of changes. A reader holds only a position, so a slow one costs no memory."""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import Self
from weakref import WeakSet

from moot._core.board.relay import MAX_PROGRESS, Receiver, Sender
from moot._core.board.relay import Progress as Progress
from moot._core.board.replica import Replica
from moot._core.model.fact import Fact, rules_of
from moot._core.state.change import Change, changes, page_end
from moot._core.state.graph import Event
from moot._core.state.state import State

_PAGE = 256


class Closed(RuntimeError):
    """The board is not open."""


class Feeds:
    """The watchers of an open board, here and in other processes."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._all: WeakSet[Feed] = WeakSet()
        self._sender: Sender | None = None
        self._receiver: Receiver | None = None

    def share(self) -> Self:
        """Exchange progress with other processes from now on. A private board has no need."""
        self._sender = Sender(self._replica)
        self._receiver = Receiver(
            self._replica, self._sender.id, lambda: bool(self._all), self._show
        )
        return self

    def open(self, kinds: Sequence[type[Fact]], after: int) -> "Feed":
        """Make a feed. Only one with no types is shown progress."""
        feed = Feed(self._replica, kinds, after, None if kinds else self._receiver)
        if not kinds:
            self._all.add(feed)
            if self._receiver:
                self._receiver.start()
        return feed

    def emit(self, progress: Progress) -> None:
        self._show([(self._replica.state.position, progress)])
        if self._sender:
            self._sender.add(progress)

    @property
    def unsent(self) -> bool:
        """Whether a commit has to await `flush`, so that it does not overtake its progress."""
        return bool(self._sender and self._sender.unsent)

    async def flush(self) -> None:
        if self._sender:
            await self._sender.flush()

    def _show(self, items: list[tuple[int, Progress]]) -> None:
        for feed in self._all:
            feed.show(items)

    async def close(self) -> None:
        for part in filter(None, (self._receiver, self._sender)):
            await part.close()


class Feed:
    """Ends when the board closes. A reader that lags misses old progress, but never a change."""

    def __init__(
        self, replica: Replica, kinds: Sequence[type[Fact]], after: int, receiver: Receiver | None
    ) -> None:
        self._replica, self._receiver = replica, receiver
        self._start = self._after = after
        self._kinds = {rules_of(kind).name: kind for kind in kinds or [Fact]}
        self._ready: deque[Change[Fact]] = deque()
        self._progress: deque[tuple[int, Progress]] = deque(maxlen=MAX_PROGRESS)
        self._past: State | None = None
        self._news = asyncio.Event()

    def show(self, items: list[tuple[int, Progress]]) -> None:
        self._progress += (item for item in items if item[0] >= self._start)
        self._news.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change[Fact] | Progress:
        replica = self._replica
        while True:
            shown = self._ready[0].position - 1 if self._ready else self._after
            if self._progress and self._progress[0][0] <= shown:
                return self._progress.popleft()[1]
            if self._ready:
                return self._ready.popleft()
            known = self._receiver.checked if self._receiver else replica.state.position
            if self._after < known:
                await self._read_on(known)
            elif isinstance(replica.failure, Closed):
                raise StopAsyncIteration
            elif replica.failure:
                raise replica.failure
            else:
                self._news.clear()
                replica.listeners.append(self._wake)
                try:
                    await self._news.wait()
                finally:
                    replica.listeners.remove(self._wake)

    def _wake(self, _: Sequence[Event]) -> None:
        self._news.set()

    async def _read_on(self, known: int) -> None:
        state = self._replica.state
        if self._after >= state.journal_after:
            self._past = None
        else:
            if self._past is None or self._past.position <= self._after:
                self._past = await self._replica.replay(state.position)
            state = self._past
        after, self._after = self._after, min(page_end(state, self._after, _PAGE), known)
        self._ready += changes(state, self._replica.classes, self._kinds, after, self._after)
