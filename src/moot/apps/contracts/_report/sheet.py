"""A workbook for a folder of contracts. Contract text is written as text, never as a formula."""

import io
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal

from moot._extras import needs_extra
from moot.apps.contracts._facts import FIELDS
from moot.apps.contracts._report import words
from moot.apps.contracts._report.build import Report

with needs_extra("contracts"):
    import xlsxwriter

_WRAPPED = {
    **dict.fromkeys(["File", "Title", "Check", "Type", "Quotation", "Governing law"], 28),
    **dict.fromkeys(["Parties", "Message", "Notes", "Deadline"], 44),
    "Passage": 70,
    "Text": 120,
}
_WIDTHS = _WRAPPED | dict.fromkeys(["Page", "Findings", "Currency"], 11)
_OPTIONS = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
Row = Sequence[object]


def render(reports: Sequence[Report]) -> bytes:
    terms = [words.named(field) for field in FIELDS]
    sheets = (
        ("Contracts", ["Title", "Result", "Findings", "Parties", *terms, "Notes"], _contract),
        (
            "Findings",
            ["Check", "Clause", "Page", "Quotation", "Message", "Passage", "Id"],
            _findings,
        ),
        (
            "Amounts",
            ["Value", "Currency", "Clause", "Page", "Quotation", "Passage", "Notes"],
            _amounts,
        ),
        ("Clauses", ["Type", "Clause", "Page", "Text"], _clauses),
        (
            "Deadlines",
            ["Due date", "Next date", "Deadline", "Clause", "Page", "Passage", "Notes"],
            _deadlines,
        ),
        ("History", ["Term", "Became", "Made by", "Clause", "Page", "Passage"], _history),
    )
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, _OPTIONS) as book:
        for name, columns, rows_of in sheets:
            sheet, header = book.add_worksheet(name), ["File", *columns]
            # The library takes "{=...}" for a formula whatever its options say.
            sheet.add_write_handler(str, lambda to, *cell: to.write_string(*cell))
            sheet.write_row(0, 0, header, book.add_format({"bold": True, "bottom": 1}))
            rows = [[report["path"], *row] for report in reports for row in rows_of(report)]
            for at, column in enumerate(header):
                style = book.add_format(_style(column))
                sheet.set_column(at, at, _WIDTHS.get(column, 18))
                for number, row in enumerate(rows, 1):
                    sheet.write(number, at, _storable(row[at]), style)
            sheet.autofilter(0, 0, len(rows), len(columns))
            sheet.freeze_panes(1, 1)
    return out.getvalue()


def _style(column: str) -> dict[str, object]:
    style: dict[str, object] = {"valign": "top", "text_wrap": column in _WRAPPED}
    if column == "Value":
        return style | {"num_format": "#,##0.00##"}
    return style | {"align": "left", "num_format": "yyyy-mm-dd" if "date" in column else "General"}


def _passage(report: Report, item: Report) -> str:
    before, after = words.surroundings(report, item)
    return f"{before}{item['quote']}{after}"


def _storable(cell: object) -> object:
    """A file's name may hold bytes that are not text."""
    return cell.encode(errors="replace").decode() if isinstance(cell, str) else cell


def _contract(report: Report) -> Iterator[Row]:
    values = [report[field] for field in FIELDS]
    yield [
        report["title"],
        report["status"].replace("_", " "),
        # A contract that was not understood must not be counted among those with no findings.
        None
        if report["status"] == "unreadable"
        else len(report["findings"]) or (None if report["problems"] else 0),
        "; ".join(party["name"] for party in report["parties"]),
        *(
            date.fromisoformat(value) if value and field.endswith("date") else value
            for field, value in zip(FIELDS, values, strict=True)
        ),
        " ".join([*report["problems"], *words.remarks(report), words.gaps(report)]).strip(),
    ]


def _findings(report: Report) -> Iterator[Row]:
    for one in report["findings"]:
        where = [_citation(one), one["page"], one["quote"]]
        yield [words.named(one["check"]), *where, one["message"], _passage(report, one), one["id"]]


def _amounts(report: Report) -> Iterator[Row]:
    for one in report["amounts"]:
        where = [_citation(one), one["page"], one["quote"]]
        yield [Decimal(one["value"]), one["currency"], *where, _passage(report, one), _caution(one)]


def _deadlines(report: Report) -> Iterator[Row]:
    for one in report["deadlines"]:
        days = [one[key] and date.fromisoformat(one[key]) for key in ("date", "next")]
        yield [*days, one["description"], _citation(one), one["page"], one["quote"], _caution(one)]


def _history(report: Report) -> Iterator[Row]:
    terms = [(words.named(field), term) for field, term in report["key_terms"].items() if term]
    for name, term in [*terms, *((one["name"], one) for one in report["defined_terms"])]:
        for one in term["history"] if term["history"][1:] else ():
            source = words.made_by(one) or "the contract"
            yield [name, one["value"], source, _citation(one), one["page"], one["quote"]]


def _citation(item: Report) -> str | None:
    citation: str | None = item["citation"]
    return citation and citation.removeprefix("clause ")


def _caution(item: Report) -> str:
    cautions = (
        ("Read by OCR.", item["ocr"]),
        ("The currency is assumed.", item.get("currency_assumed")),
    )
    return " ".join(text for text, applies in cautions if applies)


def _clauses(report: Report) -> Iterator[Row]:
    for kind, clauses in words.clauses_by_type(report).items():
        for clause in clauses:
            yield [words.named(kind), words.cited(clause), clause["page"], clause["text"]]
