"""A contract with its amendments, as a board holds them, and which of their text is in force."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from moot import View
from moot.apps.contracts._amend.conform import revised
from moot.apps.contracts._extract.currencies import could_be
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._facts import (
    Amendment,
    Change,
    Clause,
    Contract,
    CurrencyCorrection,
    Document,
    Quantity,
    Quoted,
    Revision,
    Term,
)

Q = TypeVar("Q", bound=Quoted)

CASE = (Contract, Amendment, Revision, Clause, CurrencyCorrection)  # what a `Case` reads


def in_order(amendments: Sequence[Amendment]) -> list[Amendment]:
    """Amendments apply by date, or in the order in which they came if one has no date."""
    if all(one.made for one in amendments):
        return sorted(amendments, key=lambda one: str(one.made))
    return list(amendments)


class Case:
    """`clauses` has every clause by index: the contract's, then each amendment's own, each
    followed by the versions of the contract's clauses that it makes.
    """

    def __init__(self, view: View) -> None:
        self.contract = view.all(Contract)[0].value
        self.amendments = in_order([entry.value for entry in view.all(Amendment)])
        said = view.get(CurrencyCorrection)
        self._currency = said.value.currency if said else ""
        self.revisions: dict[str, Revision] = {}
        self.grounds: dict[int, str] = {}  # the entry that holds each clause
        for made in view.all(Revision):
            self.revisions[made.value.amendment] = made.value
            self.grounds.update((clause.index, made.id) for clause in made.value.clauses)
        self._own: dict[str, list[Clause]] = {}
        for entry in view.all(Clause):
            self.grounds[entry.value.index] = entry.id
            self._own.setdefault(entry.value.amendment, []).append(entry.value)
        self.clauses = {clause.index: clause for clause in self.own_clauses(self.contract)}
        # The contract's text as it was made, and then after each amendment.
        self.stages = [self.own_clauses(self.contract)]
        for amendment in self.amendments:
            revision = self.revisions.get(amendment.sha256) or Revision(amendment=amendment.sha256)
            self.revisions[amendment.sha256] = revision
            self.stages.append(revised(self.stages[-1], revision))
            for clause in (*self.own_clauses(amendment), *revision.clauses):
                self.clauses[clause.index] = clause

    def own_clauses(self, document: Document) -> list[Clause]:
        return self._own.get(document.sha256 if isinstance(document, Amendment) else "", [])

    def document_of(self, clause: Clause) -> Document:
        return next(
            (one for one in self.amendments if one.sha256 == clause.amendment), self.contract
        )

    @property
    def listed(self) -> list[Clause]:
        """The clauses that a report lists."""
        return [clause for clause in self.clauses.values() if clause.text]

    def in_currency(self, fact: Q) -> Q:
        """Give a sum with a shared sign, or a term for one, the currency that a person chose."""
        if not self._currency or not isinstance(fact, Quantity | Term):
            return fact
        if not could_be(fact.shared_sign, self._currency):
            return fact
        if isinstance(fact, Quantity):
            return fact.model_copy(update={"unit": self._currency, "assumed": False})
        value = Decimal(re.sub(r"[^\d.]", "", fact.value))
        return fact.model_copy(update={"value": shown(value, self._currency)})

    @cached_property
    def changes(self) -> list[Change]:
        return [change for one in self.amendments for change in self.revisions[one.sha256].changes]

    @cached_property
    def in_force(self) -> list[Clause]:
        """The contract as amended, and then the amendments' own clauses."""
        return [*self.stages[-1], *(c for one in self.amendments for c in self.own_clauses(one))]

    @cached_property
    def _indexes(self) -> set[int]:
        return {clause.index for clause in self.in_force}

    def holds(self, fact: Quoted) -> bool:
        """Tell whether a reading is of text in force, and is not read again in a later version."""
        return fact.clause in self._indexes and not self.is_applied(fact)

    def is_applied(self, fact: Quoted) -> bool:
        """Tell whether a reading ends within an instruction that was applied, or its wording."""
        return any(
            clause == fact.clause and start < fact.end <= end + 2
            for change in self.changes
            if change.outcome == "applied"
            for clause, start, end in ((change.clause, change.start, change.end), *change.wording)
        )
