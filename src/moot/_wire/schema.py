"""Checking a value against a schema that a board holds, where its class is not at hand."""

from collections.abc import Callable
from datetime import time, timedelta
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from moot._extras import needs_extra

# Python writes times without a zone and durations with fractions, which RFC 3339 does not.
_LENIENT = {"time": time, "duration": timedelta}


@lru_cache(256)
def validator_of(schema: str) -> Any:
    """Take a schema as JSON text. One that cannot be used is a ValueError."""
    with needs_extra("schema"):
        from jsonschema_rs import Draft202012Validator

    formats = {name: _reads_as(kind) for name, kind in _LENIENT.items()}
    return Draft202012Validator(
        schema, formats=formats, validate_formats=True, retriever=_fetch_nothing
    )


def _reads_as(kind: type) -> Callable[[str], bool]:
    adapter = TypeAdapter[Any](kind)

    def check(text: str) -> bool:
        try:
            adapter.validate_python(text)
        except ValidationError:
            return False
        return True

    return check


def _fetch_nothing(address: str) -> Any:
    raise LookupError(f"it refers to {address}, and nothing is fetched")
