"""The facts with which sources argue."""

from collections.abc import Sequence, Set
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AliasChoices, AwareDatetime, BeforeValidator, Field

from moot._core.model.fact import Fact

UNKNOWN = "unknown"
"""The verdict that abstains."""

QUESTION, ANSWER = "moot.Question", "moot.Answer"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _listed(items: object) -> object:
    return sorted(items) if isinstance(items, Set) else items


Text = Annotated[str, AfterValidator(_not_blank)]
Texts = Annotated[Sequence[str], BeforeValidator(_listed), AfterValidator(tuple)]


class Confidence(StrEnum):
    """Its members compare by strength, not by spelling."""

    SPECULATIVE = "speculative"
    PROBABLE = "probable"
    CONFIRMED = "confirmed"

    def __lt__(self, other: str) -> bool:
        order = list(Confidence)
        return order.index(self) < order.index(Confidence(other))

    def __gt__(self, other: str) -> bool:
        return Confidence(other) < self

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other


class Evidence(Fact, merge=("kind", "summary", "at"), name="moot.Evidence"):
    """Something observed. The same kind, summary and instant are one entry, whoever found it."""

    kind: Text
    summary: Text
    at: AwareDatetime
    weight: float = Field(default=1.0, ge=0, le=1)
    payload: dict[str, Any] = Field(default_factory=dict)


class Hypothesis(Fact, merge=("phenomenon", "claim"), lasting=True, name="moot.Hypothesis"):
    """One explanation of a phenomenon. Posting it again adds links to the same entry."""

    phenomenon: Text
    claim: Text
    supports: Texts = ()
    refutes: Texts = ()
    confidence: Confidence = Confidence.SPECULATIVE

    def _mentions(self) -> Sequence[str]:
        return self.refutes

    def _without(self, ids: Set[str]) -> Self:
        refutes = tuple(id for id in self.refutes if id not in ids)
        return super()._without(ids).model_copy(update={"refutes": refutes})

    @classmethod
    def _combined(cls, findings: Sequence[Self]) -> Self:
        refutes = tuple(dict.fromkeys(id for finding in findings for id in finding.refutes))
        update = {"refutes": refutes, "confidence": max(one.confidence for one in findings)}
        return super()._combined(findings).model_copy(update=update)


class TimelineEvent(Fact, order_by="at", name="moot.TimelineEvent"):
    """A step in a story. The region reads in order of instant, whatever the time zones."""

    at: AwareDatetime = Field(validation_alias=AliasChoices("at", "time"))
    stage: Text
    description: Text
    confidence: Confidence = Confidence.SPECULATIVE


class Conclusion(Fact, key="about", name="moot.Conclusion"):
    """An author's verdict on a subject. It replaces that author's last one, and no one else's."""

    about: Text
    verdict: Text
    rationale: Text
    confidence: Confidence = Confidence.SPECULATIVE
    supports: Texts = ()

    def _topic(self) -> str:
        return f"conclusions:{self.about}"


Evidence.__rules__.weighed = True
Hypothesis.__rules__.pinned, Hypothesis.__rules__.effect = True, False
Conclusion.__rules__.per_author = Conclusion.__rules__.blind = True
