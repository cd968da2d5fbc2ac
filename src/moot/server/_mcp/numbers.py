"""Getting a posted value past the SDK with its numbers exact.

The SDK reads every JSON fraction as a float. So before it sees a call of `post`, the `value` is
turned into a string that holds its JSON, and `restored` parses that.
"""

import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
from msgspec import MsgspecError, Raw, json
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moot._wire.facts import parse

_fields = json.Decoder(dict[str, Raw]).decode


def protected(message: bytes) -> bytes:
    """Quote the value in a JSON-RPC call of `post`, and return any other message unchanged."""
    with suppress(MsgspecError, KeyError, ValueError, RecursionError):
        call = _fields(message)
        params = _fields(call["params"])
        arguments = _fields(params["arguments"])
        value = bytes(arguments["value"])
        if json.decode(params["name"]) == "post" and value.startswith(b"{"):
            quoted = {**arguments, "value": value.decode()}
            return json.encode({**call, "params": {**params, "arguments": quoted}})
    return message


def restored(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Undo `protected`."""
    if tool == "post" and isinstance(value := arguments.get("value"), str):
        return arguments | {"value": parse(value)}
    return arguments


async def standard_input() -> AsyncIterator[str]:
    """Yield the messages on standard input, protected."""
    # Not sys.stdin itself: a read that is still blocked would hold its lock when Python exits.
    async with await anyio.open_file(sys.stdin.fileno(), "rb", closefd=False) as lines:
        async for line in lines:
            yield protected(line).decode(errors="replace")


def protecting(app: ASGIApp) -> ASGIApp:
    """Protect each request's body, which the guard passes on in one piece."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def receiving() -> Message:
            message = await receive()
            return {**message, "body": protected(message["body"])} if "body" in message else message

        await app(scope, receiving, send)

    return serve
