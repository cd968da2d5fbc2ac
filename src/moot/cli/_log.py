"""`moot log`."""

import asyncio
import json
from collections import deque
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from pydantic_core import to_jsonable_python

from moot import Board
from moot._wire.names import label
from moot.cli import _options as options
from moot.cli._boards import Place, commits
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import (
    AUTHOR,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    TYPE,
    WARNING,
    Page,
    Part,
    clip,
    count,
    entries,
    fields,
)
from moot.types import Ending, LogEntry

_FOLLOW_POLL = 0.2
_BOOKKEEPING = ("declare", "enlist", "start", "keep")


def register(app: typer.Typer) -> None:
    app.command()(log)


def log(
    board: BoardUrl,
    name: BoardName = "default",
    after: Annotated[int, typer.Option(min=0, metavar="N", help="Only past this position.")] = 0,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Only by this one.")] = None,
    limit: options.Latest = None,
    whole: Annotated[
        bool, typer.Option("--all", help="Include bookkeeping, as JSON always does.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on as commits come. JSON is one a line.")
    ] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """List a board's commits in order: who wrote what, and when."""
    writer, whole = _Writer(whole), whole or format is Format.JSON

    async def job(opened: Board) -> None:
        position = after
        most: int | None = options.latest(limit, format)
        while True:
            kept, found = deque[LogEntry](maxlen=most), 0
            async for commit in commits(opened, position):
                position = commit.position
                if author in (None, commit.author) and (whole or any(map(_matters, commit.ops))):
                    kept.append(commit)
                    found += 1
            if format is Format.TEXT and not found and not follow:
                Page().say("No commit matches.")
            elif format is Format.TEXT:
                writer.write(kept, found - len(kept))
            elif not follow:
                print_json(list(kept))
            else:
                for commit in kept:
                    print(json.dumps(commit, default=to_jsonable_python), flush=True)
            if not follow:
                return
            most = None
            while opened.view().position <= position:  # noqa: ASYNC110
                await asyncio.sleep(_FOLLOW_POLL)

    Place(board, name).visit(job)


def _matters(op: dict[str, Any]) -> bool:
    if op["op"] == "finish":
        return "ending" in op
    return "reason" in op if op["op"] == "report" else op["op"] not in _BOOKKEEPING


class _Writer:
    def __init__(self, whole: bool) -> None:
        self._page, self._whole, self._day, self._width = Page(), whole, "", 0

    def write(self, some: deque[LogEntry], earlier: int) -> None:
        if earlier:
            self._page.say((f"… {earlier:,} earlier, which a larger --limit shows", FAINT))
        self._width = min(max([self._width, *(len(commit.author) for commit in some)]), 24)
        for commit in some:
            if (day := f"{commit.at:%Y-%m-%d} UTC") != self._day:
                self._page.say((day, STRONG))
                self._day = day
            lead: list[Part] = [(f"{commit.position:>5}  {commit.at:%H:%M:%S}  ", FAINT)]
            lead.append((f"{commit.author:<{self._width}}  ", AUTHOR))
            for line in self._lines(commit):
                self._page.row(*lead, *line)
                lead = [" " * (self._width + 19)]

    def _lines(self, commit: LogEntry) -> Iterator[list[Part]]:
        return (_describe(op) for op in commit.ops if self._whole or _matters(op))


def _describe(op: dict[str, Any]) -> list[Part]:
    id = (f"{op.get('id')}  ", FAINT)
    match op["op"]:
        case "post":
            return [("+ ", GOOD), id, (label(op["type"]), TYPE), "  ", fields(op["value"])]
        case "again":
            return [("= ", GOOD), id, "found again"]
        case "retract":
            return [("- ", BAD), id, "retracted", f": {op['reason']}" if "reason" in op else ""]
        case "restore":
            return [("+ ", GOOD), id, "restored"]
        case "revoke":
            return [("- ", BAD), id, "lost a finder to a rollback"]
        case "redo" | "retry":
            return [(op["op"], STRONG), f" {op['source']}: {count(len(op['triggers']), 'trigger')}"]
        case "archive":
            return [(f"archived {entries(len(op['ids']))}", FAINT)]
        case "begin":
            return [("run began", STRONG), f" ({op['driver']}): {clip(', '.join(op['sources']))}"]
        case "report" if "reason" in op:
            return [("run ended", STRONG), f": {op['reason']}"]
        case "finish":
            ending, note = op.get("ending", Ending.DONE), op.get("note", "").rstrip()
            said = clip(note.rpartition("\n")[2])
            return [(ending, FAINT if ending == Ending.DONE else WARNING), f": {said}" * bool(said)]
    rest = {key: value for key, value in op.items() if key not in ("op", "schema", "digest")}
    return [(f"{op['op']}  ", FAINT), fields(rest)]
