"""Reading, posting and retracting entries, and the graph of their grounds."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, StringConstraints

from moot import Board, Fact, Receipt, View
from moot._wire.entries import EntryBody, in_memory
from moot._wire.facts import parse
from moot._wire.names import family, region_named
from moot._wire.why import Ground, Step, trace
from moot.types import Lookup, Why

from .. import _limits, _writing
from .._access import Role
from .._problems import not_found
from .._search import Filter
from .context import (
    BOARD,
    Body,
    Caller,
    IdempotencyKey,
    Limit,
    Offset,
    OpenBoard,
    Place,
    Snapshot,
    fitting,
    needs,
    position,
)
from .shapes import REPEATED, Changed, Cited, Correction, Counted, Page, brief, created, sliced

router = APIRouter(prefix=BOARD + "/entries", tags=["entries"])

_EXAMPLE = {
    "type": "Evidence",
    "value": {"kind": "login", "summary": "9 failures for ada", "at": "2030-01-01T09:00:00Z"},
}

Equation = Annotated[str, StringConstraints(pattern="^[^=]+=")]


class Posting(Body, json_schema_extra={"examples": [_EXAMPLE]}):
    type: str
    value: dict[str, Any]
    because: list[str] = Field(default=[], description="The ids of the entries that it rests on.")
    replaces: str | None = Field(
        default=None, description="The id of the keyed version that was read."
    )


class Retraction(Correction):
    reason: str = Field(default="", max_length=2000)


class Reason(BaseModel):
    id: str
    entry: EntryBody | None = Field(description="Null if it was in the archive at this position.")
    depth: int
    reason: str = Field(description="Who made it fall or replaced it, and why.")
    grounds: list[Ground]
    more: int = Field(description="How many of its grounds were left out.")

    @classmethod
    def of(cls, step: Step) -> Self:
        why = step.why
        return cls(
            id=why.id,
            entry=brief(why.entry) if why.entry else None,
            depth=step.depth,
            reason=why.reason,
            grounds=step.grounds,
            more=step.more,
        )


class Read(BaseModel):
    """One read that a source made while it worked an entry out."""

    call: str
    type: str
    arguments: dict[str, Any]
    gave: Cited
    absent: bool = Field(description="It gave nothing.")
    moved: bool = Field(description="It would give something else now.")

    @classmethod
    def of(cls, view: View, read: Lookup) -> Self:
        fields = {name: getattr(read, name) for name in cls.model_fields.keys() - {"gave"}}
        return cls(gave=Cited.of(view, read.entries), **fields)


class Graph(BaseModel):
    nodes: list[Reason] = Field(description="Breadth first, from the entry that was asked about.")


@router.get("")
async def list_entries(
    served: Place,
    view: Snapshot,
    type: Annotated[str | None, Query(description="A region, with its subtypes.")] = None,
    q: Annotated[str, Query(max_length=200, description="Words that must all occur.")] = "",
    author: Annotated[str | None, Query(description="One of its finders.")] = None,
    where: Annotated[list[Equation], Query(max_length=10, description="`field=value`.")] = [],  # noqa: B006
    history: Annotated[bool, Query(description="Include what was replaced or fell.")] = False,
    values: Annotated[bool, Query(description="False leaves out each `value`.")] = True,
    before: Annotated[int | None, position("Only entries with a lower `seq`.")] = None,
    after: Annotated[int | None, position("Only those with a higher, oldest first.")] = None,
    limit: Limit = 100,
) -> Page[EntryBody]:
    """List entries, newest first. Send `next` back as `before`, or as `after` if you used that."""
    kind = view.types().get(region_named(view, type)) if type else None
    if q.strip() or author is not None or where or after is not None or (type and not kind):
        fields = [(name, value) for name, _, value in (one.partition("=") for one in where)]
        wanted = Filter(family(view, type) if type else None, q.split(), author, fields, history)
        await served.search.read_up_to(view)
        found = await served.search.find(view, wanted, before=before, after=after, limit=limit + 1)
    else:
        found = view.page(
            kind.cls if kind else Fact, before=before, limit=limit + 1, history=history
        )
    items = fitting(map(EntryBody.of if values else brief, found[:limit]))
    more = items[-1].seq if len(items) < len(found) else None
    return Page(items=items, next=more, position=view.position)


@router.post("", status_code=201, responses=REPEATED, **needs(Role.AGENT))
async def post_entry(
    request: Request,
    board: OpenBoard,
    who: Caller,
    body: Posting,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Receipt:
    """Post a fact, checked against the schema of its type. The token names the author."""
    exact = parse((await request.body()).decode())["value"]  # FastAPI has read floats.
    receipt = await _writing.post(
        board,
        who,
        body.type,
        exact,
        because=body.because,
        replaces=body.replaces,
        idempotency_key=idempotency_key,
    )
    return created(receipt, response)


@router.get("/{id}")
async def read_entry(board: OpenBoard, view: Snapshot, id: str) -> EntryBody:
    """Give one entry, whatever its status."""
    why = await _grounds(board, view, id)
    return EntryBody.of(why.entry or await _writing.find(board, id))


@router.post("/{id}/retract", **needs(Role.AGENT))
async def retract_entry(
    board: OpenBoard,
    who: Caller,
    id: str,
    body: Retraction = Retraction(),  # noqa: B008
) -> Changed:
    """Reject an entry, and withdraw what rests on it. An agent may retract only its own."""
    fallen = await _writing.retract(board, who, id, body.reason, dry_run=body.dry_run)
    return Changed.of(fallen, body.offset, body.limit)


@router.post("/{id}/restore", **needs(Role.HUMAN))
async def restore_entry(
    board: OpenBoard,
    who: Caller,
    id: str,
    body: Correction = Correction(),  # noqa: B008
) -> Changed:
    """Undo a retraction."""
    back = await _writing.restore(board, who, id, dry_run=body.dry_run)
    return Changed.of(back, body.offset, body.limit)


@router.get("/{id}/why")
async def explain_entry(
    board: OpenBoard,
    view: Snapshot,
    id: str,
    depth: Annotated[int, Query(ge=0, le=_limits.WHY_NODES)] = _limits.WHY_NODES,
    limit: Annotated[int, Query(ge=1, le=_limits.WHY_NODES)] = 200,
) -> Graph:
    """Give the graph of an entry's grounds, down to the input."""
    steps = trace(await _grounds(board, view, id), depth=depth, limit=limit)
    return Graph(nodes=[Reason.of(step) for step in steps])


@router.get("/{id}/grounds")
async def list_grounds(
    board: OpenBoard, view: Snapshot, id: str, offset: Offset = 0, limit: Limit = 100
) -> Counted[EntryBody]:
    """List all the entries that one rests on directly, whatever their status."""
    found = [one.entry for one in (await _grounds(board, view, id)).grounds if one.entry]
    return sliced(view, found, offset, limit, brief)


@router.get("/{id}/reads")
async def list_reads(
    board: OpenBoard, view: Snapshot, id: str, offset: Offset = 0, limit: Limit = 100
) -> Counted[Read]:
    """List what was read to work an entry out, and what was found absent."""
    reads = (await _grounds(board, view, id)).reads
    return sliced(view, reads, offset, limit, lambda read: Read.of(view, read))


async def _grounds(board: Board, view: View, entry_id: str) -> Why:
    """Only the present reaches into the archive."""
    if view.position == board.view().position:
        return await _writing.grounds(board, entry_id)
    if in_memory(view, entry_id) is None:
        raise not_found(f"At position {view.position} there is no entry {entry_id[:200]!r}.")
    return view.why(entry_id)
