"""Times as logs write them, turned into UTC without a look at the machine's zone or locale."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from ._options import ReadOptions
from ._tally import BAD_TIME, Tally

# CST, IST and their like stand for several zones, so they are left to --zone.
_HOURS = {
    "UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "SAST": 2, "MSK": 3, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9,
    "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5,
    "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_AROUND_SECONDS = re.compile(r"(.*?)[\sT:]+(\d\d?:\d\d):(\d\d(?:[.,]\d+)?)(.*)")
_EPOCH = re.compile(r"(?:/Date\()?(\d{9,19}(?:[.,]\d+)?)(?:[+-]\d{4})?(?:\)/)?")
_COMPACT = re.compile(r"20\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-5]\d")
_SPREADSHEET_DAY = re.compile(r"[3-5]\d{4}[.,]\d+")
# dateutil takes GMT+2 to be behind UTC, and knows neither Kibana's @ nor JavaScript's brackets.
_ORNAMENT = re.compile(r"(?:UTC|GMT)(?=[+-]\d)|@ | \([A-Za-z ]{6,}\)$")
_CJK_DATE = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_YEARLESS = re.compile(r"[A-Za-z]{3} +\d\d?")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d{2,4}")
_UNIX = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 - in the user's zone
_FILETIME_TO_UNIX = 11_644_473_600
_LONGEST = 80
LEAP_YEAR = 2000


class Clock:
    """Reads the times of one file, in order, and notes what it has to assume."""

    def __init__(
        self, options: ReadOptions, tally: Tally, year: int | None, basis: str, day_first: bool
    ) -> None:
        self.lacked_year = False
        self.day_first: bool | None = options.day_first or day_first or None
        """None until the user or a date settles it."""
        self.guessed_order = False
        self._options = options
        self._zone = options.tzinfo()
        self._tally = tally
        self._first_year = self._year = options.year or year or LEAP_YEAR
        self._basis = basis
        self._month = 0
        self._minutes: dict[tuple[str, str, str], datetime] = {}
        self._last: tuple[str, datetime | None] = ("", None)
        self._failed = False

    def read(self, text: str, *, utc: bool = False) -> datetime | None:
        """`utc` says that the format is defined to be in UTC, whatever the user's zone."""
        if text != self._last[0]:
            try:
                self._last = text, _plausible(self._parse(text.strip(), utc))
            except (ValueError, ArithmeticError):
                self._last = text, None
                if not self._failed:
                    self._failed = True
                    self._tally.assume(
                        f"{BAD_TIME}, such as {text[:_LONGEST]!r}, are kept without one."
                    )
        return self._last[1]

    def _parse(self, text: str, utc: bool) -> datetime:
        if len(text) > _LONGEST:
            raise ValueError(text)
        if text[4:5] == "-":
            try:
                return self._placed(datetime.fromisoformat(text), utc)
            except ValueError:
                pass
        if _COMPACT.fullmatch(text):
            return self._placed(datetime.fromisoformat(f"{text[:8]}T{text[8:]}"), utc)
        if epoch := _EPOCH.fullmatch(text):
            return _since_epoch(float(epoch[1].replace(",", ".")))
        if _SPREADSHEET_DAY.fullmatch(text):
            milliseconds = round(float(text.replace(",", ".")) * 86_400_000)
            return self._placed(_SPREADSHEET_ZERO + timedelta(milliseconds=milliseconds), utc)
        # dateutil is slow, so it is asked once for each minute.
        if not (parts := _AROUND_SECONDS.fullmatch(text)):
            return self._minute(text, "", "", utc)
        key = parts[1], parts[2], parts[4]
        if (minute := self._minutes.get(key)) is None:
            if len(self._minutes) > 4096:
                self._minutes.clear()
            minute = self._minutes[key] = self._minute(*key, utc)
        return minute + timedelta(seconds=float(parts[3].replace(",", ".")))

    def _minute(self, date: str, time: str, rest: str, utc: bool) -> datetime:
        from dateutil import parser

        yearless = bool(_YEARLESS.fullmatch(date)) and not re.search(r" \d{4}\b", rest)
        moment = parser.parse(
            _ORNAMENT.sub("", _CJK_DATE.sub(r"\1-\2-\3", f"{date} {time} {rest}".strip())),
            default=datetime(4, 1, 1),  # noqa: DTZ001 - a leap year that no log names
            dayfirst=self._is_day_first(date.split(" ")[0]),
            yearfirst=date.isdigit(),
            tzinfos=self._named_zone,
        )
        if yearless:
            moment = moment.replace(year=self._year_of(moment.month))
        elif moment.year == 4:
            raise ValueError(date)
        return self._placed(moment, utc)

    def _is_day_first(self, date: str) -> bool:
        if not (parts := _YEAR_LAST.fullmatch(date)):
            return False
        first, second = int(parts[1]), int(parts[3])
        if self.day_first is None and (parts[2] == "." or max(first, second) > 12):
            self.day_first = parts[2] == "." or first > 12
        if self.day_first is None and first != second:
            self.guessed_order = True
            self._tally.assume(
                "Dates such as 03/04/2024 are read with the month first; --day-first changes that."
            )
        return bool(self.day_first)

    def _year_of(self, month: int) -> int:
        """Follow the log over New Year, and back again for a straggler from December."""
        self.lacked_year = True
        if self._options.year is None:
            self._tally.assume(
                f"Times name no year, so the first is put in {self._first_year}, "
                f"going by {self._basis}; --year changes that."
            )
        if self._month and not -6 < month - self._month < 11:
            self._year += 1 if month < self._month else -1
        if month != self._month:
            self._minutes.clear()
        self._month = month
        return self._year

    def _named_zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        return timezone(timedelta(hours=_HOURS[name])) if name in _HOURS else None

    def _placed(self, moment: datetime, utc: bool) -> datetime:
        if moment.tzinfo is None:
            if not utc and self._options.zone is None:
                self._tally.assume(
                    "Times name no zone, or an ambiguous one, so they are read as UTC; "
                    "--zone changes that."
                )
            moment = moment.replace(tzinfo=UTC if utc else self._zone)
        return moment.astimezone(UTC)


def _plausible(moment: datetime) -> datetime:
    """Programs write the first or the last day of the calendar where they have no time."""
    if not 1601 < moment.year < 9000:
        raise ValueError(moment)
    return moment


def _since_epoch(count: float) -> datetime:
    """The size tells the unit: seconds to nanoseconds since 1970, or Windows' ticks since 1601."""
    if 1.2e17 < count < 1.6e17:
        count = count / 1e7 - _FILETIME_TO_UNIX
    while count > 1e11:
        count /= 1000
    return _UNIX + timedelta(seconds=count)
