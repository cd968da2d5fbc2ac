"""`moot show`."""

import re
from collections import Counter
from typing import Annotated

import typer

from moot import Board, Entry, Fact, View, outcomes
from moot._wire.entries import of_entry
from moot._wire.names import family, label
from moot.cli import _options as options
from moot.cli._boards import Place, entry_id, outdated
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import (
    FAINT,
    STRONG,
    Page,
    entries,
    entry_row,
    write_entry,
    write_outcome,
    write_outdated,
)


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    board: BoardUrl,
    what: Annotated[
        str | None, typer.Argument(metavar="[TYPE|ID]", help="One type, or one entry in full.")
    ] = None,
    name: BoardName = "default",
    at: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="As of a position in `moot log`.")
    ] = None,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Only by this one.")] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Include what was replaced or withdrawn.")
    ] = False,
    limit: options.Latest = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List a board's entries, now or as of an earlier position."""
    page = Page()

    async def job(opened: Board) -> None:
        view = opened.view() if at is None else await opened.view_at(at)
        if what and _is_id(what, opened.view()):
            id = await entry_id(opened, what)
            node = await opened.why(id) if at is None else view.why(id)
            if format is Format.JSON:
                print_json([of_entry(node.entry)] if node.entry else [])
            elif node.entry:
                write_entry(page, node.entry, node.reason)
            return
        kinds = family(opened.view(), what) if what else None
        found = _select(view, kinds, author, history)
        shown = found[-options.latest(limit, format) :]
        if format is Format.JSON:
            print_json(list(map(of_entry, shown)))
            return
        _write_list(page, view, found, shown)
        if not history:
            write_outdated(page, outdated(view))
        if not what and not author and (judged := outcomes(view)):
            page.heading("Outcomes")
            for one in judged:
                write_outcome(page, one)

    Place(board, name).visit(job)


def _is_id(typed: str, view: View) -> bool:
    names = {name.rpartition(".")[2].lower() for name in view.types()}
    word = typed.strip().lower()
    return bool(re.fullmatch("[0-9a-f]{4,}", word)) and word not in names


def _select(
    view: View, kinds: frozenset[str] | None, author: str | None, history: bool
) -> list[Entry[Fact]]:
    """Return the entries of some types, or of all, oldest first."""
    return [
        entry
        for entry in reversed(view.page(Fact, limit=None, history=history))
        if (kinds is None or entry.type in kinds) and (author is None or author in entry.finders)
    ]


def _write_list(page: Page, view: View, found: list[Entry[Fact]], shown: list[Entry[Fact]]) -> None:
    kinds = Counter(label(entry.type) for entry in found).most_common()
    tally = ", ".join(f"{number:,} {kind}" for kind, number in kinds)
    summary = (f"{entries(len(found))} at position {view.position}", STRONG)
    page.say(summary, (f": {tally}" if tally else "", FAINT))
    if hidden := len(found) - len(shown):
        page.say((f"… {hidden:,} earlier, which a larger --limit shows", FAINT))
    page.table(map(entry_row, shown))
