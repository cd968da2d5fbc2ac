"""The requests of one agent run: limited, metered, checked and kept."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import ModelRetry, RequestUsage, RunContext, RunUsage
from pydantic_ai.capabilities import (
    AbstractCapability,
    CapabilityOrdering,
    WrapModelRequestHandler,
)
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestContext

from moot import Turn
from moot.llm._errors import redacted, unanswered
from moot.llm._failure import PAUSE, Fault, ModelFailure
from moot.llm._guardrails import without_calls
from moot.llm._hangs import with_deadline
from moot.llm._kept import digest
from moot.llm._prices import Price, cost
from moot.llm._projection import estimate_tokens
from moot.llm._slots import Slots, slots_of
from moot.llm._tools import ToolCalls
from moot.llm._transcript import Transcript


class PromptChanged(Exception):
    """The kept conversation was finished under other instructions, tools or output types."""


class KeptOutput(Exception):
    """The kept conversation ended in an output that was stored in place of its reply."""


@dataclass(frozen=True, slots=True)
class Options:
    concurrency: int
    price: Price | None
    timeout: float | None
    """The source's."""
    guarded: bool
    """The agent has guardrails, which may mask or reject a reply."""
    system: list[str]
    """Its system prompts, which a request with a history does not build again."""


class Requests(AbstractCapability[Any]):
    """Hooks into every request of the run, and into its output.

    The log must not hold what a guardrail masks or rejects. So for an agent with guardrails it
    gets the run's output in place of the final reply, and no earlier attempt at an output.
    """

    def __init__(
        self,
        turn: Turn[Any],
        transcript: Transcript,
        tools: ToolCalls,
        options: Options,
        check: Callable[[Any], object],
    ) -> None:
        super().__init__()
        self._turn, self._transcript, self._tools = turn, transcript, tools
        self._options, self._check = options, check
        self._tokens, self._usd = 0, 0.0
        self._held: tuple[list[ModelMessage], ModelResponse, dict[str, Any]] | None = None
        self._unanswered: ModelRequestContext | None = None
        self.model: Model | None = None
        self.failure: ModelFailure | None = None
        """Why the last request got no reply."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    async def wrap_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        handler: WrapModelRequestHandler,
    ) -> ModelResponse:
        model = self.model = request_context.model
        setup, last = self._setup(request_context), self._transcript.last
        self._tools.next_step()
        if kept := self._transcript.replay():
            if last.get("final") and last["setup"] != setup:
                raise PromptChanged
            if "output" in last:
                raise KeptOutput
            return kept
        sent = list(request_context.messages)
        response = await self._send(request_context, handler)
        self._pay(sent, response)
        _check_ending(response, model, streamed=request_context.streaming)
        outputs = {tool.name for tool in request_context.model_request_parameters.output_tools}
        final = all(call.tool_name in outputs for call in response.tool_calls)
        details = {"final": final, "setup": setup, "counts": dict(self._tools.counts)}
        if not self._options.guarded:
            await self._transcript.add(sent, response, details)
            return response
        # If a reply is still held, it was rejected: store this one as the answer to its request.
        asked, self._held = self._held[0] if self._held else sent, None
        *asked, reply = without_calls([*asked, response], outputs)
        if final:
            self._held = (asked, replace(reply, parts=[]), details)
        else:
            await self._transcript.add(asked, reply, details)
        return response

    async def _send(
        self, request: ModelRequestContext, handler: WrapModelRequestHandler
    ) -> ModelResponse:
        async with _slots_of(request.model).take(self._options.concurrency, self._turn):
            if self._turn.cancelled:
                raise asyncio.CancelledError
            self._unanswered, self.failure = request, None
            try:
                response = await handler(with_deadline(request, self._options.timeout))
            except Exception as error:
                self.failed(error)
                raise
        self._unanswered = None
        return response

    def failed(self, error: BaseException) -> None:
        """Account for a request that got no whole reply. A stream's error comes from the run."""
        request, self._unanswered = self._unanswered, None
        if request is None:
            return
        model = request.model
        failure = unanswered(error, model) if isinstance(error, Exception) else None
        self.failure = failure
        if failure and failure.fault is Fault.RATE_LIMITED:
            _slots_of(model).pause(failure.retry_after)
        begun = getattr(error, "in_stream", False) or getattr(error, "phase", None) == "read"
        if (
            begun
            or isinstance(error, asyncio.CancelledError)
            or (failure and failure.fault is Fault.TIMEOUT)
        ):
            # The provider may well charge for it.
            nothing = ModelResponse(
                [],
                model_name=model.model_name,
                provider_name=model.system,
                provider_url=model.base_url,
            )
            self._pay(request.messages, nothing)

    def _setup(self, request: ModelRequestContext) -> str:
        """Digest what the model is told, apart from the messages."""
        given = request.model_request_parameters
        tools = [
            (tool.name, tool.description, tool.parameters_json_schema)
            for tool in (*given.function_tools, *given.output_tools)
        ]
        instructions = [part.content for part in given.instruction_parts or ()]
        schema = given.output_object and given.output_object.json_schema
        return digest([request.model.model_name, self._options.system, instructions, tools, schema])

    async def after_output_process(
        self, ctx: RunContext[Any], *, output_context: object, output: Any
    ) -> Any:
        try:
            self._check(output)
        except ValueError as error:
            raise ModelRetry(str(error)) from None
        except Exception:
            if not self._options.guarded:  # Otherwise it is raised again once the output is kept.
                raise
        return output

    async def keep_output(self, packed: Callable[[], Any]) -> None:
        """Commit the output in place of the reply that is held back, if it can be stored."""
        if self._held:
            sent, response, details = self._held
            try:
                output = packed()
            except TypeError:
                return
            await self._transcript.add(sent, response, {**details, "output": output})

    def settle(self, usage: RunUsage) -> None:
        """Count what the run used out of sight of these hooks, as in an agent called by a tool."""
        usd = 0.0 if self._options.price else float(usage.cost or 0) - self._usd
        self._spend(max(usage.total_tokens - self._tokens, 0), usd if usd > 1e-9 else 0.0)

    def _pay(self, sent: list[ModelMessage], response: ModelResponse) -> None:
        usage = response.usage
        if not usage.total_tokens:
            usage = RequestUsage(input_tokens=_estimate(sent), output_tokens=_estimate([response]))
        self._spend(usage.total_tokens, cost(response, self._options.price, usage) or 0.0)

    def _spend(self, tokens: int, usd: float) -> None:
        if tokens or usd:
            self._tokens, self._usd = self._tokens + tokens, self._usd + usd
            self._turn.spend(tokens=tokens, usd=usd)


def _slots_of(model: Model) -> Slots:
    return slots_of((model.base_url, model.model_name))


def _check_ending(response: ModelResponse, model: Model, *, streamed: bool) -> None:
    """A reply that was cut short may still parse."""
    if response.finish_reason == "length":
        detail = "The reply was cut off. Raise max_tokens in the settings, or lower the context."
        raise ModelFailure(Fault.TRUNCATED, detail)
    if response.finish_reason == "content_filter":
        said = redacted(str((response.provider_details or {}).get("refusal", "")), model)
        raise ModelFailure(Fault.REFUSED, f"The model would not answer. {said[:300]}".strip())
    # pydantic-ai takes an HTTP stream that just stops for one that is complete.
    closed = response.usage.total_tokens or "finish_reason" in (response.provider_details or {})
    cut = streamed and response.provider_url and not closed
    if cut or response.finish_reason == "error" or response.state in ("incomplete", "interrupted"):
        raise ModelFailure(Fault.UNAVAILABLE, "The provider broke its reply off.", PAUSE)


def _estimate(messages: list[ModelMessage]) -> int:
    """Stands in for a count that the provider did not give, so that a budget still runs out."""
    parts = (part for message in messages for part in message.parts)
    texts = (getattr(part, "content", None) or getattr(part, "args", "") for part in parts)
    instructions = (getattr(message, "instructions", None) or "" for message in messages)
    return 1 + sum(map(estimate_tokens, map(str, texts))) + max(map(estimate_tokens, instructions))
