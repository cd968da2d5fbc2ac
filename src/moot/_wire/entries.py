"""Entries and outcomes as JSON."""

from dataclasses import fields
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from moot import BadInput, Entry, Fact, Outcome, View
from moot.types import OpenQuestion, Status, Vote

_LABEL = 240
_PATH = 40
_HEADLINES = ("summary", "description", "text", "title", "message")
_PAIRS = (("about", "verdict"), ("phenomenon", "claim"))


class EntryBody(BaseModel, title="Entry"):
    """An entry as JSON."""

    id: str
    seq: int
    type: str
    author: str
    finders: list[str]
    posted_at: datetime
    position: int
    round: int
    version: int = Field(description="The version of the source that posted it.")
    status: Status
    label: str = Field(description="One line for a person to read.")
    value: dict[str, Any] | None = Field(description="Null where values are left out.")

    @classmethod
    def of(cls, entry: Entry[Fact], *, value: bool = True) -> Self:
        data = entry.data
        return cls(
            id=entry.id,
            seq=entry.seq,
            type=entry.type,
            author=entry.author,
            finders=list(entry.finders),
            posted_at=entry.posted_at,
            position=entry.position,
            round=entry.round,
            version=entry.version,
            status=entry.status,
            label=_label(data),
            value=data if value else None,
        )


def _label(data: dict[str, Any]) -> str:
    headlines = (data[name] for name in _HEADLINES if isinstance(data.get(name), str))
    pairs = (f"{data[a]}: {data[b]}" for a, b in _PAIRS if a in data and b in data)
    text = next(headlines, "") or next(pairs, "") or _fields(data)
    return text if len(text) <= _LABEL else f"{text[: _LABEL - 1]}…"


def _fields(data: dict[str, Any]) -> str:
    """Spell the first few fields: an object by its first field, and lists last, by their size."""
    flat = [(k, next(iter(v.values()), "") if isinstance(v, dict) else v) for k, v in data.items()]
    plain = [f"{k}: {_tail(v)}" for k, v in flat if v != "" and isinstance(v, str | int | float)]
    sized = [f"{len(v)} {k}" for k, v in data.items() if v and isinstance(v, list)]
    return " · ".join([*plain, *sized][:4])


def _tail(value: object) -> str:
    """Of a long path, the end says the most."""
    text = str(value)
    is_path = len(text) > _PATH and text.startswith("/") and " " not in text
    return f"…/{text.rstrip('/').rpartition('/')[2]}" if is_path else text


def of_entry(entry: Entry[Fact]) -> dict[str, Any]:
    """Return an `EntryBody` as a dict."""
    return dict(EntryBody.of(entry))


def of_outcome(found: Outcome) -> dict[str, Any]:
    """Return an outcome with the ids of its conclusions in their place."""
    sides = [
        shallow(side) | {"conclusions": [entry.id for entry in side.conclusions]}
        for side in found.sides
    ]
    return shallow(found) | {"sides": sides}


class VoteBody(BaseModel, title="Vote"):
    """One person's answer to a question that is short of its quorum."""

    by: str
    choice: str
    note: str
    values: dict[str, Any] | None = Field(description="To agree, send the same.")


def votes_on(view: View, question: OpenQuestion) -> list[VoteBody]:
    """Return the votes so far, with the notes and values that the question leaves out."""
    found = view.find(Vote, question=question.id) if question.votes else []
    return [VoteBody.model_validate(entry.data) for entry in found]


def shallow(record: Any) -> dict[str, Any]:
    """Return a dataclass's fields, without copying or converting them."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def in_memory(view: View, entry_id: str) -> Entry[Fact] | None:
    """Return an entry of any status, unless it has gone to the archive."""
    try:
        return view.why(entry_id).entry
    except BadInput:
        return None
