"""What the board is waiting for a human to say."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field, model_validator

from moot._core.model.fact import Fact
from moot._core.reasoning.arbiter import Outcome, conflict_id, outcome, outcomes
from moot._core.reasoning.backlog import backlog
from moot._core.reasoning.vocabulary import ANSWER, QUESTION, UNKNOWN, Text, Texts
from moot._core.state.entry import Entry
from moot._core.state.view import View


def form_validator(form: dict[str, Any]) -> Any:
    """Compile a form's schema. A `$ref` in it must not make this process fetch anything."""
    import jsonschema_rs

    def refuse(uri: str) -> Any:
        raise ValueError(f"a form cannot refer to {uri}")

    return jsonschema_rs.validator_for(form, retriever=refuse, validate_formats=True)


def _schema(form: object) -> object:
    if isinstance(form, type) and issubclass(form, BaseModel):
        form = form.model_json_schema()
    if isinstance(form, dict):
        form_validator(form)
    return form


class Question(Fact, name=QUESTION):
    """A question for a human. It is void, and so is its answer, if what it was based on changes."""

    text: Text
    options: Texts = ()
    """The answers that are allowed. With none, any text is."""
    deadline: AwareDatetime | None = None
    fallback: str | None = None
    """The answer that is recorded if nobody has given one by the deadline."""
    quorum: int = Field(default=1, ge=1)
    """How many different people must choose the same."""
    to: Texts = ()
    """The people who may answer. With none, anyone may."""
    form: Annotated[Any, BeforeValidator(_schema)] = None
    """A pydantic model or a JSON schema, for an answer with `values`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fallback is not None and self.deadline is None:
            raise ValueError("a fallback needs a deadline")
        if self.options and self.fallback not in (None, *self.options):
            raise ValueError("the fallback must be one of the options")
        if self.to and len(set(self.to)) < self.quorum:
            raise ValueError("the quorum is larger than the number of people who may answer")
        if not isinstance(self.form, dict | None):
            raise ValueError("a form is a pydantic model or a JSON schema")
        return self


class Answer(Fact, key="question", name=ANSWER):
    """Written by `board.answer`, or at a deadline. Sources wake on it."""

    question: str
    """The id of the `Question`."""
    text: str
    choice: str
    by: str
    rests_on: tuple[str, ...] = ()
    """The entries that the question was about."""
    note: str = ""
    values: dict[str, Any] | None = None
    """What was entered in the question's form."""
    voters: tuple[str, ...] = ()
    """Everyone who chose it. `by` is the last of them."""


class Vote(Fact, key=("question", "by"), name="moot.Vote"):
    """One person's choice on a question that is still short of its quorum."""

    question: str
    by: str
    choice: str
    note: str = ""
    values: dict[str, Any] | None = None


Question.__rules__.pinned = Question.__rules__.personal = True
Answer.__rules__.reserved = Vote.__rules__.reserved = True
Answer.__rules__.derived_from = (QUESTION,)
for _kind in (Question, Answer):
    _kind.__rules__.read_with = (QUESTION, ANSWER, Vote.__rules__.name)


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    """A question or a conflict that awaits a human."""

    id: str
    """What `board.answer` takes. A conflict gets a new id whenever its grounds change."""
    text: str
    options: tuple[str, ...]
    rests_on: tuple[str, ...]
    asked_by: str
    asked_at: datetime
    deadline: datetime | None = None
    fallback: str | None = None
    about: str | None = None
    """The subject, if this is a conflict."""
    quorum: int = 1
    to: tuple[str, ...] = ()
    form: dict[str, Any] | None = None
    """The JSON schema that the answer's `values` must fit."""
    votes: tuple[tuple[str, str], ...] = ()
    """Who has chosen what so far."""


def questions(view: View) -> list[OpenQuestion]:
    """List the unanswered questions, and the conflicts that need a human, oldest first."""
    if type(view) is View and view._readable is None:
        with view._state.indexing:
            waiting = backlog(view)
            nodes, disputed = list(waiting.questions.values()), list(waiting.escalated)
        entries = [view._as_base(node, Question) for node in sorted(nodes, key=lambda n: n.seq)]
        conflicts = [outcome(view, about) for about in disputed]
    else:  # A turn has to read them, so that its results follow.
        entries = [entry for entry in view.all(Question) if not view.get(Answer, entry.id)]
        conflicts = [one for one in outcomes(view) if one.needs_human]
    found = [*(asked(view, entry) for entry in entries), *map(conflict, conflicts)]
    return sorted(found, key=lambda question: question.asked_at)


def asked(view: View, entry: Entry[Question]) -> OpenQuestion:
    question = entry.value
    holding = (one for one in view.why(entry.id).justifications if one.holds)
    votes = view.find(Vote, question=entry.id) if question.quorum > 1 else []
    return OpenQuestion(
        entry.id,
        question.text,
        tuple(question.options),
        tuple(dict.fromkeys(id for one in holding for id in one.because if view.stands(id))),
        entry.author,
        entry.posted_at,
        question.deadline,
        question.fallback,
        quorum=question.quorum,
        to=tuple(question.to),
        form=question.form,
        votes=tuple((one.value.by, one.value.choice) for one in votes),
    )


def conflict(outcome: Outcome) -> OpenQuestion:
    conclusions = [entry for side in outcome.sides for entry in side.conclusions]
    rests_on = tuple(entry.id for entry in conclusions)
    verdicts = tuple(side.verdict for side in outcome.sides)
    return OpenQuestion(
        conflict_id(outcome),
        f"Which verdict holds about {outcome.about}? {outcome.explanation}",
        verdicts if len(verdicts) > 1 else (*verdicts, UNKNOWN),
        rests_on,
        "arbiter",
        max(entry.posted_at for entry in conclusions),
        about=outcome.about,
    )
