"""What a person rejected stays rejected when the contract is read again."""

import re

from moot import Board, Entry, Turn, View
from moot.apps.contracts._facts import Clause, Contract, Finding, Quoted

REASON = "rejected on review"
_BY = re.compile(rf"retracted by (.*): {REASON}", re.DOTALL)


class EarlierReadings:
    """The readings of a contract's text from before it was last read."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._since = view.all(Contract)[0].seq
        self._clauses = view.page(Clause, limit=None, history=True)
        self.entries = [
            entry
            for entry in view.page(Quoted, before=self._since, limit=None, history=True)
            if (clause := self._clause(entry)) and not clause.amendment
        ]

    def _clause(self, entry: Entry[Quoted]) -> Clause | None:
        index = entry.value.clause
        found = (one.value for one in self._clauses if one.seq < entry.seq)
        return next((clause for clause in found if clause.index == index), None)

    def _identity(self, entry: Entry[Quoted]) -> tuple[object, ...]:
        """Clauses may be cut differently, so go by the words up to the end of the quotation."""
        fact, clause = entry.value, self._clause(entry)
        line = clause.text[: fact.end].rpartition("\n")[2] if clause else ""
        about = fact.check if isinstance(fact, Finding) else getattr(fact, "field", "")
        return entry.type, about, "".join(filter(str.isalnum, line))[-60:]

    def successors(self, entry: Entry[Quoted]) -> list[str]:
        """Give the ids of the live entries that say what an earlier one said."""
        wanted = self._identity(entry)
        return [
            one.id for one in self._view.all(type(entry.value)) if self._identity(one) == wanted
        ]


async def reject_again(board: Board) -> bool:
    """Repeat each person's rejections on the new reading, and tell whether there were any."""
    view = board.view()
    earlier = EarlierReadings(view)
    rejected = {
        id: said[1]
        for entry in earlier.entries
        if (said := _BY.fullmatch(view.why(entry.id).reason))
        for id in earlier.successors(entry)
    }
    for id, by in rejected.items():

        def retract(turn: Turn, id: str = id) -> None:
            if turn.entry(id):
                turn.retract(id, reason=REASON)

        await board.transact(retract, author=by)
    return bool(rejected)
