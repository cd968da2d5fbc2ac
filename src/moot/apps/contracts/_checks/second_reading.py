"""Reading a doubted passage again, with its surroundings, before the contract is blamed.

The first reading is quick and local, since it covers every line. This one can afford to
search the whole contract, because it runs only where a check has failed.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from moot._text.numbering import number_path
from moot._text.numbers import NUMBER_WORDS
from moot.apps.contracts._checks.consistency import clause_numbers
from moot.apps.contracts._extract.quantities import find_quantities
from moot.apps.contracts._extract.sentences import sentence_at
from moot.apps.contracts._facts import (
    Candidate,
    Clause,
    Mention,
    Period,
    Quantity,
    Quoted,
    Reference,
    Term,
    place,
)

_STATUTE = re.compile(
    r"\b(?:Code|CODE|Act|ACT|U\.? ?S\.? ?C|C\.?F\.?R|Regulations?|Statutes?|Rules?|Directive"
    r"|Convention|Law|ERISA|GDPR|HIPAA|UCC|FAR|DFARS|Chapter|Title|Ordinance)\b"
)
_OF_A_STATUTE = re.compile(
    rf"[^a-z.]{{0,20}} of the (?:[A-Z]\w+ ){{0,4}}{_STATUTE.pattern}|(?:\(\w+\))* (?:UK |EU )?GDPR"
)
_AMENDS = re.compile(r"(?i)amendment|addendum|supplement|modification|extension|补充协议|变更协议")
_OWN_COMPANY = re.compile(
    r"(?i)subsidiar|affiliate|formerly|f/?k/?a|parent|predecessor|successor|子公司|关联|原名|更名"
)
_INTRODUCED = re.compile(
    r""",? (?:an? [\w ]{3,40}(?:company|corporation|partnership)|\((?:the )?["“])"""
)
_LABEL = re.compile(
    r"\b(?:Phase|Tier|Stage|Year|Part|Level|Option|Schedule|Exhibit|Article|Section) $"
)
_NO_COUNT = re.compile(r"\(24/7\)|\(\d{3}\) ?\d{3}-\d{4}")
_SCOPED = re.compile(
    r"(?i)for (?:the )?purposes of this (?:section|clause|article|paragraph)|\b(?:if|in the event"
    r"|in the case of|in which case|with respect to|except|provided)\b|^for "
    r"|hereby amended|replaced|如|若|调整|变更"
)


class Misreading(NamedTuple):
    reason: str
    instead: Quoted | None = None


class Rereader:
    def __init__(self, clauses: Sequence[Clause], title: str | None) -> None:
        self._clauses = clauses
        self._amends = bool(title and _AMENDS.search(title))
        self._numbers: set[tuple[int, ...]] | None = None

    def misreading(self, fact: Quoted, check: str) -> Misreading | None:
        """Say why `fact` was read wrongly, or give None if it was read right."""
        clause = self._clauses[fact.clause]
        sentence = clause.text[slice(*sentence_at(clause.text, fact.start, fact.end))]
        match fact:
            case Quantity() if check == "words_vs_figures":
                return _quantity(fact, clause)
            case Reference():
                return self._reference(fact, clause)
            case Mention():
                return self._mention(fact, clause)
            case Period() if re.search(
                r"(?i)chang|amend|advanc|moved|accelerat|提前|变更", sentence
            ):
                return Misreading("The sentence moves a date, and gives no period.")
            case Term() | Candidate() if check == "conflicting_term" and _SCOPED.search(
                sentence.replace(fact.quote, "") if isinstance(fact, Term) else ""
            ):
                return Misreading("This value holds only in the case that its sentence names.")
        return None

    def _reference(self, fact: Reference, clause: Clause) -> Misreading | None:
        if self._numbers is None:
            self._numbers = clause_numbers(self._clauses)
        path = number_path(fact.target)
        after = clause.text[fact.end : fact.end + 60]
        ours = re.match(r"(?i)(?: ?\(\w+\))* (?:hereof|herein|above|below|of this)", after)
        nearby = clause.text[max(fact.start - 25, 0) : fact.start]
        if not ours and (
            not path or path[0] > 99 or _STATUTE.search(nearby) or _OF_A_STATUTE.match(after)
        ):
            return Misreading("It cites a statute.")
        if re.search(r"(?i)(?:located|property|land|acres) (?:at|in) $", nearby):
            return Misreading("It names a section of land.")
        if self._amends and not ours:
            return Misreading("It cites the agreement that this one amends.")
        if len(self._numbers) < 3:
            return Misreading("The numbers of this contract's clauses were not read.")
        if re.search(
            r"(?:Exhibit|Schedule|Appendix|Annex|Attachment|Agreement) ?\w{0,3},? $", nearby
        ):
            return Misreading("It cites another document.")
        if (
            path[1:]
            and path[:-1] in self._numbers
            and sum(len(n) == len(path) for n in self._numbers) < 3
        ):
            return Misreading("The parts of that clause are not numbered in full.")
        inline = re.compile(
            rf"""(?:^|[\n.:;)”"] ?|[A-Z]{{3}} ){re.escape(fact.target)}(?:\.? ?[A-Z(“"\[]"""
            r"""|\. [a-z]|(?<=\.\d) [a-z]|\.?\n)(?<![\d.]\d\.\d)"""
        )
        for other in self._clauses:
            if fact.target in other.text and any(
                not other.text[: m.start()][-1:].isdigit() or m[0][0] != "."
                for m in inline.finditer(other.text)
            ):
                return Misreading("The clause exists, with its number inside a paragraph.")
        return None

    def _mention(self, fact: Mention, clause: Clause) -> Misreading | None:
        before = clause.text[max(fact.start - 60, 0) : fact.start].rpartition("\n")[2]
        after = clause.text[fact.end : fact.end + 60].partition("\n")[0]
        around = f"{before} {after}"
        if _OWN_COMPANY.search(around):
            return Misreading("It names a related company.")
        if fact.party.casefold() in around.casefold() and _INTRODUCED.match(clause.text, fact.end):
            return Misreading("It names another company, introduced beside the party.")
        return None


def _quantity(fact: Quantity, clause: Clause) -> Misreading | None:
    words, figure = fact.words, fact.figure
    if words is None or figure is None or fact.flaw:
        return None
    if fact.quote[0].isalpha() and _LABEL.search(clause.text, max(fact.start - 12, 0), fact.start):
        instead = fact.model_copy(update={"words": None})
        return Misreading("The words are part of a name, and the figure stands alone.", instead)
    if mended := _with_words_mended(fact, clause):
        return Misreading("A stray space had split the number's words.", mended)
    if fact.unit == "%" and figure * 100 == words and "%" not in fact.quote:
        instead = fact.model_copy(update={"figure": words})
        return Misreading("The figure gives the percentage as a fraction.", instead)
    if figure % 1 and words != round(words, 6) and abs(words - figure) < Decimal("0.05"):
        return Misreading(
            "The figure is the fraction, rounded.", fact.model_copy(update={"figure": words})
        )
    if fact.kind == "count" and _NO_COUNT.search(clause.text, fact.start, fact.end + 9):
        return Misreading("The figure is a telephone number, or says 24/7.")
    item = re.search(r"[(（](\d\d?)[)）]$", fact.quote)
    if item and fact.kind == "count":
        before, after = clause.text[: fact.start], clause.text[fact.end :]
        number = int(item[1])
        earlier = re.search(rf"(?:^|[\n:;,：；]|and|or) ?[(（]{number - 1}[)）]", before)
        if earlier or (number == 1 and re.search(r"(?:[\n;,；]|and|or) ?[(（]2[)）]", after)):
            return Misreading("The figure numbers the next item of a list.")
    return None


def _with_words_mended(fact: Quantity, clause: Clause) -> Quantity | None:
    """PDF text often has "thir ty-five (35)". Close each such gap, and read again."""
    floor = max(fact.start - 80, 0)
    text = clause.text[floor : fact.end]
    for pair in re.finditer(r"\b(?=([A-Za-z]+)(-? )([A-Za-z]+))", text):
        if (pair[1] + pair[3]).lower() not in NUMBER_WORDS:
            continue
        mended = text[: pair.start(2)] + text[pair.end(2) :]
        for again in find_quantities(Clause(index=clause.index, text=mended))[-1:]:
            if again.words == again.figure == fact.figure:
                where = place(clause, floor + again.start, fact.end)
                return again.model_copy(update={**where, "unit": fact.unit})
    return None
