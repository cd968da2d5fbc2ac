"""What a detector writes down, and the notebook that folds repeats into one note."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from .._events import Event
from .._thresholds import Thresholds
from .allowing import AllowList
from .places import Perimeter, realm_of, short_name

Level = Literal["informational", "low", "medium", "high", "critical"]
RANK: dict[str, int] = {level: rank for rank, level in enumerate(get_args(Level))}
UNDATED = datetime(1970, 1, 1, tzinfo=UTC)

EXTERNAL, LATERAL = "external_attack", "lateral_movement"
GUESSED, EXPLOITED = "guessed_password", "web_exploit"
TAKEN, SENT, ENCRYPTED, RECOVERY_CUT = "data_gathered", "data_sent", "encrypted", "recovery_cut"
BY_SOURCE = "source"
"""Argues for an outsider or for lateral movement, by where the acting address lies."""
BY_OUTSIDER = "outside-source"
"""Argues for an outsider if the acting address lies outside, and otherwise for nothing."""

DOUBTFUL = "doubtful"
"""Marks a lead on an address that may well be harmless."""

MANY_CALLS = "many calls"
"""The operation of a note that stands for different calls to a cloud."""

_OUTSIDERS = 100_000
_SAMPLES = 5
_SAMPLE_LENGTH = 32_000
_QUOTE_LENGTH = 30
_SERVICES = {"web": "web server", "waf": "web server", "database": "database", "dns": "DNS server"}
_CLOUDS = {"cloudtrail": "AWS", "okta": "Okta", "microsoft-365": "Microsoft 365"}
CLOUD_NAMES = frozenset(_CLOUDS.values())
# Records that agree on these, and on their kind, are one note.
_FOLDED_BY = (
    *("host", "realm", "source", "target", "domain"),
    *("operation", "affected", "issued_key"),
)


@dataclass(frozen=True)
class Detection:
    """A kind of finding: what it is, why it matters, and what it argues for or against."""

    kind: str
    says: str
    why: str
    level: Level
    tactics: tuple[str, ...] = ()
    techniques: tuple[str, ...] = ()
    argues: tuple[str, ...] = ()
    refutes: tuple[str, ...] = ()
    attempt: bool = False
    """It was tried, and nothing shows that it worked."""
    channel: str = ""
    """The remote facility that could have done it, so that a logon is worth looking for."""
    follow: tuple[str, ...] = ()
    """Kinds of lead that it gives whatever its level, or beyond the usual ones."""
    doubtful: bool = False
    """Ordinary software does it too, so by itself it implicates neither end."""
    broad: bool = False
    """It covers a family of acts, and is left out where another alert names the record."""

    @property
    def is_alert(self) -> bool:
        return RANK[self.level] >= RANK["medium"]


ALLOWED = Detection(
    "allowed",
    "The allow-list set findings aside",
    "They were neither raised nor followed up.",
    "informational",
)


@dataclass(frozen=True)
class Sample:
    """A record as the log has it. In a very long one, a notice stands for what is left out."""

    record: int
    raw: str


@dataclass(frozen=True, order=True)
class Credit:
    """A Sigma rule that matched."""

    title: str
    author: str
    level: str
    id: str


@dataclass
class Note:
    """One thing that happened, however many records repeat it."""

    detection: Detection
    detail: str
    at: datetime
    until: datetime
    path: str = ""
    """Of its first record."""
    count: int = 0
    host: str = ""
    realm: str = ""
    service: str = ""
    account: str = ""
    source: str = ""
    target: str = ""
    domain: str = ""
    hash: str = ""
    operation: str = ""
    affected: str = ""
    key: str = ""
    issued_key: str = ""
    session: str = ""
    user_session: bool = False
    """The account acted in a session on a Linux host, which some logon must have opened."""
    processes: dict[str, bool] = field(default_factory=dict)
    """Those behind it, as "pid program", each with whether it is surely the intruder's own."""
    tried: tuple[str, ...] = ()
    samples: dict[str, Sample] = field(default_factory=dict)
    rules: set[Credit] = field(default_factory=set)
    outsiders: Counter[str] = field(default_factory=Counter)
    """If the note stands for many cases, the outside addresses and how often each acted."""

    def reach(self, event: Event) -> None:
        """Stretch the note's span to cover an event."""
        at = event.timestamp or UNDATED
        self.at, self.until = min(self.at, at), max(self.until, at)


class Notebook:
    """Collects one specialist's notes on one file, in bounded memory."""

    def __init__(
        self, thresholds: Thresholds, perimeter: Perimeter, allowed: AllowList | None = None
    ) -> None:
        self.thresholds = thresholds
        self.side = perimeter.side
        self.allowed = allowed or AllowList()
        self.notes: list[Note] = []
        self.got_further: set[str] = set()
        """Outside addresses that did more than fail, and so are never summed up with strangers."""
        self._open: dict[tuple[str, ...], Note] = {}
        self._listed: Counter[str] = Counter()
        self._pause = timedelta(hours=thresholds.related_hours)

    def note(
        self, detection: Detection, event: Event, detail: str, count: int = 1, /, **names: str
    ) -> Note:
        """Write an event down. `names` correct what the event says of host, source and so on."""
        at, names = event.timestamp or UNDATED, _names_in(event) | names
        if self.allowed and (entry := self._allowing(detection, event, names)):
            if detection.is_alert:
                self.set_aside(entry, event, count)
            return Note(ALLOWED, detail, at, at)
        kind, source = detection.kind, names["source"]
        actor = names["account"] if names.get("operation") else ""
        key = (kind, actor, *(names.get(name, "") for name in _FOLDED_BY))
        note = self._open.get(key)
        if note is None or not note.at - self._pause <= at <= note.until + self._pause:
            listed = self._listed[kind] < self.thresholds.findings_per_kind
            if listed or source in self.got_further:
                note = self._start(key, detection, event, detail, names)
            else:
                note = self._overflow(detection, event, names, count)
        self._add(note, event, detail, count)
        return note

    def set_aside(self, entry: str, event: Event, count: int = 1) -> None:
        """Count a record that would have been an alert but for an entry of the allow-list."""
        key = (ALLOWED.kind, entry)
        note = self._open.get(key) or self._start(key, ALLOWED, event, entry, {})
        self._add(note, event, entry, count)

    def restate(self, detection: Detection, note: Note, detail: str) -> None:
        """Draw a further point from the records of an earlier note."""
        restated = replace(note, detection=detection, detail=detail, rules=set())
        self.notes.append(replace(restated, outsiders=Counter()))

    def _allowing(self, detection: Detection, event: Event, names: dict[str, str]) -> str:
        allowed, account = self.allowed, names["account"]
        if event.user_domain and account == event.user_name:
            account = f"{event.user_domain}\\{account}"
        return (
            allowed.for_rule(detection.kind, detection.kind.removesuffix("-refused"))
            or allowed.for_address(names["source"])
            or allowed.for_address(names.get("target", ""))
            or allowed.for_account(account, is_cloud=event.event_module == "cloud")
            or allowed.for_account(event.fields.get("actor_arn", ""))
        )

    def _overflow(
        self, detection: Detection, event: Event, names: dict[str, str], count: int
    ) -> Note:
        """One further note for each host stands for all the cases past the limit."""
        outside = self.side(names["source"]) == "outside"
        place = {name: names[name] for name in ("host", "realm", "service")}
        if self._listed[detection.kind] >= 2 * self.thresholds.findings_per_kind:
            place = {}
        key = (detection.kind, "outside" if outside else "inside", *place.values())
        if (note := self._open.get(key)) is None:
            note = self._start(key, detection, event, "further cases, too many to list", place)
        if outside and len(note.outsiders) < _OUTSIDERS:
            note.outsiders[names["source"]] += count
        return note

    def _start(
        self,
        key: tuple[str, ...],
        detection: Detection,
        event: Event,
        detail: str,
        names: dict[str, str],
    ) -> Note:
        at = event.timestamp or UNDATED
        note = self._open[key] = Note(detection, detail, at, at, event.path, **names)  # type: ignore[arg-type]
        self.notes.append(note)
        self._listed[detection.kind] += 1
        return note

    def _add(self, note: Note, event: Event, detail: str, count: int) -> None:
        note.reach(event)
        note.count += count
        # A sample's number means something only in the note's own file.
        if len(note.samples) < _SAMPLES and detail not in note.samples and event.path == note.path:
            note.samples[detail] = Sample(event.record, _shortened(event.raw, detail))


def _names_in(event: Event) -> dict[str, str]:
    module = event.event_module
    # A resolver or a proxy logs what its clients do, and is no party to it.
    relayed = module == "dns" or event.event_dataset in ("proxy", "appliance")
    host = "" if relayed and event.source_ip else event.host_name
    service = _SERVICES.get(module, "")
    if module == "cloud":
        service = _CLOUDS.get(event.event_dataset, "Microsoft 365")
    return {
        "host": short_name(host),
        "realm": realm_of(host),
        "service": service,
        "account": event.user_name,
        "source": event.source_ip,
    }


def _shortened(raw: str, detail: str) -> str:
    """Keep both ends of a very long record, and the part that the finding quotes."""
    if len(raw) <= _SAMPLE_LENGTH:
        return raw
    size = _SAMPLE_LENGTH // 3
    words = sorted(detail.strip("…").split(), key=len, reverse=True)
    places = (raw.find(word[:_QUOTE_LENGTH]) for word in words[:5])
    quoted = next((at for at in places if at >= 0), 0)
    start = min(max(quoted - size // 2, size), len(raw) - 2 * size)
    gaps = (start - size, len(raw) - 2 * size - start)
    before, after = (f"\n[… {gap:,} characters left out …]\n" if gap else "" for gap in gaps)
    return raw[:size] + before + raw[start : start + size] + after + raw[-size:]
