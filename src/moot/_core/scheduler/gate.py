"""The write gate, which keeps out a source's empty, slight and repetitive output."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec import json

from moot._core.model.receipt import WriteReason
from moot._core.sources.limits import check_positive
from moot._core.state.draft import Write
from moot._core.state.graph import LIVE, Node
from moot._core.state.state import State

# Chinese and Japanese have no spaces, so there each pair of characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORDS = re.compile(f"(?=([{_UNSPACED}]{{2}}))|([^\\W{_UNSPACED}]+)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Gate:
    """Refuses a new fact whose text is blank, an exact repeat, and `Evidence` of low weight.

    A repeat is a fact with text, of which every field equals that of a live entry.
    """

    weight: float = 0.3
    novelty: float = 0.0
    """If set, also the least share of its words that the most similar live entry must lack."""
    text_fields: tuple[str, ...] = ("text", "summary")
    weight_field: str | None = None
    """If set, `weight` also applies to this field of any fact that has it."""

    def __post_init__(self) -> None:
        check_positive(self, "weight", "novelty", zero=True)


@dataclass(slots=True)
class _Texts:
    """The entries of one region, by their values and by their words."""

    seq: int = 0
    horizon: int = 0
    by_value: defaultdict[bytes, list[str]] = field(default_factory=lambda: defaultdict(list))
    by_word: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


class GateKeeper:
    """Applies a gate as commits are validated, so that writes made together are compared too."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._regions: dict[str, _Texts] = {}

    def __call__(
        self, state: State, write: Write, before: Iterable[Write]
    ) -> tuple[WriteReason, str | None] | None:
        rules, gate = write.fact.__rules__, self._gate
        weight = vars(write.fact).get("weight" if rules.weighed else gate.weight_field or "")
        if isinstance(weight, int | float) and weight < gate.weight:
            return WriteReason.LOW_WEIGHT, None
        text = self._text(vars(write.fact))
        if text is None or rules.personal or rules.effect:
            return None
        if not text.strip():
            return WriteReason.REJECTED, None
        texts = self._texts(state, write.kind.name)
        alike = [one for one in before if one.kind.name == write.kind.name]
        if not write.key:
            equal = (one.id for one in alike if one.raw == write.raw)
            stored = (
                id for id in texts.by_value.get(write.raw, ()) if _counts(state.nodes[id], write)
            )
            if original := next(equal, None) or next(stored, None):
                return WriteReason.LOW_NOVELTY, original
        if not gate.novelty:
            return None
        words = _words(text)
        others = (one for one in alike if not write.key or one.key != write.key)
        siblings = (_words(self._text(vars(one.fact)) or "") for one in others)
        repeats = any(self._is_close(len(words - other), words) for other in siblings)
        return (
            (WriteReason.LOW_NOVELTY, None)
            if repeats or self._on_board(state, write, words)
            else None
        )

    def _text(self, values: dict[str, object]) -> str | None:
        texts = [
            text for name in self._gate.text_fields if isinstance(text := values.get(name), str)
        ]
        return " ".join(texts) if texts else None

    def _is_close(self, new: int, words: set[str]) -> bool:
        return new / len(words) < self._gate.novelty

    def _on_board(self, state: State, write: Write, words: set[str]) -> bool:
        by_word = self._texts(state, write.kind.name).by_word
        postings = sorted((by_word.get(word, set()) for word in words), key=len)
        # An entry that lacks all the rarest words lacks too many to be close.
        rarest = postings[: int(self._gate.novelty * len(words)) + 1]
        return any(
            _counts(state.nodes[entry_id], write)
            and self._is_close(sum(entry_id not in ids for ids in postings), words)
            for entry_id in set().union(*rarest)
        )

    def _texts(self, state: State, region: str) -> _Texts:
        known = self._regions.get(region)
        if known is None or known.horizon != state.horizon:
            known = self._regions[region] = _Texts(horizon=state.horizon)
        nodes = state.region(region).nodes
        for node in nodes[bisect_right(nodes, known.seq, key=attrgetter("seq")) :]:
            if node.kind.name == region:
                known.by_value[node.raw].append(node.id)
            for word in (
                _words(self._text(json.decode(node.raw)) or "") if self._gate.novelty else ()
            ):
                known.by_word[word].add(node.id)
        known.seq = state.seq
        return known


def _counts(node: Node, write: Write) -> bool:
    replaced = write.key and node.slot and node.slot.key == write.key[1]
    return node.status is LIVE and not node.closed and not replaced


def _words(text: str) -> set[str]:
    return {pair or word for pair, word in _WORDS.findall(text.casefold())} or {text.strip()}
