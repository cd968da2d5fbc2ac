"""The bundled signatures, which are data: one file in `rules/` for each ATT&CK tactic.

A rule fires when any entry of its `when` holds. An entry names the subjects it is `on`, and gives
regular expressions for `text`, for the subject's facts, or for fields of the event; all must
match, and none of those under `not`. A bare string is an expression for a command. `{NAME}` stands
for an entry of `terms.toml`. In `rules/cloud/`, `calls` lists the provider's operations.

With `at_least`, a number or a threshold's name, the rule fires only on a burst of that many
`distinct` values from one place. `per` names other values to count by than the place, and `within`
gives another length to the burst, in seconds.
"""

import re
import threading
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from .cloud import OF_THE_REQUEST, PROVIDERS, call_name
from .notes import Detection
from .shortlist import Shortlist

LONG = 2000
"""Characters from which a command is taken for a script or a library."""

_RULES = Path(__file__).with_name("rules")
_CLOUD_SUBJECTS = frozenset({*PROVIDERS.values(), "sign-in"})
_TERM = re.compile(r"\{([A-Z_]+)\}")
_LEADING_WORD = re.compile(r"^\\b([a-z]{2,})(?![a-z?*{])")
_loading = threading.Lock()

Tests = tuple[tuple[str, str], ...]

compiled = cache(re.compile)
"""Most expressions are never needed in a run, and compiling them all takes a second."""


@dataclass(frozen=True)
class Counted:
    """How a rule's records are counted, if one is not enough."""

    at_least: str | int
    distinct: str
    per: tuple[str, ...]
    within: int | None


@dataclass(frozen=True, eq=False)
class Clause:
    detection: Detection
    text: tuple[str, ...]
    needs: Tests
    forbids: Tests
    counted: Counted | None


class Candidates:
    """Clauses filed under their first test of a fact, which most events fail.

    Logs repeat the same few paths and names, so the clauses that a value passes are remembered.
    """

    def __init__(self, clauses: tuple[Clause, ...]) -> None:
        self._clauses = clauses
        self._untested: list[int] = []
        self._tests: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for position, clause in enumerate(clauses):
            # A piece of a log does not show a process's whole ancestry.
            if first := next((need for need in clause.needs if need[0] != "ancestry"), None):
                self._tests[first[0]].append((position, first[1]))
            else:
                self._untested.append(position)
        self.facts = tuple(self._tests)
        self._remembered = lru_cache(maxsize=512)(self._passing)

    def given(self, values: list[str]) -> list[Clause]:
        """Give, in order, the clauses that may hold. `values` are those of `facts`."""
        is_short = sum(map(len, values)) < LONG
        return self._remembered(*values) if is_short else self._passing(*values)

    def _passing(self, *values: str) -> list[Clause]:
        passing = (
            position
            for tests, value in zip(self._tests.values(), values, strict=True)
            for position, test in tests
            if compiled(test).search(value)
        )
        return [self._clauses[position] for position in sorted([*self._untested, *passing])]


def candidates_for(on: str, text: str) -> Candidates | None:
    """Give the clauses on a subject whose expressions for `text` match, if there are any."""
    return _remembered(on, text) if len(text) < LONG else _by_text(on, text)


def detections() -> dict[str, Detection]:
    """Give every bundled rule by its kind."""
    groups = (group for cloud in (False, True) for group in _index(cloud).values())
    return {clause.detection.kind: clause.detection for group in groups for clause in group}


@cache
def windows_logs() -> frozenset[str]:
    """Name the Windows logs for which there are signatures."""
    return frozenset(on.partition(":")[0] for on in _index(False)) | {"powershellcore", "openssh"}


@lru_cache(maxsize=4096)
def turns_on_request(on: str) -> bool:
    """Whether a cloud's call cannot be judged without its parameters."""
    return any(name in OF_THE_REQUEST for each in _clauses(on) for name, _ in each.needs)


def _by_text(on: str, text: str) -> Candidates | None:
    clauses = _clauses(on)
    if any(clause.text for clause in clauses):
        listed = (clauses[position] for position in _shortlist(on).of(text))
        clauses = [each for each in listed if all(compiled(t).search(text) for t in each.text)]
    return _filed(tuple(clauses)) if clauses else None


_remembered = lru_cache(maxsize=8192)(_by_text)


@lru_cache(maxsize=256)
def _filed(clauses: tuple[Clause, ...]) -> Candidates:
    return Candidates(clauses)


def _clauses(on: str) -> list[Clause]:
    return _index(on.partition(":")[0] in _CLOUD_SUBJECTS).get(on, [])


@cache
def _shortlist(on: str) -> Shortlist:
    return Shortlist([clause.text[0] if clause.text else "" for clause in _clauses(on)])


def _index(cloud: bool, /) -> dict[str, list[Clause]]:
    with _loading:  # Or each thread that reads a file would load them.
        return _loaded(cloud)


@cache
def _loaded(cloud: bool, /) -> dict[str, list[Clause]]:
    files = sorted((_RULES / "cloud" if cloud else _RULES).glob("*.toml"))
    tables = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}
    terms = tables.pop("terms")
    index = defaultdict(list)
    for tactic, rules in tables.items():
        for kind, rule in rules.items():
            for on, clause in _compile(tactic, kind, rule, terms):
                index[on].append(clause)
    return dict(index)


def _compile(
    tactic: str, kind: str, rule: dict[str, Any], terms: dict[str, str]
) -> Iterator[tuple[str, Clause]]:
    def tests(table: dict[str, str | list[str]]) -> Tests:
        return tuple(
            (name, _expression(source, terms))
            for name, given in table.items()
            for source in ([given] if isinstance(given, str) else given)
        )

    def words(name: str) -> tuple[str, ...]:
        return tuple(rule.pop(name, "").split())

    entries, counted = rule.pop("when"), None
    if at_least := rule.pop("at_least", ""):
        counted = Counted(
            at_least, rule.pop("distinct", ""), words("per"), rule.pop("within", None)
        )
    lists: dict[str, Any] = {n: words(n) for n in ("techniques", "argues", "refutes", "follow")}
    tactics = (tactic, *words("also")) if not lists["refutes"] else ()
    detection = Detection(kind, tactics=tactics, **lists, **rule)
    for entry in entries:
        entry = entry if isinstance(entry, dict) else {"text": entry}
        subjects = [*_subjects(entry.pop("on", "command"), entry.pop("calls", ""))]
        forbids = tests(entry.pop("not", {}))
        text = tuple(pattern for _, pattern in tests({"text": entry.pop("text", [])}))
        clause = Clause(detection, text, tests(entry), forbids, counted)
        yield from ((on, clause) for on in subjects)


def _subjects(selectors: str, calls: str) -> Iterator[str]:
    if calls:
        yield from (f"{selectors}:{call_name(call)}" for call in calls.split(","))
        return
    for selector in selectors.split():
        channel, colon, codes = selector.replace("_", " ").rpartition(":")
        yield from (channel + colon + code for code in codes.replace(" ", "_").split(","))


def _expression(source: str, terms: dict[str, str]) -> str:
    """Put a leading word before its boundary test, since `re` scans fast only for a literal."""
    source = _TERM.sub(lambda term: f"(?:{terms[term[1]]})", source)
    return _LEADING_WORD.sub(r"\1(?<=\\b\1)", source)
