"""From places on the board to places in the report, spelled as the contract spells them."""

from bisect import bisect_right
from pathlib import PurePath
from typing import Any

from moot import View
from moot.apps.contracts._case import Case
from moot.apps.contracts._facts import Amendment, Clause, Document, Place, Quoted, Written
from moot.apps.contracts._intake.citations import cite
from moot.apps.contracts._intake.script import as_written

Report = dict[str, Any]

NOWHERE: Report = {
    **dict.fromkeys(["clause", "number", "citation", "document", "page", "start"]),
    "quote": "",
    "ocr": False,
}


def file_name(amendment: Amendment) -> str:
    return PurePath(amendment.path).name


class Places:
    """The report numbers its clauses from 0, through the contract and all of its amendments."""

    def __init__(self, view: View, case: Case) -> None:
        self._case = case
        self.clauses = case.listed
        self.positions = {clause.index: at for at, clause in enumerate(self.clauses)}
        spellings = [entry.value for entry in view.all(Written)]
        spellings += [one for revision in case.revisions.values() for one in revision.written]
        self._written = {one.clause: one.text for one in spellings}

    def text(self, clause: Clause) -> str:
        return self._written.get(clause.index, clause.text)

    def spelt(self, text: str, *clauses: int) -> str:
        """Give words that were read in these clauses in the contract's own characters."""
        changed = [index for index in clauses if index in self._written and index in self.positions]
        return as_written(text, ((self._case.clauses[i].text, self._written[i]) for i in changed))

    def order(self, fact: Quoted) -> tuple[int, int]:
        return self.positions.get(fact.clause, -1), fact.start

    def document(self, clause: Clause) -> str | None:
        """Name the amendment that holds or made a clause."""
        source = self._case.document_of(clause)
        return file_name(source) if isinstance(source, Amendment) else None

    def citation(self, clause: Clause, start: int) -> str | None:
        cited = self.spelt(cite(self.clauses, self.positions[clause.index], start), clause.index)
        if name := self.document(clause):
            joined = f"{cited or 'text'} as amended by {name}" if clause.conformed else None
            return joined or ", ".join(filter(None, [name, cited]))
        return cited or None

    def where(self, place: Place) -> Report:
        if not place["quote"] or place["clause"] not in self.positions:
            return dict(NOWHERE)
        clause, start = self._case.clauses[place["clause"]], place["start"]
        end = start + len(place["quote"])
        first, last = (
            clause.page and clause.page + bisect_right(clause.page_turns, at)
            for at in (start, end - 1)
        )
        # A changed clause has no page, and is made of the contract's text and the amendment's.
        sources: list[Document] = [self._case.document_of(clause)]
        recognised = (
            any(one.ocr_pages for one in (*sources, self._case.contract))
            if clause.conformed
            else not {first, last}.isdisjoint(sources[0].ocr_pages)
        )
        return {
            "clause": self.positions[clause.index],
            "number": self.spelt(clause.number, clause.index) or None,
            "citation": self.citation(clause, start),
            "document": self.document(clause),
            "page": first,
            "start": start,
            "quote": self.text(clause)[start:end]
            if clause.index in self._written
            else place["quote"],
            "ocr": recognised,
        }
