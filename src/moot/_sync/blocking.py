"""A board for code that is not async."""

import asyncio
import threading
import time
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, overload

from moot._core.board.feed import Progress
from moot._core.board.history import whole_view_at
from moot._core.board.presence import Lease
from moot._core.board.session import Tracer
from moot._core.board.turn import Turn
from moot._core.explain.diff import Difference, diff
from moot._core.facade import Board
from moot._core.model.fact import Fact
from moot._core.reasoning.convergence import Convergence
from moot._core.scheduler.drivers import Control, Eager
from moot._core.scheduler.result import Result
from moot._core.sources.limits import Limits
from moot._core.sources.source import Source
from moot._core.state.change import Change
from moot._core.state.graph import Interrupt
from moot._core.state.view import View
from moot._core.stores.registry import Location
from moot._sync.portal import Errands, Portal, once

F = TypeVar("F", bound=Fact)
P = ParamSpec("P")
T = TypeVar("T")

_STOP_POLL = 0.05


def _awaiting(
    method: Callable[Concatenate[Board, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["BlockingBoard", P], T]:
    @wraps(method)
    def call(self: "BlockingBoard", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return self._portal.call(partial(method, self._board, *arguments, **keywords))

    return call


def _reading(
    method: Callable[Concatenate[Board, P], T],
) -> Callable[Concatenate["BlockingBoard", P], T]:
    @wraps(method)
    def call(self: "BlockingBoard", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return self._read(partial(method, self._board, *arguments, **keywords))

    return call


class BlockingBoard:
    """A `Board` with the same calls and no `await`, which any number of threads may share.

    It is open from the start, until `close` or the end of a `with` block. The board and its async
    sources run in a thread of their own, so it also works where an event loop is running already.
    KeyboardInterrupt cancels the call under way and leaves the board usable.
    """

    def __init__(
        self,
        url: Location = "memory://",
        name: str = "default",
        *,
        create: bool = True,
        keep: int | None = None,
        clock: Callable[[], float] = time.time,
        tracer: Tracer | None = None,
    ) -> None:
        self._open(Board(url, name, create=create, keep=keep, clock=clock, tracer=tracer))

    def _open(self, board: Board) -> Self:
        self._board, self._portal = board, Portal(board.location)
        weakref.finalize(self, self._portal.stop).atexit = False
        try:
            self._portal.call(partial(self._portal.exits.enter_async_context, board))
        except BaseException:
            self._portal.stop()
            raise
        return self

    def close(self) -> None:
        """Cancel other threads' calls and let go of the store. What was read stays readable."""
        self._portal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def name(self) -> str:
        """Its name within its store."""
        return self._board.name

    @property
    def location(self) -> Location:
        """Where the board is kept, in a form that `Board` and `Catalog` take."""
        return self._board.location

    def __repr__(self) -> str:
        return f"<BlockingBoard {self.name!r}, {'closed' if self._portal.closed else 'open'}>"

    def _read(self, read: Callable[[], T]) -> T:
        """Read between two commits, and never in the middle of one."""

        async def call() -> T:
            return read()

        return read() if self._portal.closed or self._portal.inside else self._portal.call(call)

    post = _awaiting(Board.post)
    post_many = _awaiting(Board.post_many)
    declare = _awaiting(Board.declare)
    retract = _awaiting(Board.retract)
    restore = _awaiting(Board.restore)
    rollback = _awaiting(Board.rollback)
    redo = _awaiting(Board.redo)
    retry = _awaiting(Board.retry)
    answer = _awaiting(Board.answer)
    decide = _awaiting(Board.decide)
    view = _reading(Board.view)
    refresh = _awaiting(Board.refresh)
    view_at = _awaiting(Board.view_at)
    why = _awaiting(Board.why)
    log = _awaiting(Board.log)
    diagnose = _reading(Board.diagnose)
    why_not = _reading(Board.why_not)
    quiet = _awaiting(Board.quiet)
    last_beat = _awaiting(Board.last_beat)
    archive = _awaiting(Board.archive)
    compact = _awaiting(Board.compact)
    export = _awaiting(Board.export)
    load = _awaiting(Board.load)

    def diff(
        self, before: "int | BlockingBoard", after: "int | BlockingBoard | None" = None
    ) -> list[Difference]:
        """Do as `Board.diff` does."""
        views = []
        for one in (before, self if after is None else after):
            board, at = (self, one) if isinstance(one, int) else (one, one.refresh().position)
            views.append(board._portal.call(partial(whole_view_at, board._board._replica, at)))
        return diff(*views)

    def transact(
        self,
        fn: Callable[[Turn[Any]], T],
        *,
        author: str = "user",
        strict: bool = False,
        person: bool | None = None,
    ) -> T:
        """Call `fn(turn)` in this thread and commit, calling it again if what it read changed."""
        errands = Errands()

        def attempt(turn: Turn[Any]) -> Awaitable[T] | T:
            answer: Future[T] = Future()
            errands.put(partial(_attempt, fn, turn, answer))
            return asyncio.wrap_future(answer)

        async def commit() -> T:
            return await self._board.transact(attempt, author=author, strict=strict, person=person)

        return self._portal.call(commit, errands)

    @overload
    def watch(self, *, after: int | None = None) -> Iterator[Change[Fact] | Progress]: ...
    @overload
    def watch(self, *kinds: type[F], after: int | None = None) -> Iterator[Change[F]]: ...
    def watch(self, *kinds: type[Fact], after: int | None = None) -> Iterator[Any]:
        """Give the changes after a position, by default the present one, until the board closes."""
        return _Changes(self, self._read(lambda: self._board.watch(*kinds, after=after)))

    def run(
        self,
        *sources: Source,
        control: Control | None = None,
        limits: Limits | None = None,
        deps: Any = None,
        until: Convergence | Callable[[View], object] | None = None,
        stop: threading.Event | None = None,
    ) -> Result:
        """Do as `Board.run` does. Another thread may set `stop`."""
        run = partial(self._board.run, *sources, control=control, limits=limits, deps=deps)
        return self._portal.call(partial(_heeding, stop, partial(run, until=until)))

    def work(
        self,
        *sources: Source,
        control: Eager | None = None,
        limits: Limits | None = None,
        deps: Any = None,
        stop: threading.Event | None = None,
        timeout: float = 30.0,
    ) -> Result:
        """Do as `Board.work` does, until interrupted or another thread sets `stop`."""
        work = partial(self._board.work, *sources, control=control, limits=limits, deps=deps)
        return self._portal.call(partial(_heeding, stop, partial(work, timeout=timeout)))

    @contextmanager
    def presence(self, name: str, timeout: float = 30.0) -> Iterator[Lease]:
        """Keep a `Presence` alive with heartbeats. Once it expires, `name` can commit nothing."""
        attending = self._read(partial(self._board.presence, name, timeout))
        lease = self._portal.call(attending.__aenter__)
        try:
            yield lease
        finally:
            if not self._portal.closed:
                self._portal.call(partial(attending.__aexit__, None, None, None))

    def fork(self, name: str, *, at: int | None = None, url: Location | None = None) -> Self:
        """Copy the history up to a position into a new board, and give that, open."""
        board = self._portal.call(partial(self._board.fork, name, at=at, url=url))
        return type(self).__new__(type(self))._open(board)

    @staticmethod
    def names(url: Location) -> list[str]:
        """List the boards in a store."""
        return once(partial(Board.names, url), url)

    @staticmethod
    def drop(url: Location, name: str) -> None:
        """Delete a board with its history, for good."""
        once(partial(Board.drop, url, name), url)


class _Changes:
    """Not a generator, which an interrupt would end for good."""

    def __init__(self, board: BlockingBoard, changes: AsyncIterator[Any]) -> None:
        self._board, self._changes = board, changes

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        portal, step = self._board._portal, partial(anext, self._changes, None)
        try:
            change = portal.call(step)
        except RuntimeError:
            if not portal.closed:
                raise
            portal.close()
            change = once(step)  # What was committed before the close is still to be given.
        if change is None:
            raise StopIteration
        return change


def _attempt(fn: Callable[[Turn[Any]], T], turn: Turn[Any], answer: Future[T]) -> None:
    if not answer.set_running_or_notify_cancel():
        return
    try:
        result = fn(turn)
    except Interrupt as interrupt:  # The transaction deals with it, and calls again.
        answer.set_exception(interrupt)
        return
    if asyncio.iscoroutine(result):
        result.close()
        raise TypeError("BlockingBoard.transact takes a plain function. Remove its `async`.")
    answer.set_result(result)


async def _heeding(stop: threading.Event | None, run: Callable[..., Awaitable[T]]) -> T:
    """Pass a thread's request to stop on to a run."""
    if stop is None:
        return await run()
    relayed = asyncio.Event()

    async def relay() -> None:
        while not stop.is_set():  # noqa: ASYNC110 - a thread's event cannot be awaited
            await asyncio.sleep(_STOP_POLL)
        relayed.set()

    task = asyncio.create_task(relay())
    try:
        return await run(stop=relayed)
    finally:
        task.cancel()
