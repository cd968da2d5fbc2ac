"""What the tools share: the board, the caller, and an agent for each caller."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Self

from moot import Board, BoardGone, Fact, Fenced, MootError, View
from moot.coordination import Agent, Claim, Lock, Operator, RemoteAgents, Task

from .._access import Credential, Role
from .._problems import forbidden
from .._search import Search
from .._writing import operator, permit_class
from .absence import absence

_FRAME = 100
"""Tokens that are kept back for what stands around a list."""


@dataclass(slots=True)
class Seat:
    """What is remembered of a caller between calls."""

    heard: int
    """The position up to which `wait` has reported changes of every type."""
    ahead: dict[str, int] = field(default_factory=dict)
    """Later positions, for the types that a filtered `wait` has reported."""
    holding: bool = False
    arrived: int = 0
    """Up to this position, only the messages that are addressed to the caller are news."""

    def cursor(self, type_name: str) -> int:
        """Return the position after which a change of this type is new to the caller."""
        return self.ahead.get(type_name, self.heard)

    def advance(self, names: frozenset[str] | None, start: int, end: int) -> None:
        """Record a report on some types, or on all. No cursor jumps over unreported changes."""
        if names is not None:
            self.ahead |= {name: end for name in names if start <= self.cursor(name) < end}
        elif start <= self.heard:
            self.heard = end
            self.ahead = {name: at for name, at in self.ahead.items() if at > end}


class Desk:
    """A caller that makes no call for `timeout` seconds loses its locks and tasks.

    `remote` callers outlive a restart of the server, and must be told what they lost by it.
    """

    def __init__(
        self, board: Board, *, budget: int, role: str, timeout: float, remote: bool = False
    ) -> None:
        self.board, self.budget, self.room, self._role = board, budget, budget - _FRAME, role
        self._timeout, self._remote = timeout, remote
        self._exits, self._reopening = AsyncExitStack(), asyncio.Lock()
        self._seats: dict[str, Seat] = {}
        self._call = ContextVar[tuple[Credential, Agent | None]]("call")

    async def __aenter__(self) -> Self:
        self.search = Search()
        guests = RemoteAgents(self.board, timeout=self._timeout)
        self._guests = await self._exits.enter_async_context(guests)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    @property
    def who(self) -> Credential:
        return self._call.get()[0]

    @property
    def seat(self) -> Seat:
        return self._seats[self.who.name]

    def agent(self, writing: type[Fact]) -> Agent:
        """Return the caller's agent, if it may write this kind of fact."""
        who, agent = self._call.get()
        who.require(Role.AGENT, "write")
        permit_class(who, writing)
        assert agent is not None
        return agent

    def planner(self) -> Operator:
        """Return an operator for the caller's own tasks, if it may write tasks."""
        self.agent(Task)
        return operator(self.board, self.who)

    @asynccontextmanager
    async def serving(self, who: Credential) -> AsyncIterator[None]:
        """Enclose one call. A model makes it, so even a human's token counts as an agent's."""
        if not who.may_see(self.board.name):
            raise forbidden(f"The token of {who.name} is not for the board {self.board.name!r}.")
        if who.role is Role.HUMAN:
            who = replace(who, role=Role.AGENT, writes=("*",))
        view = await self._refresh()
        if not (seat := self._seats.get(who.name)):
            away = absence(view, who.name)
            heard = away.first_message - 1 if away.first_message else view.position
            seat = Seat(heard, holding=away.was_holding and self._remote, arrived=view.position)
            self._seats[who.name] = seat
        async with AsyncExitStack() as stack:
            agent = None
            if who.role is Role.AGENT:
                agent = await self._present(who.name, seat, stack)
                stack.callback(self._note_holdings, agent, seat)
            stack.callback(self._call.reset, self._call.set((who, agent)))
            yield

    async def _refresh(self) -> View:
        """If the board was dropped or its file replaced, go on with the one that has its name."""
        board = self.board
        with suppress(BoardGone):
            return await board.refresh()
        async with self._reopening:
            if self.board is board:
                with suppress(MootError):
                    await self._exits.aclose()
                successor = Board(board.location, board.name)
                self.board = await self._exits.enter_async_context(successor)
                await self.__aenter__()
                self._seats = {name: Seat(0, holding=s.holding) for name, s in self._seats.items()}
        return await self.board.refresh()

    async def _present(self, name: str, seat: Seat, stack: AsyncExitStack) -> Agent:
        """Join again unasked, unless the caller would go on believing that it holds something."""
        if not seat.holding:
            await self._guests.join(name, role=self._role)
        try:
            return await stack.enter_async_context(self._guests.acting(name))
        except Fenced as error:
            seat.holding = False
            raise Fenced(
                "You were taken off the board, so your locks and tasks were freed, and this call "
                "did nothing. Claim and lock again, and read those files afresh."
            ) from error

    def _note_holdings(self, agent: Agent, seat: Seat) -> None:
        if agent.alive:
            view = self.board.view()
            seat.holding = bool(
                view.find(Lock, holder=agent.id) or view.find(Claim, agent=agent.id)
            )
