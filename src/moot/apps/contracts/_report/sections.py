"""The parts of the report, each read from the board."""

from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

from moot import Entry, View
from moot.apps.contracts._amend.instructions import AMENDS
from moot.apps.contracts._case import Case
from moot.apps.contracts._extract.figures import plain, shown
from moot.apps.contracts._facts import (
    Amendment,
    Candidate,
    Contract,
    Correction,
    Field,
    Finding,
    KeyTerm,
    Note,
    Notice,
    Quantity,
    Quoted,
    Reading,
    Recited,
    Renewal,
    Term,
    Typing,
)
from moot.apps.contracts._key_terms import KEY_DATES
from moot.apps.contracts._report.deadlines import find_deadlines
from moot.apps.contracts._report.places import Places, Report, file_name
from moot.apps.contracts._roster import roster

Q = TypeVar("Q", bound=Quoted)

QUANTITIES = {"money": "amounts", "percent": "percentages", "duration": "durations"}
_MAY_BE_MISREAD = " This was read by OCR and may be a misreading, so check it against the page."


class Sections:
    def __init__(self, view: View, case: Case) -> None:
        self._view, self._case = view, case
        self.places = Places(view, case)

    def _in_force(self, kind: type[Q]) -> list[Entry[Q]]:
        entries = [entry for entry in self._view.all(kind) if self._case.holds(entry.value)]
        return sorted(entries, key=lambda entry: self.places.order(entry.value))

    def _traced(self, fact: Quoted, id: str | None) -> Report:
        return {**self.places.where(fact.place), "confidence": fact.confidence, "id": id}

    def parties(self) -> list[Report]:
        spelt = self.places.spelt
        return [
            {
                "name": party.name if by else spelt(party.name, party.clause),
                "role": party.role and spelt(party.role, party.clause),
                "short_names": [spelt(one, party.clause) for one in party.short_names],
                **self._traced(party, id),
                "corrected_by": by,
            }
            for party, id, _, by in roster(self._view)
        ]

    def key_term(self, field: Field) -> Report | None:
        chosen = self._view.get(KeyTerm, field)
        if not chosen or not (
            chosen.value.value or chosen.value.corrected_by or chosen.value.history
        ):
            return None
        answer, correction = chosen.value, self._view.get(Correction, field)
        source = correction or (chosen if answer.readings else None)
        value = answer.value if correction else self.places.spelt(answer.value, answer.clause)
        history = [self._reading(one) for one in answer.history]
        if correction:
            nowhere = answer.model_copy(update={"quote": ""})
            history.append(
                {
                    "value": value or None,
                    **self._traced(nowhere, correction.id),
                    "by": answer.corrected_by,
                }
            )
        return {
            "value": value or None,
            **self._traced(answer, source.id if source else None),
            "corrected_by": answer.corrected_by,
            "rivals": [self._reading(one) for one in answer.readings if one.value != answer.value],
            "history": history,
        }

    def _reading(self, reading: Reading) -> Report:
        value = self.places.spelt(reading.value, reading.clause) or None
        clause = self._case.clauses.get(reading.clause)
        return {
            "value": value,
            **self._traced(reading, reading.id or None),
            "document": clause and self.places.document(clause),
            "by": reading.by or None,
        }

    def defined_terms(self) -> Iterator[Report]:
        """Give each name that stands for a value, with what each amendment made of it."""
        terms = [
            e
            for e in self._view.all(Term)
            if e.value.kind != "term" and e.value.name not in KEY_DATES
        ]
        terms.sort(key=lambda entry: self.places.order(entry.value))
        histories: dict[str, list[Report]] = {}
        for clauses, amendment in zip(
            self._case.stages, [None, *self._case.amendments], strict=True
        ):
            indexes = {clause.index for clause in clauses}
            inside = (entry for entry in reversed(terms) if entry.value.clause in indexes)
            now = {entry.value.name: entry for entry in inside}
            for name in [*histories, *reversed(now)]:
                history, entry = histories.setdefault(name, []), now.get(name)
                term = entry and self._case.in_currency(entry.value)
                if history and history[-1]["value"] == (term and term.value):
                    continue
                where = self._traced(
                    term or Quoted(clause=0, start=0, quote=""), entry.id if entry else None
                )
                history.append(
                    {
                        "value": term and term.value,
                        **where,
                        "document": amendment and file_name(amendment),
                    }
                )
        for name, history in histories.items():
            clause = self.places.clauses[history[0]["clause"]]
            yield {"name": self.places.spelt(name, clause.index), **history[-1], "history": history}

    def deadlines(self) -> list[Report]:
        """What the latest amendment says of renewal or notice replaces what was said before."""
        end = self._view.get(KeyTerm, "end_date")
        renewals, notices = self._latest(Renewal), self._latest(Notice)
        today = datetime.now().astimezone().date()
        return [
            {
                "kind": one.kind,
                "date": one.day and one.day.isoformat(),
                "next": one.following and one.following.isoformat(),
                "description": one.description,
                **self.places.where(one.source.place),
                "id": renewals.get(one.source) or notices.get(one.source),
            }
            for one in find_deadlines(
                end.value if end else None,
                [fact for fact in renewals if isinstance(fact, Renewal)],
                [fact for fact in notices if isinstance(fact, Notice)],
                today,
            )
        ]

    def _latest(self, kind: type[Quoted]) -> dict[Quoted, str]:
        entries, clauses = self._in_force(kind), self._case.clauses
        # An attachment may have a term of its own.
        entries = [entry for entry in entries if not clauses[entry.value.clause].part]

        def speaker(entry: Entry[Quoted]) -> str:
            clause = clauses[entry.value.clause]
            return "" if clause.conformed else clause.amendment

        last = next(filter(None, map(speaker, reversed(entries))), "")
        return {entry.value: entry.id for entry in entries if speaker(entry) == last}

    def quantities(self) -> Report:
        lists: dict[str, list[Report]] = {name: [] for name in QUANTITIES.values()}
        for entry in self._in_force(Quantity):
            amount = self._case.in_currency(entry.value)
            if amount.value is None or amount.kind not in QUANTITIES:
                continue
            unit: Report = {"unit": amount.unit}
            if amount.kind == "money":
                currency = amount.unit if amount.unit.isupper() else None
                unit = {"currency": currency, "currency_assumed": amount.assumed}
            lists[QUANTITIES[amount.kind]].append(
                {
                    "value": plain(amount.value),
                    **unit,
                    "text": shown(amount.value, amount.unit),
                    **self._traced(amount, entry.id),
                }
            )
        return lists

    def findings(self) -> Iterator[Report]:
        for entry in sorted(
            self._view.all(Finding), key=lambda e: (self.places.order(e.value), e.value.check)
        ):
            finding = entry.value
            where, *others = map(self.places.where, (finding.place, *finding.see_also))
            # It may name a party, and they are introduced in the first clauses.
            clauses = (place["clause"] for place in finding.see_also)
            message = self.places.spelt(finding.message, finding.clause, *clauses, *range(4))
            recognised = any(one["ocr"] for one in (where, *others)) or (
                # The name or the clause that it is compared with may be what was misread.
                finding.check in ("party_name", "missing_reference")
                and bool(self._case.contract.ocr_pages)
            )
            yield {
                "check": finding.check,
                "message": message + _MAY_BE_MISREAD if recognised else message,
                **where,
                "ocr": recognised,
                "see_also": others,
                "id": entry.id,
            }

    def gaps(self) -> Iterator[Report]:
        for note in (entry.value for entry in self._in_force(Note)):
            spans = [list(span) for span in note.spans or [(note.start, note.end)]]
            yield {
                "kind": note.kind,
                "count": note.count,
                "message": None,
                "spans": spans,
                **self.places.where(note.place),
            }

    def amendments(self) -> Iterator[Report]:
        ids = {entry.value.sha256: entry.id for entry in self._view.all(Amendment)}
        for amendment in self._case.amendments:
            first = [clause.index for clause in self._case.own_clauses(amendment)[:4]]
            yield {
                "path": amendment.path,
                "sha256": amendment.sha256,
                "title": amendment.title and self.places.spelt(amendment.title, *first),
                "date": amendment.made and amendment.made.isoformat(),
                "changes": [
                    {
                        "action": change.action,
                        "target": change.target or None,
                        "old": change.old or None,
                        "new": change.new or None,
                        "applied": change.outcome == "applied" or self._gave_a_key_term(change),
                        **self.places.where(change.place),
                    }
                    for change in self._case.revisions[amendment.sha256].changes
                ],
                "id": ids[amendment.sha256],
            }

    def _gave_a_key_term(self, change: Quoted) -> bool:
        """ "The term is extended to 1 May" changes no clause, and is applied all the same."""
        taken = [one for entry in self._view.all(KeyTerm) for one in entry.value.history]
        values = {one.value for one in taken}
        # An amendment may state its new end date twice.
        again = [one.value for one in self._view.all(Candidate) if one.value.field == "end_date"]
        return any(
            one.clause == change.clause and change.start < one.end <= change.end
            for one in (*taken, *(one for one in again if one.value in values))
        )

    def unapplied(self) -> Iterator[str]:
        """Say which of the amendments' changes the checks do not reflect."""
        moved = {
            self._case.clauses[one.clause].amendment
            for entry in self._view.all(KeyTerm)
            for one in entry.value.history
            if one.clause in self._case.clauses
        }
        for amendment, report in zip(self._case.amendments, self.amendments(), strict=True):
            name = file_name(amendment)
            if not report["changes"] and amendment.sha256 not in moved:
                yield f"{name}: No change to the contract was recognised in this amendment."
            for change in (one for one in report["changes"] if not one["applied"]):
                words = " ".join(change["quote"].split())
                quoted = words if len(words) < 120 else f"{words[:120]}…"
                yield f"{name}: This change could not be applied to the contract: “{quoted}”"

    def amends(self) -> list[str] | None:
        """If the contract is itself an amendment, give the dates of the documents it recites."""
        title = self._case.contract.title or ""
        if not AMENDS.search(title):
            return None
        recited = (entry.value for entry in self._in_force(Recited))
        return sorted(
            {str(one.day) for one in recited if not self._case.clauses[one.clause].amendment}
        )

    def rejected(self) -> Iterator[Report]:
        since = self._view.all(Contract)[0].seq  # Anything older is of an earlier reading.
        entries = self._view.page(Quoted, limit=None, history=True)
        for entry in sorted(entries, key=lambda one: (self.places.order(one.value), one.seq)):
            if entry.status != "rejected" or entry.value.clause not in self.places.positions:
                continue
            if entry.seq > since or self._case.clauses[entry.value.clause].amendment:
                why = self._view.why(entry.id).reason or ""
                reason = why.removeprefix("retracted by second_reading: ")
                yield {"reason": reason, **self.places.where(entry.value.place), "id": entry.id}

    def clauses(self) -> Iterator[Report]:
        places = self.places
        typings = {entry.value.clause: entry.value for entry in self._view.all(Typing)}
        later = {one.revises: one for one in self._case.clauses.values() if one.revises is not None}
        for position, clause in enumerate(places.clauses):
            typing, replacement = typings.get(clause.index), later.get(clause.index)
            yield {
                "index": position,
                "number": places.spelt(clause.number, clause.index) or None,
                "heading": places.spelt(clause.heading, clause.index) or None,
                "part": places.spelt(clause.part, clause.index) or None,
                "page": clause.page,
                "document": places.document(clause),
                "amended": clause.conformed,
                "superseded_by": replacement and places.document(replacement),
                "types": list(typing.types) if typing else [],
                "disputed_types": list(typing.disputed) if typing else [],
                "text": places.text(clause),
            }
