"""The report as one HTML file, with no script and nothing to fetch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from moot._extras import needs_extra
from moot._terminal import printable
from moot.apps.contracts._checks.consistency import CHECKS
from moot.apps.contracts._report import words
from moot.apps.contracts._report.build import Report

with needs_extra("contracts"):
    import jinja2

# Where marks overlap, the first of these styles shows.
_STYLES = ("finding", "related", "gap", "value", "other", "heading")


class Mark(NamedTuple):
    start: int
    end: int
    style: str
    tip: str


class Piece(NamedTuple):
    """A stretch of a clause. `start` is its offset, if a link may lead there."""

    text: str
    mark: Mark | None
    start: int | None


def render(reports: Sequence[Report]) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value, lines=True) if type(value) is str else value,
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.render(
        reports=reports, words=words, checks=CHECKS, marked=_marked, anchor=_anchor
    )


def _anchor(number: int, item: Report) -> str:
    """Give the id of the place where a quotation starts, in the report with this number."""
    return f"c{number}-{item['clause']}-{item['start']}"


def _marked(report: Report) -> Iterator[tuple[Report, list[Piece], list[Report]]]:
    """Give each clause with its text cut at the marks, and with its findings."""
    marks: dict[int, list[Mark]] = defaultdict(list)
    findings: dict[int, list[Report]] = defaultdict(list)
    for item, style, tip in _quotations(report):
        if item["quote"]:
            marks[item["clause"]].append(
                Mark(item["start"], item["start"] + len(item["quote"]), style, tip)
            )
    for finding in report["findings"]:
        findings[finding["clause"]].append(finding)
    for note in report["notes"]:
        for start, end in note["spans"]:
            marks[note["clause"]].append(Mark(start, end, "gap", note["kind"].capitalize()))
    for clause in report["clauses"]:
        index, heading = clause["index"], clause["heading"]
        if heading and (at := clause["text"].find(heading, 0, 250)) >= 0:
            marks[index].append(Mark(at, at + len(heading), "heading", ""))
        yield clause, list(_cut(clause["text"], marks[index])), findings[index]


def _quotations(report: Report) -> Iterator[tuple[Report, str, str]]:
    """Give all that the report quotes, each with the style and the tip of its mark."""
    for finding in report["findings"]:
        yield finding, "finding", finding["message"]
        yield from ((other, "related", finding["message"]) for other in finding["see_also"])
    for party in report["parties"]:
        yield party, "value", f"Party: {party['name']}"
    terms = [(words.named(field), term) for field, term in report["key_terms"].items() if term]
    for name, term in [*terms, *((one["name"], one) for one in report["defined_terms"])]:
        yield term, "value", f"{name}: {term['value']}"
        for other in term.get("rivals", ()):
            yield other, "other", f"{name}, also read: {other['value']}"
        for other in term["history"]:
            yield other, "other", f"{name}, formerly: {other['value']}"
    for one in (*report["amounts"], *report["percentages"], *report["durations"]):
        yield one, "value", one["text"]
    for one in report["deadlines"]:
        yield one, "value", one["description"]
    for one in report["rejected"]:
        yield one, "other", f"Rejected: {one['reason']}"
    for change in (one for amendment in report["amendments"] for one in amendment["changes"]):
        yield change, "value" if change["applied"] else "other", words.changed(change)


def _cut(text: str, marks: list[Mark]) -> Iterator[Piece]:
    marks.sort(key=lambda mark: (_STYLES.index(mark.style), mark.end - mark.start))
    starts = {mark.start for mark in marks if mark.style != "heading"}
    spans = [mark[:2] for mark in marks] + [gap.span() for gap in re.finditer("\n", text)]
    edges = sorted({0, len(text), *(edge for span in spans for edge in span)})
    for start, end in pairwise(edges):
        over = [mark for mark in marks if mark.start <= start < mark.end]
        yield Piece(text[start:end], over[0] if over else None, start if start in starts else None)
