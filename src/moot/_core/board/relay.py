"""Carrying what sources `emit` to watchers in other processes, on any store.

It uses only the store's `put` and `get`, so nothing enters the log and no watcher holds a source
up. Three kinds of value are kept beside the log:

| Key                | Written by        | Holds                                           |
|--------------------|-------------------|-------------------------------------------------|
| `progress/watched` | Each watcher      | The time. Without it, senders store nothing.    |
| `progress/senders` | Each sender       | When each sender last sent                      |
| `progress/ID`      | That sender alone | Its last few seconds of progress, each numbered |

`put` has no compare-and-set, so two senders can overwrite each other in the list. Each checks the
list again for as long as it has something to show.
"""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec import MsgspecError, Raw, Struct, json
from pydantic_core import to_json

from moot._core.board.replica import Replica
from moot._core.errors import StoreError
from moot._core.stores.port import MAX_RECORD_BYTES

logger = logging.getLogger("moot.board")

MAX_PROGRESS = 1000
"""How many items wait for a watcher. Past that, the oldest are dropped."""

_WATCHED, _SENDERS = "progress/watched", "progress/senders"
_MAX_BYTES = MAX_RECORD_BYTES - 4096

# All in seconds.
_BUSY, _IDLE = 0.04, 1.0
"""The pause between sends or polls while progress flows, and the longest pause between polls."""
_KEPT_FOR = 8.0
_LISTED_EVERY = 4.0
_ANNOUNCED_EVERY = 20.0
_STALE_AFTER = 300.0
"""Clocks of different hosts are compared only against this, so they may be minutes apart."""


@dataclass(frozen=True, slots=True)
class Progress:
    """Something that a source passed to `turn.emit`. From another process, `value` is JSON data.

    Drop what you have shown for a `source` and `trigger` when another `attempt` arrives.
    """

    source: str
    value: Any
    trigger: str = field(default="", compare=False)
    attempt: int = field(default=1, compare=False)


class _Item(Struct, array_like=True):
    number: int
    position: int
    """The sender's position, which places the item among the board's changes."""
    source: str
    trigger: str
    attempt: int
    value: Raw


class _Part:
    """What sending and receiving share: the board's values, and one task in the background."""

    def __init__(self, replica: Replica) -> None:
        self._replica, self._now = replica, asyncio.get_running_loop().time
        self._task: asyncio.Task[None] | None = None
        self._woken = asyncio.Event()

    def _run(self, job: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if not self._replica.failure and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(job())

    async def _nap(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        self._woken.clear()

    async def _get(self, key: str, kind: Any) -> Any:
        data = await self._replica.log.store.get(self._replica.log.name, key)
        with suppress(MsgspecError):
            return json.decode(data, type=kind) if data else None
        return None

    async def _put(self, key: str, value: object) -> None:
        if not self._replica.failure:  # Leave nothing behind a board that was dropped.
            data = None if value is None else json.encode(value)
            await self._replica.log.store.put(self._replica.log.name, key, data)

    async def _senders(self) -> dict[str, float]:
        return await self._get(_SENDERS, dict[str, float]) or {}

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


class Sender(_Part):
    """Stores this process's progress for a few seconds, if anyone watches the board."""

    def __init__(self, replica: Replica) -> None:
        super().__init__(replica)
        self.id = secrets.token_hex(8)
        self.unsent: deque[tuple[int, Progress]] = deque(maxlen=MAX_PROGRESS)
        """Emptied only once it is stored, so that a commit can tell whether it has to `flush`."""
        self._window: deque[tuple[float, _Item]] = deque(maxlen=MAX_PROGRESS)
        self._numbered = self._stored = 0
        self._listed = False
        self._flushing = asyncio.Lock()

    def add(self, progress: Progress) -> None:
        self.unsent.append((self._replica.state.position, progress))
        self._woken.set()
        self._run(self._send)

    async def _send(self) -> None:
        while (self.unsent or self._window) and not self._replica.failure:
            began = self._now()
            await self.flush()
            # A slow store is given at most a fifth of the time.
            await asyncio.sleep(max(_BUSY, 4 * (self._now() - began)))
            await self._nap(_IDLE / 4)

    async def flush(self) -> None:
        """Store what has been emitted so far. A store that fails only costs the progress."""
        async with self._flushing:
            taken = list(self.unsent)
            self._slide(taken)
            try:
                await self._store()
            except StoreError as error:
                logger.debug("Progress was not stored: %s", error)
            finally:
                done = set(map(id, taken))
                while self.unsent and id(self.unsent[0]) in done:
                    self.unsent.popleft()

    def _slide(self, new: Sequence[tuple[int, Progress]]) -> None:
        window, now = self._window, self._now()
        for position, one in new:
            self._numbered += 1
            value = Raw(_encoded(one.value))
            item = _Item(self._numbered, position, one.source, one.trigger, one.attempt, value)
            window.append((now, item))
        size = sum(_size(item) for _, item in window)
        while window and (size > _MAX_BYTES or now - window[0][0] > _KEPT_FOR):
            size -= _size(window.popleft()[1])

    async def _store(self) -> None:
        if not self._window:
            if self._listed:
                self._listed = False
                await self._put(f"progress/{self.id}", None)
                await self._list(None)
        elif self._listed or await self._is_watched():
            self._listed = True
            if self._stored < self._numbered:
                await self._put(f"progress/{self.id}", [item for _, item in self._window])
                self._stored = self._numbered
            await self._list(time.time())

    async def _is_watched(self) -> bool:
        watches = await self._get(_WATCHED, dict[str, float]) or {}
        return any(time.time() - at < _STALE_AFTER for id, at in watches.items() if id != self.id)

    async def _list(self, now: float | None) -> None:
        """Enter or leave the list of senders, and clear up after those that closed or died."""
        senders = await self._senders()
        if now and abs(now - senders.get(self.id, 0)) < _LISTED_EVERY:
            return
        senders.pop(self.id, None)
        gone = [id for id, at in senders.items() if time.time() - at > _STALE_AFTER]
        left = {id: at for id, at in senders.items() if id not in gone}
        await self._put(_SENDERS, left | {self.id: now} if now else left or None)
        for id in gone:
            await self._put(f"progress/{id}", None)


class Receiver(_Part):
    """Polls for other processes' progress, for as long as `wanted()`.

    It also polls after each of their records, and feeds read no further than `checked`. So what a
    source emitted arrives before what it then committed.
    """

    def __init__(
        self,
        replica: Replica,
        own_id: str,
        wanted: Callable[[], bool],
        deliver: Callable[[list[tuple[int, Progress]]], None],
    ) -> None:
        super().__init__(replica)
        self._id, self._wanted, self._deliver = own_id, wanted, deliver
        self._polled = self._foreign = 0
        """The positions at the last poll, and after the last record of another process."""
        self._last: dict[str, int] = {}
        """The number of the last item that was read from each sender."""
        self._heard: dict[str, tuple[float, float]] = {}
        """Each sender's time in the list, and when this process first saw that time."""

    @property
    def checked(self) -> int:
        """The position up to which all progress has been delivered."""
        waits = self._polled < self._foreign and not self._replica.failure
        return self._polled if waits else self._replica.state.position

    def start(self) -> None:
        if self._notice not in self._replica.listeners:
            self._replica.listeners.append(self._notice)
        self._polled = self._replica.state.position
        self._woken.set()
        self._run(self._receive)

    def _notice(self, _: object) -> None:
        if not self._replica.committing:
            self._foreign = self._replica.state.position
            self._woken.set()

    async def _receive(self) -> None:
        replica, announced, active = self._replica, None, self._now()
        try:
            while self._wanted() and not replica.failure:
                position = replica.state.position
                found: list[tuple[int, Progress]] = []
                if announced is None or self._now() - announced > _ANNOUNCED_EVERY:
                    announced = self._now()
                    with suppress(StoreError):  # A store may be read-only.
                        await self._announce()
                with suppress(StoreError):
                    await self._poll(found)
                if found or position > self._polled:
                    active, self._polled = self._now(), max(position, self._polled)
                    self._deliver(found)
                await asyncio.sleep(_BUSY / 8)
                await self._nap(min(max(_BUSY, (self._now() - active) / 30), _IDLE))
        finally:
            self._foreign = 0
            self._deliver([])
            replica.listeners.remove(self._notice)

    async def _announce(self) -> None:
        """Name the last two watchers, so that a sender can tell whether it is the only one."""
        watches = await self._get(_WATCHED, dict[str, float]) or {}
        other = [(id, at) for id, at in watches.items() if id != self._id][-1:]
        await self._put(_WATCHED, dict([*other, (self._id, time.time())]))

    async def _poll(self, found: list[tuple[int, Progress]]) -> None:
        senders = await self._senders()
        for id, at in senders.items():
            if id not in self._heard or self._heard[id][0] != at:
                self._heard[id] = (at, self._now())
        for id, (_, since) in list(self._heard.items()):
            if self._now() - since > 2 * _KEPT_FOR:
                if id not in senders:
                    del self._heard[id]
                    self._last.pop(id, None)
            elif id != self._id:
                for item in await self._get(f"progress/{id}", list[_Item]) or ():
                    if item.number > self._last.get(id, 0):
                        self._last[id], value = item.number, json.decode(item.value)
                        progress = Progress(item.source, value, item.trigger, item.attempt)
                        found.append((item.position, progress))
        found.sort(key=lambda item: item[0])


def _size(item: _Item) -> int:
    return len(item.value) + len(item.source.encode()) + len(item.trigger) + 64


def _encoded(value: object) -> bytes:
    try:
        data = to_json(value, fallback=repr, inf_nan_mode="null")
    except ValueError:
        data = to_json(ascii(value))
    if len(data) > _MAX_BYTES // 2:
        return to_json(f"[{len(data):,} bytes of progress, too large to send]")
    return data
