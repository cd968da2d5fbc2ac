"""The days to put in a diary: when the term ends, when it renews, and when notice is due."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import count
from typing import Literal, NamedTuple

from moot.apps.contracts._extract.dates import shifted
from moot.apps.contracts._facts import KeyTerm, Notice, Quoted, Renewal

_DAY = timedelta(1)
_LAST_YEAR = 2200


class Deadline(NamedTuple):
    """`day` is in the first term, and is None if that term's end is not known.

    `following` is the next time that it comes round, if `day` has passed and the contract has
    gone on renewing itself.
    """

    kind: Literal["notice_opens", "notice", "end", "renewal"]
    day: date | None
    following: date | None
    description: str
    source: Quoted


def find_deadlines(
    end: KeyTerm | None, renewals: Sequence[Renewal], notices: Sequence[Notice], today: date
) -> list[Deadline]:
    last_day = date.fromisoformat(end.value) if end and end.value else None
    renewal = min(renewals, key=lambda one: (not one.automatic, not _span(one)), default=None)
    ends = list(_ends(last_day, renewal, today)) if last_day else []
    # A term that is the last that it can be has no notice and no renewal after it.
    renewed = ends[: renewal.times] if renewal and renewal.times else ends

    def coming(days: Sequence[date]) -> tuple[date | None, date | None]:
        later = next((day for day in days if day >= today), None)
        return (days[0], later if later != days[0] else None) if days else (None, None)

    found = []
    for notice in {(_span(one), one.day, one.earliest): one for one in reversed(notices)}.values():
        days = [notice.day] if notice.day else [_before(one, notice) for one in renewed]
        purpose = "to stop the renewal" if renewal and renewal.automatic else "about renewal"
        rule = f", {_span(notice)} before the term ends" if _span(notice) else ""
        holidays = ", not counting public holidays" if notice.business_days else ""
        description = (
            f"{'First' if notice.earliest else 'Last'} day for notice {purpose}{rule}{holidays}"
        )
        found.append(
            Deadline(
                "notice_opens" if notice.earliest else "notice", *coming(days), description, notice
            )
        )
    if end and last_day:
        found.append(Deadline("end", *coming(ends), "The term ends", end))
    if renewal:
        does = "Renews automatically" if renewal.automatic else "May be renewed"
        description = f"{does} for {_span(renewal)}" if _span(renewal) else does
        found.append(
            Deadline("renewal", *coming([one + _DAY for one in renewed]), description, renewal)
        )
    return sorted(found, key=lambda deadline: deadline.day or date.max)


def _ends(first: date, renewal: Renewal | None, today: date) -> Iterator[date]:
    """Give the last day of each term, until well after today."""
    yield first
    if not renewal or not renewal.automatic or not _span(renewal):
        return
    for times in count(1):
        day = shifted(first + _DAY, renewal.months * times, renewal.days * times - 1)
        if (renewal.times and times > renewal.times) or day.year > _LAST_YEAR:
            return
        yield day
        if day.year > today.year + 5:
            return


def _before(end: date, notice: Notice) -> date:
    if not notice.business_days:
        return shifted(end, -notice.months, -notice.days)
    for _ in range(notice.days):
        end -= _DAY
        while end.weekday() > 4:
            end -= _DAY
    return end


def _span(fact: Renewal | Notice) -> str:
    business = isinstance(fact, Notice) and fact.business_days
    years, months = (fact.months // 12, 0) if fact.months % 12 == 0 else (0, fact.months)
    parts = (years, "year"), (months, "month"), (fact.days, "business day" if business else "day")
    return " and ".join(f"{n} {unit}{'' if n == 1 else 's'}" for n, unit in parts if n)
