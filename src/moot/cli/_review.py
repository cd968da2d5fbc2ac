"""`moot review`."""

import sys
from contextlib import redirect_stdout
from enum import StrEnum
from importlib.resources import files
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moot import BadInput
from moot._terminal import printable
from moot.cli._shared import BoardUrl, console, format_for, print_json, write_report

if TYPE_CHECKING:
    from moot.apps.contracts._intake.files import File


class ReviewFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"
    XLSX = "xlsx"
    ICS = "ics"


class ModelMode(StrEnum):
    TOOL = "tool"
    NATIVE = "native"
    PROMPTED = "prompted"


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="PDF, DOCX or text files, or folders of them."),
    ] = None,
    amendments: Annotated[
        list[str] | None,
        typer.Option("--amendment", metavar="PATH", help="An amendment to the one contract."),
    ] = None,
    board: BoardUrl = "memory://",
    format: Annotated[
        ReviewFormat | None,
        typer.Option(case_sensitive=False, help="By default text, or the suffix of --output."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    example: Annotated[bool, typer.Option("--example", help="Two synthetic contracts.")] = False,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Add a model as a rival reader. It is sent the text."),
    ] = None,
    model_mode: Annotated[
        ModelMode | None, typer.Option(help="How the model answers. Small ones need native.")
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="WHAT=VALUE",
            help="Correct a key term (end_date=2026-03-31), a party ('party Buyer=Alder Ltd'), "
            "the currency (currency=HKD) or types ('clause 4.2=payment').",
        ),
    ] = None,
    reject: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Withdraw a reading, finding, amendment or correction."),
    ] = None,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who is correcting.")] = "user",
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes. By default, one a core for a big batch.")
    ] = None,
) -> None:
    """Read a contract's parties, dates, money and clauses, and find its contradictions."""
    from moot.apps.contracts._intake.files import File, contract_paths

    given = [*(paths or ()), *([str(files("moot.apps.contracts") / "_examples")] * example)]
    if not given:
        raise BadInput("Name a contract or a folder of them, or try: moot review --example")
    found = contract_paths(given)
    later = contract_paths(amendments or ())
    format = _format(format, output, [*found, *later])
    if later and len(found) != 1:
        raise BadInput("An amendment is to one contract. Name that one alone.")
    if (values or reject) and len(found) != 1:
        raise BadInput("A correction is about one contract. Name that one alone.")
    options: dict[str, Any] = {
        "amendments": [File(path, _show_page) for path in later],
        "board": board,
        "corrections": _pairs(values or []),
        "reject": reject or (),
        "by": by,
    }
    if model:
        from moot.llm import check_model

        check_model(model)
        options |= {"model": model, "model_mode": model_mode}
        jobs = jobs or 1  # The limit on calls in flight holds within one process.
    reports = _review_all([File(path, _show_page) for path in found], jobs, options)
    # An amendment that has joined its contract is shown there. JSON has a report for every file.
    shown = [one for one in reports if format is ReviewFormat.JSON or not one["part_of"]]
    _write(shown, format, output)
    if all(report["status"] == "unreadable" for report in reports):
        raise typer.Exit(2)


def _pairs(values: list[str]) -> dict[str, str]:
    if wrong := [value for value in values if "=" not in value]:
        raise BadInput(f"Write --set WHAT=VALUE, as in end_date=2026-03-31, not {wrong[0]!r}.")
    return dict(value.split("=", 1) for value in values)


def _format(chosen: ReviewFormat | None, output: Path | None, inputs: list[str]) -> ReviewFormat:
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise BadInput(f"Cannot write {str(output)!r}. Name a file in a folder that exists.")
    if output and output.resolve() in {Path(path).resolve() for path in inputs}:
        raise BadInput(f"{str(output)!r} is one of the contracts. Write the report elsewhere.")
    format = chosen or format_for(output, ReviewFormat)
    if format is ReviewFormat.XLSX and not output and sys.stdout.isatty():
        raise BadInput("A workbook is not for a terminal. Add --output contracts.xlsx.")
    return format


def _review_all(
    files: list["File"], jobs: int | None, options: dict[str, Any]
) -> list[dict[str, Any]]:
    from moot.apps.contracts._batch import review_each, with_amendments_joined

    reviewed = []
    for one in review_each(files, jobs, **options):
        reviewed.append(one)
        if len(files) > 2 and sys.stderr.isatty():
            print(f"\x1b[KReviewed {len(reviewed)} of {len(files)}", end="\r", file=sys.stderr)
    reports = with_amendments_joined(reviewed, **options)
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr)
    for report in (one for one in reports if not one["part_of"]):
        for problem in report["problems"]:
            _warn(report["path"], problem)
    return reports


def _show_page(path: str, count: int, total: int) -> None:
    line = printable(f"moot: {path}: OCR, page {count} of {total}")
    if sys.stderr.isatty():
        print(f"\x1b[K{line}", end="\r", file=sys.stderr, flush=True)
    else:
        print(line, file=sys.stderr, flush=True)


def _warn(path: str, message: str) -> None:
    console(stderr=True).print(printable(f"moot: {path}: {message}"), soft_wrap=True)


def _write(reports: list[dict[str, Any]], format: ReviewFormat, output: Path | None) -> None:
    if format is ReviewFormat.XLSX:
        from moot.apps.contracts._report import sheet

        data = sheet.render(reports)
    elif format is ReviewFormat.ICS:
        from moot.apps.contracts._report import calendar

        data = calendar.render(reports)
        for report in reports:
            if not report["deadlines"] or not all(one["date"] for one in report["deadlines"]):
                _warn(
                    report["path"],
                    "No end date was found, so its deadlines are not in the calendar.",
                )
    elif format is ReviewFormat.HTML:
        from moot.apps.contracts._report import page

        data = page.render(reports).encode()
    elif output:
        with redirect_stdout(StringIO()) as captured:
            _print(reports, format)
        data = captured.getvalue().encode()
    else:
        _print(reports, format)
        return
    if not output:
        sys.stdout.buffer.write(data)
        return
    write_report(output, data)


def _print(reports: list[dict[str, Any]], format: ReviewFormat) -> None:
    from moot.apps.contracts._report import terminal

    if format is ReviewFormat.JSON:
        print_json(reports)
    else:
        screen = console()
        text = terminal.render(reports, screen)
        sys.stdout.write(text.encode(screen.encoding, "backslashreplace").decode(screen.encoding))
