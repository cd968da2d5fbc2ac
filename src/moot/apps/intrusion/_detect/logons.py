"""Password guessing and spraying, against any service whose log records a failed logon."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from math import inf

from .._events import Event
from .counting import Burst, Recent, seconds_of
from .domains import is_public_name, registered_domain
from .notes import BY_OUTSIDER, GUESSED, Detection, Notebook
from .places import realm_of, short_name

GUESSING = Detection(
    "password-guessing",
    "Passwords were guessed",
    "People mistype a password once or twice. A program tries again and again.",
    "medium",
    ("credential-access",),
    ("T1110.001",),
    argues=(BY_OUTSIDER,),
    attempt=True,
    follow=("guesser",),
)
SPRAYING = Detection(
    "password-spraying",
    "Many accounts were tried from one place",
    "Trying a few passwords on every account finds a weak one without locking any.",
    "medium",
    ("credential-access",),
    ("T1110.003",),
    argues=(BY_OUTSIDER,),
    attempt=True,
    follow=("guesser",),
)
NEVER_GOT_IN = Detection(
    "guessing-failed",
    "This log shows no logon by the outside addresses that guessed passwords",
    "Unless another log holds a success, their guesses were wrong.",
    "informational",
    refutes=(GUESSED,),
)
TYPOS = Detection(
    "console-typos",
    "Logons failed at the host's own keyboard",
    "They came no faster than a person types, so they are most likely slips.",
    "low",
    attempt=True,
)
OWN_SLIPS = replace(
    TYPOS,
    kind="owner-typos",
    says="Logons failed from an address that had used the account before",
    why="Whoever is there already had the password, so it was mistyped or saved before a change.",
)

_ACCOUNTS_KEPT = 200
_KEYBOARD_LOGONS = ("2", "7", "11", "Interactive", "Unlock", "CachedInteractive")
_KEYBOARD_PROGRAMS = ("login", "su", "gdm", "lightdm", "sddm", "polkit", "unix_chkpwd", "xscreen")
_WITHOUT_PASSWORD = re.compile(r"^Invalid user |authenticating user ")
_EXPIRED = ("password-expired", "PASSWORD_EXPIRED")
_TYPING_SECONDS = 1.5
"""The least time in which a person can try a password again."""


@dataclass(slots=True)
class _Client:
    first: Event | None = None
    last: Event | None = None
    failures: Counter[str] = field(default_factory=Counter)
    """By action, since one attempt can be logged both as a logon and as a check of credentials."""
    bursts: dict[str, Burst] = field(default_factory=dict)
    accounts: set[str] = field(default_factory=set)
    hosts: set[str] = field(default_factory=set)
    rapid: bool = False
    logged_on: bool = False
    in_a_row: Counter[str] = field(default_factory=Counter)
    """`failures`, since the last success."""
    persistent: bool = False
    first_failed: float = inf
    gave_password: bool = False
    """Otherwise all that failed were SSH connections, which may have offered only keys."""
    let_in: dict[str, float] = field(default_factory=dict)
    """The accounts that logged on from there, and when each first did."""
    remote: bool = False
    """Some failure was not at a keyboard of the host."""
    at_keyboard: list[float] = field(default_factory=list)


class Guessing:
    """Counts failures for each client, over all the hosts that it tries."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._clients: Recent[str, _Client] = Recent(self._judge)
        self._outsiders: list[tuple[Event, bool]] = []

    def see(self, event: Event) -> None:
        if not is_password_check(event):
            return
        key = client_of(event)
        client = self._clients.get(key) or self._clients.put(key, _Client())
        if event.event_outcome == "success":
            if event.fields.get("method") == "publickey" and _only_offered_keys(client, event):
                client = self._clients.put(key, _Client())
            client.logged_on = True
            client.in_a_row.clear()
            if len(client.let_in) < _ACCOUNTS_KEPT:
                account = event.user_name.lower()
                client.let_in[account] = min(client.let_in.get(account, inf), seconds_of(event))
            self._forgive(client, event)
        elif is_wrong_password(event):
            self._fail(client, event)

    def _forgive(self, client: _Client, success: Event) -> None:
        """A failure that its owner puts right at once is a slip, and no part of a slow spray."""
        last, account = client.last, success.user_name.lower()
        if client.rapid or last is None or last.user_name.lower() != account:
            return
        if abs(seconds_of(success) - seconds_of(last)) <= self._notebook.thresholds.burst_seconds:
            client.accounts.discard(account)

    def _fail(self, client: _Client, event: Event) -> None:
        limits, action = self._notebook.thresholds, event.event_action
        # Many exports put the newest record first.
        if client.first is None or seconds_of(event) < seconds_of(client.first):
            client.first = event
        if client.last is None or seconds_of(event) >= seconds_of(client.last):
            client.last = event
        if not _is_at_keyboard(event):
            client.remote = True
        elif action == "logon" or event.event_module != "windows":
            client.at_keyboard = [*client.at_keyboard[-_ACCOUNTS_KEPT:], seconds_of(event)]
        client.failures[action] += 1
        client.in_a_row[action] += 1
        client.persistent |= client.in_a_row[action] >= limits.slow_failures
        client.first_failed = min(client.first_failed, seconds_of(event))
        client.gave_password |= not _WITHOUT_PASSWORD.search(event.message)
        if event.user_name and len(client.accounts) < _ACCOUNTS_KEPT:
            client.accounts.add(event.user_name.lower())
        if len(client.hosts) < _ACCOUNTS_KEPT:
            client.hosts.add(short_name(event.host_name))
        if not client.rapid:
            burst = client.bursts.setdefault(action, Burst(event))
            attempt = client.failures[action]
            client.rapid = burst.add(event, attempt, limits.failed_logons, limits.burst_seconds)
            if client.rapid and len(client.accounts) < limits.slowly_sprayed_accounts:
                client.first = min(burst.first, event, key=seconds_of)

    def _judge(self, place: str, client: _Client) -> None:
        limits, accounts = self._notebook.thresholds, sorted(client.accounts)
        if not (client.first and client.last):
            return
        outside = self._notebook.side(place) == "outside" or _is_strange_name(client.last)
        # What fails slowly, as one account and for ever, is a job with an old password.
        kept_at_it = outside and client.persistent and (client.logged_on or len(accounts) > 1)
        slow = kept_at_it or len(accounts) >= limits.slowly_sprayed_accounts
        if not (client.rapid or slow):
            return
        # In an office behind one address, the accounts that fail are those that also log on.
        if len(accounts) >= 3 and 2 * len(client.accounts & client.let_in.keys()) > len(accounts):
            return
        failures = max(client.failures.values())
        detection = SPRAYING if len(accounts) >= limits.sprayed_accounts else GUESSING
        if detection is GUESSING and not client.remote and self._is_typed(client.at_keyboard):
            detection = TYPOS
        elif outside and _was_in_before(client):
            detection = OWN_SLIPS
        if outside and client.logged_on:
            self._notebook.got_further.add(place)
        named = ", ".join(accounts[:3]) + (" and others" if len(accounts) > 3 else "")
        detail = f"{failures:,} failed logons from {place or 'an unnamed client'}"
        detail += f" as {named}" if named else ""
        detail += f", on {len(client.hosts):,} hosts" if len(client.hosts) > 1 else ""
        names = {"source": place, "account": accounts[0] if len(accounts) == 1 else ""}
        note = self._notebook.note(detection, client.first, detail, failures, **names)
        note.reach(client.last)
        note.tried = tuple(accounts)
        if outside and note.detection is detection:
            self._outsiders.append((client.last, client.logged_on))
            if not client.last.source_ip and not note.outsiders:
                note.outsiders[place] = failures

    def _is_typed(self, times: list[float]) -> bool:
        """Whether failures at a keyboard are few enough and slow enough for a person's."""
        limits, times = self._notebook.thresholds, sorted(times)

        def come_within(count: int, seconds: float) -> bool:
            return any(b - a <= seconds for a, b in zip(times, times[count - 1 :], strict=False))

        too_fast = come_within(limits.failed_logons, (limits.failed_logons - 1) * _TYPING_SECONDS)
        return bool(times) and not (
            too_fast or come_within(limits.console_failures, limits.burst_seconds)
        )

    def close(self) -> None:
        self._clients.close()
        if self._outsiders and not any(logged_on for _, logged_on in self._outsiders):
            last = self._outsiders[-1][0]
            detail = f"{len(self._outsiders):,} tried, among them {client_of(last)}"
            self._notebook.note(NEVER_GOT_IN, last, detail, account="")


def is_password_check(event: Event) -> bool:
    return event.event_action in ("logon", "authenticate") and not event.user_name.endswith("$")


def is_wrong_password(event: Event) -> bool:
    """An expired password was the right one, and an SSH client offers each key until one fits."""
    if event.event_outcome != "failure" or event.event_reason in _EXPIRED:
        return False
    # Explorer tries the disabled Guest account whenever it shows a folder's sharing.
    if event.event_reason == "locked-or-disabled" and _is_at_keyboard(event):
        return False
    return event.fields.get("method") != "publickey"


def _only_offered_keys(client: _Client, success: Event) -> bool:
    """Whether a key has now opened what was tried with other keys, or under one wrong name."""
    others = client.accounts - {success.user_name.lower()}
    return bool(client.failures) and not client.gave_password and len(others) <= 1


def _was_in_before(client: _Client) -> bool:
    """Whether the one account that failed had logged on from there, and was not hammered at."""
    if len(client.accounts) != 1 or (client.rapid and client.persistent):
        return False
    return client.let_in.get(min(client.accounts), inf) < client.first_failed


def _is_at_keyboard(event: Event) -> bool:
    if event.source_ip not in ("", "127.0.0.1", "::1"):
        return False
    if event.event_module == "linux":
        return not event.source_domain and event.event_provider.startswith(_KEYBOARD_PROGRAMS)
    is_itself = event.source_domain and short_name(event.source_domain) == short_name(
        event.host_name
    )
    return event.fields.get("LogonType") in _KEYBOARD_LOGONS or bool(
        is_itself and not event.source_ip
    )


def _is_strange_name(event: Event) -> bool:
    """Older PAM logs a client by its name in DNS. One in somebody else's domain is outside."""
    name = event.source_domain.lower()
    if event.event_module != "linux" or event.source_ip or not is_public_name(name):
        return False
    return registered_domain(name) != registered_domain(realm_of(event.host_name))


def client_of(event: Event) -> str:
    """Name where a logon came from, as exactly as the log allows."""
    if event.host_name and event.source_ip in ("127.0.0.1", "::1"):
        return short_name(event.host_name)
    if event.event_module == "linux" and event.source_domain and not event.source_ip:
        return event.source_domain.lower()
    return event.source_ip or short_name(event.source_domain or event.host_name)
