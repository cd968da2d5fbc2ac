"""Telling a person why an answer or a decision was not recorded, in terms of what they saw."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from moot import Answer, Arbiter, Board, Conclusion, Entry, Fact, Outcome, Receipt, View, outcome
from moot._wire.entries import EntryBody, in_memory
from moot.types import Decision, Status

from .._problems import Refused

_MOST_CHANGES = 200
_LONGEST_VALUE = 300


async def refused_answer(board: Board, question_id: str, receipt: Receipt) -> Refused:
    """Say who answered first, or which of the question's grounds changed."""
    now = board.view()
    if answer := now.get(Answer, question_id):
        given = answer.value
        return _refusal(receipt, f"{given.by} has already answered “{given.choice}”.", [])
    changes = []
    if question := in_memory(now, question_id):
        then = await board.view_at(question.position)
        grounds = [why.id for depth, why, _ in then.why(question_id).walk() if depth]
        # The input comes first, since it is the cause of the rest.
        changes = _changes(then, now, reversed(grounds))
        if not changes:  # Something that its source found absent may have appeared.
            found = await board.diff(then.position, now.position)
            causes = [one.cause.id for one in found if one.before and one.before.id == question_id]
            changes = _changes(then, now, [*causes, question_id])
    return _refusal(receipt, "What the question was about has changed.", changes)


async def refused_decision(board: Board, about: str, seen: int | None, receipt: Receipt) -> Refused:
    """Say who decided first, or what has changed about the subject since a position."""
    now = board.view()
    if decisions := now.find(Decision, about=about):
        made = decisions[0].value
        return _refusal(receipt, f"{made.by} has already decided for “{made.verdict}”.", [])
    changes = [] if seen is None else _subject_changes(await board.view_at(seen), now, about)
    return _refusal(receipt, "The subject has changed since you saw it.", changes)


def _subject_changes(then: View, now: View, about: str) -> list[dict[str, str]]:
    """List the conclusions, supports and policies that differ between two views."""
    policies = (view.get(Arbiter) for view in (then, now))
    ids = [*_cited(outcome(then, about)), *_cited(outcome(now, about))]
    return _changes(then, now, [*ids, *(policy.id for policy in policies if policy)])


def _cited(found: Outcome) -> Iterator[str]:
    for side in found.sides:
        yield from side.supports
        yield from (entry.id for entry in side.conclusions)


def _refusal(receipt: Receipt, cause: str, changes: list[dict[str, str]]) -> Refused:
    detail = f"Nothing was recorded. {cause}"
    return Refused(
        409, receipt.reason.value, detail, changes=changes[:_MOST_CHANGES], changed=len(changes)
    )


def _changes(then: View, now: View, ids: Iterable[str]) -> list[dict[str, str]]:
    """Describe each entry that stands in only one view. A new version goes with the old one."""
    moved = (in_memory(now, id) for id in dict.fromkeys(ids) if then.stands(id) != now.stands(id))
    told: dict[str, str] = {}
    for entry in filter(None, moved):
        name = f"{entry.type.removeprefix('moot.')} “{EntryBody.of(entry).label}”"
        if now.stands(entry.id):
            how = "is back" if entry.position <= then.position else f"was added by {entry.author}"
            told.setdefault(entry.id, f"{name} {how}.")
        elif newer := _live_version(now, entry):
            told[newer.id] = f"{name}: {_differences(entry.data, newer.data)} ({newer.author})."
        elif entry.status is Status.REJECTED:
            told[entry.id] = f"{name} was {now.why(entry.id).reason}."
        else:
            told[entry.id] = f"{name} no longer holds."
    return [{"id": id, "text": text} for id, text in told.items()]


def _live_version(view: View, old: Entry[Fact]) -> Entry[Fact] | None:
    kind = view.types()[old.type]
    if kind.key is None:
        return None
    per_author = isinstance(old.value, Conclusion)
    key = [old.data.get(name) for name in kind.key]
    for entry in view.all(kind.cls):
        if [entry.data.get(name) for name in kind.key] == key and (
            not per_author or entry.author == old.author
        ):
            return entry
    return None


def _differences(before: dict[str, Any], after: dict[str, Any]) -> str:
    names = [name for name in before | after if before.get(name) != after.get(name)]
    parts = (f"{n} {_spelled(before.get(n))} became {_spelled(after.get(n))}" for n in names)
    return ", ".join(parts) or "posted again"


def _spelled(value: object) -> str:
    text = value if isinstance(value, str) and value else to_json(value).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
