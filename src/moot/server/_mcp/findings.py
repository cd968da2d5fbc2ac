"""The tools that read and write entries. A method's docstring is what the model reads."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from moot import BadInput, Board, Fact, View
from moot._wire.names import family, label, type_named, types_on
from moot._wire.why import Step, trace
from moot.coordination import Message
from moot.types import Change, FactType, Lookup, Status

from .. import _writing
from .._search import Filter
from .budget import clipped, fitting, listed
from .desk import Desk
from .shapes import Seconds, entry_row, filled

_PAGE = 200
_FALLEN = (Status.REJECTED, Status.UNSUPPORTED)
_CHATTER = ("moot.Presence", "moot.coordination.AgentStatus", "moot.coordination.LockRequest")


class Findings:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    @property
    def _board(self) -> Board:
        return self._desk.board

    async def post(
        self,
        value: dict[str, Any],
        type: str = "Evidence",
        because: Annotated[
            tuple[str, ...], Field(description="Ids of entries that it rests on, and falls with.")
        ] = (),
        replaces: Annotated[
            str | None, Field(description="For a type with a key: the id of the version you read.")
        ] = None,
    ) -> Any:
        """Share a finding with everyone on the board.

        The usual types, and their values:
        Evidence {summary, kind?, payload?}: something you observed.
        Hypothesis {phenomenon, claim, supports?: [ids]}: a possible explanation.
        Conclusion {about, verdict, rationale, supports?: [ids]}: your verdict on a subject.
        Question {text, options?, to?, quorum?, form?}: for a human. `wait` brings the Answer.
        """
        view = self._board.view()
        if type_named(view, type).name == "moot.Evidence":
            value = {"kind": "finding", "at": view.taken_at.isoformat()} | value
        receipt = await _writing.post(
            self._board, self._desk.who, type, value, because=because, replaces=replaces
        )
        if not receipt.accepted:
            raise BadInput(f"The board refused it: {receipt.reason}. Read what it holds now.")
        return {"id": receipt.id, "outcome": receipt.reason}

    async def retract(self, id: str, reason: str) -> Any:
        """Withdraw a finding of your own. Whatever rests only on it is withdrawn too.

        Results that were worked out from it are `outdated` until their sources redo them.
        """
        impact = await _writing.retract(self._board, self._desk.who, id, reason)
        outdated = [entry.id for entry in impact if entry.status is Status.OUTDATED]
        fallen = [entry.id for entry in impact if entry.status in _FALLEN]
        return {"withdrawn": fallen} | filled({"outdated": outdated})

    async def read(
        self,
        words: Annotated[str, Field(max_length=500, description="All must occur.")] = "",
        type: Annotated[str | None, Field(description="Such as Evidence or Message.")] = None,
        author: str | None = None,
        before: Annotated[int | None, Field(ge=1, description="The last page's `next`.")] = None,
    ) -> Any:
        """Search the findings on the board, newest first. `why` gives more of a shortened one."""
        view = self._board.view()
        findings = (kind.name for kind in view.types().values() if _is_finding(kind))
        wanted = Filter(family(view, type) if type else frozenset(findings), words.split(), author)
        search = self._desk.search
        await search.read_up_to(view)
        found = await search.find(view, wanted, before=before, after=None, limit=_PAGE + 1)
        rows = fitting(map(entry_row, found[:_PAGE]), self._desk.room)
        return {"entries": rows, "next": found[len(rows) - 1].seq if found[len(rows) :] else None}

    async def why(self, id: str) -> Any:
        """Return one entry, whether it still stands, and all that it rests on, nearest first.

        `reads` are what a source looked up for it. One that has `moved` gives something else now.
        """
        steps, room = trace(await _writing.grounds(self._board, id)), self._desk.room
        rows = map(_step_row, steps)
        entry = clipped(next(rows), room // 2 if steps[1:] else room)
        return {"entry": entry, "grounds": listed(rows, len(steps) - 1, room // 2)}

    async def types(self, name: str | None = None) -> Any:
        """List the types that you may post or, given a name, give that type's JSON schema."""
        view, who = self._board.view(), self._desk.who
        if name:
            kind = type_named(view, name)
            return {"type": label(kind.name), "key": kind.key, "schema": kind.schema}
        kinds = types_on(view).values()
        return {"types": [label(kind.name) for kind in kinds if _writing.may_post(who, kind)]}

    async def wait(
        self,
        seconds: Seconds = 30,
        types: Annotated[
            tuple[str, ...],
            Field(max_length=50, description="Such as Message, TaskResult, Answer."),
        ] = (),
        after: Annotated[
            int | None, Field(ge=0, description="A position. Else, where your last wait ended.")
        ] = None,
    ) -> Any:
        """Return what others have changed (findings, messages, tasks, locks), or wait for that.

        What `types` leaves out is kept for a later wait.
        """
        seat, view = self._desk.seat, self._board.view()
        start = min(after, view.position) if after is not None else None
        names = _families(view, types)
        if start is None:
            cursors = [seat.heard] if names is None else map(seat.cursor, names)
            start = min(cursors, default=view.position)
        position = start
        news: list[Change[Fact]] | None = []
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (news := self._news(view, position, names, again=after is not None)) == []:
                    position = view.position
                    await anext(self._board.watch(after=position))
                    view = self._board.view()
                    names = _families(view, types)
        told = _report(news, view, self._desk.room)
        seat.advance(names, 0 if after is None else start, told["position"])
        return told

    def _news(
        self, view: View, after: int, names: frozenset[str] | None, *, again: bool
    ) -> list[Change[Fact]] | None:
        """Return None if the changes are archived. `again` includes those already reported."""
        me, seat, changes = self._desk.who.name, self._desk.seat, view.changes(after)
        return changes and [
            change
            for change in changes
            if change.author != me
            and (change.entry.type not in _CHATTER if names is None else change.entry.type in names)
            and (again or change.position > seat.cursor(change.entry.type))
            and _recipient(change) in (None, me)
            and (again or change.position > seat.arrived or _recipient(change) == me)
        ]


def _recipient(change: Change[Fact]) -> str | None:
    return change.entry.value.to if isinstance(change.entry.value, Message) else None


def _families(view: View, types: tuple[str, ...]) -> frozenset[str] | None:
    return frozenset[str]().union(*(family(view, typed) for typed in types)) if types else None


def _step_row(step: Step) -> dict[str, Any]:
    why, links = step.why, [ground.id for ground in step.grounds]
    row = entry_row(why.entry) if why.entry else {"id": why.id}
    state = {"depth": step.depth or None, "status": why.status, "reason": why.reason}
    return row | filled(state | {"rests_on": links, "reads": list(map(_read_row, why.reads))})


def _read_row(read: Lookup) -> dict[str, Any]:
    asked = {"call": read.call, "type": label(read.type), "arguments": read.arguments}
    gave = {"gave": read.entries, "absent": read.absent or None, "moved": read.moved or None}
    return filled(asked | gave)


def _is_finding(kind: FactType) -> bool:
    return kind.name not in _CHATTER and "moot.Coordination" not in kind.bases


def _report(news: list[Change[Fact]] | None, view: View, room: int) -> dict[str, Any]:
    """A position cannot point into a commit, so a page ends between two unless one fills it."""
    if news is None:
        return {"position": view.position, "note": "Those changes are archived. Use `read`."}
    rows = fitting(_rows(news), room)
    if len(rows) == len(news):
        return {"changes": rows, "position": view.position}
    cut = news[len(rows)].position
    if whole := sum(change.position < cut for change in news):
        return {"changes": rows[:whole], "position": cut - 1, "more": True}
    skipped = sum(change.position == cut for change in news) - len(rows)
    return {"changes": rows, "left_out": skipped, "position": cut, "more": news[-1].position > cut}


def _rows(news: list[Change[Fact]]) -> Iterator[dict[str, Any]]:
    return ({"change": change.kind} | entry_row(change.entry) for change in news)
