"""EVTX files, read a chunk at a time, so that damage stays local and compression is no obstacle."""

import io
from collections.abc import Iterator
from functools import partial

import msgspec

from moot._extras import needs_extra

from ..._events import Event
from .._reading import Reading
from .._values import Unreadable
from . import exports

MAGIC = b"ElfFile\0"
_CHUNK_MAGIC = b"ElfChnk\0"
HEADER, CHUNK, _SMALLEST_RECORD = 4096, 65536, 28
_FREE_SPACE = slice(48, 52)


def read(reading: Reading) -> Iterator[Event]:
    for number, data in _records(reading):
        if reading.unwanted and reading.unwanted(data):
            continue
        try:
            event = exports.from_tree(msgspec.json.decode(data).get("Event"), reading)
        except (Unreadable, msgspec.DecodeError, AttributeError, RecursionError):
            reading.tally.skip("damaged record", number, data)
            continue
        event.record, event.raw = number, data
        yield event


def _records(reading: Reading) -> Iterator[tuple[int, str]]:
    number = 0
    with reading.binary() as stream:
        header = stream.read(HEADER)
        if len(header) < HEADER:
            reading.tally.skip("cut off in the header", 1)
        for position, chunk in enumerate(iter(partial(stream.read, CHUNK), b"")):
            place = f"at byte {HEADER + reading.input.offset + position * CHUNK:,}"
            if chunk.startswith(_CHUNK_MAGIC):
                for data in _chunk_records(header, chunk):
                    number += 1
                    if isinstance(data, str):
                        yield number, data
                    else:
                        reading.tally.skip(
                            "damaged record", number, f"in the chunk {place}: {data}"
                        )
                if len(chunk) < min(CHUNK, int.from_bytes(chunk[_FREE_SPACE], "little") or CHUNK):
                    reading.tally.skip("cut off in a chunk", number + 1, place)
            elif chunk.strip(b"\0"):
                reading.tally.skip("damaged chunk", number + 1, place)
        reading.tally.length = number


def _chunk_records(header: bytes, chunk: bytes) -> Iterator[str | Exception]:
    with needs_extra("logs"):
        from evtx import PyEvtxParser

    alone = io.BytesIO(header + chunk.ljust(CHUNK, b"\0"))
    try:
        records = PyEvtxParser(alone, number_of_threads=1, indent=False).records_json()
    except (RuntimeError, OSError) as error:
        yield error
        return
    for _ in range(CHUNK // _SMALLEST_RECORD):
        try:
            record = next(records, None)
        except RuntimeError as error:  # a `for` loop would end here, and lose the records after it
            yield error
            continue
        if record is None:
            return
        yield record["data"]
