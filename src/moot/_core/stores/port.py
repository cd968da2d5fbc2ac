"""The contract between a board and the place that keeps its bytes."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from os import PathLike
from typing import NamedTuple, cast

from moot._core.errors import StoreError
from moot._core.stores import urls

MAX_RECORD_BYTES = 512 * 1024
"""No record and no `put` value is larger. It fits within the message limit of NATS."""

SUMMARY = "summary"
"""The key of the value that holds a board's summary."""


class SummaryRow(NamedTuple):
    """One board in a store's listing."""

    board: str
    head: int
    summary: bytes | None
    """What `put_summary` last stored, perhaps at an earlier head."""


class Store(ABC):
    """Keeps an ordered log of opaque records, and a map of opaque values, for each board.

    Positions count from 1 and have no gaps. A board's name and a key are any non-empty text of
    at most 200 characters, and no name can reach another's data. Methods may be called
    concurrently from one event loop. They raise `StoreUnavailable` where a later call may
    succeed, having reconnected by itself, and `StoreError` otherwise: never a driver's error.

    Only the abstract methods must be written. The others have defaults that are built on them.
    """

    _replacements = 0
    """How often all the data has been swapped for other data, as when a file is replaced."""

    @staticmethod
    def at(url: str | PathLike[str]) -> "Store":
        """Make the built-in store for a URL, not yet opened, so that you can wrap it."""
        return cast(Store, urls.make_store(urls.parse(url)))

    async def open(self) -> None:  # noqa: B027
        """Connect and prepare the store, or fail quickly with the cause."""

    async def close(self) -> None:  # noqa: B027
        """Release connections."""

    @abstractmethod
    async def append(self, board: str, position: int, record: bytes) -> bool:
        """Durably store `record` if `position` is the head plus one, and say whether it was.

        After `StoreUnavailable` the outcome is unknown, and the caller reads that position.
        """

    @abstractmethod
    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        """Give the records past `after` with their positions, in order, at most `limit`.

        It may give fewer, to bound its memory, but gives none only when there are none.
        """

    @abstractmethod
    async def head(self, board: str) -> int:
        """Give the position of the last record, or 0."""

    @abstractmethod
    async def wait(self, board: str, after: int, timeout: float) -> None:
        """Return once the head is past `after`, or at the timeout. A hint: early is allowed."""

    @abstractmethod
    async def trim(self, board: str, before: int) -> None:
        """Forget the records before a position, which is never past the head."""

    @abstractmethod
    async def put(self, board: str, key: str, value: bytes | None) -> None:
        """Store a value beside the log, or delete it given `None`."""

    @abstractmethod
    async def get(self, board: str, key: str) -> bytes | None:
        """Give the value stored under a key."""

    @abstractmethod
    async def boards(self) -> list[str]:
        """Name the boards that have records, sorted."""

    @abstractmethod
    async def drop(self, board: str) -> None:
        """Delete a board's records and values."""

    async def create(self, board: str, record: bytes, values: Mapping[str, bytes]) -> bool:
        """Store a board's first record with the values that it needs, unless the board exists.

        Do it in one transaction if you can. The default removes the values after a failure, but
        not if its process is killed.
        """
        unneeded = True
        try:
            for key, value in values.items():
                await self.put(board, key, value)
            unneeded = False  # An append that raises may still land.
            unneeded = not await self.append(board, 1, record)
            return not unneeded
        finally:
            if unneeded:
                with suppress(StoreError):
                    # A value's key ends in its hash, and a rival's record may name the same one.
                    rival = b"".join(data for _, data in await self.read(board, 0, 1))
                    for key in values:
                        if key.rpartition("/")[2].encode() not in rival:
                            await self.put(board, key, None)

    async def put_summary(
        self, board: str, head: int, label: str, due: int | None, summary: bytes
    ) -> bool:
        """If the board's head is `head`, store the value "summary", and say whether it was.

        A store with an index also files the board under `label` and the time `due`. Each append
        must then reset them to "" and None in the same transaction. That is how a worker finds a
        board whose writer crashed before it could store a summary.
        """
        if not head or await self.head(board) != head:
            return False
        await self.put(board, SUMMARY, summary)
        return True

    async def summaries(
        self, start: str, limit: int, *, label: str | None = None, due: int | None = None
    ) -> list[SummaryRow]:
        """List `limit` boards in order of name from `start` on, or fewer if there are no more.

        A store with an index gives only the boards under `label`, or only those whose time is at
        or before `due`. Others ignore both, since the caller checks each summary anyway.
        """
        names = await self.boards()
        return [
            SummaryRow(name, await self.head(name), await self.get(name, SUMMARY))
            for name in names[bisect_left(names, start) :][:limit]
        ]

    async def labels(self) -> list[str] | None:
        """Give the labels that boards are filed under, or None if the store has no index."""
        return None

    def wakeups(self) -> AsyncGenerator[str | None] | None:
        """Stream the name of each board at its first append, and at the first after a summary.

        Give None in the stream once it has begun, and whenever names may have been missed. It is a
        hint: more names are allowed. With no stream, workers list the boards at every poll.
        """
        return None
