"""Boards as wholes: what is on them, and their types."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from moot import Fact, questions
from moot._wire.names import VOCABULARY, types_on
from moot.coordination import Pause, paused

from .._access import Role
from .._location import shown_location
from .._writing import may_post
from .context import (
    BOARD,
    BoardName,
    Caller,
    OpenBoard,
    Snapshot,
    Store,
    needs,
)

router = APIRouter(tags=["boards"])


class Me(BaseModel):
    name: str
    role: Role
    writes: list[str]
    first_board: str | None = Field(description="The board that the server was told to open first.")
    store: str | None = Field(
        description="The store's path or URL, without secrets. Null unless the role is human."
    )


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
    pause: Pause | None
    regions: list[Region]


class TypeBody(BaseModel, title="Type"):
    name: str
    version: int
    bases: list[str]
    key: list[str] | None
    writable: bool = Field(description="Whether the caller may post it.")
    json_schema: dict[str, Any] = Field(serialization_alias="schema")


@router.get("/v1/me")
async def who_am_i(who: Caller, boards: Store) -> Me:
    """Say what the caller's token stands for."""
    store = shown_location(boards.location) if who.role is Role.HUMAN else None
    first = boards.default if boards.default != "default" and who.may_see(boards.default) else None
    return Me(name=who.name, role=who.role, writes=list(who.writes), first_board=first, store=store)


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
        pause=paused(view),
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
