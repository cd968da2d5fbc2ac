"""One spelling for equal values, so that keys and fingerprints agree in every process."""

import math
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from hashlib import blake2b
from typing import Any

from msgspec import json
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from moot._core.errors import BadInput

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_encode = json.Encoder(order="sorted").encode


def spell(value: object) -> str:
    """Give the canonical JSON of a value."""
    return _encode(_canonical(value)).decode()


def spellings(stored: object) -> list[str]:
    """Give what `spell` could have given for a value of which only the stored JSON is known."""
    found = [spell(stored)]
    if type(stored) is str and stored.lstrip("-")[:1].isdigit():
        for parse in (Decimal, datetime.fromisoformat):
            with suppress(ArithmeticError, ValueError, BadInput):
                found.append(spell(parse(stored)))
    return found


def _canonical(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            return repr(value)
        return int(value) if value.is_integer() else value
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, BaseModel):
        return {name: _canonical(item) for name, item in value}
    if isinstance(value, Mapping):
        return {
            key if type(key) is str else spell(key).strip('"'): _canonical(item)
            for key, item in value.items()
        }
    if isinstance(value, Set):
        return sorted(map(_canonical, value), key=_encode)
    if isinstance(value, Decimal):
        mantissa, _, exponent = f"{value:E}".partition("E")
        digits = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
        return f"{digits}E{exponent}" if value else "0"
    if isinstance(value, datetime) and value.tzinfo:
        try:
            value = value.astimezone(UTC)
        except OverflowError:
            raise BadInput(f"{value} is outside the years 1 to 9999 in UTC.") from None
    return to_jsonable_python(value, bytes_mode="base64")


def rank(value: object) -> int | float | str | None:
    """Give a JSON scalar that sorts as the value does. A time without a zone counts as UTC."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1)
    if isinstance(value, date):
        return value.toordinal()
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else max(-1e308, min(float(value), 1e308))
    if isinstance(value, int):
        return int(value)
    return value if value is None or isinstance(value, str) else spell(value)


def moment(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def fingerprint(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def make_id(text: str, value: bytes = b"") -> str:
    """Ids are derived and not drawn, so that a repeated or resumed run gives the same board."""
    return blake2b(text.encode() + value, digest_size=8).hexdigest()
