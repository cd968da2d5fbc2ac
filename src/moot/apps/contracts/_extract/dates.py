"""Finding dates in running text. A numeric date is read only when its order is certain."""

import calendar
import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from moot._text.numbers import chinese_number
from moot.apps.contracts._extract.sentences import lowered
from moot.apps.contracts._facts import Clause

Order = Literal["day first", "month first"] | None

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
MAY = r"may(?![,.]? (?:the )?\d|-\d)"  # the verb, and not the month
ORDINALS = {
    word: number
    for number, word in enumerate(
        str.split(
            "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
            "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth "
            "twentieth"
        ),
        1,
    )
}
ORDINALS |= {f"twenty-{word}": 20 + number for word, number in ORDINALS.items() if number < 10}
ORDINALS |= {"thirtieth": 30, "thirty-first": 31}
_SPELLED = "|".join(word.replace("-", "[ -]") for word in ORDINALS)
_DAY = rf"(?<![^\W_])(?:\d\d?(?: ?/?(?:s ?t|n ?d|r ?d|t ?h)/?)?|{_SPELLED})(?: \(\d\d?\w\w\))?"
_YEAR = r"(?:19|2[01])\d\d(?!\d)"
_HAN = "[〇○零一二三四五六七八九十\\d]"
# Every date has a year, so the text is searched for years, and each is then looked around.
_ANCHOR = re.compile(
    r"[12/.年-](?:(?:(?<=1)9|(?<=2)[01])\d\d(?!\d)|(?<=[/.-])\d\d(?![\d/.-]\d|\d)|(?<=年))"
)
_ENDING_IN_A_YEAR = [
    re.compile(pattern + "$")
    for pattern in (
        rf"(?<![a-z])(?P<month>{_MONTH})[._ ]{{0,3}}(?:the )?"
        rf"(?P<day>{_DAY})[_,. ]{{1,4}}(?P<year>{_YEAR})",
        rf"(?P<day>{_DAY})[_ -]{{0,3}}(?:day,? )?(?:of\s)?_*(?P<month>{_MONTH})[_,. -]{{0,4}}"
        rf"(?:in the year |of )?(?P<year>{_YEAR}|(?<=-)\d\d)",
        rf"(?P<day>{_DAY}) (?P<month>{_MONTH}) day of (?P<year>{_YEAR})",
        r"(?<![\d/.-])(?P<a>\d\d?)(?P<mark>[/.-])(?P<b>\d\d?)(?P=mark)"
        rf"(?P<year>{_YEAR}|(?<=/)\d\d)",
    )
]
_YEAR_FIRST = re.compile(
    # A dash may join two dates, as in 2024.4.1-2025.3.31.
    rf"(?:(?<![a-z\d/.-])|(?<=\d-)(?=\d{{4}}[/.]))(?P<year>{_YEAR})(?P<mark>[/.-])"
    r"(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?![\d/]|-(?!\d{4}[/.]))"
)
_CHINESE = re.compile(
    rf"(?P<year>{_HAN}{{4}})年 ?(?P<month>{_HAN}{{1,2}})月 ?(?P<day>{_HAN}{{1,3}})[日号]"
)
# A year from 100 to 199 is of the 民国 era, even where the era goes unnamed.
_MINGUO = re.compile(
    rf"(?:(?:中 ?华 ?)?民 ?国 ?|(?<!{_HAN})(?=1\d\d年|一{_HAN}{{2}}年|一百))"
    rf"(?P<minguo>(?:{_HAN}|百){{2,6}})年 ?(?P<month>{_HAN}{{1,2}})月 ?(?P<day>{_HAN}{{1,3}})[日号]"
)
_BEFORE_MINGUO = 1911
_NUMBERED = re.compile(r"(?:\b(?:part|serial|model|account) no\.|\bversion) $")
_NUMERIC = re.compile(r"(?<![\d/.-])(\d\d?)([/.-])(\d\d?)\2(?:\d{4}|(?<=/)\d\d)(?!\d)")
_UNTIL = re.compile(
    r"(?: ?\([^()]{0,50}\))?,? ?(?:(?:to|through|thru|until|till)(?:,? and including,?)? "
    r"|(?:and,? )?(?:(?:unless|subject to) [^,.]{0,70}, )?(?:shall |will )?(?:end|expir|terminat"
    r"|continu|conclud|remain|run)[a-z]* "
    r"(?:[a-z,]+ ){0,7}?(?:on |until |through |at )?)(?:the )?"
    r"|(?:\d\d?[时点])?起?[，,]?[至到]| ?[–—~～-]{1,2} ?"
)


class Dated(NamedTuple):
    start: int
    end: int
    readings: tuple[date, ...]

    @property
    def value(self) -> date | None:
        return self.readings[0] if len(self.readings) == 1 else None


def numeric_order(clauses: Iterable[Clause]) -> Order:
    """Learn the contract's order from dates such as 28/9/2004, if they all agree.

    Without any, a date that is also spelled out somewhere shows it.
    """
    orders: set[Order] = set()
    texts = [clause.text for clause in clauses]
    for text in texts:
        for first, _, second in _NUMERIC.findall(text):
            if int(first) <= 12 < int(second) <= 31:
                orders.add("month first")
            elif int(second) <= 12 < int(first) <= 31:
                orders.add("day first")
    if not orders:
        found = [(text[one.start : one.end], one) for text in texts for one in find_dates(text)]
        spelled = {one.value for written, one in found if not _NUMERIC.fullmatch(written)}
        for written, one in found:
            if len(one.readings) == 2 and len(both := spelled.intersection(one.readings)) == 1:
                month_first = find_dates(written, "month first")[0].value in both
                orders.add("month first" if month_first else "day first")
    return orders.pop() if len(orders) == 1 else None


def find_dates(text: str, order: Order = None) -> list[Dated]:
    text = lowered(text)
    found: list[Dated] = []
    for anchor in _ANCHOR.finditer(text):
        floor = found[-1].end if found else 0
        if anchor.start() < floor:
            continue
        if anchor[0] == "年":
            match = _MINGUO.search(text, max(anchor.start() - 14, floor), anchor.end() + 9)
            match = match or _CHINESE.match(text, max(anchor.start() - 4, 0))
        else:
            window = max(anchor.start() - 50, floor), anchor.end()
            matches = (pattern.search(text, *window) for pattern in _ENDING_IN_A_YEAR)
            match = _YEAR_FIRST.match(text, anchor.start()) or next(filter(None, matches), None)
        lead = text[max(match.start() - 14, 0) : match.start()] if match else ""
        if match and "a" in match.groupdict() and _NUMBERED.search(lead):
            continue
        if match and (readings := _readings(match.groupdict(), order)) is not None:
            found.append(Dated(*match.span(), readings))
    return found


def dates_in(clauses: Sequence[Clause]) -> dict[int, list[Dated]]:
    """Give each clause's dates, read in the order that the whole document shows."""
    found = {clause.index: find_dates(clause.text) for clause in clauses}
    ambiguous = any(dated.readings[1:] for dates in found.values() for dated in dates)
    if ambiguous and (order := numeric_order(clauses)):
        found = {clause.index: find_dates(clause.text, order) for clause in clauses}
    return found


def runs_until(text: str, first: Dated, last: Dated) -> bool:
    gap = text[first.end : last.start]
    if gap == " and ":
        return text.endswith(("between ", "Between "), 0, first.start)
    return len(gap) < 160 and bool(_UNTIL.fullmatch(gap.lower()))


def shifted(start: date, months: int, days: int) -> date:
    """Add months and then days. A shorter month gives its last day."""
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    day = min(start.day, calendar.monthrange(year, month + 1)[1])
    return date(year, month + 1, day) + timedelta(days)


def _readings(parts: dict[str, str], order: Order) -> tuple[date, ...] | None:
    """Give the dates that were meant: none for 30 February, and None for what is not a date."""
    year = (
        _BEFORE_MINGUO + _number(parts["minguo"]) if "minguo" in parts else _number(parts["year"])
    )
    if len(parts.get("year", "")) == 2:
        year += 1900 if year > 68 else 2000
    if "a" in parts:
        a, b = int(parts["a"]), int(parts["b"])
        pairs = [(a, b), (b, a)]
        if order and max(a, b) <= 12:
            pairs = pairs[:1] if order == "month first" else pairs[1:]
        if min(a, b) not in range(1, 13) or max(a, b) > 31:
            return None
    else:
        pairs = [(_number(parts["month"]), _number(parts["day"]))]
    if not 1900 <= year < 2200 or not pairs[0][1]:
        return None
    real = [(m, d) for m, d in pairs if 1 <= m <= 12 and d <= calendar.monthrange(year, m)[1]]
    return tuple(sorted({date(year, month, day) for month, day in real}))


def _number(text: str) -> int:
    if digits := re.match(r"\d+", text):
        return int(digits[0])
    if text[:3] in _MONTHS:
        return _MONTHS.index(text[:3]) + 1
    return ORDINALS.get(text.split(" (")[0].replace(" ", "-")) or int(chinese_number(text) or 0)
