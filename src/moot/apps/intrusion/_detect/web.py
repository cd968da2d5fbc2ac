"""What shows only across many web requests: forced pages, web shell traffic, failed attacks."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from math import inf

from .._events import Event
from .._networks import cdn_of
from .counting import Burst, Recent, seconds_of
from .notes import BY_OUTSIDER, BY_SOURCE, EXPLOITED, GUESSED, TAKEN, Detection, Notebook
from .places import is_browsing

FORCED = Detection(
    "forced-page",
    "A restricted page was requested until it was served",
    "A client that is refused many times and then served has found a way round the check.",
    "high",
    ("collection",),
    ("T1213",),
    argues=(BY_SOURCE, TAKEN),
)
SHELL_TRAFFIC = Detection(
    "web-shell-traffic",
    "One client alone kept posting to one script",
    "Real pages have many users, and are reached from other pages. A web shell has neither.",
    "medium",
    ("persistence",),
    ("T1505.003",),
    argues=(BY_OUTSIDER, EXPLOITED),
)
LET_IN = Detection(
    "web-guess-succeeded",
    "A web logon gave in after many tries",
    "The page had answered every earlier password alike, and now answered as it does a right one.",
    "high",
    ("initial-access",),
    ("T1078",),
    argues=(BY_OUTSIDER, GUESSED),
)
ALL_REFUSED = Detection(
    "exploits-failed",
    "Every hostile web request was refused",
    "The server answered each with an error, or a firewall blocked it.",
    "informational",
    refutes=(EXPLOITED,),
)

_RESTRICTED = re.compile(r"admin|export|backup|dump|download|internal|private|manage|config")
_GUESSING = "web-password-guessing"
_SIGN_INS_KEPT = 8
_REPORTING_SECONDS = 25
_SCRIPT = re.compile(r"\.(php\d?|aspx?|ashx|jspx?|cfm)$")
_LOGON_PAGE = re.compile(r"log[io]n|sign[_-]?in|j_security_check")
_BACKGROUND_PAGE = re.compile(r"ajax|heartbeat|poll|keep-?alive|cron")
_SIGNING_IN = re.compile(r"log[io]n|sign[_-]?in|j_security_check|/(sso|saml|oauth2?|oidc)\b")
_MACHINE_PAGE = re.compile(r"cron|xmlrpc|ajax|api|log[io]n|health|hook")


@dataclass(slots=True)
class _Visits:
    first: Event
    last: Event
    statuses: Counter[int | None] = field(default_factory=Counter)
    shared: bool = False
    varied: bool = False
    """Its answers were not all of one size."""
    first_refused: float = inf
    last_served: float = -inf


@dataclass(slots=True)
class _Tries:
    """A client's posts to a logon page, for as long as they all get the same answer."""

    burst: Burst
    status: int | None
    count: int = 0
    rapid: bool = False
    over: bool = False


class Web:
    """Follows restricted pages for each client, and scripts for each site."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._requests = 0
        self._restricted: Recent[tuple[str, str], _Visits] = Recent(self._judge_restricted)
        self._scripts: Recent[str, _Visits] = Recent(self._judge_script)
        self._logons: Recent[tuple[str, str], _Tries] = Recent()
        self._signed_in: Recent[str, list[float]] = Recent()
        self._challenged: Recent[tuple[str, str], Counter[int | None]] = Recent(
            self._judge_challenges
        )
        self._negotiating: set[str] = set()
        self._guessing: set[str] = set()

    def see(self, event: Event) -> None:
        if event.event_action != "http-request" or is_browsing(event, self._notebook.side):
            return
        self._requests += 1
        page = event.url_path.lower()
        if _SIGNING_IN.search(page) and event.http_response_status_code in (200, 302, 303):
            times = self._signed_in.get(_visitor(event)) or self._signed_in.put(_visitor(event), [])
            times[:] = [*times[-_SIGN_INS_KEPT:], seconds_of(event)]
        elif _RESTRICTED.search(page) and not _BACKGROUND_PAGE.search(page):
            key = (_visitor(event), page)
            visits = self._restricted.get(key) or self._restricted.put(key, _Visits(event, event))
            visits.statuses[event.http_response_status_code] += 1
            visits.last = event
            if event.http_response_status_code == 200:
                visits.last_served = max(visits.last_served, seconds_of(event))
            elif event.http_response_status_code in (401, 403):
                visits.first_refused = min(visits.first_refused, seconds_of(event))
        if event.http_request_method == "POST":
            (self._logon if _LOGON_PAGE.search(page) else self._post)(event, page)
        if _SCRIPT.search(page) and not _MACHINE_PAGE.search(page):
            visits = self._scripts.get(page) or self._scripts.put(page, _Visits(event, event))
            if event.http_request_referrer or event.source_ip != visits.first.source_ip:
                visits.shared = True
            elif event.http_request_method == "POST":
                size = event.http_response_bytes
                visits.varied |= size is None or size != visits.first.http_response_bytes
                visits.statuses[event.http_response_status_code] += 1
                visits.last = event

    def _post(self, event: Event, page: str) -> None:
        key, status = (event.source_ip, page), event.http_response_status_code
        if statuses := self._challenged.get(key):
            statuses[status] += 1
        elif status == 401:
            self._challenged.put(key, Counter([status]))

    def _judge_challenges(self, key: tuple[str, str], statuses: Counter[int | None]) -> None:
        """NTLM and Kerberos cost up to two 401s for each request that is served."""
        was_served = statuses[401] <= 2 * statuses[200]
        (self._negotiating if was_served else self._guessing).add(key[0])

    def _logon(self, event: Event, page: str) -> None:
        """A form is shown again or refused after a wrong password, and left after a right one."""
        key, status = (_visitor(event), page), event.http_response_status_code
        tries = self._logons.get(key) or self._logons.put(key, _Tries(Burst(event), status))
        limits = self._notebook.thresholds
        if tries.count > 1:
            self._guessing.add(event.source_ip)
        if status == tries.status:
            tries.count += 1
            needed, window = limits.refused_requests, limits.burst_seconds
            tries.rapid |= tries.burst.add(event, tries.count, needed, window)
        elif status in (200, 302, 303) and not tries.over:
            tries.over = True
            if tries.rapid and tries.status in (200, 401, 403):
                detail = f"{page}: status {status}, after {tries.count:,} with {tries.status}"
                self._notebook.note(LET_IN, event, detail)

    def _judge_restricted(self, key: tuple[str, str], visits: _Visits) -> None:
        statuses = visits.statuses
        refused, served, total = statuses[401] + statuses[403], statuses[200], statuses.total()
        # Challenge-and-response logons cost up to two 401s for each page that is served.
        forced = statuses[403] or statuses[401] > 2 * served
        gave_in = visits.last_served >= visits.first_refused
        # A session that expires is refused until its owner signs in again.
        sign_ins = self._signed_in.get(key[0]) or ()
        if any(visits.first_refused <= at <= visits.last_served for at in sign_ins):
            return
        if gave_in and forced and refused >= self._notebook.thresholds.refused_requests:
            client, page = visits.first.source_ip or "a client", visits.first.url_path
            detail = f"{client} requested {page} {total:,} times, {served:,} with status 200"
            self._notebook.note(FORCED, visits.first, detail, total).reach(visits.last)

    def _judge_script(self, page: str, visits: _Visits) -> None:
        posts = visits.statuses[200]
        # A device that reports every so often gets the same short answer each time.
        span = abs(seconds_of(visits.last) - seconds_of(visits.first))
        if not visits.varied and span >= posts * _REPORTING_SECONDS:
            return
        if not visits.shared and posts >= self._notebook.thresholds.shell_requests:
            detail = f"{visits.first.source_ip} posted to {page} {posts:,} times"
            self._notebook.note(SHELL_TRAFFIC, visits.first, detail, posts).reach(visits.last)

    def close(self) -> None:
        self._restricted.close()
        self._scripts.close()
        self._challenged.close()
        self._discount_strays()
        exploits = [note for note in self._notebook.notes if EXPLOITED in note.detection.argues]
        if exploits and all(note.detection.kind.endswith("-refused") for note in exploits):
            requests = sum(note.count for note in exploits)
            self._notebook.restate(ALL_REFUSED, exploits[-1], f"{requests:,} in all")

    def _discount_strays(self) -> None:
        """Every busy site is probed in passing. A few failed requests there are no alert."""
        few = min(self._notebook.thresholds.stray_requests, self._requests // 100)
        innocent = self._negotiating - self._guessing
        for note in self._notebook.notes:
            is_handshake = note.detection.kind == _GUESSING and note.source in innocent
            if is_handshake or (note.detection.attempt and note.count < few):
                note.detection = replace(note.detection, level="low")


def _visitor(event: Event) -> str:
    """A CDN's edge server speaks for many visitors, whom only their browsers tell apart."""
    address = event.source_ip
    return f"{address} {event.user_agent_original}" if cdn_of(address) else address
