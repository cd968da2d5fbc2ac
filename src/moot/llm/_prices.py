"""What a reply costs."""

from contextlib import suppress
from typing import Any

from pydantic_ai import ModelResponse, RequestUsage

Price = tuple[float, float]
"""Dollars for a million tokens of input, and of output."""


def cost(response: ModelResponse, price: Price | None, usage: RequestUsage) -> float | None:
    """Return dollars, or None if no price is known. `usage` may be an estimate."""
    if price:
        return (usage.input_tokens * price[0] + usage.output_tokens * price[1]) / 1e6
    if response.usage.cost is not None:
        return float(response.usage.cost)
    priced = ModelResponse(
        [],
        usage=usage,
        model_name=response.model_name,
        timestamp=response.timestamp,
        provider_name=response.provider_name,
        provider_url=response.provider_url,
        provider_details=response.provider_details,
        pricing_provider=response.pricing_provider,
    )
    with suppress(LookupError, ValueError):
        return float(priced.cost().total_price)
    return None


def unpriced(model: Any) -> list[str]:
    """Name those of a model and its fallbacks whose price is not known."""
    if fallbacks := getattr(model, "models", None):
        return [name for one in fallbacks for name in unpriced(one)]
    if model is None or isinstance(model, str):
        provider, _, name = (model or "").partition(":")
        provider = provider.removeprefix("gateway/")
        providers, url = [provider, provider.partition("-")[0]], None
    else:
        providers, name, url = [model.system], model.model_name, model.base_url
    for provider in providers:
        reply = ModelResponse([], model_name=name, provider_name=provider, provider_url=url)
        if cost(reply, None, RequestUsage(input_tokens=1)) is not None:
            return []
    return [name or str(model)]
