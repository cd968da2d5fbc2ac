"""One run of `moot investigate`, from its options to the bytes of its report."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, time
from difflib import get_close_matches
from io import StringIO
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from moot import BadInput, Board, Fact, Limits
from moot._terminal import printable
from moot.types import Change, Progress

from ._case import allow_entry, post_inputs
from ._facts import Finding, InputFile, Narrative, Settings
from ._readers import ReadOptions, load_formats
from ._report.build import report
from ._report.words import Report
from ._rules import preload
from ._team import TEAM
from ._thresholds import Thresholds
from ._workers import on_every_core

if TYPE_CHECKING:
    from ._team.narrator import Mode

_LIMITS = Limits(rounds=1000, activations=None)
_QUIET_SECONDS = 10


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    intel: Sequence[str]
    example: bool
    settings: Mapping[str, Any]
    """Those that were given. The case keeps the rest."""
    thresholds: Sequence[str]
    since: str | None
    until: str | None
    """As typed. An empty one opens that end of the window again."""
    allow: Sequence[str]
    disallow: Sequence[str]
    model: str | None
    model_mode: "Mode | None"


def investigate(url: str, name: str, request: Request) -> Report:
    # Once here, and not again in each worker.
    preload(request.settings.get("rules", ()))
    load_formats()
    with on_every_core():
        return asyncio.run(run(url, name, request))


async def run(url: str, name: str, request: Request) -> Report:
    if request.model:
        from moot.llm import check_model

        check_model(request.model)
    async with Board(url, name) as board:
        view = board.view()
        if not (request.paths or request.example or view.count(InputFile)):
            raise BadInput("Name some logs or a folder of them, or try: moot investigate --example")
        held = view.get(Settings)
        settings = _amended(held.value if held else Settings(), request)
        async with _progress(board):
            await post_inputs(
                board,
                request.paths,
                intel=request.intel,
                example=request.example,
                settings=settings,
            )
            result = await board.run(*TEAM, limits=_LIMITS)
            error = request.model and await _narrate(board, request.model, request.model_mode)
        return report(board.view(), result) | {"narrative_error": error}


async def _narrate(board: Board, model: str, mode: "Mode | None") -> str | None:
    """It has a run of its own, so that a model's failure is not the investigation's."""
    from ._team.narrator import narrator

    result = await board.run(narrator(model, mode))
    if board.view().count(Narrative) or not result.activations:
        return None
    return result.failures[-1].error if result.failures else str(result.reason)


def _amended(settings: Settings, request: Request) -> Settings:
    values = settings.thresholds.model_dump()
    for change in request.thresholds:
        name, _, value = change.partition("=")
        name = name.strip().lower().replace("-", "_")
        if name not in values:
            names = ", ".join(get_close_matches(name, values) or values)
            raise BadInput(f"There is no threshold called {name!r}. Try: {names}.")
        try:
            values = Thresholds.model_validate(values | {name: value.strip()}).model_dump()
        except ValidationError as error:
            fault, example = error.errors()[0]["msg"], f"--set {name}={values[name]}"
            raise BadInput(f"{name}: {fault}. Give a whole number, as in {example}.") from None
    changed = {**dict(settings), **request.settings, "thresholds": values}
    changed["hosts"] = [host.strip() for host in changed["hosts"] if host.strip()]
    changed["allow"] = _allow_list(settings, request)
    for name, text in (("since", request.since), ("until", request.until)):
        if text is not None:
            changed[name] = _moment(name, text.strip(), changed["zone"])
    return Settings.model_validate(changed)


def _allow_list(settings: Settings, request: Request) -> list[str]:
    entries = {*settings.allow, *map(allow_entry, request.allow)}
    for entry in map(allow_entry, request.disallow):
        if entry not in entries:
            held = ", ".join(sorted(entries)) or "nothing"
            raise BadInput(f"{entry} is not on the allow-list, which holds {held}.")
        entries.remove(entry)
    return sorted(entries)


def _moment(end: str, text: str, zone: str | None) -> datetime | None:
    """A day alone counts whole, at either end of the window."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        if end == "until" and len(text) <= len("2025-03-04"):
            moment = datetime.combine(moment, time.max)
        return moment.replace(tzinfo=moment.tzinfo or ReadOptions(zone).tzinfo()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadInput(
            f"--{end} {text!r} is not a time. Write it as in 2025-03-04 or '2025-03-04 10:30'."
        ) from None


@asynccontextmanager
async def _progress(board: Board) -> AsyncIterator[None]:
    """In a terminal, show each alert as it is found. Elsewhere, write a line now and then."""
    following = asyncio.create_task((_show if sys.stderr.isatty() else _log)(board))
    try:
        yield
    finally:
        following.cancel()
        await asyncio.wait([following])


async def _log(board: Board) -> None:
    clock = asyncio.get_running_loop().time
    due = clock() + _QUIET_SECONDS
    async for news in board.watch():
        if isinstance(news, Progress) and clock() > due:
            due = clock() + _QUIET_SECONDS
            print(printable(f"{news.source}: {news.value}"), file=sys.stderr)


async def _show(board: Board) -> None:
    from rich.console import Console
    from rich.text import Text

    console, told = Console(stderr=True), set[str]()
    with console.status("Looking through the files") as status:
        async for news in board.watch():
            if isinstance(news, Progress):
                status.update(Text(printable(f"{news.source}: {news.value}")))
            elif (title := _alert(news)) and title not in told:
                told.add(title)
                line = Text(printable(f"{news.author:>14}  {title}"), "dim")
                console.print(line, no_wrap=True, overflow="ellipsis")


def _alert(change: Change[Fact]) -> str:
    found = change.entry.value if change.kind == "posted" else None
    return found.title if isinstance(found, Finding) and found.is_alert else ""


def render(report: Report, format: str, board: str | None, *, styled: bool) -> bytes:
    """`styled` is for standard output. A CSV file starts with the mark that Excel looks for."""
    if format == "json":
        return json.dumps(report, indent=2).encode() + b"\n"
    if format == "csv":
        from ._report import sheet

        return sheet.render(report).encode("utf-8" if styled else "utf-8-sig")
    if format == "html":
        from ._report import page

        return page.render(report).encode()
    from rich.console import Console

    from ._report import terminal

    console = Console() if styled else Console(file=StringIO(), width=100, force_terminal=False)
    with console.capture() as captured:
        console.print(terminal.render(report, board), crop=False)
    text = "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())
    return text.encode(sys.stdout.encoding if styled else "utf-8", "backslashreplace")
