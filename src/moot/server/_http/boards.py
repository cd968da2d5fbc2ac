"""Boards as wholes: their types, their log, and how their sources have fared."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from moot import Fact, questions
from moot._wire.names import VOCABULARY, types_on
from moot.types import Diagnosis, LogEntry, WhyNot

from .._access import Role
from .._writing import may_post
from .context import (
    BOARD,
    BoardName,
    Caller,
    Limit,
    OpenBoard,
    Snapshot,
    Store,
    fitting,
    needs,
    position,
)
from .shapes import Page

router = APIRouter(tags=["boards"])


class Me(BaseModel):
    name: str
    role: Role
    writes: list[str]


class Region(BaseModel):
    name: str
    bases: list[str]
    live: int = Field(description="Live entries, those of its subtypes included.")


class Summary(BaseModel):
    name: str
    position: int
    head: int = Field(description="The latest position, whatever `at` was.")
    committed_at: datetime | None
    entries: int
    open_questions: int
    regions: list[Region]


class TypeBody(BaseModel, title="Type"):
    name: str
    version: int
    bases: list[str]
    key: list[str] | None
    writable: bool = Field(description="Whether the caller may post it.")
    json_schema: dict[str, Any] = Field(serialization_alias="schema")


class Commit(BaseModel):
    position: int
    author: str
    at: datetime
    round: int
    posted: dict[str, int] = Field(description="How many new entries it has of each type.")
    did: dict[str, int] = Field(description="How many operations it has of each kind.")
    ops: list[dict[str, Any]] | None = Field(description="As they are stored.")

    @classmethod
    def of(cls, commit: LogEntry, values: bool) -> Self:
        return cls(
            position=commit.position,
            author=commit.author,
            at=commit.at,
            round=commit.round,
            posted=Counter(op["type"] for op in commit.ops if op["op"] == "post"),
            did=Counter(op["op"] for op in commit.ops),
            ops=commit.ops if values else None,
        )


class Sources(BaseModel):
    diagnosis: Diagnosis
    why_not: dict[str, WhyNot]


@router.get("/v1/me")
async def who_am_i(who: Caller) -> Me:
    """Say what the caller's token stands for."""
    return Me(name=who.name, role=who.role, writes=list(who.writes))


@router.put(BOARD, status_code=204, **needs(Role.HUMAN))
async def create_board(name: BoardName, boards: Store) -> None:
    """Create a board, unless it exists."""
    async with boards.use(name, create=True) as served:
        if not (await served.board.refresh()).position:
            await served.board.declare(*VOCABULARY)


@router.get(BOARD)
async def read_board(board: OpenBoard, view: Snapshot) -> Summary:
    """Count what is on a board, by region."""
    last = await board.log(view.position - 1, 1) if view.position else []
    return Summary(
        name=board.name,
        position=view.position,
        head=board.view().position,
        committed_at=last[0].at if last else None,
        entries=view.count(Fact),
        open_questions=len(questions(view)),
        regions=[
            Region(name=name, bases=list(kind.bases), live=view.count(kind.cls))
            for name, kind in sorted(view.types().items())
        ],
    )


@router.get(BOARD + "/types")
async def list_types(who: Caller, board: OpenBoard) -> list[TypeBody]:
    """Give the JSON schema of each type."""
    return [
        TypeBody(
            name=name,
            version=kind.version,
            bases=list(kind.bases),
            key=None if kind.key is None else list(kind.key),
            writable=may_post(who, kind),
            json_schema=kind.schema,
        )
        for name, kind in sorted(types_on(await board.refresh()).items())
    ]


@router.get(BOARD + "/log")
async def read_log(
    board: OpenBoard,
    after: Annotated[int, position("Start after this position.")] = 0,
    limit: Limit = 100,
    values: Annotated[bool, Query(description="False leaves out `ops`.")] = True,
) -> Page[Commit]:
    """List the commits, oldest first."""
    head = (await board.refresh()).position
    commits = await board.log(after, min(limit, head - after)) if after < head else []
    items = fitting(Commit.of(commit, values) for commit in commits)
    last = items[-1].position if items else head
    return Page(items=items, next=last if last < head else None, position=head)


@router.get(BOARD + "/sources")
async def read_sources(board: OpenBoard) -> Sources:
    """Say which source woke when and at what cost, and why each is not acting now."""
    await board.refresh()
    found = board.diagnose()
    return Sources(diagnosis=found, why_not={s.name: board.why_not(s.name) for s in found.sources})
