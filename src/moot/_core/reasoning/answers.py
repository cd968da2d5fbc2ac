"""Recording a person's answer, tied to exactly the question that was put."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from moot._core.board.session import Session
from moot._core.errors import BadInput
from moot._core.model.canonical import spell
from moot._core.model.receipt import Receipt, WriteReason, refusal
from moot._core.model.records import Ending, Place, Revoke, StoredJustification
from moot._core.reasoning.questions import (
    Answer,
    OpenQuestion,
    Question,
    Vote,
    asked,
    form_validator,
)
from moot._core.reasoning.vocabulary import QUESTION
from moot._core.state.draft import Draft, Write
from moot._core.state.view import View

DEADLINE = "deadline"
"""Who gives a fallback answer."""


async def answer(
    session: Session,
    question_id: str,
    choice: str,
    by: str,
    note: str,
    values: Mapping[str, Any] | None,
) -> Receipt:
    await session.replica.catch_up()
    if question_id not in session.replica.state.nodes:
        await session.replica.thaw()
    while True:
        view = session.replica.view()
        found = view.why(question_id).entry
        if found is not None and not found._node.is_a(QUESTION):
            raise BadInput(
                f"{question_id!r} is not a question. `moot questions` lists the open ones."
            )
        if found is None or not view.stands(question_id):
            return refusal(WriteReason.STALE_VERSION)
        question = asked(view, view._as_base(found._node, Question))
        if (
            question.fallback is not None
            and question.deadline
            and view.taken_at >= question.deadline
        ):
            await fall_back(session, question_id)
            return refusal(WriteReason.REJECTED)
        by = _as_known(by, (*question.to, *(voter for voter, _ in question.votes)))
        if question.to and by not in question.to:
            raise BadInput(f"This question is put to {', '.join(question.to)}, and not to {by}.")
        filled = _filled(question, values)
        chosen = (
            option(choice, question.options) if choice or question.options or filled is None else ""
        )
        if view.get(Answer, question_id):
            return refusal(WriteReason.REJECTED)
        vote = Vote(question=question_id, by=by, choice=chosen, note=note, values=filled)
        if receipt := await _record(session, view, question, vote):
            return receipt


async def fall_back(session: Session, question_id: str) -> None:
    """Record a question's fallback, unless it has been answered or no longer stands."""
    view = session.replica.view()
    if view.stands(question_id) and not view.get(Answer, question_id):
        question = asked(view, view._as_base(view._state.node(question_id), Question))
        vote = Vote(question=question_id, by=DEADLINE, choice=question.fallback or "")
        await _record(session, view, question, vote, final=True)


async def _record(
    session: Session, view: View, question: OpenQuestion, vote: Vote, *, final: bool = False
) -> Receipt | None:
    """Commit a vote, and the answer if that makes a quorum. None if the board has moved on."""
    others = [one for one in view.find(Vote, question=question.id) if one.value.by != vote.by]
    agreeing = [
        one for one in others if (one.value.choice, one.value.values) == (vote.choice, vote.values)
    ]
    agreeing = [] if final else agreeing
    fact = Answer(
        **dict(vote),
        text=question.text,
        rests_on=question.rests_on,
        voters=(*(one.value.by for one in agreeing), vote.by),
    )
    answer = Write.of(
        fact, vote.by, StoredJustification((question.id, *(one.id for one in agreeing)))
    )
    assert answer.key
    draft = Draft(
        vote.by, snapshot=view.position, writes=[answer], keys={answer.key: None}, alone=True
    )
    if question.quorum > 1 and not final:
        draft.regions.add(Vote.__rules__.name)
        if len(agreeing) + 1 < question.quorum:
            draft.writes = [Write.of(vote, vote.by, StoredJustification((question.id,)))]
        else:
            draft.ops += _revoking_votes(view, vote)
    draft.writes[0].place = Place.ORDERED  # So that it comes back if its question does.
    draft.keys.update({key: _live_id(view, key) for write in draft.writes if (key := write.key)})
    result = await session.commit_as_author(draft)
    return None if result.ending is Ending.STALE else result.receipts[0]


def _revoking_votes(view: View, vote: Vote) -> list[Revoke]:
    """The last vote is stored only as the answer. If that falls, no earlier one may count again."""
    slot = view._state.slot(Vote.__rules__.space, spell([vote.question, vote.by]))
    return [
        Revoke(version.node.id, tuple(one.commit.position for one in version.justifications))
        for version in (slot.stack if slot else ())
    ]


def _as_known(name: str, known: tuple[str, ...]) -> str:
    """A person must not count twice by changing the letter case or spacing of a name."""
    alike = (one for one in known if one.strip().casefold() == name.strip().casefold())
    return name if name in known else next(alike, name)


def _live_id(view: View, key: tuple[str, str]) -> str | None:
    node = view._state.live(*key)
    return node.id if node else None


def option(choice: str, options: tuple[str, ...]) -> str:
    """Match what a person typed to an option, letter case and outer spaces aside."""
    if not isinstance(choice, str) or not choice.strip():
        raise BadInput("An answer is text, and cannot be empty.")
    if not options or choice in options:
        return choice
    alike = {one for one in options if one.casefold() == choice.strip().casefold()}
    if len(alike) != 1:
        raise BadInput(f"{choice!r} is not one of the options: {', '.join(options)}.")
    return alike.pop()


def _filled(question: OpenQuestion, values: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Check the values of a form. Beside options they may be left out, as for a plain no."""
    if question.form is None:
        if values:
            raise BadInput("This question has no form, so its answer takes no values.")
        return None
    if values is None and question.options:
        return None
    filled: dict[str, Any] = to_jsonable_python({} if values is None else values)
    if problem := next(form_validator(question.form).iter_errors(filled), None):
        place = "".join(f"{part}: " for part in problem.instance_path)
        raise BadInput(f"The answer does not fit its form: {place}{problem.message:.300}")
    return filled
