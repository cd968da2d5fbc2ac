"""The commands that copy, shrink and delete boards."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from moot import BadInput, Board, Catalog, Fact
from moot.cli._boards import Place
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import Page, count, entries

ExportFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file of JSON Lines.")]


def register(app: typer.Typer) -> None:
    for command in (fork, export):
        app.command()(command)
    app.command("import")(load)
    for other in (archive, compact, drop):
        app.command()(other)


def _tell(format: Format, sentence: str, **facts: object) -> None:
    if format is Format.JSON:
        print_json(facts)
    else:
        Page().say(sentence)


def fork(
    new: Annotated[str, typer.Argument(metavar="NEW", help="The name of the copy.")],
    board: BoardUrl,
    name: BoardName = "default",
    at: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Copy only up to this position.")
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="URL", help="Another store.")] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Copy a board with its history, to try something else or to rescue a damaged one."""
    copy = Place(to or board, new)
    copy.must_last()

    Place(board, name).must_last()

    async def job() -> int:
        async with Catalog(board) as catalog:
            return await catalog.fork(name, new, at=at, url=to)

    position = asyncio.run(job())
    sentence = f"Copied {count(position, 'commit')}. See them with: {copy.command('show')}"
    _tell(format, sentence, name=new, position=position)


def export(
    path: ExportFile,
    board: BoardUrl,
    name: BoardName = "default",
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export.")] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Write a board's whole history to a file."""
    if path.exists() and not force:
        raise BadInput(f"{path} exists. Name another file, or add --force if it is an export.")

    async def job(opened: Board) -> int:
        await opened.export(path)
        return opened.view().position

    position = Place(board, name).visit(job)
    sentence = f"Wrote {count(position, 'commit')} to {path}."
    _tell(format, sentence, path=str(path), position=position)


def load(
    path: ExportFile,
    board: BoardUrl,
    name: BoardName = "default",
    format: FormatOption = Format.TEXT,
) -> None:
    """Make a new board from an export. A damaged file is refused whole."""
    Place(board, name).must_last()

    async def job() -> tuple[int, int]:
        # By way of memory, so that a bad file does not even create the store.
        async with Board() as scratch:
            await scratch.load(path)
            await scratch.fork(name, url=board)
            return scratch.view().position, scratch.view().count(Fact)

    position, live = asyncio.run(job())
    sentence = f"Imported {count(position, 'commit')}, with {entries(live)} live."
    _tell(format, sentence, name=name, position=position, entries=live)


def archive(
    board: BoardUrl,
    name: BoardName = "default",
    keep: Annotated[int, typer.Option(min=0, metavar="N", help="Leave the newest N.")] = 0,
    format: FormatOption = Format.TEXT,
) -> None:
    """Move inactive entries out of memory. They still deduplicate and explain."""

    async def job(opened: Board) -> tuple[int, int]:
        return await opened.archive(keep), opened.view().count(Fact)

    moved, live = Place(board, name).visit(job)
    _tell(
        format, f"Archived {entries(moved)}, leaving {live:,} live.", archived=moved, entries=live
    )


def compact(
    board: BoardUrl, name: BoardName = "default", format: FormatOption = Format.TEXT
) -> None:
    """Make a board quick to open: write a checkpoint and compress the older log."""

    async def job(opened: Board) -> int:
        await opened.compact()
        return opened.view().position

    position = Place(board, name).visit(job)
    _tell(format, f"Compacted up to position {position}. The history is whole.", position=position)


def drop(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The board to delete.")],
    board: BoardUrl,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Delete a board with its history, for good."""
    Place(board, name).must_last()
    if not yes:
        if not sys.stdin.isatty():
            raise BadInput(f"This deletes the board {name!r} for good. Add --yes to go ahead.")
        typer.confirm(f"Delete the board {name!r} for good?", abort=True, err=True)
    asyncio.run(Board.drop(board, name))
    _tell(format, f"Dropped {name}.", dropped=name)
