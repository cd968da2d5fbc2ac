"""How a board's sources have fared, and what each is doing now."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal
from weakref import WeakKeyDictionary

from fastapi import APIRouter
from pydantic import BaseModel, Field

from moot import Board, View
from moot.types import Diagnosis, Hold, LogEntry, WhyNot

from .._access import Role
from .context import BOARD, Body, Caller, OpenBoard, needs
from .shapes import Changed, Correction

router = APIRouter(prefix=BOARD, tags=["boards"])

_PAGE = 200
_LOW_YIELD = ("activated_but_no_output", "too_eager")


class Work(BaseModel):
    """A trigger that a source has started on, and not finished."""

    trigger: str
    state: Literal["working", "retrying", "interrupted", "started"] = Field(
        description="`interrupted` if its worker has died or left. `started` if it has no worker: "
        "`board.run` sends no heartbeat, so nobody can tell whether it is still going."
    )
    since: datetime = Field(description="When it started or, if it is retrying, last failed.")


class Sources(BaseModel):
    diagnosis: Diagnosis
    why_not: dict[str, WhyNot]
    work: dict[str, list[Work]]


class Redoing(Correction):
    source: str


class Retrying(Body):
    source: str


class Retried(BaseModel):
    count: int = Field(description="How many triggers were parked.")


@dataclass(frozen=True, slots=True)
class _Step:
    """The last start or failure of an unfinished trigger."""

    at: datetime
    worker: str | None
    failed: bool

    def work(self, view: View, trigger: str) -> Work:
        if self.worker is None:
            return Work(trigger=trigger, state="started", since=self.at)
        if not view.stands(self.worker):
            return Work(trigger=trigger, state="interrupted", since=self.at)
        return Work(trigger=trigger, state="retrying" if self.failed else "working", since=self.at)


Steps = dict[tuple[str, str], _Step]
"""By source and trigger."""

_known: WeakKeyDictionary[Board, tuple[int, Steps]] = WeakKeyDictionary()
"""The steps as of some position, so that no part of a log is searched twice."""


@router.get("/sources")
async def read_sources(board: OpenBoard) -> Sources:
    """Say which source woke when and at what cost, and why each is not acting now."""
    await board.refresh()
    view, found = board.view(), board.diagnose()
    held = {source.name: board.why_not(source.name) for source in found.sources}
    begun = {(source.name, trigger) for source in found.sources for trigger in source.begun}
    work: dict[str, list[Work]] = {name: [] for name in held}
    for (name, trigger), step in (await _last_steps(board, view.position, begun)).items():
        work[name].append(step.work(view, trigger))
    return Sources(diagnosis=_allowing_for_work(found, held), why_not=held, work=work)


@router.post("/sources/redo", **needs(Role.HUMAN))
async def redo_source(board: OpenBoard, who: Caller, body: Redoing) -> Changed:
    """Mark all that a source has handled to be done again, by its present code."""
    impact = await board.redo(body.source, author=who.name, dry_run=body.dry_run)
    return Changed.of(impact, body.offset, body.limit)


@router.post("/sources/retry", **needs(Role.HUMAN))
async def retry_source(board: OpenBoard, who: Caller, body: Retrying) -> Retried:
    """Give a source's parked triggers new attempts."""
    return Retried(count=await board.retry(body.source, author=who.name))


async def _last_steps(board: Board, head: int, wanted: set[tuple[str, str]]) -> Steps:
    """Search the log backwards, until each of these has been found."""
    first, known = _known.get(board, (0, {}))
    if first > head:
        first, known = 0, {}
    steps: Steps = {}
    end = head
    while end > first and len(steps) < len(wanted):
        after = max(end - _PAGE, first)
        page = dict(pair for one in await board.log(after, end - after) for pair in _steps(one))
        steps = {key: step for key, step in page.items() if key in wanted} | steps
        end = after
        await asyncio.sleep(0)
    steps = {key: step for key, step in known.items() if key in wanted} | steps
    _known[board] = head, steps
    return steps


def _steps(commit: LogEntry) -> Iterator[tuple[tuple[str, str], _Step]]:
    for op in commit.ops:
        failed = op["op"] == "finish" and op.get("ending") == "failed"
        if failed or op["op"] == "start":
            step = _Step(commit.at, op.get("worker"), failed)
            yield from (((commit.author, trigger), step) for trigger in op["cues"])


def _allowing_for_work(found: Diagnosis, held: dict[str, WhyNot]) -> Diagnosis:
    """Don't report a source for having no output while its work is unfinished."""
    busy = {source.name for source in found.sources if source.begun}
    due = {name for name, why in held.items() if why.reason is Hold.PENDING and not found.reason}
    excused = dict.fromkeys(_LOW_YIELD, busy) | {"never_activated": busy | due}
    return replace(
        found,
        symptoms=[s for s in found.symptoms if not excused.get(s.kind, set()) & {*s.sources}],
        activated_but_no_output=[n for n in found.activated_but_no_output if n not in busy],
    )
