"""Outcomes, hypotheses and the timeline, and what only a human may say."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from moot import (
    Confidence,
    Outcome,
    Receipt,
    TimelineEvent,
    View,
    hypotheses,
    outcome,
    outcomes,
    questions,
)
from moot._wire.entries import EntryBody, VoteBody, in_memory, votes_on
from moot._wire.facts import form_values, parse
from moot.types import (
    Assessment,
    Decision,
    HypothesisState,
    OpenQuestion,
    OutcomeStatus,
    Resolution,
    Side,
)

from .._access import Role
from .context import BOARD, LARGEST, Body, Caller, Limit, Offset, OpenBoard, Snapshot, needs
from .refusals import refused_answer, refused_decision
from .shapes import Cited, Counted, brief, sliced

router = APIRouter(prefix=BOARD, tags=["reasoning"])


class SideBody(BaseModel, title="Side"):
    verdict: str
    score: float
    confidence: Confidence
    mark: Literal["overruled", "doubtful"] | None
    conclusions: list[EntryBody]
    supports: Cited

    @classmethod
    def of(cls, view: View, side: Side) -> Self:
        return cls(
            verdict=side.verdict,
            score=side.score,
            confidence=side.confidence,
            mark=side.mark,
            conclusions=[EntryBody.of(entry) for entry in side.conclusions],
            supports=Cited.of(view, side.supports),
        )


class OutcomeBody(BaseModel, title="Outcome"):
    about: str
    status: OutcomeStatus
    verdict: str | None
    reason: Resolution
    explanation: str
    needs_human: bool
    question: str | None = Field(description="The open question whose answer would settle it.")
    decision: EntryBody | None = Field(description="Retract it to undo the decision.")
    sides: list[SideBody]
    undisputed: list[str]

    @classmethod
    def of(cls, view: View, found: Outcome, question: str | None) -> Self:
        decisions = view.find(Decision, about=found.about)
        return cls(
            about=found.about,
            status=found.status,
            verdict=found.verdict,
            reason=found.reason,
            explanation=found.explanation,
            needs_human=found.needs_human,
            question=question,
            decision=EntryBody.of(decisions[0]) if decisions else None,
            sides=[SideBody.of(view, side) for side in found.sides],
            undisputed=list(found.undisputed),
        )


class HypothesisBody(BaseModel, title="Hypothesis"):
    id: str
    phenomenon: str
    claim: str
    state: HypothesisState
    supports: int
    refutes: int

    @classmethod
    def of(cls, found: Assessment) -> Self:
        return cls(
            id=found.entry.id,
            phenomenon=found.entry.value.phenomenon,
            claim=found.entry.value.claim,
            state=found.state,
            supports=len(found.supports),
            refutes=len(found.refutes),
        )


class QuestionBody(BaseModel, title="Question"):
    id: str
    text: str
    options: list[str] = Field(description="With none, any text is an answer.")
    rests_on: Cited
    asked_by: str
    asked_at: datetime
    deadline: datetime | None
    fallback: str | None
    about: str | None = Field(description="The subject, if this is a conflict.")
    quorum: int = Field(description="How many different people must choose the same.")
    to: list[str] = Field(description="Who may answer. With none, any human may.")
    form: dict[str, Any] | None = Field(description="The JSON schema of an answer's `values`.")
    votes: list[VoteBody] = Field(description="Who has chosen what so far.")

    @classmethod
    def of(cls, view: View, asked: OpenQuestion) -> Self:
        fields = {name: getattr(asked, name) for name in cls.model_fields}
        fields |= {"rests_on": Cited.of(view, asked.rests_on), "votes": votes_on(view, asked)}
        return cls.model_validate(fields)


class Answering(Body):
    choice: str = Field("", max_length=10_000)
    note: str = Field("", max_length=10_000)
    values: dict[str, Any] | None = Field(None, description="For a question that has a form.")


class Deciding(Body):
    about: str
    verdict: str
    note: str = Field("", max_length=10_000)
    seen: int | None = Field(
        None, ge=0, le=LARGEST, description="Refuse if the subject changed after this position."
    )


@router.get("/outcomes")
async def list_outcomes(
    view: Snapshot,
    about: Annotated[str | None, Query(description="Only this subject.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Counted[OutcomeBody]:
    """Give each subject's rival verdicts and their evidence. Those that need a human come first."""
    found = outcomes(view) if about is None else [outcome(view, about)]
    found.sort(key=lambda one: (not one.needs_human, one.reason is not Resolution.ESCALATED))
    waiting = questions(view) if found and found[0].needs_human else []
    ids = {question.about: question.id for question in waiting}
    return sliced(view, found, offset, limit, lambda o: OutcomeBody.of(view, o, ids.get(o.about)))


@router.get("/supports")
async def list_supports(
    view: Snapshot, about: str, verdict: str, offset: Offset = 0, limit: Limit = 100
) -> Counted[EntryBody]:
    """List all the standing supports of one verdict."""
    ids = (
        id for one in outcome(view, about).sides if one.verdict == verdict for id in one.supports
    )
    found = [entry for id in ids if (entry := in_memory(view, id))]
    return sliced(view, found, offset, limit, brief)


@router.get("/hypotheses")
async def list_hypotheses(
    view: Snapshot, phenomenon: str | None = None, offset: Offset = 0, limit: Limit = 100
) -> Counted[HypothesisBody]:
    """Say where each hypothesis stands."""
    return sliced(view, hypotheses(view, phenomenon), offset, limit, HypothesisBody.of)


@router.get("/timeline")
async def read_timeline(
    view: Snapshot, offset: Offset = 0, limit: Limit = 100
) -> Counted[EntryBody]:
    """List the timeline's events in order of their instants."""
    return sliced(view, view.all(TimelineEvent), offset, limit, EntryBody.of)


@router.get("/questions")
async def list_questions(
    view: Snapshot,
    id: Annotated[str | None, Query(description="Only this question.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Counted[QuestionBody]:
    """List what awaits a human, oldest first."""
    found = [one for one in questions(view) if id in (None, one.id)]
    return sliced(view, found, offset, limit, lambda one: QuestionBody.of(view, one))


@router.post("/questions/{id}/answer", status_code=201, **needs(Role.HUMAN))
async def answer_question(
    request: Request, board: OpenBoard, who: Caller, id: str, body: Answering
) -> Receipt:
    """Answer a question or settle a conflict. Refused if its grounds changed since it was read."""
    values = None
    if body.values is not None:
        exact = parse((await request.body()).decode())["values"]  # FastAPI has read floats.
        values = form_values(await board.refresh(), id, exact)
    receipt = await board.answer(id, body.choice, by=who.name, note=body.note, values=values)
    if not receipt.accepted:
        raise await refused_answer(board, id, receipt)
    return receipt


@router.post("/decisions", status_code=201, **needs(Role.HUMAN))
async def decide(board: OpenBoard, who: Caller, body: Deciding) -> Receipt:
    """Settle a subject as it stands now, even one on which the arbiter has ruled."""
    receipt = await board.decide(
        body.about, body.verdict, by=who.name, note=body.note, seen=body.seen
    )
    if not receipt.accepted:
        raise await refused_decision(board, body.about, body.seen, receipt)
    return receipt
