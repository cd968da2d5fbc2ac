"""The deadlines as an iCalendar file, which Outlook, Google Calendar and others import."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from moot._extras import needs_extra
from moot._terminal import printable
from moot.apps.contracts._report import words
from moot.apps.contracts._report.build import Report

with needs_extra("contracts"):
    from icalendar import Alarm, Calendar, Event

_WARNING = timedelta(days=14)


def render(reports: Sequence[Report]) -> bytes:
    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//Moot//Contract review//EN")
    for report in {report["sha256"]: report for report in reports}.values():
        for place, deadline in enumerate(report["deadlines"]):
            alike = sum(one["kind"] == deadline["kind"] for one in report["deadlines"][:place])
            for key in ("date", "next"):
                if deadline[key]:
                    # The same id updates the event when a corrected calendar is imported.
                    uid = f"{report['board']}-{deadline['kind']}-{alike}-{key}@moot"
                    calendar.add_component(_event(report, deadline, deadline[key], uid))
    data: bytes = calendar.to_ical()
    return data


def _event(report: Report, deadline: Report, day: str, uid: str) -> Event:
    parties = " / ".join(party["name"] for party in report["parties"])
    lines = [
        parties,
        f"“{deadline['quote']}”" if deadline["quote"] else "",
        ", ".join(filter(None, [report["path"], words.located(deadline)])),
        "This date assumes that the contract has gone on renewing."
        if day != deadline["date"]
        else "",
        *report["problems"],
    ]
    summary = printable(f"{deadline['description']}: {report['title'] or report['path']}")
    event = Event()
    event.add("uid", uid)
    event.add("dtstamp", datetime.now(UTC))
    event.add("dtstart", date.fromisoformat(day))
    event.add("dtend", date.fromisoformat(day) + timedelta(1))
    event.add("transp", "TRANSPARENT")
    event.add("summary", summary)
    event.add("description", printable("\n".join(filter(None, lines)), lines=True))
    if deadline["kind"] == "notice":
        alarm = Alarm()
        alarm.add("action", "DISPLAY")
        alarm.add("description", summary)
        alarm.add("trigger", -_WARNING)
        event.add_component(alarm)
    return event
