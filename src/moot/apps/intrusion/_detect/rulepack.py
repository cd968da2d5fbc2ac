"""Turns Sigma matches into notes. One record is one piece of evidence, however many rules fit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from .._events import Event
from .._sigma import Hit, Rule, RuleSet, correlate
from . import cloud
from .notes import RANK, Credit, Detection, Note, Notebook
from .signatures import names_in
from .subjects import decoded, salient

_RENAMED = {"stealth": "defense-evasion", "defense-impairment": "defense-evasion"}


def credit(
    rules: Sequence[Rule], event: Event, notes: list[Note], notebook: Notebook
) -> list[Note]:
    """Add the rules to what a specialist noted of the event, or note it under the gravest.

    Give the event's notes as they then stand.
    """
    if not (rules := [rule for rule in rules if not _is_allowed(rule, event, notebook)]):
        return notes
    gravest = max(rules, key=lambda rule: (RANK[rule.level], bool(rule.tactics), rule.title))
    detection = _detection(gravest)
    note = max(notes, key=lambda note: RANK[note.detection.level], default=None)
    if note is None or _outranks(detection, note.detection):
        note = notebook.note(detection, event, _detail(event), **names_in(event))
        notes = [*notes, note]
    note.rules.update(map(_credit, rules))
    return notes


def note_correlations(
    rules: RuleSet, events: Callable[[], Iterable[Event]], notebook: Notebook
) -> None:
    """`events` streams those that some correlation needs, in the same order each time."""
    starts: dict[int, list[Hit]] = defaultdict(list)
    for hit in correlate(rules.correlations, events()):
        if hit.rule not in rules.silent:
            starts[hit.first].append(hit)
    for position, event in enumerate(events() if starts else ()):
        for hit in starts.get(position, ()):
            if not _is_allowed(rule := rules.by_id[hit.rule], event, notebook):
                names = names_in(event)
                note = notebook.note(_detection(rule), event, _detail(event), hit.count, **names)
                note.until = max(note.until, datetime.fromtimestamp(hit.at, UTC))
                note.rules.add(_credit(rule))


def _is_allowed(rule: Rule, event: Event, notebook: Notebook) -> bool:
    if not notebook.allowed:
        return False
    entry = notebook.allowed.for_rule(rule.id, rule.title, f"sigma:{rule.id}")
    if entry and _detection(rule).is_alert:
        notebook.set_aside(entry, event)
    return bool(entry)


def _detail(event: Event) -> str:
    if event.event_module == "cloud":
        return cloud.describe(event)
    return decoded(event.process_command_line) or event.url_original or salient(event)


def _credit(rule: Rule) -> Credit:
    return Credit(rule.title, rule.author, rule.level, rule.id)


def _outranks(rule: Detection, own: Detection) -> bool:
    """A specialist that calls a record routine has seen its context, so only a grave rule wins."""
    if own.level == "informational":
        return rule.level != "informational"
    return own.level == "low" and RANK[rule.level] >= RANK["high"]


@lru_cache(maxsize=4096)
def _detection(rule: Rule) -> Detection:
    return Detection(
        f"sigma:{rule.id or rule.title}",
        rule.title,
        " ".join(rule.description.split()),
        rule.level,
        tuple(dict.fromkeys(_RENAMED.get(tactic, tactic) for tactic in rule.tactics)),
        tuple(rule.techniques),
    )
