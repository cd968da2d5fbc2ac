"""Finding entries by their words. The index is built at the first search, and then added to."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from pydantic_core import to_json

from moot import Entry, Fact, View
from moot._wire.entries import in_memory
from moot.types import Status

_STEP = 1000
_SLACK = 10_000

_seq = itemgetter(0)


@dataclass(frozen=True, slots=True)
class Filter:
    """An entry must meet all of these."""

    types: frozenset[str] | None = None
    words: Sequence[str] = ()
    author: str | None = None
    fields: Sequence[tuple[str, str]] = ()
    history: bool = False

    def accepts(self, entry: Entry[Fact]) -> bool:
        if not self.history and entry.status is not Status.LIVE:
            return False
        if self.author is not None and self.author not in entry.finders:
            return False
        data = entry.data if self.fields else {}
        return all(name in data and _spelt(data[name]) == value for name, value in self.fields)


class Search:
    def __init__(self) -> None:
        self._rows: list[tuple[int, str, str, str]] = []
        """Each entry's seq, id, type and text."""
        self._rebuild_at = 0
        self._busy = asyncio.Lock()

    async def read_up_to(self, view: View) -> None:
        """Starting afresh whenever the index has doubled lets go of what has been archived."""
        async with self._busy:
            rebuild = len(self._rows) >= self._rebuild_at
            known = 0 if rebuild or not self._rows else self._rows[-1][0]
            fresh: list[tuple[int, str, str, str]] = []
            before = view.seq + 1
            while before - 1 > known and (
                page := view.page(
                    Fact, before=before, limit=min(_STEP, before - 1 - known), history=True
                )
            ):
                fresh += ((e.seq, e.id, e.type, _text(e)) for e in page if e.seq > known)
                before = page[-1].seq
                await asyncio.sleep(0)
            if rebuild:
                self._rows, self._rebuild_at = [], 2 * len(fresh) + _SLACK
            self._rows += reversed(fresh)

    async def find(
        self, view: View, wanted: Filter, *, before: int | None, after: int | None, limit: int
    ) -> list[Entry[Fact]]:
        """Return the newest matches first or, with `after`, the oldest."""
        rows = self._rows
        start = bisect_right(rows, after or 0, key=_seq)
        end = bisect_left(rows, min(before or view.seq + 1, view.seq + 1), key=_seq)
        order = range(end - 1, start - 1, -1) if after is None else range(start, end)
        words = [w.casefold() for w in (*wanted.words, *(value for _, value in wanted.fields))]
        found: list[Entry[Fact]] = []
        for first in range(0, len(order), _STEP):
            some = [rows[index] for index in order[first : first + _STEP]]
            for word in words:
                some = [row for row in some if word in row[3]]
            ids = (row[1] for row in some if wanted.types is None or row[2] in wanted.types)
            for entry in filter(None, (in_memory(view, entry_id) for entry_id in ids)):
                found += [entry] * wanted.accepts(entry)
                if len(found) == limit:
                    return found
            await asyncio.sleep(0)
        return found


def _text(entry: Entry[Fact]) -> str:
    return "\n".join((entry.id, entry.type, entry.author, *_scalars(entry.data))).casefold()


def _scalars(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        else:
            yield _spelt(item)


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
