"""Durable tool calls: each is committed when it ends, and not run again for that trigger.

A call is identified by its tool, its validated arguments, and how many equal calls came before it.
The ids that a provider gives are no use, since they change when the model is asked again.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from pydantic_ai import ApprovalRequired, ModelRetry, RunContext, ToolDefinition, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_core import to_jsonable_python

from moot import Turn
from moot.llm import _kept, _tool_turn
from moot.llm._failure import Fault, ModelFailure
from moot.llm._projection import quoted
from moot.llm._tool_turn import ToolTurn, ask_again, has_changed, write_again

MAX_RESULT = 20_000_000
"""Characters of JSON."""

_QUOTED_RESULT = 1000
_DONE = (
    "An earlier try at this made the tool calls below. Their effects stand, so do not cause them "
    "again. Calling one with the same arguments returns its result and does nothing."
)
_CHANGED = "This call was not run again. What it read from the board has changed, and is now: "

Record = dict[str, Any]


class ToolCalls(AbstractCapability[Any]):
    """The tool calls of one trigger, over all its tries."""

    def __init__(self, turn: Turn[Any], repeatable: Collection[str]) -> None:
        super().__init__()
        self._turn, self._repeatable = turn, repeatable
        self._finished: dict[str, Record] = {}
        self._stored = 0
        self._deferred: dict[str, str] = {}
        self._running: set[asyncio.Future[None]] = set()
        self._storing = asyncio.Lock()
        self._error: Exception | None = None
        self.counts: Counter[str] = Counter()
        """How often the conversation has made each distinct call."""
        self.changes: dict[str, str] = {}
        """For each call whose reads have changed, their present answers."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    def load(self) -> None:
        """Find the calls of earlier tries, and repeat their reads and writes on this turn."""
        turn, ids = self._turn, dict[str, str]()
        records = _kept.read_series(turn, "tool call")
        self._stored = len(records)
        for call, record in {record["call"]: record for record in records}.items():
            if changed := [read for read in record["reads"] if has_changed(turn, read)]:
                self.changes[call] = quoted([ask_again(turn, read) for read in changed])
                if record["tool"] in self._repeatable:
                    continue
                self._check_writes(record, {read["type"] for read in changed})
            for write in record["writes"]:
                write_again(turn, write, ids)
            self._finished[call] = record
            if record["outcome"] == "unstorable":
                _replay(record)

    def _check_writes(self, record: Record, changed: set[str | None]) -> None:
        """A version that was worked out from an old one must not replace a newer one."""
        types = self._turn.types()
        for name in filter(None, (write.get("type") for write in record["writes"])):
            if types[name].key is not None and not changed.isdisjoint([name, *types[name].bases]):
                raise ModelFailure(
                    Fault.TOOL_RESULT,
                    f"The tool {record['tool']} updated a {name} that has changed since. Put its "
                    "effects in current_turn().once, and name it in repeatable= to run it again.",
                )

    def summary(self) -> str:
        """Tell a model that starts afresh what has been done, since it may word a call anew."""
        lines = [
            f"{quoted(record['tool'])} {record['arguments']} gave {record['shown']}"
            + (f" {_CHANGED}{self.changes[call]}" if call in self.changes else "")
            for call, record in self._finished.items()
            if record["outcome"] == "returned"
        ]
        return "\n".join(["", _DONE, *lines]) if lines else ""

    def next_step(self) -> None:
        """Forget the provider's ids, which some use again in their next reply."""
        self._deferred.clear()

    def _identify(self, call: ToolCallPart, arguments: object) -> str:
        if known := self._deferred.get(call.tool_call_id):
            return known
        same = _kept.digest([call.tool_name, arguments])
        self.counts[same] += 1
        return f"{same}-{self.counts[same]}"

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        arguments = to_jsonable_python(args, serialize_unknown=True, bytes_mode="base64")
        id = self._identify(call, arguments)
        if record := self._finished.get(id):
            return _replay(record, self.changes.get(id))
        if self._error:
            await asyncio.Event().wait()  # The run is about to end with that error.
        if self._turn.cancelled:
            raise asyncio.CancelledError
        self._running.add(running := asyncio.get_running_loop().create_future())
        try:
            try:
                record = await self._run(id, call, arguments, lambda: handler(args))
            finally:
                self._running.remove(running)
                running.set_result(None)
            return _replay(record)
        except (ApprovalRequired, ModelRetry, ToolFailed):
            raise
        except Exception as error:
            # An error cancels the calls beside it, and their effects would go unrecorded.
            self._error = error
            if self._running:
                await asyncio.wait(self._running)
            raise

    async def _run(
        self, id: str, call: ToolCallPart, arguments: object, run: Callable[[], Awaitable[Any]]
    ) -> Record:
        turn = ToolTurn(self._turn, id)
        token = _tool_turn.current.set(turn)
        try:
            outcome = _packed(await run())
        except ModelRetry as retry:
            outcome = {"outcome": "retry", "message": retry.message}
        except ToolRetryError as retry:
            outcome = {"outcome": "retry", "message": str(retry.tool_retry.content)}
        except (ToolFailed, ToolFailedError) as failure:
            outcome = {"outcome": "failed", "message": str(failure)}
        except ApprovalRequired:
            self._deferred[call.tool_call_id] = id
            raise
        finally:
            _tool_turn.current.reset(token)
        record = {"call": id, "tool": call.tool_name, "arguments": quoted(arguments), **outcome}
        return await self._store({**record, "reads": turn.reads, "writes": turn.writes})

    async def _store(self, record: Record) -> Record:
        async with self._storing:  # In order, so that a crash leaves no gap in the numbers.
            await _kept.write(self._turn, f"tool call {self._stored}", record)
            self._stored += 1
        self._finished[record["call"]] = record
        return record


def _packed(result: Any) -> Record:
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


def _replay(record: Record, changes: str | None = None) -> ToolReturn[Any]:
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
    parts: Any = ModelMessagesTypeAdapter.validate_json(record["parts"])[0].parts
    content = parts[1].content if parts[1:] else None
    if changes:
        content = [*([content] if isinstance(content, str) else content or ()), _CHANGED + changes]
    return ToolReturn(
        parts[0].content, content=content, metadata=parts[0].metadata, tools=record["tools"]
    )
