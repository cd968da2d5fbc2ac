"""Agents whose code runs elsewhere, and whose calls are their heartbeats."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

from moot import BadInput, Board, Fenced, MootError
from moot.coordination._agent import Agent
from moot.coordination._agents import SILENCE
from moot.coordination._errors import Conflict

_LOOKS_PER_TIMEOUT = 8
_OWN_TIMEOUT = 30.0


@dataclass(slots=True)
class _Guest:
    agent: Agent
    joining: asyncio.Task[Agent]
    heard: float = 0.0
    calls: int = 0
    gone: asyncio.Event = field(default_factory=asyncio.Event)
    leaving: bool = False


class RemoteAgents:
    """Keeps an `Agent` for each caller of a server, until it is silent for `timeout` seconds."""

    def __init__(self, board: Board, *, timeout: float = 30.0, limit: int = 10_000) -> None:
        if not timeout > 0:
            raise BadInput(f"An agent's timeout is a number of seconds above 0, not {timeout!r}.")
        self._board, self._timeout, self._limit = board, timeout, limit
        self._guests: dict[str, _Guest] = {}

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._closing = asyncio.Event()
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing.set()
        await self._watching
        await asyncio.gather(*map(self.leave, list(self._guests)), return_exceptions=True)

    async def join(self, id: str, *, role: str = "") -> None:
        """Put an agent on the board. For one that is there, this is only a heartbeat."""
        guest = self._guests.get(id)
        if guest and guest.joining.done() and not guest.agent.alive:
            await self._dismiss(guest)
        if not (guest := self._guests.get(id)):
            if len(self._guests) >= self._limit:
                raise Conflict(f"This server keeps at most {self._limit} agents on a board.")
            # However patient it is with callers, its own death should be noticed soon.
            agent = Agent(self._board, id, role=role, timeout=_OWN_TIMEOUT)
            guest = _Guest(agent, asyncio.create_task(agent.__aenter__()), self._loop.time())
            self._guests[id] = guest
        async with self.acting(id) as agent:
            if role and role != agent.role:
                raise Conflict(f"{id!r} has joined as {agent.role!r}. Leave to take another role.")

    @asynccontextmanager
    async def acting(self, id: str) -> AsyncIterator[Agent]:
        """Return the agent for one call, which counts as a heartbeat for as long as it lasts."""
        guest = self._guests.get(id)
        if guest is None or guest.leaving:
            raise self._absent(id)
        guest.calls += 1
        try:
            if not (await asyncio.shield(guest.joining)).alive:
                raise self._absent(id)
            yield guest.agent
        finally:
            guest.calls -= 1
            guest.heard = self._loop.time()

    async def leave(self, id: str) -> None:
        """Take an agent off the board, which frees what it holds."""
        if guest := self._guests.get(id):
            await asyncio.shield(self._dismiss(guest))

    def _absent(self, id: str) -> Fenced:
        return Fenced(
            f"{id!r} is not on the board: it has not joined, has left, or made no call for "
            f"{self._timeout:g} s. Others may hold what it held: join again, and read afresh."
        )

    async def _dismiss(self, guest: _Guest, reason: str = "") -> None:
        if guest.leaving:
            await guest.gone.wait()
            return
        guest.leaving = True
        try:
            guest.joining.cancel()
            await asyncio.gather(guest.joining, return_exceptions=True)
            if reason and guest.agent.alive:
                with suppress(MootError):
                    await self._board.retract(guest.agent._presence, reason, author="moot")
            await guest.agent.__aexit__()
        finally:
            del self._guests[guest.agent.id]
            guest.gone.set()

    async def _watch(self) -> None:
        reason = f"{SILENCE} for {self._timeout:g} s"
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), self._timeout / _LOOKS_PER_TIMEOUT)
            since = self._loop.time() - self._timeout
            silent = [g for g in self._guests.values() if not g.calls and g.heard < since]
            await asyncio.gather(
                *(self._dismiss(g, reason) for g in silent), return_exceptions=True
            )
