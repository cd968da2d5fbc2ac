"""Sigma's correlations: counts and sequences of other rules' matches, in a sliding window."""

import operator
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .._events import Event
from . import _model as m
from ._sources import view


@dataclass(slots=True)
class Hit:
    """A match of a rule. For a correlation it stands for a run of events."""

    rule: str
    at: float
    """In seconds. A correlation's hit lies where its condition came true."""
    values: dict[str, str]
    """Those of its last event's fields that some correlation asks about."""
    first: int
    """The position of its first event among those that were given."""
    count: int = 1


def correlate(rules: Sequence[m.Rule], events: Iterable[Event]) -> list[Hit]:
    """Give the hits of the correlations, each of which comes after those that it refers to."""
    correlations = [(rule.id, rule.correlation) for rule in rules if rule.correlation]
    asked = {name for _, each in correlations for name in _fields_of(each)}
    hits: dict[str, list[Hit]] = defaultdict(list)
    for position, event in enumerate(events):
        if event.timestamp and (seen := view(event)):
            spell = m.cloud_field if seen[0].product in m.CLOUDS else str
            values = {name: seen[1][spell(name)] for name in asked if spell(name) in seen[1]}
            for id in event.sigma_rules:
                hits[id].append(Hit(id, event.timestamp.timestamp(), values, position))
    for id, correlation in correlations:
        groups: dict[tuple[str, ...], list[Hit]] = defaultdict(list)
        for hit in (hit for rule in dict.fromkeys(correlation.rules) for hit in hits[rule]):
            if (group := _group_of(correlation, hit)) is not None:
                groups[group].append(hit)
        hits[id] = [hit for group in groups.values() for hit in _scan(id, correlation, group)]
    return [hit for id, _ in correlations for hit in hits[id]]


def _fields_of(correlation: m.Correlation) -> Iterator[str]:
    yield from (*correlation.group_by, *correlation.fields)
    yield from (field for fields in correlation.aliases.values() for field in fields.values())


def _value(correlation: m.Correlation, hit: Hit, name: str) -> str | None:
    return hit.values.get(correlation.aliases.get(name, {}).get(hit.rule, name))


def _group_of(correlation: m.Correlation, hit: Hit) -> tuple[str, ...] | None:
    """An event that lacks a field of `group-by` is in no group."""
    values = [_value(correlation, hit, name) for name in correlation.group_by]
    return None if None in values else tuple((value or "").lower() for value in values)


def _scan(id: str, correlation: m.Correlation, hits: list[Hit]) -> Iterator[Hit]:
    """A lower bound holds as soon as it is reached. An upper one waits for its window to end."""
    hits.sort(key=lambda hit: (hit.at, correlation.rules.index(hit.rule), hit.first))
    waits = bool(correlation.bounds.keys() - {"gt", "ge"}) or correlation.type == "value_avg"
    window, unreported = _Window(correlation), 0
    for index, hit in enumerate(hits):
        while window.hits and hit.at - window.hits[0].at > correlation.seconds:
            window.drop()
        window.add(hit)
        unreported = min(unreported + 1, len(window.hits))
        following = hits[index + 1].at if index + 1 < len(hits) else float("inf")
        if waits and following - window.hits[0].at <= correlation.seconds:
            continue
        if window.holds():
            yield Hit(id, hit.at, hit.values, window.hits[0].first, unreported)
            unreported = 0
        if waits:
            window = _Window(correlation)


class _Window:
    def __init__(self, correlation: m.Correlation) -> None:
        self.hits: deque[Hit] = deque()
        self._correlation = correlation
        self._seen: Counter[object] = Counter()
        self._sum = 0.0
        # For each rule in order, when the latest chain that has reached it began.
        self._chains = [float("-inf")] * len(correlation.rules)

    def add(self, hit: Hit) -> None:
        self.hits.append(hit)
        self._count(hit, 1)
        for step in reversed(range(len(self._chains))):
            if self._correlation.rules[step] == hit.rule:
                self._chains[step] = self._chains[step - 1] if step else hit.at

    def drop(self) -> None:
        self._count(self.hits.popleft(), -1)

    def _count(self, hit: Hit, change: int) -> None:
        correlation = self._correlation
        values = tuple(_value(correlation, hit, name) for name in correlation.fields)
        if None in values:
            return
        if correlation.type in ("value_sum", "value_avg"):
            try:
                self._sum += change * float(values[0] or "")
            except ValueError:
                return
        key = tuple((v or "").lower() for v in values) if correlation.fields else hit.rule
        self._seen[key] += change
        if not self._seen[key]:
            del self._seen[key]

    def holds(self) -> bool:
        correlation, last = self._correlation, self.hits[-1]
        match correlation.type:
            case "event_count":
                measure: float = len(self.hits)
            case "value_sum":
                measure = self._sum
            case "value_avg":
                if not self._seen:
                    return False
                measure = self._sum / self._seen.total()
            case "temporal_ordered":
                in_time = last.at - self._chains[-1] <= correlation.seconds
                return in_time and last.rule == correlation.rules[-1]
            case _:
                measure = len(self._seen)
        bounds = correlation.bounds or {"ge": len(set(correlation.rules))}
        return all(getattr(operator, name)(measure, bound) for name, bound in bounds.items())
