"""What the commands have in common: options, output, and exit codes."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from pydantic_core import to_jsonable_python

from moot import BadInput

if TYPE_CHECKING:
    from rich.console import Console

E = TypeVar("E", bound=StrEnum)

_DOCUMENTS = ("csv", "doc", "docx", "pdf", "xls", "xlsx")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


BoardUrl = Annotated[
    str,
    typer.Option(
        "--board", envvar="MOOT_BOARD", metavar="URL", help="A SQLite file, or a store's URL."
    ),
]
BoardName = Annotated[str, typer.Option("--name", help="The board's name within the store.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]


def console(*, stderr: bool = False) -> "Console":
    """Return a console on which a plain string is never read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def format_for(output: Path | None, formats: type[E]) -> E:
    """Go by a file's suffix. Under one that no program would try to open, write text."""
    suffix = output.suffix.lower()[1:] if output else ""
    suffix = "html" if suffix == "htm" else suffix
    if suffix in list(formats):
        return formats(suffix)
    if suffix in _DOCUMENTS:
        raise BadInput(f"This report does not come as .{suffix}, but as {', '.join(formats)}.")
    return formats("text")


def write_report(output: Path, data: bytes) -> None:
    """A new file is for its owner alone. One that exists keeps its mode."""
    try:
        if not output.exists():
            output.touch(0o600)
        output.write_bytes(data)
    except OSError as error:
        raise BadInput(f"Cannot write {str(output)!r}: {error.strerror}.") from error


def print_json(value: Any) -> None:
    """Write to standard output as ASCII, so that no locale and no terminal can change it."""
    json.dump(value, sys.stdout, indent=2, default=to_jsonable_python)
    sys.stdout.write("\n")
