"""From rival readings to one value for each key term, through each amendment in turn.

A date may be given by way of another: "two years from the Effective Date". A field is only ever
derived from those before it in `FIELDS`, so they are settled in that order.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from moot import Entry
from moot.apps.contracts._case import Case
from moot.apps.contracts._extract.dates import shifted
from moot.apps.contracts._extract.terms import is_repeated_label
from moot.apps.contracts._facts import (
    AGREEMENT_DATE,
    EFFECTIVE_DATE,
    END_DATE,
    FIELDS,
    LAST_SIGNATURE,
    START_OF_THE_TERM,
    Amendment,
    Candidate,
    Correction,
    Field,
    How,
    KeyTerm,
    Lookup,
    Place,
    Quoted,
    Reading,
    Term,
)

Read = Entry[Candidate] | Entry[Lookup] | Entry[Term]

_THE_TERM = ("lease", "tenancy", "term", "contract", "agreement", "employment", "subscription")
_STARTS = {"起租日"} | {
    f"{of} {edge} date".strip() for of in ("", *_THE_TERM) for edge in ("commencement", "start")
}
# The defined terms that give a field even if no sentence points to them, and how surely.
_DEFINES: dict[str, tuple[Field, float]] = {
    AGREEMENT_DATE: ("agreement_date", 0.92),
    EFFECTIVE_DATE: ("effective_date", 0.92),
    **dict.fromkeys(_STARTS, ("effective_date", 0.65)),
    **{
        f"{of} {edge} date": ("end_date", 0.8)
        for of in _THE_TERM
        for edge in ("end", "expiration", "expiry")
    },
    **dict.fromkeys(["expiration date", "expiry date", END_DATE, "到期日"], ("end_date", 0.92)),
    "termination date": ("end_date", 0.5),
}
KEY_DATES = frozenset(name for name, (_, sure) in _DEFINES.items() if sure > 0.9)
_IN_AN_ATTACHMENT = 0.6
_MOST_HOPS = 4
_ITS_OWN = re.compile(
    r"(?i)\bthis (?:\w+ )?(?:amendment|addendum|variation|change order)|本补充协议"
)
_THE_CONTRACTS = re.compile(r"(?i)\bthe (?:\w+ )?(?:agreement|contract)\b|[原主](?:合同|协议)")


class Settled(NamedTuple):
    """A value, and the ids of the entries that it rests on."""

    reading: Reading
    grounds: tuple[str, ...]


class _Day(NamedTuple):
    value: str
    grounds: tuple[str, ...]


def key_terms(
    case: Case, read: Sequence[Read], corrections: Mapping[Field, Entry[Correction]]
) -> Iterator[tuple[KeyTerm, tuple[str, ...]]]:
    """Give each key term, with the entries that it rests on."""
    said = {field: _Day(one.value.value, (one.id,)) for field, one in corrections.items()}
    current: dict[Field, list[Settled]] = {field: [] for field in FIELDS}
    in_the_text: dict[Field, str | None] = {}
    history: dict[Field, list[Reading]] = {field: [] for field in FIELDS}
    for clauses, amendment in zip(case.stages, [None, *case.amendments], strict=True):
        indexes = {clause.index for clause in clauses}
        text = _Resolver(case, [one for one in read if one.value.clause in indexes], said, current)
        for field in FIELDS:
            found = text.readings(field)
            value = found[0].reading.value if found else None
            # What an earlier amendment said stands until the contract's own words change.
            stands = amendment and value == in_the_text[field] and _value(current[field]) != value
            in_the_text[field] = value
            stated = _stated_by(amendment, case, read, text, field) if amendment else []
            opened = _left_open(amendment, case, read) if field == "end_date" else None
            current[field] = stated or ([] if opened else current[field] if stands else found)
            _record(history[field], current[field], case, amendment, opened)
    for field in FIELDS:
        yield _key_term(field, current[field], history[field], corrections.get(field))


def _value(found: Sequence[Settled]) -> str | None:
    return found[0].reading.value if found else None


def _left_open(amendment: Amendment | None, case: Case, read: Sequence[Read]) -> Lookup | None:
    """Give the words in which an amendment lets the contract run on with no end date."""
    own = {clause.index for clause in case.own_clauses(amendment)} if amendment else ()
    for fact in (one.value for one in read if one.value.clause in own):
        ours = not _ITS_OWN.search(fact.quote) or _THE_CONTRACTS.search(fact.quote)
        if isinstance(fact, Lookup) and fact.field == "end_date" and not fact.term and ours:
            return fact
    return None


def _record(
    history: list[Reading],
    found: Sequence[Settled],
    case: Case,
    amendment: Amendment | None,
    opened: Lookup | None,
) -> None:
    last = history[-1].value if history else ""
    if found and _value(found) != last:
        history.append(found[0].reading)
    elif last and not found and amendment:
        first = case.own_clauses(amendment)[0].index
        where = opened.place if opened else Place(clause=first, start=0, quote="")
        history.append(Reading(**where, value="", how="stated", id="", by=""))


def _stated_by(
    amendment: Amendment, case: Case, read: Sequence[Read], text: "_Resolver", field: Field
) -> list[Settled]:
    """An amendment may say "the term is extended" without touching any clause.

    Its own date, and the day on which it takes effect, are not the contract's.
    """
    if field not in ("end_date", "governing_law"):
        return []
    own = {clause.index for clause in case.own_clauses(amendment)}
    entries = [
        one
        for one in read
        if one.value.clause in own
        and not case.is_applied(one.value)
        and (not _ITS_OWN.search(one.value.quote) or _THE_CONTRACTS.search(one.value.quote))
    ]
    return [
        one
        for one in text.within(amendment, entries).readings(field)
        if one.reading.confidence >= 0.55
    ]


def _key_term(
    field: Field,
    found: Sequence[Settled],
    history: Sequence[Reading],
    correction: Entry[Correction] | None,
) -> tuple[KeyTerm, tuple[str, ...]]:
    best: dict[str, Settled] = {}
    for one in found:
        best.setdefault(one.reading.value, one)
    value = correction.value.value if correction else _value(found) or ""
    chosen = best.get(value)
    term = KeyTerm(
        **(chosen.reading.place if chosen else {"clause": 0, "start": 0, "quote": ""}),
        field=field,
        value=value,
        confidence=chosen.reading.confidence if chosen and not correction else 1,
        corrected_by=correction.value.by if correction else None,
        readings=tuple(one.reading for one in best.values()),
        history=tuple(history),
    )
    return term, (correction.id,) if correction else chosen.grounds if chosen else ()


class _Resolver:
    """Follows the references in one text. `settled` has the fields that are known so far."""

    def __init__(
        self,
        case: Case,
        entries: Sequence[Read],
        said: Mapping[Field, _Day],
        settled: Mapping[Field, Sequence[Settled]],
        amendment: Amendment | None = None,
    ) -> None:
        self._case, self._entries, self._said, self._settled = case, entries, said, settled
        self._amendment = amendment
        self._order = {index: at for at, index in enumerate(case.clauses)}

    def within(self, amendment: Amendment, entries: Sequence[Read]) -> "_Resolver":
        return _Resolver(self._case, entries, self._said, self._settled, amendment)

    def readings(self, field: Field) -> list[Settled]:
        """Give the readings of a field, the surest first, and of equals the earliest."""
        found = [one for entry in self._entries for one in self._read(entry, field)]
        if field == "effective_date" and (
            self._starts_otherwise() or len({one.reading.how for one in found}) > 1
        ):
            found = [one for one in found if one.reading.how != "implied"]
        found.sort(key=lambda one: (self._order[one.reading.clause], one.reading.start))
        # Parties often sign on different days, and a contract is made when the last one does.
        signed = [one.reading.value for one in found if one.reading.how == "signed"]
        return sorted(
            found,
            key=lambda one: (
                -one.reading.confidence,
                one.reading.how == "signed" and one.reading.value != max(signed),
            ),
        )

    def _read(self, entry: Read, field: Field) -> Iterator[Settled]:
        fact = entry.value

        def settled(day: _Day, how: How, confidence: float) -> Settled:
            reading = Reading(
                **fact.place,
                value=day.value,
                how=how,
                confidence=round(confidence, 2),
                id=entry.id,
                by=entry.author,
            )
            return Settled(reading, tuple(dict.fromkeys((entry.id, *day.grounds))))

        if isinstance(fact, Term):
            defines, sure = _DEFINES.get(fact.name, (None, 0))
            ours = defines == field and not self._is_of_a_stage(fact)
            if ours and (day := self._meaning(entry, field, 0)):
                how: How = "signed" if fact.name == AGREEMENT_DATE else "stated"
                yield settled(
                    day, how, sure * (_IN_AN_ATTACHMENT if self._is_attached(fact) else 1)
                )
        elif fact.field == field and isinstance(fact, Candidate):
            yield settled(_Day(fact.value, ()), fact.how, fact.confidence)
        elif (
            fact.field == field
            and isinstance(fact, Lookup)
            and (day := self._day(fact.term, field, 0))
        ):
            value = shifted(date.fromisoformat(day.value), fact.months, fact.days).isoformat()
            how = "counted" if fact.months or fact.days else "stated"
            yield settled(day._replace(value=value), how, fact.confidence)

    def _is_of_a_stage(self, term: Term) -> bool:
        return any(
            isinstance(other := entry.value, Term)
            and other.name == term.name != AGREEMENT_DATE
            and other.value != term.value
            and self._is_attached(other) == self._is_attached(term)
            and is_repeated_label(term, other)
            for entry in self._entries
        )

    def _is_attached(self, fact: Quoted) -> bool:
        return bool(self._case.clauses[fact.clause].part)

    def _starts_otherwise(self) -> bool:
        """Tell whether the text names a start, in which case its date of making is not one."""
        facts = (one.value for one in self._entries if not self._is_attached(one.value))
        return any(
            (isinstance(fact, Lookup) and fact.field == "effective_date")
            or (isinstance(fact, Term) and fact.name in (EFFECTIVE_DATE, *_STARTS))
            for fact in facts
        )

    def _field(self, field: Field) -> _Day | None:
        if said := self._said.get(field):
            return said if said.value else None
        found = self._settled[field]
        return _Day(found[0].reading.value, found[0].grounds) if found else None

    def _day(self, name: str, field: Field, hops: int) -> _Day | None:
        """Give the day that a name stands for, while `field` is being settled."""
        own = self._amendment
        if own and name == END_DATE:
            found = self._settled["end_date"]
            return _Day(found[0].reading.value, found[0].grounds) if found else None
        if own and name in (AGREEMENT_DATE, LAST_SIGNATURE):
            return _Day(str(own.made), ()) if own.made else None
        if name == START_OF_THE_TERM:
            unstated = "effective_date" not in self._said and not self._starts_otherwise()
            return self._field("effective_date") or (
                self._field("agreement_date") if unstated else None
            )
        if name == LAST_SIGNATURE:
            signed = [one for one in self._settled["agreement_date"] if one.reading.how == "signed"]
            if signed and "agreement_date" not in self._said:
                return max(_Day(one.reading.value, one.grounds) for one in signed)
            name = AGREEMENT_DATE
        earlier = {AGREEMENT_DATE: FIELDS[0], EFFECTIVE_DATE: FIELDS[1]}.get(name) or (
            FIELDS[0] if name in ("execution date", "signing date", "signature date") else None
        )
        defined = [
            one for one in self._entries if isinstance(one.value, Term) and one.value.name == name
        ]
        if earlier and FIELDS.index(earlier) < FIELDS.index(field) and not (own and defined):
            return self._field(earlier)
        days = (self._meaning(one, field, hops + 1) for one in defined if hops < _MOST_HOPS)
        return next(filter(None, days), None)

    def _meaning(self, entry: Read, field: Field, hops: int) -> _Day | None:
        term = entry.value
        if not isinstance(term, Term) or term.kind not in ("date", "term"):
            return None
        day = _Day(term.value, ()) if term.kind == "date" else self._day(term.value, field, hops)
        return day and _Day(day.value, (entry.id, *day.grounds))
