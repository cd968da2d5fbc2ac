"""What the routes are handed: the caller, the board, and a view of it."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Iterable
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, unquote

from fastapi import Depends, Header, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from moot import Board, Fact, View

from .. import _limits
from .._access import Credential, Role
from .._boards import Boards, Served
from .._guard import CREDENTIAL
from .._problems import Refused, forbidden
from .._writing import permit_class

T = TypeVar("T")

BOARD = "/v1/boards/{board}"
LARGEST = 2**53

_BOARD_PATH = re.compile(r"(.*?/v1/boards/)([^/]+)(.*)")


class Body(BaseModel):
    """A misspelt field is an error, and never ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


async def refuse_unknown_parameters(request: Request) -> None:
    """Ignoring one would drop a filter in silence, or make a real retraction of `?dry_run=true`."""
    if not request.query_params:
        return
    operations = request.app.openapi()["paths"][request.scope["route"].path_format]
    parameters = operations[request.method.lower()].get("parameters", ())
    known = [one["name"] for one in parameters if one["in"] == "query"]
    if unknown := [name[:200] for name in request.query_params if name not in known]:
        takes = ", ".join(known) or "none, and any options go in its JSON body"
        detail = f"This route has no query parameter {unknown[0]!r}. It takes {takes}."
        raise Refused(422, "invalid", detail)


async def _caller(request: Request) -> Credential:
    who: Credential = request.scope[CREDENTIAL]
    return who


async def _boards(request: Request) -> Boards:
    boards: Boards = request.app.state.boards
    return boards


Caller = Annotated[Credential, Depends(_caller)]
Store = Annotated[Boards, Depends(_boards)]


def needs(role: Role, writes: type[Fact] | None = None) -> dict[str, Any]:
    """Return the keywords of a route that takes a role. It is checked before anything else."""

    async def check(who: Caller) -> None:
        who.require(role)
        if writes:
            permit_class(who, writes)

    return {"dependencies": [Depends(check)], "openapi_extra": {"x-role": role}}


class EscapedBoardNames:
    """Keeps a board's name escaped during routing, so that `a%2Fb` stays one step of the path."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            raw = scope.get("raw_path") or quote(scope["path"]).encode()
            if found := _BOARD_PATH.fullmatch(raw.decode(errors="replace").partition("?")[0]):
                before, name, after = map(unquote, found.groups())
                scope["path"] = before + quote(name, safe="") + after
        await self._app(scope, receive, send)


async def _name(board: Annotated[str, Path(examples=["default"])], who: Caller) -> str:
    board = unquote(board)
    if not who.may_see(board):
        raise forbidden(f"The token of {who.name} is not for the board {board!r}.")
    return board


BoardName = Annotated[str, Depends(_name)]


async def _served(name: BoardName, boards: Store) -> AsyncIterator[Served]:
    async with boards.use(name) as served:
        yield served


Place = Annotated[Served, Depends(_served)]


async def _board(served: Place) -> Board:
    return served.board


OpenBoard = Annotated[Board, Depends(_board)]


def position(description: str) -> Any:
    return Query(ge=0, le=LARGEST, description=description)


At = Annotated[int | None, position("Read the board as it was after this many commits.")]


async def _view(board: OpenBoard, at: At = None) -> View:
    return await (board.refresh() if at is None else board.view_at(at))


Snapshot = Annotated[View, Depends(_view)]
Limit = Annotated[int, Query(ge=1, le=_limits.PAGE_ROWS)]
Offset = Annotated[int, Query(ge=0, le=LARGEST, description="The `next` of the page before.")]
Wait = Annotated[float, Field(ge=0, le=_limits.WAIT_SECONDS, description="For so many seconds.")]
IdempotencyKey = Annotated[str | None, Header(min_length=1, max_length=200)]


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Cancel the work if the caller hangs up, so that it is granted nothing that it never hears."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, gone = asyncio.ensure_future(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()
        working.cancel()
        await asyncio.wait([working, gone])
    if working.cancelled():
        raise Refused(408, "hung_up", "The caller closed the connection.")
    return working.result()


def fitting(items: Iterable[T]) -> list[T]:
    """Stop after the item that fills a page's bytes."""
    taken, size = [], 0
    for item in items:
        taken.append(item)
        if (size := size + len(to_json(item))) > _limits.PAGE_BYTES:
            break
    return taken
