import asyncio
import re
import sys

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput, RunContext, ToolCallPart
from pydantic_ai.capabilities import ProcessEventStream
from pydantic_ai.models import infer_model
from pydantic_ai.models.test import TestModel

from moot import (
    BadInput,
    Board,
    Budget,
    Conclusion,
    Eager,
    Gather,
    Hypothesis,
    Limits,
    Rounds,
    Settled,
    Withdrawn,
)
from moot._example_model import EXAMPLE_MODEL
from moot.llm import model_source
from tests.llm.support import Label, Note, Scripted, Ticket, completion, serving


@pytest.fixture
async def board():
    async with Board() as board:
        await board.post(Ticket(text="The printer is on fire."))
        yield board


def labels(board):
    return [entry.value for entry in board.view().all(Label)]


@pytest.mark.parametrize("mode", [None, "tool", "native", "prompted"])
async def test_the_reply_is_posted_and_its_usage_counted(board, mode):
    model = Scripted({"name": "urgent"})
    source = model_source(model, watches=Ticket, output=Label, instructions="Sort.", mode=mode)
    result = await board.run(source)
    assert (result.reason, result.tokens) == ("quiescent", 110)
    assert labels(board) == [Label(name="urgent")]
    assert model.infos[0].model_request_parameters.output_mode == (mode or "tool")
    assert model.infos[0].instructions.startswith("Sort.")


@pytest.mark.parametrize("mode", [None, "tool", "native"])
async def test_a_list_of_facts(board, mode):
    model = Scripted({"response": [{"name": "a"}, {"name": "b"}]})
    await board.run(model_source(model, watches=Ticket, output=list[Label], mode=mode))
    assert [label.name for label in labels(board)] == ["a", "b"]


async def test_a_model_may_answer_with_nothing(board):
    def nothing(prompt, info):
        return ToolCallPart(info.output_tools[-1].name, {"response": None})

    result = await board.run(model_source(Scripted(nothing), watches=Ticket, output=Label | None))
    assert (result.reason, labels(board)) == ("quiescent", [])


async def test_it_sees_its_trigger_and_what_it_reads_and_nothing_else(board):
    await board.post_many([Ticket(text="second"), Note(text="a note"), Label(name="undeclared")])
    model = Scripted({"name": "x"})
    await board.run(model_source(model, watches=Ticket, reads=Note, output=Label))
    assert sorted(model.prompts)[1] == (
        '<board>\ne2 new Ticket by "user": {"text":"second"}\n'
        'e3 Note by "user": {"text":"a note","weight":1.0}\n</board>'
    )


async def test_short_ids_become_grounds(board):
    one, other = await board.post_many([Note(text="one"), Note(text="other")])
    reply = {"phenomenon": "fire", "claim": "toner", "supports": ["E2"], "refutes": ["e3"]}
    await board.run(model_source(Scripted(reply), watches=Ticket, reads=Note, output=Hypothesis))
    found = board.view().latest(Hypothesis).value
    assert (found.supports, found.refutes) == ((one.id,), (other.id,))


async def test_a_fact_that_cites_nothing_falls_with_its_trigger(board):
    await board.run(model_source(Scripted({"name": "x"}), watches=Ticket, output=Label))
    await board.retract(board.view().latest(Ticket).id)
    assert labels(board) == []


async def test_citing_what_was_not_shown_is_sent_back(board):
    hidden = await board.post(Note(text="on the board, but not read"))
    cited = (["e2"], [hidden.id], ["e1"])
    model = Scripted(*({"name": "x", "supports": ids} for ids in cited))
    result = await board.run(model_source(model, watches=Ticket, output=Label))
    assert "which you were not shown" in str(model.calls[1][-1].parts[0])
    assert labels(board) == [Label(name="x", supports=(board.view().latest(Ticket).id,))]
    assert result.tokens == 330


async def test_a_citation_that_is_never_repaired_is_never_stored(board):
    model = Scripted({"name": "x", "supports": ["e9"]})
    result = await board.run(model_source(model, watches=Ticket, output=Label))
    assert result.failures[0].error.startswith("ModelFailure: invalid_output")
    assert (labels(board), result.tokens) == ([], 330)


async def test_accept_checks_and_converts_a_reply(board):
    class Quote(BaseModel):
        words: str
        supports: list[str]

    def accept(reply, turn):
        if reply.words not in turn.new[0].value.text:
            raise ValueError("Quote the ticket exactly.")
        return Conclusion(about="t", verdict="v", rationale=reply.words, supports=reply.supports)

    model = Scripted(*({"words": words, "supports": ["e1"]} for words in ("ablaze", "on fire")))
    await board.run(
        model_source(model, watches=Ticket, output=Quote, accept=accept, writes=Conclusion)
    )
    found = board.view().latest(Conclusion).value
    assert (found.rationale, found.supports) == ("on fire", (board.view().latest(Ticket).id,))


async def test_a_withdrawn_entry_is_shown_but_cannot_be_cited(board):
    await board.retract(board.view().latest(Ticket).id)
    model = Scripted({"name": "x", "supports": ["e1"]}, {"name": "gone"})
    await board.run(model_source(model, watches=Withdrawn(Ticket), output=Label))
    assert "\nwithdrawn Ticket" in model.prompts[0]
    assert labels(board) == [Label(name="gone")]


async def test_gathered_entries_that_do_not_fit_are_handled_in_parts(board):
    await board.post_many(Note(text=f"note {n}", weight=n / 100) for n in range(30))
    model = Scripted({"name": "x"})
    result = await board.run(model_source(model, watches=Settled(Note), output=Label, context=200))
    assert sorted(map(int, re.findall(r'"note (\d+)"', "".join(model.prompts)))) == [*range(30)]
    assert (result.finished, "Left out" in "".join(model.prompts)) == (True, False)
    assert len(labels(board)) == len(model.prompts) > 1


async def test_every_part_has_its_topic(board):
    topic = board.view().latest(Ticket)
    await board.post_many((Note(text=f"note {n}") for n in range(30)), because=[topic.id])
    model = Scripted({"name": "x"})
    writer = model_source(model, watches=Gather(Note, per=Ticket), output=Label, context=200)
    assert (await board.run(writer)).finished
    assert sorted(map(int, re.findall(r'"note (\d+)"', "".join(model.prompts)))) == [*range(30)]
    assert [topic.value.text in prompt for prompt in model.prompts] == [True] * len(labels(board))


@pytest.mark.parametrize(
    ("options", "why"),
    [({"output": Conclusion}, "a keyed result"), ({"output": Label, "requests": 2}, "in 2 parts")],
)
async def test_or_they_fail_before_anything_is_paid(board, options, why):
    await board.post_many(Note(text=f"note {n}") for n in range(30))
    model = Scripted({})
    result = await board.run(model_source(model, watches=Settled(Note), context=200, **options))
    assert "prompt_too_long: The 30 entries" in result.failures[0].error
    assert (why in result.failures[0].error, model.calls) == (True, [])


async def test_a_limit_in_dollars_needs_a_price(board):
    options = {"watches": Ticket, "output": Label, "budget": Budget(usd=0.5)}
    for model in (Scripted({}), "openai-chat:home-made", Agent(Scripted({}))):
        with pytest.raises(BadInput, match=r"is not known\. Give price="):
            model_source(model, **options)
    for name in (EXAMPLE_MODEL, "openai-chat:gpt-4o"):
        assert model_source(name, **options).budget.usd == 0.5
    await board.post_many(Ticket(text=str(n)) for n in range(9))
    source = model_source(Scripted({"name": "x"}), price=(1000, 10_000), **options)
    result = await board.run(source, control=Eager(1))
    assert (result.reason, result.usd) == ("budget_exhausted", pytest.approx(0.6))


def test_the_suggested_model_has_not_been_retired(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert infer_model("openai:gpt-5").profile.get("deprecation")
    assert not infer_model(EXAMPLE_MODEL).profile.get("deprecation")


async def test_an_agent_brings_its_output_tools_validators_and_deps(board):
    model = Scripted(ToolCallPart("owner", {}), {"name": "x"})
    agent = Agent(model, output_type=NativeOutput(Label), name="sorter", instructions="Be brief.")
    asked = []

    @agent.tool
    def owner(ctx: RunContext[str]) -> str:
        asked.append(ctx.deps)
        return ctx.deps

    @agent.output_validator
    def shout(label: Label) -> Label:
        return Label(name=label.name.upper())

    result = await board.run(model_source(agent, watches=Ticket), deps="ada")
    entry = board.view().latest(Label)
    assert (entry.author, entry.value.name, asked, result.tokens) == ("sorter", "X", ["ada"], 220)
    assert model.infos[0].instructions.startswith("Be brief.")


async def test_an_agent_with_an_mcp_server(board, tmp_path):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai.mcp import MCPToolset

    script = tmp_path / "server.py"
    script.write_text(
        "from mcp.server import MCPServer\n"
        "server = MCPServer('floors')\n"
        "@server.tool()\n"
        "def floor() -> str:\n    return 'third floor'\n"
        "server.run()\n"
    )
    model = Scripted(ToolCallPart("floor", {}), {"name": "x"})
    transport = StdioTransport(sys.executable, [str(script)], keep_alive=False)
    agent = Agent(model, output_type=Label, toolsets=[MCPToolset(transport, init_timeout=100)])
    result = await board.run(model_source(agent, watches=Ticket))
    assert result.reason == "quiescent"
    assert "third floor" in str(model.calls[1][-1].parts[0].content)


async def test_what_a_tool_spends_on_another_agent_is_counted(board):
    agent = Agent(Scripted(ToolCallPart("delegate", {}), {"name": "x"}), output_type=Label)

    @agent.tool
    async def delegate(ctx: RunContext) -> str:
        helper = Agent(Scripted({"name": "y"}), output_type=Label)
        return (await helper.run("?", usage=ctx.usage)).output.name

    assert (await board.run(model_source(agent, watches=Ticket))).tokens == 330


async def test_an_agent_that_streams(board):
    async def drain(ctx, events):
        async for _ in events:
            pass

    model = TestModel(custom_output_args={"name": "x"})
    agent = Agent(model, output_type=Label, capabilities=[ProcessEventStream(drain)])
    result = await board.run(model_source(agent, watches=Ticket))
    assert labels(board) == [Label(name="x")]
    assert result.tokens > 0


@pytest.mark.parametrize(
    ("given", "budget"),
    [
        (None, Budget(tokens_per_input=1_000_000)),
        (Budget(), Budget(tokens_per_input=1_000_000)),
        (Budget(usd=2), Budget(usd=2, tokens_per_input=1_000_000)),
        (Budget(tokens=5, seconds=9), Budget(tokens=5, seconds=9, tokens_per_input=1_000_000)),
        (Budget(activations=3), Budget(activations=3)),
    ],
)
def test_the_budget_is_always_finite(given, budget):
    source = model_source("test", watches=Ticket, output=Label, budget=given, price=(1, 1))
    assert source.budget == budget


@pytest.mark.parametrize("bound", [{"budget": Budget(tokens=300)}, {"limits": Limits(tokens=300)}])
async def test_a_model_that_answers_itself_runs_out_of_tokens(board, bound):
    model = Scripted({"text": "again"})
    source = model_source(
        model, watches=Ticket, output=Ticket, wakes_self=True, budget=bound.get("budget")
    )
    result = await board.run(source, limits=bound.get("limits"))
    assert (result.reason, result.tokens) == ("budget_exhausted", 330)


async def test_a_budget_holds_within_a_round(board):
    await board.post_many(Ticket(text=str(n)) for n in range(20))
    model = Scripted({"name": "x"})
    source = model_source(model, watches=Ticket, output=Label, budget=Budget(tokens=300))
    result = await board.run(source, control=Rounds())
    assert (result.reason, result.tokens, len(labels(board))) == ("budget_exhausted", 330, 3)


async def test_a_known_model_is_priced_and_unreported_usage_is_estimated(board):
    replies = completion({"name": "x"}, model="gpt-4o"), completion({"name": "x"}, usage=False)
    with serving(*replies) as server:
        source = model_source(server.model, watches=Ticket, output=Label, mode="native")
        priced = await board.run(source)
        await board.post(Ticket(text="word " * 500))
        estimated = await board.run(source)
    assert priced.usd == pytest.approx(100 * 2.5e-6 + 10 * 10e-6)
    assert 500 < estimated.tokens < 800


async def test_sources_share_the_cap_on_calls_to_a_model(board):
    await board.post_many(Ticket(text=str(n)) for n in range(5))
    running, peaks, full = set(), [], asyncio.Event()

    async def slow(prompt, info):
        running.add(call := object())
        peaks.append(len(running))
        if len(running) == 2:
            full.set()
        await full.wait()
        await asyncio.sleep(0.05)
        running.remove(call)
        return {"name": "x"}

    team = [
        model_source(Scripted(slow), watches=Ticket, output=Label, concurrency=2, name=name)
        for name in "ab"
    ]
    await board.run(*team)
    assert (len(peaks), max(peaks)) == (12, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "output=SomeFact"),
        ({"output": str}, "holds no fact"),
        ({"output": Label, "mode": "json"}, "'tool', 'native' or 'prompted'"),
        ({"output": Label, "concurrency": 0}, "concurrency is a whole number"),
        ({"output": Label, "price": 3}, r"price is \(input, output\)"),
        ({"output": Label, "budjet": 1}, "no option 'budjet'"),
    ],
)
def test_mistakes_are_named_at_once(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model_source("test", watches=Ticket, **arguments)
