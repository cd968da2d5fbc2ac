"""Waiting out a provider that takes a request and never answers.

The source's own timeout would park the trigger after three attempts. So a request gets a slightly
shorter one, whose failure is an outage. A model that is merely too slow looks the same, and may
charge for every request, so the waiting has an end.
"""

from dataclasses import replace
from typing import Any

from pydantic_ai.models import ModelRequestContext
from pydantic_ai.settings import ModelSettings

from moot import Turn
from moot.llm._failure import ModelFailure

_SHARE = 0.95
_MOST_TIMEOUTS = 20
"""With the default timeout and the backoff, about an hour."""


def with_deadline(request: ModelRequestContext, timeout: float | None) -> ModelRequestContext:
    """Bound a request by most of the source's timeout, unless its settings already bound it."""
    given: ModelSettings = {**(request.model.settings or {}), **(request.model_settings or {})}
    if not timeout or "request_timeout" in given:
        return request
    settings: ModelSettings = {
        **(request.model_settings or {}),
        "request_timeout": timeout * _SHARE,
    }
    return replace(request, model_settings=settings)


async def count(turn: Turn[Any], failure: ModelFailure) -> None:
    """Note a request that passed its deadline. After too many, the failure is not an outage."""
    times = (turn.kept("timeouts", returns=int) or 0) + 1
    await turn.keep("timeouts", times % _MOST_TIMEOUTS)
    failure.retryable = failure.transient = times < _MOST_TIMEOUTS
