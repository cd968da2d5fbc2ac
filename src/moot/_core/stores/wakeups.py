"""Telling a worker which boards have been written to."""

import asyncio
from collections.abc import AsyncGenerator, Callable

_MOST_NAMES = 10_000


class _Subscriber:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.names: dict[str | None, None] = {}
        self.ready = asyncio.Event()

    def add(self, name: str | None) -> None:
        if len(self.names) >= _MOST_NAMES:
            self.names, name = {}, None
        self.names[name] = None
        self.ready.set()


class Wakeups:
    """Hands board names to each subscriber. Repeats are merged, so a slow one costs little."""

    def __init__(self) -> None:
        self._subscribers: list[_Subscriber] = []

    def __bool__(self) -> bool:
        return bool(self._subscribers)

    def publish(self, name: str | None) -> None:
        """None says that names may have been missed. Call this on the subscribers' event loop."""
        for subscriber in self._subscribers:
            subscriber.add(name)

    def publish_from_any_thread(self, name: str) -> None:
        for subscriber in list(self._subscribers):
            subscriber.loop.call_soon_threadsafe(subscriber.add, name)

    async def subscribe(
        self, start: Callable[[], None] = lambda: None
    ) -> AsyncGenerator[str | None]:
        """`start` is called once the subscriber is in place, to begin listening."""
        self._subscribers.append(subscriber := _Subscriber())
        try:
            start()
            subscriber.add(None)
            while True:
                await subscriber.ready.wait()
                subscriber.ready.clear()
                names, subscriber.names = subscriber.names, {}
                for name in names:
                    yield name
        finally:
            self._subscribers.remove(subscriber)
