"""The checks. Each gives its doubts together with the readings that they rest on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from moot._text.numbering import marker, number_path
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._facts import (
    Candidate,
    Clause,
    Doubt,
    KeyTerm,
    Mention,
    Period,
    Quantity,
    Quoted,
    Reference,
    Term,
    UnclearDate,
)

CHECKS = {
    "readable": "Every page has text",
    "completed": "Every reviewer finished",
    "words_vs_figures": "Words agree with figures",
    "malformed_figure": "Figures are well formed",
    "ambiguous_value": "Dates and figures have one reading",
    "instalments_total": "Instalments add up to the total",
    "instalments_percent": "Instalments add up to 100%",
    "date_order": "Dates exist and are in order",
    "conflicting_term": "Each term has one value",
    "party_name": "Parties keep their names",
    "missing_reference": "Cited clauses exist",
}
_EDGE = re.compile(
    r"(?P<of>.*?)(?:(?P<start>start|commencement)|end|expiration|expiry|termination) date"
)
Doubted = tuple[Doubt, Sequence[Quoted]]


def doubt(check: str, message: str, subject: Quoted, *others: Quoted) -> Doubted:
    see_also = tuple(other.place for other in others if other.quote)
    return Doubt(**subject.place, check=check, message=message, see_also=see_also), (
        subject,
        *others,
    )


def check_figures(quantities: Iterable[Quantity]) -> Iterator[Doubted]:
    for amount in quantities:
        words, figure, unit = amount.words, amount.figure, amount.unit
        if amount.flaw == "malformed":
            said = "" if words is None else f" The words say {shown(words, unit)}."
            yield doubt("malformed_figure", f"The digits are grouped wrongly.{said}", amount)
        elif amount.flaw == "garbled_words":
            yield doubt("words_vs_figures", "The words do not make a number.", amount)
        elif amount.flaw == "two_currencies":
            message = "The words and the figure are in different currencies."
            yield doubt("words_vs_figures", message, amount)
        elif amount.flaw and words is None:
            message = "The point may mark decimals or thousands, so no value was taken."
            yield doubt("ambiguous_value", message, amount)
        elif amount.flaw and words is not None:
            message = f"The words say {shown(words, unit)}, which is no reading of the figure."
            yield doubt("words_vs_figures", message, amount)
        elif words is not None and figure is not None and round(words, 6) != round(figure, 6):
            message = (
                f"The words say {shown(words, unit)} and the figure says {shown(figure, unit)}."
            )
            yield doubt("words_vs_figures", message, amount)


def check_dates(
    unclear: Sequence[UnclearDate],
) -> Iterator[Doubted]:
    for day in unclear:
        if not day.readings:
            yield doubt("date_order", "There is no such day in the calendar.", day)
    # A table of such dates is one fault of style, not one for each row.
    if ambiguous := [day for day in unclear if day.readings]:
        either = " or ".join(f"{day.day} {day:%B %Y}" for day in ambiguous[0].readings)
        more = f" {len(ambiguous) - 1} more like it." if ambiguous[1:] else ""
        yield doubt(
            "ambiguous_value", f"This may be {either}, so no value was taken.{more}", *ambiguous
        )


def check_order(
    periods: Sequence[Period],
    terms: Sequence[Term],
    answers: Sequence[KeyTerm],
    rivals: Sequence[Candidate],
) -> Iterator[Doubted]:
    reversed_periods = [period for period in periods if period.last < period.first]
    for period in reversed_periods:
        message = f"The period ends on {period.last}, before it starts on {period.first}."
        yield doubt("date_order", message, period)
    said = {str(period.last) for period in reversed_periods}
    known = {answer.field: answer for answer in answers if answer.value}
    start = known.get("effective_date") or known.get("agreement_date")
    end = known.get("end_date")
    ends: list[KeyTerm | Candidate] = [end] if end else []
    if not (end and end.corrected_by):
        ends += [one for one in rivals if one.field == "end_date" and one.confidence >= 0.8]
    pairs: list[tuple[KeyTerm | Term, KeyTerm | Candidate | Term]] = list(_named_periods(terms))
    pairs += [(start, one) for one in ends if start]
    for first, last in pairs:
        if last.value < first.value and last.value not in said:
            said.add(last.value)
            message = (
                f"The {_name(last)} is {last.value}, before the {_name(first)}, {first.value}."
            )
            yield doubt(
                "date_order", message, *sorted((last, first), key=lambda day: not day.quote)
            )


def _named_periods(terms: Sequence[Term]) -> Iterator[tuple[Term, Term]]:
    """Pair each "Pilot End Date" with the "Pilot Start Date" before it."""
    starts: dict[str, Term] = {}
    for term in sorted(terms, key=lambda term: (term.clause, term.start)):
        if term.kind == "date" and (name := _EDGE.fullmatch(term.name)):
            if name["start"]:
                starts[name["of"]] = term
            elif name["of"] in starts:
                yield starts[name["of"]], term


def _name(day: KeyTerm | Candidate | Term) -> str:
    return day.name if isinstance(day, Term) else day.field.replace("_", " ")


def check_terms(
    terms: Iterable[Term], candidates: Iterable[Candidate], clauses: Sequence[Clause]
) -> Iterator[Doubted]:
    """An attachment may define a term afresh, so each part is checked by itself."""
    uses: dict[tuple[str, str, str], dict[str, Term | Candidate]] = defaultdict(dict)
    for term in terms:
        if term.kind != "term":
            uses[term.name, term.kind, clauses[term.clause].part].setdefault(
                _meant(term.value), term
            )
    for law in candidates:
        if law.field == "governing_law" and law.confidence >= 0.8:
            uses["governing law", "", clauses[law.clause].part].setdefault(_meant(law.value), law)
    for (name, _, _), by_value in uses.items():
        first, *others = sorted(by_value.values(), key=lambda use: (use.clause, use.start))
        for other in others:
            message = f"“{name}” is {other.value} here, and {first.value} earlier."
            yield doubt("conflicting_term", message, other, first)


def _meant(value: str) -> str:
    """Give one spelling to "1 year" and "12 months", and to the two names of English law."""
    length = re.fullmatch(r"([\d.]+) (year|month|week|day)s?", value)
    if not length:
        return value.removesuffix(" and Wales")
    times, unit = {"year": (12, "month"), "week": (7, "day")}.get(length[2], (1, length[2]))
    return shown(Decimal(length[1]) * times, unit)


def check_names(mentions: Iterable[Mention]) -> Iterator[Doubted]:
    spellings: dict[str, list[Mention]] = defaultdict(list)
    for mention in mentions:
        spellings[mention.quote.casefold().rstrip(".")].append(mention)
    for same in spellings.values():
        yield doubt("party_name", f"The party was introduced as “{same[0].party}”.", *same)


def check_references(
    references: Iterable[Reference], clauses: Sequence[Clause]
) -> Iterator[Doubted]:
    numbers = clause_numbers(clauses)
    missing: dict[tuple[int, ...], list[Reference]] = defaultdict(list)
    for reference in references:
        if (path := number_path(reference.target)) not in numbers:
            missing[path].append(reference)
    for same in missing.values():
        yield doubt("missing_reference", f"No clause is numbered {same[0].target}.", *same)


def clause_numbers(clauses: Iterable[Clause]) -> set[tuple[int, ...]]:
    """Give every number that opens a paragraph, with the numbers above it."""
    numbers = set()
    for clause in clauses:
        article = number_path(clause.number[1:-1])[:1] if clause.number.endswith("条") else ()
        for line in clause.text.split("\n"):
            mark = marker(line)
            if mark and article and mark.style in ("plain", "point"):
                numbers.add(article + mark.path)
            elif mark:
                numbers.update(mark.path[: depth + 1] for depth in range(len(mark.path)))
    return numbers
