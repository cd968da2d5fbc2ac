"""Turns a condition into a function of an event."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from moot._extras import needs_extra

from . import _model as m

with needs_extra("logs"):
    import re2

Fields = Mapping[str, str]


class Seen(dict[str, str]):
    """An event under test. As a mapping it gives each field ready to search, or "" if absent."""

    __slots__ = ("fields", "keywords")

    def __init__(self, fields: Fields, keywords: frozenset[str]) -> None:
        self.fields, self.keywords = fields, keywords

    def __missing__(self, field: str) -> str:
        self[field] = value = m.edged(self.fields[field]) if field in self.fields else ""
        return value


Test = Callable[[Seen], bool]


def as_test(condition: m.Condition, lacking: frozenset[str], negated: bool = False) -> Test:
    """A test of a field in `lacking`, which the log does not record, goes against the rule.

    Otherwise a filter on such a field would never apply, and its rule would fire on all that the
    filter exists to excuse.
    """
    if isinstance(condition, m.Not):
        test = as_test(condition.part, lacking, not negated)
        return lambda seen: not test(seen)
    if isinstance(condition, m.And):
        return _all([as_test(part, lacking, negated) for part in condition.parts])
    if isinstance(condition, m.Or):
        return _any([as_test(part, lacking, negated) for part in condition.parts])
    field = condition.field
    if field in lacking:
        return lambda _: negated
    if isinstance(condition, m.Contains):
        return _contains(field, condition.texts)
    if isinstance(condition, m.Refers):
        return lambda seen: _refers(condition, seen.fields, negated)
    holds = _of_value(condition)

    def test_value(seen: Seen) -> bool:
        if (value := seen.fields.get(field)) is None:
            return False
        if type(value) is m.Several:
            return bool(value) and any(map(holds, value.split("\n")))
        return holds(value)

    return test_value


def _contains(field: str, texts: tuple[str, ...]) -> Test:
    if field == m.KEYWORDS:
        return lambda seen: not seen.keywords.isdisjoint(texts)

    def test(seen: Seen) -> bool:
        value = seen[field]
        for text in texts:  # noqa: SIM110 - twice as fast as a generator
            if text in value:
                return True
        return False

    return test


def _all(tests: list[Test]) -> Test:
    def test(seen: Seen) -> bool:
        for each in tests:  # noqa: SIM110
            if not each(seen):
                return False
        return True

    return test


def _any(tests: list[Test]) -> Test:
    def test(seen: Seen) -> bool:
        for each in tests:  # noqa: SIM110
            if each(seen):
                return True
        return False

    return test


def _of_value(condition: m.Regex | m.InNetwork | m.Compare | m.Exists) -> Callable[[str], bool]:
    match condition:
        case m.Regex(_, pattern):
            return lambda value: (
                compile_regex(pattern).search(value.encode(errors="replace")) is not None
            )
        case m.InNetwork(_, cidr):
            network = ip_network(cidr)
            return lambda value: (ip := _address(value[:64])) is not None and ip in network
        case m.Compare(_, name, number):
            compare = getattr(operator, name)
            return lambda value: (found := _number(value)) is not None and compare(found, number)
    return lambda _: True


def _refers(condition: m.Refers, fields: Fields, negated: bool) -> bool:
    """A missing field neither equals another nor differs from it, so it goes against the rule."""
    if condition.field not in fields or condition.other not in fields:
        return negated
    other = m.searchable(fields[condition.other])
    sought = m.EDGE * condition.at_start + other + m.EDGE * condition.at_end
    return sought in m.edged(fields[condition.field])


@lru_cache(maxsize=4096)
def compile_regex(pattern: str) -> Any:
    """RE2 takes linear time, whatever the rule and whatever an attacker put in the log."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


@lru_cache(maxsize=4096)
def _address(value: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(value)
    except ValueError:
        return None


def _number(value: str) -> float | None:
    try:
        return int(value, 16) if value[:2] == "0x" else float(value)
    except ValueError:
        return None
