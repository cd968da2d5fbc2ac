"""`moot boards` and `moot questions --all`, which open no board that has a current summary."""

import asyncio
import shlex
import sys
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, TypeVar

import typer

from moot import Catalog
from moot.cli._boards import Place
from moot.cli._shared import BoardUrl, Format, FormatOption, print_json
from moot.cli._text import AUTHOR, BAD, FAINT, STRONG, TYPE, WARNING, Page, Part, moment
from moot.types import BoardSummary, Listing

T = TypeVar("T")

Limit = Annotated[
    int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="At most N rows.")
]
After = Annotated[
    str, typer.Option("--after", metavar="CURSOR", help="Go on from where --limit stopped.")
]

_NUMBERS = ("position", "entries", "questions", "tokens", "usd")
_TITLES = ("board", *_NUMBERS, "last run", "work", "last activity")


def register(app: typer.Typer) -> None:
    app.command()(boards)


def _list(
    url: str, ask: Callable[..., Awaitable[Listing[T]]], after: str, limit: int | None
) -> Listing[T]:
    Place(url, "").must_last()

    async def job() -> Listing[T]:
        async with Catalog(url) as catalog:
            return await ask(catalog, after=after, limit=limit or sys.maxsize)

    return asyncio.run(job())


def _say_how_to_go_on(found: Listing[Any]) -> None:
    if found.next is not None:
        Page(stderr=True).say((f"There are more. Add: --after {shlex.quote(found.next)}", FAINT))


def boards(
    board: BoardUrl,
    name: Annotated[str, typer.Option(metavar="GLOB", help="Only names such as 'case-*'.")] = "*",
    long: Annotated[bool, typer.Option("--long", "-l", help="Say how each stands.")] = False,
    has_work: Annotated[
        bool | None, typer.Option("--has-work/--no-work", help="Only those with work, or none.")
    ] = None,
    has_questions: Annotated[
        bool, typer.Option("--has-questions", help="Only those that wait for a human.")
    ] = False,
    limit: Limit = None,
    after: After = "",
    format: FormatOption = Format.TEXT,
) -> None:
    """List the boards in a store."""
    rows: list[dict[str, Any]]
    found: Listing[Any]
    if long or has_questions or has_work is not None:
        asking = has_questions or None
        ask = partial(Catalog.boards, match=name, has_work=has_work, has_questions=asking)
        found = _list(board, ask, after, limit)
        rows = [asdict(one) | {"questions": one.open_questions} for one in found.items]
        rows += ({"name": one, "error": error} for one, error in found.unreadable.items())
        rows.sort(key=lambda row: row["name"])
    else:
        found = _list(board, partial(Catalog.names, match=name), after, limit)
        rows = [{"name": one} for one in found.items]
    page = Page()
    if format is Format.JSON:
        print_json(rows)
    elif not rows:
        narrowed = name != "*" or after or has_questions or has_work is not None
        page.say("No board matches." if narrowed else "The store has no boards.")
    elif long:
        titles: list[Part] = [(title, FAINT) for title in _TITLES]
        page.table([titles, *map(_row, found.items)], right=" rrrrr")
    else:
        for row in rows:
            page.say(row["name"])
    if format is Format.TEXT:
        _say_unreadable(found)
    _say_how_to_go_on(found)


def _row(one: BoardSummary) -> list[Part]:
    numbers = (f"{n:,}" for n in (one.position, one.entries, one.open_questions, one.tokens))
    work = "now" if one.has_work else moment(one.due) if one.due else "-"
    return [one.name, *numbers, f"{one.usd:.2f}", one.reason or "-", work, moment(one.active_at)]


def _say_unreadable(found: Listing[Any], *, stderr: bool = False) -> None:
    for name, error in found.unreadable.items():
        Page(stderr=stderr).say((f"{name} could not be read: ", BAD), error)


def all_questions(url: str, match: str, after: str, limit: int | None, format: Format) -> None:
    """List the open questions of many boards. Exit 2 if one of the boards could not be read."""
    found, page = _list(url, partial(Catalog.questions, match=match), after, limit), Page()
    if format is Format.JSON:
        print_json([{"board": one.board} | asdict(one.question) for one in found.items])
    elif found.items:
        for one in found.items:
            asked = one.question
            by: tuple[Part, ...] = ("  asked by ", FAINT), (asked.asked_by, AUTHOR)
            when = (f" at {moment(asked.asked_at)}", FAINT)
            page.say((one.board, TYPE), "  ", (asked.id, WARNING), *by, when)
            page.block(asked.text, style=STRONG)
            page.say(("  Choices: ", FAINT), " | ".join(asked.options) or "any text")
            if asked.deadline:
                page.say(("  Deadline: ", FAINT), moment(asked.deadline))
            page.say()
        answer = Place(url, "BOARD").command("answer", "ID", "CHOICE", "--by", "NAME")
        page.hint("To answer", answer)
    elif not found.unreadable:
        page.say("No question is open.")
    _say_how_to_go_on(found)
    _say_unreadable(found, stderr=True)
    if found.unreadable:
        raise typer.Exit(2)
