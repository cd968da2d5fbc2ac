"""Which findings are worth following up, and how."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ._detect.notes import DOUBTFUL, RANK, Note, Notebook
from ._detect.pivots import OWN_KEY
from ._detect.places import account_name, is_personal
from ._detect.spread import SPREAD
from ._facts import Lead
from ._networks import cdn_of

_HOUR = timedelta(hours=1)
Span = tuple[datetime, datetime]


def leads_from(note: Note, notebook: Notebook, found_in: str) -> Iterator[Lead]:
    """Spans are whole hours where they can be, so that near repeats make one lead."""
    detection, limits = note.detection, notebook.thresholds
    since = note.at.replace(minute=0, second=0, microsecond=0)
    until = since + limits.related_hours * _HOUR
    yield from _addresses(note, notebook, found_in, (since, until))
    if _implicates(note) and note.host:
        yield Lead(kind="host", value=note.host, realm=note.realm, since=since, until=until)
    if _implicates(note) and note.domain:
        yield Lead(kind="domain", value=note.domain)
    if _implicates(note) and note.hash:
        yield Lead(kind="hash", value=note.hash, detail=(note.host,))
    yield from _accounts(note, (since, until))
    if detection.is_alert and note.host:
        yield from _causes(note, (since - (until - since), until))
    if detection.channel:
        yield from _callers(note, timedelta(seconds=limits.remote_logon_seconds), until - since)


def _implicates(note: Note) -> bool:
    detection = note.detection
    return detection.is_alert and not (detection.attempt or detection.doubtful)


def _addresses(note: Note, notebook: Notebook, found_in: str, span: Span) -> Iterator[Lead]:
    """A CDN's address stands for everyone, and so leads nowhere."""
    detection = note.detection
    detail = (found_in, DOUBTFUL) if detection.doubtful else (found_in,)
    # Any later logon from a guesser outside is suspect. Inside, the owner soon logs on too.
    inside = notebook.side(note.source) != "outside" and not note.outsiders
    end = note.until + (_HOUR if inside else span[1] - span[0])
    guessed = "guesser" in detection.follow
    if note.outsiders:
        first, *rest = sorted(each for each in note.outsiders if not cdn_of(each)) or [""]
        if first and guessed:
            yield Lead(kind="guesser", value=first, also=tuple(rest), since=note.at, until=end)
        elif first and detection.is_alert and detection is not SPREAD:
            yield Lead(kind="address", value=first, also=tuple(rest), detail=detail)
    elif guessed:
        yield Lead(kind="guesser", value=note.source, since=note.at, until=end, detail=note.tried)
    elif detection.is_alert or "address" in detection.follow:
        implicated = _implicates(note) or not (note.target or detection.doubtful)
        for address in (note.source, note.target):
            side = notebook.side(address)
            # A sensor's alert on an attempt names the victim as well.
            tried_on = detection.attempt and address == note.target
            if side == "outside" and not cdn_of(address) and not tried_on:
                yield Lead(kind="address", value=address, detail=detail)
            elif side == "inside" and address == note.source and implicated:
                found = (found_in,) if note.operation else ()
                yield Lead(
                    kind="address", value=address, since=span[0], until=span[1], detail=found
                )


def _accounts(note: Note, span: Span) -> Iterator[Lead]:
    detection, (since, until) = note.detection, span
    done = detection.is_alert and not detection.attempt
    followed = set()
    if "account" in detection.follow and done:
        followed.add(note.affected if note.operation else note.account)
    if note.operation and _implicates(note) and is_personal(note.account):
        followed.add(note.account)
    for account in sorted(followed - {""}):
        yield Lead(kind="account", value=account_name(account), since=since, until=until)
    grave = RANK[detection.level] >= RANK["high"] and _implicates(note)
    if grave and note.host and not followed and is_personal(note.account):
        yield Lead(kind="identity", value=account_name(note.account), since=since, until=until)
    if done and note.issued_key:
        yield Lead(kind="key", value=note.issued_key)
    if _implicates(note) and note.key:
        yield Lead(kind="key", value=note.key, detail=(OWN_KEY,) if note.operation else ())


def _causes(note: Note, span: Span) -> Iterator[Lead]:
    """Ask whom the processes behind a finding called, and which logon opened its session."""
    host, realm, (since, until) = note.host, note.realm, span
    for process, sure in note.processes.items():
        value, detail = f"{host} {process}", () if sure else (DOUBTFUL,)
        yield Lead(
            kind="process", value=value, realm=realm, since=since, until=until, detail=detail
        )
    if note.user_session and note.account:
        value = f"{host} {account_name(note.account)}"
        yield Lead(kind="user", value=value, realm=realm, since=since, until=note.at)


def _callers(note: Note, delay: timedelta, session_life: timedelta) -> Iterator[Lead]:
    """Ask who ordered an action: by its logon session if the log has one, and else by time."""
    host, realm = note.host, note.realm
    if note.session:
        value, since = f"{host} {note.session}", note.at - session_life
        yield Lead(kind="session", value=value, realm=realm, since=since, until=note.until)
    if not note.session or note.detection.channel != "task":
        # Sysmon logs a connection a moment after what the connection caused.
        since, until = note.at - delay, note.at + delay / 6
        detail = (note.detection.channel,)
        yield Lead(kind="caller", value=host, realm=realm, since=since, until=until, detail=detail)
