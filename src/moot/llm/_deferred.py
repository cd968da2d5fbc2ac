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
from moot.llm._projection import quoted
from moot.llm._tool_turn import Waiting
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

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults:
        results, waiting = DeferredToolResults(), False
        for call in (*requests.approvals, *requests.calls):
            key = call.tool_call_id
            arguments, kind = requests.validated_args[key], requests.kind(key)
            id = self._tools.defer(call, arguments)
            try:
                if kind == "approval":
                    question = self._question(ctx, call, arguments, id, requests.metadata.get(key))
                    results.approvals[key] = await self._approval(id, call, question)
                else:
                    deferral = {"kind": kind, "metadata": requests.metadata.get(key)}
                    results.calls[key] = await self._result(id, call, arguments, deferral)
            except Waiting:
                waiting = True
        if waiting:
            raise Waiting
        return results

    async def _result(self, id: str, call: ToolCallPart, arguments: Any, deferral: Any) -> Any:
        outcome = await self._tools.outside(id, call, arguments, deferral)
        return outcome if isinstance(outcome, Exception) else ToolReturn(outcome)

    def _question(
        self, ctx: RunContext[Any], call: ToolCallPart, arguments: Any, id: str, metadata: Any
    ) -> Question:
        again = "" if id.endswith("-1") else f" again (call {id.rpartition('-')[2]})"
        text = f"Run {call.tool_name}{again} with {quoted(arguments)}?"
        tool = ctx.tool_manager and ctx.tool_manager.get_tool_def(call.tool_name)
        return Question(
            text=f"{text} {quoted(metadata)}" if metadata else text,
            options=("yes", "no"),
            to=self._to,
            quorum=self._quorum,
            form=_form(tool.parameters_json_schema, arguments) if tool and arguments else None,
        )

    async def _approval(
        self, id: str, call: ToolCallPart, question: Question
    ) -> ToolApproved | ToolDenied:
        answer = await self._tools.ask(id, question)
        if answer["choice"] != "yes":
            note = f" Their note: {quoted(answer['note'])}" if answer["note"] else ""
            return ToolDenied(f"A person declined this call, and it was not made.{note}")
        # A form may send back what it showed, defaults included.
        shown, values = question.form and question.form["properties"], answer["values"] or {}
        if all(
            name in shown and shown[name].get("default", ...) == values[name] for name in values
        ):
            return ToolApproved()
        edited = {**call.args_as_dict(), **values}
        self._tools.edited[id] = quoted(edited)
        return ToolApproved(override_args=edited)


def _form(schema: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Make the tool's schema a form in which every argument may be edited, and none has to be."""
    fields = {
        name: {**field, "default": arguments[name]} if name in arguments else field
        for name, field in schema.get("properties", {}).items()
    }
    return {"additionalProperties": False, **schema, "properties": fields, "required": []}
