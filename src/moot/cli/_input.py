"""Reading facts from JSON, checked against their classes or the schemas stored on the board."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moot import BadInput, Fact, SchemaMismatch, View
from moot._wire.facts import DECODER, InvalidValue, fact_from
from moot._wire.names import type_name
from moot.types import FactType

MAX_INPUT_BYTES = 256 * 1024 * 1024

_FORM = 'Each line is {"type": "Name", "value": {...}} or, given a type, the value alone.'
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True, slots=True)
class Item:
    """A fact that has been read, and has yet to be checked."""

    origin: str
    line: str
    type: str
    value: dict[str, Any]

    @property
    def place(self) -> str:
        return f"{self.origin}, {self.line}"


def read_file(path: str, kind: str | None) -> list[Item]:
    """Read JSON Lines, or JSON as editors lay it out. The path `-` is standard input."""
    origin = "standard input" if path == "-" else path
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            data = file.read(MAX_INPUT_BYTES + 1)
        if len(data) > MAX_INPUT_BYTES:
            raise BadInput(f"{origin} is over the limit of {MAX_INPUT_BYTES >> 20} MiB. Split it.")
        return read_text(data.decode(json.detect_encoding(data)), origin, kind)
    except OSError as error:
        raise BadInput(f"{origin} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise BadInput(f"{origin} is not UTF-8 text. Save it as UTF-8.") from error


def read_text(source: str, origin: str, kind: str | None) -> list[Item]:
    items = []
    for line, value in _values(source, origin):
        if isinstance(value, list):
            places = ((f"line {line}, item {n}", one) for n, one in enumerate(value, 1))
            items += [_item(origin, place, one, kind) for place, one in places]
        else:
            items.append(_item(origin, f"line {line}", value, kind))
    return items


def _values(source: str, origin: str) -> Iterator[tuple[int, Any]]:
    line, counted, end = 1, 0, 0
    while (space := _SPACE.match(source, end)) and (start := space.end()) < len(source):
        line, counted = line + source.count("\n", counted, start), start
        try:
            value, end = DECODER.raw_decode(source, start)
        except json.JSONDecodeError as error:
            problem = f"line {error.lineno}, column {error.colno}: not JSON ({error.msg})"
            raise BadInput(f"Nothing was posted. {origin}, {problem}. {_FORM}") from error
        except (ValueError, ArithmeticError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise BadInput(f"Nothing was posted. {origin}, line {line}: {cause}.") from error
        yield line, value


def _item(origin: str, line: str, value: object, kind: str | None) -> Item:
    if isinstance(value, dict):
        if kind is not None:
            return Item(origin, line, kind, value)
        if isinstance(value.get("type"), str) and isinstance(value.get("value"), dict):
            return Item(origin, line, value["type"], value["value"])
    raise BadInput(f"Nothing was posted. {origin}, {line} is not a fact. {_FORM}")


def loaded_classes() -> list[type[Fact]]:
    """Return the fact classes that have been imported. Ask before a board makes stand-ins."""
    found = Fact.__subclasses__()
    for kind in found:
        found += kind.__subclasses__()
    return list(dict.fromkeys(found))


class Checker:
    """Makes facts of items: by their classes where those are at hand, and else by stored schema."""

    def __init__(self, classes: list[type[Fact]], view: View | None) -> None:
        self._stored = view.types() if view else {}
        # The user's classes come last, and so win over namesakes in libraries that they import.
        ranked = sorted(classes, key=lambda kind: not kind.__module__.startswith("moot."))
        self._classes = {kind.__name__: kind for kind in ranked}
        self._real = set(classes)
        self._resolved: dict[str, FactType | type[Fact]] = {}

    def fact(self, item: Item) -> Fact:
        refused = f"Nothing was posted. {item.place}"
        try:
            if item.type not in self._resolved:
                self._resolved[item.type] = self._resolve(item.type)
            return fact_from(self._resolved[item.type], item.value)
        except InvalidValue as error:
            fix = " Give that field, or add --team MODULE." if error.unfilled else ""
            raise BadInput(f"{refused}: {error.describe(item.type)}.{fix}") from error
        except SchemaMismatch as error:
            raise BadInput(f"{refused}: {error} Add --team MODULE, to use its class.") from error
        except ValueError as error:
            raise BadInput(f"{refused}: {error}") from error

    def _resolve(self, typed: str) -> FactType | type[Fact]:
        short = {name.rpartition(".")[2] for name in self._stored}
        ours = {n for n, kind in self._classes.items() if not kind.__module__.startswith("moot.")}
        name = type_name(typed, {*self._stored, *ours, *(self._classes.keys() - short)})
        if name in ours or name not in self._stored:
            return self._classes[name]
        stored = self._stored[name]
        return stored.cls if stored.cls in self._real else stored
