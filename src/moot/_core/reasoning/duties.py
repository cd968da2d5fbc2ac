"""What reasoning does during a run: answering at deadlines, and ruling on settled subjects."""

from collections.abc import Iterable, Sequence

from msgspec import json

from moot._core.board.session import Session
from moot._core.model.records import Follow
from moot._core.reasoning import answers, decisions
from moot._core.reasoning.arbiter import deadline_history
from moot._core.reasoning.backlog import Backlog, backlog
from moot._core.reasoning.escalation import POLICY, alarms
from moot._core.reasoning.subjects import CONCLUSION, DECISION, RULING, folded, subject, subjects
from moot._core.reasoning.vocabulary import ANSWER, QUESTION, Hypothesis
from moot._core.scheduler.archive import is_state
from moot._core.scheduler.duties import Duty, Workload
from moot._core.scheduler.flow import Upstream
from moot._core.state import reads
from moot._core.state.graph import HELD, Node
from moot._core.state.state import State
from moot._core.state.view import View


class ReasoningDuties:
    def __init__(self, session: Session, workload: Workload, since: int) -> None:
        self._session, self._replica, self._workload = session, session.replica, workload
        self._since = since
        self._rules = workload.watches(RULING)
        self._writing = False
        self._asked = (0, 0)
        self._first: tuple[float, str] | None = None
        self._stuck: set[str] = set()
        self._held: dict[str, int] = {}
        """Subjects whose rulings wait for that stuck work, as of their last change."""

    def next(self) -> Duty | None:
        regions = self._replica.state.regions
        if QUESTION in regions and self.delay() == 0 and self._first:
            return answers.fall_back(self._session, self._first[1])
        if self._rules and CONCLUSION in regions and (due := self._due_for_ruling()):
            self._writing = True
            return self._rule(due)
        return None

    def delay(self) -> float | None:
        state = self._replica.state
        marks = (state.region(QUESTION).changed, state.region(ANSWER).changed)
        if marks != self._asked:
            self._asked = marks
            due = ((at, id) for id, at in self._backlog().deadlines.items())
            self._first = min(due, default=None)
        return max(round(self._first[0] - self._replica.now() / 1e6, 6), 0) if self._first else None

    def _backlog(self) -> Backlog:
        return backlog(self._replica.view())

    # Rulings.

    def _due_for_ruling(self) -> list[str]:
        if not self._workload.is_idle((CONCLUSION,)):
            return []
        return self._free_subjects()

    def _free_subjects(self) -> list[str]:
        """Return the subjects that lack a ruling and share no input with work that is stuck."""
        unruled, state = self._backlog().unruled, self._replica.state
        if not unruled:
            return []
        stuck = self._workload.stuck((CONCLUSION,))
        stuck.update(
            node.id for node in self._open_questions(self._workload.leading_to((CONCLUSION,)))
        )
        if stuck != self._stuck:
            self._stuck, self._held = stuck, {}
        free = [about for about, changed in unruled.items() if self._held.get(about) != changed]
        if stuck and free:
            inputs = _ancestors(state, map(state.node, stuck))
            for about in free:
                current = (state.current(CONCLUSION, key) for key in subject(state, about).keys)
                if not inputs.isdisjoint(
                    _ancestors(state, filter(None, current), self._replica.view())
                ):
                    self._held[about] = unruled[about]
        return [about for about in free if self._held.get(about) != unruled[about]]

    async def _rule(self, due: list[str]) -> None:
        try:
            last = self._replica.state.region(CONCLUSION).nodes[-1].commit
            round = last.round if last.position > self._since else 0
            if draft := decisions.rulings(self._replica.view(), due, round):
                await self._session.commit(draft)
        finally:
            self._writing = False

    # What the scheduler asks.

    def owes(self, upstream: Upstream, *, now: bool) -> bool:
        if not self._rules or RULING not in upstream.regions:
            return False
        return self._writing or bool(self._due_for_ruling() if now else self._free_subjects())

    def awaits_person(self, upstream: Upstream, among: Sequence[Node] | None = None) -> bool:
        if any(among is None or node in among for node in self._open_questions(upstream)):
            return True
        if RULING not in upstream.regions:
            return False
        found = self._backlog()
        if among is None:
            return bool(found.conflicts or self._held.keys() & found.unruled.keys())
        touching = subjects(self._replica.state).touching
        concluded = (
            about for node in among if node.is_a(CONCLUSION) for about in touching[node.id]
        )
        return any(
            about in found.escalated or (self._rules and about in found.unruled)
            for about in concluded
        )

    def _open_questions(self, upstream: Upstream) -> list[Node]:
        """Return those whose answer could wake one of some sources, or let it carry on."""
        if QUESTION not in self._replica.state.regions:
            return []
        return [
            node
            for node in self._backlog().questions.values()
            if ANSWER in upstream.regions
            or (node.commit.author in upstream.sources and _is_awaited(node))
        ]

    def needs_person(self) -> bool:
        found = self._backlog()
        return bool(found.questions or found.conflicts)

    @staticmethod
    def check_retraction(state: State, node: Node) -> None:
        if node.is_a(CONCLUSION) and node.status in HELD:
            value = json.decode(node.raw)
            crossed = alarms(state, subject(state, value["about"]), state.position)
            if any(
                folded(json.decode(one.raw)["verdict"]) == folded(value["verdict"])
                for one in crossed
            ):
                raise PermissionError(
                    "A red-line conclusion has gone to a human, who alone can close it. To "
                    "disagree, post another conclusion about the same subject."
                )

    @staticmethod
    def needed(state: State, nodes: Sequence[Node]) -> set[str]:
        """Keep what escalations are derived from, and the evidence that verdicts are weighed by."""
        kept = {node.id for name in (POLICY, DECISION) for node in state.region(name).nodes}
        for one in subjects(state).by_name.values():
            kept.update(some[-1].id for some in one.by_verdict.values())
            kept.update(node.id for node in deadline_history(state, one))
            kept.update(
                node.id for node in (*alarms(state, one, state.position), *one.rulings.values())
            )
        for node in filter(is_state, nodes):
            kept.update(
                one.because[0].id
                for one in node.justifications
                if one.support and not one.cancelled
            )
        for node in state.region(Hypothesis.__rules__.name).nodes:
            for raw in (node.raw, *(raw for _, raw in (node.merged.links if node.merged else ()))):
                kept.update(json.decode(raw).get("refutes", ()))
        return kept


def _is_awaited(question: Node) -> bool:
    sets = (
        one.activation.reads for one in question.justifications if one.activation and one.holds()
    )
    return any(read.follow is Follow.ARRIVAL for one in sets if one for read in one.reads)


def _ancestors(state: State, start: Iterable[Node], view: View | None = None) -> set[Node]:
    """Return all that led to some entries, and with a view also what was read on the way."""
    found = set(start)
    stack = list(found)
    while stack:
        node = stack.pop()
        read = (id for lookup in view.why(node.id).reads for id in lookup.entries) if view else ()
        stack += (fresh := set(map(state.node, read)) - found)
        found |= fresh
        for justification in node.justifications:
            if not justification.cancelled:
                fresh = set(reads.parents(state, justification)) - found
                found |= fresh
                stack += fresh
    return found
