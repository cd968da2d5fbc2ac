"""A board's log, and what its sources had used at any position."""

import asyncio
from collections import Counter
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal, Self
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from moot import Board, View
from moot._wire.entries import EntryBody, in_memory
from moot.types import Difference, Ending, LogEntry

from .context import BOARD, Limit, Offset, OpenBoard, Snapshot, fitting, position
from .shapes import Counted, Page, brief, sliced

router = APIRouter(prefix=BOARD, tags=["boards"])

_ENTRY_OPS = ("post", "retract", "restore", "revoke")
_ENTRIES_NAMED = 3
_TOTALS_EVERY = 500


class Touched(BaseModel):
    """An entry that a commit wrote or corrected."""

    op: Literal["post", "retract", "restore", "revoke"]
    id: str
    reason: str
    entry: EntryBody | None = Field(description="Null if it is in the archive.")

    @classmethod
    def of(cls, view: View, op: dict[str, Any]) -> Self:
        found = in_memory(view, op["id"])
        entry = brief(found) if found else None
        return cls(op=op["op"], id=op["id"], reason=op.get("reason", ""), entry=entry)


class Commit(BaseModel):
    position: int
    author: str
    at: datetime
    round: int
    posted: dict[str, int] = Field(description="How many new entries it has of each type.")
    did: dict[str, int] = Field(description="How many operations it has of each kind.")
    ending: Ending | None = Field(description="How the activation that it finishes ended.")
    entries: list[Touched] = Field(description="The first few, with corrections before posts.")
    ops: list[dict[str, Any]] | None = Field(description="As they are stored.")

    @classmethod
    def of(cls, view: View, commit: LogEntry, values: bool) -> Self:
        touching = (op for op in commit.ops if op["op"] in _ENTRY_OPS)
        first = islice(sorted(touching, key=lambda op: op["op"] == "post"), _ENTRIES_NAMED)
        endings = (op.get("ending", Ending.DONE) for op in commit.ops if op["op"] == "finish")
        return cls(
            position=commit.position,
            author=commit.author,
            at=commit.at,
            round=commit.round,
            posted=Counter(op["type"] for op in commit.ops if op["op"] == "post"),
            did=Counter(op["op"] for op in commit.ops),
            ending=next(endings, None),
            entries=[Touched.of(view, op) for op in first],
            ops=commit.ops if values else None,
        )


class DifferenceBody(BaseModel, title="Difference"):
    kind: Literal["added", "removed", "changed"]
    before: EntryBody | None
    after: EntryBody | None
    cause: EntryBody = Field(description="The earliest difference that led to this one.")

    @classmethod
    def of(cls, found: Difference) -> Self:
        before, after = (brief(one) if one else None for one in (found.before, found.after))
        return cls(kind=found.kind, before=before, after=after, cause=brief(found.cause))


class Usage(BaseModel):
    """What one source has used. Only finished activations are counted."""

    activations: int = 0
    tokens: int = 0
    usd: float = 0.0


Totals = dict[str, Usage]

_totals: WeakKeyDictionary[Board, dict[int, Totals]] = WeakKeyDictionary()
"""The totals at every `_TOTALS_EVERY`th position, so that a board's log is summed only once."""


@router.get("/log")
async def read_log(
    board: OpenBoard,
    after: Annotated[int, position("Start after this position.")] = 0,
    limit: Limit = 100,
    values: Annotated[bool, Query(description="False leaves out `ops`.")] = True,
) -> Page[Commit]:
    """List the commits, oldest first."""
    view = await board.refresh()
    head = view.position
    commits = await board.log(after, min(limit, head - after)) if after < head else []
    items = fitting(Commit.of(view, commit, values) for commit in commits)
    last = items[-1].position if items else head
    return Page(items=items, next=last if last < head else None, position=head)


@router.get("/diff")
async def read_diff(
    board: OpenBoard,
    view: Snapshot,
    since: Annotated[int, position("Compare with the board at this position.")],
    offset: Offset = 0,
    limit: Limit = 100,
) -> Counted[DifferenceBody]:
    """List what differs between two positions, with the first cause of each difference."""
    return sliced(view, await board.diff(since, view.position), offset, limit, DifferenceBody.of)


@router.get("/usage")
async def read_usage(board: OpenBoard, view: Snapshot) -> Totals:
    """Sum each source's activations, tokens and cost up to a position."""
    known = _totals.setdefault(board, {0: {}})
    start = max(at for at in known if at <= view.position)
    totals = known[start]
    for after in range(start, view.position, _TOTALS_EVERY):
        size = min(_TOTALS_EVERY, view.position - after)
        totals = _added(totals, await board.log(after, size))
        if size == _TOTALS_EVERY:
            known[after + size] = totals
        await asyncio.sleep(0)
    return totals


def _added(before: Totals, commits: list[LogEntry]) -> Totals:
    totals = {name: usage.model_copy() for name, usage in before.items()}
    for commit in commits:
        for op in commit.ops:
            if op["op"] == "spend":
                usage = totals.setdefault(commit.author, Usage())
                usage.tokens += op.get("tokens", 0)
                usage.usd += op.get("usd", 0)
            elif op["op"] == "finish" and op.get("ending") != Ending.SKIPPED:
                totals.setdefault(commit.author, Usage()).activations += 1
    return totals
