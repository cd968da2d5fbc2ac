"""The checks. Each gives its doubts together with the readings that they rest on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise

from moot._text.numbering import marker, number_path
from moot.apps.contracts._extract.currencies import same_currency
from moot.apps.contracts._extract.dates import shifted
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._extract.terms import is_repeated_label
from moot.apps.contracts._facts import (
    AGREEMENT_DATE,
    Candidate,
    Clause,
    Doubt,
    KeyTerm,
    Mention,
    Period,
    Quantity,
    Quoted,
    Reading,
    Recited,
    Reference,
    Term,
    UnclearDate,
)

CHECKS = {
    "readable": "All of the text was read",
    "completed": "Every reviewer finished",
    "words_vs_figures": "Words agree with figures",
    "malformed_figure": "Figures are well formed",
    "ambiguous_value": "Dates and figures have one reading",
    "instalments_total": "Instalments add up to the total",
    "instalments_percent": "Instalments add up to 100%",
    "share_vs_sum": "Shares agree with their sums",
    "date_order": "Dates exist and are in order",
    "conflicting_term": "Each term has one value",
    "party_name": "Parties keep their names",
    "missing_reference": "Cited clauses exist",
    "amendment_match": "Amendments are of this contract",
}
_EDGE = re.compile(
    r"(?P<of>.*?)(?:(?P<start>start|commencement)|end|expiration|expiry|termination) date"
)
_PLAIN_END = re.compile(
    r"(?i)(?:(?:the term of )?this (?:agreement|contract|lease)\b|本(?:合同|协议))"
    r"(?:(?!respect|as to|initial|exten|renew|later|[续延]).)*\d日?止?[.。]"
)
_SLACK = 28  # days
_ZH_EDGES = {"开工日期": "works start date", "竣工日期": "works end date"}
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
    amends: bool,
) -> Iterator[Doubted]:
    """A document that `amends` another may restate a term that ended before its own date."""
    reversed_periods = [period for period in periods if period.last < period.first]
    for period in reversed_periods:
        message = f"The period ends on {period.last}, before it starts on {period.first}."
        yield doubt("date_order", message, period)
    said = {str(period.last) for period in reversed_periods}
    known = {answer.field: answer for answer in answers if answer.value}
    start = known.get("effective_date") or known.get("agreement_date")
    end = known.get("end_date")
    ends: list[KeyTerm | Reading] = [end] if end else []
    if end and not end.corrected_by:
        ends += [one for one in end.readings if one.confidence >= 0.8]
    pairs: list[tuple[KeyTerm | Term, KeyTerm | Reading | Term]] = list(_named_periods(terms))
    pairs += [(start, one) for one in ends if start and not amends]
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
        if term.kind == "date" and (name := _EDGE.fullmatch(_ZH_EDGES.get(term.name, term.name))):
            if name["start"]:
                starts[name["of"]] = term
            elif name["of"] in starts:
                yield starts[name["of"]], term


def check_length(answers: Sequence[KeyTerm], clauses: Mapping[int, Clause]) -> Iterator[Doubted]:
    """The length of the term must lead to its stated end, or to the end of that month."""
    readings = [one for answer in answers if answer.field == "end_date" for one in answer.readings]
    sure = [one for one in readings if one.confidence >= 0.7]
    counted = [one for one in sure if one.how == "counted"]
    stated = [one for one in sure if one.how == "stated"]
    gaps = [
        (abs(date.fromisoformat(end.value) - date.fromisoformat(length.value)).days, end, length)
        for end in stated
        for length in counted
        if clauses[end.clause].part == clauses[length.clause].part
    ]
    if gaps and (nearest := min(gaps, key=lambda gap: gap[0]))[0] >= _SLACK:
        _, end, length = nearest
        message = f"The term ends on {end.value} here, but its length makes that {length.value}."
        yield doubt("conflicting_term", message, end, length)


def check_periods(periods: Iterable[Period], reported: Collection[int]) -> Iterator[Doubted]:
    """Check a probation or the works as the term is checked, but not in clauses `reported`."""
    for period in periods:
        counted = shifted(period.first, period.months, period.days - 1)
        wrong = abs((counted - period.last).days) >= (_SLACK if period.months else 3)
        stated = period.months or period.days
        if stated and wrong and period.first < period.last and period.clause not in reported:
            message = f"The period ends on {period.last}, but its length makes that {counted}."
            yield doubt("conflicting_term", message, period)


def check_ends(answers: Sequence[KeyTerm], clauses: Mapping[int, Clause]) -> Iterator[Doubted]:
    """Two sentences that each say without reserve when the contract ends must agree."""
    plain = [
        one
        for answer in answers
        if answer.field == "end_date"
        for one in answer.readings
        if one.confidence >= 0.85
        and not clauses[one.clause].part
        and _PLAIN_END.fullmatch(one.quote)
    ]
    for first, other in pairwise(sorted(plain, key=lambda one: one.value)):
        if (date.fromisoformat(other.value) - date.fromisoformat(first.value)).days > 1:
            message = f"The contract ends on {other.value} here, and on {first.value} elsewhere."
            yield doubt("conflicting_term", message, other, first)


def _name(day: KeyTerm | Reading | Term) -> str:
    if isinstance(day, Reading):
        return "end date"
    return day.name if isinstance(day, Term) else day.field.replace("_", " ")


def check_terms(
    terms: Iterable[Term], candidates: Iterable[Candidate], clauses: Mapping[int, Clause]
) -> Iterator[Doubted]:
    """An attachment or an amendment may define a term afresh, so each is checked by itself."""
    uses: dict[tuple[str, ...], list[Term | Candidate]] = defaultdict(list)

    def scope(fact: Quoted) -> tuple[str, str]:
        clause = clauses[fact.clause]
        return clause.part, "" if clause.conformed else clause.amendment

    for term in terms:
        # Each party may sign on a day of its own.
        # Each stage of the works may have its own dates.
        if term.kind != "term" and term.name not in (AGREEMENT_DATE, *_ZH_EDGES):
            uses[term.name, term.kind, *scope(term)].append(term)
    for law in candidates:
        if law.field == "governing_law" and law.confidence >= 0.8:
            uses["governing law", "", *scope(law)].append(law)
    order = {index: at for at, index in enumerate(clauses)}
    for (name, *_), found in uses.items():
        found.sort(key=lambda use: (order[use.clause], use.start))
        first, meanings = found[0], [_meant(found[0].value)]
        for other in found[1:]:
            meant = _meant(other.value)
            if not any(_agree(meant, known) for known in meanings):
                # One sentence that names two laws has chosen both.
                if other.place != first.place and not is_repeated_label(first, other):
                    message = f"“{name}” is {other.value} here, and {first.value} earlier."
                    yield doubt("conflicting_term", message, other, first)
                meanings.append(meant)


def _agree(one: str, other: str) -> bool:
    """A bare $ whose currency is open agrees with the same sum in any dollar."""
    sums = [re.fullmatch(r"([A-Z]{3}|[$¥]|Rs)? ?([\d,.]+)(元)?", value) for value in (one, other)]
    first, second = sums
    if not first or not second:
        return one == other
    return first[2] == second[2] and same_currency(first[1] or first[3], second[1] or second[3])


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
        party = same[0].party
        message = (
            f"This name signs in the place of “{party}”."
            if same[0].signs
            else f"The party was introduced as “{party}”."
        )
        yield doubt("party_name", message, *same)


def check_references(
    references: Iterable[Reference], in_force: Sequence[Clause], clauses: Mapping[int, Clause]
) -> Iterator[Doubted]:
    """The contract may cite what is in force. An amendment may cite what once was, or itself."""
    numbers, ever = clause_numbers(in_force), clause_numbers(clauses.values())
    missing: dict[tuple[int, ...], list[Reference]] = defaultdict(list)
    for reference in references:
        clause, path = clauses[reference.clause], number_path(reference.target)
        if not reference.target:
            message = "Word printed this where it could not find the clause that was cited."
            yield doubt("missing_reference", message, reference)
        elif path not in (ever if clause.amendment and not clause.conformed else numbers):
            missing[path].append(reference)
    for same in missing.values():
        yield doubt("missing_reference", f"No clause is numbered {same[0].target}.", *same)


def check_recitals(recited: Sequence[Recited], known: Collection[str]) -> Iterator[Doubted]:
    """One of the documents that an amendment recites must have one of the `known` dates."""
    if recited and known and not any(str(one.day) in known for one in recited):
        message = (
            f"This amends a document of {recited[0].day}, and the contract is of {min(known)}."
        )
        yield doubt("amendment_match", message, recited[0])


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
