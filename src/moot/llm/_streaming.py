"""Emitting a reply as it arrives."""

from collections.abc import AsyncIterable
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.messages import (
    AgentStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
    ToolCallPartDelta,
)
from pydantic_core import to_json

from moot import Turn


class Emitter:
    """Emits the pieces of a reply: its text, or the JSON of a structured output.

    Before another reply starts it emits None, since what came before is not the output. For a
    `guarded` agent it emits only the final output, so that nothing gets past the guardrails, unless
    a `draft` is wanted first.
    """

    def __init__(self, turn: Turn[Any], guarded: bool, draft: bool) -> None:
        self._turn, self._guarded, self._live = turn, guarded, draft or not guarded
        self._shown = False

    async def __call__(self, ctx: RunContext[Any], events: AsyncIterable[AgentStreamEvent]) -> None:
        """Handle the events of one reply."""
        outputs: set[int] = set()
        first = True
        async for event in events:
            if self._live and (piece := _piece(ctx, event, outputs)):
                if first and self._shown:
                    self._turn.emit(None)
                first, self._shown = False, True
                self._emit(piece)

    def finish(self, output: object) -> None:
        """Emit the run's output, if guardrails may have changed it."""
        if self._guarded:
            if self._shown:
                self._turn.emit(None)
            self._emit(output)

    def _emit(self, value: object) -> None:
        text = value if isinstance(value, str) else to_json(value, fallback=str).decode()
        self._turn.emit(text)


def _piece(ctx: RunContext[Any], event: AgentStreamEvent, outputs: set[int]) -> object:
    """`outputs` collects the indexes of the parts that call an output tool."""
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
        case PartStartEvent(part=ToolCallPart(tool_name=name, args=args), index=index):
            tool = ctx.tool_manager and ctx.tool_manager.get_tool_def(name)
            if tool and tool.kind == "output":
                outputs.add(index)
                return args
        case PartDeltaEvent(delta=ToolCallPartDelta(args_delta=args), index=index):
            return args if index in outputs else None
    return None
