"""How a tool call ended, as JSON, and ending that way again."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import (
    CallDeferred,
    ModelRetry,
    ToolReturn,
)
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_core import to_jsonable_python

from moot.llm._failure import Fault, ModelFailure
from moot.llm._projection import quoted
from moot.llm._tool_turn import ToolTurn

MAX_RESULT = 20_000_000
"""Characters of JSON."""

_QUOTED_RESULT = 1000
CHANGED = "This call was not run again. What it read from the board has changed, and is now: "
_EDITED = "The person who approved this call changed its arguments to "

Record = dict[str, Any]


def jsonable(value: Any) -> Any:
    return to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64")


def describe(id: str, call: ToolCallPart, arguments: object, turn: ToolTurn) -> Record:
    named = {"call": id, "tool": call.tool_name, "arguments": quoted(arguments)}
    return {**named, "reads": turn.reads, "writes": turn.writes}


async def outcome_of(run: Callable[[], Awaitable[Any]], turn: ToolTurn) -> Record:
    try:
        return packed(await run())
    except ModelRetry as retry:
        return {"outcome": "retry", "message": _encodable(retry.message)}
    except ToolRetryError as retry:
        return {"outcome": "retry", "message": _encodable(retry.tool_retry.content)}
    except (ToolFailed, ToolFailedError) as failure:
        return {"outcome": "failed", "message": _encodable(failure)}
    except CallDeferred as later:
        return {"outcome": "deferred", "kind": later.kind, "metadata": jsonable(later.metadata)}
    except Exception as error:
        if not turn.returned:
            raise
        return {"outcome": "rejected", "message": _encodable(repr(error)[:300])}


def _encodable(message: object) -> str:
    return str(message).encode(errors="backslashreplace").decode()


def packed(result: Any) -> Record:
    """Store a result as the message parts that it becomes, which can hold images and files."""
    whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
    returned = ToolReturnPart("", whole.return_value, "", metadata=whole.metadata)
    content = [] if whole.content is None else [UserPromptPart(whole.content)]
    try:
        text = ModelMessagesTypeAdapter.dump_json([ModelRequest([returned, *content])]).decode()
        ModelMessagesTypeAdapter.validate_json(text)
    except (ValueError, TypeError) as error:
        return {"outcome": "unstorable", "message": ascii(str(error)[:300])}
    if len(text) > MAX_RESULT:
        return {"outcome": "unstorable", "message": f"It is over {MAX_RESULT // 10**6} MB."}
    shown = quoted(json.loads(text)[0]["parts"][0]["content"])
    shown = shown if len(shown) <= _QUOTED_RESULT else "a long result"
    return {"outcome": "returned", "parts": text, "tools": whole.tools, "shown": shown}


def replay(record: Record, changes: str | None = None) -> ToolReturn[Any]:
    """End as the call did. The first try goes through here too, so that all tries see the same."""
    match record["outcome"]:
        case "retry":
            raise ModelRetry(record["message"])
        case "failed":
            raise ToolFailed(record["message"])
        case "unstorable":
            raise ModelFailure(
                Fault.TOOL_RESULT,
                f"The tool {record['tool']} ran, but its result cannot be stored. It is not run "
                f"again for this trigger. Have it return JSON data or a model. {record['message']}",
            )
        case "rejected":
            raise ModelFailure(
                Fault.TOOL_RESULT,
                f"The tool {record['tool']} ran, but a hook of the agent failed on its result. It "
                f"is not run again for this trigger. {record['message']}",
            )
    parts: Any = ModelMessagesTypeAdapter.validate_json(record["parts"])[0].parts
    content = parts[1].content if parts[1:] else None
    for lead, note in ((_EDITED, record.get("edited")), (CHANGED, changes)):
        if note:
            content = [*([content] if isinstance(content, str) else content or ()), lead + note]
    return ToolReturn(
        parts[0].content, content=content, metadata=parts[0].metadata, tools=record["tools"]
    )
