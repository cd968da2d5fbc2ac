"""Listing a store's boards and their questions, without opening them."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Generic, Self, TypeVar

from moot._core.board import copies
from moot._core.board.log import Log
from moot._core.board.replica import Replica
from moot._core.catalog import scan
from moot._core.catalog.summary import (
    HAS_FAILURES,
    HAS_QUESTIONS,
    HAS_WORK,
    Summary,
    decode,
    summarize,
)
from moot._core.errors import BadInput, MootError, NoSuchBoard, StoreError, StoreUnavailable
from moot._core.model.canonical import moment
from moot._core.reasoning.questions import OpenQuestion, questions
from moot._core.state.draft import check_text
from moot._core.stores.port import Store, SummaryRow
from moot._core.stores.registry import Location, opened, resolve

T = TypeVar("T")

_PAGE = 256
_REPLICAS_KEPT = 16
_NAMES_SUGGESTED = 20


@dataclass(frozen=True, slots=True)
class BoardSummary:
    """How one board stands."""

    name: str
    position: int
    entries: int
    """Live entries, workers' presences aside."""
    has_work: bool
    """Whether `board.quiet()` would wait."""
    due: datetime | None
    """When time alone next gives it work: a timer, a retry or a question's deadline."""
    open_questions: int
    active_at: datetime
    """When an entry was last posted or changed."""
    tokens: int
    usd: float
    reason: str | None
    """Why its last run ended."""
    parked: int
    """Triggers that failed, and wait to be retried."""
    has_failures: bool
    """A trigger is parked, or the last run failed or was cut off by a limit."""


@dataclass(frozen=True, slots=True)
class BoardQuestion:
    """An open question, and the board that asks it."""

    board: str
    question: OpenQuestion


@dataclass(frozen=True, slots=True)
class Listing(Generic[T]):
    """One page of results, in order of board name."""

    items: list[T]
    next: str | None
    """Pass this as `after` for the next page. None on the last."""
    unreadable: dict[str, str]
    """The boards in this page's range that could not be read, each with its error."""


class Catalog:
    """The boards of one store. Write `async with Catalog(url) as catalog:`.

    Answers come from the summaries that the store keeps. A board is read only if its summary is
    missing or out of date. While a catalog is open, boards on the same URL share its connections.
    With `create=True`, a SQLite file is made if there is none.
    """

    def __init__(
        self, url: Location, *, create: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        self._target, self._create, self._clock = resolve(url), create, clock
        self._exits = AsyncExitStack()
        self._opened: Store | None = None
        self._replicas: OrderedDict[str, Replica] = OrderedDict()
        """The boards that had to be read, so that a busy one is not folded afresh each time."""

    async def __aenter__(self) -> Self:
        if self._opened:
            raise RuntimeError("This catalog is open already.")
        store = opened(self._target, create=self._create)
        self._opened = await self._exits.enter_async_context(store)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._opened = None
        self._replicas.clear()
        await self._exits.aclose()

    @property
    def _store(self) -> Store:
        if self._opened is None:
            raise RuntimeError("The catalog is not open. Write `async with Catalog(...)`.")
        return self._opened

    async def names(self, match: str = "*", *, after: str = "", limit: int = 1000) -> Listing[str]:
        """List the names that match a glob. No board is read."""
        names: list[str] = []
        async for row in self._rows(match, None, after and scan.following(after), limit):
            if len(names) == limit:
                return Listing(names, names[-1], {})
            names.append(row.board)
        return Listing(names, None, {})

    async def boards(
        self,
        match: str = "*",
        *,
        where: Callable[[str], object] | None = None,
        has_work: bool | None = None,
        has_questions: bool | None = None,
        has_failures: bool | None = None,
        after: str = "",
        limit: int = 100,
    ) -> Listing[BoardSummary]:
        """List the boards whose names match a glob and pass `where`, with how each stands."""
        found, unreadable, last = list[BoardSummary](), dict[str, str](), after
        wanted = {
            HAS_WORK: has_work,
            HAS_QUESTIONS: has_questions or None,
            HAS_FAILURES: has_failures,
        }
        async for row in self._rows(match, where, after and scan.following(after), limit, wanted):
            summary = decode(row.summary)
            if not summary or summary.head != row.head or summary.suspended:
                summary, _ = await self._read(row, unreadable)
            if (
                summary
                and has_work in (None, summary.has_work)
                and has_questions in (None, summary.question_count > 0)
                and has_failures in (None, summary.has_failures)
            ):
                if len(found) == limit:
                    return Listing(found, last, unreadable)
                found.append(_public(row.board, summary))
            last = row.board
        return Listing(found, None, unreadable)

    async def questions(
        self,
        match: str = "*",
        *,
        where: Callable[[str], object] | None = None,
        only: Callable[[BoardQuestion], object] | None = None,
        after: str = "",
        limit: int = 100,
    ) -> Listing[BoardQuestion]:
        """List the open questions of the boards that match, each board's oldest first.

        `where` picks boards by name, and `only` picks among their questions.
        """
        found, unreadable, last = list[BoardQuestion](), dict[str, str](), after
        last_place, _, start = after.partition("/")
        async for row in self._rows(match, where, start, limit, {HAS_QUESTIONS: True}):
            summary = decode(row.summary)
            if (
                summary
                and summary.head == row.head
                and summary.question_count == len(summary.questions)
                and not summary.suspended
            ):
                asked = summary.questions
            else:
                _, asked = await self._read(row, unreadable)
            for place, question in sorted((_place(one), one) for one in asked):
                item = BoardQuestion(row.board, question)
                if (row.board > start or place > last_place) and (only is None or only(item)):
                    if len(found) == limit:
                        return Listing(found, last, unreadable)
                    found.append(item)
                    last = f"{place}/{row.board}"
        return Listing(found, None, unreadable)

    async def fork(
        self, board: str, name: str, *, at: int | None = None, url: Location | None = None
    ) -> int:
        """Do as `Board.fork` does, and say how many commits were copied.

        The board is not opened, so this rescues the commits that precede a damaged record.
        """
        if not await self._store.head(check_text(board, "A board's name")):
            raise await no_such_board(self._store, board)
        target = self._target if url is None else resolve(url)
        return await copies.copy(
            Log(self._store, board), at, target, check_text(name, "A board's name")
        )

    async def _rows(
        self,
        match: str,
        where: Callable[[str], object] | None,
        start: str,
        limit: int,
        wanted: dict[str, bool | None] | None = None,
    ) -> AsyncIterator[SummaryRow]:
        """Give the boards that may be wanted, going by whether their labels have some words."""
        if limit < 1:
            raise BadInput(f"limit is a number of rows, 1 or more, not {limit!r}.")
        words = {word: value for word, value in (wanted or {}).items() if value is not None}

        def fits(label: str) -> bool:
            return all((word in label.split()) == words[word] for word in words)

        page = min(limit + 1, _PAGE) if where is None and not words else _PAGE
        prefix = scan.prefix_of(match)
        async for row in scan.rows(self._store, start, prefix, page, fits if words else None):
            if row.head and fnmatchcase(row.board, match) and (where is None or where(row.board)):
                yield row

    async def _read(
        self, row: SummaryRow, unreadable: dict[str, str]
    ) -> tuple[Summary | None, list[OpenQuestion]]:
        """Rebuild a summary from the log, and store it for others."""
        replica = Replica(Log(self._store, row.board), self._clock)
        earlier = decode(row.summary)
        try:
            await replica.load(self._replicas.pop(row.board, None))
            summary, asked = summarize(replica, earlier), questions(replica.view())
        except StoreUnavailable:
            raise
        except MootError as error:
            unreadable[row.board] = str(error)
            return None, []
        if not replica.head:  # It was dropped meanwhile.
            return None, []
        self._replicas[row.board] = replica
        if len(self._replicas) > _REPLICAS_KEPT:
            self._replicas.popitem(last=False)
        if summary != earlier:
            with suppress(StoreError):  # The store may be read-only.
                await summary.store(self._store, row.board)
        await asyncio.sleep(0)
        return summary, asked


async def no_such_board(store: Store, name: str) -> NoSuchBoard:
    names = ", ".join(row.board for row in await store.summaries("", _NAMES_SUGGESTED))
    return NoSuchBoard(f"The store has no board called {name!r}. It has: {names or 'none'}.")


def _place(question: OpenQuestion) -> str:
    """Give text by which a board's questions sort, and which outlasts the question itself."""
    return f"{question.asked_at.astimezone(UTC):%Y%m%d%H%M%S%f}-{question.id}"


def _public(name: str, summary: Summary) -> BoardSummary:
    due = summary.next_due()
    return BoardSummary(
        name,
        summary.position,
        summary.entries,
        summary.has_work,
        None if due is None else moment(due),
        summary.question_count,
        moment(summary.active_at),
        summary.tokens,
        summary.usd,
        summary.reason,
        summary.parked,
        summary.has_failures,
    )
