"""The clauses that a reader reads."""

from collections.abc import Callable, Iterable

from moot import Each, Turn
from moot.apps.contracts._facts import (
    Amendment,
    Clause,
    Contract,
    Document,
    Label,
    Quoted,
    Revision,
)

# What brings text to the board: the contract, an amendment, and the clauses that one changes.
NEW_TEXT = Each(Document, Revision)
Origin = Contract | Amendment | Revision


class Text:
    """One document's clauses, and a way to post what is read in them.

    A document that the rules cannot understand has none, so that nothing is misread in it.
    """

    def __init__(self, origin: Origin, turn: Turn) -> None:
        self._turn = turn
        if isinstance(origin, Revision):
            self.clauses = [clause for clause in origin.clauses if clause.text]
            self._ids = {clause.index: turn.new[0].id for clause in self.clauses}
            return
        amendment = origin.sha256 if isinstance(origin, Amendment) else ""
        # Clauses never change, and each reading names its own clause as its ground.
        entries = turn.peek().all(Clause) if origin.language != "other" else []
        own = [entry for entry in entries if entry.value.amendment == amendment]
        self.clauses = [entry.value for entry in own]
        self._ids = {entry.value.index: entry.id for entry in own}

    def post(self, facts: Iterable[Quoted | Label]) -> None:
        for fact in facts:
            self._turn.post(fact, because=[self._ids[fact.clause]])

    def read_each(self, *readers: Callable[[Clause], Iterable[Quoted | Label]]) -> None:
        for clause in self.clauses:
            for reader in readers:
                self.post(reader(clause))
