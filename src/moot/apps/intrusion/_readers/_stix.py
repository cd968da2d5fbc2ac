"""What the objects of a STIX 2 bundle name, and which of them still stand."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from ._values import as_text

Item = dict[str, Any]

_COMPARISON = re.compile(
    r"(?<![\w-])([a-z0-9-]++):([\w.'\[\]*-]++)\s*+(?:=|IN|ISSUBSET)\s*+\(?"
    r"((?:\s*+'(?:[^'\\]|\\.)*+'\s*+,?)++)"
)
_OBSERVABLES = ("ipv4-addr", "ipv6-addr", "domain-name", "url", "email-addr")
_EARLIEST = datetime.min.replace(tzinfo=UTC)


def values_of(item: Item) -> Iterator[tuple[bool, str]]:
    """Each value that an observable or a pattern names, and whether it is a file's name."""
    if item.get("type") in _OBSERVABLES:
        yield False, as_text(item.get("value"))
    pattern = as_text(item.get("pattern"))
    for kind, path, strings in _COMPARISON.findall(pattern):
        for string in re.findall(r"'((?:[^'\\]|\\.)*+)'", strings):
            value = re.sub(r"\\(.)", r"\1", string)
            if (kind, path) == ("file", "name"):
                # Beside a hash, a name is a condition and no indicator by itself.
                if " AND " not in pattern:
                    yield True, value
            elif path.endswith("value") or "hashes" in path:
                yield False, value


class Bundle:
    """An observable shares the fate of the indicators that name it or are based on it."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._latest: dict[str, datetime] = {}
        self._revoked: set[str] = set()
        # By an observable's id or value, the indicators behind it, without their patterns.
        self._behind: dict[str, list[Item]] = defaultdict(list)
        indicators: dict[str, list[Item]] = defaultdict(list)
        refers: dict[str, list[str]] = defaultdict(list)
        for item in items:
            id = as_text(item.get("id"))
            self._latest[id] = max(self._latest.get(id, _EARLIEST), _version(item))
            if item.get("revoked") is True:
                self._revoked.add(id)
            if item.get("type") == "indicator":
                kept = ("id", "modified", "revoked", "valid_until", "indicator_types", "labels")
                indicators[id].append(slim := {key: item.get(key) for key in kept})
                for _, value in values_of(item):
                    self._behind[_spelt(value)].append(slim)
            elif item.get("relationship_type") == "based-on":
                refers[as_text(item.get("source_ref"))].append(as_text(item.get("target_ref")))
            elif item.get("type") == "observed-data" and type(item.get("object_refs")) is list:
                refers[id] += map(as_text, item["object_refs"])
        for id, versions in indicators.items():
            for target in refers.get(id, ()):
                for observable in (target, *refers.get(target, ())):
                    self._behind[observable] += versions

    def stands(self, item: Item) -> bool:
        """Whether the object still calls its values hostile."""
        if behind := self._indicators_behind(item):
            return any(map(self.stands, behind))
        if item.get("revoked") or "benign" in _types(item):
            return False
        id = as_text(item.get("id"))
        return not id or (id not in self._revoked and _version(item) >= self._latest[id])

    def valid_until(self, item: Item) -> datetime | None:
        behind = [each for each in self._indicators_behind(item) if self.stands(each)]
        ends = [_time(each.get("valid_until")) for each in behind or [item]]
        return None if None in ends else max(filter(None, ends))

    def _indicators_behind(self, item: Item) -> list[Item]:
        if item.get("type") not in _OBSERVABLES:
            return []
        names = (as_text(item.get("id")), _spelt(as_text(item.get("value"))))
        return [indicator for name in names for indicator in self._behind.get(name, ())]


def _spelt(value: str) -> str:
    """A network of one address is that address."""
    return value.lower().removesuffix("/128" if ":" in value else "/32")


def _types(item: Item) -> list[str]:
    """STIX 2.0 keeps them among the labels."""
    given = item.get("indicator_types") or item.get("labels")
    return [as_text(each).lower() for each in given] if isinstance(given, list) else []


def _version(item: Item) -> datetime:
    return _time(item.get("modified")) or _EARLIEST


def _time(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(as_text(value))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
