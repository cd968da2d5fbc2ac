"""Settles what a record cannot say of its own time: the year, the day's place, a shift."""

from calendar import isleap
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from .._events import Event
from ._clock import LEAP_YEAR
from ._options import ReadOptions
from ._reading import Input, Reading
from ._tally import Tally
from ._windows.exports import QUARTER_HOUR

Read = Callable[[Reading], Iterator[Event]]
_SAMPLE = 20


def dated(inputs: list[Input], options: ReadOptions, read: Read) -> list[Input]:
    """A log without years is put beside the logs that have them, or else before its last change."""
    yearless: dict[int, datetime] = {}
    known: list[datetime] = []
    inputs = [_unshifted(input, options, read) for input in inputs]
    for index, input in enumerate(inputs):
        if input.kind != "events" or _is_exact(input):
            continue
        reading = Reading(input, options, Tally())
        clock, events = reading.clock, read(reading)
        first = _first_time(events)
        if clock.guessed_order:
            settled = any(clock.day_first is not None for _ in events)
            inputs[index] = replace(input, day_first=settled and bool(clock.day_first))
        elif first and clock.lacked_year and options.year is None:
            yearless[index] = first
        elif first and first.year > 1970:
            known.append(first)
    for input in filter(_is_exact, inputs) if yearless else ():
        first = _first_time(read(Reading(input, options, Tally())))
        known += [first] if first and first.year > 1970 else []
    for index, first in yearless.items():
        if known:
            year, basis = _year_near(first, sorted(known)[len(known) // 2]), "the other logs"
        else:
            year, basis = _year_before(first, inputs[index].file.modified), "the file's date"
        inputs[index] = replace(inputs[index], year=year, year_basis=basis)
    return inputs


def _is_exact(input: Input) -> bool:
    """Whether its times leave nothing to settle, and so matter only for dating other logs."""
    exact = input.reader == "evtx" or (input.reader, input.format) == ("json", "cloudtrail")
    return exact and input.kind == "events"


def _first_time(events: Iterator[Event]) -> datetime | None:
    return next((event.timestamp for event in islice(events, _SAMPLE) if event.timestamp), None)


def _candidates(first: datetime, around: int) -> dict[int, datetime]:
    """For each year that the log might start in, when it then starts in UTC."""
    leap_day = (first.month, first.day) == (2, 29)
    years = range(around - 8, min(around + 2, 9998))
    spill = first.year - LEAP_YEAR  # the zone may carry it over New Year
    return {y: first.replace(year=y + spill) for y in years if isleap(y) or not leap_day}


def _year_near(first: datetime, reference: datetime) -> int:
    starts = _candidates(first, reference.year)
    return min(starts, key=lambda year: abs(starts[year] - reference))


def _year_before(first: datetime, modified: float) -> int:
    latest = datetime.fromtimestamp(min(max(modified, 0), 1e11), UTC) + timedelta(days=1)
    return max(year for year, start in _candidates(first, latest.year).items() if start <= latest)


def _unshifted(input: Input, options: ReadOptions, read: Read) -> Input:
    """Export scripts often write local time with a Z. Sysmon's own clock gives them away."""
    if input.kind != "events" or input.format != "windows-json":
        return input
    reading = Reading(input, options, Tally(), mentioning=["utctime"])
    quarters: Counter[int] = Counter()
    for event in islice(read(reading), _SAMPLE):
        true = reading.clock.read(event.fields.get("UtcTime", ""), utc=True)
        if true and event.timestamp and "TimeCreated" in event.fields:
            error = (true - event.timestamp) / QUARTER_HOUR
            quarters[round(error) if abs(error - round(error)) < 0.1 else 0] += 1
    for error, count in quarters.most_common(1):
        if 2 <= abs(error) <= 56 and count > 0.75 * quarters.total():
            return replace(input, shift=error * QUARTER_HOUR)
    return input
