"""Sharing a model: a cap on the calls in flight, and one pause for all when it asks for one."""

import asyncio
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

from moot.llm._failure import LONGEST_WAIT, Fault, ModelFailure


class Lane:
    """The calls that one event loop makes to one model."""

    def __init__(self) -> None:
        self._running = 0
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._opens = 0.0

    def pause(self, seconds: float) -> None:
        self._opens = max(self._opens, time.monotonic() + seconds)

    @asynccontextmanager
    async def slot(self, most: int) -> AsyncIterator[None]:
        """Wait, in order of arrival, until fewer than `most` calls are in flight."""
        place = (most, asyncio.get_running_loop().create_future())
        self._waiting.append(place)
        self._admit()
        try:
            await place[1]
            await self._sit_out()
            yield
        finally:
            if place in self._waiting:
                self._waiting.remove(place)
            else:
                self._running -= 1
            self._admit()

    def _admit(self) -> None:
        while self._waiting and self._running < self._waiting[0][0]:
            _, admission = self._waiting.pop(0)
            self._running += 1
            if not admission.cancelled():
                admission.set_result(None)

    async def _sit_out(self) -> None:
        while (seconds := self._opens - time.monotonic()) > 0:
            if seconds > LONGEST_WAIT:
                detail = f"The provider asked for a pause, of which {seconds:.0f} s are left."
                raise ModelFailure(Fault.RATE_LIMITED, detail, seconds)
            await asyncio.sleep(seconds)


_lanes: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Hashable, Lane]] = WeakKeyDictionary()


def lane_of(model: Hashable) -> Lane:
    return _lanes.setdefault(asyncio.get_running_loop(), {}).setdefault(model, Lane())
