"""The report for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from moot._terminal import printable
from moot.apps.contracts._report import words
from moot.apps.contracts._report.build import Report

_MOST_AMOUNTS = 8


def render(reports: Sequence[Report], console: Console) -> str:
    with console.capture() as captured:
        for part in _parts(reports):
            console.print(part)
    return "\n".join(line.rstrip(" ") for line in captured.get().rstrip().split("\n")) + "\n"


def _parts(reports: Sequence[Report]) -> Iterator[RenderableType]:
    for report in reports:
        style = "bold red" if report["findings"] or report["problems"] else "bold green"
        yield _line((report["title"] or report["path"], "bold"), (words.verdict(report), style))
        if report["title"]:
            yield _line((report["path"], "dim"))
        for problem in report["problems"]:
            yield Padding(_line((problem, "red")), (0, 2), expand=False)
        if report["status"] != "unreadable":
            yield Padding(_terms(report), (1, 2, 0, 2), expand=False)
            # What was not read has been said above.
            for finding in (one for one in report["findings"] if one["check"] != "readable"):
                yield Padding(_finding(report, finding), (1, 2, 0, 2), expand=False)
        yield ""
    if len(reports) > 1:
        unread = sum(report["status"] == "unreadable" for report in reports)
        findings = sum(len(report["findings"]) for report in reports) - unread
        total = f"{len(reports) - unread} reviewed, {words.counted(findings, 'finding')}"
        unclear = sum(report["status"] == "not_understood" for report in reports)
        total += f", {unclear} not understood" if unclear else ""
        yield Text(total + (f", {unread} not read" if unread else ""), "bold")


def _line(*parts: tuple[str, str], gap: str = "  ") -> Text:
    spans = (Text(printable(text.replace("\n", " ")), style) for text, style in parts if text)
    return Text(gap).join(spans)


def _terms(report: Report) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for party in report["parties"]:
        source = (
            f"set by {party['corrected_by']}"
            if party["corrected_by"]
            else "by OCR"
            if party["ocr"]
            else ""
        )
        table.add_row(
            "Party", _line((party["name"], ""), (words.called(party), "dim"), (source, "dim"))
        )
    if not report["parties"]:
        table.add_row("Parties", Text("not found", "dim"))
    for field, term in report["key_terms"].items():
        if not term:
            table.add_row(words.named(field), Text("not found", "dim"))
            continue
        source = f"set by {term['corrected_by']}" if term["corrected_by"] else words.located(term)
        table.add_row(words.named(field), _line((term["value"] or "none", ""), (source, "dim")))
        if history := words.history(term):
            table.add_row("", _line((history, "dim")))
    for deadline in (one for one in report["deadlines"] if one["kind"] != "end" or one["next"]):
        day = deadline["date"] or "no date"
        day += f", next {deadline['next']}" if deadline["next"] else ""
        parts = (day, ""), (deadline["description"], ""), (words.located(deadline), "dim")
        table.add_row(words.named(deadline["kind"]), _line(*parts))
    for amendment in report["amendments"]:
        table.add_row("Amendment", _line((amendment["path"], ""), (amendment["date"] or "", "dim")))
        for change in amendment["changes"]:
            table.add_row("", _line((words.changed(change), "dim")))
    for term in (one for one in report["defined_terms"] if one["history"][1:]):
        table.add_row("Changed", _line((term["name"], ""), (words.history(term), "dim")))
    if amounts := list(dict.fromkeys(amount["text"] for amount in report["amounts"])):
        more = f"and {len(amounts) - _MOST_AMOUNTS} more" if amounts[_MOST_AMOUNTS:] else ""
        table.add_row("Amounts", _line(("; ".join(amounts[:_MOST_AMOUNTS]), ""), (more, "dim")))
    kinds = "; ".join(
        f"{words.named(kind)} {', '.join(dict.fromkeys(map(words.cited, clauses)))}"
        for kind, clauses in words.clauses_by_type(report).items()
    )
    for label, text in (
        ("Clauses", kinds),
        ("Notes", " ".join([*words.remarks(report), words.gaps(report)]).strip()),
    ):
        if text:
            table.add_row(label, _line((text, "")))
    return table


def _finding(report: Report, finding: Report) -> Text:
    lines = [_line((words.named(finding["check"]), "bold yellow"), (words.located(finding), "dim"))]
    if finding["quote"]:
        before, after = words.surroundings(report, finding)
        quoted = ((f"“{before}", "dim"), (finding["quote"], "underline"), (f"{after}”", "dim"))
        lines.append(_line(*quoted, gap=""))
    lines.append(_line((finding["message"], "")))
    if others := "; ".join(dict.fromkeys(filter(None, map(words.located, finding["see_also"])))):
        lines += [_line((f"See {others}.", "dim"))] if others != words.located(finding) else []
    return Text("\n").join(lines)
