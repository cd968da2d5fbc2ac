"""What is common to declaring any source that may call a model."""

import math
from dataclasses import replace
from typing import Any

from moot import Budget, Fact
from moot.types import Trigger

DEFAULT_TOKENS = 1_000_000

Watch = type[Fact] | Trigger


def listed(things: Any) -> list[Any]:
    return list(things) if isinstance(things, list | tuple) else [things]


def check_price(price: Any) -> None:
    pair = isinstance(price, tuple | list) and len(price) == 2
    if price is not None and not (
        pair and all(isinstance(one, int | float) and 0 <= one < math.inf for one in price)
    ):
        raise ValueError(f"price is (input, output) in dollars a million tokens, not {price!r}.")


def finite(budget: Budget | None) -> Budget:
    """Bound what follows from each input, unless the budget bounds tokens or activations."""
    budget = budget or Budget()
    if not isinstance(budget, Budget) or budget.tokens_per_input is not None:
        return budget
    for_good = budget.seconds is None and (budget.tokens, budget.activations) != (None, None)
    return budget if for_good else replace(budget, tokens_per_input=DEFAULT_TOKENS)
