"""The allow-list: addresses, accounts and rules that the responder knows to be harmless."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

_KINDS = ("address", "account", "rule")


def spelt(entry: str) -> str:
    """Give an entry as the case keeps it, `KIND:VALUE`, or raise ValueError."""
    kind, _, value = entry.strip().partition(":")
    if kind.lower() not in _KINDS:
        kind, value = "address", entry
    kind, value = kind.lower(), value.strip()
    if not value:
        raise ValueError(entry)
    if kind != "address":
        return f"{kind}:{value.lower()}"
    network = ip_network(value, strict=False)
    return f"address:{network.network_address if network.num_addresses == 1 else network}"


class AllowList:
    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._entries = frozenset(entries)
        self._networks: list[tuple[IPv4Network | IPv6Network, str]] = [
            (ip_network(entry.partition(":")[2]), entry)
            for entry in sorted(self._entries)
            if entry.startswith("address:")
        ]

    def __bool__(self) -> bool:
        return bool(self._entries)

    def for_rule(self, *names: str) -> str:
        """Give the entry that allows a rule with any of these names, or "" if there is none."""
        return self._first(f"rule:{name.lower()}" for name in names)

    def for_account(self, user: str, *, is_cloud: bool = False) -> str:
        """A name with no domain allows the account in every domain, and a role all its sessions."""
        name = user.rpartition("\\")[2]
        spellings = (user, name.partition("@")[0], name.partition("/")[0] if is_cloud else "")
        return self._first(f"account:{each.lower()}" for each in spellings)

    def for_address(self, text: str) -> str:
        try:
            address = ip_address(text)
        except ValueError:
            return ""
        return next((entry for network, entry in self._networks if address in network), "")

    def _first(self, entries: Iterable[str]) -> str:
        return next(filter(self._entries.__contains__, entries), "")
