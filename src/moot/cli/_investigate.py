"""`moot investigate`."""

import gc
import os
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from moot import BadInput
from moot.cli._shared import BoardName, BoardUrl, format_for, write_report

_MEMORY = "memory://"
_COLLECTED_AT = 100_000
"""New objects. Imports and events make few cycles, and the default spends long seeking them."""


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"
    CSV = "csv"


def register(app: typer.Typer) -> None:
    app.command()(investigate)


def _detection(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Detection")


def _scope(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Narrowing the case")


def _reading(flag: str, metavar: str | None, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Reading the logs")


Many = list[str] | None
One = str | None


def investigate(
    paths: Annotated[
        Many, typer.Argument(metavar="PATH...", help="Logs, and folders or archives of them.")
    ] = None,
    example: Annotated[bool, typer.Option("--example", help="A small synthetic case.")] = False,
    board: BoardUrl = _MEMORY,
    name: BoardName = "default",
    format: Annotated[
        ReportFormat | None,
        typer.Option(
            case_sensitive=False,
            help="By default text, or the suffix of --output. Timesketch imports csv.",
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    model: Annotated[
        One, typer.Option(metavar="NAME", help="Add a narrative. The model is sent the chain.")
    ] = None,
    model_mode: Annotated[
        Literal["tool", "native", "prompted"] | None,
        typer.Option(help="How the model answers. Small ones need native."),
    ] = None,
    rules: Annotated[Many, _detection("--rules", "PATH", "Sigma rules, or a pack.")] = None,
    intel: Annotated[Many, _detection("--intel", "PATH", "STIX, MISP, CSV or a list.")] = None,
    inside: Annotated[Many, _detection("--inside", "NET", "A public network of yours.")] = None,
    changes: Annotated[Many, _detection("--set", "NAME=N", "Change a threshold.")] = None,
    since: Annotated[One, _scope("--since", "TIME", "Leave out earlier records.")] = None,
    until: Annotated[One, _scope("--until", "TIME", "Leave out later records.")] = None,
    hosts: Annotated[Many, _scope("--host", "NAME", "Leave out other hosts' records.")] = None,
    min_level: Annotated[
        Literal["informational", "low", "medium", "high", "critical"] | None,
        _scope("--min-level", "LEVEL", "List only findings from low, medium, high or critical up."),
    ] = None,
    allow: Annotated[
        Many, _scope("--allow", "ENTRY", "A harmless address, account:NAME or rule:NAME.")
    ] = None,
    disallow: Annotated[Many, _scope("--disallow", "ENTRY", "Take it off the allow-list.")] = None,
    zone: Annotated[One, _reading("--zone", "ZONE", "For times without one. Else UTC.")] = None,
    year: Annotated[int | None, _reading("--year", "YYYY", "For dates without one.")] = None,
    day_first: Annotated[
        bool | None, _reading("--day-first/--month-first", None, "How to read 03/04/2025.")
    ] = None,
    encoding: Annotated[One, _reading("--encoding", "NAME", "Such as cp1252.")] = None,
    proxies: Annotated[
        Many, _reading("--trusted-proxy", "NET", "Believe its X-Forwarded-For.")
    ] = None,
    log_formats: Annotated[One, _reading("--log-formats", "FILE", "Your own formats.")] = None,
) -> None:
    """Work logs into an attack chain: who came from where, and what is still in dispute."""
    gc.set_threshold(_COLLECTED_AT)
    from moot.apps.intrusion._command import Request, investigate, render

    format = format or format_for(output, ReportFormat)
    if output:
        _check_output(output, board, [*(paths or ()), *(intel or ())])
    settings = {"rules": rules, "inside": inside, "zone": zone, "year": year, "encoding": encoding}
    settings |= {"day_first": day_first, "trusted_proxies": proxies, "log_formats": log_formats}
    settings |= {"hosts": hosts, "min_level": min_level}
    given = {key: value for key, value in settings.items() if value is not None}
    request = Request(
        paths=paths or [],
        intel=intel or [],
        example=example,
        settings=given,
        thresholds=changes or [],
        since=since,
        until=until,
        allow=allow or [],
        disallow=disallow or [],
        model=model,
        model_mode=model_mode,
    )
    try:
        report = investigate(board, name, request)
    except KeyboardInterrupt:
        resume = "" if board == _MEMORY else " The same command carries on from here."
        print(f"moot: stopped.{resume}", file=sys.stderr, flush=True)
        os._exit(130)  # A thread in the middle of a large log would hold up an ordinary exit.
    data = render(report, format, _board_options(board, name), styled=output is None)
    if output is None:
        sys.stdout.buffer.write(data)
        return
    write_report(output, data)


def _check_output(output: Path, board: str, inputs: list[str]) -> None:
    name, target = repr(str(output)), output.resolve()
    if output.is_dir() or not output.parent.is_dir():
        raise BadInput(f"Cannot write {name}. Name a file in a folder that exists.")
    if target == Path(board.removeprefix("sqlite:///")).resolve():
        raise BadInput(f"{name} is the board. Write the report elsewhere.")
    among = any(target.is_relative_to(Path(path).resolve()) for path in inputs)
    if among and target.exists() and target.suffix.lower() != ".html":
        raise BadInput(f"{name} is one of the inputs. Write the report elsewhere.")


def _board_options(url: str, name: str) -> str | None:
    """Spell the board for the commands that the report suggests, never with a password."""
    if url.startswith(_MEMORY):
        return None
    shown = "URL" if "://" in url and not url.startswith("sqlite:") else shlex.quote(url)
    return f"--board {shown}" + (f" --name {shlex.quote(name)}" if name != "default" else "")
