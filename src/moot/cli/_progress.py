"""Showing a run on standard error while it goes."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import Any

from rich.text import Text

from moot import Board, Fact
from moot._wire.names import label
from moot.cli._text import AUTHOR, BAD, FAINT, GOOD, TYPE, Page, clip, count, gist, text
from moot.types import Change, ChangeKind, Presence, Progress

_BURST, _LINES_A_SECOND = 100, 10
_MARKS = {
    ChangeKind.POSTED: ("+", GOOD),
    ChangeKind.REVIVED: ("+", GOOD),
    ChangeKind.WITHDRAWN: ("-", BAD),
}


class Ticker:
    """A line for each change and each failure and, at a terminal, a line of who is at work.

    A fast run would spend its time printing, so lines past a steady rate are only counted.
    """

    def __init__(self, errors: Page, *, quiet: bool, boards: bool = False) -> None:
        self._errors, self._quiet, self._boards = errors, quiet, boards
        self._running: Counter[str] = Counter()
        self._finished = self._left_out = 0
        self._allowance, self._last = float(_BURST), time.monotonic()
        self.tracer = None if quiet else self._trace

    @contextmanager
    def _trace(self, name: str, details: dict[str, Any]) -> Iterator[None]:
        if name != "activation":
            yield
            return
        source = details["source"]
        self._running[source] += 1
        try:
            yield
        finally:
            self._running[source] -= 1
        self._finished += 1
        where = (f"{details['board']}  " * self._boards, FAINT)
        if error := details.get("error"):
            if self._may_print():
                cause = clip(f"{type(error).__name__}: {error}")
                self._errors.row(("! ", BAD), where, (source, AUTHOR), " failed: ", cause)
        elif self._boards and self._may_print():
            made = count(len(details.get("entries", ())), "write")
            self._errors.row(("+ ", GOOD), where, (source, AUTHOR), f"  {made}")

    def __rich__(self) -> Text:
        busy = [(name, n) for name, n in self._running.copy().items() if n]
        names = ", ".join(name + f" ×{n}" * (n > 1) for name, n in busy[:5])
        return text(names or "waiting", (f"  {count(self._finished, 'activation')}", FAINT))

    @asynccontextmanager
    async def showing(self, board: Board | None = None) -> AsyncIterator[None]:
        live = self._errors.console.is_terminal and not self._quiet
        changes = None if self._quiet or board is None else board.watch()
        with self._errors.console.status(self) if live else nullcontext():
            following = asyncio.create_task(self._follow(changes))
            try:
                yield
            finally:
                await asyncio.sleep(0)  # The last commit has woken it.
                following.cancel()
                self._account()

    async def _follow(self, changes: AsyncIterator[Change[Fact] | Progress] | None) -> None:
        if changes is None:
            return
        async for change in changes:
            if isinstance(change, Progress):
                if self._may_print():
                    said = (clip(str(change.value)), FAINT)
                    self._errors.row(("· ", FAINT), (change.source, AUTHOR), "  ", said)
            elif change.kind in _MARKS and self._may_print():
                self._show(change)

    def _show(self, change: Change[Fact]) -> None:
        entry = change.entry
        if isinstance(entry.value, Presence):
            return
        self._errors.row(
            _MARKS[change.kind],
            (f" {entry.id}  ", FAINT),
            (label(entry.type), TYPE),
            (f" by {entry.author}  ", AUTHOR),
            gist(entry),
        )

    def _may_print(self) -> bool:
        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._last) * _LINES_A_SECOND, _BURST)
        self._last = now
        if self._allowance < (_LINES_A_SECOND if self._left_out else 1):
            self._left_out += 1
            return False
        self._allowance -= 1
        self._account()
        return True

    def _account(self) -> None:
        if self._left_out:
            self._errors.say((f"  … and {self._left_out:,} more", FAINT))
            self._left_out = 0
