"""The JSON that several routes share."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, Self, TypeVar

from fastapi import Response
from pydantic import BaseModel, Field

from moot import Entry, Fact, Outcome, Receipt, View
from moot._wire.entries import EntryBody, in_memory
from moot._wire.impact import SourceWork, work_by_source
from moot.types import Impact, WriteReason

from .. import _limits
from .._problems import Refused
from .context import Body, fitting

S = TypeVar("S")
T = TypeVar("T")

_CITED = 50
_RESULT_FIELDS = ("choice", "answer", "verdict", "decision", "outcome", "result", "status")
_RESULT_WIDTH, _MOST_RESULTS, _FEW_FIELDS = 40, 3, 6
_SETTLEMENTS = ("moot.Decision", "moot.Answer", "moot.Ruling")
_REFUSALS = {
    WriteReason.STALE_VERSION: (
        "What this relies on has changed. Read it again. To replace a keyed entry, send the id of "
        "its live version as `replaces`."
    ),
    WriteReason.REJECTED: (
        "It has been settled already, cites an entry that has fallen, or repeats one that was "
        "retracted."
    ),
}


class Problem(BaseModel):
    """RFC 9457."""

    title: str
    status: int
    code: str = Field(description="What went wrong, for programs.")
    detail: str
    errors: list[dict[str, str]] = []


def brief(entry: Entry[Fact]) -> EntryBody:
    """Give an entry without its value, and with a label that tells a yes from a no."""
    body, data = EntryBody.of(entry, value=False), entry.data
    if body.label != f"{data.get('about')}: {data.get('verdict')}":
        missing = [one for one in _results(data) if one not in body.label]
        body.label = " · ".join([*missing[:_MOST_RESULTS], body.label])
    return body


def _results(data: dict[str, Any]) -> Iterator[str]:
    """Spell the flags, and the fields that name a result. A large fact's unset flags are noise."""
    for name, value in data.items():
        flag = value is True or (value is False and len(data) <= _FEW_FIELDS)
        if flag or (name in _RESULT_FIELDS and value and isinstance(value, str)):
            text = f"{name}: {value}"
            yield text if len(text) <= _RESULT_WIDTH else f"{text[:_RESULT_WIDTH]}…"


class Cited(BaseModel):
    """Entries that something cites: how many, and the first of them without their values."""

    count: int
    entries: list[EntryBody]

    @classmethod
    def of(cls, view: View, ids: Sequence[str]) -> Self:
        found = filter(None, (in_memory(view, entry_id) for entry_id in ids))
        entries = [brief(entry) for entry in islice(found, _CITED)]
        return cls(count=len(ids), entries=entries)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: int | None = Field(description="Where the next page starts. Null on the last.")
    position: int = Field(description="The board's position. Send it as `at` to page one snapshot.")


class Counted(Page[T], Generic[T]):
    total: int


def sliced(
    view: View, rows: Sequence[S], offset: int, limit: int, shape: Callable[[S], T]
) -> Counted[T]:
    items = fitting(map(shape, rows[offset : offset + limit]))
    end = offset + len(items)
    more = end if end < len(rows) else None
    return Counted(items=items, next=more, position=view.position, total=len(rows))


class VerdictBody(BaseModel, title="VerdictChange"):
    about: str
    before: str
    after: str


def _standing(found: Outcome) -> str:
    scores = ", ".join(f"{side.verdict} {side.score:g}" for side in found.sides)
    reason = found.reason.replace("_", " ")
    return f"{found.verdict or 'no verdict'} ({reason}{scores and ': '}{scores})"


class Changed(BaseModel):
    """The entries that fell, became outdated or came back, and what follows from that."""

    count: int
    entries: list[EntryBody] = Field(description="Decisions, answers and rulings come first.")
    verdicts: list[VerdictBody]
    answers: int = Field(description="How many of the entries are people's answers.")
    decisions: int = Field(description="How many are people's decisions.")
    work: list[SourceWork] = Field(description="`redone`, `tokens` and `usd` for each source.")
    redone: int = Field(description="The most activations that will be done again.")
    tokens: int = Field(description="What those used last time.")
    usd: float

    @classmethod
    def of(cls, impact: Impact, offset: int, limit: int) -> Self:
        listed = sorted(impact, key=lambda entry: entry.type not in _SETTLEMENTS)
        return cls(
            count=len(listed),
            entries=[brief(one) for one in listed[offset : offset + limit]],
            verdicts=[
                VerdictBody(
                    about=one.about, before=_standing(one.before), after=_standing(one.after)
                )
                for one in impact.verdicts
            ],
            answers=len(impact.answers),
            decisions=len(impact.decisions),
            work=work_by_source(impact),
            redone=len(impact.redone),
            tokens=impact.tokens,
            usd=impact.usd,
        )


class Correction(Body):
    dry_run: bool = Field(default=False, description="Say what it would do, and change nothing.")
    offset: int = Field(default=0, ge=0, description="Skip this many of the entries that change.")
    limit: int = Field(default=100, ge=1, le=_limits.PAGE_ROWS, description="List this many.")


REPEATED: dict[int | str, dict[str, Any]] = {
    200: {"model": Receipt, "description": "A duplicate. The id is the first one's."}
}


def created(receipt: Receipt, response: Response) -> Receipt:
    response.status_code = 201 if receipt.reason is WriteReason.OK else 200
    return accepted(receipt)


def accepted(receipt: Receipt) -> Receipt:
    """Turn a refusal into a 409 whose code is the receipt's reason."""
    if not receipt.accepted:
        detail = _REFUSALS.get(receipt.reason, "The board refused it.")
        raise Refused(409, receipt.reason.value, f"Nothing was written. {detail}")
    return receipt
