"""JSON and XML documents that hold many records, read without holding them all."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import msgspec

from moot._extras import needs_extra

from .._events import Event
from . import _limits
from ._parser import Parser
from ._reading import Reading
from ._tally import Tally
from ._values import Unreadable
from ._windows import exports

with needs_extra("logs"):
    import ijson

XML_EVENT = re.compile(r"<Event[\s>]")
CLOUDTRAIL = "Records.item"
"""An account has thousands of small files, so no other place is tried once this one is seen."""
_MOST_PATHS = 8
_DECODED_WHOLE = 4 * _limits.MIB
_SIZE_OF_A_VALUE = 16
# Beside its records an export lists columns, tags and the like, which are not worth a warning.
_KEYS_OF_A_LABEL, _LENGTH_OF_A_LABEL = 3, 200
_TOO_LARGE = f"a value over {_limits.DOCUMENT:,} characters; the rest was not read"


def json_paths(head: str) -> list[str]:
    """Where the head of a JSON document has objects: at the top, or as items of arrays."""
    paths: dict[str, None] = {}
    with suppress(ijson.JSONError, ArithmeticError, ValueError):
        for path, kind, _ in ijson.parse(head.encode(), multiple_values=True, buf_size=1024):
            if path.count(".") > _limits.NESTING:
                break
            if kind == "start_map" and path.rpartition(".")[2] in ("", "item"):
                paths[path] = None
                if path == CLOUDTRAIL:
                    return [path]
                if len(paths) == _MOST_PATHS:
                    break
    return list(paths)


def json_items(blocks: Iterable[str], path: str, tally: Tally) -> Iterator[tuple[int, Any]]:
    found: Any = ijson.sendable_list()
    parser = ijson.items_coro(found, path, multiple_values=True)
    count, pending, cause, detail = 0, 0, "", ""
    try:
        for block in blocks:
            pending = len(block) if found else pending + len(block)
            yield from enumerate(found, count + 1)
            count += len(found)
            found.clear()
            if pending > _limits.DOCUMENT:
                cause = _TOO_LARGE
                break
            parser.send(block.encode())
        parser.close()
    except (ijson.JSONError, ArithmeticError, ValueError) as error:
        cause, detail = cause or "broken or cut-off JSON; the rest was not read", str(error)
    yield from enumerate(found, count + 1)
    if cause:
        tally.skip(cause, count + len(found) + 1, detail.partition("\n")[0])


def recognise_json(reading: Reading, head: str, paths: list[str]) -> tuple[str, str] | None:
    """The format of the records, and their path."""
    parser = Parser(reading)
    for path in paths:
        blocks = (head[at : at + 2048] for at in range(0, len(head), 2048))
        for _, record in islice(json_items(blocks, path, Tally()), 5):
            with suppress(Unreadable):
                return parser.record(record, "json").name, path
    return None


def read_json(reading: Reading) -> Iterator[Event]:
    parser = Parser(reading)
    for number, (record, is_placed) in enumerate(_objects(reading), 1):
        raw = ""
        try:
            raw = msgspec.json.encode(record).decode()
            event = parser.record(record, "json").event
        except (Unreadable, RecursionError) as error:
            if is_placed or len(record) > _KEYS_OF_A_LABEL or len(raw) > _LENGTH_OF_A_LABEL:
                reading.tally.skip(str(error), number, raw)
            continue
        event.record, event.raw = number, raw
        yield event


def _objects(reading: Reading) -> Iterator[tuple[Any, bool]]:
    """Give what lies where the first records did, and then the objects that lie anywhere else.

    A document may hold several lists, and a file may hold bare records after a list of them.
    """
    path = reading.input.layout
    if 0 < reading.input.size <= _DECODED_WHOLE:
        blocks = [*reading.blocks()]
        try:
            document = msgspec.json.decode("".join(blocks))
        except (msgspec.DecodeError, RecursionError):
            first, second = iter(blocks), iter(blocks)
        else:
            yield from sorted(_sought(document, "", path), key=lambda found: not found[1])
            return
    else:
        first, second = reading.blocks(), Reading(reading.input, reading.options, Tally()).blocks()
    yield from ((record, True) for _, record in json_items(first, path, reading.tally))
    for rest in _without_records(second, path, reading.tally) if path else ():
        yield from _sought(rest, "", path)


def _sought(value: Any, at: str, path: str) -> Iterator[tuple[Any, bool]]:
    if at == path:
        yield value, True
    elif at.count(".") > _limits.NESTING:
        yield {at: value}, False
    elif type(value) is list:
        for item in value:
            yield from _sought(item, f"{at}.item" if at else "item", path)
    elif type(value) is dict:
        parts = {f"{at}.{key}" if at else key: part for key, part in value.items()}
        is_wrapper = any(path.startswith(f"{place}.") for place in parts)
        if not is_wrapper and at.rpartition(".")[2] in ("", "item"):
            yield value, False
        else:
            for place, part in parts.items():
                yield from _sought(part, place, path)


def _without_records(blocks: Iterable[str], path: str, tally: Tally) -> Iterator[Any]:
    """Give each document of a stream, less what lies at `path`."""
    found: Any = ijson.sendable_list()
    parser = ijson.parse_coro(found, multiple_values=True)
    rest, size, inside = ijson.ObjectBuilder(), 0, f"{path}."
    # Broken JSON was counted when the records were read.
    with suppress(ijson.JSONError, ArithmeticError, ValueError):
        for block in blocks:
            parser.send(block.encode())
            for at, kind, value in found:
                if at == path or at.startswith(inside):
                    continue
                rest.event(kind, value)
                size += _SIZE_OF_A_VALUE + (len(value) if type(value) is str else 0)
                if not at and kind in ("end_map", "end_array"):
                    yield rest.value
                    rest, size = ijson.ObjectBuilder(), 0
            found.clear()
            if size > _limits.DOCUMENT:
                tally.skip(_TOO_LARGE, tally.records + 1)
                return


def read_unknown_json(reading: Reading) -> Iterator[Event]:
    """The first records are of no known shape. Any like them can still be searched as text."""
    parser = Parser(reading)
    for number, (record, _) in enumerate(_objects(reading), 1):
        try:
            raw = msgspec.json.encode(record).decode()
        except RecursionError:
            reading.tally.skip(f"nested over {_limits.NESTING} deep", number)
            continue
        try:
            event = parser.record(record, "json").event
        except Unreadable:
            event = Event()
        event.record, event.raw = number, raw
        yield event


def read_xml(reading: Reading) -> Iterator[Event]:
    """Each `<Event>` is parsed alone: exports often lack a root, and one fault costs one event."""
    for number, text in enumerate(_xml_events(reading), 1):
        try:
            event = exports.from_xml(text, reading)
        except Unreadable as error:
            reading.tally.skip(str(error), number, text)
            continue
        event.record, event.raw = number, text
        yield event


def _xml_events(reading: Reading) -> Iterator[str]:
    rest = ""
    for block in reading.blocks():
        rest += block
        starts = [start.start() for start in XML_EVENT.finditer(rest)]
        for start, end in pairwise(starts):
            yield _closed(rest[start:end])
        rest = rest[starts[-1] :] if starts else rest[-len("<Event") :]
        if len(rest) > _limits.LINE:
            yield _closed(rest)
            rest = ""
    if XML_EVENT.match(rest):
        yield _closed(rest)


def _closed(text: str) -> str:
    body, end, _ = text.partition("</Event>")
    return body + end
