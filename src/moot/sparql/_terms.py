"""The vocabulary, and JSON values as N-Triples."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any
from urllib.parse import quote

GRAPH = "blackboard:shared"
PREFIXES = {
    "type": "http://agent-os.org/type/",
    "prop": "http://agent-os.org/prop/",
    "meta": "blackboard:meta/",
    "entry": "blackboard:entry/",
    "agent": "blackboard:agent/",
    "task": "blackboard:task/",
    "prov": "http://www.w3.org/ns/prov#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}

_FORMATS = {"date-time": "dateTime", "date": "date", "time": "time", "duration": "duration"}
_NOT_FINITE = {"NaN": "NaN", "Infinity": "INF", "-Infinity": "-INF"}
_LONGEST_DECIMAL = 40
_PLAIN = re.compile(r"[A-Za-z0-9_-]*")
_quoted = json.JSONEncoder(ensure_ascii=False).encode

Schema = dict[str, Any]


def iri(prefix: str, name: str) -> str:
    """Return a valid IRI for any name, and a different one for each."""
    local = name if _PLAIN.fullmatch(name) else quote(name, safe="", errors="surrogatepass")
    return f"<{PREFIXES[prefix]}{local}>"


@lru_cache(4096)
def type_iri(stored: str) -> str:
    return iri("type", stored.rpartition(".")[2] if stored.startswith("moot.") else stored)


A = iri("rdf", "type")


def literal(value: object, datatype: str = "") -> str:
    if isinstance(value, bool):
        value, datatype = str(value).lower(), "boolean"
    elif isinstance(value, int | float):
        datatype = "integer" if isinstance(value, int) else "double"
    text = _quoted(str(value))
    return f"{text}^^<{PREFIXES['xsd']}{datatype}>" if datatype else text


def fields(subject: str, data: dict[str, Any], schema: Schema) -> Iterator[str]:
    """Return a line for each value. A list repeats its property, and an object is a node below."""
    pending: list[tuple[str, dict[str, Any], list[Schema]]] = [(subject, data, [schema])]
    definitions = schema.get("$defs", {})
    for node, held, schemas in pending:
        options = _options(schemas, definitions)
        for name, value in held.items():
            predicate = iri("prop", name)
            own = [
                o.get("properties", {}).get(name, o.get("additionalProperties")) for o in options
            ]
            for index, (item, kinds) in enumerate(_items(value, own, definitions)):
                if isinstance(item, dict):
                    child = f"{subject[:-1]}/{len(pending)}>"
                    pending.append((child, item, kinds))
                    yield f"{node} {predicate} {child} .\n"
                    if isinstance(value, list):
                        yield f"{child} {iri('meta', 'index')} {literal(index)} .\n"
                elif item is not None:
                    yield f"{node} {predicate} {_typed(item, kinds)} .\n"


def _items(
    value: Any, schemas: list[Any], definitions: Schema
) -> Iterator[tuple[Any, list[Schema]]]:
    options = _options(schemas, definitions)
    if not isinstance(value, list):
        yield value, options
        return
    for index, item in enumerate(value):
        own = [
            (o.get("prefixItems", [])[index : index + 1] or [o.get("items")])[0] for o in options
        ]
        yield from _items(item, own, definitions)


def _options(schemas: list[Any], definitions: Schema) -> list[Schema]:
    """Follow references and unions to the schemas that a value may fit."""
    found, followed, pending = [], set(), list(schemas)
    for schema in pending:
        if not isinstance(schema, dict):
            continue
        if reference := schema.get("$ref"):
            if reference not in followed:
                followed.add(reference)
                pending.append(definitions.get(reference.rpartition("/")[2]))
        elif union := schema.get("anyOf") or schema.get("oneOf"):
            pending += union
        else:
            found.append(schema)
    return found


def _typed(value: object, options: list[Schema]) -> str:
    """JSON spells times, decimals and infinities as text. The schema says which is meant."""
    if not isinstance(value, str):
        return literal(value)
    formats = {option.get("format", "") for option in options if option.get("type") == "string"}
    if len(formats) == 1 and (datatype := _FORMATS.get(next(iter(formats)))):
        return literal(value, datatype)
    if any(option.get("type") == "number" for option in options):
        if value in _NOT_FINITE:
            return literal(_NOT_FINITE[value], "double")
        try:
            number = Decimal(value)
        except InvalidOperation:
            return literal(value)
        if number.is_finite() and abs(number.adjusted()) < _LONGEST_DECIMAL:
            return literal(f"{number:f}", "decimal")
    return literal(value)
