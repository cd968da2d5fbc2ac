"""Lengths of time, in the months and days that can be added to a date."""

import re
from typing import NamedTuple

from moot.apps.contracts._extract.quantities import find_quantities
from moot.apps.contracts._facts import Clause

_MONTHS = {"year": 12, "month": 1}
_DAYS = {"week": 7, "day": 1, "business day": 1}
_HALF = " and a half"
_LONGEST = 1_200  # months
_UNCOUNTED = re.compile(
    r"(?i)\b(?:an?|another|one (?:more|further|additional)) (?:(year)|month)\b(?! (?:of|in)\b)"
    r"|(?<![年一二三四五六七八九十\d])半(年)"
)


class Length(NamedTuple):
    start: int
    end: int
    months: int
    days: int
    business_days: bool = False


def find_lengths(clause: Clause) -> list[Length]:
    """Give each length in a clause. "One year and six months" is one."""
    found: list[Length] = []
    for amount in find_quantities(clause):
        value = amount.value
        if not value or amount.kind != "duration":
            continue
        months, days = value * _MONTHS.get(amount.unit, 0), value * _DAYS.get(amount.unit, 0)
        if months % 1 or days % 1 or not 0 < months + days / 31 <= _LONGEST:
            continue
        length = Length(
            amount.start, amount.end, int(months), int(days), amount.unit == "business day"
        )
        if (
            found
            and found[-1].months
            and clause.text[found[-1].end : length.start] in (" and ", ", ", "零", "又", "")
            and length.months < found[-1].months
        ):
            last = found.pop()
            length = Length(last.start, length.end, last.months + length.months, length.days)
        found.append(length)
    for match in _UNCOUNTED.finditer(clause.text):
        found.append(Length(*match.span(), 12 if match[1] else 6 if match[2] else 1, 0))
    return sorted(_with_its_half(clause.text, one) for one in found)


def _with_its_half(text: str, length: Length) -> Length:
    """Read "two years and a half"."""
    if not text.endswith(("year", "years"), 0, length.end) or not text.startswith(
        _HALF, length.end
    ):
        return length
    return length._replace(end=length.end + len(_HALF), months=length.months + 6)
