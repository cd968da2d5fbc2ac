"""Matches events against threat intelligence."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_address, ip_network

from .._events import Event, Indicator
from .coverage import not_understood
from .notes import EXTERNAL, Detection, Notebook
from .subjects import decoded

LISTED = Detection(
    "threat-indicator",
    "A known hostile indicator appears",
    "Threat intelligence lists it.",
    "high",
    ("command-and-control",),
    ("T1071",),
    argues=(EXTERNAL,),
)
LISTED_CLIENT = Detection(
    "threat-indicator-client",
    "A known hostile address came calling",
    "Threat intelligence lists it.",
    "medium",
    ("reconnaissance",),
    ("T1595",),
    argues=(EXTERNAL,),
    attempt=True,
)
LISTED_FILE = Detection(
    "threat-indicator-file",
    "A known hostile file appears",
    "Threat intelligence lists its hash or its name.",
    "high",
    ("execution",),
    ("T1204.002",),
)
LISTED_USER = Detection(
    "threat-indicator-user",
    "A known hostile address used an account",
    "Threat intelligence lists it, and the provider did what it asked.",
    "high",
    ("initial-access",),
    ("T1078.004",),
    argues=(EXTERNAL,),
)
IN_COMMAND = Detection(
    "threat-indicator-command",
    "A command names a known hostile indicator",
    "Threat intelligence lists it.",
    "medium",
    ("command-and-control",),
    ("T1071",),
    argues=(EXTERNAL,),
)
IN_MESSAGE = Detection(
    "threat-indicator-message",
    "A log line mentions a known hostile indicator",
    "Threat intelligence lists it. The line may tell of a contact, or of one that was prevented.",
    "medium",
    attempt=True,
)

Mention = tuple[tuple[str, str], Detection, dict[str, str]]
_URL = re.compile(r"://([^\s\"'<>|;)]++)")
_WORD = re.compile(r"[\w@.:-]{4,}+")
_HASH = re.compile(r"[0-9a-f]{32,128}")
_ESCAPE = re.compile(r"\\+[nrt]|%20")


class Watchlist:
    """Indicators, indexed so that a long list costs an event no more than a short one."""

    def __init__(self, indicators: Iterable[Indicator]) -> None:
        self._exact: dict[tuple[str, str], Indicator] = {}
        self._prefixes: dict[int, set[int]] = defaultdict(set)
        for indicator in indicators:
            value = indicator.value
            if indicator.kind == "network":
                network = ip_network(value, strict=False)
                self._prefixes[network.version].add(network.prefixlen)
                value = str(network)
            elif indicator.kind == "url":
                value = value.split("://")[-1].lower()
            key = (indicator.kind, value)
            if key not in self._exact or _outlasts(indicator, self._exact[key]):
                self._exact[key] = indicator

    def notes(
        self, events: Iterable[Event], notebook: Callable[[], Notebook]
    ) -> dict[Indicator, Notebook]:
        """Give a notebook for each indicator that the events mention."""
        notebooks: dict[Indicator, Notebook] = defaultdict(notebook)
        for event in events:
            seen = set()
            for key, detection, names in self._mentions(event):
                found = self._exact.get(key)
                if found and key not in seen and not _had_expired(found, event):
                    seen.add(key)
                    about = f", listed as: {found.description}" if found.description else ""
                    notebooks[found].note(detection, event, found.value + about, **names)
        return notebooks

    def _mentions(self, event: Event) -> Iterator[Mention]:
        """Where an event mentions a value twice, the first mention says more."""
        yield from self._in_fields(event)
        if command := event.process_command_line or event.fields.get("ScriptBlockText"):
            yield from self._in_text(decoded(command), IN_COMMAND)
        if event.event_module == "cloud" or not_understood(event):
            text = event.raw.replace("\\/", "/") or event.message
            yield from self._in_text(_ESCAPE.sub(" ", text), IN_MESSAGE)
        elif event.event_module != "windows" and not (event.source_ip or event.db_query_text):
            yield from self._in_text(event.message, IN_MESSAGE)

    def _in_text(self, text: str, detection: Detection) -> Iterator[Mention]:
        """Slashes part words too, as in /dev/tcp/192.0.2.1/80."""
        text = text.lower()
        for url in dict.fromkeys(_URL.findall(text)):
            yield ("url", url), detection, {"domain": url.partition("/")[0]}
        for word in dict.fromkeys(word.strip(".") for word in _WORD.findall(text)):
            if len(word) >= 32:
                yield from ((("hash", h), detection, {"hash": h}) for h in _HASH.findall(word))
            if "@" in word:
                yield ("email", word), detection, {}
            name = word.rpartition("@")[2]
            # Beside a dotted name, a colon sets off a port or a label, as in src:192.0.2.1:80.
            for part in name.split(":") if "." in name else [name]:
                if part.replace(".", "").isdigit() or ":" in part:
                    spellings = self._spellings(part)
                    yield from ((key, detection, {"target": part}) for key in spellings)
                else:
                    yield from ((("domain", d), detection, {"domain": d}) for d in _domains(part))

    def _in_fields(self, event: Event) -> Iterator[Mention]:
        obeyed = event.event_action == "api-call" and event.event_outcome == "success"
        for key in self._spellings(event.source_ip):
            yield key, LISTED_USER if obeyed else LISTED_CLIENT, {}
        for address in (event.destination_ip, *event.dns_answers):
            for key in self._spellings(address):
                yield key, LISTED, {"target": address}
        for name in {event.dns_question_name, event.url_domain, event.destination_domain} - {""}:
            for domain in _domains(name):
                yield ("domain", domain), LISTED, {"domain": domain}
        if event.url_original:
            url = event.url_original.lower()
            url = url.split("://")[-1] if url[0] != "/" else event.url_domain.lower() + url
            for spelling in {url, url.partition("?")[0]}:
                yield ("url", spelling), LISTED, {"domain": url.partition("/")[0]}
        for digest in event.related_hash:
            yield ("hash", digest), LISTED_FILE, {"hash": digest}
        for path in {event.process_executable, event.file_path} - {""}:
            yield ("filename", path.replace("\\", "/").rpartition("/")[2].lower()), LISTED_FILE, {}

    def _spellings(self, address: str) -> Iterator[tuple[str, str]]:
        """Give an address, and each listed size of network around it."""
        yield "ip", address
        if self._prefixes and address:
            try:
                parsed = ip_address(address)
            except ValueError:
                return
            for length in self._prefixes.get(parsed.version, ()):
                yield "network", str(ip_network((parsed, length), strict=False))


def _outlasts(one: Indicator, other: Indicator) -> bool:
    return other.until is not None and (one.until is None or one.until > other.until)


def _had_expired(indicator: Indicator, event: Event) -> bool:
    return bool(indicator.until and event.timestamp and event.timestamp >= indicator.until)


def _domains(name: str) -> Iterator[str]:
    """Give a name, and each domain that it lies under."""
    labels = name.lower().split(".")[-10:]
    return (".".join(labels[start:]) for start in range(len(labels) - 1))
