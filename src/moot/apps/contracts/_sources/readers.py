"""The first reading. Each thing read rests on its clause, so it can fall alone."""

from moot import Each, Entry, Settled, Source, Turn, on
from moot.apps.contracts._amend.conform import conform
from moot.apps.contracts._amend.instructions import AMENDS
from moot.apps.contracts._case import CASE, Case, in_order
from moot.apps.contracts._extract import currencies
from moot.apps.contracts._extract.dates import dates_in
from moot.apps.contracts._extract.key_dates import (
    find_key_dates,
    find_recited,
    find_starts_and_ends,
)
from moot.apps.contracts._extract.law import chosen_law, find_law
from moot.apps.contracts._extract.mentions import find_mentions
from moot.apps.contracts._extract.parties import find_parties
from moot.apps.contracts._extract.periods import date_facts
from moot.apps.contracts._extract.quantities import find_quantities
from moot.apps.contracts._extract.references import find_notes, find_references
from moot.apps.contracts._extract.renewals import find_renewal
from moot.apps.contracts._extract.signers import find_other_signers
from moot.apps.contracts._extract.terms import date_terms, quantity_terms
from moot.apps.contracts._facts import (
    Amendment,
    Candidate,
    Clause,
    Contract,
    Document,
    Lookup,
    Mention,
    Note,
    Notice,
    Party,
    PartyOpinion,
    Period,
    Quantity,
    Recited,
    Reference,
    Renewal,
    Revision,
    Term,
    UnclearDate,
    Written,
)
from moot.apps.contracts._roster import READER, roster
from moot.apps.contracts._sources.text import NEW_TEXT, Origin, Text


@on(
    Each(Document, where=lambda one: isinstance(one, Amendment)),
    reads=(*CASE, Written),
    writes=Revision,
)
async def conformer(amendment: Amendment, turn: Turn) -> Revision:
    """Applies an amendment to the text that the amendments before it left."""
    earlier = in_order([entry.value for entry in turn.all(Amendment)])
    earlier = earlier[: earlier.index(amendment) + 1]
    view = turn.peek()
    case = Case(view)
    *_, revision = conform(
        case.stages[0],
        {one.sha256: case.own_clauses(one) if one.language != "other" else [] for one in earlier},
        {entry.value.clause: entry.value.text for entry in view.all(Written)},
    )
    return revision


@on(Contract, name=READER, reads=Clause, writes=Party)
async def parties(contract: Contract, turn: Turn) -> None:
    text = Text(contract, turn)
    text.post(find_parties(text.clauses))


@on(NEW_TEXT, reads=Clause, writes=Quantity)
async def amounts(origin: Origin, turn: Turn) -> None:
    """What the contract says of its currency holds for its amendments too."""
    text = Text(origin, turn)
    contract = turn.peek().all(Contract)[0].value
    clauses = text.clauses if origin == contract else Text(contract, turn).clauses
    stated = currencies.meanings("\n".join(clause.text for clause in clauses), chosen_law(clauses))
    text.read_each(lambda clause: find_quantities(clause, stated))


@on(NEW_TEXT, reads=Clause, writes=(Period, UnclearDate, Term, Candidate, Lookup, Recited))
async def dates(origin: Origin, turn: Turn) -> None:
    text = Text(origin, turn)
    found = dates_in(text.clauses)
    text.read_each(
        lambda clause: date_facts(clause, found[clause.index]),
        lambda clause: date_terms(clause, found[clause.index]),
    )
    if isinstance(origin, Revision):
        text.post(find_starts_and_ends(text.clauses, found))
        return
    text.post(find_key_dates(text.clauses, found))
    if isinstance(origin, Amendment) or AMENDS.search(origin.title or ""):
        text.post(find_recited(text.clauses, found))


@on(NEW_TEXT, reads=Clause, writes=Candidate)
async def law(origin: Origin, turn: Turn) -> None:
    Text(origin, turn).read_each(find_law)


@on(NEW_TEXT, reads=Clause, writes=(Renewal, Notice))
async def renewals(origin: Origin, turn: Turn) -> None:
    Text(origin, turn).read_each(find_renewal)


@on(NEW_TEXT, reads=Clause, writes=(Reference, Note))
async def references(origin: Origin, turn: Turn) -> None:
    Text(origin, turn).read_each(find_references, find_notes)


class NamedAmounts(Source):
    name = "named_amounts"
    watches = Quantity
    reads = CASE
    writes = Term

    async def act(self, new: list[Entry[Quantity]], turn: Turn) -> None:
        clauses = Case(turn.peek()).clauses
        for entry in new:
            for term in quantity_terms(clauses[entry.value.clause], entry.value):
                turn.post(term, because=[entry.id])


@on(Settled(PartyOpinion, Revision), reads=CASE, writes=Mention, strict=True)
async def near_names(_: list[PartyOpinion | Revision], turn: Turn) -> None:
    members, case = roster(turn), Case(turn)
    named, ids = [one.party for one in members], {one.party.name: one.id for one in members}
    found = list(find_mentions(case.in_force, named))
    near = {(one.clause, one.end) for one in found}
    for document in (case.contract, *case.amendments):
        signers = find_other_signers(case.own_clauses(document), named)
        found += [one for one in signers if (one.clause, one.end) not in near]
    for mention in found:
        turn.post(mention, because=[case.grounds[mention.clause], ids[mention.party]])


SOURCES = (
    conformer,
    parties,
    amounts,
    dates,
    law,
    renewals,
    references,
    NamedAmounts(),
    near_names,
)
