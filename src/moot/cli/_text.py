"""The pieces that the commands' output is made of. All text passes through `printable`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text

from moot import (
    Answer,
    Conclusion,
    Entry,
    Evidence,
    Fact,
    Hypothesis,
    Outcome,
    Question,
    Ruling,
    TimelineEvent,
)
from moot._terminal import printable
from moot._wire.names import label
from moot.cli._shared import console
from moot.types import Decision, Status

Part = str | Text | tuple[object, str]
"""Plain text, or text with a style."""

TYPE, AUTHOR, FAINT, STRONG = "cyan", "magenta", "dim", "bold"
GOOD, WARNING, BAD = "green", "yellow", "red"

_STATUS_STYLES = {Status.REJECTED: BAD, Status.UNSUPPORTED: BAD, Status.OUTDATED: WARNING}

_LONGEST_VALUE, _MOST_FIELDS, _WIDEST_COLUMN = 120, 20, 4000
_UNBOUNDED = 1_000_000

_GISTS: dict[type[Fact], str] = {
    Evidence: "{summary}",
    Hypothesis: "{phenomenon}: {claim}",
    TimelineEvent: "{stage}: {description}",
    Conclusion: "{about}: {verdict} ({confidence})",
    Ruling: "{about}: {verdict} ({reason})",
    Decision: "{about}: {verdict}",
    Question: "{text}",
    Answer: "{choice} ({text})",
}


def text(*parts: Part) -> Text:
    whole = Text()
    for part in parts:
        if isinstance(part, Text):
            whole.append_text(part)
        else:
            words, style = part if isinstance(part, tuple) else (part, "")
            whole.append(printable(words), style)
    return whole


class Page:
    """Writes lines to standard output, or to standard error."""

    def __init__(self, *, stderr: bool = False) -> None:
        self.console: Console = console(stderr=stderr)

    def say(self, *parts: Part) -> None:
        """Write a line in full."""
        self.console.print(text(*parts), soft_wrap=True)

    def row(self, *parts: Part) -> None:
        """Write a line of a list. At a terminal it is cut to the width."""
        line = text(*parts)
        line.rstrip()
        if self.console.is_terminal:
            line.truncate(self.console.width, overflow="ellipsis")
        self.say(line)

    def heading(self, title: str) -> None:
        self.say()
        self.say((title, STRONG))

    def block(self, lines: str, indent: str = "  ", style: str = "") -> None:
        for line in lines.rstrip("\n").split("\n"):
            self.say(indent, (line, style))

    def table(self, rows: Iterable[Sequence[Part]], indent: str = "", right: str = "") -> None:
        """Write rows in columns. Those with an `r` at their place in `right` align right."""
        cells = [[text(cell) for cell in row] for row in rows]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        # rich's Table would measure and wrap every cell, which takes most of a long list's time.
        with self.console:  # Buffers the output.
            for row in cells:
                self.row(indent, *_aligned(row, widths, right))

    def draw(self, layout: RenderableType, indent: str = "") -> None:
        """Write a tree at its natural width, each line as `row` does."""
        options = self.console.options.update_width(_UNBOUNDED)
        for line in Segment.split_lines(self.console.render(layout, options)):
            self.row(indent, Text.assemble(*((one.text, one.style or "") for one in line)))

    def hint(self, purpose: str, command: str) -> None:
        self.say((f"{purpose}: ", FAINT), command)


def _aligned(row: list[Text], widths: list[int], right: str) -> Iterator[Part]:
    for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
        if width:
            gap = " " * (min(width, _WIDEST_COLUMN) - cell.cell_len)
            yield from (gap, cell, "  ") if right[place : place + 1] == "r" else (cell, gap + "  ")


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def entries(number: int) -> str:
    return count(number, "entry", "entries")


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC" if not at.utcoffset() else at.isoformat(" ", "seconds")


def clip(words: str, most: int = _LONGEST_VALUE) -> str:
    return words if len(words) <= most else words[: most - 1] + "…"


def spell(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def fields(data: dict[str, Any]) -> Text:
    """Return a value's fields on one line, without the empty ones."""
    filled = [(name, value) for name, value in data.items() if value not in (None, "", [], {})]
    parts: list[Part] = []
    for name, value in filled[:_MOST_FIELDS]:
        parts += (" ", (f"{name}=", FAINT), clip(spell(value)))
    return text(*parts[1:], " …" if len(filled) > _MOST_FIELDS else "")


def gist(entry: Entry[Fact]) -> Text:
    """Say on one line what an entry holds."""
    for kind, form in _GISTS.items():
        if isinstance(entry.value, kind):
            return text(clip(form.format_map(vars(entry.value)), 2 * _LONGEST_VALUE))
    return fields(entry.data)


def status_mark(status: Status, reason: str = "") -> Text:
    if status is Status.LIVE:
        return Text()
    return text((f"[{reason or status}] ", _STATUS_STYLES.get(status, FAINT)))


def entry_row(entry: Entry[Fact]) -> list[Part]:
    return [
        (entry.id, FAINT),
        (label(entry.type), TYPE),
        (entry.author, AUTHOR),
        text(status_mark(entry.status), gist(entry)),
    ]


def write_entry(page: Page, entry: Entry[Fact], reason: str = "") -> None:
    """Write who posted an entry and when, and then every field in full."""
    mark = status_mark(entry.status, reason)
    page.say((label(entry.type), f"{STRONG} {TYPE}"), f" {entry.id}", " " * bool(mark), mark[:-1])
    when = f" at {moment(entry.posted_at)}, position {entry.position}"
    page.say(("by ", FAINT), (", ".join(entry.finders), AUTHOR), (when, FAINT))
    data = entry.data
    width = max(map(len, data), default=0)
    for name, value in data.items():
        first, *rest = (value if isinstance(value, str) else spell(value)).split("\n")
        page.say("  ", (name.ljust(width), FAINT), "  ", first)
        for line in rest:
            page.say(" " * (width + 4), line)


def write_outdated(page: Page, number: int) -> None:
    if number:
        hidden = (
            f"{count(number, 'result')} on this board {'is' if number == 1 else 'are'} outdated"
        )
        page.say((f"{hidden}, and left out until redone. Run the team again.", WARNING))


def write_outcome(page: Page, found: Outcome, *, sides: bool = False) -> None:
    verdict = (found.verdict, f"{STRONG} {GOOD}") if found.verdict else ("undecided", WARNING)
    page.say("  ", found.about, ": ", verdict, (f" ({found.reason}) {found.explanation}", FAINT))
    if sides:
        page.table(
            (
                [
                    (entry.id, FAINT),
                    text(side.verdict, (f" [{side.mark}]" if side.mark else "", BAD)),
                    (entry.author, AUTHOR),
                    count(len(side.supports), "support"),
                    (clip(entry.value.rationale), FAINT),
                ]
                for side in found.sides
                for entry in side.conclusions
            ),
            indent="    ",
        )
