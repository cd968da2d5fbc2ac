"""`moot diff`."""

from contextlib import AsyncExitStack
from typing import Annotated, Any

import typer
from rich.text import Text

from moot import BadInput, Board, Entry, Fact
from moot._wire.entries import of_entry
from moot._wire.names import label
from moot.cli._boards import Place, outdated
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import (
    AUTHOR,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    TYPE,
    WARNING,
    Page,
    Part,
    clip,
    count,
    gist,
    spell,
    text,
    write_outdated,
)
from moot.types import Difference

_SIGNS = {"added": ("+", GOOD), "removed": ("-", BAD), "changed": ("~", WARNING)}
_MOST_DIGITS = 18


def register(app: typer.Typer) -> None:
    app.command()(diff)


def diff(
    first: Annotated[
        str, typer.Argument(metavar="BEFORE", help="A position in `moot log`, or a board's name.")
    ],
    board: BoardUrl,
    second: Annotated[
        str | None, typer.Argument(metavar="[AFTER]", help="Another position or name.")
    ] = None,
    name: BoardName = "default",
    to: Annotated[
        str | None, typer.Option(metavar="URL", help="The store of the last board named.")
    ] = None,
    names: Annotated[bool, typer.Option("--names", help="Read digits as a board's name.")] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """List what differs between two positions or two boards, under the first cause of each.

    One position is compared with the present. One name is compared with this board.
    """
    before, after = _sides([first] if second is None else [first, second], board, name, to, names)
    # Positions are those of `--name`, which need not exist if two other boards are compared.
    home = Place(board, name)
    if isinstance(before, Place) and isinstance(after, Place):
        home = before

    async def job(opened: Board) -> tuple[list[Difference], int]:
        async with AsyncExitStack() as stack:

            async def reach(side: int | Place) -> int | Board:
                if isinstance(side, int):
                    return side
                if side == home:
                    return opened
                side.must_last()
                return await stack.enter_async_context(Board(side.url, side.name, create=False))

            old, new = await reach(before), await reach(after)
            found = await opened.diff(old, new)
            return found, outdated(
                await opened.view_at(new) if isinstance(new, int) else new.view()
            )

    found, waiting = home.visit(job)
    if format is Format.JSON:
        print_json({"differences": list(map(_of_difference, found)), "outdated": waiting})
        return
    page = Page()
    _write(page, found)
    write_outdated(page, waiting)


def _sides(
    words: list[str], url: str, name: str, to: str | None, names: bool
) -> tuple[int | Place, int | Place]:
    sides: list[int | Place] = [
        Place(url, word) if names or not word.isdecimal() or word[_MOST_DIGITS:] else int(word)
        for word in words
    ]
    if to is not None:
        if not isinstance(last := sides[-1], Place):
            raise BadInput("--to says where a board is, so end with that board's name.")
        sides[-1] = Place(to, last.name)
    if len(sides) == 1:
        sides.insert(1 if isinstance(sides[0], int) else 0, Place(url, name))
    return sides[0], sides[1]


def _of_difference(found: Difference) -> dict[str, Any]:
    before, after = (one and of_entry(one) for one in (found.before, found.after))
    return {"kind": found.kind, "before": before, "after": after, "cause": of_entry(found.cause)}


def _write(page: Page, found: list[Difference]) -> None:
    if not found:
        page.say("No differences.")
        return
    by_cause: dict[str, list[Difference]] = {}
    for one in found:
        by_cause.setdefault(one.cause.id, []).append(one)
    page.say((f"{count(len(found), 'difference')} from {count(len(by_cause), 'cause')}", STRONG))
    rows: list[list[Part]] = []
    for cause, some in by_cause.items():
        for one in sorted(some, key=lambda one: _entry(one).id != cause):
            entry, (sign, style) = _entry(one), _SIGNS[one.kind]
            lead = text("" if entry.id == cause else "  ", (sign, style), (f" {entry.id}", FAINT))
            rows.append([lead, (label(entry.type), TYPE), (entry.author, AUTHOR), _what(one)])
    page.table(rows)


def _entry(found: Difference) -> Entry[Fact]:
    return found.after or found.before or found.cause


def _what(found: Difference) -> Text:
    """Of a changed entry, give the fields that differ, and then the others."""
    if not (found.before and found.after):
        return gist(_entry(found))
    old, new = found.before.data, found.after.data
    names = sorted({**old, **new}, key=lambda name: old.get(name) == new.get(name))
    parts = []
    for name in names:
        was, now = old.get(name), new.get(name)
        change = "" if was == now else f"{clip(spell(was))} -> "
        parts.append(text((f"{name}=", FAINT), change, clip(spell(now))))
    return Text(" ").join(parts)
