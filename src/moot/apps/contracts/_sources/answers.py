"""The one source that says what the key terms are."""

from moot import Revived, Settled, Source, Turn, Withdrawn
from moot.apps.contracts._case import CASE, Case
from moot.apps.contracts._facts import (
    Candidate,
    Correction,
    KeyTerm,
    Lookup,
    Revision,
    Term,
    TermOpinion,
)
from moot.apps.contracts._key_terms import Read, key_terms


class Chooser(Source):
    """Takes a person's word, or else the surest reading."""

    name = "chooser"
    watches = (
        Settled(TermOpinion, Lookup, Term, Revision),
        Withdrawn(TermOpinion, Lookup, Term, Revision),
        Revived(TermOpinion),
    )
    reads = CASE
    writes = (KeyTerm,)
    owns = ("KeyTerm.value",)

    async def act(self, percept: object, turn: Turn) -> None:
        view = turn.peek()
        read: list[Read] = [*view.all(Candidate), *view.all(Lookup), *view.all(Term)]
        corrections = {entry.value.field: entry for entry in view.all(Correction)}
        for term, grounds in key_terms(Case(view), read, corrections):
            current = view.get(KeyTerm, term.field)
            if not current or current.value != term:
                turn.post(term, because=grounds)


SOURCES = (Chooser(),)
