"""A model source in a service that stays up."""

import asyncio
from contextlib import asynccontextmanager

import httpx
import pytest
from pydantic_ai import Agent, ModelResponse, RequestUsage, ToolCallPart
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel

from moot import BadInput, Board, Fact, Limits
from moot.llm import model_source
from moot.testing import VirtualClock
from tests.llm.support import Label, Note, Scripted, Ticket, calling

OPTIONS = {"watches": Ticket, "output": Label, "name": "bot"}


class Summary(Fact, key=()):
    name: str


@asynccontextmanager
async def working(source):
    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            worker = asyncio.create_task(board.work(source, stop=(stop := asyncio.Event())))
            yield board
            stop.set()
            await worker


@pytest.mark.parametrize(("status", "answers"), [(503, 1), (429, 1), (400, 0)])
async def test_a_worker_waits_out_what_will_pass(status, answers):
    model = Scripted(*[ModelHTTPError(status, "m")] * 8, {"name": "x"})
    async with working(model_source(model, **OPTIONS)) as board:
        await board.post(Ticket(text="help"))
        await asyncio.sleep(900)
        assert (board.view().count(Label), len(model.calls)) == (answers, 1 + 8 * answers)


@pytest.mark.parametrize("error", [httpx.ConnectError("x"), httpx.ReadTimeout("x"), TimeoutError()])
async def test_and_a_clients_own_error(error):
    async with working(model_source(Scripted(*[error] * 8, {"name": "x"}), **OPTIONS)) as board:
        await board.post(Ticket(text="help"))
        await asyncio.sleep(900)
        assert board.view().count(Label) == 1


async def test_and_an_outage_whose_fallback_is_refused():
    first = Scripted(*[ModelHTTPError(503, "m")] * 8, {"name": "x"})
    model = FallbackModel(first, Scripted(ModelHTTPError(400, "m")))
    async with working(model_source(model, **OPTIONS)) as board:
        await board.post(Ticket(text="help"))
        await asyncio.sleep(900)
        assert board.view().count(Label) == 1


async def test_the_implicit_budget_is_for_each_input():
    async def costly(messages, info):
        reply = ToolCallPart(info.output_tools[0].name, {"name": "x"})
        return ModelResponse([reply], usage=RequestUsage(input_tokens=600_000))

    async with working(model_source(FunctionModel(costly), **OPTIONS)) as board:
        for number in range(4):
            await board.post(Ticket(text=str(number)))
            await asyncio.sleep(5)
        assert board.view().count(Label) == 4


@pytest.mark.parametrize("stream", [False, True])
async def test_waiting_for_a_slot_is_not_part_of_the_timeout(stream):
    async def whole(messages, info):
        return ModelResponse([ToolCallPart("final_result", await asyncio.sleep(30, {"name": "x"}))])

    async def pieces(messages, info):
        yield await asyncio.sleep(30, '{"name": "x"}')

    model, mode = FunctionModel(whole, stream_function=pieces), "prompted" if stream else None
    options = {"concurrency": 1, "timeout": 40, "stream": stream, "mode": mode, **OPTIONS}
    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post_many(Ticket(text=str(number)) for number in range(6))
            result = await board.run(model_source(model, **options))
            assert (result.failures, board.view().count(Label)) == ([], 6)


async def test_nothing_starts_after_the_trigger_falls_and_the_cost_is_recorded():
    model, ran = calling(*[[("search", {})]] * 8), []
    agent = Agent(model, output_type=Label)
    async with Board() as board:
        ticket = await board.post(Ticket(text="dig"))

        @agent.tool_plain
        async def search() -> None:
            ran.append(1)
            if len(ran) == 2:
                await board.retract(ticket.id, "stop")

        assert (await board.run(model_source(agent, watches=Ticket))).failures == []
        assert (len(ran), len(model.calls), board.diagnose().sources[0].tokens) == (2, 2, 220)


async def test_a_runs_limit_in_dollars_needs_a_price():
    model = Scripted({"name": "x"})
    async with Board() as board:
        await board.post(Ticket(text="help"))
        with pytest.raises(BadInput, match="the price of scripted is not known"):
            await board.run(model_source(model, **OPTIONS), limits=Limits(usd=1))
        assert model.calls == []
        priced = model_source(model, **OPTIONS, price=(1, 1))
        assert (await board.run(priced, limits=Limits(usd=1))).finished


@pytest.mark.parametrize(
    ("change", "calls"), [("nothing", 2), ("instructions", 4), ("what it is shown", 4)]
)
async def test_a_redo_asks_again_only_if_the_prompt_differs_and_repeats_no_tool(change, calls):
    model, ran = calling([("pay", {})]), []

    def pay() -> None:
        ran.append(1)

    def bot(instructions):
        agent = Agent(model, output_type=Label, tools=[pay], instructions=instructions)
        return model_source(agent, watches=Ticket, reads=Note, name="bot")

    async with Board() as board:
        await board.post(Ticket(text="help"))
        await board.run(bot("Pay."))
        if change == "what it is shown":
            await board.post(Note(text="later"))
        await board.redo("bot")
        assert (await board.run(bot("Pay now." if change == "instructions" else "Pay."))).finished
        assert (len(model.calls), ran, board.view().count(Label)) == (calls, [1], 1)


async def test_a_keyed_answer_follows_what_the_model_was_shown():
    model = Scripted(lambda prompt, info: {"name": f"{prompt.count('Note by')} notes"})
    source = model_source(model, watches=Ticket, reads=Note, output=Summary)
    async with Board() as board:
        await board.post(Ticket(text="count"))
        for number in (1, 2):
            await board.post(Note(text=str(number)))
            await board.run(source)
            assert board.view().get(Summary).value.name == f"{number} notes"


@pytest.mark.parametrize(("hangs", "calls", "answers"), [(8, 9, 1), (99, 20, 0)])
async def test_a_worker_waits_a_good_while_for_a_provider_that_hangs(hangs, calls, answers):
    model = Scripted(*[lambda *_: asyncio.Event().wait()] * hangs, {"name": "x"})
    async with working(model_source(model, **OPTIONS)) as board:
        await board.post(Ticket(text="help"))
        await asyncio.sleep(7200)
        assert (len(model.calls), board.view().count(Label)) == (calls, answers)


async def test_a_redo_asks_again_if_it_shows_less():
    model = Scripted({"name": "x"})
    async with Board() as board:
        await board.post_many([Ticket(text="help"), Note(text="misleading")])
        await board.run(model_source(model, reads=Note, **OPTIONS))
        await board.redo("bot")
        await board.run(model_source(model, **OPTIONS))
    assert ["misleading" in prompt for prompt in model.prompts] == [True, False]
