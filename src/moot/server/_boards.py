"""The boards of a store, opened when they are first asked for and closed when long unused."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from moot import Board, BoardGone, Catalog, MootError, NoSuchBoard
from moot.coordination import RemoteAgents
from moot.sparql import Graph
from moot.types import Location

from . import _limits
from ._problems import Refused, not_found
from ._search import Search


@dataclass
class Served:
    """An open board, with what the server keeps beside it."""

    board: Board
    search: Search = field(default_factory=Search)
    exits: AsyncExitStack = field(default_factory=AsyncExitStack)
    users: int = 0
    left_at: float = field(default_factory=time.monotonic)
    _guests: RemoteAgents | None = None
    _graph: Graph | None = None
    _queries: int = 0

    @property
    def idle(self) -> bool:
        """Closing it would end its agents, so it waits until they have had their time to call."""
        awaited = self._guests and time.monotonic() - self.left_at < _limits.AGENT_SECONDS
        return not self.users and not awaited

    @property
    def gone(self) -> bool:
        try:
            self.board.view()
        except BoardGone:
            return True
        return False

    async def guests(self) -> RemoteAgents:
        if self._guests is None:
            self._guests = RemoteAgents(self.board, timeout=_limits.AGENT_SECONDS)
            await self.exits.enter_async_context(self._guests)
        return self._guests

    @asynccontextmanager
    async def graph(self) -> AsyncIterator[Graph]:
        """Take a place in the queue for SPARQL, which runs one query at a time."""
        if self._graph is None:
            seconds, rows = _limits.QUERY_SECONDS, _limits.QUERY_ROWS
            self._graph = Graph(self.board, timeout=seconds, max_rows=rows)
            await self.exits.enter_async_context(self._graph)
        if self._queries >= _limits.QUERIES_WAITING:
            raise Refused(429, "too_many_queries", f"{self._queries} queries are waiting already.")
        self._queries += 1
        try:
            yield self._graph
        finally:
            self._queries -= 1

    async def close(self) -> None:
        await self.exits.aclose()
        self._guests = self._graph = None


class Boards:
    """Takes a store, or one open board that its owner closes. `default` need not exist yet."""

    def __init__(self, source: Board | Location, default: str = "default") -> None:
        self._served: dict[str, Served] = {}
        """The most recently used comes last."""
        self._opening: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._owned = not isinstance(source, Board)
        if isinstance(source, Board):
            self._served[source.name] = Served(source)
        else:
            source = Board(source, default)
        self.default, self._store = source.name, source.location
        self._default_dropped = False
        self._catalog: Catalog | None = None
        self._connecting = asyncio.Lock()
        self._exits = AsyncExitStack()
        self._sweeper: asyncio.Task[None] | None = None

    @property
    def location(self) -> Location:
        return self._store

    def opened(self) -> Iterable[Served]:
        return [served for served in self._served.values() if not served.gone]

    def serves(self, name: str) -> bool:
        return self._owned or name == self.default

    async def catalog(self) -> Catalog:
        """Return the store's catalog, which also keeps its connections open between requests."""
        async with self._connecting:
            if self._catalog is None:
                catalog = Catalog(self._store, create=True)
                self._catalog = await self._exits.enter_async_context(catalog)
            return self._catalog

    @asynccontextmanager
    async def use(self, name: str, *, create: bool = False) -> AsyncIterator[Served]:
        if self._owned and (known := self._served.get(name)):
            known.users += 1
            try:
                await known.board.refresh()
            except BoardGone:  # Another board may have its name by now.
                self._default_dropped |= name == self.default
                await self._close(name, known)
            finally:
                known.users -= 1
        while name not in self._served:
            awaited = name == self.default and not self._default_dropped
            await self._open(name, create=create or awaited)
        served = self._served[name] = self._served.pop(name)
        served.users += 1
        try:
            await self._close_idle()
            yield served
        finally:
            served.users -= 1
            served.left_at = time.monotonic()

    async def _open(self, name: str, *, create: bool) -> None:
        if not self._owned:
            raise not_found(f"This server has only the board {self.default!r}.")
        await self.catalog()
        async with self._opening.setdefault(name, asyncio.Lock()):
            if name in self._served:
                return
            served = Served(Board(self._store, name, create=create))
            try:
                await served.exits.enter_async_context(served.board)
            except NoSuchBoard:  # Its message names boards that the caller may not see.
                raise not_found(f"There is no board called {name!r}.") from None
            self._served[name] = served
        if self._sweeper is None:
            self._sweeper = asyncio.create_task(self._sweep())

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_limits.IDLE_SECONDS / 4)
            await asyncio.shield(self._close_idle())

    async def _close_idle(self) -> None:
        """Close the boards that have long been unused, and the oldest of too many."""
        idle = [(n, one) for n, one in self._served.items() if one.idle and n != self.default]
        for number, (name, served) in enumerate(idle):
            unused = time.monotonic() - served.left_at > _limits.IDLE_SECONDS
            if served.idle and (unused or number < len(idle) - _limits.IDLE_BOARDS):
                await self._close(name, served)

    async def _close(self, name: str, served: Served) -> None:
        if self._served.get(name) is served:
            del self._served[name]
            with suppress(MootError):  # On a board that has failed, its agents cannot leave.
                await served.close()

    async def close(self) -> None:
        if sweeper := self._sweeper:
            self._sweeper = None
            sweeper.cancel()
            await asyncio.wait([sweeper])
        for name, served in list(self._served.items()):
            await (self._close(name, served) if self._owned else served.close())
        self._catalog = None
        await self._exits.aclose()
