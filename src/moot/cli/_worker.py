"""`moot worker` and `moot wait`."""

import asyncio
import sys
from contextlib import redirect_stdout, suppress
from typing import Annotated, Any

import typer

from moot import BadInput, Board, BoardGone, Fact, Limits, NoSuchBoard, Result, questions, work_all
from moot.cli import _options as options
from moot.cli._boards import Place
from moot.cli._process import Shutdown, conduct
from moot.cli._progress import Ticker
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._summary import tally
from moot.cli._team import load_team
from moot.cli._text import FAINT, GOOD, STRONG, WARNING, Page, count, entries
from moot.types import Hold, Presence

_TIMED_OUT = 124
_LOOK_AGAIN = 1.0
_AT_EASE = (Hold.NOTHING_NEW, Hold.NO_MATCH, Hold.CONDITION)


def register(app: typer.Typer) -> None:
    app.command()(worker)
    app.command()(wait)


def worker(
    spec: options.TeamSpec,
    board: BoardUrl,
    name: Annotated[
        str | None, typer.Option(help="The board's name. With --all, a glob such as 'case-*'.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Serve every board in the store, new ones included.")
    ] = False,
    deps: options.Deps = None,
    format: FormatOption = Format.TEXT,
    quiet: options.Quiet = False,
    concurrency: options.Concurrency = None,
    mode: options.Mode = None,
    timeout: Annotated[
        float,
        options.control("--timeout", "Silence after which its claims pass on.", metavar="S"),
    ] = 30,
    keep: options.Keep = None,
    grace: options.Grace = 25,
    rounds: options.MaxRounds = None,
    activations: options.MaxActivations = None,
    tokens: options.MaxTokens = None,
    usd: options.MaxUsd = None,
) -> None:
    """Share a team's work with other processes, until SIGTERM or Ctrl-C drains it."""
    place, errors = Place(board, name or "default"), Page(stderr=True)
    place.must_last()
    if not 0 < timeout <= 86400:
        raise BadInput("--timeout is a number of seconds above 0, and at most a day.")
    with (prints := redirect_stdout(sys.stderr if format is Format.JSON else sys.stdout)):
        team = load_team(spec)
    plan: dict[str, Any] = {"deps": deps and team.get(deps), "timeout": timeout}
    plan["control"] = options.eager(concurrency, mode)
    bounds = {"rounds": rounds, "tokens": tokens, "usd": usd}
    plan["limits"] = options.build(
        lambda **given: Limits(activations=activations, **given), **bounds
    )
    ticker = Ticker(errors, quiet=quiet, boards=every)
    settings: dict[str, Any] = {"keep": keep, "tracer": ticker.tracer}

    async def serve_one() -> dict[str, Result]:
        create = True
        while create or not plan["stop"].is_set():
            try:
                opened = Board(board, place.name, create=create, **settings)
                async with opened, ticker.showing(opened):
                    return {place.name: await opened.work(*team.sources, **plan)}
            except BoardGone:
                errors.say((f"The board {place.name} is gone. Waiting for a new one.", WARNING))
                create = False
            except NoSuchBoard:
                with suppress(TimeoutError):
                    await asyncio.wait_for(plan["stop"].wait(), _LOOK_AGAIN)
        return {}

    async def serve_all() -> dict[str, Result]:
        plan.update(settings, concurrency=plan["control"].concurrency)
        async with ticker.showing():
            return await work_all(board, *team.sources, where=name, **plan)

    async def main(shutdown: Shutdown) -> int:
        await team.check()
        plan["stop"] = shutdown.stop
        if not quiet:
            boards = f"the boards {name or '*'}" if every else f"the board {place.name}"
            errors.say((f"Serving {boards} with {count(len(team.sources), 'source')}.", FAINT))
        with prints:
            results = await shutdown.guard(serve_all() if every else serve_one())
        _report(results, format)
        return shutdown.exit_code if results is None else 0

    raise typer.Exit(conduct(main, grace, errors))


def _report(results: dict[str, Result] | None, format: Format) -> None:
    page = Page()
    if format is Format.JSON:
        print_json({"drained": results is not None, "boards": results or {}})
    elif results is None:
        page.say(("cut off", f"{STRONG} {WARNING}"), ": the work under way goes to other workers.")
    else:
        page.say(("drained", f"{STRONG} {GOOD}"), f": {count(len(results), 'board')} served.")
        busy = {name: result for name, result in results.items() if result.activations}
        page.table(([name, (tally(result), FAINT)] for name, result in busy.items()), indent="  ")


def wait(
    board: BoardUrl,
    name: BoardName = "default",
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="Then give up, and exit 124.")
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Wait until the workers have dealt with all that is on a board."""

    async def job(opened: Board) -> dict[str, Any]:
        try:
            await opened.quiet(timeout)
            quiet = True
        except TimeoutError:
            quiet = False
        view, sources = opened.view(), opened.diagnose().sources
        reasons = (opened.why_not(source.name) for source in sources)
        return {
            "quiet": quiet,
            "position": view.position,
            "entries": view.count(Fact) - view.count(Presence),
            "present": [entry.value.name for entry in view.all(Presence)],
            "held": [one for one in reasons if one.reason not in _AT_EASE],
            "questions": questions(view),
        }

    found = Place(board, name).visit(job)
    if format is Format.JSON:
        print_json(found)
    else:
        _write_waited(found)
    raise typer.Exit(0 if found["quiet"] else _TIMED_OUT)


def _write_waited(found: dict[str, Any]) -> None:
    page = Page()
    state = ("quiet", f"{STRONG} {GOOD}") if found["quiet"] else ("busy", f"{STRONG} {WARNING}")
    asked = count(len(found["questions"]), "open question")
    page.say(state, f": {entries(found['entries'])} at position {found['position']}, {asked}.")
    for one in found["held"]:
        page.say(f"  {one.source} ({one.reason})", (f": {one.detail}", FAINT))
    if not found["quiet"] and not found["present"]:
        page.say(("No worker is serving this board. Start one with `moot worker`.", WARNING))
