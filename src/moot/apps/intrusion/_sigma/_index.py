"""The matcher for the rules of one kind of event.

Each rule is filed under texts that it cannot match without. Those of one field go into one
Aho-Corasick automaton, so a field is read once however many rules there are, and a rule is decoded
and evaluated only when one of its texts was found. Logs repeat themselves, so answers are
remembered: for each short value, and for each combination of the values that rules ask about.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from moot._extras import needs_extra

from . import _model as m
from ._evaluate import Fields, Seen, Test, as_test

with needs_extra("logs"):
    from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

_REMEMBERED = 2048
_SHORT_VALUE, _SHORT_EVENT = 256, 2048
_WINDOW = 1 << 16
_FEW_FIELDS, _FEW_TEXTS = 32, 64
_QUICK_TO_BUILD = Implementation.ContiguousNFA
_Label = TypeVar("_Label")


class Index:
    def __init__(self, rules: Iterable[m.Rule]) -> None:
        self._rules = list(rules)
        self._tests: dict[tuple[int, frozenset[str]], Test] = {}
        self._answers: dict[object, tuple[m.Rule, ...]] = {}
        self._ignored: dict[frozenset[str], bool] = {}
        self._always: set[int] = set()
        self._asked: set[str] = set()
        self._finders: defaultdict[str, _Finder[int]] = defaultdict(_Finder)
        self._keywords: _Finder[str] = _Finder(sieve=True)
        self._woken_by_keyword: defaultdict[str, list[int]] = defaultdict(list)
        for position, rule in enumerate(self._rules):
            self._file(position, m.decode_plan(rule.plan))
        self._few = tuple(self._asked) if len(self._asked) <= _FEW_FIELDS else ()
        self._reads_whole = m.KEYWORDS in self._asked
        self.has_keywords = bool(self._keywords.texts) or self._reads_whole

    def _file(self, position: int, plan: m.Plan) -> None:
        self._asked.update(plan.fields)
        if plan.keywords:
            self._keywords.add(plan.keywords, plan.keywords)
        if not plan.needs:
            self._always.add(position)
        for field, texts in plan.needs.items():
            if field != m.KEYWORDS:
                self._finders[field].add(texts, [position] * len(texts))
                continue
            for text in texts:
                self._woken_by_keyword[text].append(position)

    def ignores(self, names: frozenset[str], characters: frozenset[str]) -> bool:
        """Whether no rule can turn on these fields, whose values are made of these characters."""
        if (known := self._ignored.get(names)) is None:
            keywords = (text.strip(m.EDGE) for text in self._keywords.texts)
            is_asked = self._reads_whole or not self._asked.isdisjoint(names)
            is_asked = is_asked or any(map(characters.issuperset, keywords))
            known = self._ignored[names] = not is_asked
        return known

    def match(self, fields: Fields, text: str, lacking: frozenset[str]) -> tuple[m.Rule, ...]:
        """`text` is where keywords are sought. `lacking` is as in `as_test`."""
        keywords = self._keywords.search(m.edged(text)) if self._keywords.texts else frozenset()
        if self._reads_whole:
            fields = {**fields, m.KEYWORDS: text}
        names = self._few or tuple(filter(self._asked.__contains__, fields))
        values = tuple(map(fields.get, names))
        question = names, values, keywords, lacking
        if (answer := self._answers.get(question)) is None:
            answer = self._evaluate(Seen(fields, keywords), names, lacking)
            if sum(map(len, filter(None, values))) <= _SHORT_EVENT:
                if len(self._answers) >= _REMEMBERED:
                    self._answers.clear()
                self._answers[question] = answer
        return answer

    def _evaluate(
        self, seen: Seen, names: Iterable[str], lacking: frozenset[str]
    ) -> tuple[m.Rule, ...]:
        candidates = self._always.union(*map(self._woken_by_keyword.__getitem__, seen.keywords))
        fields, finders = seen.fields, self._finders
        for field in names:
            if field in finders and field in fields:
                candidates |= finders[field].find(fields[field])
        matched = []
        for position in sorted(candidates):
            rule = self._rules[position]
            if (test := self._tests.get((position, lacking))) is None:
                unknown = lacking if rule.source.category else frozenset()
                test = as_test(m.decode_condition(rule.condition), unknown)
                self._tests[position, lacking] = test
            if test(seen):
                matched.append(rule)
        return tuple(matched)


class _Finder(Generic[_Label]):
    """Finds all the texts of one field in one pass, and gives their labels."""

    def __init__(self, *, sieve: bool = False) -> None:
        """`sieve` is for long values that seldom hold any of the texts."""
        self.texts: list[str] = []
        self._labels: list[_Label] = []
        self._wants_sieve = sieve
        self._sieve: BytesAhoCorasick | None = None
        self._automaton: BytesAhoCorasick | None = None
        self._known: dict[str, frozenset[_Label]] = {}

    def add(self, texts: Sequence[str], labels: Sequence[_Label]) -> None:
        self.texts += texts
        self._labels += labels

    def _build(self) -> BytesAhoCorasick:
        patterns = [*map(str.encode, self.texts)]
        # Only a search for matches that do not overlap can use SIMD, and only for few texts.
        if self._wants_sieve and len(patterns) <= _FEW_TEXTS:
            self._sieve = BytesAhoCorasick(patterns, MatchKind.LeftmostFirst, _QUICK_TO_BUILD)
        self._automaton = BytesAhoCorasick(patterns, implementation=_QUICK_TO_BUILD)
        return self._automaton

    def find(self, value: str) -> frozenset[_Label]:
        if (found := self._known.get(value)) is None:
            found = self.search(m.edged(value))
            if len(value) <= _SHORT_VALUE:
                if len(self._known) >= _REMEMBERED:
                    self._known.clear()
                self._known[value] = found
        return found

    def search(self, edged: str) -> frozenset[_Label]:
        search = (self._automaton or self._build()).find_matches_as_indexes
        text = edged.encode(errors="replace")
        if len(text) <= _WINDOW:
            if self._sieve and not self._sieve.find_matches_as_indexes(text):
                return frozenset()
            return frozenset([self._labels[hit[0]] for hit in search(text, True)])
        # In windows, or a long value would make a far longer list of hits.
        size = _WINDOW + 4 * max(map(len, self.texts))
        windows = (text[at : at + size] for at in range(0, len(text), _WINDOW))
        return frozenset(self._labels[hit[0]] for part in windows for hit in search(part, True))
