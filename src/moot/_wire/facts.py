"""From JSON to a fact, without losing a digit of a Decimal.

Ordinary JSON parsers, pydantic's included, read a number with a fraction as a float. So callers
parse with `DECODER`, which keeps it as a Decimal, and `fact_from` hands it to pydantic as a string
wherever the field is a Decimal.
"""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError

from moot import BadInput, Fact, Question, SchemaMismatch, View
from moot._wire.schema import validator_of
from moot.types import FactType

Json = dict[str, Any]
Problem = tuple[tuple[str | int, ...], str]
"""The path to a field, and what is wrong with it."""

_MOST_PROBLEMS, _LONGEST_MESSAGE = 10, 300
_TIME = ', such as "2026-03-02T09:00:00Z", with its time zone'
_encode = msgspec.json.Encoder(decimal_format="number").encode


class InvalidValue(BadInput):
    """A value does not fit its type. `unfilled` means that it lacks a computed default."""

    def __init__(self, problems: Iterable[Problem], *, unfilled: bool = False) -> None:
        some = islice(problems, _MOST_PROBLEMS)
        self.problems = [(path, message[-_LONGEST_MESSAGE:]) for path, message in some]
        self.unfilled = unfilled
        super().__init__(self.describe("value"))

    def located(self, root: str) -> list[tuple[str, str]]:
        """Return each problem with a dotted path that starts at `root`."""
        return [(".".join(map(str, (root, *path))), message) for path, message in self.problems]

    def describe(self, root: str) -> str:
        """Return the problems on one line."""
        return "; ".join(f"{path}: {message}" for path, message in self.located(root))


def _object(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:120]!r} is there twice")
        found[key] = value
    return found


DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=str, object_pairs_hook=_object)
"""Keeps fractions exact, and refuses a repeated key."""


def parse(text: str) -> Any:
    """Parse one JSON value with `DECODER`."""
    try:
        return DECODER.decode(text)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise BadInput(f"That is not usable JSON: {error}.") from error


def fact_from(kind: FactType | type[Fact], value: Json) -> Fact:
    """Build a fact, checked against a board's stored schema or against a class.

    Raises `InvalidValue`, or `SchemaMismatch` if the stored schema cannot be used.
    """
    try:
        if not isinstance(kind, FactType):
            return _build(kind, _schema_of(kind), value)
        plain = json.loads(_encode(value))
        _check(kind, plain)
        fact = _build(kind.cls, kind.schema, value)
    except ValidationError as error:
        raise InvalidValue((one["loc"], one["msg"]) for one in error.errors()) from error
    except UnicodeError as error:
        raise InvalidValue([((), "it holds text that is not valid Unicode")]) from error
    except RecursionError as error:
        raise InvalidValue([((), "it is nested too deeply")]) from error
    # A stand-in class cannot call a default factory, and leaves None where the real one may not.
    if missing := {name: None for name, held in fact if held is None and name not in plain}:
        _check(kind, missing | plain, unfilled=True)
    return fact


def form_values(view: View, question_id: str, values: Json) -> Json:
    """Make plain JSON of what was parsed for a question's form, keeping a Decimal exact."""
    asked = view.entry(question_id)
    schema = (asked and isinstance(asked.value, Question) and asked.value.form) or {}
    try:
        plain: Json = json.loads(
            _encode(_quote_by_schema(values, [schema], schema.get("$defs", {})))
        )
    except (UnicodeError, RecursionError) as error:
        raise BadInput("The values are nested too deeply, or are not valid Unicode.") from error
    return plain


@cache
def _schema_of(kind: type[Fact]) -> Json:
    return kind.model_json_schema(by_alias=False)


def _build(kind: type[Fact], schema: Json, value: Json) -> Fact:
    value = _quote_by_schema(value, [schema], schema.get("$defs", {}))
    fact = kind.model_validate_json(_encode(value), by_name=True)
    if (exact := _quote_by_result(value, fact)) != value:
        return kind.model_validate_json(_encode(exact), by_name=True)
    return fact


def _quote_by_schema(value: Any, schemas: list[Any], definitions: Json) -> Any:
    """Quote the numbers that a float would change, where the schema takes a number or a string.

    That is how a Decimal looks in a schema. This reaches the nested fields of a stand-in class.
    """
    if not schemas or not isinstance(value, Decimal | dict | list):
        return value
    options = list(_alternatives(schemas, definitions))
    if isinstance(value, Decimal):
        kinds = [one.get("type") for one in options]
        lossy = Decimal(repr(float(value))) != value
        return str(value) if lossy and "number" in kinds and "string" in kinds else value

    def inner(key: str | int, item: Any) -> Any:
        return _quote_by_schema(item, [_member(one, key) for one in options], definitions)

    if isinstance(value, dict):
        return {name: inner(name, item) for name, item in value.items()}
    return [inner(index, item) for index, item in enumerate(value)]


def _alternatives(schemas: Iterable[Any], definitions: Json) -> Iterator[Json]:
    waiting, followed = list(schemas), set()
    while waiting:
        if isinstance(schema := waiting.pop(), dict):
            yield schema
            waiting += [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
            if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in followed:
                followed.add(name)
                waiting.append(definitions.get(name))


def _member(schema: Json, key: str | int) -> Any:
    if isinstance(key, str):
        return schema.get("properties", {}).get(key, schema.get("additionalProperties"))
    fixed = schema.get("prefixItems", ())
    return fixed[key] if key < len(fixed) else schema.get("items")


def _quote_by_result(given: Any, held: Any) -> Any:
    """Quote the numbers that became a Decimal, so that 2.50 keeps its zero."""
    if isinstance(held, Decimal) and isinstance(given, Decimal):
        return str(given)
    if isinstance(given, dict) and isinstance(held, BaseModel | dict):
        fields = dict(held)
        return {name: _quote_by_result(one, fields.get(name)) for name, one in given.items()}
    if isinstance(given, list) and isinstance(held, list | tuple) and len(given) == len(held):
        return list(map(_quote_by_result, given, held))
    return given


def _check(kind: FactType, value: Json, *, unfilled: bool = False) -> None:
    try:
        validator = validator_of(_encode(kind.schema).decode())
    except ValueError as error:
        cause = str(error).splitlines()[0]
        raise SchemaMismatch(
            f"The board's schema of {kind.name} cannot check a post: {cause}."
        ) from error
    errors = islice(validator.iter_errors(value), _MOST_PROBLEMS)
    if found := [(tuple(error.instance_path), _helpful(error.message)) for error in errors]:
        raise InvalidValue(found, unfilled=unfilled)


def _helpful(message: str) -> str:
    return message + _TIME if message.endswith('is not a "date-time"') else message
