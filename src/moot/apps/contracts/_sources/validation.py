"""Checks that wait for the reading to settle, and the second reading that follows a doubt."""

from collections.abc import Iterable
from typing import TypeVar

from moot import Entry, Settled, Source, Turn, on
from moot.apps.contracts._amend.instructions import AMENDS
from moot.apps.contracts._case import CASE, Case
from moot.apps.contracts._checks import consistency
from moot.apps.contracts._checks.consistency import Doubted
from moot.apps.contracts._checks.instalments import check_instalments
from moot.apps.contracts._checks.second_reading import Rereader
from moot.apps.contracts._facts import (
    Candidate,
    Doubt,
    Finding,
    KeyTerm,
    Mention,
    Period,
    Quantity,
    Quoted,
    Recited,
    Reference,
    Revision,
    Term,
    UnclearDate,
)

Q = TypeVar("Q", bound=Quoted)


class Readings:
    """The facts in force that a check reads, remembered so that its doubts can rest on them."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._ids: dict[Quoted, str] = {}
        self.case = Case(turn)

    def __call__(self, kind: type[Q]) -> list[Q]:
        case = self.case
        found = {
            case.in_currency(e.value): e.id for e in self._turn.all(kind) if case.holds(e.value)
        }
        self._ids.update(found.items())
        order = {index: at for at, index in enumerate(case.clauses)}
        return sorted(found, key=lambda fact: (order[fact.clause], fact.start))

    def key_terms(self) -> list[KeyTerm]:
        entries = self._turn.all(KeyTerm)
        for entry in entries:
            self._ids.update(dict.fromkeys((entry.value, *entry.value.readings), entry.id))
        return [entry.value for entry in entries]

    def post(self, doubts: Iterable[Doubted]) -> None:
        for doubt, grounds in doubts:
            ids = tuple(dict.fromkeys(self._ids[fact] for fact in grounds))
            # What is in force depends on the amendments, so every doubt rests on them too.
            because = (*ids, *(entry.id for entry in self._turn.all(Revision)))
            self._turn.post(doubt.model_copy(update={"rests_on": ids}), because=because)


@on(Settled(Quantity, Term), reads=CASE, writes=Doubt, strict=True)
async def check_amounts(_: list[Quoted], turn: Turn) -> None:
    read = Readings(turn)
    quantities = read(Quantity)
    read.post(consistency.check_figures(quantities))
    read.post(check_instalments(read.case.in_force, quantities, read(Term)))


@on(
    Settled(UnclearDate, Period, Term, Candidate, KeyTerm),
    reads=(*CASE, Recited),
    writes=Doubt,
    strict=True,
)
async def check_terms(_: list[Quoted], turn: Turn) -> None:
    read = Readings(turn)
    terms, answers, case = read(Term), read.key_terms(), read.case
    read.post(consistency.check_dates(read(UnclearDate)))
    amends = bool(AMENDS.search(case.contract.title or ""))
    periods = read(Period)
    read.post(consistency.check_order(periods, terms, answers, amends))
    of_the_term = list(consistency.check_length(answers, case.clauses))
    read.post(of_the_term)
    read.post(consistency.check_periods(periods, {one.clause for one, _ in of_the_term}))
    read.post(consistency.check_ends(answers, case.clauses))
    read.post(consistency.check_terms(terms, read(Candidate), case.clauses))
    days = [one for one in answers if one.field in ("agreement_date", "effective_date")]
    read_as = [one.value for day in days for one in (*day.history, *day.readings)]
    known = {*read_as, *(day.value for day in days)} - {""}
    recited = read(Recited)
    for amendment in case.amendments:
        own = [one for one in recited if case.clauses[one.clause].amendment == amendment.sha256]
        read.post(consistency.check_recitals(own, known))


@on(Settled(Mention, Reference), reads=CASE, writes=Doubt, strict=True)
async def check_citations(_: list[Quoted], turn: Turn) -> None:
    read = Readings(turn)
    case = read.case
    read.post(consistency.check_names(read(Mention)))
    read.post(consistency.check_references(read(Reference), case.stages[-1], case.clauses))


class SecondReading(Source):
    """Rejects what was misread, which takes its doubt with it. Any other doubt is a finding."""

    name = "second_reading"
    watches = Doubt
    reads = (*CASE, Quoted)
    writes = (Finding, Quantity, Reference, Mention, Period, Term, Candidate)

    async def act(self, new: list[Entry[Doubt]], turn: Turn) -> None:
        case = Case(turn.peek())
        rereader = Rereader(case.clauses, case.contract.title)
        for entry in new:
            doubt = entry.value
            upheld = [_reread(id, doubt.check, rereader, case, turn) for id in doubt.rests_on]
            if all(upheld):
                turn.post(Finding(**doubt.model_dump(exclude={"rests_on"})), because=[entry.id])


def _reread(id: str, check: str, rereader: Rereader, case: Case, turn: Turn) -> bool:
    ground = turn.peek().entry(id)
    if ground is None or not isinstance(ground.value, Quoted):
        return False
    if misreading := rereader.misreading(ground.value, check):
        turn.retract(id, reason=misreading.reason)
        if misreading.instead:
            turn.post(misreading.instead, because=[case.grounds[ground.value.clause]])
    return not misreading


SOURCES = (check_amounts, check_terms, check_citations, SecondReading())
