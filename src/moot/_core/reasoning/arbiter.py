"""Conflicts between conclusions. They are derived from the board, so all readers agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile
from typing import Literal

from msgspec import json
from pydantic import Field

from moot._core.model.canonical import make_id, moment, spell
from moot._core.model.fact import PUBLIC, Fact
from moot._core.reasoning.escalation import POLICY, RED_LINES, alarms, last_decision
from moot._core.reasoning.hypotheses import standing
from moot._core.reasoning.subjects import CONCLUSION, DECISION, Subject, folded, subject, subjects
from moot._core.reasoning.vocabulary import UNKNOWN, Conclusion, Confidence, Texts
from moot._core.state.entry import Entry
from moot._core.state.graph import HELD, LIVE, OUTDATED, CommitInfo, Node
from moot._core.state.state import State
from moot._core.state.view import View

CONFLICT = "conflict-"


class Arbiter(Fact, key=(), name="moot.Arbiter"):
    """The policy for settling conflicts. Post one to change the default."""

    by: Literal["supports", "weight", "confidence"] = "supports"
    lead: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The margin that a winner needs: by default 3 supports, or a weight of 1."""
    factor: float = Field(default=2, ge=1, allow_inf_nan=False)
    red_lines: Texts = RED_LINES
    """Verdicts that always go to a human, whatever their letter case and separators."""
    suspend_below: float = Field(default=0, ge=0, allow_inf_nan=False)
    """While every side scores less than this, the conflict is suspended."""
    patience: float = Field(default=3600, ge=0, le=1e9)
    """Seconds after which a suspended conflict is escalated."""
    judge: str | None = None
    """Your own policy: the author whose conclusion settles a conflict, if it came last."""

    def _topic(self) -> str:
        return "arbiter"


class Decision(Fact, name="moot.Decision"):
    """A human's verdict on a subject. If its grounds change, the subject goes back to a human."""

    about: str
    verdict: str
    by: str
    note: str = ""

    def _topic(self) -> str:
        return f"decision:{self.about}"


class Resolution(StrEnum):
    """How a subject came to its outcome."""

    NO_CONCLUSION = "no_conclusion"
    UNOPPOSED = "unopposed"
    ARBITRATED = "arbitrated"
    DECIDED = "decided"
    KEPT_BOTH = "kept_both"
    SUSPENDED = "suspended"
    ESCALATED = "escalated"


class Ruling(Fact, name="moot.Ruling"):
    """A conclusive outcome, posted for sources that watch for one. It falls with its grounds."""

    about: str
    verdict: str
    reason: Resolution


Arbiter.__rules__.blind = True
Ruling.__rules__.derived_from = (CONCLUSION, DECISION, POLICY)
PUBLIC.update((POLICY, DECISION))
for _kind in (Decision, Ruling):
    _kind.__rules__.reserved = _kind.__rules__.pinned = True


class OutcomeStatus(StrEnum):
    """Whether a subject has a verdict."""

    CONCLUSIVE = "conclusive"
    INCONCLUSIVE = "inconclusive"
    NO_CONCLUSION = "no_conclusion"


@dataclass(frozen=True, slots=True)
class Side:
    """All that speaks for one verdict."""

    verdict: str
    conclusions: tuple[Entry[Conclusion], ...]
    supports: tuple[str, ...]
    """The distinct supports that still stand."""
    score: float
    confidence: Confidence
    mark: Literal["overruled", "doubtful"] | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the board holds about one subject."""

    status: OutcomeStatus
    verdict: str | None
    """None unless conclusive."""
    rivals: tuple[str, ...]
    """The verdicts that are or were in dispute, strongest first."""
    needs_human: bool
    reason: Resolution
    about: str = ""
    explanation: str = ""
    sides: tuple[Side, ...] = ()
    undisputed: tuple[str, ...] = ()
    """The supports that every side cites."""


def outcome(view: View, about: str) -> Outcome:
    """Say what the board holds about a subject."""
    state, at, policy = view._state, view.position, _policy(view)
    known = subject(state, about)
    conclusions = _conclusions(view, about)
    view.find(Decision, about=about)  # So that a turn's result follows a decision.
    crossed = [view._as_base(node, Conclusion) for node in alarms(state, known, at)]
    held = {entry.id for entry in conclusions}
    sides = _sides(view, policy, conclusions + [one for one in crossed if one.id not in held])
    in_flux, standing_sides = is_in_flux(view, about), sides
    decided = last_decision(known, at)
    if not in_flux and decided and not _undone_by_person(decided, at):
        # Withdrawing the conclusions behind a decision takes away neither the subject nor the
        # verdict that the person chose.
        chosen = folded(view._as_base(decided, Decision).value.verdict)
        present = {folded(side.verdict) for side in sides}
        past = [
            view._as_base(node, Conclusion)
            for verdict, some in list(known.by_verdict.items())
            if not present or (verdict == chosen and verdict not in present)
            for node in [one for one in some if one.position <= at][-1:]
        ]
        sides = _sides(view, policy, [*(e for side in sides for e in side.conclusions), *past])
    if not sides and not in_flux:
        none = (OutcomeStatus.NO_CONCLUSION, None, (), False, Resolution.NO_CONCLUSION)
        return Outcome(*none, about, "Nobody has concluded anything.")
    if crossed:
        reason, verdict = Resolution.ESCALATED, ""
        why = f"{crossed[0].value.verdict} is a red line, so a human must decide."
    elif in_flux:
        reason, verdict, why = Resolution.SUSPENDED, "", "Its grounds are being worked out again."
    elif decided:
        reason, verdict, why = _decided(view._as_base(decided, Decision))
        weighed = _weigh(policy, standing_sides or sides, view.taken_at)
        if not verdict and weighed[0] is Resolution.KEPT_BOTH:
            reason = Resolution.KEPT_BOTH
    elif _stayed_weak(view, known, about):
        reason, verdict, why = Resolution.ESCALATED, "", "Every side stayed weak past the deadline."
    else:
        reason, verdict, why = _weigh(policy, sides, view.taken_at)
    doubted = reason is Resolution.ARBITRATED and policy.by == "confidence"
    shared = (
        [id for id in sides[0].supports if all(id in s.supports for s in sides)] if sides else []
    )
    return Outcome(
        OutcomeStatus.CONCLUSIVE if verdict else OutcomeStatus.INCONCLUSIVE,
        verdict or None,
        () if reason is Resolution.UNOPPOSED else tuple(side.verdict for side in sides),
        reason in (Resolution.KEPT_BOTH, Resolution.ESCALATED),
        reason,
        about,
        why,
        tuple(
            replace(side, mark="doubtful" if doubted else "overruled")
            if verdict not in ("", side.verdict)
            else side
            for side in sides
        ),
        tuple(shared),
    )


def outcomes(view: View) -> list[Outcome]:
    """Return the outcome of every subject that has a conclusion, or an escalation that is open."""
    view.count(Conclusion)  # So that a turn's result follows new subjects.
    found = (outcome(view, about) for about in list(subjects(view._state).by_name))
    return [one for one in found if one.status is not OutcomeStatus.NO_CONCLUSION]


def conflict_id(found: Outcome) -> str:
    """Name the state of a subject. It changes whenever a conclusion or a support does."""
    conclusions = [entry for side in found.sides for entry in side.conclusions]
    supports = dict.fromkeys(id for side in found.sides for id in side.supports)
    names = [*(entry.id for entry in conclusions), *supports]
    for entry in conclusions:
        cited = (one.because[0] for one in entry._node.justifications if one.support)
        for node in dict.fromkeys((entry._node, *(one for one in cited if one.id in supports))):
            names += _later_triggers(node, entry._at)
    return CONFLICT + make_id(" ".join(names))


def _later_triggers(node: Node, at: int) -> tuple[str, ...]:
    """Return the triggers for which an entry came back equal, if they are not its first ones.

    It reads the same, but it is then about something that a person may not have seen.
    """
    returns = (one.position for one in node.changes if one.status is LIVE and one.position <= at)
    since = max(returns, default=0)
    made = [one for one in node.justifications if one.commit.position <= since]
    held = next((one for one in made if not 0 < one.cancelled <= since), None)
    if not (held and held.activation and made[0].activation):
        return ()
    return (
        () if held.activation.triggers == made[0].activation.triggers else held.activation.triggers
    )


def is_in_flux(view: View, about: str) -> bool:
    """Say whether one of a subject's conclusions, or one of their supports, is outdated."""
    state, at = view._state, view.position
    if not state.outdated and at >= state.revised:
        return False
    slots = filter(None, (state.slot(CONCLUSION, key) for key in list(subject(state, about).keys)))
    current = list(filter(None, (slot.current_at(at) for slot in slots)))
    cited = (
        one.because[0]
        for node in current
        for one in node.justifications
        if one.support and not one.cancelled
    )
    return any(node.status_at(at) is OUTDATED for node in (*current, *cited))


def _policy(view: View) -> Arbiter:
    stored = view._get(view._open(Arbiter), spell(()))
    return view._as_base(stored, Arbiter).value if stored else Arbiter()


def _conclusions(view: View, about: str) -> list[Entry[Conclusion]]:
    nodes = view._find(Conclusion, view._open(Conclusion), {"about": about})
    return [view._as_base(node, Conclusion) for node in nodes]


def _undone_by_person(decision: Node, at: int) -> bool:
    falls = takewhile(
        lambda c: c.status not in HELD, (c for c in reversed(decision.changes) if c.position <= at)
    )
    return any(change.commit.by_person for change in falls)


def _decided(entry: Entry[Decision]) -> tuple[Resolution, str, str]:
    decision = entry.value
    if entry.status in HELD:
        return Resolution.DECIDED, decision.verdict, f"{decision.by} decided."
    why = f"{decision.by} decided {decision.verdict}, and the grounds have changed since."
    return Resolution.ESCALATED, "", why


def deadline_history(state: State, known: Subject) -> list[Node]:
    """Return the entries that show whether a subject was ever suspended past its deadline."""
    policies = (json.decode(node.raw) for node in state.region(POLICY).nodes)
    if len(known.by_verdict) < 2 or not any(one.get("suspend_below") for one in policies):
        return []
    nodes = [node for some in list(known.by_verdict.values()) for node in some]
    return nodes + [one.because[0] for node in nodes for one in node.justifications if one.support]


def _stayed_weak(view: View, known: Subject, about: str) -> bool:
    """Say whether a suspended conflict ever passed its deadline, with no person acting since."""
    state = view._state
    at, answer = known.stayed_weak if known.stayed_weak[0] <= view.position else (0, False)
    if at >= max(state.revised, state.region(CONCLUSION).changed, state.region(POLICY).changed):
        return answer
    if not (nodes := deadline_history(state, known)):
        return False
    commits: dict[int, CommitInfo] = {
        one.commit.position: one.commit
        for node in (*nodes, *state.region(POLICY).nodes)
        for one in (node, *node.changes)
    }
    for position in sorted((one for one in commits if at < one <= view.position), reverse=True):
        commit = commits[position]
        if commit.by_person or _was_overdue(view, about, commit):
            answer = not commit.by_person
            break
    known.stayed_weak = max(known.stayed_weak, (view.position, answer))
    return answer


def _was_overdue(view: View, about: str, commit: CommitInfo) -> bool:
    """Say whether a subject was past its deadline just before a commit."""
    before = View(view._state, commit.position - 1, view._classes, commit.at)
    held = (n for n in view._state.region(POLICY).nodes if n.status_at(before.position) in HELD)
    policy = next((before._as_base(node, Arbiter).value for node in held), Arbiter())
    sides = _sides(before, policy, _conclusions(before, about))
    return bool(sides) and _weigh(policy, sides, moment(commit.at))[0] is Resolution.ESCALATED


def _sides(view: View, policy: Arbiter, conclusions: list[Entry[Conclusion]]) -> list[Side]:
    by_verdict: dict[str, list[Entry[Conclusion]]] = {}
    for entry in conclusions:
        by_verdict.setdefault(entry.value.verdict, []).append(entry)
    if len(by_verdict) > 1:
        by_verdict.pop(UNKNOWN, None)
    sides = []
    for verdict, entries in by_verdict.items():
        supports = standing(view, (id for entry in entries for id in entry.value.supports))
        confidence = max(entry.value.confidence for entry in entries)
        score: float = len(supports)
        if policy.by == "weight":
            score = round(sum(_weight(view, entry_id) for entry_id in supports), 9)
        elif policy.by == "confidence":
            score = list(Confidence).index(confidence)
        sides.append(Side(verdict, tuple(entries), supports, score, confidence))
    return sorted(sides, key=lambda side: (-side.score, side.verdict))


def _weight(view: View, entry_id: str) -> float:
    node = view._state.nodes.get(entry_id)
    weight = Entry(node, view.position, Fact).data.get("weight") if node and node.raw else None
    return weight if isinstance(weight, int | float) else 1.0


def suspended_until(view: View, found: Outcome) -> datetime | None:
    """Return when time alone ends a suspension. None if it waits for a redo instead."""
    if is_in_flux(view, found.about) or len(found.sides) < 2:
        return None
    return _deadline(_policy(view), found.sides)


def _deadline(policy: Arbiter, sides: Sequence[Side]) -> datetime:
    began = sorted(min(entry.posted_at for entry in side.conclusions) for side in sides)[1]
    return began + timedelta(seconds=policy.patience)


def _weigh(policy: Arbiter, sides: list[Side], now: datetime) -> tuple[Resolution, str, str]:
    """Return the resolution, the winning verdict if there is one, and a sentence to explain."""
    if len(sides) == 1:
        return Resolution.UNOPPOSED, sides[0].verdict, "No other verdict has been put forward."
    if policy.judge:
        last = max((entry for side in sides for entry in side.conclusions), key=lambda e: e.seq)
        if last.author == policy.judge:
            return Resolution.ARBITRATED, last.value.verdict, f"{policy.judge} judged."
        return Resolution.KEPT_BOTH, "", f"{policy.judge} has not judged these conclusions."
    top, other = sides[:2]
    tally = " against ".join(
        f"{side.verdict} ({side.confidence if policy.by == 'confidence' else f'{side.score:g}'})"
        for side in sides
    )
    tally = f"By {policy.by}, {tally}"
    if top.score < policy.suspend_below:
        if now < _deadline(policy, sides):
            return Resolution.SUSPENDED, "", f"{tally}: every side is still weak."
        return Resolution.ESCALATED, "", f"{tally}: every side stayed weak past the deadline."
    if policy.by == "confidence":
        wins, rule = top.score > other.score, "the higher confidence"
    else:
        lead = policy.lead or (3 if policy.by == "supports" else 1)
        wins = (
            round(top.score - other.score, 9) >= lead and top.score >= policy.factor * other.score
        )
        rule = f"a lead of {lead:g} and a factor of {policy.factor:g}"
    if wins:
        return Resolution.ARBITRATED, top.verdict, f"{tally}: {top.verdict} has {rule}."
    return Resolution.KEPT_BOTH, "", f"{tally}: a winner needs {rule}."
