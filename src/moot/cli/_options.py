"""Options that several commands take."""

import sys
from typing import Annotated, Any

import typer

from moot import BadInput, Eager
from moot.cli._shared import Format

_SCREENFUL = 40


def _in(panel: str, flag: str, help: str, **settings: Any) -> Any:
    return typer.Option(flag, help=help, rich_help_panel=panel, **settings)


def limit(flag: str, metavar: str, help: str) -> Any:
    return _in("Limits", flag, help, metavar=metavar, min=0)


def control(flag: str, help: str, **settings: Any) -> Any:
    return _in("Control", flag, help, **settings)


EntryId = Annotated[str, typer.Argument(metavar="ID", help="An entry's id, or its beginning.")]
SourceName = Annotated[str, typer.Argument(metavar="SOURCE", help="A source's name.")]
By = Annotated[str, typer.Option("--by", metavar="NAME", help="Who is acting, for the log.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would change, and stop.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
Latest = Annotated[
    int | None,
    typer.Option(
        "--limit", "-n", min=1, metavar="N", help="Only the last N. At a terminal, 40 unless told."
    ),
]
TeamSpec = Annotated[
    str,
    typer.Argument(
        metavar="MODULE:TEAM", help="A list of sources: pkg.module:TEAM or file.py:TEAM."
    ),
]
Deps = Annotated[
    str | None, typer.Option(metavar="NAME", help="An object in the module, for turn.deps.")
]
Keep = Annotated[
    int | None,
    control("--keep", "Archive inactive entries beyond about this many.", min=1, metavar="N"),
]
Concurrency = Annotated[
    int | None, control("--concurrency", "Activations at once. Else 8.", min=1, metavar="N")
]
Mode = Annotated[
    str | None,
    control("--mode", "optimistic, serial, disjoint or single_writer.", metavar="MODE"),
]
Grace = Annotated[
    float,
    control("--grace", "How long work may go on after a signal.", min=0, max=86400, metavar="S"),
]
MaxRounds = Annotated[int | None, limit("--rounds", "N", "Rounds, or steps in a causal chain.")]
MaxActivations = Annotated[int | None, limit("--activations", "N", "Activations of all sources.")]
MaxSeconds = Annotated[float | None, limit("--seconds", "S", "Time.")]
MaxTokens = Annotated[int | None, limit("--tokens", "N", "Tokens that sources report.")]
MaxUsd = Annotated[float | None, limit("--usd", "USD", "Money that sources report.")]


def build(kind: Any, **settings: object) -> Any:
    """Make a driver or limits from the flags that were given."""
    try:
        return kind(**{name: value for name, value in settings.items() if value is not None})
    except ValueError as error:
        raise BadInput(str(error)) from error


def eager(concurrency: int | None, mode: str | None) -> Eager:
    found: Eager = build(Eager, concurrency=concurrency, mode=mode and mode.replace("-", "_"))
    return found


def latest(limit: int | None, format: Format) -> int:
    """Say how many rows to show. A program that reads them gets all."""
    return limit or (_SCREENFUL if format is Format.TEXT and sys.stdout.isatty() else sys.maxsize)
