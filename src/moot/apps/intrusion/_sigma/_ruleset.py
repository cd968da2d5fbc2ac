"""A set of rules, ready to match events."""

from collections.abc import Iterable

from .._events import Event
from ._index import Index
from ._model import CLOUDS, Rule, Source, Unusable
from ._sources import Kind, view, whole_text


class RuleSet:
    def __init__(self, rules: Iterable[Rule], unusable: Iterable[Unusable], digest: str) -> None:
        self.by_id = {rule.id: rule for rule in rules}
        self.rules = tuple(rule for rule in self.by_id.values() if not rule.correlation)
        self.correlations = tuple(rule for rule in self.by_id.values() if rule.correlation)
        self.unusable = tuple(unusable)
        self.digest = digest
        """A hash of the rules' text and of the compiler."""
        parts = [rule.correlation for rule in self.correlations if rule.correlation]
        self.correlated = frozenset(id for part in parts for id in part.rules)
        """The ids of the rules whose matches some correlation needs."""
        self.silent = self.correlated - {id for part in parts if part.generate for id in part.rules}
        """Those among them that raise no alert by themselves."""
        self._sources = {rule.source for rule in self.rules}
        self._has_cloud_rules = any(source.product in CLOUDS for source in self._sources)
        self._by_kind: dict[Kind, Index] = {}
        self._by_sources: dict[frozenset[Source], Index] = {}

    def match(self, event: Event) -> list[Rule]:
        """The rules that the event satisfies, silent ones too, in the order of their files."""
        if event.event_module == "cloud" and not self._has_cloud_rules:
            return []
        if (seen := view(event)) is None:
            return []
        kind, fields = seen
        index = self._by_kind.get(kind) or self._index(kind)
        text = whole_text(event) if index.has_keywords else ""
        return [*index.match(fields, text, kind.lacking)]

    def ignores(self, event: Event, names: frozenset[str], characters: frozenset[str]) -> bool:
        """Whether the event would match the same rules with other values in those fields."""
        if (seen := view(event)) is None:
            return True
        return (self._by_kind.get(seen[0]) or self._index(seen[0])).ignores(names, characters)

    def _index(self, kind: Kind) -> Index:
        """Built when first needed, and shared by the kinds that have the same rules."""
        sources = frozenset(filter(kind.suits, self._sources))
        if sources not in self._by_sources:
            self._by_sources[sources] = Index(r for r in self.rules if r.source in sources)
        self._by_kind[kind] = self._by_sources[sources]
        return self._by_kind[kind]
