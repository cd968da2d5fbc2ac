"""What the stores on a server share: deadlines, errors, safe names and pushed wake-ups."""

import asyncio
import logging
import re
from abc import abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import lru_cache
from hashlib import sha256
from typing import ClassVar, TypeVar

from tenacity import AsyncRetrying, retry_if_exception_type, wait_random_exponential

from moot._core.errors import StoreError, StoreUnavailable
from moot._core.stores.address import Address
from moot._core.stores.port import Store
from moot._core.stores.wakeups import Wakeups

T = TypeVar("T")

MAX_CALLS = 8
"""Calls in flight for each store, whatever the number of boards. It bounds the connections."""

_MOST_UNHEEDED = 100
_SPARE_HEADS = 256
"""Heads that are remembered for boards which nobody is waiting on."""

READ_BYTES = 8 * 1024 * 1024
"""A read stops once it holds about this much."""

BULK_SECONDS = 600.0
"""The deadline for trimming or dropping, which takes as long as the log is."""

logger = logging.getLogger("moot.stores")


def to_bytes(name: str) -> bytes:
    return name.encode(errors="surrogatepass")


def to_name(stored: bytes) -> str:
    return stored.decode(errors="surrogatepass")


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """Spell a name so that it means nothing to any server: as it is if plain, else hashed."""
    if re.fullmatch(r"[a-z0-9_-]{1,64}", name):
        return name
    return "=" + sha256(to_bytes(name)).hexdigest()[:40]


class RemoteStore(Store):
    """A store on a server. Calls connect on demand, and one listener hears every board."""

    _driver_error: ClassVar[type[Exception]]

    def __init__(self, url: str) -> None:
        self._address = Address.parse(url)
        self._is_open = False
        self._slots = asyncio.Semaphore(MAX_CALLS)
        self._timeouts = 0
        self._listener: asyncio.Task[None] | None = None
        self._heads: dict[str, int] = {}
        self._waiters: dict[str, dict[asyncio.Event, int]] = {}
        self._unheeded = 0
        self._wakeups = Wakeups()
        self._accepted: list[str] = []

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self._address)!r})"

    @abstractmethod
    async def _prepare(self) -> None:
        """Connect, judge the server's settings, and create what is missing."""

    @abstractmethod
    async def _disconnect(self) -> None:
        """Close every connection."""

    @abstractmethod
    async def _subscribe(self) -> Callable[[], Awaitable[None]]:
        """Subscribe to appends, and give what calls `_announce` until the connection ends."""

    @abstractmethod
    def _may_pass(self, error: Exception) -> bool:
        """Say whether a later call might succeed where this driver error was raised."""

    @abstractmethod
    async def _hashed_name(self, hashed: str) -> str | None:
        """Give the name of the board whose slug is a hash."""

    async def _reconnect(self) -> None:
        """Drop idle connections after a failure. They may be dead, or lead to an old primary."""
        await self._disconnect()

    async def open(self) -> None:
        self._is_open = True
        try:
            await self._call_once(self._prepare)
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        self._is_open = False
        if listener := self._listener:
            self._listener = None
            listener.cancel()
            await asyncio.wait([listener], timeout=self._address.timeout)
        self._forget_heads()
        with suppress(self._driver_error, OSError):
            async with asyncio.timeout(self._address.timeout):
                await self._disconnect()

    async def _call_once(self, action: Callable[[], Awaitable[T]], seconds: float = 0) -> T:
        """Run `action` under a deadline, and turn whatever it raises into Moot's own error."""
        seconds, timeouts = seconds or self._address.timeout, self._timeouts
        async with self._slots:
            if not self._is_open:
                raise StoreError(f"The store at {self._address} is not open.")
            if self._timeouts != timeouts:  # A long queue need not time out one call at a time.
                raise self._unavailable("it has stopped answering")
            try:
                async with asyncio.timeout(seconds):
                    return await action()
            except TimeoutError:
                self._timeouts += 1
                await self._reconnect()
                raise self._unavailable(f"no answer in {seconds:g} s") from None
            except (self._driver_error, OSError) as error:
                # The cause is dropped, because it may quote the password.
                problem = self._address.scrub(str(error)) or type(error).__name__
                explain = self._unavailable if self._may_pass(error) else self._unusable
                await self._reconnect()
                raise explain(problem) from None

    async def _call(self, action: Callable[[], Awaitable[T]], seconds: float = 0) -> T:
        """Run an action that is safe to repeat, again if its connection had died while idle."""
        timeouts = self._timeouts
        try:
            return await self._call_once(action, seconds)
        except StoreUnavailable:
            if self._timeouts != timeouts:
                raise
        return await self._call_once(action, seconds)

    def _unavailable(self, problem: str) -> StoreError:
        return StoreUnavailable(f"The store at {self._address} is unavailable: {problem}")

    def _unusable(self, problem: str) -> StoreError:
        return StoreError(f"The store at {self._address} cannot be used: {problem}")

    def _judge(self, risks: list[str]) -> None:
        """Refuse a server whose settings lose acknowledged commits, unless the URL accepts that."""
        if risks and not self._address.accept_data_loss:
            raise StoreError(
                f"The store at {self._address} can lose acknowledged commits: "
                f"{' Also, '.join(risks)} To take the risk, add ?accept_data_loss=true to its URL."
            )
        if risks != self._accepted:
            self._accepted = risks
            for risk in risks:
                logger.warning(
                    "The store at %s can lose acknowledged commits: %s", self._address, risk
                )

    def _start_listening(self) -> None:
        if self._listener is None and self._is_open:
            self._listener = asyncio.create_task(self._listen(), name="moot store listener")

    async def wakeups(self) -> AsyncGenerator[str | None]:
        async with aclosing(self._wakeups.subscribe(self._start_listening)) as slugs:
            async for name in slugs:
                if name and name.startswith("="):
                    try:
                        if (name := await self._hashed_name(name)) is None:
                            continue
                    except StoreUnavailable:
                        name = None
                yield name

    async def wait(self, board: str, after: int, timeout: float) -> None:
        self._start_listening()
        name, woken = slug(board), asyncio.Event()
        waiters = self._waiters.setdefault(name, {})
        waiters[woken], self._unheeded = after, 0
        try:
            # A head that was heard may belong to a board since dropped, so it is confirmed.
            if name not in self._heads or self._heads[name] > after:
                await self._ask_head(board)
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await woken.wait()
        finally:
            del waiters[woken]
            if not waiters:
                del self._waiters[name]
                if len(self._heads) > len(self._waiters) + _SPARE_HEADS:
                    for spare in self._heads.keys() - self._waiters.keys():
                        del self._heads[spare]

    async def _ask_head(self, board: str) -> None:
        self._heads[slug(board)] = 0
        try:
            self._announce(slug(board), await self.head(board))
        except BaseException:
            self._heads.pop(slug(board), None)
            raise

    def _announce(self, name: str, head: int) -> None:
        if name in self._heads:
            self._heads[name] = max(self._heads[name], head)
        for woken, after in self._waiters.get(name, {}).items():
            if head > after:
                woken.set()

    def _forget_heads(self) -> None:
        """Wake everyone, since appends may have gone unheard."""
        self._heads.clear()
        self._wakeups.publish(None)
        for waiters in self._waiters.values():
            for woken in waiters:
                woken.set()

    async def _listen(self) -> None:
        with_backoff = AsyncRetrying(
            retry=retry_if_exception_type(StoreUnavailable),
            wait=wait_random_exponential(multiplier=0.05, max=2),
        )
        while self._is_open:
            try:
                hear: Callable[[], Awaitable[None]]
                hear = await with_backoff(self._call_once, self._subscribe)
            except StoreError as refusal:
                logger.warning("Boards will poll for a minute, with no wake-ups. %s", refusal)
                await asyncio.sleep(60)
                continue
            self._forget_heads()
            with suppress(self._driver_error, OSError, StoreError):
                await hear()
            await asyncio.sleep(0.05)

    def _hear(self, message: str) -> None:
        """Take a wake-up of the form `slug position`. Others may share the channel."""
        if heard := re.fullmatch(r"(\S+) ([0-9]{1,19})", message):
            self._announce(heard[1], int(heard[2]))
            self._wakeups.publish(heard[1])
        self._unheeded = 0 if self._wakeups else self._unheeded + (not self._waiters)
        if self._unheeded > _MOST_UNHEEDED and self._listener:
            # Busy writers do not wait, and waking them all for each commit halves their rate.
            self._listener.cancel()
            self._listener = None
            self._heads.clear()
