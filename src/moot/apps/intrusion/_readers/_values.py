"""Small conversions that every reader needs."""

import re
from decimal import Decimal
from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from typing import Any

from . import _limits

NOTHING = frozenset({"", "-", "?", "(empty)", "(null)", "[unknown]"})
EMPTY = frozenset({"", "(empty)"})
HEADERS = frozenset({"user_agent_original", "http_request_referrer"})
TRANSPORTS = {"6": "tcp", "17": "udp", "1": "icmp"}
_WITH_PORT = re.compile(r"\[(.+)\](?::(\d{1,5}))?|([^:]+):(\d{1,5})|(.+)[#(](\d{1,5})\)?")
_GROUPED = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")
_SCIENTIFIC = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_BETWEEN_WORDS = re.compile(r"\s|(?<=[^\W_])_")


class Unreadable(Exception):
    """A record cannot be read. The message is the cause, the same for all like it."""


def endpoint(text: str) -> tuple[str, int | None]:
    """The canonical address in `text`, or "" if there is none, and the port."""
    return _endpoint(text) if len(text) < 80 else ("", None)


@lru_cache(maxsize=1 << 16)
def _endpoint(text: str) -> tuple[str, int | None]:
    host, port = text.strip(), None
    if parts := _WITH_PORT.fullmatch(host):
        host, digits = parts[1] or parts[3] or parts[5], parts[2] or parts[4] or parts[6]
        port = int(digits) if digits else None
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        return "", None
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return str(address.ipv4_mapped), port
    return str(address), port


def integer(text: str | None) -> int | None:
    """A whole number in decimal, in `0x` or as a spreadsheet writes it, or None."""
    if not text or len(text) > 20:
        return None
    try:
        return int(text, 16 if text[:2] == "0x" else 10)
    except ValueError:
        if _GROUPED.fullmatch(text):
            return int(re.sub(r"\D", "", text))
        return int(Decimal(text.replace(",", "."))) if _SCIENTIFIC.fullmatch(text) else None


@lru_cache(maxsize=1 << 14)
def column_key(name: str) -> str:
    """What `Client IP`, `client_ip` and `ClientIp` have in common."""
    return _BETWEEN_WORDS.sub("", name).lower()


def as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | Decimal):
        return str(value).removesuffix(".0")  # pandas writes whole numbers so
    return str(value)


def flatten(record: dict[str, Any]) -> dict[str, str]:
    """Nested JSON as dotted names and text.

    A list of plain values is joined by commas. A list of name-value pairs is keyed by name: in
    lower case if it is spelt as HTTP headers often are. Any other list is keyed by position.
    """
    flat: dict[str, str] = {}
    _flatten(record, "", flat, 0)
    return flat


def _flatten(record: dict[Any, Any], prefix: str, flat: dict[str, str], depth: int) -> None:
    if depth > _limits.NESTING or len(prefix) > 1024:
        raise Unreadable(f"nested over {_limits.NESTING} deep")
    for key, value in record.items():
        kind = type(value)
        if kind is str:
            flat[prefix + key] = value
        elif kind is dict:
            _flatten(value, f"{prefix}{key}.", flat, depth + 1)
        elif kind is not list:
            flat[prefix + key] = as_text(value)
        elif not any(isinstance(item, dict | list) for item in value):
            flat[prefix + key] = ",".join(map(as_text, value))
        else:
            _flatten(_keyed(value), f"{prefix}{key}.", flat, depth + 1)


def _keyed(items: list[Any]) -> dict[str, Any]:
    names = {frozenset(item) if type(item) is dict else None for item in items}
    if names == {frozenset({"name", "value"})}:
        keyed = {as_text(item["name"]).lower(): item["value"] for item in items}
    elif names == {frozenset({"Name", "Value"})}:
        keyed = {as_text(item["Name"]): item["Value"] for item in items}
    else:
        keyed = {}
    # A name that is repeated must not cost a value.
    return keyed if len(keyed) == len(items) else {str(n): item for n, item in enumerate(items)}


def remember(table: dict[Any, Any], key: object, value: object) -> None:
    """Keep `value`, forgetting the older half of the table when it is full."""
    if len(table) >= _limits.SESSIONS:
        for old in list(table)[: _limits.SESSIONS // 2]:
            del table[old]
    table[key] = value
