"""The routes, put together behind the guard."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from moot import MootError

from .._access import Tokens
from .._boards import Boards
from .._guard import PROBLEM_JSON, Guard, check_places, problem
from .._problems import Refused, not_found, refusal
from . import (
    agents,
    boards,
    catalog,
    entries,
    history,
    messages,
    operations,
    reasoning,
    sources,
    sparql,
    streams,
    tasks,
)
from .context import EscapedBoardNames, refuse_unknown_parameters
from .shapes import Problem

_ROUTES = (catalog, boards, history, sources, entries, reasoning, streams, agents, tasks, messages)
_STANDARD_ROUTES = (sparql, operations)
"""SPARQL clients and health checks add parameters of their own."""
_DASHBOARD = Path(__file__).parent.parent / "_dashboard"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_CODES = {404: "not_found", 405: "wrong_method"}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["security"] = [{"token": []}]
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return schema


def build(
    store: Boards,
    tokens: Tokens,
    hosts: Sequence[str],
    origins: Sequence[str],
    life: AbstractAsyncContextManager[object],
) -> FastAPI:
    check_places(hosts, origins)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with life:
            yield

    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    app = _Api(
        title="Moot",
        version="1",
        summary="Independent agents on a shared, typed, durable board.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        responses={"default": {"description": "A refusal.", "content": content}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.boards, app.state.streams, app.state.meters = store, set(), operations.Meters()
    for module in _ROUTES:
        app.include_router(module.router, dependencies=[Depends(refuse_unknown_parameters)])
    for module in _STANDARD_ROUTES:
        app.include_router(module.router)
    _add_dashboard(app)
    for kind in (MootError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(EscapedBoardNames)
    app.add_middleware(Guard, tokens=tokens, hosts=hosts, origins=origins, public=_is_public)
    if origins:
        sites = [origin.lower().rstrip("/") for origin in origins]
        app.add_middleware(
            CORSMiddleware, allow_origins=sites, allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(operations.Metering, meters=app.state.meters)
    return app


def _is_public(path: str) -> bool:
    """These hold nothing of any board."""
    return path in ("/", "/health", "/openapi.json") or path.startswith("/assets/")


def _add_dashboard(app: FastAPI) -> None:
    files = {
        path.relative_to(_DASHBOARD).as_posix(): (path.read_bytes(), _MEDIA_TYPES[path.suffix])
        for path in _DASHBOARD.rglob("*")
        if path.suffix in _MEDIA_TYPES
    }

    @app.get("/assets/{name:path}", include_in_schema=False)
    async def asset(name: str) -> Response:
        if name not in files:
            raise not_found("The dashboard has no such file.")
        return Response(files[name][0], media_type=files[name][1])

    @app.get("/", include_in_schema=False)
    async def dashboard() -> Response:
        return await asset("index.html")


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, MootError):
        return problem(refusal(error))
    if isinstance(error, HTTPException):
        code = _CODES.get(error.status_code, "malformed")
        detail = f"{error.detail}. The routes are described at /openapi.json."
        return problem(Refused(error.status_code, code, detail), error.headers)
    if isinstance(error, RequestValidationError):
        errors = [
            {"at": ".".join(map(str, one["loc"]))[:200], "message": one["msg"]}
            for one in error.errors()[:10]
        ]
        detail = "; ".join(f"{one['at']}: {one['message']}" for one in errors)
        if isinstance(error.body, bytes):
            detail = "Send JSON, with `Content-Type: application/json`."
        return problem(Refused(422, "invalid", detail, errors=errors))
    return problem(Refused(500, "internal", "The server failed. Its log has the cause."))
