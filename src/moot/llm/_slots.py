"""Sharing a model: a limit on the calls in flight, and one pause for all when it asks for one."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from weakref import WeakKeyDictionary

from anyio import CapacityLimiter

from moot import Turn
from moot.llm._failure import LONGEST_WAIT, Fault, ModelFailure


class Slots:
    """The calls that one event loop makes to one model.

    Sources with the same limit share it, and all together stay within the largest limit.
    """

    def __init__(self) -> None:
        self._all = CapacityLimiter(1)
        self._by_limit: dict[int, CapacityLimiter] = {}
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, _now() + seconds)

    @asynccontextmanager
    async def take(self, limit: int, turn: Turn[Any]) -> AsyncIterator[None]:
        """Hold a slot. The wait for it is not part of the source's timeout."""
        self._all.total_tokens = max(self._all.total_tokens, limit)
        async with AsyncExitStack() as held:
            with turn.untimed():
                shared = self._by_limit.setdefault(limit, CapacityLimiter(limit))
                await held.enter_async_context(shared)
                await held.enter_async_context(self._all)
                await self._wait_out_pause()
            yield

    async def _wait_out_pause(self) -> None:
        while (seconds := self._paused_until - _now()) > 0:
            if seconds > LONGEST_WAIT:
                detail = f"The provider asked for a pause, of which {seconds:.0f} s are left."
                raise ModelFailure(Fault.RATE_LIMITED, detail, seconds)
            await asyncio.sleep(seconds)


_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Hashable, Slots]] = WeakKeyDictionary()


def slots_of(model: Hashable) -> Slots:
    return _slots.setdefault(asyncio.get_running_loop(), {}).setdefault(model, Slots())


def _now() -> float:
    return asyncio.get_running_loop().time()
