"""The `moot` command."""

import asyncio
import io
import os
import re
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from moot import MootError
from moot._extras import MissingExtra
from moot._sync.portal import needs_selector_loop
from moot._terminal import printable

__all__ = ["main"]

# Each module has `register(app)`, and imports its extras only inside its commands.
_MODULES: tuple[str, ...] = (
    "_ask",
    "_catalog",
    "_diff",
    "_doctor",
    "_humans",
    "_investigate",
    "_keeping",
    "_log",
    "_mcp",
    "_post",
    "_review",
    "_revise",
    "_run",
    "_serve",
    "_show",
    "_sparql",
    "_status",
    "_why",
    "_worker",
)

# The order of `moot --help`.
_PANELS = {
    "Run a team": ("run", "worker", "post", "wait", "ask"),
    "Look and explain": ("show", "log", "diff", "why", "why-not", "doctor", "status", "sparql"),
    "Step in": ("questions", "answer", "decide", "retract", "restore", "rollback", "redo", "retry"),
    "Keep boards": ("boards", "fork", "export", "import", "archive", "compact", "drop"),
    "Serve a board": ("serve", "mcp"),
    "Applications": ("investigate", "review"),
}
_PANEL_OF = {name: panel for panel, names in _PANELS.items() for name in names}

# A URL or a connection string, typed where something else belongs, comes back in a message.
_PASSWORD = re.compile(r"(?<=[a-z]:/)/?+[^\s/]{0,200}:\S{1,500}(?=@)|(?<=password=)[^\s&'\"]+")


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=lambda name: [*_PANEL_OF, name].index(name))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        command: Any = super().get_command(ctx, cmd_name)
        if cmd_name in _PANEL_OF and command:
            command.rich_help_panel = _PANEL_OF[cmd_name]
        return command

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(usage := vars(error).get("message"), str):
                vars(error)["message"] = _safe(usage)
            raise


def _safe(message: object) -> str:
    return printable(_PASSWORD.sub(_masked, str(message)), lines=True)


def _masked(found: re.Match[str]) -> str:
    """Leave alone the form that a message gives as an example."""
    return found[0] if found[0] == "/user:password" else "/" * found[0].startswith("/") + "***"


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"moot {version('moot')}")
        raise typer.Exit


def _moot(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Independent agents on a shared, typed, durable board."""


def _application(command: str = "") -> typer.Typer:
    """A command that has a module of its name starts sooner without the others."""
    app = typer.Typer(
        cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_moot)
    alone = command in _PANEL_OF and f"_{command}" in _MODULES
    for name in [f"_{command}"] if alone else _MODULES:
        import_module(f"moot.cli.{name}").register(app)
    return app


def main() -> None:
    """Exit 0 when the job ran, whatever it found, and 2 on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.platform == "win32" and needs_selector_loop(*sys.argv, os.getenv("MOOT_BOARD")):
        asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    try:
        _application(*sys.argv[1:2])(prog_name="moot")
    except (MootError, MissingExtra) as error:
        print(f"moot: {_safe(error)}", file=sys.stderr)
        sys.exit(2)
