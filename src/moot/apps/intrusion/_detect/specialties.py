"""The kinds of record, and the detectors for each. Every event is of exactly one kind."""

from collections.abc import Callable, Iterable
from typing import Protocol

from .._events import Event
from .._sigma import RuleSet
from .answers import Answers
from .database import BulkReads
from .logons import Guessing
from .network import Channels
from .notes import RANK, Note, Notebook
from .rulepack import credit
from .signatures import Signatures
from .spread import SpreadGuessing
from .strangers import summed_up
from .web import Web

HOSTS, LOGONS, TRAFFIC, DATABASE, CLOUD = "host-forensics", "logons", "traffic", "database", "cloud"
CORRELATED = "correlated"
"""Not a kind of its own: the events of any kind that a Sigma correlation needs."""


class Detector(Protocol):
    def see(self, event: Event) -> None: ...
    def close(self) -> None: ...


DETECTORS: dict[str, tuple[Callable[[Notebook], Detector], ...]] = {
    HOSTS: (),
    LOGONS: (Guessing, SpreadGuessing),
    TRAFFIC: (Web, Channels),
    DATABASE: (BulkReads,),
    CLOUD: (),
}
_ON_THE_WIRE = frozenset({"web", "waf", "dns", "zeek", "ids", "network"})
_MOST_PROCESSES = 20


def kind_of(event: Event) -> str:
    action = event.event_action
    if action in ("logon", "authenticate"):
        return LOGONS
    if event.event_module == "cloud":
        return CLOUD
    if event.event_module == "database" or event.db_query_text:
        return DATABASE
    if event.event_module in _ON_THE_WIRE or action in ("connection", "dns-query", "http-request"):
        return TRAFFIC
    return HOSTS


def examine(
    kind: str, events: Iterable[Event], notebook: Notebook, rules: RuleSet | None = None
) -> list[Note]:
    """Run the detectors and the bundled signatures over events of one kind.

    `rules` are those by which the events were screened.
    """
    signatures, answers = Signatures(notebook), Answers()
    detectors = [make(notebook) for make in DETECTORS[kind]]
    for event in events:
        notes = signatures.see(event)
        for detector in detectors:
            detector.see(event)
        if event.http_response_status_code:
            answers.see(event, notes, in_url=not signatures.only_in_headers)
        if rules and event.sigma_rules:
            matched = [rules.by_id[id] for id in event.sigma_rules if id not in rules.silent]
            notes = credit(matched, event, notes, notebook)
        for note in notes:
            _trace(note, event, signatures)
    for detector in detectors:
        detector.close()
    answers.close()
    return summed_up(notebook)


def _trace(note: Note, event: Event, signatures: Signatures) -> None:
    """Note what lay behind a record, so that others can finish the story."""
    detection = note.detection
    if event.event_module == "linux" and event.event_action in ("sudo", "su"):
        note.user_session = note.account == event.user_name
    grave = RANK[detection.level] >= RANK["high"] and not detection.attempt
    if grave and event.process_executable and len(note.processes) < _MOST_PROCESSES:
        note.processes |= signatures.ancestry.suspects(event)
