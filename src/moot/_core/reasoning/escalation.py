"""Red lines, which only a person can close.

An escalation is never stored, so there is nothing for a source to retract. It is derived from the
history of a subject: a conclusion was held while some policy called its verdict a red line. That
stays true when the conclusion is replaced or loses its grounds, and when the policy changes. It
ends when a person decides the subject, or makes the retraction that brings the conclusion down.
"""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import json

from moot._core.reasoning.subjects import Subject, folded
from moot._core.state.graph import HELD, REJECTED, REPLACED, Node
from moot._core.state.state import State

POLICY = "moot.Arbiter"
RED_LINES = ("data_exfiltration_confirmed", "ransomware_detected")


def last_decision(subject: Subject, at: int) -> Node | None:
    """Return the newest decision that nobody has retracted. It may have lost its grounds."""
    made = (node for node in reversed(subject.decisions) if node.position <= at)
    return next((node for node in made if node.status_at(at) is not REJECTED), None)


def alarms(state: State, subject: Subject, at: int) -> Iterator[Node]:
    """Yield, for each red line that awaits a person, the last conclusion that crossed it."""
    policies = [node for node in state.region(POLICY).nodes if node.position <= at]
    ever = _red_lines(None).union(*(_red_lines(node.raw) for node in policies))
    decision = last_decision(subject, at)
    decided = decision.position if decision else 0
    for verdict in sorted(ever.intersection(subject.by_verdict)):
        for node in reversed(subject.by_verdict[verdict]):
            if node.position > at:
                continue
            ended = _ended(node, at)
            # One that was down at the decision, and has come back since, is a new alarm.
            if node.position < decided and (ended <= decided or node.status_at(decided) in HELD):
                break
            if not _closed_by_person(node, ended, at) and _was_red(policies, verdict, node, ended):
                yield node
                break


@lru_cache(64)
def _red_lines(policy: bytes | None) -> frozenset[str]:
    return frozenset(map(folded, json.decode(policy or b"{}").get("red_lines", RED_LINES)))


def _ended(node: Node, at: int) -> int:
    """Return the position since which an entry has not been held, or one past `at` if it is."""
    ended = at + 1
    for change in reversed(node.changes):
        if change.position <= at:
            if change.status in HELD:
                break
            ended = change.position
    return ended


def _closed_by_person(node: Node, ended: int, at: int) -> bool:
    since = (change for change in node.changes if ended <= change.position <= at)
    return any(change.commit.by_person and change.status is not REPLACED for change in since)


def _was_red(policies: list[Node], verdict: str, node: Node, ended: int) -> bool:
    changes = (one.position for policy in policies for one in (policy, *policy.changes))
    for position in {node.position, *(one for one in changes if node.position < one < ended)}:
        in_force = next((one.raw for one in policies if one.status_at(position) in HELD), None)
        if verdict in _red_lines(in_force):
            return True
    return False
