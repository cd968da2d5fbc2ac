"""One board's records in a store, wherever they lie: in the log, in chunks, or trimmed away."""

import re
import zlib
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import count
from os import urandom

from msgspec import MsgspecError, Raw, Struct, json

from moot._core.errors import BadInput, DataLoss, StoreError
from moot._core.model.records import FORMAT, Commit, Record
from moot._core.stores.port import MAX_RECORD_BYTES, Store

SEGMENT = 256
"""Records are trimmed in aligned runs of this many, so that two trimmers write the same bytes."""

_BATCH = 1024
_PAGE_BYTES, _MOST_PAGES = 32 * 1024, 4096
_ID = re.compile(rb'\{(?:"crc":"\w{8}",)?"format":\d+,"id":"(\w+)"')

_encode = json.Encoder().encode
_decode = json.Decoder(Record).decode

# A record opens with the CRC-32 of all the bytes that follow this field. The field has a fixed
# width, so it is written and checked without encoding the record a second time.
_CHECKSUM = b'{"crc":"%08x",'
_CHECKSUM_KEY = _CHECKSUM[:8]
_CHECKSUM_WIDTH = len(_CHECKSUM % 0)
_FIRST_CHECKED_FORMAT = 2


class _Unreadable(Exception):
    """A record's bytes are not what was written."""


class _Versioned(Struct):
    format: int


def check_format(number: int, what: str) -> None:
    if number > FORMAT:
        raise BadInput(
            f"{what} is in format {number}, and this version of Moot reads up to {FORMAT}. "
            "Upgrade Moot to open it. Nothing was changed."
        )


class Log:
    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self.on_next_write: Callable[[], None] | None = None
        """Called once, when this process next makes a record."""
        self._ids = count(int.from_bytes(urandom(6)))

    async def seal(self, commits: list[Commit], parent: str, after: int) -> tuple[Record, bytes]:
        """Make a record, first storing its commits apart if they would not fit in one."""
        if self.on_next_write:
            notify, self.on_next_write = self.on_next_write, None
            notify()
        record = Record(FORMAT, f"{next(self._ids):012x}", parent, after, commits)
        data = _with_checksum(record)
        if len(data) > MAX_RECORD_BYTES:
            chunks = await self._put_chunks("chunk", _encode(commits))
            data = _with_checksum(Record(FORMAT, record.id, parent, after, chunks=chunks))
        return record, data

    async def create(self, commits: list[Commit]) -> bool:
        """Give an empty log a history, and say whether it was empty.

        The history is one record, so it lands whole or not at all. A long one is stored in pages,
        so that a part of it can be read without the rest.
        """
        record, values = Record(FORMAT, f"{next(self._ids):012x}", "", 0), dict[str, bytes]()
        encoded = [Raw(_encode(commit)) for commit in commits]
        if (size := sum(map(len, encoded))) <= _PAGE_BYTES:
            record.commits = commits
        else:
            pages = []
            for page in _paged(encoded, max(_PAGE_BYTES, size // _MOST_PAGES)):
                chunks = _chunks(_encode(page))
                values.update((f"chunk/{name}", chunk) for name, chunk in chunks)
                pages.append((len(page), tuple(name for name, _ in chunks)))
            record.pages = tuple(pages)
        return await self.store.create(self.name, _with_checksum(record), values)

    async def read(self, after: int, limit: int = _BATCH) -> list[tuple[int, Record]]:
        """Give some of the records that follow a position, and none only if there are none."""
        return [(at, await self._open(at, data)) for at, data in await self._rows(after, limit)]

    async def id_at(self, position: int) -> str | None:
        for at, data in await self._rows(position - 1, 1):
            found = _ID.match(data)  # A large record need not be decoded for this.
            return found[1].decode() if found else (await self._open(at, data, whole=False)).id
        return None

    async def records(self, after: int = 0) -> AsyncIterator[tuple[int, Record]]:
        while rows := await self._rows(after, _BATCH):
            for after, data in rows:
                yield after, await self._open(after, data)

    async def commits(self, after: int = 0) -> AsyncIterator[tuple[int, Commit]]:
        """Go through the commits that follow a board position."""
        low, high = 0, await self.store.head(self.name) if after else 0
        while high - low > 1:  # The record past `low` starts at or before the one wanted.
            middle = (low + high) // 2
            if not (rows := await self._rows(middle, 1)):
                raise self._lost(middle + 1)
            starts = (await self._open(*rows[0], whole=False)).after
            low, high = (middle, high) if starts <= after else (low, middle)
        parent = None
        while rows := await self._rows(low, _BATCH):
            for low, data in rows:
                record = await self._open(low, data, whole=False)
                if parent not in (None, record.parent):
                    raise self.broken(low, await self._commits_before(low))
                parent, position = record.id, record.after
                for size, chunks in record.pages or ((None, record.chunks),):
                    if size and position + size <= after:
                        position += size
                        continue
                    for commit in (
                        await self._page(low, record, chunks) if chunks else record.commits
                    ):
                        if (position := position + 1) > after:
                            yield position, commit

    async def trim(self, head: int) -> int:
        """Move old records to compressed segments, and say how many moved."""
        first = await self.store.read(self.name, 0, 1)
        start, end = (first[0][0] - 1) // SEGMENT if first else 0, (head - 1) // SEGMENT
        for number in range(start, end):
            lines: list[bytes] = []
            while len(lines) < SEGMENT:
                rows = await self._rows(number * SEGMENT + len(lines), SEGMENT - len(lines))
                if not rows:
                    raise self._lost(number * SEGMENT + len(lines) + 1)
                for position, data in rows:
                    await self._open(position, data, whole=False)  # Pack no damaged record.
                    lines.append(data)
            segment = b"\n".join(lines)
            await self.put_large(f"segment/{number}", segment)
            if await self.get_large(f"segment/{number}") != segment:
                raise StoreError("The store did not keep an archive segment, so trimming stopped.")
            await self.store.trim(self.name, (number + 1) * SEGMENT + 1)
        return max(end - start, 0) * SEGMENT

    async def put_large(self, key: str, data: bytes) -> None:
        """Replace a value of any size. A reader finds the old one, the new one, or none."""
        old = await self._manifest(key)
        chunks = await self._put_chunks(key, data)
        await self.store.put(self.name, key, _encode(chunks))
        unneeded = set(old).difference(chunks)
        if not await self.store.head(self.name):  # The board was dropped meanwhile.
            await self.store.put(self.name, key, None)
            unneeded.update(chunks)
        for chunk in unneeded:
            await self.store.put(self.name, f"{key}/{chunk}", None)

    async def get_large(self, key: str) -> bytes | None:
        """Give None for a value that is absent or damaged."""
        chunks = await self._manifest(key)
        return await self._get_chunks(key, chunks) if chunks else None

    async def _manifest(self, key: str) -> tuple[str, ...]:
        try:
            return json.decode(await self.store.get(self.name, key) or b"[]", type=tuple[str, ...])
        except (MsgspecError, UnicodeError):
            return ()

    async def _put_chunks(self, prefix: str, data: bytes) -> tuple[str, ...]:
        chunks = _chunks(data)
        for name, chunk in chunks:
            await self.store.put(self.name, f"{prefix}/{name}", chunk)
        return tuple(name for name, _ in chunks)

    async def _get_chunks(self, prefix: str, names: tuple[str, ...]) -> bytes | None:
        chunks = [await self.store.get(self.name, f"{prefix}/{name}") or b"" for name in names]
        if tuple(map(_name_of, chunks)) != names:
            return None
        return zlib.decompress(b"".join(chunks))

    async def _rows(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        rows = await self.store.read(self.name, after, limit)
        if not rows or rows[0][0] == after + 1:
            return rows
        segment = await self.get_large(f"segment/{after // SEGMENT}")
        if segment is None:
            raise self._lost(after + 1)
        rows = list(enumerate(segment.split(b"\n"), after // SEGMENT * SEGMENT + 1))
        return rows[bisect_right(rows, after, key=lambda row: row[0]) :][:limit]

    async def _open(self, position: int, data: bytes, *, whole: bool = True) -> Record:
        """Decode a record and, if it is wanted `whole`, fetch the commits that lie beside it."""
        try:
            record = self._decode(data)
        except _Unreadable as cause:
            raise self.damaged(position, cause, await self._commits_before(position)) from None
        if whole and (record.chunks or record.pages):
            record.commits = []
            for _, chunks in record.pages or ((None, record.chunks),):
                record.commits += await self._page(position, record, chunks)
        return record

    async def _page(self, position: int, record: Record, chunks: tuple[str, ...]) -> list[Commit]:
        commits = await self._get_chunks("chunk", chunks)
        if commits is None:
            raise self._lost(position, record.after)
        return json.decode(commits, type=list[Commit])

    def _decode(self, data: bytes) -> Record:
        checked = data.startswith(_CHECKSUM_KEY)
        if checked and not data.startswith(_CHECKSUM % zlib.crc32(data[_CHECKSUM_WIDTH:])):
            raise _Unreadable("its checksum does not match")
        try:
            record = _decode(data)
        except (MsgspecError, UnicodeError) as error:
            with suppress(MsgspecError, UnicodeError):
                check_format(json.decode(data, type=_Versioned).format, f"The board {self.name!r}")
            raise _Unreadable(error) from error
        if record.format > FORMAT:
            check_format(record.format, f"The board {self.name!r}")
        if not checked and record.format >= _FIRST_CHECKED_FORMAT:
            raise _Unreadable("its checksum is missing")
        return record

    async def _commits_before(self, position: int) -> int:
        """Count the commits that precede a record, or give 0 if that cannot be told."""
        with suppress(_Unreadable, StoreError):
            for at, data in await self._rows(position - 2, 1) if position > 1 else ():
                self._decode(data)
                record = await self._open(at, data)
                return record.after + len(record.commits)
        return 0

    def damaged(self, position: int, cause: object, sound: int) -> StoreError:
        return StoreError(
            f"Record {position} of the board {self.name!r} is damaged ({cause}). "
            f"Restore the store from a backup.{_rescue(position, sound)}"
        )

    def broken(self, position: int, sound: int) -> DataLoss:
        return DataLoss(
            f"Record {position} of the board {self.name!r} follows a record that the store has "
            "lost. Restore the store from a backup, and check its persistence settings."
            + _rescue(position, sound)
        )

    def _lost(self, position: int, sound: int = 0) -> DataLoss:
        return DataLoss(
            f"Record {position} of the board {self.name!r} is no longer in the store. Restore the "
            f"store from a backup, and check its limits on retention.{_rescue(position, sound)}"
        )


def _rescue(position: int, sound: int) -> str:
    """Say how to save the `sound` commits that precede a bad record. 0 means an unknown number."""
    if position == 1:
        return ""
    return f" To save what precedes it as a new board: moot fork NEW --at {sound or 'POSITION'}"


def _paged(commits: Sequence[Raw], page_bytes: int) -> Iterator[Sequence[Raw]]:
    start = size = 0
    for end, commit in enumerate(commits, 1):
        size += len(commit)
        if size >= page_bytes or end == len(commits):
            yield commits[start:end]
            start, size = end, 0


def _chunks(data: bytes) -> list[tuple[str, bytes]]:
    """Compress data, and cut it into named pieces that a store accepts."""
    packed = zlib.compress(data, 1)
    starts = range(0, len(packed), MAX_RECORD_BYTES)
    pieces = (packed[start : start + MAX_RECORD_BYTES] for start in starts)
    return [(_name_of(piece), piece) for piece in pieces]


def _with_checksum(record: Record) -> bytes:
    fields = _encode(record)[1:]
    return _CHECKSUM % zlib.crc32(fields) + fields


def _name_of(chunk: bytes) -> str:
    return blake2b(chunk, digest_size=16).hexdigest()
