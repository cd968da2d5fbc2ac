"""Channels to the outside: tunnels in DNS, beacons, and large uploads."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from .._events import Event
from .counting import Recent, seconds_of
from .domains import registered_domain
from .notes import EXTERNAL, SENT, Detection, Note, Notebook
from .places import is_inbound, program

TUNNEL = Detection(
    "dns-tunnel",
    "DNS was used as a channel",
    "Many long names that are each asked once carry data, and get past any firewall.",
    "high",
    ("command-and-control",),
    ("T1071.004",),
    argues=(EXTERNAL,),
)
BEACON = Detection(
    "beacon",
    "A host called an outside address like clockwork",
    "Implants ask for orders on a timer. So do some updaters, which is worth ruling out.",
    "medium",
    ("command-and-control",),
    ("T1071",),
    doubtful=True,
)
DNS_BEACON = Detection(
    "dns-beacon",
    "A host asked DNS for text like clockwork",
    "An implant can take its orders from TXT or NULL records. Some antivirus updaters do too.",
    "medium",
    ("command-and-control",),
    ("T1071.004",),
    doubtful=True,
)
UPLOAD = Detection(
    "large-upload",
    "Far more was sent to an outside address than came back",
    "Backups look like this, and so does theft.",
    "medium",
    ("exfiltration",),
    ("T1048",),
    argues=(SENT,),
    doubtful=True,
)

_KEPT = 256
_SHORTEST_PERIOD = 3  # seconds
_LOCAL_ZONES = (".arpa", ".local", ".internal", ".lan", ".corp")
# Their owners coin long names by the thousand, and let nobody else answer for them.
_PROVIDER_ZONES = frozenset(
    {"amazonaws.com", "cloudfront.net", "azure.com", "windows.net", "office.com", "office.net"}
    | {"microsoft.com", "footprintdns.com", "googlesyndication.com", "googleusercontent.com"}
    | {"googlevideo.com", "gstatic.com", "doubleclick.net", "akamaihd.net", "akamaiedge.net"}
    | {"sophosxl.net", "mcafee.com", "trendmicro.com", "spamhaus.org", "spamhaus.net"}
    | {"mongodb.net"}
)
_NO_CHANNEL = (*_LOCAL_ZONES, *(f".{zone}" for zone in _PROVIDER_ZONES))
_TEXT_RECORDS = frozenset({"TXT", "NULL", "16", "10"})
_TIMED_PORTS = frozenset({53, 67, 123})
# Cloud platforms' agents poll these on a timer from every virtual machine.
_PLATFORM = frozenset({"168.63.129.16", "100.100.100.200"})
_INSTALLED = ("\\program files", "\\windowsazure\\", "\\packages\\", "svchost.exe")


@dataclass(slots=True)
class _Flow:
    first: Event
    last: Event
    count: int = 0
    times: set[int] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    sent: int = 0
    received: int = 0

    def add(self, event: Event) -> None:
        self.last, self.count = event, self.count + 1
        if len(self.times) < _KEPT:
            self.times.add(round(seconds_of(event)))


class Channels:
    """Follows each inside client's dealings with each outside address or domain."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._lookups: Recent[tuple[str, str], _Flow] = Recent(self._judge_lookups)
        self._polls: Recent[tuple[str, str], _Flow] = Recent(self._judge_polls)
        self._flows: Recent[tuple[str, str, int | None], _Flow] = Recent(self._judge_flow)

    def see(self, event: Event) -> None:
        if event.dns_question_name:
            self._lookup(event)
        elif _is_contact(event) and self._leaves(event):
            server = event.url_domain or event.destination_ip
            key = (event.source_ip, server, event.destination_port)
            flow = self._flows.get(key) or self._flows.put(key, _Flow(event, event))
            flow.add(event)
            flow.sent += event.source_bytes or 0
            flow.received += event.destination_bytes or 0

    def _leaves(self, event: Event) -> bool:
        side = self._notebook.side
        return (
            side(event.destination_ip) == "outside"
            and side(event.source_ip) != "outside"
            and event.destination_ip not in _PLATFORM
            and not is_inbound(event)
        )

    def _lookup(self, event: Event) -> None:
        name, limits = event.dns_question_name, self._notebook.thresholds
        is_reply = event.source_port == 53 != event.destination_port
        # Address lookups repeat on a timer whenever a cached answer expires, so they say nothing.
        asks_for_text = event.dns_question_type.upper() in _TEXT_RECORDS
        is_short = len(name) <= limits.tunnel_name_length
        if is_reply or (is_short and not asks_for_text) or f".{name}".endswith(_NO_CHANNEL):
            return
        domain = registered_domain(name)
        key = (event.source_ip or event.host_name, domain)
        if asks_for_text:
            self._poll(key, event)
        if len(name) - len(domain) <= limits.tunnel_name_length:
            return
        if max(map(len, name.split("."))) < limits.tunnel_name_length * 2 // 3:
            return
        flow = self._lookups.get(key) or self._lookups.put(key, _Flow(event, event))
        flow.last, flow.count = event, flow.count + 1
        if len(flow.names) < limits.tunnel_names:
            flow.names.add(name)

    def _poll(self, key: tuple[str, str], event: Event) -> None:
        """A lookup that is repeated at once, or logged twice, is one poll."""
        flow = self._polls.get(key) or self._polls.put(key, _Flow(event, event))
        if not flow.count or abs(seconds_of(event) - seconds_of(flow.last)) >= _SHORTEST_PERIOD:
            flow.add(event)
        flow.last = event

    def _judge_polls(self, key: tuple[str, str], flow: _Flow) -> None:
        if period := self._period(flow):
            detail = f"{key[0]} asked {key[1]} for text {flow.count:,} times, every {period:g} s"
            self._note(DNS_BEACON, flow, detail, domain=key[1])

    def _judge_lookups(self, key: tuple[str, str], flow: _Flow) -> None:
        if len(flow.names) >= self._notebook.thresholds.tunnel_names:
            detail = f"{key[0]} looked up {flow.count:,} long names under {key[1]}"
            self._note(TUNNEL, flow, detail, domain=key[1])

    def _judge_flow(self, key: tuple[str, str, int | None], flow: _Flow) -> None:
        client, server, port = key
        target = flow.first.destination_ip
        names = {"target": target, "domain": "" if server == target else server}
        server += f" port {port}" if port else ""
        if flow.sent >= self._notebook.thresholds.upload_bytes and flow.sent > 5 * flow.received:
            detail = f"{client} sent {flow.sent / 1e6:,.0f} MB to {server}"
            self._note(UPLOAD, flow, detail, **names)
        executable = flow.first.process_executable.lower()
        if port in _TIMED_PORTS or any(mark in executable for mark in _INSTALLED):
            return
        if period := self._period(flow):
            who = f"{program(executable)} on {client}" if executable else client
            detail = f"{who} reached {server} {flow.count:,} times, every {period:g} s"
            self._note(BEACON, flow, detail, **names)

    def _period(self, flow: _Flow) -> float:
        """Give the usual gap between contacts if three in four keep to it, and otherwise 0."""
        limits = self._notebook.thresholds
        if len(flow.times) < max(limits.beacon_contacts, 2):
            return 0
        gaps = [later - earlier for earlier, later in pairwise(sorted(flow.times))]
        if (usual := median(gaps)) < _SHORTEST_PERIOD:
            return 0
        slack = max(1, usual * limits.beacon_jitter_percent / 100)
        return usual if sum(abs(gap - usual) <= slack for gap in gaps) >= 0.75 * len(gaps) else 0

    def _note(self, detection: Detection, flow: _Flow, detail: str, **names: str) -> Note:
        note = self._notebook.note(detection, flow.first, detail, flow.count, **names)
        note.reach(flow.last)
        return note

    def close(self) -> None:
        self._lookups.close()
        self._polls.close()
        self._flows.close()


def _is_contact(event: Event) -> bool:
    return event.event_action == "connection" or event.event_dataset == "proxy"
