"""Health and metrics."""

import time
from collections.abc import Iterator
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moot import Board, Fact, MootError, questions

from .._problems import Refused
from .context import Caller, Store

router = APIRouter(tags=["operations"])

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS")


class Meters:
    """Labelled by a route's name and never by a path, so that no caller can add labels."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        labels = ("method", "route", "status")
        self.requests = Counter("moot_http_requests", "Requests.", labels, registry=registry)
        self.seconds = Histogram(
            "moot_http_seconds", "Time until a response starts.", ("route",), registry=registry
        )


class Metering:
    def __init__(self, app: ASGIApp, meters: Meters) -> None:
        self._app, self._meters = app, meters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", None) or "none"
                method = scope["method"] if scope["method"] in _METHODS else "other"
                self._meters.requests.labels(method, route, message["status"]).inc()
                self._meters.seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, sending)


class _Readings:
    def __init__(self, boards: list[Board], streams: int) -> None:
        self._boards, self._streams = boards, streams

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("moot_streams", "Open event streams.", self._streams)
        up, position, entries, waiting = gauges = [
            GaugeMetricFamily(f"moot_board_{name}", text, labels=["board"])
            for name, text in (
                ("up", "0 if the board has failed."),
                ("position", "Commits."),
                ("entries", "Live entries."),
                ("open_questions", "Questions and conflicts that await a human."),
            )
        ]
        totals = {
            name: CounterMetricFamily(f"moot_source_{name}", text, labels=["board", "source"])
            for name, text in (
                ("activations", "Activations."),
                ("tokens", "Tokens."),
                ("usd", "USD."),
            )
        }
        for board in self._boards:
            try:
                view = board.view()
            except MootError:
                up.add_metric([board.name], 0)
                continue
            up.add_metric([board.name], 1)
            position.add_metric([board.name], view.position)
            entries.add_metric([board.name], view.count(Fact))
            waiting.add_metric([board.name], len(questions(view)))
            for source in board.diagnose().sources:
                for name, family in totals.items():
                    family.add_metric([board.name, source.name], getattr(source, name))
        yield from (*gauges, *totals.values())


class Health(BaseModel):
    status: str = "ok"


@router.head("/health", include_in_schema=False)
@router.get("/health", openapi_extra={"security": []})
async def health(boards: Store) -> Health:
    """Check that the store answers. It needs no token, so it gives no details."""
    try:
        with suppress(Refused):  # The store has answered that the board was dropped.
            async with boards.use(boards.default) as served:
                await served.board.refresh()
    except MootError:
        raise Refused(503, "store_unavailable", "The store cannot be read.") from None
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request, who: Caller, boards: Store) -> Response:
    """Return Prometheus metrics: of requests, and of the open boards that the caller may see."""
    visible = [one.board for one in boards.opened() if who.may_see(one.board.name)]
    readings = _Readings(visible, len(request.app.state.streams))
    body = generate_latest(request.app.state.meters.registry) + generate_latest(readings)
    return Response(body, media_type="text/plain; version=0.0.4; charset=utf-8")
