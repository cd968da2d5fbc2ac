"""Facts to JSON and back, with nothing lost in silence."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import json, structs
from pydantic import BaseModel, ValidationError

from moot._core.errors import BadInput, SchemaMismatch
from moot._core.model.canonical import make_id, spell
from moot._core.model.fact import Fact
from moot._core.model.records import Declare

MAX_VALUE_BYTES = 64 * 1024 * 1024

F = TypeVar("F", bound=Fact)

_RULES = [name for name in Declare.__struct_fields__ if name not in ("digest", "schema")]


def declaration(kind: type[Fact]) -> Declare:
    """Describe a class for the log."""
    rules = kind.__rules__
    if rules.declared is None:
        settings = {name: getattr(rules, name) for name in _RULES}
        draft = Declare(digest="", schema=kind.model_json_schema(by_alias=False), **settings)
        rules.declared = structs.replace(draft, digest=make_id(json.encode(draft).decode()))
    return rules.declared


def encode(fact: Fact) -> bytes:
    """Give a fact's JSON, having checked that it reads back as the same fact."""
    kind = type(fact)
    try:
        raw = kind.__pydantic_serializer__.to_json(
            fact, by_alias=False, round_trip=True, warnings=False
        )
        if len(raw) > MAX_VALUE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_VALUE_BYTES >> 20} MiB")
        back = kind.__pydantic_validator__.validate_json(raw, by_alias=False, by_name=True)
    except ValueError as error:
        raise BadInput(f"This {kind.__name__} cannot be stored: {error}") from error
    if back.__dict__ != fact.__dict__:
        for name, value in fact:
            if not same(value, getattr(back, name)):
                raise BadInput(
                    f"{kind.__name__}.{name} would not come back equal from the board. Declare "
                    "the exact type of what it holds, or convert that to plain JSON values."
                )
    return raw


def same(a: Any, b: Any) -> bool:
    """Compare values, letting a list stand for a tuple and NaN for NaN."""
    if isinstance(a, BaseModel):
        return type(a) is type(b) and same(dict(a), dict(b))
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, datetime) and isinstance(b, datetime) and a.tzinfo and b.tzinfo:
        # Around a change of the clocks, == calls equal instants in two zones unequal.
        return a == b or a.astimezone(UTC) == b.astimezone(UTC)
    return bool(a == b or (a != a and b != b))


def decode(kind: type[F], stored: Declare, raw: bytes) -> F:
    """Read a value that was written under the declaration `stored`."""
    try:
        if stored.name != kind.__rules__.name:
            return kind.model_validate_json(raw, extra="ignore", by_alias=False, by_name=True)
        if stored.digest != (kind.__rules__.declared or declaration(kind)).digest:
            return _decode_changed(kind, stored, raw)
        fact: F = kind.__pydantic_validator__.validate_json(raw, by_alias=False, by_name=True)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise _mismatch(kind, stored, f"{place}: {problem['msg']}") from error
    return fact


def _decode_changed(kind: type[F], stored: Declare, raw: bytes) -> F:
    version = kind.__rules__.version
    if stored.version > version:
        raise SchemaMismatch(
            f"The board holds version {stored.version} of {stored.name}, and this program has "
            f"version {version}. Update the program."
        )
    data = json.decode(raw)
    for step in range(stored.version, version):
        data = kind.upgrade(data, step)
    fact = kind.model_validate_json(json.encode(data), by_alias=False, by_name=True)
    if stored.version == version:
        # Pydantic would coerce "12" to 12. Without an upgrade, old values must stay as they were.
        now, unordered = json.decode(encode(fact)), _holds_sets(stored)
        for name, value in data.items():
            recoded = _holds_bytes(stored, name) != _holds_bytes(declaration(kind), name)
            if (value and recoded) or not _extends(now.get(name), value, unordered=unordered):
                raise _mismatch(kind, stored, f"{name}: its type has changed")
    return fact


def _holds_sets(stored: Declare) -> bool:
    return b'"uniqueItems"' in json.encode(stored.schema)


def _holds_bytes(declared: Declare, field: str) -> bool:
    """Bytes and text look alike in JSON, so only the schema tells them apart."""
    return b'"base64url"' in json.encode(declared.schema.get("properties", {}).get(field))


def _extends(now: Any, old: Any, *, unordered: bool) -> bool:
    """Say whether `now` is `old`, apart from fields that were added."""
    if isinstance(old, dict) and isinstance(now, dict):
        return all(_extends(now.get(key), old[key], unordered=unordered) for key in old)
    if isinstance(old, list) and isinstance(now, list) and len(old) == len(now):
        in_order = all(_extends(a, b, unordered=unordered) for a, b in zip(now, old, strict=True))
        return in_order or (unordered and sorted(map(spell, now)) == sorted(map(spell, old)))
    return bool(now == old) and isinstance(now, bool) == isinstance(old, bool)


def _mismatch(kind: type[Fact], stored: Declare, problem: str) -> SchemaMismatch:
    return SchemaMismatch(
        f"A stored {stored.name} does not fit the class {kind.__name__} ({problem}). Declare the "
        f"change: class {kind.__name__}(Fact, version={stored.version + 1}), with a classmethod "
        "upgrade(data, version) that converts the old JSON."
    )


def check_rules(new: Declare, stored: Declare) -> None:
    """Refuse a class whose keys or fingerprints would not line up with those on the board."""
    if new.key != stored.key:
        raise SchemaMismatch(
            f"{new.name} is on the board with key={stored.key!r}, and this class has "
            f"key={new.key!r}. A key cannot change. Give the class another name=, and post the "
            "old values again as that type."
        )
    for rule in ("merge", "order_by"):
        if new.version == stored.version and getattr(new, rule) != getattr(stored, rule):
            raise SchemaMismatch(
                f"{new.name} is on the board with {rule}={getattr(stored, rule)!r}, and this "
                f"class has {rule}={getattr(new, rule)!r}. If that is meant, give the class "
                f"version={stored.version + 1}; if it is another type, give it another name=."
            )
