"""Finds the inputs, recognises each by its content, and hands it to its reader."""

import codecs
import hashlib
import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from moot._text.decoding import encoding_of

from .._events import Event, Indicator
from . import _documents, _indicators, _lines, _modsecurity, _tables
from ._dating import dated
from ._files import File, TooLarge, walk
from ._hindsight import with_hindsight
from ._options import ReadOptions
from ._reading import Input, Reading
from ._repeats import Repeats
from ._sessions import in_context, repeated
from ._tally import Tally
from ._windows import evtx
from ._windows import text as windows_text
from ._windows.programs import with_details

UNKNOWN_FORMATS = ("text", "json")
"""Those of files whose records are read, but mean nothing to Moot."""
_OWN_REPORT = re.compile(
    r'<!doctype html>.{0,2000}? · Moot</title>|\{\n  "status": .{0,100000}?\n  "stop_reason": '
    r"|at,incident,level,stage,summary,",
    re.DOTALL,
)
OWN_REPORT = "a report by Moot, and no log"
_NO_RECORDS = re.compile(r'\s*+(?:\[\s*+\]|\{\s*+"\w++"\s*+:\s*+\[\s*+\]\s*+\})\s*+')
_HEAD = 1 << 18
_HEAD_LINES = 400
# Bells, colour codes and auditd's separator would be taken for signs of a legacy encoding.
_CONTROLS_AS_SPACES = bytes.maketrans(bytes([7, 8, *range(14, 32)]), b" " * 20)
_LONE_HEADER = re.compile(r'(?:[A-Za-z_@." -]{1,40}+[,;\t|]){3,}+[A-Za-z_@." -]{1,40}+')
_READERS: dict[str, Callable[[Reading], Iterator[Event]]] = {
    "evtx": evtx.read,
    "lines": _lines.read,
    "declared": _tables.read_declared,
    "csv": _tables.read_csv,
    "json": _documents.read_json,
    "xml": _documents.read_xml,
    "modsecurity": _modsecurity.read,
    "windows-text": windows_text.read,
    "unknown-lines": _lines.read_unknown,
    "unknown-json": _documents.read_unknown_json,
}
_FOREIGN = {
    (b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd"): "a 7z, RAR or zstd archive; unpack it first",
    (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x0a\x0d\x0d\x0a"): (
        "a packet capture; run Zeek or Suricata on it and give their logs"
    ),
    (b"LPKSHHRH",): "a systemd journal; export it with journalctl -o json",
    (b"\x30\0\0\0LfLe",): "an old EVT log; convert it with wevtutil epl",
}


def discover(
    paths: Iterable[str | os.PathLike[str]],
    options: ReadOptions | None = None,
    *,
    intel: bool = False,
) -> list[Input]:
    """Every file under `paths`, usable or not. `intel` says that they hold indicators."""
    options = options or ReadOptions()
    inputs = []
    first_with: dict[str, str] = {}
    for file in walk(paths):
        input = _examine(file, options, intel)
        if input.sha256 in first_with:
            problem = f"same content as {first_with[input.sha256]}"
            input = replace(input, kind="unusable", problem=problem)
        elif input.sha256:
            first_with[input.sha256] = input.path
        inputs.append(input)
    return dated(inputs, options, _events)


def read_events(
    input: Input,
    options: ReadOptions | None = None,
    tally: Tally | None = None,
    *,
    mentioning: Collection[str] | None = None,
    repeats: Repeats | None = None,
) -> Iterator[Event]:
    """Stream the events of an input. Records that mention none of `mentioning` may be left out.

    For a record that `repeats` knows to be dull, the event is empty and `screened_out`.
    """
    if input.kind != "events":
        return iter(())
    return _events(Reading(input, options or ReadOptions(), tally or Tally(), mentioning, repeats))


def read_indicators(
    input: Input, options: ReadOptions | None = None, tally: Tally | None = None
) -> Iterator[Indicator]:
    if input.kind == "indicators":
        yield from _indicators.read(Reading(input, options or ReadOptions(), tally or Tally()))


def _events(reading: Reading) -> Iterator[Event]:
    input, tally = reading.input, reading.tally
    if input.shift:
        tally.assume(
            f"The export wrote local time as UTC, so times are moved by "
            f"{input.shift.total_seconds() / 3600:+g} h to agree with Sysmon's UtcTime."
        )
    events = in_context(with_details(_READERS[input.reader](reading), reading))
    for event in with_hindsight(events):
        event.path = input.path
        tally.records += 1
        yield event
        if "repeats" in event.fields:
            yield from repeated(event)


def _examine(file: File, options: ReadOptions, intel: bool) -> Input:
    input = Input(file.path, problem=file.problem, file=file)
    if file.problem:
        return input
    try:
        content = file.open()
        with io.BufferedReader(content) as stream:
            head = stream.read(_HEAD)
            if not head:
                return replace(input, problem=content.damage or "empty")
            input = _recognise(input, head, options, intel)
            if input.kind == "unusable":
                return replace(input, problem=content.damage or input.problem)
            if file.known:
                return replace(input, sha256=file.known[0], size=file.known[1])
            digest, size = hashlib.sha256(head), len(head)
            for block in iter(partial(stream.read, _HEAD), b""):
                digest.update(block)
                size += len(block)
    except TooLarge as error:
        return replace(input, kind="unusable", problem=str(error))
    return replace(input, sha256=digest.hexdigest(), size=size)


def _recognise(input: Input, head: bytes, options: ReadOptions, intel: bool) -> Input:
    if head.startswith(evtx.MAGIC) and not intel:
        return replace(input, kind="events", format="evtx", reader="evtx")
    if problem := next((why for magic, why in _FOREIGN.items() if head.startswith(magic)), ""):
        return replace(input, problem=problem)
    input = replace(input, encoding=options.encoding or _encoding(head))
    text = head.decode(input.encoding, "backslashreplace").lstrip("\ufeff")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", _HEAD_LINES)
    lines = [line.lstrip("\0\ufeff") for line in lines[:_HEAD_LINES]]
    if not text.strip() or _NO_RECORDS.fullmatch(text):
        return replace(input, problem="empty")
    if _OWN_REPORT.match(text.lstrip()):
        return replace(input, problem=OWN_REPORT)
    paths = _documents.json_paths(text) if text.lstrip()[0] in "[{" else []
    found = _indicators.recognise_document(text, paths) if paths else None
    log = None if intel else _recognise_log(input, options, text, lines, paths)
    # A threat list can have a time and a message, but not the keys of one particular log.
    if log and not (found and log[1] == "records"):
        return replace(input, kind="events", reader=log[0], format=log[1], layout=log[2])
    if found is None and intel and (format := _plainly_a_log(input, options, lines)):
        return replace(input, problem=f"{format} is a log; give it without --intel")
    if found := found or _indicators.recognise_list(lines, certain=intel):
        return replace(input, kind="indicators", format=found[0], layout=found[1])
    if "\0" in text:
        return replace(input, problem="unknown format: not text, or --encoding is needed")
    input = replace(input, problem=_why_unknown(text.strip(), intel))
    if intel or _LONE_HEADER.fullmatch(text.strip()):
        return input
    return _unknown(input, lines, paths)


def _unknown(input: Input, lines: list[str], paths: list[str]) -> Input:
    """Text or JSON in no known format is still read, so that indicators are sought in it."""
    input = replace(
        input, kind="events", reader="unknown-lines", format="json" if paths else "text"
    )
    filled = [line for line in lines if line.strip()]
    if not paths or (len(filled) > 1 and _lines.is_record(filled[0])):
        return input
    layout = next((path for path in ("item", _documents.CLOUDTRAIL) if path in paths), "")
    return replace(input, reader="unknown-json", layout=layout)


def _plainly_a_log(input: Input, options: ReadOptions, lines: list[str]) -> str:
    """Each line of an access log starts with an address, and would pass for an indicator."""
    reading, top = Reading(input, options, Tally()), [line for line in lines if line.strip()][:10]
    formats = [found[0] for line in top if (found := _lines.recognise(reading, [line]))]
    return formats[0] if 2 * len(formats) > len(top) else ""


def _why_unknown(text: str, intel: bool) -> str:
    start = text.splitlines()[0][:60]
    if _LONE_HEADER.fullmatch(text):
        return f"a header with no rows below it: {start!r}"
    if text.startswith(("```", "//", "/*")):
        return f"starts with {start!r}, which is no data; remove the fence or the comment"
    advice = "no indicator found" if intel else "see --log-formats and --intel"
    return f"unknown format, starting {start!r}; {advice}"


def _encoding(head: bytes) -> str:
    """A log is streamed, so only its head is judged, and UTF-8 may follow an ASCII head."""
    if b"\0" not in head:  # The detector is slow to load, and most logs have no need of it.
        with suppress(UnicodeDecodeError):
            codecs.utf_8_decode(head, None, len(head) < _HEAD)  # A head may end in mid-character.
            return "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else "utf-8"
    name = encoding_of(head.translate(_CONTROLS_AS_SPACES), extra="logs")
    return "utf-8" if name is None or name == "ascii" else name


def _recognise_log(
    input: Input, options: ReadOptions, text: str, lines: list[str], paths: list[str]
) -> tuple[str, str, str] | None:
    """The reader, the format and the layout."""
    reading = Reading(input, options, Tally())
    filled = [line for line in lines if line.strip()]
    if any(line.startswith("#fields\t") for line in filled):
        return "declared", "zeek", ""
    if any(line.lower().startswith("#fields:") for line in filled):
        return "declared", "w3c", ""
    if any(map(_modsecurity.BOUNDARY.fullmatch, filled)):
        return "modsecurity", "modsecurity-audit", ""
    if any(map(windows_text.OPENING.fullmatch, filled[:20])):
        return "windows-text", "windows-text", ""
    if any(
        line.lstrip().startswith(("<?xml", "<Event")) for line in filled[:3]
    ) and _documents.XML_EVENT.search(text):
        return "xml", "windows-xml", ""
    if not paths and (table := _tables.recognise_csv(reading, lines)):
        return "csv", *table
    # A JSON log is best read by line, where a fault costs one record. A document that is saved on
    # one line is no such log.
    has_records = "" in paths or "item" in paths
    by_line = _lines.recognise(reading, filled) if has_records or not paths else None
    one_per_line = by_line and any(map(_lines.is_record, filled[:3]))
    if paths and not one_per_line and (found := _documents.recognise_json(reading, text, paths)):
        return "json", *found
    return ("lines", *by_line) if by_line else None
