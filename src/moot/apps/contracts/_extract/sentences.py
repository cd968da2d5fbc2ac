"""Where sentences begin and end."""

import re
from collections.abc import Iterator, Sequence

from moot.apps.contracts._facts import Clause, Place, place

# A pattern that opens with a set of characters lets the engine skip to them.
_END = re.compile(
    r"""[.。！？\n](?:(?<!\.)|(?<!\b[A-Z]\.)(?<!\b(?:No|Co|St|Mr|Ms|Dr|Ft)\.)"""
    r"""(?<!\b(?:Inc|Ltd|INC|LTD|Ave)\.)(?<!\bCorp\.)"""
    r"(?!(?<=[ap]\.m\.) \(?(?:(?:[A-Z]\w+ ){1,3}[Tt]ime|[A-Z]{2,3}[TC])\b)"  # a time zone follows
    r"""["”)]?(?= ["“(]?[A-Z]))"""
)
_REACH = 400
_OPENING = 12_000


def sentence_at(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to its sentence, or to as much of a long one as is worth quoting."""
    floor = max(start - _REACH, 0)
    first = max((stop.end() for stop in _END.finditer(text, floor, start + 2)), default=floor)
    first = min(first, start)
    stop = _END.search(text, max(end - 1, start), end + _REACH)
    last = stop.end() if stop else min(end + _REACH, len(text))
    span = text[first:last]
    return first + len(span) - len(span.lstrip()), first + len(span.rstrip())


def quoted_around(clause: Clause, start: int, end: int) -> Place:
    """Quote a value with the words that lead up to it."""
    first, last = sentence_at(clause.text, start, end)
    if start - first > 160:
        first = clause.text.find(" ", start - 160, start) + 1 or start - 160
    return place(clause, first, last if last - end < 30 else end)


def sentences(text: str) -> Iterator[str]:
    start = 0
    for stop in _END.finditer(text):
        yield text[start : stop.end()]
        start = stop.end()
    yield text[start:]


def lowered(text: str) -> str:
    """Lower the case and keep every offset, which İ alone would shift."""
    return text.replace("İ", "i").lower()


def opening(clauses: Sequence[Clause]) -> Sequence[Clause]:
    """Give the clauses in which a preamble may be, allowing for a cover and a list of contents."""
    length = 0
    for count, clause in enumerate(clauses):
        if length > _OPENING:
            return clauses[:count]
        length += len(clause.text)
    return clauses
