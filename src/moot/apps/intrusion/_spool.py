"""Gives sources the events of a file on the board, parsing it once in each process.

Screened events wait in a temporary file, sorted by their kind, so memory does not grow with them.
"""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import msgspec

from ._events import Event, Indicator
from ._facts import InputFile, Settings
from ._readers import Input, Tally, pieces, read_indicators
from ._reopening import reopen
from ._screening import Account, Batch, read_options, screen, screen_piece
from ._workers import mapped

_RECYCLED_AT = 16 << 30
_KEPT_DECODED = 12 << 20
_AT_ONCE = 4
"""Files that are read at the same time, each with some pieces in memory."""
_DECODER = msgspec.msgpack.Decoder(list[Event])

Told = Callable[[int], object]
"""Hears how many records have gone by."""


class _Spool:
    """An unnamed file, which the system removes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as its batches
        self._lock = threading.Lock()
        self._decoded: dict[int, list[Event]] = {}
        self.size = 0

    def put(self, data: bytes) -> int:
        with self._lock:
            start, self.size = self.size, self.size + len(data)
            self._file.seek(start)
            self._file.write(data)
        return start

    def get(self, start: int, length: int, before: int) -> list[Event]:
        """The first batches stay decoded, since each new lead has them read again."""
        if (events := self._decoded.get(start)) is None:
            with self._lock:
                self._file.seek(start)
                data = self._file.read(length)
            events = _decoded(data, before)
            if start + length <= _KEPT_DECODED:
                self._decoded[start] = events
        return events

    def __del__(self) -> None:
        self._file.close()


class _Place(NamedTuple):
    start: int
    length: int
    before: int
    """The lines or records in the pieces before this batch's."""


@dataclass
class Parsed:
    """The events of one file that some specialist has a use for."""

    spool: _Spool
    account: Account = field(default_factory=Account)
    shares: dict[str, int] = field(default_factory=dict)
    places: dict[str, list[_Place]] = field(default_factory=lambda: defaultdict(list))

    def events(self, kind: str, told: Told = int) -> Iterator[Event]:
        count = 0
        for start, length, before in self.places.get(kind, ()):
            batch = self.spool.get(start, length, before)
            yield from batch
            told(count := count + len(batch))


_lock = threading.Lock()
_reading = threading.BoundedSemaphore(_AT_ONCE)
_parsed: dict[tuple[InputFile, Settings], Parsed] = {}
_parsing: dict[tuple[InputFile, Settings], threading.Lock] = defaultdict(threading.Lock)
_spool: _Spool | None = None


def parsed(file: InputFile, settings: Settings, told: Told = int) -> Parsed:
    """Give the events of a file. A full spool is dropped, and what it held is parsed anew."""
    global _spool
    key = (file, settings)
    with _lock:
        if found := _parsed.get(key):
            return found
        if _spool is None or _spool.size > _RECYCLED_AT:
            _parsed.clear()
            _spool = _Spool()
        spool, parsing = _spool, _parsing[key]
    with parsing, _reading:
        found = _parsed.get(key) or _parse(reopen(file, settings), settings, spool, told)
        with _lock:
            _parsed[key] = found
            _parsing.pop(key, None)
    return found


def _parse(input: Input, settings: Settings, spool: _Spool, told: Told) -> Parsed:
    result = Parsed(spool)
    for (kind, count, data), before in _batches(input, settings, result.account, told, whole=False):
        result.places[kind].append(_Place(spool.put(data), len(data), before))
        result.shares[kind] = result.shares.get(kind, 0) + count
    return result


def every_record(file: InputFile, settings: Settings, told: Told = int) -> Iterator[Event]:
    """Read a file again for all that is in scope, with the text of what could not be parsed."""
    batches = _batches(reopen(file, settings), settings, Account(), int, whole=True)

    def events() -> Iterator[Event]:
        seen = 0
        for (_, count, data), before in batches:
            yield from _decoded(data, before)
            told(seen := seen + count)

    return events()


def _batches(
    input: Input, settings: Settings, account: Account, told: Told, *, whole: bool
) -> Iterator[tuple[Batch, int]]:
    """The cuts do not depend on the number of cores, and so neither does the result."""
    tally = account.tally
    damage = Tally()
    if (parts := pieces(input, read_options(settings), damage)) is None:
        for batch in screen(input, settings, account, whole):
            yield batch, 0
            told(tally.records)
        return
    for batches, piece in mapped(partial(screen_piece, settings, whole), parts, input.size):
        yield from ((batch, tally.length) for batch in batches)
        account.add(piece)
        told(tally.records)
    tally.add(damage)


def _decoded(data: bytes, before: int) -> list[Event]:
    events = _DECODER.decode(data)
    for event in events if before else ():
        event.record += before
    return events


def indicators(file: InputFile, settings: Settings) -> tuple[list[Indicator], Tally]:
    tally = Tally()
    return list(read_indicators(reopen(file, settings), read_options(settings), tally)), tally
