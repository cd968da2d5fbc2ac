"""How a transaction reserves what it has looked for, before it makes an outside call.

A source's reservation lasts while its trigger stands. A transaction has no trigger, so a presence
stands in for one: if the process dies, the presence expires, and whoever acts next inherits the
idempotency key. Most transactions that look for a lasting fact make no call, so nothing is reserved
until one is about to. It is then stopped, and runs again once the subjects are its own.
"""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

from msgspec.structs import replace

from moot._core.board import looks
from moot._core.board.presence import attend
from moot._core.board.session import Session
from moot._core.board.writer import Writer
from moot._core.errors import Contended
from moot._core.model.records import AnyOp, Ending, Reserve
from moot._core.state.draft import Draft
from moot._core.state.state import State

PATIENCE = 180.0
"""Seconds to wait for another holder. A source's own timeout is shorter by default."""
_PRESENCE_TIMEOUT, _POLL = 30.0, 0.02


class Reservation:
    def __init__(self, session: Session, writer: Writer, scope: str) -> None:
        self._session, self._writer, self._scope = session, writer, scope
        self._held = AsyncExitStack()

    async def take(self, subjects: Sequence[looks.Subject], key: str) -> None:
        """Wait until some subjects are free, and reserve them."""
        session, writer = self._session, self._writer
        if earlier := writer.reserve:
            # Waiting while it holds a subject could deadlock, and one at a time would be quadratic.
            subjects = [*earlier.subjects, *dict.fromkeys((region, "") for region, _ in subjects)]
            await self.close()
        lease = await self._held.enter_async_context(
            attend(session, f"transaction {self._scope}", _PRESENCE_TIMEOUT)
        )
        self._held.callback(session.looks.release, self)
        reserve = Reserve(tuple(subjects), lease.id, self._scope, key, lease.id)
        deadline = session.loop.time() + PATIENCE
        while not await self._try(reserve):
            session.looks.release(self)
            if session.loop.time() > deadline:
                raise Contended(
                    "Nothing was written: another call for the same lasting fact has not finished. "
                    "`moot doctor` shows whether its source is parked."
                )
            await asyncio.sleep(_POLL)

    async def _try(self, reserve: Reserve) -> bool:
        session, author, subjects = self._session, self._writer.author, reserve.subjects

        def is_free(state: State) -> bool:
            return not any(looks.is_reserved(state, one, author, ()) for one in subjects)

        def plan(state: State) -> list[AnyOp]:
            nonlocal reserve
            if len(subjects) == 1 and (left := looks.inherited(state, subjects[0])):
                reserve = replace(reserve, idempotency_key=left.idempotency_key)
            return [reserve]

        if not is_free(session.replica.state):
            return False
        if not all(session.looks.take(one, self) for one in subjects):
            return False
        draft = Draft(author, plan=plan, checks=[("reserved", is_free)])
        if (await session.commit(draft)).ending is not Ending.DONE:
            return False
        self._writer.reserve = reserve
        return True

    def release(self) -> list[AnyOp]:
        """Return what ends the reservation, to be committed together with the call's record."""
        reserve = self._writer.reserve
        return [replace(reserve, subjects=())] if reserve else []

    async def close(self) -> None:
        await self._held.aclose()
