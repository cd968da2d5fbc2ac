"""One board's records in a store, wherever they lie: in the log, in chunks, or trimmed away."""

import zlib
from bisect import bisect_right
from collections.abc import AsyncIterator
from hashlib import blake2b
from itertools import count
from os import urandom

from msgspec import MsgspecError, Struct, json

from moot._core.errors import BadInput, DataLoss, StoreError
from moot._core.model.records import FORMAT, Commit, Record
from moot._core.stores.port import MAX_RECORD_BYTES, Store

SEGMENT = 256
"""Records are trimmed in aligned runs of this many, so that two trimmers write the same bytes."""

_BATCH = 1024

_encode = json.Encoder().encode
_decode = json.Decoder(Record).decode

# A record opens with the CRC-32 of all the bytes that follow this field. The field has a fixed
# width, so it is written and checked without encoding the record a second time.
_CHECKSUM = b'{"crc":"%08x",'
_CHECKSUM_KEY = _CHECKSUM[:8]
_CHECKSUM_WIDTH = len(_CHECKSUM % 0)
_FIRST_CHECKED_FORMAT = 2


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
        self._ids = count(int.from_bytes(urandom(6)))

    async def seal(self, commits: list[Commit], parent: str, after: int) -> tuple[Record, bytes]:
        """Make a record, first storing its commits apart if they would not fit in one."""
        record = Record(FORMAT, f"{next(self._ids):012x}", parent, after, commits)
        data = _with_checksum(record)
        if len(data) > MAX_RECORD_BYTES:
            chunks = await self._put_chunks("chunk", _encode(commits))
            data = _with_checksum(Record(FORMAT, record.id, parent, after, chunks=chunks))
        return record, data

    async def read(self, after: int, limit: int = _BATCH) -> list[tuple[int, Record]]:
        """Give some of the records that follow a position, and none only if there are none."""
        return [(at, await self._open(at, data)) for at, data in await self._rows(after, limit)]

    async def id_at(self, position: int) -> str | None:
        rows = await self._rows(position - 1, 1)
        return self._parse(*rows[0]).id if rows else None

    async def records(self, after: int = 0) -> AsyncIterator[tuple[int, Record]]:
        while rows := await self._rows(after, _BATCH):
            for after, data in rows:
                yield after, await self._open(after, data)

    async def commits(self, after: int = 0) -> AsyncIterator[tuple[int, Commit]]:
        """Go through the commits that follow a board position."""
        low, high = 0, await self.store.head(self.name) if after else 0
        while high - low > 1:  # The record past `low` starts at or before the one wanted.
            middle = (low + high) // 2
            ((at, data),) = await self._rows(middle, 1)
            low, high = (middle, high) if self._parse(at, data).after <= after else (low, middle)
        async for _, record in self.records(low):
            for position, commit in enumerate(record.commits, record.after + 1):
                if position > after:
                    yield position, commit

    async def trim(self, head: int) -> int:
        """Move old records to compressed segments, and say how many moved."""
        first = await self.store.read(self.name, 0, 1)
        start, end = (first[0][0] - 1) // SEGMENT if first else 0, (head - 1) // SEGMENT
        for number in range(start, end):
            lines: list[bytes] = []
            while len(lines) < SEGMENT:
                rows = await self._rows(number * SEGMENT + len(lines), SEGMENT - len(lines))
                lines += (data for _, data in rows)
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
        for chunk in set(old).difference(chunks):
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
        packed, names = zlib.compress(data, 1), []
        for start in range(0, len(packed), MAX_RECORD_BYTES):
            chunk = packed[start : start + MAX_RECORD_BYTES]
            names.append(_name_of(chunk))
            await self.store.put(self.name, f"{prefix}/{names[-1]}", chunk)
        return tuple(names)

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

    async def _open(self, position: int, data: bytes) -> Record:
        record = self._parse(position, data)
        if record.chunks:
            commits = await self._get_chunks("chunk", record.chunks)
            if commits is None:
                raise self._lost(position)
            record.commits = json.decode(commits, type=list[Commit])
        return record

    def _parse(self, position: int, data: bytes) -> Record:
        what = f"The board {self.name!r}"
        checked = data.startswith(_CHECKSUM_KEY)
        if checked and not data.startswith(_CHECKSUM % zlib.crc32(data[_CHECKSUM_WIDTH:])):
            raise self.damaged(position, "its checksum does not match")
        try:
            try:
                record = _decode(data)
            except MsgspecError:
                check_format(json.decode(data, type=_Versioned).format, what)
                raise
        except (MsgspecError, UnicodeError) as error:
            raise self.damaged(position, error) from error
        check_format(record.format, what)
        if not checked and record.format >= _FIRST_CHECKED_FORMAT:
            raise self.damaged(position, "its checksum is missing")
        return record

    def damaged(self, position: int, cause: object) -> StoreError:
        return StoreError(
            f"Record {position} of the board {self.name!r} is damaged ({cause}). "
            "Restore the store from a backup."
        )

    def broken(self, position: int) -> DataLoss:
        return DataLoss(
            f"Record {position} of the board {self.name!r} follows a record that the store has "
            "lost. Restore the store from a backup, and check its persistence settings."
        )

    def _lost(self, position: int) -> DataLoss:
        return DataLoss(
            f"Record {position} of the board {self.name!r} is no longer in the store. "
            "Restore the store from a backup, and check its limits on retention."
        )


def _with_checksum(record: Record) -> bytes:
    fields = _encode(record)[1:]
    return _CHECKSUM % zlib.crc32(fields) + fields


def _name_of(chunk: bytes) -> str:
    return blake2b(chunk, digest_size=16).hexdigest()
