"""The SPARQL 1.1 Protocol."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from mimeparse import MimeTypeParseException, best_match

from moot import BadInput
from moot.sparql import Graph, OverLimit, Triple

from .._access import Role
from .._boards import Served
from .._problems import Refused
from .._writing import permit_class, permit_deletion
from .context import BOARD, Caller, Place, while_connected

router = APIRouter(prefix=BOARD + "/sparql", tags=["sparql"])

_FORM = "application/x-www-form-urlencoded"
_DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}
_DATASET = ("default-graph-uri", "named-graph-uri", "using-graph-uri", "using-named-graph-uri")
_GRAPH = "blackboard:shared"
_EXAMPLE = "SELECT * WHERE { ?s ?p ?o } LIMIT 10"

_ANSWERS: dict[str, Any] = {
    "response_class": Response,
    "responses": {
        200: {"description": "In the format that `Accept` asks for.", "content": {"*/*": {}}}
    },
}
_TEXT = {"type": "string"}
_BODIES = {
    **{media: {"schema": _TEXT, "example": _EXAMPLE} for media in _DIRECT},
    _FORM: {"schema": {"type": "object", "properties": {"query": _TEXT, "update": _TEXT}}},
}


@router.get("", **_ANSWERS)
async def sparql_query(
    request: Request, served: Place, query: Annotated[str, Query(examples=[_EXAMPLE])]
) -> Response:
    """Run SELECT, ASK, CONSTRUCT or DESCRIBE."""
    _check_dataset(_fields(request.scope["query_string"]))
    return await _answer(request, served, query)


@router.post("", **_ANSWERS, openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def sparql_post(request: Request, served: Place, who: Caller) -> Response:
    """Run a query, or an update as one commit. An update takes an agent that may write triples."""
    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    fields, body = _fields(request.scope["query_string"]), await request.body()
    if media == _FORM:
        fields |= _fields(body)
    elif media in _DIRECT:
        fields[_DIRECT[media]] = [_text(body)]
    else:
        raise Refused(415, "wrong_media_type", f"Send one of: {', '.join(_BODIES)}.")
    queries, updates = fields.get("query", []), fields.get("update", [])
    if len(queries) + len(updates) != 1:
        raise Refused(400, "malformed", "Send exactly one `query` or one `update`.")
    _check_dataset(fields)
    if queries:
        return await _answer(request, served, queries[0])
    who.require(Role.AGENT, "update")
    permit_class(who, Triple)
    async with _graph(served) as graph:
        updated = await graph._update(
            updates[0],
            who.name,
            lambda ids: permit_deletion(served.board.view(), who, ids),
            who.role is Role.HUMAN,
        )
    return JSONResponse({"added": updated.added, "removed": updated.removed})


@asynccontextmanager
async def _graph(served: Served) -> AsyncIterator[Graph]:
    """The protocol asks for a 400, where other routes give a 422."""
    try:
        async with served.graph() as graph:
            yield graph
    except OverLimit:
        raise
    except BadInput as error:
        raise Refused(400, "bad_input", str(error)) from error


async def _answer(request: Request, served: Served, query: str) -> Response:
    async with _graph(served) as graph:
        results = await while_connected(request, graph.query(query))
    media = _preferred(request.headers.get("accept") or "*/*", results.formats)
    return Response(await asyncio.to_thread(results.serialize, media), media_type=media)


def _text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused(400, "malformed", "SPARQL must be sent in UTF-8.") from None


def _fields(data: bytes) -> dict[str, list[str]]:
    try:
        return parse_qs(_text(data), errors="strict", max_num_fields=100)
    except ValueError:
        raise Refused(400, "malformed", "Send at most 100 fields, in UTF-8.") from None


def _check_dataset(fields: dict[str, list[str]]) -> None:
    if any(graph != _GRAPH for name in _DATASET for graph in fields.get(name, ())):
        raise Refused(422, "bad_input", f"A board has one graph, which is <{_GRAPH}>.")


def _preferred(accept: str, formats: Sequence[str]) -> str:
    """Choose by an `Accept` header. `application/json` asks for any +json, and likewise XML."""
    offers = {media: media for media in formats}
    for media in formats:
        if "+" in media:
            offers.setdefault(f"application/{media.rpartition('+')[2]}", media)
    try:
        best = best_match(list(reversed(offers)), accept.lower())  # It breaks a tie to the last.
    except MimeTypeParseException:
        raise Refused(400, "malformed", "Accept is a list of media types.") from None
    if not best:
        raise Refused(406, "not_acceptable", f"This answer can be sent as {', '.join(formats)}.")
    return offers[best]
