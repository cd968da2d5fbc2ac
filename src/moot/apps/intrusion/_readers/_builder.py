"""From the named values of a record to an event."""

import re
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, get_args

from .._events import Event, Module
from .._networks import cdn_of, is_private
from ._formats import EVENT_NAMES
from ._reading import Reading
from ._values import EMPTY, HEADERS, NOTHING, TRANSPORTS, endpoint, integer

_NUMBERS = frozenset(name for name, kind in Event.__annotations__.items() if kind == int | None)
_LISTS = frozenset({"related_hash", "dns_answers"})
_TEXTS = EVENT_NAMES - _NUMBERS - _LISTS - {"timestamp"}
_MODULES = frozenset(get_args(Module))
_ABSOLUTE_URL = re.compile(r"https?://([^/?]*)(.*)", re.DOTALL)
_METHOD = re.compile(r"[A-Z][A-Z_-]{2,19}")


class Builder:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._named_proxies = reading.options.proxy_networks()
        self._is_proxy = lru_cache(4096)(self._passes_requests_on)

    def _passes_requests_on(self, address: str) -> bool:
        if self._named_proxies:
            return any(ip_address(address) in network for network in self._named_proxies)
        return is_private(address) or bool(cdn_of(address))

    def event(self, values: dict[str, str], fields: dict[str, str], *, utc: bool = False) -> Event:
        """Names that are not the event's own are kept among its `fields`."""
        known: dict[str, Any] = {}
        for name, value in values.items():
            if value in NOTHING:
                if name in HEADERS and value in EMPTY:
                    fields[name] = ""  # To Sigma, an empty header is not a missing one.
            elif name in _TEXTS:
                known[name] = value
            elif name in _NUMBERS:
                known[name] = integer(value)
            elif name in _LISTS:
                known[name] = tuple(value.lower().split(","))
            elif name != "timestamp":
                fields.setdefault(name, value)
        event = Event(fields=fields, **known)
        if moment := written_time(values):
            event.timestamp = self._reading.clock.read(moment, utc=utc)
        if event.event_module not in _MODULES:
            event.event_module = "other"
        if transport := event.network_transport:
            event.network_transport = TRANSPORTS.get(transport, transport.lower())
        if event.dns_question_name:
            event.dns_question_name = event.dns_question_name.lower().rstrip(".")
        event.http_request_method = event.http_request_method.upper()
        if not event.process_command_line and "arguments" in values:
            event.process_command_line = values["arguments"].replace(",", " ")
        _place_request(event, values)
        self._place_addresses(event, values.get("forwarded_for", ""))
        return event

    def _place_addresses(self, event: Event, forwarded: str) -> None:
        if text := event.source_ip:
            if "," in text:
                forwarded, _, text = text.rpartition(",")
            event.source_ip, port = endpoint(text)
            event.source_port = event.source_port or port
            if not event.source_ip:
                event.source_domain = event.source_domain or text
            elif forwarded not in NOTHING:
                self._look_behind_proxies(event, forwarded)
            elif event.event_dataset == "access" and self._is_named_proxy(event.source_ip):
                event.source_ip, event.source_nat_ip = "", event.source_ip
        if text := event.destination_ip:
            event.destination_ip, port = endpoint(text)
            event.destination_port = event.destination_port or port
            if not event.destination_ip:
                event.destination_domain = event.destination_domain or text

    def _is_named_proxy(self, address: str) -> bool:
        return bool(self._reading.options.trusted_proxies) and self._is_proxy(address)

    def _look_behind_proxies(self, event: Event, forwarded: str) -> None:
        """Believe each hop only about the one before it, since a client can forge the rest."""
        peer = client = event.source_ip
        hops = [endpoint(hop.strip("+ "))[0] for hop in forwarded.split(",")[-16:]]
        while hops and hops[-1] and self._is_proxy(client):
            client = hops.pop()
        if client != peer:
            event.source_ip, event.source_nat_ip, event.source_port = client, peer, None
        if not self._reading.options.trusted_proxies and (client != peer or any(hops)):
            self._reading.tally.assume(
                "X-Forwarded-For is believed only when it comes from a private address or a CDN; "
                "--trusted-proxy changes that."
            )


def written_time(values: dict[str, str]) -> str:
    return values.get("timestamp") or f"{values.get('date', '')} {values.get('time', '')}".strip()


def _place_request(event: Event, values: dict[str, str]) -> None:
    if (request := values.get("request", "")) not in NOTHING:
        method, _, rest = request.partition(" ")
        if rest and _METHOD.fullmatch(method):
            target, _, protocol = rest.rpartition(" ")
            event.http_request_method = method
            event.url_original = target if protocol.startswith("HTTP/") else rest
        else:
            event.message = event.message or request
    if (query := values.get("query", "")) not in NOTHING and event.url_original:
        path, _, own = event.url_original.partition("?")
        event.url_original = f"{path}?{own or query.removeprefix('?')}"
    if event.url_original[:4] == "http" and (url := _ABSOLUTE_URL.match(event.url_original)):
        event.url_domain, event.url_original = url[1] or event.url_domain, url[2] or "/"
    if domain := event.url_domain:
        host, colon, port = domain.rpartition(":")
        bare = host if colon and port.isdigit() and ":" not in host else domain
        event.url_domain = endpoint(domain)[0] if ":" in bare else bare.lower()
