"""Tool calls that wait: for a person's approval or answer, or for a result that is posted."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    ToolApproved,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ToolCallPart

from moot import Question
from moot.llm._arguments import Arguments
from moot.llm._projection import quoted
from moot.llm._tool_records import jsonable
from moot.llm._tool_turn import Waiting, current
from moot.llm._tools import ToolCalls


class Approvals(AbstractCapability[Any]):
    """Resolves the deferred calls that the agent's own handlers leave, or stops the run for them.

    The source is called again when an answer comes. It then replays the reply that asked for the
    call, posts the same question, and finds the answer.
    """

    def __init__(self, tools: ToolCalls, to: Sequence[str], quorum: int) -> None:
        super().__init__()
        self._tools, self._to, self._quorum = tools, tuple(to), quorum

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def after_tool_execute(self, ctx: RunContext[Any], *, result: Any, **_: Any) -> Any:
        """Being innermost, this hears of a result before the agent's own hooks can reject it."""
        if turn := current.get(None):  # A deferred call's result comes with none.
            turn.returned = True
        return result

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults:
        results, waiting = DeferredToolResults(), False
        for call in (*requests.approvals, *requests.calls):
            key = call.tool_call_id
            validated, kind = requests.validated_args[key], requests.kind(key)
            id, metadata = self._tools.defer(call, validated), requests.metadata.get(key)
            arguments = await self._arguments(ctx, id, call, validated)
            try:
                if kind == "approval":
                    results.approvals[key] = await self._approval(id, call, arguments, metadata)
                else:
                    deferral = {"kind": kind, "metadata": metadata}
                    results.calls[key] = await self._result(id, call, arguments.shown, deferral)
            except Waiting:
                waiting = True
        if waiting:
            raise Waiting
        return results

    async def _result(self, id: str, call: ToolCallPart, arguments: Any, deferral: Any) -> Any:
        outcome = await self._tools.outside(id, call, arguments, deferral)
        return outcome if isinstance(outcome, Exception) else ToolReturn(outcome)

    async def _arguments(
        self, ctx: RunContext[Any], id: str, call: ToolCallPart, validated: dict[str, Any]
    ) -> Arguments:
        tool = ctx.tool_manager and ctx.tool_manager.get_tool_def(call.tool_name)
        first = await self._tools.first_arguments(id, validated)
        schema = tool.parameters_json_schema if tool else {}
        return Arguments.of(schema, call.args_as_dict(), first, validated)

    def _question(self, id: str, tool: str, arguments: Arguments, metadata: Any) -> Question:
        again = "" if id.endswith("-1") else f" again (call {id.rpartition('-')[2]})"
        text = f"Run {tool}{again} with {quoted(arguments.shown)}?"
        return Question(
            text=f"{text} {quoted(jsonable(metadata))}" if metadata else text,
            options=("yes", "no"),
            to=self._to,
            quorum=self._quorum,
            form=arguments.form(),
        )

    async def _approval(
        self, id: str, call: ToolCallPart, arguments: Arguments, metadata: Any
    ) -> ToolApproved | ToolDenied:
        answer = await self._tools.ask(id, self._question(id, call.tool_name, arguments, metadata))
        if answer["choice"] != "yes":
            note = f" Their note: {quoted(answer['note'])}" if answer["note"] else ""
            return ToolDenied(f"A person declined this call, and it was not made.{note}")
        edits = arguments.edits(answer["values"] or {})
        given = arguments.given | edits
        if edits:
            self._tools.edited[id] = quoted(given)
        return ToolApproved(override_args=None if given == call.args_as_dict() else given)
