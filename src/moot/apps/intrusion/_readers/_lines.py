"""Logs with a record on each line, be it text or JSON, and records that run over several."""

import re
from collections import Counter
from collections.abc import Iterator

from .._events import Event
from . import _limits
from ._formats import Format
from ._parser import Parser
from ._reading import Reading
from ._values import Unreadable

_PUNCTUATION = ("", "[", "]", ",")
_REPEATED = re.compile(r"(?<=: )message repeated (\d+) times: \[ ?(.*)\]\s*$", re.DOTALL)
_SELF_CONTAINED = ("windows-json", "access-log", "zeek", "suricata-eve", "aws-waf", "aws-elb")


def recognise(reading: Reading, lines: list[str]) -> tuple[str, str] | None:
    """The commonest format among `lines`, and the outermost format that it comes in."""
    parser = Parser(reading)
    seen: Counter[str] = Counter()
    for line in lines:
        try:
            seen[parser.line(line.lstrip()).name] += 1
        except Unreadable:
            continue
        if seen.total() == 50:
            break
    return next(((name, name.split(" in ")[-1]) for name, _ in seen.most_common(1)), None)


def read(reading: Reading) -> Iterator[Event]:
    parser = Parser(reading, first=reading.input.layout)
    unwanted = reading.unwanted if reading.input.format in _SELF_CONTAINED else None
    format = next((f for f in reading.formats.formats if f.name == reading.input.layout), None)
    for number, raw in _records(reading, format):
        text = raw.lstrip()
        if text[:1] in "#[]," and (text.rstrip() in _PUNCTUATION or _is_comment(text, format)):
            continue
        if unwanted and unwanted(text):
            continue
        repeats = _REPEATED.search(text, 0, 8192) if ": message repeated " in text[:256] else None
        try:
            event = parser.line(text[: repeats.start()] + repeats[2] if repeats else text).event
        except Unreadable as error:
            reading.tally.skip(str(error), number, raw)
            continue
        if repeats:
            event.fields["repeats"] = repeats[1]
        event.record, event.raw = number, raw
        yield event


def read_unknown(reading: Reading) -> Iterator[Event]:
    """A file whose head is in no known format. Lines like those can still be searched as text."""
    parser = Parser(reading)
    for number, line in reading.lines():
        if text := line.strip():
            try:
                event = parser.line(text).event
            except Unreadable:
                event = Event()
            event.record, event.raw = number, line
            yield event


def _is_comment(text: str, format: Format | None) -> bool:
    """A line that opens with # is one, unless the file's format has its records open so."""
    regexes = format.regexes if format else ()
    return text[0] == "#" and not any(r.pattern[0] == "#" and r.match(text) for r in regexes)


def _records(reading: Reading, format: Format | None) -> Iterator[tuple[int, str]]:
    if format is None or not format.continuation:
        yield from reading.lines()
        return
    continues = re.compile(format.continuation).match
    start, size = 0, 0
    held: list[str] = []
    for number, line in reading.lines():
        if not line.strip():
            continue
        if not (held and continues(line)):
            if held:
                yield start, "\n".join(held)
            start, size, held = number, 0, []
        size += len(line)
        if size <= _limits.LINE:
            held.append(line)
        else:
            reading.skip_long(number, line)
    if held:
        yield start, "\n".join(held)


def is_record(line: str) -> bool:
    """Whether a line of JSON looks like one whole object."""
    bare = line.strip("[], \t")
    return bare[:1] == "{" and bare[-1:] == "}"
