"""A thought is paid for once."""

import asyncio
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic_ai import Agent, Tool, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ModelConnectionError

from moot import Board, Fact
from moot.llm import model_source
from tests.llm.support import Label, Note, Scripted, Ticket, completion, serving

DOOMED = """
import asyncio, os, signal, sys
from moot import Board
from moot.llm import model_source
from tests.llm.support import Label, Note, Ticket

def die(reply, turn):
    os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with Board(sys.argv[1]) as board:
        await board.post(Ticket(text="help"))
        await board.run(model_source(
            "openai-chat:m", watches=Ticket, reads=Note, output=Label, mode="native", accept=die
        ))

asyncio.run(main())
"""


class Stock(Fact, key="item"):
    item: str
    left: int


async def test_killed_between_the_answer_and_the_commit(tmp_path, monkeypatch):
    path = str(tmp_path / "board.db")
    with serving(completion({"name": "paid", "supports": ["e1"]})) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", DOOMED, path, cwd=Path(__file__).parents[2], env=os.environ
        )
        assert await process.wait() == -signal.SIGKILL
        async with Board(path) as board:
            assert (board.view().all(Label), len(server.requests)) == ([], 1)
            await board.post(Note(text="This arrives meanwhile, and would change the prompt."))
            source = model_source(
                "openai-chat:m", watches=Ticket, reads=Note, output=Label, mode="native"
            )
            result = await board.run(source)
            ticket = board.view().latest(Ticket)
            assert board.view().latest(Label).value == Label(name="paid", supports=(ticket.id,))
            assert (len(server.requests), result.tokens) == (1, 0)
            assert board.diagnose().sources[0].tokens == 110


async def test_a_conversation_goes_on_from_its_last_reply():
    outage = ModelConnectionError("scripted", "down", retry_after=0)
    model = Scripted(ToolCallPart("one", {}), ToolCallPart("two", {}), outage, {"name": "x"})
    agent, ran = Agent(model, output_type=Label), []
    for name in ("one", "two"):
        agent.tool_plain(name=name)(lambda name=name: ran.append(name))
    async with Board() as board:
        await board.post(Ticket(text="help"))
        result = await board.run(model_source(agent, watches=Ticket))
        assert (result.reason, result.tokens, len(model.calls)) == ("quiescent", 330, 4)
    assert ran == ["one", "two"]


def broken(reply, turn):
    raise PermissionError("a bug that parks the trigger")


@pytest.mark.parametrize("mode", ["tool", "native"])
@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ("nothing", 1),
        ("appended", 1),
        ("appended, strict", 2),
        ("retracted", 2),
        ("replaced", 2),
        ("new key", 2),
        ("instructions", 2),
    ],
)
async def test_a_reply_is_reused_while_what_it_saw_holds(change, calls, mode):
    model = Scripted({"name": "x"})
    options = {"watches": Ticket, "reads": (Note, Stock), "output": Label, "mode": mode}
    async with Board() as board:
        facts = [Ticket(text="help"), Note(text="seen"), Stock(item="toner", left=1)]
        _, note, stock = await board.post_many(facts)
        await board.run(model_source(model, **options, accept=broken))
        if change.startswith("appended"):
            await board.post(Note(text="later"))
            options["strict"] = change.endswith("strict")
        elif change == "retracted":
            await board.retract(note.id)
        elif change == "replaced":
            await board.post(Stock(item="toner", left=0), replaces=stock.id)
        elif change == "new key":
            await board.post(Stock(item="paper", left=5))
        elif change == "instructions":
            options["instructions"] = "Otherwise."
        result = await board.run(model_source(model, **options))
        assert (result.reason, board.view().count(Label)) == ("quiescent", 1)
    assert len(model.calls) == calls


async def test_the_next_run_does_not_replay_a_conversation_that_came_to_nothing():
    model = Scripted({}, {}, {}, {"name": "x"})
    source = model_source(model, watches=Ticket, output=Label)
    async with Board() as board:
        await board.post(Ticket(text="help"))
        assert (await board.run(source)).reason == "failed"
        assert (await board.run(source)).reason == "quiescent"
    assert [len(messages) for messages in model.calls] == [1, 3, 5, 1]


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({}, 1),
        ({"instructions": "Otherwise."}, 2),
        ({"system_prompt": "Otherwise."}, 2),
        ({"tools": [Tool(lambda: 1, name="new")]}, 2),
    ],
)
async def test_a_finished_reply_is_not_reused_once_the_agents_prompt_differs(change, calls):
    model = Scripted({"name": "x"})
    async with Board() as board:
        await board.post(Ticket(text="help"))
        before, after = (Agent(model, output_type=Label, **given) for given in ({}, change))
        await board.run(model_source(before, watches=Ticket, accept=broken))
        assert (await board.run(model_source(after, watches=Ticket))).finished
    assert len(model.calls) == calls


class MaskOutput(AbstractCapability):
    async def after_output_process(self, ctx, *, output_context, output):
        return Label(name=output.name.replace("4111-1111", "****"))


class MaskRun(AbstractCapability):
    async def after_run(self, ctx, *, result):
        return replace(result, output=Label(name=result.output.name.replace("4111-1111", "****")))


@pytest.mark.parametrize("guardrail", [MaskOutput, MaskRun])
async def test_what_a_guardrail_masks_is_neither_posted_nor_logged(guardrail, tmp_path):
    model = Scripted({"name": "card 4111-1111"})
    agent = Agent(model, output_type=Label, capabilities=[guardrail()])
    async with Board() as board:
        await board.post(Ticket(text="help"))
        forbidden = model_source(agent, watches=Ticket, accept=lambda reply, turn: Note(text=""))
        assert (await board.run(forbidden)).reason == "failed"
        await board.run(model_source(agent, watches=Ticket))
        assert (board.view().latest(Label).value.name, len(model.calls)) == ("card ****", 1)
        await board.export(tmp_path / "log")
    assert "4111-1111" not in (tmp_path / "log").read_text()


class Verdict(Fact, lasting=True, name="keeping.Verdict"):
    name: str


@pytest.mark.parametrize("hold", [Note(text="hold"), Stock(item="hold", left=0)])
async def test_a_lasting_output_is_asked_for_again_when_a_hold_arrives_meanwhile(hold):
    async def slowly(prompt, info):
        await board.post(hold)
        return {"name": "pay"}

    model = Scripted(slowly, {"name": "wait"})
    async with Board() as board:
        await board.post(Ticket(text="help"))
        await board.run(model_source(model, watches=Ticket, reads=type(hold), output=Verdict))
        assert [entry.value.name for entry in board.view().all(Verdict)] == ["wait"]
