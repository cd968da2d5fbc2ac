"""Where each paragraph is in the numbering, and how a lawyer would cite it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moot._text.numbering import marker, number_path
from moot.apps.contracts._facts import Clause

_ITEM = re.compile(r"□?(?:[(（](\w{1,4})[)）]|([a-z]|[ivx]{2,4}|\d\d?)[)）]|(\d\d?)[.、](?!\d))")
_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
_ROMAN = [tens + units for tens in ("", "x", "xx") for units in _UNITS][1:]
_HAN = [tens + units for tens in ("", "十", "二十") for units in ["", *"一二三四五六七八九"]][1:]
_SERIES: tuple[Sequence[str], ...] = (
    list("abcdefghijklmnopqrstuvwxyz"),
    _ROMAN,
    list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    [str(number) for number in range(1, 100)],
    _HAN,
)
Level = tuple[Sequence[str], int]  # a series, and a place in it


class Position(NamedTuple):
    """3.1(b)(ii) has the path (3, 1) and the items b and ii. `number` is "3.1", as written."""

    path: tuple[int, ...]
    items: tuple[str, ...] = ()
    number: str = ""

    def within(self, other: "Position") -> bool:
        if not other.items:
            return bool(other.path) and self.path[: len(other.path)] == other.path
        own, wanted = (
            [str(_HAN.index(item) + 1) if item in _HAN else item.lower() for item in items]
            for items in (self.items, other.items)
        )
        return self.path == other.path and own[: len(wanted)] == wanted


def positions(clauses: Sequence[Clause], at: int) -> Iterator[tuple[tuple[int, int], Position]]:
    """Give the span and the position of each paragraph of the clause at `at`."""
    first = at
    while first and clauses[first].continued:  # A long clause is kept in several pieces.
        first -= 1
    number = clauses[at].number
    own, _, lettered = re.sub(r"\.(?=[A-Z](?:\.|$))", " ", number, count=1).partition(" ")
    path, outer = number_path(own.strip("第条章节")), tuple(filter(None, lettered.split(".")))
    levels: list[Level] = []
    for piece in range(first, at + 1):
        for line in re.finditer(r"[^\n]+", clauses[piece].text):
            text, mark = line[0], marker(line[0])
            deeper = mark and mark.style in ("dotted", "named") and mark.path[:1] == path[:1]
            if mark and deeper and (len(mark.path) > 1 or not line.start()):
                if len(mark.path) > len(path) or len(path) > 2 or not clauses[at].number.isascii():
                    number, path, outer = mark.label, mark.path, ()
                levels, text = [], text[mark.end :]
            elif mark and number.endswith(mark.label) and not levels:
                text = text[mark.end :]
            item = _ITEM.match(text)
            following = item and _next(levels, item[item.lastindex or 0])
            levels = following or levels
            items = tuple(series[place] for series, place in levels) if following else ()
            if piece == at:
                yield line.span(), Position(path, outer + items, number)


def cite(clauses: Sequence[Clause], at: int, start: int) -> str:
    """Cite an offset in the clause at `at`, as in "Schedule A, clause 3.1(b)(ii)", or give ""."""
    clause = clauses[at]
    part = re.sub(r"^[A-Z]+", lambda word: word[0].title(), clause.part)
    if not clause.number:
        return part
    (line, _), position = [one for one in positions(clauses, at) if one[0][0] <= start][-1]
    number = position.number
    items = list(position.items[len(re.findall(r"\.[A-Z](?:\.|$)|(?<=\.[A-Z]\.)\d", number)) :])
    # A paragraph may run on into the next item.
    inline = re.findall(r"[(（](\w{1,4})[)）]", clause.text[line + 1 : start + 1])
    for depth, item in enumerate(items):
        if any(
            series[series.index(item) + 1 :][:1] == [one]
            for one in inline
            for series in _SERIES
            if item in series
        ):
            items = items[:depth]
            break
    if clause.number.isascii():
        cited = f"clause {number}" + "".join(f"({item})" for item in items)
    else:
        cited = (f"第{number}条" if number.isascii() else number) + "".join(
            f"第{item if item.isascii() else f'（{item}）'}{unit}"
            for item, unit in zip(items, "项目", strict=False)
        )
    return ", ".join(filter(None, [part, cited]))


def _next(levels: list[Level], label: str) -> list[Level] | None:
    """Give the levels after an item, or None if it neither follows one nor starts a list."""
    for depth in reversed(range(len(levels))):
        series, at = levels[depth]
        if list(series[at + 1 : at + 2]) == [label]:
            return [*levels[:depth], (series, at + 1)]
    for series in _SERIES:
        if series[0] == label:
            # The same series begun again is a second list, whose items cannot be cited apart.
            return None if any(used is series for used, _ in levels) else [*levels, (series, 0)]
    return None
