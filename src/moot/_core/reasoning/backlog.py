"""What is waiting for a person or for a ruling, kept up to date at the cost of what has changed.

Every run ends by asking whether anything needs a person. Weighing every subject for that would make
each run as slow as the board is old. So the answer is kept with the state, and only the subjects
and questions that later commits have touched are looked at again.
"""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from heapq import heappop, heappush
from operator import attrgetter

from msgspec import json

from moot._core.model.canonical import spell
from moot._core.model.fact import ROOT
from moot._core.reasoning.arbiter import Resolution, conflict_id, outcome, suspended_until
from moot._core.reasoning.escalation import POLICY
from moot._core.reasoning.subjects import CONCLUSION, DECISION, RULING, subjects
from moot._core.reasoning.vocabulary import ANSWER, QUESTION
from moot._core.state.graph import HELD, Node
from moot._core.state.state import State
from moot._core.state.view import View

_position = attrgetter("position")


class Backlog:
    def __init__(self) -> None:
        self.position = 0
        self.questions: dict[str, Node] = {}
        """The questions that stand and have no answer."""
        self.deadlines: dict[str, float] = {}
        """When those of them that have a fallback get it."""
        self.conflicts: dict[str, str] = {}
        """The subjects that need a person, by the id of their conflict."""
        self.escalated: dict[str, str] = {}
        """The same the other way round."""
        self.unruled: dict[str, int] = {}
        """The conclusive subjects without a ruling, each with the position of its last change."""
        self.suspended: dict[str, None] = {}
        self._suspensions: list[tuple[datetime, str]] = []
        """A heap of the times at which those escalate. Some may have been settled since."""

    def advance(self, view: View) -> None:
        state, after = view._state, self.position
        changed: dict[str, None] = {}
        while self._suspensions and self._suspensions[0][0] <= view.taken_at:
            changed[heappop(self._suspensions)[1]] = None
        if view.position > after and state.region(CONCLUSION).nodes:
            index = subjects(state)
            if any(_touched(state, POLICY, after, view.position)):
                changed.update(dict.fromkeys(index.by_name))
            for region in (CONCLUSION, DECISION, RULING, ROOT):
                for node in _touched(state, region, after, view.position, new=region != ROOT):
                    changed.update(index.touching.get(node.id, {}))
        for about in changed:
            self._weigh(view, about)
        for node in _touched(state, QUESTION, after, view.position):
            self._check(view, node)
        for node in _touched(state, ANSWER, after, view.position):
            if node.slot and (question := state.nodes.get(json.decode(node.slot.key))):
                self._check(view, question)
        self.position = view.position

    def _weigh(self, view: View, about: str) -> None:
        found, at = outcome(view, about), view.position
        self.conflicts.pop(self.escalated.pop(about, ""), None)
        self.unruled.pop(about, None)
        self.suspended.pop(about, None)
        rulings = subjects(view._state).by_name[about].rulings.values()
        if found.needs_human:
            self.escalated[about] = conflict_id(found)
            self.conflicts[self.escalated[about]] = about
        elif found.reason is Resolution.SUSPENDED:
            self.suspended[about] = None
            if until := suspended_until(view, found):
                heappush(self._suspensions, (until, about))
        elif found.verdict and not any(node.status_at(at) in HELD for node in rulings):
            self.unruled[about] = at

    def _check(self, view: View, question: Node) -> None:
        slot = view._state.slot(ANSWER, spell(question.id))
        if question.status_at(view.position) in HELD and not (
            slot and slot.current_at(view.position)
        ):
            self.questions[question.id] = question
            value = json.decode(question.raw)
            if value.get("deadline") and value.get("fallback") is not None:
                self.deadlines[question.id] = datetime.fromisoformat(value["deadline"]).timestamp()
        else:
            self.questions.pop(question.id, None)
            self.deadlines.pop(question.id, None)


def _touched(state: State, name: str, after: int, at: int, *, new: bool = True) -> Iterator[Node]:
    region = state.region(name)
    if region.changed > after:
        if new:
            nodes = region.nodes
            yield from nodes[
                bisect_right(nodes, after, key=_position) : bisect_right(nodes, at, key=_position)
            ]
        updates = region.updates
        start, end = (bisect_right(updates, one, key=_position) for one in (after, at))
        yield from (update.node for update in updates[start:end] if after)


def backlog(view: View) -> Backlog:
    """Return the backlog as of a view. Hold `state.indexing` while using it from a thread."""
    state = view._state
    with state.indexing:
        kept: Backlog = state.caches.get(Backlog) or state.caches.setdefault(Backlog, Backlog())
        found = kept if kept.position <= view.position else Backlog()
        found.advance(View(state, view.position, view._classes, view._now))
    return found
