"""What the investigation keeps on the board. Raw events are not among it."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from moot import Evidence, Fact

from ._detect.notes import RANK, Credit, Level, Sample
from ._thresholds import Thresholds

EDITION = 2
"""Raise this when the same file would give other findings, so that a kept case reads it again."""

LeadKind = Literal[
    "address", "domain", "host", "account", "identity", "key", "hash",
    "guesser", "session", "user", "caller", "process",
]  # fmt: skip
"""An `identity` is an account that matters only in the cloud. A `session`, a `user` and a `caller`
ask for the logon behind an action: by its id, by its account, and by its time."""


class Origin(BaseModel):
    """A line of a text log, or a position in a binary one."""

    model_config = ConfigDict(frozen=True)

    path: str
    record: int


class Lead(Fact, merge=True):
    """Something for the specialists to look for, and the span in which it would matter."""

    kind: LeadKind
    value: str
    since: datetime | None = None
    until: datetime | None = None
    detail: tuple[str, ...] = ()
    """The accounts that a guesser tried, a caller's channel, or where the lead was first seen."""
    also: tuple[str, ...] = ()
    """Further values, from a finding that stands for too many cases to list."""
    realm: str = ""
    """The domain of the host that it is about, if known."""
    edition: int = 1
    """In edition 1, a lead was followed as soon as it was posted. It wakes nobody now."""


class Finding(Evidence, merge=True):
    """Evidence from a log: one thing that happened, however many records repeat it."""

    title: str
    detail: str
    why: str
    level: Level
    origin: Origin
    until: datetime
    count: int = 1
    tactics: tuple[str, ...] = ()
    techniques: tuple[str, ...] = ()
    argues: tuple[str, ...] = ()
    refutes: tuple[str, ...] = ()
    attempt: bool = False
    host: str = ""
    account: str = ""
    source: str = ""
    target: str = ""
    domain: str = ""
    hash: str = ""
    realm: str = ""
    """The domain in the host's full name, to tell apart hosts with the same name."""
    service: str = ""
    """The logging service, such as a web server or AWS, if the log names no host."""
    operation: str = ""
    """A cloud provider's name for the call."""
    affected: str = ""
    """The cloud account that the call acted on."""
    access_keys: tuple[str, ...] = ()
    """The ids of the access keys that signed the call, or that it issued."""
    strangers: int = 0
    """The number of outside addresses, if it groups several."""
    leads: tuple[Lead, ...] = ()
    records: tuple[Sample, ...] = ()
    rules: tuple[Credit, ...] = ()

    @property
    def stage(self) -> str:
        """The first of its tactics, or "activity" if it has none."""
        return self.tactics[0] if self.tactics else "activity"

    @property
    def is_alert(self) -> bool:
        """Whether its level is medium or higher."""
        return RANK[self.level] >= RANK["medium"]


class Settings(Fact, key=(), name="intrusion.Settings"):
    """How the case is read and judged. Replacing it re-examines the whole case."""

    thresholds: Thresholds = Thresholds()
    inside: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    zone: str | None = None
    year: int | None = None
    day_first: bool = False
    encoding: str | None = None
    trusted_proxies: tuple[str, ...] = ()
    log_formats: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    hosts: tuple[str, ...] = ()
    """If there are any, records that name another host are left out."""
    allow: tuple[str, ...] = ()
    """Addresses, `account:NAME` and `rule:NAME`, whose findings are suppressed."""
    min_level: Level = "informational"
    """The lowest level that the report lists. The verdicts still use every level."""
    digests: tuple[str, str] = ("", "")
    """Hashes of the rule and format files, so that editing them counts as a change."""


class RulePack(Fact, key=()):
    """How many Sigma rules are in use, and the path, title and fault of each that is not."""

    used: int
    unusable: tuple[tuple[str, str, str], ...]


class InputFile(Fact, key="location"):
    """A file of the case. A new version means that its content has changed."""

    location: str
    """Absolute, and reaching into an archive if need be."""
    path: str
    """As the user gave it."""
    kind: Literal["events", "indicators", "unusable"]
    format: str
    sha256: str = ""
    problem: str = ""
    year: int | None = None
    year_basis: str = ""
    synthetic: bool = False
    edition: int = 1
    """Of the readers and detections with which it was posted. See `EDITION`."""


class Reading(Fact):
    """The account of one pass through a file, which tells the specialists what is in it."""

    file: InputFile
    settings: Settings = Settings()
    records: int = 0
    skipped: int = 0
    unexamined: int = 0
    """Records that were read, but that no specialist understands."""
    excluded: int = 0
    """Records outside the time window, or of other hosts."""
    causes: dict[str, int] = Field(default_factory=dict)
    examples: dict[str, list[tuple[int, str]]] = Field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    shares: dict[str, int] = Field(default_factory=dict)
    """How many records of each kind there are to look at."""


class Series(Fact, key=("format", "specialist")):
    """Files that may be parts of one log, and a kind of record that they all hold."""

    format: str
    specialist: str
    """The kind of record. The name is part of the key in stored boards, so it cannot change."""
    readings: tuple[str, ...]


class Unreachable(Fact, merge=True):
    """A file could not be opened again to follow a lead."""

    path: str


class Indicator(Fact, merge=("kind", "value")):
    """An entry of a threat list that the logs mention. Retract it if it is a false positive."""

    kind: str
    value: str
    description: str
    origin: Origin


class Incidents(Fact, key=()):
    """The ids of the findings that belong together, gravest group first."""

    groups: tuple[tuple[str, ...], ...]
    supports: tuple[str, ...]
    """Every finding, grouped or not."""
    urgent: tuple[str, ...] = ()
    """The alerts whose hosts and accounts should be cut off, whatever the verdict."""


class Advice(Fact, merge=True):
    """Recommended steps: immediate ones, or those that follow from a verdict."""

    about: str
    verdict: str
    steps: tuple[str, ...]


class Passage(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str
    evidence: tuple[str, ...]


class Narrative(Fact):
    """A model's retelling of the chain. Nothing rests on it."""

    passages: tuple[Passage, ...]
