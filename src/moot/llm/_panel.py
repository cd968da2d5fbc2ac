"""A ready team: specialists answer a question, a critic objects, and they answer again.

Inquiry -> Opinion (each specialist) -> Hearing (clerk) -> Critique (critic) -> Opinion ...
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, create_model

from moot import (
    BadInput,
    Budget,
    Conclusion,
    Confidence,
    Each,
    Entry,
    Fact,
    Failed,
    Failure,
    Source,
    Turn,
    View,
    on,
)
from moot.llm._failure import Fault, ModelFailure
from moot.llm._projection import project
from moot.llm._source import Mode, model_source

if TYPE_CHECKING:
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

SPECIALISTS = {
    "analyst": "Go by what the passages state, figures and dates above all.",
    "sceptic": "Look for what speaks against the obvious answer, and for what is missing.",
    "practitioner": "Consider exceptions, conditions and what would follow in practice.",
}

_UNKNOWN = "unknown"
_ROOM_TO_SPEAK = 2000
"""Tokens of context for each member's opinion and the objections to it."""

_ANSWER = (
    "You sit on a panel. {brief} Answer the Inquiry from the passages, with a verdict of a few "
    "words, or 'unknown' if they do not settle it. In supports, cite the passages that bear your "
    "verdict out. If there is a Critique, weigh it and the other opinions: change your verdict "
    "only for a reason, and spell it as a colleague did where you mean the same. You are {name}."
)
_OBJECT = (
    "You are the critic of a panel. Hold each Opinion against the passages that it cites, and "
    "object where they do not bear it out or it overlooks one. If all is sound, object to nothing."
)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Inquiry(Fact, merge=True, name="moot.Inquiry"):
    """A question for the panel. Its conclusions are about this text."""

    question: Text


class Passage(Fact, merge=("origin", "text"), name="moot.Passage"):
    """Something for the panel to read. If not all fit, those with the highest weight are used."""

    origin: str
    text: str
    weight: float = Field(default=1.0, ge=0, le=1)


class Opinion(Fact, name="moot.Opinion"):
    """What a specialist said in one round. Its last one is also its conclusion."""

    question: str
    round: int
    verdict: str
    rationale: str
    supports: tuple[str, ...] = ()


class Absence(Fact, name="moot.Absence"):
    """A specialist failed to speak in a round."""

    question: str
    round: int
    of: str


class Hearing(Fact, name="moot.Hearing"):
    """Every specialist who could has spoken in this round."""

    question: str
    round: int


class Objection(BaseModel, frozen=True):
    to: str = Field(description="The specialist whose opinion is at fault.", max_length=100)
    text: Text = Field(max_length=600)
    supports: list[str] = Field(description="Ids of the entries that show it.", max_length=5)


class Critique(Fact, name="moot.Critique"):
    """The critic's objections to a round."""

    question: str
    round: int
    objections: tuple[Objection, ...]
    reopens: bool
    """Whether there is an objection or a disagreement for the specialists to answer."""


class _Review(BaseModel, title="Review"):
    objections: list[Objection] = Field(max_length=5)


def panel(
    model: "str | Model",
    *,
    specialists: Mapping[str, str] = SPECIALISTS,
    options: Sequence[str] = (),
    rounds: int = 2,
    context: int = 16_000,
    mode: Mode | None = None,
    settings: "ModelSettings | None" = None,
    budget: Budget | None = None,
    timeout: float | None = 120.0,
) -> tuple[Source, ...]:
    """Make the sources that deliberate each `Inquiry`. Read the result with `moot.outcome`.

    `specialists` maps each name to its brief, and `options` are the verdicts to choose from. Each
    specialist speaks at most `rounds` times, at first without seeing the others. All read the same
    `context` tokens of passages. `budget` and `timeout` apply to each member.
    """
    if not specialists or rounds < 1:
        raise BadInput("A panel needs at least one specialist and one round.")
    if taken := sorted({"absences", "clerk", "critic"}.intersection(specialists)):
        raise BadInput(f"The panel has its own {taken[0]}. Give that specialist another name.")
    member = partial(
        model_source,
        model,
        reads=(Inquiry, Passage, Opinion),
        shows=partial(_papers, context),
        context=context + _ROOM_TO_SPEAK * (len(specialists) + 1),
        mode=mode,
        settings=settings,
        budget=budget,
        timeout=timeout,
    )
    answer, clean = _answer_type(options), str if options else _plain
    seated = [
        member(
            name=name,
            watches=(Inquiry, Each(Critique, where=lambda critique: critique.reopens)),
            instructions=_ANSWER.format(name=name, brief=brief),
            output=answer,
            accept=partial(_opine, clean),
            writes=(Opinion, Conclusion),
        )
        for name, brief in specialists.items()
    ]
    critic = member(
        name="critic",
        watches=Each(Hearing, where=lambda hearing: hearing.round < rounds),
        instructions=_OBJECT,
        output=_Review,
        accept=_object,
        writes=Critique,
    )
    return (*seated, *_clerks([*specialists]), critic)


def reading(view: View, tokens: int) -> list[Entry[Passage]]:
    """Give the passages that a panel with this context reads."""
    passages = view.all(Passage)
    fitting = set(project(passages, tokens=tokens).ids.values())
    return [passage for passage in passages if passage.id in fitting]


def _answer_type(options: Sequence[str]) -> type[BaseModel]:
    verdict: Any = Annotated[Text, Field(max_length=80)]
    if options:
        verdict = Literal[tuple(dict.fromkeys([*options, _UNKNOWN]))]
    confidence: Any = Literal[tuple(level.value for level in Confidence)]
    return create_model(
        "Answer",
        rationale=(Text, Field(max_length=1200)),
        # The arbiter counts supports, so citing everything must not be a way to win.
        supports=(list[str], Field(description="Ids of passages.", max_length=5)),
        verdict=(verdict, ...),
        confidence=(confidence, ...),
    )


def _plain(verdict: str) -> str:
    return " ".join(verdict.casefold().split()).rstrip(".!。")


def _papers(tokens: int, turn: Turn[Any]) -> list[Entry[Any]]:
    cue = turn.new[0].value
    if not (read := reading(turn, tokens)) and turn.count(Passage):
        detail = f"No passage fits in a context of {tokens:,} tokens. Raise the context."
        raise ModelFailure(Fault.PROMPT_TOO_LONG, detail)
    papers: list[Entry[Any]] = [*turn.find(Inquiry, question=cue.question), *read]
    return papers if isinstance(cue, Inquiry) else [*papers, *_opinions(turn, cue)]


def _opinions(view: View, cue: Hearing | Critique) -> list[Entry[Opinion]]:
    return view.find(Opinion, question=cue.question, round=cue.round)


def _opine(clean: Callable[[str], str], answer: Any, turn: Turn[Any]) -> tuple[Fact, Fact]:
    cue = turn.new[0].value
    cited = filter(None, map(turn.entry, answer.supports))
    said = {
        "verdict": clean(answer.verdict),
        "rationale": answer.rationale,
        # A colleague's agreement is no evidence.
        "supports": tuple(entry.id for entry in cited if isinstance(entry.value, Passage)),
    }
    return (
        Opinion(question=cue.question, round=getattr(cue, "round", 0) + 1, **said),
        Conclusion(about=cue.question, confidence=answer.confidence, **said),
    )


def _object(review: _Review, turn: Turn[Any]) -> Critique:
    hearing = turn.new[0].value
    verdicts = {opinion.value.verdict for opinion in _opinions(turn, hearing)}
    return Critique(
        question=hearing.question,
        round=hearing.round,
        objections=tuple(review.objections),
        reopens=bool(review.objections) or len(verdicts) > 1,
    )


def _clerks(specialists: Sequence[str]) -> tuple[Source, Source]:
    """`Settled` would wait for a specialist that has failed, and the others are to go on."""

    @on(*map(Failed, specialists), name="absences", reads=(Inquiry, Critique), writes=Absence)
    async def absences(failure: Failure, turn: Turn[Any]) -> None:
        cue = turn.new[0]
        round = getattr(cue.value, "round", 0) + 1
        turn.post(
            Absence(question=cue.value.question, round=round, of=failure.source), because=[cue.id]
        )

    @on(Opinion, Absence, name="clerk", writes=Hearing, serial_by=lambda said: said.question)
    async def clerk(said: Opinion | Absence, turn: Turn[Any]) -> None:
        which: dict[str, Any] = {"question": said.question, "round": said.round}
        opinions = turn.find(Opinion, **which)
        heard = {e.author for e in opinions} | {e.value.of for e in turn.find(Absence, **which)}
        if opinions and heard.issuperset(specialists) and not turn.find(Hearing, **which):
            turn.post(Hearing(**which), because=[entry.id for entry in opinions])

    return absences, clerk
