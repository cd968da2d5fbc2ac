"""The summary that a store keeps of each board, and the label that it files the board under.

A summary speaks for one head of the log. Any append outdates it and clears the label, in the same
transaction. So a crash before the next summary leaves the board marked as unknown, never as done.
"""

import asyncio
import logging
import time
import zlib
from contextlib import suppress
from itertools import chain

from msgspec import MsgspecError, Struct, json

from moot._core.board.replica import Replica
from moot._core.catalog import progress
from moot._core.errors import MootError
from moot._core.model.builtin import Presence
from moot._core.model.fact import ROOT, Fact
from moot._core.model.records import Report
from moot._core.reasoning.backlog import backlog
from moot._core.reasoning.questions import OpenQuestion, questions
from moot._core.state.graph import StatusChange
from moot._core.state.state import State
from moot._core.stores.port import SUMMARY, Store

logger = logging.getLogger("moot.board")

UNKNOWN = ""
"""The label of a board that has been written to since its last summary."""
HAS_WORK, HAS_QUESTIONS, HAS_FAILURES, _SUMMARIZED = "work", "questions", "failures", "-"

_QUESTION_BYTES = 256 * 1024
_MOST_TEAMS = 32
_REFRESH_SECONDS = 1.0
_CLOSING_SECONDS = 2.0
_CUT_OFF = ("failed", "timed_out", "budget_exhausted", "round_budget_exhausted")


class Visit(Struct, omit_defaults=True):
    """A team had nothing to do at this record."""

    head: int
    record: str
    due: int | None = None
    """When time alone gives the team work, in microseconds since 1970."""
    blocked_at: int | None = None
    """When it left work that is parked or over a limit. A worker that starts later tries again."""
    workers: tuple[str, ...] = ()
    """The presences of the workers that were still on the board."""


class Summary(Struct, omit_defaults=True):
    head: int
    position: int
    entries: int
    has_work: bool
    active_at: int
    tokens: int = 0
    usd: float = 0.0
    reason: str | None = None
    parked: int = 0
    due: int | None = None
    question_count: int = 0
    questions: list[OpenQuestion] = []
    """Empty if they take too much room, and must be read from the board."""
    suspended: bool = False
    """A conflict will become a question with time alone, so `questions` cannot be relied on."""
    visits: dict[str, Visit] = {}
    """By team, oldest first."""

    @property
    def has_failures(self) -> bool:
        return self.parked > 0 or self.reason in _CUT_OFF

    def label(self) -> str:
        words = [_SUMMARIZED]
        if self.has_failures:
            words.append(HAS_FAILURES)
        if self.has_work:
            words.append(HAS_WORK)
        if self.question_count or self.suspended:
            words.append(HAS_QUESTIONS)
        done = (team for team, visit in self.visits.items() if visit.head == self.head)
        return " ".join(words + sorted(done))

    def next_due(self) -> int | None:
        dues = (self.due, *(visit.due for visit in self.visits.values() if visit.head == self.head))
        return min((due for due in dues if due is not None), default=None)

    def visit_now(self, replica: Replica, report: Report | None) -> Visit:
        """Describe a team that has nothing to do at the head. Any team answers for a deadline."""
        due = min(filter(None, (self.due, progress.due(report))), default=None)
        return Visit(self.head, replica.last_id, due, workers=progress.live_workers(replica.state))

    def add_visit(self, team: str, visit: Visit) -> None:
        others = [item for item in self.visits.items() if item[0] != team]
        self.visits = dict([*others, (team, visit)][-_MOST_TEAMS:])

    async def store(self, store: Store, board: str) -> bool:
        """Say whether it was stored. It is not if the board has moved on."""
        data = _checksum(text := json.encode(self)) + text
        return await store.put_summary(board, self.head, self.label(), self.next_due(), data)


def decode(data: bytes | None) -> Summary | None:
    """Give None for a summary that is absent or damaged."""
    head, space, text = (data or b"").partition(b" ")
    if head + space != _checksum(text):
        return None
    try:
        return json.decode(text, type=Summary)
    except (MsgspecError, UnicodeError):
        return None


def _checksum(text: bytes) -> bytes:
    return b"%08x " % zlib.crc32(text)


async def stored(store: Store, board: str) -> Summary | None:
    return decode(await store.get(board, SUMMARY))


def summarize(replica: Replica, earlier: Summary | None) -> Summary:
    """Work out a board's summary. Only other teams' visits are taken from the earlier one."""
    state, view = replica.state, replica.view()
    asked, traces = questions(view), [history.trace for history in state.sources.values()]
    last_run = next(reversed(state.runs.values()), None)
    report = last_run.report if last_run else None
    dues = [int(one.deadline.timestamp() * 1e6) for one in asked if one.deadline and one.fallback]
    summary = Summary(
        head=replica.head,
        position=state.position,
        entries=view.count(Fact) - view.count(Presence),
        has_work=progress.has_work(state),
        active_at=_last_activity(state) or (earlier.active_at if earlier else state.origin),
        tokens=sum(trace.tokens for trace in traces),
        usd=sum(trace.usd for trace in traces),
        reason=report.reason if report else None,
        parked=sum(len(trace.parked) for trace in traces),
        due=min(dues, default=None),
        question_count=len(asked),
        questions=asked if len(json.encode(asked)) <= _QUESTION_BYTES else [],
        suspended=bool(backlog(view).suspended),
        visits=earlier.visits if earlier else {},
    )
    if finished := progress.finished_team(state):
        team, report = finished
        summary.add_visit(team, summary.visit_now(replica, report))
    return summary


def _last_activity(state: State) -> int | None:
    """Give the time at which an entry was last posted or changed, workers' presences aside."""
    for change in chain(reversed(state.journal), reversed(state.region(ROOT).nodes)):
        if (
            change.node if isinstance(change, StatusChange) else change
        ).kind.name != progress.PRESENCE:
            return change.commit.at
    return None


class Summarizer:
    """Stores an open board's summary soon after this process writes to it, and when it closes."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._task: asyncio.Task[None] | None = None
        self._pause = _REFRESH_SECONDS
        replica.log.on_next_write = self._schedule

    def _schedule(self) -> None:
        self._task = asyncio.create_task(self._refresh_soon())

    async def _refresh_soon(self) -> None:
        replica, summarized = self._replica, None
        while (summarized != replica.head or replica.committing) and not replica.failure:
            await asyncio.sleep(self._pause)
            summarized = replica.head
            await self._refresh()
        replica.log.on_next_write = self._schedule

    async def _refresh(self) -> None:
        replica = self._replica
        store, name = replica.log.store, replica.log.name
        if replica.failure:
            return
        try:
            earlier = await stored(store, name)
            if earlier and earlier.head >= replica.head:
                return
            await replica.verify()
            async with replica.folding:
                began = time.thread_time()
                summary = summarize(replica, earlier)
            # However large the board, this takes at most a fiftieth of the time.
            self._pause = max(_REFRESH_SECONDS, 50 * (time.thread_time() - began))
            await summary.store(store, name)
        except MootError as error:
            logger.debug("The summary of %r was not stored: %s", name, error)

    async def close(self) -> None:
        self._replica.log.on_next_write = None
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
            with suppress(TimeoutError):
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await self._refresh()
