"""Applies the bundled signatures, which `clauses.py` loads, to events."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

from .._events import Event
from . import cloud
from .clauses import LONG, Clause, Counted, candidates_for, compiled
from .counting import Burst, Recent
from .notes import MANY_CALLS, Detection, Note, Notebook
from .places import Side, client_address, ends, is_inbound, program, short_name
from .subjects import Subject, Subjects, decoded, salient

_CALLED = re.compile(r"(?:://|/dev/(?:tcp|udp)/|\bn(?:c|cat) )(\d{1,3}(?:\.\d{1,3}){3})\b(?![.-])")
_SESSIONS = ("LogonId", "TargetLogonId", "SubjectLogonId")
_NO_SESSION = frozenset({"", "0x0", "0x3e4", "0x3e5", "0x3e7"})
_SHOWN = 140
_SHORT = 1500

Match = tuple[Clause, Subject]


class Matcher:
    """Finds the signatures that fit each event of a stream. It counts nothing."""

    def __init__(self, side: Callable[[str], Side]) -> None:
        self._side = side
        self._subjects = Subjects(side)
        self.ancestry = self._subjects.ancestry

    def matches(self, event: Event) -> list[Match]:
        """Give the first clause that holds of each rule."""
        matched: dict[str, Match] = {}
        for subject in self._subjects.of(event):
            for clause in self._clauses(subject, event):
                if clause.detection.kind not in matched and self._holds(clause, subject, event):
                    matched[clause.detection.kind] = clause, subject
        return [*matched.values()]

    def could_match(self, event: Event) -> bool:
        """Whether any signature could fit, whatever came before this part of the log."""
        for subject in self._subjects.of(event):
            if subject.on == "process" and not event.process_parent_executable:
                return True
            for clause in self._clauses(subject, event):
                if self._holds(clause, subject, event, granted="ancestry"):
                    return True
        return False

    def _clauses(self, subject: Subject, event: Event) -> list[Clause]:
        if (candidates := candidates_for(subject.on, subject.text)) is None:
            return []
        return candidates.given([self.value(name, subject, event) for name in candidates.facts])

    def _holds(self, clause: Clause, subject: Subject, event: Event, granted: str = "") -> bool:
        for name, test in clause.needs:
            if name == granted:
                continue
            value = subject.facts.get(name) or self.value(name, subject, event)
            if not (_found(test, value) if len(value) < _SHORT else compiled(test).search(value)):
                return False
        # A long script is a library, which mentions many commands that it never runs.
        long = subject.on == "command" and len(subject.text) > LONG
        if long and clause.detection.level not in ("high", "critical"):
            return False
        forbids = clause.forbids
        return not any(compiled(test).search(self.value(n, subject, event)) for n, test in forbids)

    def value(self, name: str, subject: Subject, event: Event) -> str:
        facts = subject.facts
        if (known := facts.get(name)) is not None:
            return known
        if name == "text":
            return subject.text
        if name == "from":
            return self._side(client_address(event))
        if name == "local_actor":
            domain = event.fields.get("SubjectDomainName", "?").lower()
            return "yes" if domain == short_name(event.host_name) else ""
        if event.event_module == "cloud" and name in cloud.FACTS:
            value: object = cloud.FACTS[name](event)
        else:
            value = event.fields.get(name) or getattr(event, name, None)
        known = facts[name] = "" if value is None else str(value).lower()
        return known


class Signatures:
    """Writes down what the signatures find in a stream of events."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._matcher = Matcher(notebook.side)
        self._bursts: Recent[tuple[str, ...], Burst] = Recent()
        self.ancestry = self._matcher.ancestry
        self.only_in_headers = False
        """Whether all that was hostile in the last request lay in its headers."""

    def see(self, event: Event) -> list[Note]:
        """Note what the event shows, and give those notes."""
        if event.screened_out:
            if event.event_action == "process-start":
                self.ancestry.start(event)
            return []
        matched = self._matcher.matches(event)
        alerts = [c.detection for c, _ in matched if c.detection.is_alert and not c.counted]
        self.only_in_headers = all(s.on == "header" for c, s in matched if not c.detection.attempt)
        notes = (
            self._note(clause, subject, event)
            for clause, subject in matched
            if not any(_covers(alert, clause.detection) for alert in alerts)
        )
        return [note for note in notes if note]

    def _note(self, clause: Clause, subject: Subject, event: Event) -> Note | None:
        detection, names = clause.detection, names_in(event)
        if "account" in detection.follow and event.event_module != "cloud":
            names["account"] = event.user_target_name
        called = _CALLED.search(subject.text) if subject.on == "command" else None
        if called and self._notebook.side(called[1]) == "outside":
            names["target"] = called[1]
        if clause.counted:
            return self._count(clause, clause.counted, subject, event, names)
        ended = _refused(detection) if _was_refused(detection, subject, event) else detection
        return self._notebook.note(ended, event, _detail(clause, subject, event), **names)

    def _count(
        self,
        clause: Clause,
        counted: Counted,
        subject: Subject,
        event: Event,
        names: dict[str, str],
    ) -> Note | None:
        detection, limits, value = clause.detection, self._notebook.thresholds, self._matcher.value
        needed, seconds = counted.at_least, counted.within or limits.burst_seconds
        needed = getattr(limits, needed) if isinstance(needed, str) else needed
        place = [value(name, subject, event) for name in counted.per] or [names["source"]]
        key = (detection.kind, event.host_name, *place)
        burst = self._bursts.get(key) or self._bursts.put(key, Burst(event))
        distinct = counted.distinct and value(counted.distinct, subject, event)
        if not burst.add(
            event, distinct if counted.distinct else (event.path, event.record), needed, seconds
        ):
            return None
        for name in ("target", "affected", "issued_key"):
            names.pop(name, None)
        if "operation" in names and "event_code" not in counted.per:
            names["operation"] = MANY_CALLS
        detail = _detail(clause, subject, event)
        if not burst.reached:
            burst.reached = True
            if needed > 1:
                opening = f"{needed} or more within {seconds} s, such as {detail}"
                self._notebook.note(detection, burst.first, opening, needed - 1, **names)
        return self._notebook.note(detection, event, detail, **names)


@lru_cache(maxsize=8192)
def _found(test: str, value: str) -> bool:
    """Logs repeat the same few paths and call traces."""
    return compiled(test).search(value) is not None


def names_in(event: Event) -> dict[str, str]:
    """Find who acted on what, for linking a note to others and for following it up."""
    names = {"source": client_address(event)}
    if event.event_action == "api-call":
        return names | {
            "operation": event.event_code,
            "affected": event.user_target_name,
            "key": event.cloud_access_key,
            "issued_key": event.cloud_issued_key,
        }
    if event.event_action == "connection":
        names["source"], server, _ = ends(event)
        if not is_inbound(event):
            names["target"] = server
    elif event.event_action == "alert" and event.event_module == "ids":
        names["target"] = event.destination_ip
    sessions = (str(event.fields.get(name, "")).lower() for name in _SESSIONS)
    names["session"] = next((each for each in sessions if each not in _NO_SESSION), "")
    if event.related_hash and event.event_action == "process-start":
        stock = event.process_executable.lower().startswith(("c:\\windows\\s", "c:\\program files"))
        if not stock and program(event.process_executable) != "explorer":
            names["hash"] = max(event.related_hash, key=len)
    return names


def _covers(alert: Detection, lesser: Detection) -> bool:
    """Tell whether an alert on the same record leaves nothing for a lesser note to add."""
    if lesser.is_alert:
        return lesser.broad and not alert.broad
    return not lesser.channel or lesser.channel == alert.channel


def _detail(clause: Clause, subject: Subject, event: Event) -> str:
    if event.event_module == "cloud":
        return cloud.describe(event, (compiled(t) for name, t in clause.needs if name == "request"))
    return _excerpt(clause, subject) or salient(event)


def _excerpt(clause: Clause, subject: Subject) -> str:
    """Show the part of a long command that matched, decoded."""
    shown = decoded(subject.shown)
    found = compiled(clause.text[-1]).search(subject.text) if clause.text else None
    if subject.on != "command" or found is None or found.start() < _SHOWN:
        return shown
    lowered = shown.lower()
    start = lowered.find(found[0][:20] if found[0][:20] in lowered else found[0][:5])
    text, start = (shown, start) if start >= 0 else (subject.text, found.start())
    return "…" + text[max(start - 40, 0) : start + _SHOWN]


def _was_refused(detection: Detection, subject: Subject, event: Event) -> bool:
    """A redirect is given before the request is looked at, unless it answers a form."""
    if detection.attempt:
        return False
    if event.event_module == "cloud" or (
        subject.on in ("sql", "command") and event.event_action in ("query", "sudo")
    ):
        return event.event_outcome == "failure"
    status = event.http_response_status_code or 0
    redirected = status in (301, 308) or (
        status in (302, 307) and event.http_request_method == "GET"
    )
    return status >= 400 or redirected or event.event_outcome == "blocked"


@cache
def _refused(detection: Detection) -> Detection:
    probe = detection.tactics[:1] == ("initial-access",)
    return replace(
        detection,
        kind=f"{detection.kind}-refused",
        says=f"{detection.says} (tried, and refused)",
        level="medium" if detection.level in ("high", "critical") else detection.level,
        tactics=(*detection.tactics[:1], "reconnaissance") if probe else detection.tactics,
        attempt=True,
    )
