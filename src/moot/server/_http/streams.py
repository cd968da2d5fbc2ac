"""Server-sent events. A stream holds a position and one chunk, however far its reader lags."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from sse_starlette.sse import SendTimeoutError
from starlette.types import Receive, Scope, Send

from moot import Board, Fact, MootError
from moot._wire.entries import EntryBody
from moot._wire.names import region_named
from moot.types import Change, Progress

from .. import _limits
from .._problems import Refused
from .context import BOARD, OpenBoard, position

logger = logging.getLogger("moot.server")

router = APIRouter(prefix=BOARD, tags=["streams"])

_CHUNK_BYTES = 64 * 1024
_PULSE_SECONDS = 0.2
_EVENTS: dict[str, Any] = {
    "response_class": EventSourceResponse,
    "status_code": 200,
    "responses": {200: {"content": {"text/event-stream": {}}}},
}

Cursor = tuple[int, int | None]
"""A position, and how many of that commit's changes have been read. None means all."""


class _Stream(EventSourceResponse):
    def __init__(self, request: Request, events: AsyncIterator[bytes]) -> None:
        self._open: set[object] = request.app.state.streams
        if len(self._open) >= _limits.STREAMS:
            raise Refused(429, "too_many_streams", f"{_limits.STREAMS} streams are open already.")
        super().__init__(events, sep="\n", send_timeout=_limits.SEND_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._open.add(self)
        try:
            await super().__call__(scope, receive, send)
        except* (SendTimeoutError, MootError) as group:
            logger.warning("A stream was dropped: %r", group.exceptions[0])
        finally:
            self._open.discard(self)


def _event(name: str, data: object, id: str = "") -> bytes:
    head = f"id: {id}\nevent: {name}" if id else f"event: {name}"
    return b"%b\ndata: %b\n\n" % (head.encode(), to_json(data, fallback=repr, inf_nan_mode="null"))


@router.get("/changes", **_EVENTS)
async def stream_changes(
    request: Request,
    board: OpenBoard,
    after: Annotated[int | None, position("Start after this position. By default, now.")] = None,
    type: Annotated[list[str], Query(description="Only these regions.")] = [],  # noqa: B006
    last_event_id: Annotated[str | None, Header(pattern=r"^[0-9]{1,15}(-[0-9]{1,15})?$")] = None,
) -> EventSourceResponse:
    """Stream every change, once and in order. `Last-Event-ID` resumes it, on any server."""
    view = await board.refresh()
    cursor: Cursor = (view.position if after is None else after, None)
    if last_event_id:
        commit, _, read = last_event_id.partition("-")
        cursor = (int(commit), int(read) if read else None)
    if cursor[0] > view.position:
        detail = f"This board ends at position {view.position}, so {cursor[0]} is of another board."
        raise Refused(409, "ahead_of_board", detail)
    regions = {region_named(view, name) for name in type}
    return _Stream(request, _Reader(board, cursor, regions).chunks())


class _Reader:
    def __init__(self, board: Board, start: Cursor, regions: set[str]) -> None:
        self._board, self._start, self._regions = board, start, regions
        self._position, self._read = start[0], 0
        self._wanted: dict[str, bool] = {}

    async def chunks(self) -> AsyncIterator[bytes]:
        commit, read = self._start
        feed = self._board.watch(after=commit if read is None else commit - 1)
        # An id at once, so that a reader that is cut off before any change still has its place.
        place = str(commit) if read is None else f"{commit}-{read}"
        yield b"retry: 1000\n" + _event("open", {"position": commit}, place)
        async for first in feed:
            chunk, taken = bytearray(self._encode(first)), 1
            with suppress(TimeoutError, StopAsyncIteration):
                async with asyncio.timeout(0):  # Takes only what the feed has ready.
                    while len(chunk) < _CHUNK_BYTES and taken < _limits.PAGE_ROWS:
                        chunk += self._encode(await anext(feed))
                        taken += 1
            if chunk:
                yield bytes(chunk)
            await asyncio.sleep(0)

    def _encode(self, change: Change[Fact] | Progress) -> bytes:
        if isinstance(change, Progress):
            return b"" if self._regions else _event("progress", change)
        self._read = self._read + 1 if change.position == self._position else 1
        self._position = change.position
        commit, read = self._start
        if change.position == commit and read is not None and self._read <= read:
            return b""
        if self._regions and not self._wants(change.entry.type):
            return b""
        data = {
            "position": change.position,
            "kind": change.kind,
            "author": change.author,
            "entry": EntryBody.of(change.entry),
        }
        return _event("change", data, f"{change.position}-{self._read}")

    def _wants(self, name: str) -> bool:
        if name not in self._wanted:
            bases = self._board.view().types()[name].bases
            self._wanted[name] = not self._regions.isdisjoint((name, *bases))
        return self._wanted[name]


@router.get("/pulse", **_EVENTS)
async def stream_pulse(
    request: Request,
    board: OpenBoard,
    progress: Annotated[bool, Query(description="Also send lists of what sources emit.")] = False,
) -> EventSourceResponse:
    """Stream only the board's position, at most five times a second, for those who then re-read."""
    return _Stream(request, _beats(board, progress))


async def _beats(board: Board, progress: bool) -> AsyncIterator[bytes]:
    emitted: deque[Progress] = deque(maxlen=_limits.PAGE_ROWS)
    listening = asyncio.create_task(_collect(board.watch(), emitted)) if progress else None
    last = None
    try:
        while True:
            if emitted:
                yield _event("progress", [emitted.popleft() for _ in range(len(emitted))])
            if (now := board.view().position) != last:
                yield _event("position", last := now)
            await asyncio.sleep(_PULSE_SECONDS)
    finally:
        if listening:
            listening.cancel()


async def _collect(feed: AsyncIterator[Change[Fact] | Progress], into: deque[Progress]) -> None:
    with suppress(MootError):  # The board has failed, and the next beat ends the stream.
        async for item in feed:
            if isinstance(item, Progress):
                into.append(item)
            await asyncio.sleep(0)
