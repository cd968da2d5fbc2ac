"""Guessing that is spread over many outside addresses, so that none of them stands out."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from ipaddress import ip_network

from .._events import Event
from .counting import TRACKED, Recent, seconds_of
from .logons import is_password_check, is_wrong_password
from .notes import EXTERNAL, GUESSED, Detection, Notebook

SPREAD = Detection(
    "spread-guessing",
    "Passwords were guessed from many addresses",
    "Each address tries too few times to be blocked, as a botnet or a chain of proxies does.",
    "medium",
    ("credential-access",),
    ("T1110",),
    argues=(EXTERNAL,),
    attempt=True,
)
SPREAD_SUCCEEDED = Detection(
    "spread-guess-succeeded",
    "One of many addresses that were guessing passwords logged on",
    "It took part in the guessing, and had not logged on before.",
    "high",
    ("initial-access",),
    ("T1078", "T1110"),
    argues=(EXTERNAL, GUESSED),
    follow=("account",),
)
NEW_ADDRESS = replace(
    SPREAD_SUCCEEDED,
    kind="logon-amid-guessing",
    says="An account logged on from a new address while many were guessing its password",
    why="A botnet may use each address once. Ask the account's owner whether the logon was theirs.",
    level="medium",
    doubtful=True,
)

_KEPT = 4096
_SLIP_SECONDS = 60
_FEW_LOGONS = 2


@dataclass(slots=True)
class _Target:
    """An account on a host."""

    failures: list[tuple[float, str]] = field(default_factory=list)
    logons: dict[str, Event] = field(default_factory=dict)
    """The earliest from each address."""


@dataclass(slots=True)
class _Address:
    first: Event
    failures: int = 0
    accounts: set[str] = field(default_factory=set)
    logon: Event | None = None


class SpreadGuessing:
    """Judges at the end, because a log may run in either direction."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._targets: Recent[tuple[str, str], _Target] = Recent(self._judge_target)
        self._addresses: dict[tuple[str, str], _Address] = {}
        self._noted: set[str] = set()
        self._slipped: set[tuple[str, str]] = set()
        """By host, the addresses whose only failures were their owners' typing mistakes."""
        self._after_failures: list[Event] = []
        """The first logon from each address to an account that had failed before."""

    def see(self, event: Event) -> None:
        address = event.source_ip
        if not is_password_check(event) or self._notebook.side(address) != "outside":
            return
        failed = is_wrong_password(event)
        by_password = event.event_outcome == "success" and event.fields.get("method") != "publickey"
        if not (failed or by_password):
            return
        account = event.user_name.lower()
        key = (event.host_name, account)
        target = self._targets.get(key) or self._targets.put(key, _Target())
        client = self._addresses.get((event.host_name, address))
        if failed:
            if len(target.failures) == _KEPT:
                del target.failures[: _KEPT // 2]
            target.failures.append((seconds_of(event), address))
            if client is None and len(self._addresses) < TRACKED:
                client = self._addresses[event.host_name, address] = _Address(event)
            if client and client.failures < _KEPT:
                client.failures += 1
                client.accounts.add(account)
        elif len(target.logons) < _KEPT:
            target.logons[address] = min(target.logons.get(address, event), event, key=seconds_of)
            if client and account not in client.accounts:
                client.logon = client.logon or event

    def _sort_logons(self, host: str, target: _Target, first_failure: float) -> None:
        for address, logon in target.logons.items():
            client = self._addresses.get((host, address))
            is_own = client and client.accounts == {logon.user_name.lower()}
            if client and is_own and seconds_of(logon) - seconds_of(client.first) <= _SLIP_SECONDS:
                self._slipped.add((host, address))
            elif seconds_of(logon) >= first_failure and len(self._after_failures) < _KEPT:
                self._after_failures.append(logon)

    def _judge_target(self, key: tuple[str, str], target: _Target) -> None:
        limits, failures = self._notebook.thresholds, sorted(target.failures)
        if failures:
            self._sort_logons(key[0], target, failures[0][0])
        if len({address for _, address in failures}) < limits.guessing_addresses:
            return

        def before(logon: Event, seconds: float) -> list[tuple[float, str]]:
            now = seconds_of(logon)
            start, end = (bisect_left(failures, (at, "")) for at in (now - seconds, now + 1e-6))
            return failures[start:end]

        for address, logon in target.logons.items():
            tries = before(logon, limits.related_hours * 3600)
            addresses = {each for _, each in tries}
            lately = {each for _, each in before(logon, limits.burst_seconds)}
            own = [at for at, each in tries if each == address]
            intense = len(lately) >= limits.guessing_addresses
            # The owner's own typing mistake is put right at once.
            took_part = own and (intense or seconds_of(logon) - own[0] > _SLIP_SECONDS)
            # One that guessed enough by itself is the business of the count for each address.
            alone = len([at for at in own if own[-1] - at <= limits.burst_seconds])
            if len(addresses) < limits.guessing_addresses or alone >= limits.failed_logons:
                continue
            if took_part or intense:
                detail = (
                    f"{logon.user_name} from {address}, after {len(tries):,} failed logons "
                    f"from {len(addresses):,} addresses"
                )
                self._notebook.note(SPREAD_SUCCEEDED if took_part else NEW_ADDRESS, logon, detail)
                self._noted.add(address)

    def close(self) -> None:
        self._targets.close()
        limits, by_host = self._notebook.thresholds, defaultdict(list)
        notes = self._notebook.notes
        known = {address for n in notes for address in (n.source, *n.outsiders)} - self._noted
        for (host, address), client in self._addresses.items():
            is_explained = address in known or (host, address) in self._slipped
            if not is_explained and not self._notebook.allowed.for_address(address):
                by_host[host].append(client)
        for clients in by_host.values():
            clients.sort(key=lambda client: seconds_of(client.first))
            starts = [seconds_of(client.first) for client in clients]
            spans = zip(starts, starts[limits.guessing_addresses - 1 :], strict=False)
            if bursts := [(a, b) for a, b in spans if b - a <= limits.burst_seconds]:
                since, until = bursts[0][0], bursts[-1][1]
                self._note([c for c in clients if since <= seconds_of(c.first) <= until])

    def _note(self, clients: list[_Address]) -> None:
        accounts = sorted(set().union(*(client.accounts for client in clients)))
        failures = sum(client.failures for client in clients)
        named = ", ".join(accounts[:3]) + (" and others" if len(accounts) > 3 else "")
        detail = f"{failures:,} failed logons from {len(clients):,} addresses as {named}"
        account = accounts[0] if len(accounts) == 1 else ""
        first = clients[0].first
        note = self._notebook.note(SPREAD, first, detail, failures, source="", account=account)
        note.reach(clients[-1].first)
        note.outsiders = Counter({client.first.source_ip: client.failures for client in clients})
        for client in clients:
            if (logon := client.logon) and logon.source_ip not in self._noted:
                detail = f"{logon.user_name} from {logon.source_ip}, which had tried other accounts"
                self._notebook.note(SPREAD_SUCCEEDED, logon, detail)
                self._noted.add(logon.source_ip)
        self._note_logons_amid(clients, set(accounts))

    def _note_logons_amid(self, clients: list[_Address], accounts: set[str]) -> None:
        """A spray may use each address once, and so get in from one that never failed.

        The accounts' owners log on too. Theirs are many, and are not from the guessers' networks.
        """
        first, until = clients[0].first, seconds_of(clients[-1].first) + _SLIP_SECONDS
        networks = Counter(_network(client.first.source_ip) for client in clients)
        logons = [
            logon
            for logon in self._after_failures
            if logon.host_name == first.host_name
            and logon.user_name.lower() in accounts
            and seconds_of(first) <= seconds_of(logon) <= until
            and logon.source_ip not in self._noted
        ]
        for logon in logons:
            if len(logons) <= _FEW_LOGONS or networks[_network(logon.source_ip)] > 1:
                detail = f"{logon.user_name} from {logon.source_ip}"
                self._notebook.note(NEW_ADDRESS, logon, detail)


def _network(address: str) -> object:
    return ip_network(f"{address}/{48 if ':' in address else 24}", strict=False)
