"""An agent's life on a board: joining, saying what it does, and leaving."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

from moot import BadInput, Board, Fact, Fenced, Receipt, Turn
from moot.coordination._errors import Conflict
from moot.coordination._facts import AgentState, AgentStatus, Pause, checking
from moot.coordination._operator import Operator
from moot.coordination._waiting import Patience
from moot.types import Lease

T = TypeVar("T")

_LOOK_AGAIN = 0.1
_joined: WeakKeyDictionary[Board, set[str]] = WeakKeyDictionary()


class Member(Operator):
    def __init__(self, board: Board, id: str, *, role: str = "", timeout: float = 30.0) -> None:
        if not isinstance(id, str) or not id.strip() or len(id) > 200 or not id.isprintable():
            raise BadInput(f"An agent's id is printable text of 1 to 200 characters: {id!r:.80}")
        super().__init__(board, id)
        self.role, self._timeout = role, timeout
        self._exits: AsyncExitStack | None = None
        self._lease: Lease | None = None

    def __repr__(self) -> str:
        return f"<Agent {self.id!r}, {'alive' if self.alive else 'not on the board'}>"

    @property
    def alive(self) -> bool:
        """False before it joins, after it leaves, and once it learns that it was declared dead."""
        return bool(self._exits and self._lease and self._lease.alive)

    async def __aenter__(self) -> Self:
        here = _joined.setdefault(self.board, set())
        if self.id in here:
            raise _taken(self.id)
        async with AsyncExitStack() as stack:
            here.add(self.id)
            stack.callback(here.discard, self.id)
            await self._outlast_namesake()
            with checking():
                presence = self.board.presence(self.id, self._timeout)
                self._lease = await stack.enter_async_context(presence)
                now = self.board.view().taken_at
                self._arrival = AgentStatus(
                    id=self.id, role=self.role, started_at=now, presence=self._lease.id
                )
            await self.board.transact(self._arrive, author=self.id)
            self._exits = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        exits, self._exits = self._exits, None
        if exits:
            await exits.aclose()

    async def working(self, operation: str) -> None:
        """Report the status `Working`, with the current operation."""
        await self._report(AgentState.WORKING, operation)

    async def blocked(self, reason: str) -> None:
        """Report the status `Blocked`, with the reason."""
        await self._report(AgentState.BLOCKED, reason)

    async def error(self, reason: str) -> None:
        """Report the status `Error`, with the reason."""
        await self._report(AgentState.ERROR, reason)

    async def idle(self) -> None:
        """Report the status `Idle`."""
        await self._report(AgentState.IDLE, "")

    async def post(
        self, fact: Fact, *, because: Iterable[str] = (), replaces: str | None = None
    ) -> Receipt:
        """Like `board.post`, in this agent's name. Raises `Fenced` once it is dead."""
        self._check_alive()
        return await self.board.post(fact, author=self.id, because=because, replaces=replaces)

    async def transact(self, fn: Callable[[Turn[Any]], Awaitable[T] | T]) -> T:
        """Like `board.transact`, in this agent's name. Raises `Fenced` once it is dead."""

        def attempt(turn: Turn[Any]) -> Awaitable[T] | T:
            self._check_alive()
            return fn(turn)

        return await self.board.transact(attempt, author=self.id)

    async def unpaused(self) -> None:
        """Wait for as long as the work is paused."""
        patience = Patience(self.board, True, Pause)
        while (view := await self.board.refresh()).get(Pause):
            self._check_alive()
            await patience.change(view.position)

    @property
    def _presence(self) -> str:
        return self._arrival.presence

    def _check_alive(self) -> None:
        if self._lease is None:
            raise RuntimeError("Write `async with Agent(board, id) as agent:` before using it.")
        if not self.alive:
            fate = "was declared dead" if self._exits else "has left the board"
            raise Fenced(
                f"{self.id!r} {fate}, so nothing was written. Others may hold what it held: "
                "join again, and read the board afresh."
            )

    async def _outlast_namesake(self) -> None:
        """A restarted agent waits until its last life expires. A live namesake is a mistake."""
        beats = set()
        while other := (await self.board.refresh()).get(AgentStatus, self.id):
            beats.add(await self.board.last_beat(other.value.presence))
            if len(beats - {None}) > 1:
                raise _taken(self.id)
            await asyncio.sleep(_LOOK_AGAIN)

    def _arrive(self, turn: Turn[Any]) -> None:
        if turn.get(AgentStatus, self.id):
            raise _taken(self.id)
        turn.post(self._arrival, because=[self._presence])

    async def _report(self, status: AgentState, operation: str) -> None:
        await self._decide(lambda turn: self._say(turn, status=status, current_operation=operation))
        if self._lease:
            await self._lease.beat()

    def _said(self, turn: Turn[Any]) -> AgentStatus:
        """Peek, so that a status rests on the presence alone and not on all earlier ones."""
        entry = turn.peek().get(AgentStatus, self.id)
        return entry.value if entry else self._arrival

    def _say(self, turn: Turn[Any], **changes: object) -> None:
        before = self._said(turn)
        with checking():
            status = AgentStatus.model_validate({**dict(before), **changes})
        if status != before:
            turn.post(status, because=[self._presence])


def _taken(id: str) -> Conflict:
    return Conflict(f"An agent with the id {id!r} is alive on this board. Choose another id.")
