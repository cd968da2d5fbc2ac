"""Taking locks and giving them back."""

import asyncio
from collections import Counter
from collections.abc import Coroutine, Generator
from contextlib import suppress
from functools import partial
from typing import Any, Self

from moot import Fenced, MootError, Turn, View
from moot.coordination._errors import Deadlock, LockConflict, NotHolder
from moot.coordination._facts import Lock, LockRequest
from moot.coordination._locks import LockInfo, check_fence, describe, key_of, obstacle, on_resource
from moot.coordination._member import Member
from moot.coordination._waiting import Patience, clear_up


class HeldLock:
    """A granted lock. As a context manager, it is released on exit."""

    def __init__(self, keeper: "Keeper", request: LockRequest, info: LockInfo) -> None:
        self._keeper, self._request, self._released = keeper, request, False
        self.info = info

    def __repr__(self) -> str:
        info = self.info
        return (
            f"<{info.mode} lock on {info.resource_type} {info.resource_id!r}, fence {info.fence}>"
        )

    @property
    def fence(self) -> int:
        """Higher than that of every lock granted before it on this board."""
        return self.info.fence

    def check(self, view: View) -> None:
        """Raise `Fenced` unless it is still held. In a turn, this holds until the commit."""
        check_fence(view, self.info.resource_type, self.info.resource_id, self.fence)

    async def release(self) -> None:
        """Raises `Fenced` if it had been lost, since the work under it was not protected."""
        if not self._released:
            self._released = True
            await self._keeper.release(self._request, self.info)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        with suppress(*([Fenced] if kind else [])):
            await self.release()


class Locking(Coroutine[Any, Any, HeldLock]):
    """A request for a lock: await it, or use it in `async with`."""

    def __init__(self, acquiring: Coroutine[Any, Any, HeldLock]) -> None:
        self._acquiring = acquiring

    def __await__(self) -> Generator[Any, None, HeldLock]:
        return self._acquiring.__await__()

    def send(self, value: Any) -> Any:
        return self._acquiring.send(value)

    def throw(self, *error: Any) -> Any:
        return self._acquiring.throw(*error)

    def close(self) -> None:
        self._acquiring.close()

    async def __aenter__(self) -> HeldLock:
        self._held = await self._acquiring
        return self._held

    async def __aexit__(self, *error: object) -> None:
        await self._held.__aexit__(*error)


class Keeper:
    """One agent's locks. An agent may take a lock again, and holds it until the last release."""

    def __init__(self, agent: Member) -> None:
        self._agent = agent
        self._asking = Counter[LockRequest]()
        self._handles = Counter[str]()

    async def acquire(self, request: LockRequest, wait: bool | float) -> HeldLock:
        patience = Patience(self._agent.board, wait, Lock, LockRequest)
        self._asking[request] += 1
        try:
            entry_id = await self._pursue(request, patience)
        except BaseException as error:
            self._asking -= Counter([request])
            if wait or not isinstance(error, MootError):
                await clear_up(self._agent._decide(lambda turn: self._tidy(turn, request)))
            raise
        self._asking -= Counter([request])
        entry = self._agent.board.view().get(Lock, key_of(request))
        if entry is None or entry.id != entry_id:
            raise Fenced(f"The lock on {request.resource_id!r} was lost as it was granted.")
        self._handles[entry_id] += 1
        return HeldLock(self, request, describe(entry))

    async def release(self, request: LockRequest, info: LockInfo) -> None:
        self._handles -= Counter([info.entry])

        def give_back(turn: Turn[Any]) -> bool:
            held = turn.entry(info.entry) is not None
            self._tidy(turn, request)
            return held

        if not await asyncio.shield(self._agent._decide(give_back)):
            check_fence(self._agent.board.view(), info.resource_type, info.resource_id, info.fence)

    async def unlock(self, resource_type: str, resource_id: str, fence: int | None) -> None:
        def give_back(turn: Turn[Any]) -> list[str]:
            held = on_resource(turn, resource_type, resource_id)
            if fence is not None:
                held = [entry for entry in held if entry.position == fence]
                if not held:
                    return []
            own = [entry.id for entry in held if entry.value.holder == self._agent.id]
            if not own:
                holder = f"{held[0].value.holder!r} does" if held else "nobody does"
                what = f"{resource_type} {resource_id!r}"
                raise NotHolder(f"{self._agent.id!r} does not hold {what}: {holder}.")
            for entry_id in own:
                turn.retract(entry_id, reason="released")
            return own

        released = await self._agent._decide(give_back)
        if not released and fence is not None:
            check_fence(self._agent.board.view(), resource_type, resource_id, fence)
        for entry_id in released:
            self._handles.pop(entry_id, None)

    async def _pursue(self, request: LockRequest, patience: Patience) -> str:
        agent = self._agent
        while True:
            waiting = not patience.over
            try:
                return await agent._decide(partial(self._ask, request=request, waiting=waiting))
            except LockConflict as refusal:
                if not waiting or isinstance(refusal, Deadlock):
                    raise
            view = agent.board.view()
            while not patience.over and _must_wait(view, request):
                await patience.change(view.position)
                view = agent.board.view()

    def _ask(self, turn: Turn[Any], request: LockRequest, waiting: bool) -> str:
        """Take the lock, or raise, having joined or left the queue."""
        key, presence = key_of(request), [self._agent._presence]
        held, queued = turn.get(Lock, key), turn.get(LockRequest, key)
        refusal = None if held else obstacle(turn, request, waiting=waiting)
        if refusal and waiting and not isinstance(refusal, Deadlock):
            if not queued:
                turn.post(request, because=presence)
        elif queued and (not refusal or self._asking[request] == 1):
            turn.retract(queued.id, reason="given up" if refusal else "granted")
        if refusal:
            raise refusal
        if held:
            return held.id
        lock = Lock(
            resource_type=request.resource_type,
            resource_id=request.resource_id,
            holder=request.agent,
            mode=request.mode,
        )
        return turn.post(lock, because=presence)

    def _tidy(self, turn: Turn[Any], request: LockRequest) -> None:
        """Give up the lock and the place in its queue, unless another call here needs them."""
        held, queued = turn.get(Lock, key_of(request)), turn.get(LockRequest, key_of(request))
        if not self._asking[request]:
            if queued:
                turn.retract(queued.id, reason="given up")
            if held and not self._handles[held.id]:
                turn.retract(held.id, reason="released")


def _must_wait(view: View, request: LockRequest) -> bool:
    """Most changes concern others, and a look at the snapshot spares a trip to the store."""
    if not view.get(LockRequest, key_of(request)):
        return False
    return type(obstacle(view, request, waiting=True)) is LockConflict
