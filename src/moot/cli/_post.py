"""`moot post`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated

import typer

from moot import BadInput, Board, NoSuchBoard, Receipt
from moot.cli import _options as options
from moot.cli._boards import Place, entry_id
from moot.cli._input import Checker, Item, loaded_classes, read_file, read_text
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._team import load_module
from moot.cli._text import FAINT, GOOD, TYPE, WARNING, Page
from moot.types import WriteReason

_REFUSALS = {
    WriteReason.STALE_VERSION: (
        "its key has a live version. Find that with `moot show TYPE`, and replace it with "
        "`moot post --replaces ID`"
    ),
    WriteReason.REJECTED: "it equals a retracted entry, or rests on one that has fallen",
}


def register(app: typer.Typer) -> None:
    app.command()(post)


def post(
    board: BoardUrl,
    kind: Annotated[str | None, typer.Argument(metavar="[TYPE]", help="A fact's type.")] = None,
    value: Annotated[str | None, typer.Argument(metavar="[JSON]", help="Its fields.")] = None,
    path: Annotated[
        str | None, typer.Option("--input", "-i", metavar="FILE", help="JSON Lines; - is stdin.")
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="MODULE", help="Check against its classes. A new board needs this."),
    ] = None,
    because: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An entry that the facts rest on.")
    ] = None,
    replaces: Annotated[
        str | None, typer.Option(metavar="ID", help="The keyed version that you read.")
    ] = None,
    by: options.By = "user",
    name: BoardName = "default",
    format: FormatOption = Format.TEXT,
) -> None:
    """Post facts, once all of them have been checked."""
    if (value is None) == (path is None):
        raise BadInput(
            """Give one fact, as in: moot post Note '{"text": "hi"}', or --input FILE."""
        )
    items = read_file(path, kind) if path is not None else read_text(value or "", "JSON", kind)
    if replaces and len(items) != 1:
        raise BadInput(f"--replaces goes with one fact, and there are {len(items)}.")
    if team:
        with redirect_stdout(sys.stderr):
            load_module(team)
    classes = loaded_classes()

    async def job(opened: Board) -> list[Receipt]:
        facts = list(map(Checker(classes, opened.view()).fact, items))
        grounds = [await entry_id(opened, one) for one in because or ()]
        with unreserved():
            if replaces is None:
                return await opened.post_many(facts, author=by, because=grounds)
            old = await entry_id(opened, replaces)
            return [await opened.post(facts[0], author=by, because=grounds, replaces=old)]

    try:
        receipts = Place(board, name).visit(job, create=bool(team))
    except NoSuchBoard as error:
        raise BadInput(f"{error} To start one, name your classes: --team MODULE.") from error
    if format is Format.JSON:
        print_json(receipts)
    else:
        Page().table(
            [(one.id or "", FAINT), (item.type, TYPE), (one.reason, GOOD if one.id else WARNING)]
            for item, one in zip(items, receipts, strict=True)
        )
    post_refusals(items, receipts)


@contextmanager
def unreserved() -> Iterator[None]:
    """What would be a programmer's mistake in Python is bad input here."""
    try:
        yield
    except (PermissionError, TypeError) as error:
        raise BadInput(str(error)) from error


def post_refusals(items: list[Item], receipts: list[Receipt]) -> None:
    """Fail if the board refused any fact."""
    pairs = zip(items, receipts, strict=True)
    if refused := [(item, one.reason) for item, one in pairs if one.reason in _REFUSALS]:
        item, reason = refused[0]
        raise BadInput(
            f"The board refused {len(refused)} of {len(items)}. {item.place}: {_REFUSALS[reason]}."
        )
