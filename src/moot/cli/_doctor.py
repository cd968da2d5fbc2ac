"""`moot doctor` and `moot why-not`."""

import typer

from moot import Board
from moot._wire.entries import shallow
from moot._wire.names import label
from moot.cli import _options as options
from moot.cli._boards import Place
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._summary import own_frames
from moot.cli._text import (
    AUTHOR,
    FAINT,
    GOOD,
    STRONG,
    WARNING,
    Page,
    Part,
    clip,
    count,
    moment,
)
from moot.types import Diagnosis, Ending, Hold, SourceReport, WhyNot

_RECENT = 5


def register(app: typer.Typer) -> None:
    app.command()(why_not)
    app.command()(doctor)


def why_not(
    source: options.SourceName,
    board: BoardUrl,
    name: BoardName = "default",
    format: FormatOption = Format.TEXT,
) -> None:
    """Say why a source is not acting, and what would make it."""

    async def job(opened: Board) -> tuple[WhyNot, SourceReport]:
        found = opened.why_not(source)
        return found, next(one for one in opened.diagnose().sources if one.name == source)

    found, report = Place(board, name).visit(job)
    if format is Format.JSON:
        print_json(shallow(found) | {"report": report})
        return
    page, style = Page(), GOOD if found.reason is Hold.NOTHING_NEW else WARNING
    page.say((source, f"{STRONG} {AUTHOR}"), ": ", (found.reason, f"{STRONG} {style}"))
    page.say("  ", found.detail)
    if found.fix:
        page.say("  ", ("Fix: ", GOOD), found.fix)
    if found.traceback:
        page.say()
        page.block(own_frames(found.traceback))
    _write_conduct(page, report)


def _write_conduct(page: Page, report: SourceReport) -> None:
    page.say()
    facts = {
        "watches": report.trigger,
        "writes": ", ".join(map(label, report.writes)) or "nothing",
        "so far": f"{count(report.activations, 'activation')}, {count(report.written, 'write')}",
        "outdated": f"{count(report.outdated, 'result')} to redo" if report.outdated else "",
        "woken by": _tallies(report.woken_by),
        "stopped by": _tallies(report.stops),
    }
    page.table(([(key, FAINT), value] for key, value in facts.items() if value), indent="  ")
    if report.recent:
        page.heading("Latest activations")
        rows: list[list[Part]] = []
        for one in report.recent[-_RECENT:]:
            ending = (one.ending, GOOD if one.ending is Ending.DONE else WARNING)
            note = clip(one.error or one.note.rstrip().rpartition("\n")[2])
            rows.append([(moment(one.at), FAINT), ending, f"{one.seconds:.2f} s", note])
        page.table(rows, indent="  ", right="  r")


def _tallies(times: dict[str, int]) -> str:
    ranked = sorted(times.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{label(name)} ×{number:,}" for name, number in ranked if number)


def doctor(
    board: BoardUrl, name: BoardName = "default", format: FormatOption = Format.TEXT
) -> None:
    """Find sources that never ran, ran for nothing, failed or looped, each with a fix."""

    async def job(opened: Board) -> Diagnosis:
        return opened.diagnose()

    place = Place(board, name)
    found = place.visit(job)
    if format is Format.JSON:
        print_json(found)
        return
    page = Page()
    if not found.sources:
        page.say("No team has run on this board.")
        return
    ended = f"ended {found.reason} after {count(found.rounds, 'round')}"
    page.say("The last run ", ended if found.reason else "is still going, or was killed", ".")
    totals = f"{count(found.activations, 'activation')} gave {count(found.writes, 'write')}"
    page.say((f"In the life of the board, {totals}: a yield of {found.write_yield:.2f}.", FAINT))
    page.say()
    _write_sources(page, found.sources)
    if found.skip_reasons:
        page.heading("Reasons for not acting")
        page.table(([f"{n:,}", why] for why, n in found.skip_reasons), indent="  ", right="r")
    page.heading(count(len(found.symptoms), "problem") if found.symptoms else "No problems found.")
    for symptom in found.symptoms:
        page.say("  ", (", ".join(symptom.sources), AUTHOR), ": ", (symptom.kind, WARNING))
        page.say("    ", symptom.detail)
        if symptom.fix:
            page.say("    ", ("Fix: ", GOOD), symptom.fix)


def _write_sources(page: Page, sources: list[SourceReport]) -> None:
    paid = any(one.tokens or one.usd for one in sources)
    behind = any(one.outdated for one in sources)
    titles = ["source", "activations", "writes", "yield", "outdated" * behind]
    titles += ["tokens" * paid, "USD" * paid, "woken by"]
    rows: list[list[Part]] = [[(title, FAINT) for title in titles]]
    rows += (
        [
            (one.name, AUTHOR),
            f"{one.activations:,}",
            f"{one.written:,}",
            f"{one.written / one.activations:.2f}" if one.activations and one.writes else "-",
            f"{one.outdated:,}" * behind,
            f"{one.tokens:,}" * paid,
            f"{one.usd:.4f}" * paid,
            _tallies(one.woken_by),
        ]
        for one in sources
    )
    page.table(rows, indent="  ", right=" rrrrrr")
