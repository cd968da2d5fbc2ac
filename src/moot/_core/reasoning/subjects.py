"""An index of all that has ever been said about each subject, standing or not.

It reads stored JSON, so that a user's subclass which no longer fits its values cannot stop it.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from msgspec import json

from moot._core.state.graph import Node
from moot._core.state.state import State

CONCLUSION, DECISION, RULING = "moot.Conclusion", "moot.Decision", "moot.Ruling"

_SEPARATORS = re.compile(r"[\W_]+")


def folded(verdict: str) -> str:
    """Spell a verdict without letter case or separators, which red lines ignore."""
    return _SEPARATORS.sub("", verdict.casefold()) or verdict


@dataclass(slots=True)
class Subject:
    by_verdict: dict[str, list[Node]] = field(default_factory=dict)
    """Its conclusions, oldest first, by their folded verdict."""
    decisions: list[Node] = field(default_factory=list)
    rulings: dict[bytes, Node] = field(default_factory=dict)
    """The last ruling with each value."""
    keys: dict[str, None] = field(default_factory=dict)
    """The key of each author's conclusion."""
    stayed_weak: tuple[int, bool] = (0, False)
    """A position, and whether a suspension had passed its deadline before a commit up to there."""


_NOTHING = Subject()


class Subjects:
    def __init__(self) -> None:
        self.by_name: dict[str, Subject] = {}
        self.touching: dict[str, dict[str, None]] = {}
        """For each entry, the subjects that it is about or is cited for."""
        self._covered = dict.fromkeys((CONCLUSION, DECISION, RULING), 0)

    def _extend(self, state: State) -> None:
        for region, covered in self._covered.items():
            for node in state.region(region).nodes[covered:]:
                self._add(region, node, json.decode(node.raw))
                self._covered[region] += 1

    def _add(self, region: str, node: Node, value: dict[str, Any]) -> None:
        subject = self.by_name.setdefault(value["about"], Subject())
        for entry_id in (node.id, *value.get("supports", ())):
            self.touching.setdefault(entry_id, {})[value["about"]] = None
        if region == DECISION:
            subject.decisions.append(node)
        elif region == RULING:
            subject.rulings[node.raw] = node
        elif node.slot:
            subject.by_verdict.setdefault(folded(value["verdict"]), []).append(node)
            subject.keys[node.slot.key] = None


def subjects(state: State) -> Subjects:
    with state.indexing:
        index: Subjects = state.caches.setdefault(Subjects, Subjects())
        index._extend(state)
    return index


def subject(state: State, about: str) -> Subject:
    return subjects(state).by_name.get(about, _NOTHING)
