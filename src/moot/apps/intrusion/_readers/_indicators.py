"""Threat intelligence: STIX 2, MISP, CSV and plain lists, defanged or not."""

import re
from collections.abc import Iterator
from datetime import datetime
from ipaddress import ip_network
from itertools import islice
from typing import Any, NamedTuple

from .._events import Indicator, IndicatorKind
from . import _stix
from ._documents import json_items
from ._reading import Reading
from ._tables import SEPARATORS, TITLE_ROWS, headed_rows, rows
from ._tally import Tally
from ._values import as_text, endpoint

Found = tuple[IndicatorKind, str]


class Entry(NamedTuple):
    """One record of a list."""

    number: int
    found: list[Found]
    description: str
    text: str = ""
    """Given if it should have held an indicator, to show in case it does not."""
    until: datetime | None = None


_FANGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r" ?[\[({](?:\.|dot)[\])}] ?|\\\.", "."),
        (r" ?[\[({](?:@|at)[\])}] ?", "@"),
        (r"\[(:|://|/)\]", r"\1"),
        (r"\bh(?:xx|\*\*)p(?=s?:)", "http"),
        (r"\bfxp(?=s?:)", "ftp"),
    )
]
_HOST = r"(?:[\w-]{1,63}\.){1,20}(?:[a-z]{2,24}|xn--[a-z0-9-]{1,59})"
_SHAPES: dict[IndicatorKind, re.Pattern[str]] = {
    "hash": re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128}"),
    "url": re.compile(rf"[a-z]{{2,10}}://\S+|(?:{_HOST}|[\d.]{{7,15}})(?::\d+)?/\S*"),
    "email": re.compile(rf"[\w.+-]{{1,64}}@{_HOST}"),
    "filename": re.compile(r"[^/@]+\.(?:exe|dll|sys|bat|ps1|vbs|js|hta|lnk|scr|php|aspx?|jsp)"),
    "domain": re.compile(_HOST),
}
_LONGEST = 4096
_MISP_PATH = re.compile(r"((response|item|Event|Object)\.)*Attribute\.item")
_MISP_TYPES = re.compile(r"ip-(src|dst)|ip|domain|hostname|url|md5|sha\d+|email(-src)?")
_TELLING_COLUMN = re.compile(r"(indicator|ioc|observable)s?( ?value)?")
_VALUE_COLUMN = re.compile(
    r"value|(dst |src )?ip(v[46])?( ?addr(ess)?)?|address|domain( ?name)?|host(name)?|fqdn|url"
    r"|(file ?)?hash|(md5|sha ?\d+)( hash)?|e ?mail"
)
_NOTE_COLUMN = re.compile(r"description|comments?|notes?|threat( \w+)?|malware( \w+)?|tags?|label")
_OTHER_COLUMN = re.compile(r"|type|source|confidence|(first|last) seen( utc)?|reference|category")
_NOT_SOUGHT = "MISP attributes that are deleted or not marked to_ids are not sought."
_STIX_NOT_SOUGHT = (
    "STIX indicators that are revoked, superseded or benign are not sought, "
    "nor are the observables behind them."
)
_BULLET_OR_LABEL = re.compile(
    r"^\s*(?:(?:[-*•]|\d+[.)]|0\.0\.0\.0|127\.0\.0\.1|[\w-]{2,12}:)\s+"
    r"|(?i:ip(?:v[46]|-src|-dst)?|domain|hostname|url|hash|md5|sha-?\d+|email)[,;|\t])"
)
_COMMENT = ("#", "//", ";")


def classify(text: str) -> Found | None:
    if len(text) > _LONGEST:
        return None
    text = _refang(text).strip("\"'<> \t\xa0,;")
    if address := endpoint(text)[0]:
        return "ip", address
    if re.fullmatch(r"[\da-fA-F:.]+/\d+", text):
        try:
            network = ip_network(text, strict=False)
        except ValueError:
            return None
        single = network.num_addresses == 1
        return ("ip", str(network.network_address)) if single else ("network", str(network))
    lowered = re.sub(r"^\*?\.|\.?(:\d+)?$", "", text.lower())
    for kind, shape in _SHAPES.items():
        if shape.fullmatch(lowered):
            return kind, text if kind == "url" else lowered
    return None


def _refang(text: str) -> str:
    for fang, plain in _FANGS:
        text = fang.sub(plain, text)
    return text


def recognise_document(head: str, paths: list[str]) -> tuple[str, str] | None:
    """The format, and the path of its records."""
    if re.search(r'"id"\s*:\s*"(bundle|indicator)--|"type"\s*:\s*"bundle"', head):
        return "stix2", next((path for path in ("objects.item", "item") if path in paths), "")
    has_attributes = any(map(_MISP_PATH.fullmatch, paths))
    if has_attributes or re.search(r'"(to_ids|threat_level_id)"\s*:', head):
        return "misp", "item" if "item" in paths else ""
    return None


def recognise_list(lines: list[str], *, certain: bool) -> tuple[str, str] | None:
    """Unless the user has said that it is one, a list must be hard to mistake for a log."""
    for separator in SEPARATORS:
        top = islice(rows(enumerate(lines), separator), TITLE_ROWS)
        for position, (_, header) in enumerate(top):
            names = _column_names(header)
            telling = any(map(_TELLING_COLUMN.fullmatch, names)) or {"type", "value"} <= {*names}
            columns = (_VALUE_COLUMN, _NOTE_COLUMN, _OTHER_COLUMN)
            plausible = certain or all(any(c.fullmatch(n) for c in columns) for n in names)
            if len(names) > 1 and _value_columns(names) and (telling or plausible):
                return "indicator-csv", f"{separator}{position}"
    entries = [line for line in lines if line.strip() and not line.lstrip().startswith(_COMMENT)]
    if certain:
        is_list = any(_listed(line)[0] for line in entries)
    else:
        is_list = 2 * sum(map(_is_plainly_listed, entries)) >= max(len(entries), 1)
    return ("indicator-list", "") if is_list else None


def _is_plainly_listed(line: str) -> bool:
    """An address with words after it may as well be a line of a log or of an inventory."""
    found, note = _listed(line)
    marked = line != _refang(line) or re.search(r"\s(#|;|//)", line)
    return bool(found and (not note or marked or found[0][0] == "hash"))


def read(reading: Reading) -> Iterator[Indicator]:
    reader = {"stix2": _bundle, "misp": _misp, "indicator-csv": _table}.get(
        reading.input.format, _list
    )
    for number, found, description, text, until in reader(reading):
        if text and not found:
            reading.tally.skip("no address, domain, URL, hash or file name", number, text)
            continue
        reading.tally.records += 1
        for kind, value in dict.fromkeys(found):
            yield Indicator(
                kind=kind,
                value=value,
                description=description,
                until=until,
                path=reading.input.path,
                record=number,
            )


def _bundle(reading: Reading) -> Iterator[Entry]:
    """A later object may revoke an earlier one, so the bundle is read twice."""
    layout = reading.input.layout
    first_pass = Reading(reading.input, reading.options, Tally())
    items = (item for _, item in json_items(first_pass.blocks(), layout, first_pass.tally))
    bundle = _stix.Bundle(item for item in items if isinstance(item, dict))
    for number, item in json_items(reading.blocks(), layout, reading.tally):
        if not isinstance(item, dict):
            yield Entry(number, [], "", "not a STIX object")
            continue
        if not bundle.stands(item):
            reading.tally.assume(_STIX_NOT_SOUGHT)
            yield Entry(number, [], "")
            continue
        found: list[Found | None] = [
            ("filename", value.lower()) if is_name else classify(value)
            for is_name, value in _stix.values_of(item)
        ]
        if item.get("pattern") and not any(found):
            reading.tally.assume(
                "Patterns that name no address, domain, URL, hash or file are not sought."
            )
        if until := bundle.valid_until(item):
            reading.tally.assume("An indicator matches no record later than its valid_until.")
        name = as_text(item.get("name") or item.get("description"))
        yield Entry(number, [*filter(None, found)], name, until=until)


def _misp(reading: Reading) -> Iterator[Entry]:
    number = 0
    for _, document in json_items(reading.blocks(), reading.input.layout, reading.tally):
        attributes = list(_misp_attributes(document))
        # Many publishers never set to_ids, so it counts only in an event that uses it.
        curated = {title for attribute, title in attributes if _is_set(attribute, "to_ids")}
        for attribute, title in attributes:
            number += 1
            note = ": ".join(filter(None, (title, as_text(attribute.get("comment")))))
            unmarked = title in curated and not _is_set(attribute, "to_ids")
            if unmarked or _is_set(attribute, "deleted"):
                reading.tally.assume(_NOT_SOUGHT)
                yield Entry(number, [], note)
            else:
                yield Entry(number, [*filter(None, _misp_values(attribute))], note)


def _is_set(attribute: dict[str, Any], flag: str) -> bool:
    return attribute.get(flag) in (True, "1")


def _misp_values(attribute: dict[str, Any]) -> Iterator[Found | None]:
    kinds, values = as_text(attribute["type"]), as_text(attribute["value"])
    if kinds == "filename":
        yield "filename", values.lower()
    for kind, value in zip(kinds.split("|"), values.split("|"), strict=False):
        if _MISP_TYPES.fullmatch(kind):
            yield classify(value)


def _misp_attributes(document: Any) -> Iterator[tuple[dict[str, Any], str]]:
    pending = [(document, "")]
    while pending:
        node, title = pending.pop()
        if isinstance(node, list):
            pending += [(item, title) for item in reversed(node)]
        elif isinstance(node, dict) and "type" in node and "value" in node:
            yield node, title
        elif isinstance(node, dict):
            title = as_text(node.get("info")) or title
            pending += [(node.get(k), title) for k in ("Object", "Attribute", "Event", "response")]


def _table(reading: Reading) -> Iterator[Entry]:
    header, table = headed_rows(reading)
    separator = reading.input.layout[0]
    names = _column_names(header)
    columns = _value_columns(names)
    notes = [index for index, name in enumerate(names) if _NOTE_COLUMN.fullmatch(name)]
    for number, cells in table:
        if cells[0].startswith("#"):
            continue
        if dict(zip(names, cells, strict=False)).get("to ids", "").lower() in ("0", "false"):
            reading.tally.assume(_NOT_SOUGHT)
            yield Entry(number, [], "")
            continue
        values = [part for i in columns for cell in cells[i : i + 1] for part in cell.split("|")]
        note = "; ".join(cell for i in notes for cell in cells[i : i + 1] if cell)
        yield Entry(number, [*filter(None, map(classify, values))], note, separator.join(cells))


def _column_names(header: list[str]) -> list[str]:
    return [" ".join(re.findall(r"[^\W_]+", cell[:100].lower())) for cell in header[:200]]


def _value_columns(names: list[str]) -> list[int]:
    telling = [index for index, name in enumerate(names) if _TELLING_COLUMN.fullmatch(name)]
    return telling or [index for index, name in enumerate(names) if _VALUE_COLUMN.fullmatch(name)]


def _list(reading: Reading) -> Iterator[Entry]:
    for number, line in reading.lines():
        if line.strip() and not line.lstrip().startswith(_COMMENT):
            found, note = _listed(line)
            yield Entry(number, found, note, line)


def _listed(line: str) -> tuple[list[Found], str]:
    """The indicators with which a line starts, after any bullet or label, and the rest of it."""
    text = _BULLET_OR_LABEL.sub("", line)
    words = re.findall(r"[^\s,;|]*://\S+|[^\s,;|]+", _refang(text[: 16 * _LONGEST]))
    found: list[Found] = []
    for word in words:
        each = classify(word)
        if each is None or (found and each[0] == "filename"):
            break
        found.append(each)
    return found, " ".join(words[len(found) :]).lstrip("#/- ")
