"""Spares the work on a Sysmon record that repeats one in which nothing was found.

Most of a Sysmon log is the same few programs opening the same handles, libraries and keys. Such
records differ only in their times and in the numbers of their processes.
"""

import re
from typing import Any

import msgspec

from .._events import Event

PASSING = frozenset(
    {"UtcTime", "TimeCreated", "@timestamp", "EventTime", "EventReceivedTime", "TimeGenerated"}
    | {"EventRecordID", "RecordNumber", "ThreadID", "SourceThreadId", "Message"}
    | {
        f"{role}Process{kind}"
        for role in ("", "Source", "Target")
        for kind in ("Id", "Guid", "GUID")
    }
)
"""The fields that are not compared. Sysmon's message only repeats its other fields."""
PASSING_CHARACTERS = frozenset("0123456789abcdefx{}:.,/+- tzpm\n")
"""All that those fields hold, in lower case, but for the message."""

_REMEMBERED = 200_000
_TYPE_IN_MESSAGE = re.compile(r"\nEventType: \w+")
_encode = msgspec.msgpack.Encoder().encode


class Repeats:
    """One pass over a log. `dull` outlives it, for as long as the rules stay the same."""

    def __init__(self, dull: set[int]) -> None:
        self._dull = dull
        self._last = 0
        self._event: Event | None = None

    def is_dull(self, record: dict[str, Any]) -> bool:
        """Ask this of a flat record. If it is not, give its event to `read`."""
        lasting = record.copy()
        for name in PASSING.intersection(record):
            del lasting[name]
        if record.get("EventType") == "INFO":  # NXLog's own has replaced Sysmon's.
            lasting["Message"] = _TYPE_IN_MESSAGE.findall(str(record.get("Message")))
        try:
            self._last = hash(_encode(lasting))
        except (OverflowError, UnicodeError, RecursionError):
            self._last = 0
            return False
        return self._last in self._dull

    def read(self, event: Event) -> None:
        self._event = event if self._last and "sysmon" in event.event_dataset else None

    def was_read(self, event: Event) -> bool:
        """Whether the event is that of the last record, so that `found_dull` would apply to it."""
        return event is self._event

    def found_dull(self) -> None:
        if len(self._dull) >= _REMEMBERED:
            self._dull.clear()
        self._dull.add(self._last)


def stand_in() -> Event:
    """It lets a repeat be counted as a record."""
    return Event(screened_out=True, event_code="repeat")
