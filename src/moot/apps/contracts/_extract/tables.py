"""Tables, which reach the readers as one line for each row, with a bar between the cells."""

import re
from collections.abc import Iterator

_TWO_ROWS = re.compile(r"(?m)^(?=([^\n\d]+ \| [^\n\d]+)\n(.+ \| .+)$(?!\n.+ \| ))")

Offsets = tuple[int, int]


def headed_cells(text: str) -> Iterator[tuple[Offsets, Offsets]]:
    """Pair each heading with the cell below it, in a table that has one row of values."""
    for rows in _TWO_ROWS.finditer(text) if " | " in text else ():
        headings, values = (_cells(text, *rows.span(row)) for row in (1, 2))
        if len(headings) == len(values):
            yield from zip(headings, values, strict=True)


def _cells(text: str, start: int, end: int) -> list[Offsets]:
    cells = []
    for cell in text[start:end].split(" | "):
        cells.append((start, start + len(cell)))
        start += len(cell) + len(" | ")
    return cells
