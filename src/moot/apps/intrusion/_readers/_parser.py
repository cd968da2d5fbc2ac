"""Applies the described formats to one line, JSON object or table row."""

import csv
import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from .._events import Event
from . import _auditd, _limits, _modsecurity, _zeek
from ._builder import Builder, written_time
from ._formats import Format
from ._reading import Reading
from ._values import EMPTY, HEADERS, NOTHING, Unreadable, column_key, flatten, integer
from ._windows import exports

_NO_FORMAT = "not in a known format"
# A stray byte or half a surrogate pair, which an attacker can plant, must not cost the record.
_BAD_ESCAPE = re.compile(r"\\\\|\\(?=x|u[dD][89a-fA-F])")
_ESCAPED = re.compile(r"\\([=|\\])")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,32}[mK]")


class Parsed(msgspec.Struct, gc=False):
    name: str
    """Such as `syslog`, or `postgresql in syslog`."""
    event: Event


class Parser:
    def __init__(self, reading: Reading, first: str = "") -> None:
        formats = sorted(reading.formats.formats, key=lambda format: format.name != first)
        self._reading = reading
        self._builder = Builder(reading)
        self._line_formats = [format for format in formats if format.patterns]
        self._envelope_keys = {
            column_key(each.key): each.key for each in reading.formats.envelopes if not each.beside
        }
        keys = [each.key for each in reading.formats.envelopes]
        self._wrappers = frozenset({*keys, *(key.partition(".")[0] for key in keys)})

    def line(self, text: str, program: str = "", depth: int = 0) -> Parsed:
        if text[0] == "{" or text[:2] in ("[{", ",{"):
            return self.record(_decode(text), "json", depth)
        if exports.is_xml(text):
            return Parsed("windows-xml", exports.from_xml(text, self._reading))
        for format in self._line_formats:
            if format.program and not re.fullmatch(format.program, program):
                continue
            for regex in format.regexes:
                if match := regex.match(text):
                    if format.columns:
                        return self._row(format, text, depth)
                    return self._finish(format, *_matched(format, match), depth)
        # As a line is when it was captured from a terminal, or copied from a web page.
        plain = "" if depth else _COLOUR.sub("", text).replace("\xa0", " ").lstrip()
        if plain not in ("", text):
            return self.line(plain, program, 1)
        raise Unreadable(_NO_FORMAT)

    def record(self, record: Any, container: str, depth: int = 0) -> Parsed:
        if not isinstance(record, dict):
            raise Unreadable("not a JSON object")
        record = self._unwrapped(self._respelt(record) if container == "csv" else record)
        # In a table, every row has the columns of every kind of event.
        filled = {k: v for k, v in record.items() if v} if container == "csv" else record
        if event := exports.from_record(filled, self._reading):
            return Parsed(f"windows-{container}", event)
        if "transaction" in record and (values := _modsecurity.from_json(record)):
            return Parsed("modsecurity-json", self._builder.event(values, {}))
        fields = _zeek.named(flatten(record))
        plan_for = self._reading.formats.plan_for
        if (plan := plan_for(fields)) and plan.renamed:
            fields = dict(zip(plan.renamed, fields.values(), strict=True))
            plan = plan_for(fields)
        if plan is None or plan.renamed:
            raise Unreadable(_NO_FORMAT)
        if texts := [key for key in plan.nested if fields[key][:1] in ("{", "[")]:
            _unnest(fields, texts)
            plan = plan_for(fields) or plan
        return self._finish(plan.format, _mapped(plan.sources, fields), fields, depth)

    def _respelt(self, row: dict[str, Any]) -> dict[str, Any]:
        """A spreadsheet's user may have written `AuditData` as `Audit data`."""
        keys = self._envelope_keys
        return row | {keys[key]: row[name] for name in row if (key := column_key(name)) in keys}

    def _unwrapped(self, record: dict[str, Any], depth: int = 0) -> dict[str, Any]:
        if self._wrappers.isdisjoint(record):
            return record
        for envelope in self._reading.formats.envelopes:
            inner = envelope.content(record)
            if isinstance(inner, str) and inner.startswith("{"):
                inner = _decode(inner)
            if isinstance(inner, dict):
                return self._unwrapped(inner, depth + 1) if depth < _limits.LAYERS else inner
        return record

    def _row(self, format: Format, text: str, depth: int) -> Parsed:
        try:
            cells = next(csv.reader([text]))
        except csv.Error as error:
            raise Unreadable("bad CSV") from error
        fields = dict(zip(map(str.lower, format.columns), cells, strict=False))
        keyed = dict(zip(format.column_keys, cells, strict=False))
        return self._finish(format, _mapped(format.sources, keyed), fields, depth)

    def _finish(
        self, format: Format, values: dict[str, str], fields: dict[str, str], depth: int
    ) -> Parsed:
        dataset = values.get("event_dataset") or format.set["event_dataset"]
        self._reading.formats.add_details(dataset, values, fields)
        if dataset == "auditd":
            _auditd.describe(values, fields)
        elif "modsecurity" in values:
            _modsecurity.describe(values, [values.pop("modsecurity")])
        carried = None
        if format.carrier and "event_action" not in values:
            carried = self._carried(values, depth)
        if carried is None:
            event = self._builder.event(format.set | values, fields, utc=format.utc)
            return Parsed(format.name, event)
        event = carried.event
        event.host_name = event.host_name or values.get("host_name", "")
        event.event_provider = event.event_provider or values.get("event_provider", "")
        event.process_pid = event.process_pid or integer(values.get("process_pid"))
        if event.timestamp is None and (moment := written_time(values)):
            event.timestamp = self._reading.clock.read(moment, utc=format.utc)
        return Parsed(f"{carried.name} in {format.name}", event)

    def _carried(self, values: dict[str, str], depth: int) -> Parsed | None:
        message = values.get("message", "").strip()
        if not message or depth == _limits.LAYERS:
            return None
        try:
            return self.line(message, values.get("event_provider", ""), depth + 1)
        except Unreadable:
            return None


def _unnest(fields: dict[str, str], keys: list[str]) -> None:
    for key in keys:
        with suppress(msgspec.DecodeError, RecursionError):
            parts = flatten({key: msgspec.json.decode(fields[key])})
            del fields[key]
            fields |= parts


def _matched(format: Format, match: re.Match[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The values of a line, and its own fields if it ends in pairs of keys and values."""
    values = {
        name: value
        for name, value in match.groupdict().items()
        if value or (value == "" and name in HEADERS)
    }
    if "message" in values:
        values["message"] = values["message"].rstrip()
    if not format.pairs:
        return values, {}
    pairs = values.pop("pairs", "")
    if separator := values.pop("separator", ""):
        code = separator[1:] and separator.lower().partition("x")[2]
        pairs = pairs.replace(chr(int(code, 16)) if code else separator, "\t")
    _, *parts = re.split(format.pairs, pairs)
    texts = (_ESCAPED.sub(r"\1", text.strip()) for text in parts[1::2])
    fields = dict(zip(parts[::2], texts, strict=True))
    # CEF's spare keys are named by others, as in `cs1Label=Command line cs1=whoami`.
    labels = ((text, key[:-5]) for key, text in fields.items() if key.endswith("Label"))
    fields = {label: fields[key] for label, key in labels if key in fields} | fields
    keyed = {column_key(key): text for key, text in fields.items()}
    return values | _mapped(format.sources, keyed), fields


def _mapped(sources: list[tuple[str, list[str]]], fields: dict[str, str]) -> dict[str, str]:
    values = {}
    for name, keys in sources:
        for key in keys:
            if (value := fields.get(key, "")) not in NOTHING:
                values[name] = value
                break
            if name in HEADERS and fields.get(key) in EMPTY:
                values[name] = ""
    return values


def _decode(text: str) -> Any:
    """A line of JSON, which may be one item of an array that has an item on each line.

    The second, slower attempt lets pass the `NaN` that Python and pandas write.
    """
    text = text.strip("[], \t")
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        pass
    try:
        return json.loads(_BAD_ESCAPE.sub(r"\\\\", text), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise Unreadable("broken or cut-off JSON") from error
