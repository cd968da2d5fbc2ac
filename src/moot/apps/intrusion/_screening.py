"""The first pass through a log, which needs no memory of earlier records and so runs anywhere.

It reads events, drops those outside the case's scope, matches the Sigma rules, and marks the events
that no signature can fit. The specialists then have far less to go through.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from ._detect.clauses import windows_logs
from ._detect.coverage import not_understood
from ._detect.places import Perimeter, realm_of, short_name
from ._detect.signatures import Matcher
from ._detect.specialties import CORRELATED, HOSTS, kind_of
from ._events import Event
from ._facts import Settings
from ._networks import cdn_of, is_private
from ._readers import (
    PASSING,
    PASSING_CHARACTERS,
    Input,
    ReadOptions,
    Repeats,
    Tally,
    load_formats,
    read_events,
)
from ._rules import rules_of

EVERYTHING = "everything"
_BATCH_EVENTS = 2000
_BATCH_CHARACTERS = 4_000_000
_KINDS_NAMED = 3
_KINDS_KEPT = 200
_MANY_REQUESTS = 20

Batch = tuple[str, int, bytes]
"""A kind of record, how many there are, and the events encoded."""


@dataclass
class Account:
    """What became of the records of an input, or of a piece of one."""

    tally: Tally = field(default_factory=Tally)
    unexamined: Counter[str] = field(default_factory=Counter)
    """By a name for their kind."""
    excluded: int = 0
    requests: Counter[str] = field(default_factory=Counter)
    """A web server's, by CDN or else by client. All clients but the first count as ""."""

    def add(self, piece: "Account") -> None:
        self.tally.add(piece.tally)
        self.unexamined += piece.unexamined
        self.excluded += piece.excluded
        self.requests += piece.requests

    def assumptions(self) -> Iterator[str]:
        yield from self.tally.assumptions
        if count := self.unexamined.total():
            kinds = [
                name for name, _ in self.unexamined.most_common(_KINDS_NAMED) if name != "unknown"
            ]
            yield (
                f"No specialist understood {count:,} of its {self.tally.records:,} records"
                + (f" ({', '.join(kinds)})" if kinds else "")
                + ". They were searched for indicators, but not for logons or commands; "
                "--log-formats can say what they mean."
            )
        if self.excluded:
            yield f"{self.excluded:,} records lie outside --since, --until or --host."
        for client, count in self.requests.most_common(1):
            if count < _MANY_REQUESTS or not client:
                break
            if client.startswith("CDN ") and 2 * count > self.requests.total():
                yield (
                    f"Most requests come from {client[4:]}, whose addresses stand for many "
                    "visitors. Log X-Forwarded-For to tell them apart."
                )
            elif len(self.requests) == 1 and is_private(client):
                yield (
                    f"Every request comes from {client}, which is taken for one inside client; "
                    f"if it is a proxy, --trusted-proxy {client} changes that."
                )

    def count_request(self, client: str) -> None:
        if cdn := cdn_of(client):
            client = f"CDN {cdn}"
        elif self.requests and client not in self.requests:
            client = ""
        self.requests[client] += 1


def warm_up(settings: Settings) -> None:
    """Load the formats, signatures and rules while another process is still finding the files."""
    read_options(settings)
    windows_logs()
    rules_of(settings)


def screen_piece(settings: Settings, whole: bool, piece: Input) -> tuple[list[Batch], Account]:
    """`screen`, with a result that can be sent from one process to another."""
    account = Account()
    return list(screen(piece, settings, account, whole)), account


def screen(input: Input, settings: Settings, account: Account, whole: bool) -> Iterator[Batch]:
    """With `whole`, nothing is judged, and even the text that could not be read is given."""
    waiting: dict[str, list[Event]] = defaultdict(list)
    held = characters = 0
    for kind, event in (_everything if whole else _sorted_out)(input, settings, account):
        waiting[kind].append(event)
        held, characters = held + 1, characters + len(event.raw)
        if held == _BATCH_EVENTS or characters > _BATCH_CHARACTERS:
            yield from _encoded(waiting)
            held = characters = 0
    yield from _encoded(waiting)


def _encoded(waiting: dict[str, list[Event]]) -> Iterator[Batch]:
    yield from ((k, len(events), msgspec.msgpack.encode(events)) for k, events in waiting.items())
    waiting.clear()


def _everything(input: Input, settings: Settings, account: Account) -> Iterator[tuple[str, Event]]:
    unread: list[Event] = []
    tally = Tally(
        on_skip=lambda at, text: unread.append(Event(path=input.path, record=at, raw=text))
    )
    in_scope = _scope(settings)
    for event in read_events(input, read_options(settings), tally):
        if in_scope is None or in_scope(event):
            yield EVERYTHING, event
        while unread:
            yield EVERYTHING, unread.pop(0)
    yield from ((EVERYTHING, event) for event in unread)
    account.tally.length = tally.length


def _sorted_out(input: Input, settings: Settings, account: Account) -> Iterator[tuple[str, Event]]:
    rules, in_scope = rules_of(settings), _scope(settings)
    could_match = Matcher(Perimeter(settings.inside).side).could_match
    repeats = None if in_scope else Repeats(_dull(settings))
    for event in read_events(input, read_options(settings), account.tally, repeats=repeats):
        if event.screened_out:
            continue
        if in_scope and not in_scope(event):
            account.excluded += 1
            continue
        if name := not_understood(event):
            known = name in account.unexamined or len(account.unexamined) < _KINDS_KEPT
            account.unexamined[name[:40] if known else "unknown"] += 1
        if event.event_dataset == "access":
            account.count_request(event.source_ip)
        if rules and (matched := rules.match(event)):
            event.sigma_rules = tuple(rule.id for rule in matched)
            if not rules.correlated.isdisjoint(event.sigma_rules):
                yield CORRELATED, event
        event.screened_out = not could_match(event)
        kind = kind_of(event)
        if kind != HOSTS or not event.screened_out or _could_answer_a_lead(event):
            yield kind, event
        elif (
            repeats
            and repeats.was_read(event)
            and not name
            and (rules is None or rules.ignores(event, PASSING, PASSING_CHARACTERS))
        ):
            repeats.found_dull()


@lru_cache(maxsize=2)
def _dull(settings: Settings) -> set[int]:
    return set()


def _could_answer_a_lead(event: Event) -> bool:
    return bool(event.sigma_rules or event.event_action or event.source_ip or event.destination_ip)


def _scope(settings: Settings) -> Callable[[Event], bool] | None:
    """A record that names no time, or no host, is not left out for that."""
    since, until = settings.since, settings.until
    hosts = {(short_name(host), realm_of(host)) for host in settings.hosts}

    @lru_cache(maxsize=4096)
    def is_chosen(host: str) -> bool:
        name, realm = short_name(host), realm_of(host)
        return any(name == n and (realm == r or not realm or not r) for n, r in hosts)

    def in_scope(event: Event) -> bool:
        at = event.timestamp
        if at and ((since and at < since) or (until and at > until)):
            return False
        return not (hosts and event.host_name) or is_chosen(event.host_name)

    return in_scope if since or until or hosts else None


@lru_cache(maxsize=4)
def read_options(settings: Settings) -> ReadOptions:
    return ReadOptions(
        zone=settings.zone,
        year=settings.year,
        day_first=settings.day_first,
        encoding=settings.encoding,
        trusted_proxies=settings.trusted_proxies,
        formats=load_formats(settings.log_formats),
    )
