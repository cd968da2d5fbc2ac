"""The one source that says what the key terms are."""

from moot import Source, Turn, Withdrawn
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
    # An empty key term has no ground to fall with, so a withdrawal must wake this source.
    watches = (TermOpinion, Lookup, Term, Revision, Withdrawn(TermOpinion, Lookup, Term, Revision))
    reads = CASE
    writes = (KeyTerm,)
    owns = ("KeyTerm.value",)

    async def act(self, percept: object, turn: Turn) -> None:
        read: list[Read] = [*turn.all(Candidate), *turn.all(Lookup), *turn.all(Term)]
        corrections = {entry.value.field: entry for entry in turn.all(Correction)}
        for term, grounds in key_terms(Case(turn), read, corrections):
            turn.post(term, because=grounds)


SOURCES = (Chooser(),)
