"""One run of a pydantic-ai agent on behalf of a turn: paced, metered, kept and checked."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic_ai import ModelRetry, RunContext, RunUsage
from pydantic_ai.capabilities import AbstractCapability, WrapModelRequestHandler
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestContext

from moot import Fact, Turn
from moot.llm._errors import named, redacted
from moot.llm._failure import Fault, ModelFailure
from moot.llm._lanes import lane_of
from moot.llm._projection import estimate_tokens
from moot.llm._transcript import Transcript


class Exchange(AbstractCapability[Any]):
    """Hooks into every request of the run, and into its output."""

    def __init__(
        self,
        turn: Turn[Any],
        transcript: Transcript,
        concurrency: int,
        accept: Callable[[Any], list[Fact]],
    ) -> None:
        super().__init__()
        self._turn, self._transcript = turn, transcript
        self._concurrency, self._accept = concurrency, accept
        self._tokens, self._usd = 0, 0.0
        self.model: Model | None = None
        self.facts: list[Fact] = []

    async def wrap_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        handler: WrapModelRequestHandler,
    ) -> ModelResponse:
        model = self.model = request_context.model
        if kept := self._transcript.replay():
            return kept
        sent, lane = list(request_context.messages), lane_of((model.base_url, model.model_name))
        async with lane.slot(self._concurrency):
            try:
                response = await handler(request_context)
            except asyncio.CancelledError:
                self._turn.spend(tokens=_estimate(sent))  # The provider may well charge for it.
                raise
            except Exception as error:
                failure = named(error, model)
                if failure and failure.fault is Fault.RATE_LIMITED:
                    lane.pause(failure.retry_after)
                elif failure and failure.fault is Fault.TIMEOUT:
                    self._turn.spend(tokens=_estimate(sent))
                raise
        self._spend(response.usage.total_tokens or _estimate([*sent, response]), _price(response))
        _check_ending(response, model)
        await self._transcript.add(sent, response)
        return response

    async def after_output_process(
        self, ctx: RunContext[Any], *, output_context: object, output: Any
    ) -> Any:
        try:
            self.facts = self._accept(output)
        except ValueError as error:
            raise ModelRetry(str(error)) from None
        return output

    def settle(self, usage: RunUsage) -> None:
        """Count what the run used out of sight of these hooks, as in an agent called by a tool."""
        usd = float(usage.cost or 0) - self._usd
        self._spend(max(usage.total_tokens - self._tokens, 0), usd if usd > 1e-9 else 0.0)

    def _spend(self, tokens: int, usd: float) -> None:
        if tokens or usd:
            self._tokens, self._usd = self._tokens + tokens, self._usd + usd
            self._turn.spend(tokens=tokens, usd=usd)


def _check_ending(response: ModelResponse, model: Model) -> None:
    """A reply that was cut short may still parse, and asking again would only pay again."""
    if response.finish_reason == "length":
        detail = "The reply was cut off. Raise max_tokens in the settings, or lower the context."
        raise ModelFailure(Fault.TRUNCATED, detail)
    if response.finish_reason == "content_filter":
        said = redacted(str((response.provider_details or {}).get("refusal", "")), model)
        raise ModelFailure(Fault.REFUSED, f"The model would not answer. {said[:300]}".strip())


def _price(response: ModelResponse) -> float:
    if response.usage.cost is not None:
        return float(response.usage.cost)
    if response.model_name:
        with suppress(LookupError, ValueError):
            return float(response.cost().total_price)
    return 0.0


def _estimate(messages: list[ModelMessage]) -> int:
    """Stands in for a count that the provider did not give, so that a budget still runs out."""
    parts = (part for message in messages for part in message.parts)
    texts = (getattr(part, "content", None) or getattr(part, "args", "") for part in parts)
    instructions = (getattr(message, "instructions", None) or "" for message in messages)
    return 1 + sum(map(estimate_tokens, map(str, texts))) + max(map(estimate_tokens, instructions))
