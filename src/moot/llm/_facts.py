"""The facts by which a tool call is carried out away from its agent."""

from typing import Any

from pydantic import JsonValue

from moot import Fact


class ToolRequest(Fact, name="moot.ToolRequest"):
    """A call that an agent's tool deferred. The agent waits for a `ToolResult`."""

    call: str
    tool: str
    arguments: dict[str, Any]
    metadata: dict[str, Any] | None = None
    """What the tool passed to `CallDeferred`."""


class ToolResult(Fact, key="call", name="moot.ToolResult"):
    """The outcome of the `ToolRequest` with the same `call`."""

    call: str
    value: JsonValue = None
    error: str | None = None
    """If set, the model is told that the call failed."""
