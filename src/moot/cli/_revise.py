"""`moot retract`, `moot restore` and `moot rollback`."""

from collections.abc import Awaitable, Callable
from typing import Annotated

import typer

from moot import BadInput, Board, Entry, Fact, Outcome, outcome, outcomes
from moot._wire.entries import of_entry, of_outcome
from moot._wire.names import type_name
from moot.cli import _options as options
from moot.cli._boards import Place, entry_id
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import FAINT, STRONG, Page, entries, entry_row, write_outcome
from moot.types import Status

_Revision = Callable[[Board], Awaitable[list[Entry[Fact]]]]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for `moot why` to show.")]


def register(app: typer.Typer) -> None:
    for command in (retract, restore, rollback):
        app.command()(command)


def retract(
    id: options.EntryId,
    board: BoardUrl,
    name: BoardName = "default",
    reason: Reason = "",
    by: options.By = "user",
    dry_run: options.DryRun = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Withdraw an entry, and all that rested on it."""

    async def revision(opened: Board) -> list[Entry[Fact]]:
        return await opened.retract(
            await entry_id(opened, id), reason, author=by, person=True, dry_run=dry_run
        )

    _revise(Place(board, name), revision, dry_run, format, "it was not standing")


def restore(
    id: options.EntryId,
    board: BoardUrl,
    name: BoardName = "default",
    by: options.By = "user",
    dry_run: options.DryRun = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Undo a retraction. What rested on the entry comes back with it."""

    async def revision(opened: Board) -> list[Entry[Fact]]:
        return await opened.restore(await entry_id(opened, id), author=by, dry_run=dry_run)

    _revise(Place(board, name), revision, dry_run, format, "it was not retracted")


def rollback(
    board: BoardUrl,
    name: BoardName = "default",
    source: Annotated[str | None, typer.Option(metavar="NAME", help="By this author.")] = None,
    region: Annotated[
        str | None, typer.Option("--type", "--region", metavar="TYPE", help="Of this type.")
    ] = None,
    position: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="In this commit of `moot log`.")
    ] = None,
    reason: Reason = "rolled back",
    by: options.By = "user",
    dry_run: options.DryRun = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Retract the entries of a source, a type or a commit: those that match all you give."""
    if source is None and region is None and position is None:
        raise BadInput("Say what to roll back, with --source, --type or --position.")

    async def revision(opened: Board) -> list[Entry[Fact]]:
        return await opened.rollback(
            source=source,
            region=None if region is None else type_name(region, opened.view().types()),
            position=position,
            reason=reason,
            author=by,
            dry_run=dry_run,
        )

    nothing = "no entry that stands matches, or others found the same"
    _revise(Place(board, name), revision, dry_run, format, nothing)


def _revise(place: Place, revision: _Revision, dry_run: bool, format: Format, nothing: str) -> None:
    async def job(board: Board) -> tuple[list[Entry[Fact]], list[Outcome]]:
        before = {one.about: (one.verdict, one.reason) for one in outcomes(board.view())}
        changed = await revision(board)
        view = board.view()
        subjects = dict.fromkeys([*before, *(one.about for one in outcomes(view))])
        after = (outcome(view, about) for about in subjects)
        return changed, [one for one in after if before.get(one.about) != (one.verdict, one.reason)]

    changed, moved = place.visit(job)
    fell = [entry for entry in changed if entry.status in (Status.REJECTED, Status.UNSUPPORTED)]
    back = [one for one in changed if one.status not in (Status.REJECTED, Status.UNSUPPORTED)]
    if format is Format.JSON:
        listed = {"withdrawn": list(map(of_entry, fell)), "revived": list(map(of_entry, back))}
        print_json({"dry_run": dry_run, **listed, "outcomes": list(map(of_outcome, moved))})
        return
    page = Page()
    for some, would, did in ((fell, "withdraw", "Withdrew"), (back, "bring back", "Brought back")):
        if some:
            page.say((f"{f'Would {would}' if dry_run else did} {entries(len(some))}", STRONG))
            page.table(map(entry_row, some), indent="  ")
    if moved:
        page.heading("Outcomes that changed")
        for one in moved:
            write_outcome(page, one)
    if not changed:
        page.say(f"No entry {'would fall or come' if dry_run else 'fell or came'} back: {nothing}.")
    elif dry_run:
        page.say(("This was a dry run, and nothing was changed.", FAINT))
