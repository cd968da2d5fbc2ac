import asyncio
import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from moot import Board, Eager, Fact, Join, RoundRobin, Rounds, Withdrawn, on
from moot.integrations.otel import tracer


class Order(Fact):
    item: str


class Price(Fact):
    item: str


class Bill(Fact):
    item: str


@on(Order)
async def price(order) -> Price:
    return Price(item=order.item)


@on(Join(Order, Price, key="item"))
def bill(order, _) -> Bill:
    return Bill(item=order.item)


class Recorder:
    def __init__(self):
        self.provider, self._exporter = TracerProvider(), InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))

    @property
    def spans(self):
        return self._exporter.get_finished_spans()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def causes(self, span):
        linked = {link.context.span_id for link in span.links}
        return [one for one in self.spans if one.context.span_id in linked]


@pytest.fixture
def seen():
    return Recorder()


@pytest.mark.parametrize("control", [Eager(), Rounds(), RoundRobin()], ids=type)
@pytest.mark.parametrize("stored", [False, True])
async def test_a_result_leads_back_to_its_input(seen, control, stored, tmp_path):
    url = tmp_path / "board.db" if stored else "memory://"
    async with Board(url, tracer=tracer(seen.provider)) as board:
        order = await board.post(Order(item="ink"))
        await board.run(price, bill, control=control)
    (run,), (billing,) = seen.named("moot.run"), seen.named("moot.activation bill")
    posted, priced = seen.causes(billing)
    (pricing,) = seen.causes(priced)
    assert (pricing.name, seen.causes(pricing)) == ("moot.activation price", [posted])
    assert (posted.attributes["moot.entries"], posted.parent) == ((order.id,), None)
    assert pricing.parent == priced.parent == billing.parent == run.context
    assert (run.attributes["moot.reason"], run.attributes["moot.activations"]) == ("quiescent", 2)


async def test_input_that_arrives_while_a_worker_waits_is_linked(seen):
    async with Board(tracer=tracer(seen.provider)) as board:
        stop = asyncio.Event()
        worker = asyncio.create_task(board.work(price, stop=stop))
        for item in "abc":
            await asyncio.gather(*(board.post(Order(item=item * n)) for n in (1, 2)))
            await board.quiet()
        stop.set()
        await worker
    spans = seen.named("moot.activation price")
    assert len(spans) == 6
    for span in spans:
        (cause,) = seen.causes(span)
        assert cause.attributes["moot.entries"] == span.attributes["moot.triggers"]


async def test_a_withdrawal_is_linked_to_what_was_withdrawn(seen):
    @on(Withdrawn(Order))
    async def refund(order) -> None: ...

    async with Board(tracer=tracer(seen.provider)) as board:
        order = await board.post(Order(item="ink"))
        await board.run(refund)
        await board.retract(order.id)
        await board.run(refund)
    (cause,) = seen.causes(*seen.named("moot.activation refund"))
    assert cause.attributes["moot.entries"] == (order.id,)


async def test_a_sources_own_spans_are_children_of_its_activation(seen):
    @on(Order)
    def look_up(order) -> None:
        with seen.provider.get_tracer("shop").start_as_current_span("query"):
            pass

    async with Board(tracer=tracer(seen.provider)) as board:
        await board.post(Order(item="ink"))
        await board.run(look_up)
    assert seen.named("query")[0].parent == seen.named("moot.activation look_up")[0].context


async def test_a_failure_is_marked_and_no_content_is_exported(seen):
    @on(Order, attempts=1)
    async def broken(order) -> None:
        raise KeyError(order.item)

    async with Board(tracer=tracer(seen.provider)) as board:
        await board.post(Order(item="confidential"))
        await board.run(broken)
    failed = [span for span in seen.spans if span.status.status_code is trace.StatusCode.ERROR]
    assert [span.name for span in failed] == ["moot.activation broken", "moot.run"]
    assert failed[0].attributes["error.type"] == "KeyError"
    assert not any("confidential" in span.to_json() for span in seen.spans)


async def test_with_no_provider_set_up_a_board_works_as_usual():
    async with Board(tracer=tracer()) as board:
        await board.post(Order(item="ink"))
        assert (await board.run(price, bill)).writes == 2


def test_a_board_loads_neither_package_and_each_module_names_its_extra():
    script = """
import importlib, sys
sys.modules.update(opentelemetry=None, langgraph=None, langchain_core=None)
import moot
with moot.BlockingBoard() as board:
    board.post(moot.Setting(name="a", value=1))
for name in ("otel", "langgraph"):
    try:
        importlib.import_module(f"moot.integrations.{name}")
    except ImportError as error:
        print(error)
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert '".[otel]"' in said.stdout, said.stderr
    assert '".[langgraph]"' in said.stdout
