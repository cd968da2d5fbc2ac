"""Log formats described as data: the built-in ones in formats/*.toml, and the user's."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from moot import BadInput

from .._events import Event, Module
from ._values import NOTHING, column_key

EVENT_NAMES = frozenset(Event.__struct_fields__) - {
    *("path", "record", "raw", "fields", "sigma_rules", "screened_out")
}
HELPER_NAMES = frozenset({"date", "time", "request", "query", "forwarded_for", "repeats"})
_SHAPES = 2048
_MACRO = re.compile(r"%\{(\w+)(?::(\w+))?\}")


class Format(msgspec.Struct, forbid_unknown_fields=True, dict=True, eq=False):
    """One kind of line (`patterns`) or of JSON object or table row (`has`)."""

    name: str
    patterns: list[str] = []
    has: list[str] = []
    nested: list[str] = []
    """The keys under which a table holds a part of the record as JSON text."""
    rename: dict[str, str] = {}
    """For a copy of another format: what its keys, and the objects in it, are called there."""
    columns: list[str] = []
    """The names of the columns, for CSV that has no header."""
    map: dict[str, str | list[str]] = {}
    set: dict[str, str] = {}
    utc: bool = False
    continuation: str = ""
    carrier: bool = False
    """Its message may be a line of another format."""
    program: str = ""
    """It is found only in a carrier, in the messages of this program."""
    pairs: str = ""
    """Matches what comes before each value in the group `pairs`, and captures the key in it."""

    @cached_property
    def regexes(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern, re.DOTALL) for pattern in self.patterns]

    @cached_property
    def sources(self) -> list[tuple[str, list[str]]]:
        return [
            (name, [column_key(key) for key in ([keys] if isinstance(keys, str) else keys)])
            for name, keys in self.map.items()
        ]

    def sources_among(self, spelt: dict[str, str]) -> list[tuple[str, list[str]]]:
        """`sources` for a record that spells its keys as `spelt` says."""
        found = ((n, [spelt[k] for k in keys if k in spelt]) for n, keys in self.sources)
        return [(name, keys) for name, keys in found if keys]

    def renamed(self, key: str) -> str:
        for old, new in self.rename.items():
            if key == old or key.startswith(f"{old}."):
                return (new + key[len(old) :]).lstrip(".")
        return key

    @cached_property
    def column_keys(self) -> list[str]:
        return [*map(column_key, self.columns)]

    @cached_property
    def needs(self) -> list[list[str]]:
        return [[*map(column_key, keys.split("|"))] for keys in self.has]


class Detail(msgspec.Struct, forbid_unknown_fields=True, dict=True, eq=False):
    """What can be learnt from the records of a dataset whose values match `when`."""

    dataset: str
    when: dict[str, str] = {}
    set: dict[str, str] = {}

    @cached_property
    def regexes(self) -> list[tuple[str, re.Pattern[str]]]:
        return [(name, re.compile(pattern, re.DOTALL)) for name, pattern in self.when.items()]


class Envelope(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    """An export that keeps each record, as an object or as JSON text, under a key of its own."""

    key: str
    beside: str = ""
    """Another key that the export must have, if the first is too common to tell by."""

    @cached_property
    def companions(self) -> frozenset[str]:
        return frozenset(self.beside.split("|"))

    def content(self, record: dict[str, Any]) -> Any:
        if self.beside and self.companions.isdisjoint(record):
            return None
        outer, _, inner = self.key.partition(".")
        holder = record.get(outer) if inner else None
        return holder.get(inner) if isinstance(holder, dict) else record.get(self.key)


class Plan(NamedTuple):
    """How records of one shape are read."""

    format: Format
    sources: list[tuple[str, list[str]]]
    """For each value that the format maps, the keys that these records have for it."""
    nested: list[str]
    renamed: list[str]
    """All the keys in their order, as the original format has them. Empty if this is no copy."""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    envelope: list[Envelope] = []
    macros: dict[str, str] = {}
    format: list[Format] = []
    detail: list[Detail] = []


@dataclass(frozen=True, repr=False)
class Formats:
    formats: tuple[Format, ...]
    details: dict[str, list[Detail]]
    envelopes: tuple[Envelope, ...]
    _plans: dict[tuple[str, ...], Plan | None] = field(default_factory=dict, compare=False)

    def plan_for(self, fields: dict[str, str]) -> Plan | None:
        """The format of records with these keys, and where each of its values is found."""
        shape = tuple(fields)
        try:
            return self._plans[shape]
        except KeyError:
            if len(self._plans) >= _SHAPES:
                self._plans.clear()
        spelt = {column_key(name): name for name in fields}
        known = spelt.keys()
        fits = (f for f in self.formats if f.has and not any(map(known.isdisjoint, f.needs)))
        plan = None
        if format := next(fits, None):
            nested = [spelt[key] for key in map(column_key, format.nested) if key in spelt]
            renamed = [*map(format.renamed, shape)] if format.rename else []
            plan = Plan(format, format.sources_among(spelt), nested, renamed)
        self._plans[shape] = plan
        return plan

    def add_details(self, dataset: str, values: dict[str, str], fields: dict[str, str]) -> None:
        """Every detail that fits adds what is still unknown, so the first to speak wins."""
        for detail in self.details.get(dataset, ()):
            matches = []
            for name, regex in detail.regexes:
                if not (match := regex.search(values.get(name) or fields.get(name, ""))):
                    break
                matches.append(match)
            else:
                for found in (*(match.groupdict() for match in matches), detail.set):
                    for name, value in found.items():
                        if value and values.get(name, "") in NOTHING:
                            values[name] = value

    def __repr__(self) -> str:
        """The whole description, so that equal options are seen to be equal."""
        parts = [self.formats, self.details, self.envelopes]
        return f"Formats({msgspec.json.encode(parts).decode()})"


def load_formats(path: str | os.PathLike[str] | None = None) -> Formats:
    """The formats of a TOML file, ahead of the built-in ones."""
    if path is None:
        return _built_in()[0]
    built_in, macros = _built_in()
    try:
        file = _parse(Path(path).read_text("utf-8-sig"), dict(macros))
        _check(file)
    except OSError as error:
        raise BadInput(f"Cannot read the log formats in {path}: {error.strerror}.") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"Bad log format in {path}: {error}. See docs/log-formats.md.") from None
    details = [detail for group in built_in.details.values() for detail in group]
    own = _File([*built_in.envelopes], {}, [*built_in.formats], details)
    return _gather([file, own])


@cache
def _built_in() -> tuple[Formats, dict[str, str]]:
    folder = Path(__file__).with_name("formats")
    macros: dict[str, str] = {}
    order = ("macros", "cloud", "appliances", "web", "network", "hosts", "databases", "general")
    files = [_parse((folder / f"{name}.toml").read_text("utf-8"), macros) for name in order]
    return _gather(files), macros


def _gather(files: list[_File]) -> Formats:
    by_dataset: dict[str, list[Detail]] = {}
    for detail in (detail for file in files for detail in file.detail):
        by_dataset.setdefault(detail.dataset, []).append(detail)
    formats = tuple(format for file in files for format in file.format)
    return Formats(formats, by_dataset, tuple(e for file in files for e in file.envelope))


def _parse(text: str, macros: dict[str, str]) -> _File:
    def expand(use: re.Match[str]) -> str:
        if use[1] not in macros:
            raise ValueError(f"there is no macro {use[1]}; there are {', '.join(macros)}")
        piece = f"(?-x:{macros[use[1]]})"  # its spaces count in a verbose pattern too
        return f"(?P<{use[2]}>{piece})" if use[2] else piece

    file = msgspec.convert(tomllib.loads(text), _File)
    for name, pattern in file.macros.items():
        macros[name] = _MACRO.sub(expand, pattern)
    for format in file.format:
        format.patterns = [_MACRO.sub(expand, pattern) for pattern in format.patterns]
        format.set.setdefault("event_dataset", format.name)
    for detail in file.detail:
        detail.when = {name: _MACRO.sub(expand, pattern) for name, pattern in detail.when.items()}
    return file


def _check(file: _File) -> None:
    if not (file.format or file.detail or file.envelope):
        raise ValueError("it has no [[format]] and no [[detail]]")
    for format in file.format:
        if not format.patterns and not format.has:
            raise ValueError(f"{format.name} needs `patterns` or `has`")
        patterns = [*format.patterns, format.continuation, format.program, format.pairs]
        _check_part(format.name, patterns, format.set, [*format.map])
        if format.pairs and re.compile(format.pairs).groups != 1:
            raise ValueError(f"`pairs` of {format.name} needs exactly one group, for the key")
    for detail in file.detail:
        _check_part(f"a detail of {detail.dataset}", [*detail.when.values()], detail.set, [])


def _check_part(name: str, patterns: list[str], fixed: dict[str, str], mapped: list[str]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"a pattern of {name} is no regular expression: {error}") from None
    if unknown := sorted({*fixed, *mapped} - EVENT_NAMES - HELPER_NAMES):
        raise ValueError(f"{name} fills {unknown[0]}, which is not a name in the event model")
    if fixed.get("event_module", "other") not in get_args(Module):
        raise ValueError(f"the event_module of {name} must be one of {', '.join(get_args(Module))}")
