"""Who is alive. Heartbeats stay beside the log, and only arrivals and departures go into it.

Nobody compares clocks. An observer that sees no new beat for the timeout, on its own monotonic
clock, retracts the presence. What rested on it falls, and its holder's commits are refused.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from itertools import count

from moot._core.board.session import Session
from moot._core.errors import StoreError
from moot._core.model.builtin import RUNTIME, Presence
from moot._core.model.canonical import moment
from moot._core.model.records import Retract, StoredJustification
from moot._core.state.draft import Draft, Write, check_text
from moot._core.state.graph import Event
from moot._core.stores.port import Store

logger = logging.getLogger("moot.presence")

_BEATS_PER_TIMEOUT = 4
_LOOKS_PER_TIMEOUT = 8


def _key(presence_id: str) -> str:
    return f"beat/{presence_id}"


class Lease:
    """A presence that this process keeps alive."""

    def __init__(self, session: Session, presence_id: str) -> None:
        self._session, self._beats = session, count(1)
        self._beaten = time.monotonic()
        self.id = presence_id
        """The `Presence` entry. Facts posted `because` of it fall when it expires."""

    @property
    def alive(self) -> bool:
        """False once this process has read of its own expiry."""
        return self._session.replica.state.holds(self.id)

    async def beat(self) -> None:
        """Send a heartbeat now. They are also sent in the background."""
        self._beaten = time.monotonic()
        await self._send(self._session.replica.log.store)

    async def _send(self, store: Store) -> None:
        beat = f"{self._session.replica.now()} {next(self._beats)}"
        await store.put(self._session.name, _key(self.id), beat.encode())

    async def _keep_beating(self, timeout: float) -> None:
        while self.alive:
            try:
                await self.beat()
            except StoreError as error:
                logger.warning("A heartbeat was not stored: %s", error)
            await asyncio.sleep(timeout / _BEATS_PER_TIMEOUT)


@asynccontextmanager
async def attend(session: Session, name: str, timeout: float) -> AsyncIterator[Lease]:
    fact = Presence(name=check_text(name, "A presence's name"), timeout=timeout)
    result = await session.commit(Draft(name, writes=[Write.of(fact, name, StoredJustification())]))
    lease = Lease(session, result.receipts[0].id or "")
    session.fences[name] = lease.id
    beating = asyncio.create_task(lease._keep_beating(timeout))
    try:
        yield lease
    finally:
        beating.cancel()
        if session.fences.get(name) == lease.id:
            del session.fences[name]
        if not session.replica.failure:
            with suppress(StoreError):  # Then it expires instead.
                await _end(session, lease.id, name, "left")


async def _end(session: Session, presence_id: str, author: str, reason: str) -> None:
    log = session.replica.log
    if session.replica.state.holds(presence_id):
        await session.commit(Draft(author, ops=[Retract(presence_id, reason, by_agent=True)]))
    await log.store.put(log.name, _key(presence_id), None)


async def last_beat(session: Session, presence_id: str) -> datetime | None:
    log = session.replica.log
    beat = await log.store.get(log.name, _key(presence_id))
    return moment(int(beat.split()[0])) if beat else None


class Lookout:
    """Watches the other presences on an open board, for as long as there are any."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen = 0
        self._tasks: dict[str, asyncio.Task[None]] = {}
        session.replica.listeners.append(self._notice)
        self._notice(())

    def _notice(self, _: Sequence[Event]) -> None:
        replica = self._session.replica
        region = replica.state.region(Presence.__rules__.name)
        if region.nodes and region.nodes[-1].seq > self._seen and not replica.failure:
            for entry in replica.view().all(Presence, after=self._seen):
                self._tasks[entry.id] = asyncio.create_task(self._watch(entry.id, entry.value))
            self._seen = region.nodes[-1].seq

    async def _watch(self, presence_id: str, presence: Presence) -> None:
        session, log = self._session, self._session.replica.log
        last: bytes | None = None
        since: float | None = None
        while session.replica.state.holds(presence_id) and not session.replica.failure:
            try:
                if session.fences.get(presence.name) != presence_id:
                    asked = session.loop.time()
                    beat = await log.store.get(log.name, _key(presence_id))
                    if since is None or beat != last:
                        last, since = beat, session.loop.time()
                    elif asked - since > presence.timeout:
                        logger.warning("%r has gone silent and is declared dead.", presence.name)
                        silence = f"no heartbeat for {presence.timeout:g} s"
                        await _end(session, presence_id, RUNTIME, silence)
            except StoreError:
                since = None  # While the store is down nobody can beat.
            await asyncio.sleep(presence.timeout / _LOOKS_PER_TIMEOUT)
        del self._tasks[presence_id]

    async def close(self) -> None:
        self._session.replica.listeners.remove(self._notice)
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
