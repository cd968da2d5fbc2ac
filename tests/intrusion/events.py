"""Events to feed the detectors, without going through a file."""

from datetime import UTC, datetime, timedelta
from itertools import count

from moot.apps.intrusion._detect.notes import Notebook
from moot.apps.intrusion._detect.places import Perimeter
from moot.apps.intrusion._detect.specialties import DETECTORS, examine, kind_of
from moot.apps.intrusion._events import Event
from moot.apps.intrusion._readers._windows.meaning import describe
from moot.apps.intrusion._thresholds import Thresholds

NOON = datetime(2025, 3, 11, 12, tzinfo=UTC)
INSIDE, OUTSIDE = "10.0.0.5", "203.0.113.9"
SYSTEM32 = "C:\\Windows\\System32\\"
_records = count(1)


def event(at=0, **fields):
    return Event(timestamp=NOON + timedelta(seconds=at), record=next(_records), **fields)


def windows(channel, code, at=0, host="ws1.corp.example", **fields):
    header = {"Channel": channel, "EventID": str(code), "Provider_Name": "", "Computer": host}
    made = describe(header | fields, NOON + timedelta(seconds=at), "")
    made.record = next(_records)
    return made


def security(code, **fields):
    return windows("Security", code, **{"SubjectUserName": "eve"} | fields)


def sysmon(code, **fields):
    return windows("Microsoft-Windows-Sysmon/Operational", code, **fields)


def process(line, parent="explorer", image=None, **fields):
    image = image or f"{SYSTEM32}{line.split()[0].removesuffix('.exe')}.exe"
    fields = {"User": "CORP\\eve", "ParentImage": f"{SYSTEM32}{parent}.exe"} | fields
    return sysmon(1, Image=image, CommandLine=line, **fields)


def connection(name, server, port, client=INSIDE, inbound=False, **fields):
    image = name if "\\" in name else f"{SYSTEM32}{name}.exe"
    ends = {"SourceIp": client, "SourcePort": "50000", "DestinationIp": server}
    ends |= {"DestinationPort": str(port), "Initiated": "false" if inbound else "true"}
    return sysmon(3, Image=image, Protocol="tcp", **ends, **fields)


def request(url, status=200, source=OUTSIDE, method="GET", **fields):
    return event(
        event_module="web",
        event_action="http-request",
        url_original=url,
        http_response_status_code=status,
        http_request_method=method,
        source_ip=source,
        **fields,
    )


def logon(user, outcome, source=OUTSIDE, action="logon", **fields):
    named = {"user_name": user, "source_ip": source, "host_name": "gate"}
    return event(event_action=action, event_outcome=outcome, **named | fields)


def query(text, rows=None, **fields):
    fields |= {"db_query_text": text, "db_response_returned_rows": rows}
    return event(event_module="database", event_action="query", **fields)


def notebook(**thresholds):
    return Notebook(Thresholds(**thresholds), Perimeter())


def notes(*events, rules=None, **thresholds):
    for each in events if rules else ():
        each.sigma_rules = tuple(rule.id for rule in rules.match(each))
    found = []
    for kind in DETECTORS:
        share = [each for each in events if kind_of(each) == kind]
        found += examine(kind, share, notebook(**thresholds), rules)
    return found


def kinds(*events, **thresholds):
    return {note.detection.kind for note in notes(*events, **thresholds)}


def alerts(*events, **thresholds):
    return {note.detection.kind for note in notes(*events, **thresholds) if note.detection.is_alert}
