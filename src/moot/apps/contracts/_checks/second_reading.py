"""Reading a doubted passage again, with its surroundings, before the contract is blamed.

The first reading is quick and local, since it covers every line. This one can afford to
search the whole contract, because it runs only where a check has failed.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from moot._text.numbering import number_path
from moot._text.numbers import NUMBER_WORDS
from moot.apps.contracts._amend.instructions import AMENDS
from moot.apps.contracts._checks.consistency import clause_numbers
from moot.apps.contracts._extract.figures import figure_readings
from moot.apps.contracts._extract.names import name_key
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
_OWN_COMPANY = re.compile(
    r"(?i)subsidiar|affiliate|formerly|f/?k/?a|parent|predecessor|successor|sister|holding company"
    r"|general partner|managing member|(?:wholly|majority).owned|group compan|guarantor"
    r"|[子母分]公司|关联|原名|更名|控股股东|集团成员"
)
_DESCRIBED = re.compile(r",? an? [\w ]{3,40}(?:company|corporation|partnership)")
_GIVEN_A_NAME = re.compile(r"""[^()\n.;]{0,70}[(（][^()"“]{0,30}["“]([^"”]{1,40})["”]""")
_SERIAL = re.compile(r"\b(?:[IVX]{1,5}|\d+)\b")
_AMENDING = re.compile(
    r"(?i)\bthis [\w ]{0,30}? (?:hereby )?(?:amends|modifies|varies|supplements)\b(?! and restates)"
)
_OF_THE = re.compile(r"(?: ?\(\w+\))* (?:of|in|to) the (Agreement|Contract)\b")
_NAMES_A_THING = re.compile(r"\b(?:[Aa]n?|[Aa]ny|[Ee]ach) $")
_ANOTHERS = re.compile(
    r"(?:\bits|(?<![Tt]his Agreement)(?<=[A-Za-z])['’]s|[a-z,] (?!OF|IN|TO|AND|OR|SEE)[A-Z]{3,5}) $"
)
_OURS = re.compile(r"(?i)(?: ?\(\w+\))* (?:hereof|herein|above|below|of this)")
_LABEL = re.compile(
    r"\b(?:Phase|Tier|Stage|Year|Part|Level|Option|Schedule|Exhibit|Article|Section) $"
)
_SMALL_CHANGE = re.compile(r"(?i)\b(?:pais[ae]|cents|sen|fils) $")
_NO_COUNT = re.compile(r"\(24/7\)|\(\d{3}\) ?\d{3}-\d{4}")
_FOR_A_TIME = re.compile(
    r"(?:^|[.)] )(?:From|Effective|After|Beginning|Commencing|Starting|As (?:of|from)|On and"
    r"|With effect|Upon|Thereafter|During|Following|Until|On the \w+ anniversary"
    r"|In (?:the \w+ )?[Yy]ear)\b"
    r"|[自从][^。]{2,20}起|第[^，]{1,3}年|[期满正]后|(?:不含税|税[前后]|\d)$"
)
_PART_OF_A_CENT = re.compile(r"(?:(?:US)?\$|£)\d\.\d\d[1-9]")
_LAW_FOR_SOME = re.compile(
    r"(?:^|[.)] )(?:If|Where|In the case of|For (?!all|the avoid))[^.;]{3,120}, [^.;]*\bgoverned"
    r"|Standard Contractual Clauses[^.;]*\bgoverned"
)
_NAMES_A_TEXT = re.compile(rf"{_STATUTE.pattern}|Contractual Clauses|《")
_SCOPED = re.compile(
    r"(?i)for (?:the )?purposes of this (?:section|clause|article|paragraph)|\b(?:if|in the event"
    r"|in the case of|in which case|with respect to|except|provided)\b|^for "
    r"|hereby amended|replaced|如|若|调整|变更"
)


class Misreading(NamedTuple):
    reason: str
    instead: Quoted | None = None


class Rereader:
    def __init__(self, clauses: Mapping[int, Clause], title: str | None) -> None:
        self._clauses, self._title = clauses, title or ""

    @cached_property
    def _text(self) -> str:
        return "\n".join(clause.text for clause in self._clauses.values())

    @cached_property
    def _numbers(self) -> set[tuple[int, ...]]:
        return clause_numbers(self._clauses.values())

    def misreading(self, fact: Quoted, check: str) -> Misreading | None:
        """Say why `fact` was read wrongly, or give None if it was read right."""
        clause = self._clauses[fact.clause]
        sentence = clause.text[slice(*sentence_at(clause.text, fact.start, fact.end))]
        match fact:
            case Quantity() if check == "words_vs_figures":
                return _quantity(fact, clause)
            case Quantity() if check == "ambiguous_value" and _PART_OF_A_CENT.fullmatch(fact.quote):
                figure = Decimal(fact.quote.lstrip("US$£"))
                instead = fact.model_copy(update={"figure": figure, "flaw": None})
                return Misreading("It is a price in fractions of a cent.", instead)
            case Candidate() if check == "conflicting_term" and _LAW_FOR_SOME.search(sentence):
                return Misreading("This law holds only in the case that its sentence names.")
            case Reference() if fact.target:
                return self._reference(fact, clause)
            case Mention() if not fact.signs:
                return self._mention(fact, clause)
            case Period() if re.search(
                r"(?i)chang|amend|advanc|moved|accelerat|提前|变更", sentence
            ):
                return Misreading("The sentence moves a date, and gives no period.")
            case Term() | Candidate() if check == "conflicting_term" and _SCOPED.search(
                sentence.replace(fact.quote, "") if isinstance(fact, Term) else ""
            ):
                return Misreading("This value holds only in the case that its sentence names.")
            case Term() if (
                check == "conflicting_term"
                and fact.kind != "date"
                and _FOR_A_TIME.search(sentence.partition(fact.quote)[0])
            ):
                return Misreading("This value holds only for the time or the item that is named.")
        return None

    def _reference(self, fact: Reference, clause: Clause) -> Misreading | None:
        path = number_path(fact.target)
        after = clause.text[fact.end : fact.end + 60]
        ours = _OURS.match(after) or (
            clause.text.endswith(("this ", "This "), 0, fact.start)
            and not _OF_A_STATUTE.match(after)
            and path[:1] == number_path(clause.number)[:1]
        )
        nearby = clause.text[max(fact.start - 25, 0) : fact.start]
        if not ours and (
            not path or path[0] > 99 or _STATUTE.search(nearby) or _OF_A_STATUTE.match(after)
        ):
            return Misreading("It cites a statute.")
        if not ours and _NAMES_A_THING.search(nearby) and re.match(r"(?:\(\w+\))* [a-z]", after):
            return Misreading("It names a thing after a statute, as in “a section 21 notice”.")
        if not ours and _ANOTHERS.search(nearby):
            return Misreading("It cites another document.")
        if re.search(r"(?i)(?:located|property|land|acres) (?:at|in) $", nearby):
            return Misreading("It names a section of land.")
        if not ours and not clause.amendment and self._is_of_another(fact, after):
            return Misreading("It cites the agreement that this one amends, or another document.")
        tops = {number[0] for number in self._numbers}
        beyond = bool(path) and path[0] > max(tops, default=0) + 10
        if (
            not ours
            and beyond
            and not clause.text.endswith(("本合同", "本协议"), 0, fact.start)
            and _NAMES_A_TEXT.search(clause.text, max(fact.start - 200, 0), fact.start)
        ):
            return Misreading("It cites the statute or the document that was named before it.")
        if not ours and len(tops) > 5 and len(tops) < max(tops) * 0.8 and path[0] < max(tops):
            return Misreading("Many of this contract's clause numbers are not in its text.")
        if len(self._numbers) < 3:
            return Misreading("The numbers of this contract's clauses were not read.")
        if re.search(
            r"(?:Exhibit|Schedule|Appendix|Annex|Attachment|Agreement|Contract|Lease|Conditions"
            r"|General"
            r"|Stat\.) ?\w{0,3},? $",
            nearby,
        ):
            return Misreading("It cites another document.")
        if (
            path[1:]
            and path[:-1] in self._numbers
            and sum(len(n) == len(path) for n in self._numbers) < 3
        ):
            return Misreading("The parts of that clause are not numbered in full.")
        if (
            path[2:]
            and path[:-1] in self._numbers
            and re.search(rf"\s\.{path[-1]} [a-zA-Z]", self._text)
        ):
            return Misreading("The clause exists, numbered with its last figure alone.")
        inline = re.compile(
            rf"""(?:^|[\n.:;)”"] ?|[A-Z]{{3}} ){re.escape(fact.target)}(?:\.? ?[A-Z(“"\[]"""
            r"""|\. [a-z]|(?<=\.\d) [a-z]|\.?\n)(?<![\d.]\d\.\d)"""
        )
        for other in self._clauses.values() if path not in self._numbers else ():
            if fact.target in other.text and any(
                not other.text[: m.start()][-1:].isdigit() or m[0][0] != "."
                for m in inline.finditer(other.text)
            ):
                return Misreading("The clause exists, with its number inside a paragraph.")
        return None

    def _is_of_another(self, fact: Reference, after: str) -> bool:
        if AMENDS.search(self._title) or _AMENDING.search(self._text, 0, 2_000):
            return True
        # "The Contract" is another document if this one defines it, and never calls itself so.
        if (paper := _OF_THE.match(after)) and f"this {paper[1].lower()}" not in self._text.lower():
            return bool(re.search(rf"""["“]{paper[1]}["”]""", self._text))
        cited = rf"\b{re.escape(fact.target)}(?:\(\w+\))* of the (?!Agreement|Contract)[A-Z]"
        return bool(re.search(cited, self._text))

    def _mention(self, fact: Mention, clause: Clause) -> Misreading | None:
        """What the contract says of a name in one place holds wherever it is used."""
        if _SERIAL.findall(fact.quote) != _SERIAL.findall(fact.party):
            return Misreading("It names another company of the same series.")
        text, name = self._text, fact.quote.rstrip(".")
        for use in re.finditer(rf"(?i){re.escape(name)}(?![a-z])\.?", text):
            before = text[max(use.start() - 80, 0) : use.start()].rpartition("\n")[2]
            after = text[use.end() : use.end() + 100].partition("\n")[0]
            if name_key(text[use.start() : use.start() + len(fact.party) + 2]).startswith(
                name_key(fact.party)
            ):
                continue
            # "Acme LLC and its affiliates" does not call Acme LLC an affiliate.
            around = (
                f"{before[-60:]} {'' if after.startswith((' and', ' or', '及')) else after[:70]}"
            )
            if _OWN_COMPANY.search(around):
                return Misreading("It names a related company.")
            beside = fact.party.casefold() in f"{before} {after}".casefold()
            called = _GIVEN_A_NAME.match(after)
            renamed = called and not re.search(
                rf"""(?i){re.escape(fact.party)}[^()]{{0,200}}\([^()]{{0,30}}["“]{re.escape(called[1])}""",
                text,
            )
            if (beside and _DESCRIBED.match(after)) or renamed:
                return Misreading("It names another company, which is introduced as such.")
        return None


def _quantity(fact: Quantity, clause: Clause) -> Misreading | None:
    words, figure = fact.words, fact.figure
    if words is None or figure is None or fact.flaw:
        return None
    if fact.quote[0].isalpha() and _LABEL.search(clause.text, max(fact.start - 12, 0), fact.start):
        instead = fact.model_copy(update={"words": None})
        return Misreading("The words are part of a name, and the figure stands alone.", instead)
    if clause.text.lower().endswith("time and ", 0, fact.start) and 0 < words < 1:
        instead = fact.model_copy(update={"words": None})
        return Misreading("The words end a rate of pay, “time and one-half”.", instead)
    if fact.kind == "duration" and re.match(
        r"(?i)(?:one|two|three|a)[ -]quarters? \(\d+ \w", fact.quote
    ):
        return Misreading("The quarter is one of a year.", fact.model_copy(update={"words": None}))
    if (
        figure % 1
        and figure % 1 * 100 == words
        and _SMALL_CHANGE.search(clause.text, 0, fact.start)
    ):
        instead = fact.model_copy(update={"words": figure})
        return Misreading("The words are only the sum's small change.", instead)
    if mended := _with_words_mended(fact, clause):
        return Misreading("A stray space had split the number's words.", mended)
    if fact.unit == "%" and figure * 100 == words and "%" not in fact.quote:
        instead = fact.model_copy(update={"figure": words})
        return Misreading("The figure gives the percentage as a fraction.", instead)
    flattened = re.search(r"[(\[](\d+)(\d)/(\d)", fact.quote)  # 2½ that lost its space
    share = fact.unit == "%" and abs(words * 100 - figure) < 1 and "cent" not in fact.quote.lower()
    if 0 < words < 1 and (share or (figure > 100 and round(1 / words, 6) == figure)):
        return Misreading(
            "The words are a fraction or an ordinal.", fact.model_copy(update={"words": None})
        )
    if (
        flattened
        and (whole := figure_readings("{} {}/{}".format(*flattened.groups())))
        and round(whole[0], 6) == round(words, 6)
    ):
        return Misreading(
            "The figure is a mixed fraction.", fact.model_copy(update={"figure": words})
        )
    is_decimal = figure % 1 and "/" not in fact.quote
    if is_decimal and words != round(words, 6) and abs(words - figure) < Decimal("0.05"):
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
