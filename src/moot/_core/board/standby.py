"""Heartbeats for a worker whose event loop is blocked.

People call blocking libraries from `async def` all the time. The loop then sends no heartbeats,
other workers declare this one dead, and the call is made twice. So one thread watches the leases of
the process, and beats for those that have gone quiet, over a connection of its own. It does so only
while some source on that loop is within its timeout. A worker that is stuck for longer, or is
frozen as a whole, still loses its claims.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import NamedTuple

from moot._core.board import presence
from moot._core.board.presence import Lease
from moot._core.board.session import Session
from moot._core.errors import MootError
from moot._core.stores.port import Store
from moot._core.stores.registry import opened

logger = logging.getLogger("moot.presence")

_QUIET_SHARE = 0.35
"""A lease has gone quiet after this share of its timeout. The loop beats at every quarter."""
_LOOKS_PER_TIMEOUT = 10
_TIMEOUTS_BLOCKED = 4
"""By default that is 120 s, which is how long a worker's source may block."""


class _Covered(NamedTuple):
    timeout: float
    is_working: Callable[[], bool]


_leases: dict[Lease, _Covered] = {}
_lock = threading.Lock()
_watching = threading.Event()
_changed = threading.Event()


@contextmanager
def cover(lease: Lease, timeout: float, is_working: Callable[[], bool]) -> Iterator[None]:
    """Beat for a lease when its loop cannot. `is_working` is called from another thread."""
    with _lock:
        _leases[lease] = _Covered(timeout, is_working)
        _changed.set()
        if not _watching.is_set():
            _watching.set()
            threading.Thread(target=_watch, name="moot-standby", daemon=True).start()
    try:
        yield
    finally:
        with _lock:
            _leases.pop(lease, None)
            _changed.set()


def _watch() -> None:
    while True:
        with _lock:
            _changed.clear()
            if not _leases:
                _watching.clear()
                return
            pause = min(one.timeout for one in _leases.values()) / _LOOKS_PER_TIMEOUT
        if _quiet():
            asyncio.run(_stand_in(pause))
        _changed.wait(pause)


def _quiet() -> list[Lease]:
    with _lock:
        leases = dict(_leases)
    now = time.monotonic()
    late = [
        lease for lease, one in leases.items() if now - lease._beaten > one.timeout * _QUIET_SHARE
    ]
    # The source that blocks a loop may be working on another of its boards.
    working = {lease._session.loop for lease, one in leases.items() if late and one.is_working()}
    return [lease for lease in late if lease._session.loop in working and lease._session.address]


async def _stand_in(pause: float) -> None:
    stores: dict[object, Store] = {}
    try:
        async with AsyncExitStack() as stack:
            while quiet := _quiet():
                for lease in quiet:
                    address = lease._session.address or ""
                    if address not in stores:
                        stores[address] = await stack.enter_async_context(
                            opened(address, create=False)
                        )
                    await lease._send(stores[address])
                await asyncio.sleep(2 * pause)
    except MootError as error:
        logger.warning("A heartbeat was not stored: %s", error)


def _forget() -> None:
    _leases.clear()
    _watching.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


@asynccontextmanager
async def attend(session: Session, name: str, timeout: float) -> AsyncIterator[Lease]:
    """Stay alive through a blocking call, but not on an event loop that is stuck or stopped."""

    def is_working() -> bool:
        blocked = time.monotonic() - lease._beaten
        return session.loop.is_running() and blocked < _TIMEOUTS_BLOCKED * timeout

    async with presence.attend(session, name, timeout) as lease:
        with cover(lease, timeout, is_working):
            yield lease
