"""Two dates that make a period, with any length that is stated for it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from moot.apps.contracts._extract.dates import Dated, runs_until
from moot.apps.contracts._extract.lengths import Length, find_lengths
from moot.apps.contracts._extract.sentences import lowered
from moot.apps.contracts._facts import Clause, Period, UnclearDate, place

# A length is the period's own only if it is called that: "10 days from 1 May to 30 June" is not.
_CALLED_A_PERIOD = re.compile(
    r"(?:\b(?:period|term) (?:is|of|shall be|will be) |[期限][为是：]?(?:共计?)?)$"
)
_THEN_ITS_DATES = re.compile(r",? \(?(?:from|(?:commenc|beginn|start)ing(?: on)?) |[，（]即?[自从]")
_THEN_ITS_LENGTH = re.compile(r"止?[，（][共合总]计?|, an? (?:total )?period of ")
_OF_EACH = re.compile(r"\b(?:any|each|every|during|within|between)\b|[每内]")
# The building contract's form gives the start, the end and the count of days on three lines.
_WORKS_END = re.compile("[。；，\n ]*(?:计划)?[竣完]工日期[：:为]")
_WORKS_LENGTH = re.compile("[。；，\n ]*(?:合同)?总?工期(?:总日历天数)?[：:为]")


def date_facts(clause: Clause, dates: Sequence[Dated]) -> Iterator[Period | UnclearDate]:
    text = clause.text
    for dated in dates:
        if not dated.value:
            yield UnclearDate(**place(clause, dated.start, dated.end), readings=dated.readings)
    for first, last in pairwise(dates):
        works = _WORKS_END.fullmatch(text, first.end, last.start)
        if first.value and last.value and (works or runs_until(text, first, last)):
            length = _length_of(clause, first, last)
            start, end = min(first.start, length.start), max(last.end, length.end)
            yield Period(
                **place(clause, start, end),
                first=first.value,
                last=last.value,
                months=length.months,
                days=length.days,
            )


def _length_of(clause: Clause, first: Dated, last: Dated) -> Length:
    """Give the length that stands beside the dates, or an empty one."""
    text = lowered(clause.text)
    for length in (one for one in find_lengths(clause) if not one.business_days):
        lead = text[max(length.start - 40, 0) : length.start]
        before = (
            _THEN_ITS_DATES.fullmatch(text, length.end, first.start)
            and _CALLED_A_PERIOD.search(lead)
            and not _OF_EACH.search(lead)
        )
        after = _THEN_ITS_LENGTH.fullmatch(text, last.end, length.start) and length.months
        if before or after or _WORKS_LENGTH.fullmatch(text, last.end, length.start):
            return length
    return Length(first.start, last.end, 0, 0)
