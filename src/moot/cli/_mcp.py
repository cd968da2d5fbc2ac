"""`moot mcp`."""

import asyncio
import secrets
import socket
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from moot import BadInput, Board
from moot._extras import needs_extra
from moot.cli._boards import Place
from moot.cli._process import Shutdown, conduct
from moot.cli._serve import _listen
from moot.cli._shared import BoardName, BoardUrl
from moot.cli._text import Page

if TYPE_CHECKING:
    from moot.server import Credential

_NEVER = 1e9
"""On stdio the process is the assistant's heartbeat, however long it thinks between calls."""


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def _http(flag: str, metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Over HTTP", **settings)


def mcp(
    board: BoardUrl,
    name: BoardName = "default",
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help="The assistant's name. Over HTTP, repeat it."),
    ] = None,
    role: Annotated[str, typer.Option(help="It may also claim the tasks for this role.")] = "",
    budget: Annotated[
        int, typer.Option(min=1000, max=1_000_000, metavar="N", help="Tokens in a result, at most.")
    ] = 4000,
    port: Annotated[
        int | None, _http("--port", "N", "Serve HTTP, not stdio. 0 takes any.", min=0, max=65535)
    ] = None,
    host: Annotated[str, _http("--host", "ADDRESS", "Where to listen.")] = "127.0.0.1",
    tokens: Annotated[Path | None, _http("--tokens", "FILE", "As for `moot serve`.")] = None,
    hosts: Annotated[
        list[str] | None, _http("--allow-host", "NAME", "Another name of this server.")
    ] = None,
    timeout: Annotated[
        float, _http("--timeout", "S", "Free what a caller holds after this much silence.")
    ] = 600.0,
) -> None:
    """Give coding assistants a board, as MCP tools."""
    with needs_extra("mcp"):
        from moot.server import read_tokens
        from moot.server._mcp import Desk, http_app, serve_stdio

    if port is None:
        Place(board, name).must_last()
        if tokens or hosts or len(agents or ()) > 1:
            raise BadInput("Stdio serves one assistant. For several, or for tokens, add --port.")
    known = read_tokens(tokens) if tokens else {}
    names = agents or ([] if known else [f"assistant-{secrets.token_hex(3)}"])
    made = {secrets.token_urlsafe(24): _assistant(one) for one in dict.fromkeys(names)}

    async def main(shutdown: Shutdown) -> int:
        remote = port is not None
        patience = timeout if remote else _NEVER
        async with (
            Board(board, name) as opened,
            Desk(opened, budget=budget, role=role, timeout=patience, remote=remote) as desk,
        ):
            if port is None:
                await _until_stopped(serve_stdio(desk, *made.values()), shutdown)
            else:
                app = http_app(desk, known | made, [host, *(hosts or ())])
                with _listen(host, port) as listener:
                    await _serve_http(app, listener, made)
        return shutdown.exit_code

    raise typer.Exit(conduct(main, 0, Page(stderr=True)))


def _assistant(name: str) -> "Credential":
    from moot.server import Credential, Role

    try:
        return Credential(name, Role.AGENT, writes=("*",))
    except ValidationError as error:
        raise BadInput(f"--agent: {error.errors()[0]['msg']}.") from None


async def _until_stopped(serving: Any, shutdown: Shutdown) -> None:
    """A read of standard input cannot be cancelled, so leave the board without waiting for it."""
    tasks = [asyncio.create_task(serving), asyncio.create_task(shutdown.stop.wait())]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    for task in done:
        task.result()


async def _serve_http(app: Any, listener: socket.socket, made: "dict[str, Credential]") -> None:
    import uvicorn

    address, port = listener.getsockname()[:2]
    bound = ip_address(address)
    shown = "localhost" if bound.is_unspecified else f"[{bound}]" if bound.version == 6 else bound
    if not bound.is_loopback:
        print("moot: tokens will cross the network. Put a TLS proxy in front.", file=sys.stderr)
    print(f"Moot is serving MCP at http://{shown}:{port}/mcp", flush=True)
    for token, who in made.items():
        print(f"The token of {who.name}: {token}", flush=True)
    config = uvicorn.Config(
        app, ws="none", log_level="warning", server_header=False, timeout_graceful_shutdown=1
    )
    await uvicorn.Server(config).serve([listener])
