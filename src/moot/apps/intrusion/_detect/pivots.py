"""Following a lead: what one specialist found makes another's ordinary records mean something."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .._events import Event
from .._facts import Lead
from . import followed as found
from .counting import seconds_of
from .logons import client_of
from .notes import DOUBTFUL, MANY_CALLS, UNDATED, Detection, Note, Notebook
from .places import account_name, ends, is_inbound, program, realm_of, short_name
from .specialties import CLOUD, DATABASE, HOSTS, LOGONS, TRAFFIC

FOLLOWS = {
    HOSTS: frozenset({"address", "hash", "key"}),
    LOGONS: frozenset({"address", "guesser", "account", "identity", "session", "caller", "user"}),
    TRAFFIC: frozenset({"address", "domain", "host", "caller", "process"}),
    DATABASE: frozenset({"address"}),
    CLOUD: frozenset({"address", "account", "identity", "key"}),
}
"""The kinds of lead that each kind of record can answer."""

ACCESS_KEY = re.compile(r"\bA[KS]IA[A-Z0-9]{16}\b")
OWN_KEY = "own"
"""Marks a lead on the key that signed a suspect call, and not one that was made or exposed."""

_PORTS = {
    "service": (135, 445),
    "task": (135, 445),
    "wmi": (135,),
    "dcom": (135,),
    "registry": (445,),
    "winrm": (5985, 5986),
    "desktop": (3389,),
}
# Any program reaches these for names, tickets and the directory, or in order to move on.
_INSIDE_SERVICES = frozenset(
    {22, 53, 88, 123, 135, 137, 138, 139, 389, 445, 464, 636, 3268, 3269, 3389, 5985, 5986, 9389}
    | {*range(49152, 50000)}
)
_CALLS_NAMED = 8


class _Sought(NamedTuple):
    """One value of a lead."""

    position: int
    lead: Lead
    value: str


class Pivots:
    """Looks for many leads in one pass through records of one kind, with a notebook for each."""

    def __init__(self, kind: str, leads: Iterable[Lead], notebook: Callable[[], Notebook]) -> None:
        self._kind = kind
        self._sought: dict[tuple[str, str], list[_Sought]] = defaultdict(list)
        for position, lead in enumerate(leads):
            for value in (lead.value, *lead.also):
                self._sought[lead.kind, value].append(_Sought(position, lead, value))
        self._notebooks: dict[int, Notebook] = defaultdict(notebook)
        self._side = notebook().side
        self._last_logons: dict[int, Event] = {}
        self._calls: dict[int, tuple[Note, Counter[tuple[bool, str]]]] = {}

    def see(self, event: Event) -> None:
        for key in _mentions(event):
            for sought in self._sought.get(key, ()):
                if _fits(sought.lead, event):
                    getattr(self, f"_{key[0]}")(sought, event)

    def notes(self) -> Iterator[tuple[int, list[Note]]]:
        """Give what was found by the position of its lead, once all events have been seen."""
        for position, logon in self._last_logons.items():
            self._notebooks[position].note(found.SESSION_OPENED, logon, _logon(logon))
        for note, calls in self._calls.values():
            note.detail = f"{note.account}: {_listed(calls)}"
        for position, notebook in self._notebooks.items():
            yield position, notebook.notes

    def _note(
        self, sought: _Sought, detection: Detection, event: Event, detail: str, **names: str
    ) -> Note:
        return self._notebooks[sought.position].note(detection, event, detail, **names)

    def _note_call(self, sought: _Sought, detection: Detection, event: Event, **names: str) -> None:
        """All the calls of one account from one place are one note, which lists them."""
        if event.event_outcome == "success" and not event.fields.get("actor_service"):
            note = self._note(sought, detection, event, "", operation=MANY_CALLS, **names)
            if id(note) not in self._calls:
                self._calls[id(note)] = note, Counter()
            _, calls = self._calls[id(note)]
            calls[event.fields.get("readOnly") == "true", event.event_code.rstrip(".")] += 1

    def _guesser(self, sought: _Sought, event: Event) -> None:
        # Many people work behind one inside address, so there the account must be one that failed.
        outside = self._side(sought.value) == "outside" or bool(sought.lead.also)
        if outside or event.user_name.lower() in sought.lead.detail:
            remote = event.event_action == "logon" and event.source_ip == sought.value
            self._note(
                sought, found.GOT_IN if remote else found.GUESSED_RIGHT, event, _logon(event)
            )

    def _address(self, sought: _Sought, event: Event) -> None:
        _, lead, address = sought
        outside, logged_on = self._side(address) == "outside", _logged_on(event)
        hostile = outside and DOUBTFUL not in lead.detail
        if address != event.source_ip:
            if hostile and self._side(event.source_ip) == "inside" and _is_call(event):
                who = program(event.process_executable) or event.source_ip
                detail = f"{who} to {address} port {event.destination_port}"
                self._note(sought, found.CALLED_OUT, event, detail, target=address)
        elif event.event_action == "api-call":
            if CLOUD not in lead.detail and (hostile or not outside):
                detection = found.HOSTILE_CALLS if outside else found.MACHINE_CALLS
                self._note_call(sought, detection, event, key=event.cloud_access_key)
        elif logged_on and outside:
            detection = found.HOSTILE_LOGON if hostile else found.DOUBTED_LOGON
            self._note(sought, detection, event, _logon(event))
        elif logged_on and event.event_module == "database":
            self._note(sought, found.DATABASE_OPENED, event, _logon(event))
        elif logged_on and event.fields.get("LogonType", "10") in ("10", "RemoteInteractive"):
            if not (event.event_module == "cloud" and CLOUD in lead.detail):
                self._note(sought, found.MOVED_ON, event, _logon(event))
        elif (
            outside
            and not lead.also
            and self._kind not in lead.detail
            and event.event_outcome != "failure"
        ):
            self._note(sought, found.SEEN, event, f"{address} in {event.event_dataset} records")

    def _domain(self, sought: _Sought, event: Event) -> None:
        for answer in event.dns_answers:
            if self._side(answer) == "outside":
                detail = f"{sought.value} is at {answer}"
                self._note(
                    sought, found.RESOLVED, event, detail, target=answer, domain=sought.value
                )

    def _host(self, sought: _Sought, event: Event) -> None:
        host = sought.value
        if event.dns_answers:
            names = {"host": host, "realm": sought.lead.realm, "account": ""}
            for answer in event.dns_answers:
                if self._side(answer) == "inside":
                    detail = f"{host} is {answer}"
                    self._note(sought, found.HOST_NAMED, event, detail, source=answer, **names)
            return
        local = event.source_ip
        made_here = event.event_module in ("windows", "other") and not is_inbound(event)
        if made_here and self._side(local) == "inside":
            self._note(sought, found.HOST_ADDRESS, event, f"{host} is {local}", account="")

    def _account(self, sought: _Sought, event: Event) -> None:
        if event.event_action == "api-call":
            self._note_call(sought, found.ACCOUNT_CALLS, event)
        else:
            self._note(sought, found.ACCOUNT_USED, event, _logon(event))

    def _identity(self, sought: _Sought, event: Event) -> None:
        if event.event_module == "cloud":
            self._account(sought, event)

    def _key(self, sought: _Sought, event: Event) -> None:
        if event.event_module != "cloud":
            self._note(sought, found.KEY_ON_HOST, event, sought.value, key=sought.value)
        elif OWN_KEY not in sought.lead.detail:
            self._note_call(sought, found.KEY_USED, event, key=sought.value)

    def _hash(self, sought: _Sought, event: Event) -> None:
        if short_name(event.host_name) not in sought.lead.detail:
            self._note(
                sought, found.SAME_PROGRAM, event, event.process_executable, hash=sought.value
            )

    def _session(self, sought: _Sought, event: Event) -> None:
        if _is_remote_logon(event, "3") and self._side(event.source_ip) in ("inside", "outside"):
            self._note(sought, found.REMOTE_ACTION, event, _logon(event))

    def _user(self, sought: _Sought, event: Event) -> None:
        if self._side(event.source_ip) in ("inside", "outside"):
            last = self._last_logons.get(sought.position, event)
            self._last_logons[sought.position] = max(event, last, key=seconds_of)

    def _caller(self, sought: _Sought, event: Event) -> None:
        channel = sought.lead.detail[0]
        if event.event_action == "connection":
            client, server, port = ends(event)
            fits = is_inbound(event) and port in _PORTS[channel] and client != server
            detail = f"{client} connected to port {port}"
        else:
            client, detail = event.source_ip, _logon(event)
            fits = _is_remote_logon(event, "10" if channel == "desktop" else "3")
        if fits and self._side(client) in ("inside", "outside"):
            self._note(sought, found.REMOTE_ACTION, event, detail, source=client)

    def _process(self, sought: _Sought, event: Event) -> None:
        server, port = event.destination_ip, event.destination_port
        side = "self" if server == event.source_ip else self._side(server)
        if side == "outside" and port not in (53, 123):
            detection = found.IMPLANT_CALLED_OUT
        elif side == "inside" and port not in _INSIDE_SERVICES:
            detection = found.IMPLANT_CALLED
        else:
            return
        detection = found.SHELL_CALLED if DOUBTFUL in sought.lead.detail else detection
        detail = f"{program(event.process_executable)} to {server} port {port}"
        self._note(sought, detection, event, detail, target=server)


def _fits(lead: Lead, event: Event) -> bool:
    """Whether an event lies in the lead's span, and is not about a namesake of its host."""
    if lead.realm:
        named = event.dns_question_name if event.dns_answers else event.host_name
        if realm_of(named) not in ("", lead.realm):
            return False
    if lead.since is None or lead.until is None:
        return True
    return lead.since <= (event.timestamp or UNDATED) <= lead.until


def _mentions(event: Event) -> Iterator[tuple[str, str]]:
    yield "address", event.source_ip
    yield "address", event.destination_ip
    action = event.event_action
    if event.event_outcome == "success" and action in ("logon", "authenticate"):
        yield "guesser", client_of(event)
    if event.dns_answers:
        labels = event.dns_question_name.split(".")[-10:]
        yield from (("domain", ".".join(labels[start:])) for start in range(len(labels) - 1))
        yield "host", short_name(event.dns_question_name)
    if event.process_command_line:
        yield from (("key", key) for key in ACCESS_KEY.findall(event.process_command_line))
    if action == "process-start":
        yield from (("hash", digest) for digest in event.related_hash)
    elif action == "connection":
        host = short_name(event.host_name)
        yield from (("host", host), ("caller", host))
        if not is_inbound(event):
            yield "process", f"{host} {event.process_pid} {program(event.process_executable)}"
    elif action == "api-call":
        account = account_name(event.user_name)
        yield from (("account", account), ("identity", account), ("key", event.cloud_access_key))
    elif _logged_on(event):
        host, account = short_name(event.host_name), account_name(event.user_name)
        yield from (("account", account), ("identity", account), ("user", f"{host} {account}"))
        yield "session", f"{host} {event.fields.get('TargetLogonId', '').lower()}"
        yield "caller", host


def _listed(calls: Counter[tuple[bool, str]]) -> str:
    """Those that changed something come first."""
    ranked = sorted(calls.items(), key=lambda item: (item[0][0], -item[1], item[0][1]))
    named = ", ".join(f"{name} ({count:,})" for (_, name), count in ranked[:_CALLS_NAMED])
    more = len(ranked) - _CALLS_NAMED
    return f"{named} and {more:,} other kinds of call" if more > 0 else named


def _logged_on(event: Event) -> bool:
    person = not event.user_name.endswith("$") and event.user_name.upper() != "ANONYMOUS LOGON"
    return event.event_action == "logon" and event.event_outcome == "success" and person


def _is_remote_logon(event: Event, logon_type: str) -> bool:
    return bool(event.fields.get("LogonType") == logon_type)


def _is_call(event: Event) -> bool:
    return event.event_action in ("connection", "http-request") and not is_inbound(event)


def _logon(event: Event) -> str:
    return f"{event.user_name} from {client_of(event)}"
