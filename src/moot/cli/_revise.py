"""`moot retract`, `moot restore`, `moot rollback`, `moot redo` and `moot retry`."""

from collections.abc import Awaitable, Callable
from typing import Annotated

import typer

from moot import BadInput, Board
from moot._wire.names import type_name
from moot.cli import _options as options
from moot.cli._boards import Place, entry_id
from moot.cli._impact import report_impact
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import Page, count
from moot.types import Impact

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for `moot why` to show.")]


def register(app: typer.Typer) -> None:
    for command in (retract, restore, rollback, redo, retry):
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

    async def revision(opened: Board) -> Impact:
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

    async def revision(opened: Board) -> Impact:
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

    async def revision(opened: Board) -> Impact:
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


def redo(
    source: options.SourceName,
    board: BoardUrl,
    name: BoardName = "default",
    by: options.By = "user",
    dry_run: options.DryRun = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Have a source do its work again at the next run, after you changed its code or prompt."""

    async def revision(opened: Board) -> tuple[Impact, int]:
        parked = _parked(opened, source)
        return await opened.redo(source, author=by, dry_run=dry_run), parked

    impact, parked = Place(board, name).visit(revision)
    nothing = f"{source} has handled nothing that still stands, or is waiting to redo it already"
    report_impact(impact, dry_run, format, nothing, parked)


def _parked(board: Board, source: str) -> int:
    return sum(len(one.parked) for one in board.diagnose().sources if one.name == source)


def retry(
    source: options.SourceName,
    board: BoardUrl,
    name: BoardName = "default",
    by: options.By = "user",
    format: FormatOption = Format.TEXT,
) -> None:
    """Give a source's parked triggers new attempts, without restarting its workers."""
    parked = Place(board, name).visit(lambda opened: opened.retry(source, author=by))
    if format is Format.JSON:
        print_json({"source": source, "retried": parked})
    elif parked:
        Page().say(f"A worker, or the next run, will try {count(parked, 'parked trigger')} again.")
    else:
        Page().say(f"{source} has no parked triggers.")


def _revise(
    place: Place,
    revision: Callable[[Board], Awaitable[Impact]],
    dry_run: bool,
    format: Format,
    nothing: str,
) -> None:
    report_impact(place.visit(revision), dry_run, format, nothing)
