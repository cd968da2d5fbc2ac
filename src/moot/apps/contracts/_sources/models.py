"""Rivals that are language models. What they cannot quote from the text is dropped."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel
from pydantic import Field as Limited

from moot import Batch, Budget, Entry, Source, Turn
from moot.apps.contracts._classify.rules import TYPES
from moot.apps.contracts._extract.dates import find_dates, numeric_order
from moot.apps.contracts._extract.law import PLACES
from moot.apps.contracts._facts import (
    Candidate,
    Clause,
    Contract,
    Field,
    Label,
    Party,
    Place,
    place,
)
from moot.apps.contracts._intake.script import simplified
from moot.apps.contracts._sources.text import Text
from moot.llm import estimate_tokens, model_source

Mode = Literal["tool", "native", "prompted"]

_BUDGET = Budget(tokens=400_000)  # for each source and contract
_CONTEXT = 16_000
_CLAUSES_A_CALL = 4
# A model's value beats only a weak reading. Its label is disputed until a classifier agrees.
_VALUE, _PARTY, _LABEL = 0.65, 0.4, 0.75
_ABOUT_KEY_TERMS = re.compile(
    r"(?i)govern(?:ed|ing)|effective date[\"”]|term of this|in witness|/s/|法律|生效|期限|签[订署]"
)


class Quotation(BaseModel):
    field: Literal["party"] | Field
    value: str = Limited(max_length=120)
    quote: str = Limited(max_length=400)


class Quotations(BaseModel):
    found: list[Quotation] = Limited(max_length=12)


class TypedPassage(BaseModel):
    type: str = Limited(json_schema_extra={"enum": [*TYPES]})
    quote: str = Limited(max_length=200)


class TypedPassages(BaseModel):
    found: list[TypedPassage] = Limited(max_length=8)


def model_rivals(model: Any, mode: Mode | None = None) -> list[Source]:
    terms = model_source(
        model,
        name="model_terms",
        watches=Contract,
        reads=Clause,
        writes=(Party, Candidate),
        shows=_likely_clauses,
        output=Quotations,
        accept=lambda reply, turn: list(_values(reply, Text(turn.new[0].value, turn).clauses)),
        instructions="Find this contract's parties, its dates (as YYYY-MM-DD) and the place whose "
        "law governs it. For each, copy the words that state it. Leave out what is not stated.",
        mode=mode,
        context=_CONTEXT,
        budget=_BUDGET,
    )
    types = model_source(
        model,
        name="model_types",
        watches=Batch(Clause, size=_CLAUSES_A_CALL, seconds=0.05),
        writes=Label,
        shows=lambda turn: (),
        output=TypedPassages,
        accept=lambda reply, turn: _labels(reply, [entry.value for entry in turn.new]),
        instructions="Give the types of these contract clauses. For each, copy a few words of the "
        "clause that show it. Many clauses have none of the types.",
        mode=mode,
        context=_CONTEXT * 2,
        budget=_BUDGET,
    )
    return [terms, types]


def _likely_clauses(turn: Turn) -> Iterator[Entry[Clause]]:
    room = _CONTEXT * 3 // 4
    for entry in turn.peek().all(Clause):
        clause = entry.value
        if clause.amendment:
            continue
        if clause.index < 3 or _ABOUT_KEY_TERMS.search(clause.text):
            cost = estimate_tokens(entry.value.model_dump_json())
            if cost <= room:
                room -= cost
                yield entry


def _locate(quote: str, clauses: list[Clause]) -> Place | None:
    """Find a quotation, whatever its spacing."""
    pattern = re.compile(r"\s*".join(map(re.escape, simplified(quote).split())))
    for clause in clauses if len(quote.strip()) >= 4 else ():
        if match := pattern.search(clause.text):
            return place(clause, *match.span())
    return None


def _values(reply: Quotations, clauses: list[Clause]) -> Iterator[Party | Candidate]:
    """Keep a value only if its quotation is in the text, and says it."""
    order = numeric_order(clauses)
    for one in reply.found:
        where, value = _locate(one.quote, clauses), " ".join(simplified(one.value).split())
        if not where or len(value) < 2:
            continue
        if one.field.endswith("date"):
            said = value in [
                str(day.value) for day in find_dates(where["quote"], order) if day.value
            ]
        else:
            said = value.casefold() in " ".join(where["quote"].casefold().split())
        if said and one.field == "party":
            yield Party(**where, name=value, confidence=_PARTY)
        elif said and one.field != "party":
            value = PLACES.get(
                re.sub(r"^(?:the )?(?:state|commonwealth) of ", "", value.lower()), value
            )
            yield Candidate(**where, field=one.field, value=value, confidence=_VALUE)


def _labels(reply: TypedPassages, clauses: list[Clause]) -> list[Label]:
    quoted = ((one.type, _locate(one.quote, clauses)) for one in reply.found if one.type in TYPES)
    distinct = sorted({(where["clause"], kind) for kind, where in quoted if where})
    return [Label(clause=index, name=kind, confidence=_LABEL) for index, kind in distinct]
