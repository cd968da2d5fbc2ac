"""Where an address lies, and which end of a connection is which."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Literal

from .._events import Event

Side = Literal["inside", "outside", "self", ""]

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
_ADDRESS = re.compile(r"\[([\w.:]+)\]:\d+|([\d.]{7,15})(?::\d+)?|([\da-f]*:[\da-f:]+)")
_DESKTOP_CLIENT = {
    **dict.fromkeys(("21", "25"), "Address"),
    **dict.fromkeys(("4778", "4825"), "ClientAddress"),
    "131": "ClientIP",
    "140": "IPString",
    "1149": "Param3",
}
_NO_REALM = frozenset({"local", "localdomain", "home", "lan"})
_BUILT_IN = frozenset(
    {"", "system", "anonymous logon", "local service", "network service", "defaultapppool", "iusr"}
)
_ON_EVERY_HOST = frozenset(
    {"root", "admin", "administrator", "sa", "postgres", "www-data", "guest"}
)
_SERVICE_PORTS = frozenset({*range(1024), 1433, 3306, 3389, 5432, 5985, 5986})


class Perimeter:
    """The private ranges, and any other networks that the user calls their own."""

    def __init__(self, inside: Iterable[str] = ()) -> None:
        self._inside = [ip_network(text, strict=False) for text in (*_PRIVATE, *inside)]
        self.side = lru_cache(maxsize=65_536)(self._side)

    def _side(self, text: str) -> Side:
        try:
            address = ip_address(text)
        except ValueError:
            return ""
        if address.is_loopback or address.is_link_local:
            return "self"
        if address.is_multicast or address.is_unspecified or text == "255.255.255.255":
            return ""
        return "inside" if any(address in network for network in self._inside) else "outside"


def client_address(event: Event) -> str:
    """The logs of Remote Desktop have names of their own for it, and may add a port."""
    name = _DESKTOP_CLIENT.get(event.event_code)
    if name and not event.source_ip and (found := _ADDRESS.fullmatch(event.fields.get(name, ""))):
        return found[1] or found[2] or found[3]
    return event.source_ip


def ends(event: Event) -> tuple[str, str, int]:
    """Give the client, the server and its port.

    Some Windows versions call the local end of an inbound connection its source.
    """
    source_port, port = event.source_port or 0, event.destination_port or 0
    if is_inbound(event) and source_port in _SERVICE_PORTS and port not in _SERVICE_PORTS:
        return event.destination_ip, event.source_ip, source_port
    return event.source_ip, event.destination_ip, port


def is_inbound(event: Event) -> bool:
    """Tell whether a host logged a connection that was made to it."""
    fields = event.fields
    return fields.get("Initiated") in ("false", "False") or fields.get("Direction") == "%%14592"


def is_browsing(event: Event, side: Callable[[str], Side]) -> bool:
    """Tell whether a proxy fetched somebody else's page for one of our own."""
    ours = event.event_dataset == "proxy" and side(event.source_ip) == "inside"
    return ours and side(event.destination_ip) != "inside"


@lru_cache(maxsize=4096)
def short_name(host: str) -> str:
    """Spell a host as every log can: `WS1.corp.example` and `ws1` may be one machine."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0].lower()


def realm_of(host: str) -> str:
    """Give the domain in a host's name, which tells it from a namesake, or "" if it has none."""
    realm = "" if host.replace(".", "").isdigit() else host.partition(".")[2].lower().rstrip(".")
    return "" if realm in _NO_REALM else realm


def account_name(user: str) -> str:
    """Spell an account as every log can: `CORP\\Ada`, `ada@corp.example` and `Role/ada` are one."""
    return user.lower().rpartition("\\")[2].rpartition("/")[2].partition("@")[0]


def has_password(user: str) -> bool:
    name = account_name(user).partition(" (")[0]
    return name not in _BUILT_IN and not name.endswith("$")


def is_personal(user: str) -> bool:
    """Whether the name stands for one account wherever it is seen, as `root` does not."""
    return has_password(user) and account_name(user) not in _ON_EVERY_HOST


@lru_cache(maxsize=4096)
def program(path: str) -> str:
    """Reduce the path of an executable to its name."""
    return path.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
