"""Logs whose header names the columns: W3C (IIS, CloudFront), Zeek and CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from .._events import Event
from . import _limits
from ._parser import Parser
from ._reading import Reading
from ._values import NOTHING, Unreadable
from ._windows.columns import respelt

Row = tuple[int, list[str]]
SEPARATORS = ",;\t|"
TITLE_ROWS = 20
_W3C_VALUE = re.compile(r'"[^"]*+"(?!\S)|\S++')
_ESCAPED_BYTE = re.compile(r"\\x([0-7][0-9a-f])|\\(\\)")

csv.field_size_limit(max(csv.field_size_limit(), _limits.LINE))


def read_declared(reading: Reading) -> Iterator[Event]:
    """A log in which `#Fields` gives the columns, and may give others further down."""
    parser = Parser(reading)
    names: list[str] = []
    stream = ""
    zeek = reading.input.format == "zeek"
    for number, line in reading.lines():
        if line[:1] == "#":
            directive, *rest = line.split()
            if directive.lower() in ("#fields", "#fields:"):
                names = rest
            elif directive == "#path" and rest:
                stream = rest[0]
        elif line.strip() and not (reading.unwanted and reading.unwanted(line)):
            try:
                record = _zeek_row(names, line, stream) if zeek else _w3c_row(names, line)
                event = parser.record(record, "w3c").event
            except Unreadable as error:
                reading.tally.skip(str(error), number, line)
                continue
            event.record, event.raw = number, line
            yield event


def _zeek_row(names: list[str], line: str, stream: str) -> dict[str, str]:
    cells = line.rstrip(" ").split("\t")
    cells = cells if len(cells) == len(names) else line.strip().split("\t")
    record = _named(names, cells)
    if "(empty)" in cells:
        record |= {name: "" for name, cell in zip(names, cells, strict=True) if cell == "(empty)"}
    if "\\" in line:
        record = {name: _ESCAPED_BYTE.sub(_unescape, value) for name, value in record.items()}
    return record | {"_path": stream} if stream else record


def _unescape(escape: re.Match[str]) -> str:
    return escape[2] or chr(int(escape[1], 16))


def _w3c_row(names: list[str], line: str) -> dict[str, str]:
    cells = line.split()
    if len(cells) != len(names):
        cells = line.split("\t") if "\t" in line else _W3C_VALUE.findall(line)
    record = _named(names, [cell.strip('"') for cell in cells] if '"' in line else cells)
    if agent := record.get("cs(User-Agent)"):
        record["cs(User-Agent)"] = agent.replace("+", " ").replace("%20", " ")
    return record


def _named(names: list[str], cells: list[str]) -> dict[str, str]:
    if len(cells) != len(names):
        raise Unreadable(
            "not as many columns as the header names" if names else "before the header"
        )
    return {name: cell for name, cell in zip(names, cells, strict=True) if cell not in NOTHING}


def recognise_csv(reading: Reading, lines: list[str]) -> tuple[str, str] | None:
    """The format, and the layout: the separator, then the number of rows above the header."""
    parser = Parser(reading)
    for separator in SEPARATORS:
        table = [cells for _, cells in islice(rows(enumerate(lines), separator), TITLE_ROWS + 2)]
        for position, header in enumerate(table[:TITLE_ROWS]):
            if len(header) < 2 or any(name[:1].isdigit() for name in header):
                continue
            for cells in table[position + 1 : position + 3]:
                with suppress(Unreadable):
                    name = parser.record(_csv_row(respelt(header), cells), "csv").name
                    return name, f"{separator}{position}"
    return None


def read_csv(reading: Reading) -> Iterator[Event]:
    parser = Parser(reading)
    header, table = headed_rows(reading)
    names = respelt(header)
    for number, cells in table:
        raw = reading.input.layout[0].join(cells)
        try:
            event = parser.record(_csv_row(names, cells), "csv").event
        except Unreadable as error:
            reading.tally.skip(str(error), number, raw)
            continue
        event.record, event.raw = number, raw
        if event.timestamp or event.source_ip or event.event_code or event.message:
            yield event
        else:  # a row of units or of totals
            reading.tally.skip("a row with no time, address or message", number, raw)


def _csv_row(header: list[str], cells: list[str]) -> dict[str, str]:
    if len(cells) < len(header) and (len(cells) < 2 or any(header[len(cells) :])):
        raise Unreadable("not as many columns as the header names")
    record = dict(zip(header, cells, strict=False))
    for name, cell in record.items():
        # pandas writes 3 as 3.0 in a column that has gaps.
        if cell[-2:] == ".0" and cell[:-2].isdigit() and "version" not in name.lower():
            record[name] = cell[:-2]
    if any(cells[len(header) :]):
        # Event Viewer writes the message in a last column that its header leaves out.
        if "EventID" not in record or "Message" in record or "Channel" in record:
            raise Unreadable("not as many columns as the header names")
        record["Message"] = cells[len(header)]
    return record


def headed_rows(reading: Reading) -> tuple[list[str], Iterator[Row]]:
    """The header that the layout points to, and the rows below it, less repeats of the header."""
    separator, position = reading.input.layout[0], int(reading.input.layout[1:])
    table = rows(reading.lines(), separator)
    _, header = next(islice(table, position, None), (0, []))
    return header, (row for row in table if row[1] != header)


def rows(lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    source = iter(lines)
    for first in source:
        taken = [first]
        try:
            found = [(first[0], next(reader(_continued(taken, source), strict=True)))]
        except csv.Error:
            # A quote that is never closed must not swallow the rows after it.
            found = [(number, next(reader([line]))) for number, line in taken]
        for number, cells in found:
            if any(cells := [cell.strip() for cell in cells]):
                yield number, cells


def _continued(taken: list[tuple[int, str]], source: Iterator[tuple[int, str]]) -> Iterator[str]:
    """The line in `taken`, then as many more as are asked for, which are added to it."""
    size = 0
    while True:
        yield taken[-1][1] + "\n"
        size += len(taken[-1][1]) + 1
        if size > _limits.LINE or (line := next(source, None)) is None:
            return
        taken.append(line)
