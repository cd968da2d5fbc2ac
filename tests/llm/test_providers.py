"""Tools, streaming and history through the real OpenAI and Anthropic clients.

To run these on a real model, with its key set:
MOOT_TEST_MODEL=PROVIDER:NAME pytest tests/llm/test_providers.py
"""

import json
import os

import pytest
from pydantic_ai import Agent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ModelHTTPError

from moot import Board, questions
from moot.llm import current_turn, model_source
from tests.llm.provider import Broken, Call, Provider
from tests.llm.support import Label, Ticket, as_label, emitted

REAL = os.environ.get("MOOT_TEST_MODEL")
TEXT = {"watches": Ticket, "accept": as_label, "writes": Label, "name": "bot"}
scripted = pytest.mark.skipif(bool(REAL), reason="It needs the stand-in to misbehave.")


@pytest.fixture(params=[REAL] if REAL else Provider.names.values())
def model(request, provider):
    return request.param


@pytest.fixture
def provider(monkeypatch):
    with Provider() as provider:
        for name, value in ({} if REAL else provider.environment).items():
            monkeypatch.setenv(name, value)
        yield provider


@pytest.fixture
async def board():
    async with Board() as board:
        yield board


class Outage(AbstractCapability):
    """Fails the first request that follows a tool call."""

    def __init__(self, calls):
        super().__init__()
        self.calls, self.happened = calls, False

    async def before_model_request(self, ctx, request_context):
        if self.calls and not self.happened:
            self.happened = True
            raise ModelHTTPError(503, "any", retry_after=0)
        return request_context


def refunding(chat):
    results = chat.texts("tool")
    return f"It is done: {results[-1]}" if results else [Call("refund", {"order": 7})]


def clerk(model, keys, *capabilities, **tool):
    instructions = "Refund the order with the tool, once, and reply with its reference."
    agent = Agent(model, instructions=instructions, capabilities=capabilities)

    @agent.tool_plain(**tool)
    def refund(order: int) -> str:
        """Refund an order, and return the reference."""
        keys.append(current_turn().idempotency_key)
        return f"R-{order}41"

    return agent


@pytest.mark.parametrize("stream", [False, True])
async def test_an_outage_after_a_tool_call_does_not_repeat_it(model, provider, board, stream):
    provider.policy, keys = refunding, []
    source = model_source(clerk(model, keys, outage := Outage(keys)), **TEXT, stream=stream)
    await board.post(Ticket(text="Please refund order 7."))
    result, pieces = await emitted(board, board.run(source))
    assert (result.finished, outage.happened, len(keys)) == (True, True, 1)
    assert "R-741" in (reply := board.view().latest(Label).value.name)
    assert "".join(filter(None, pieces)).endswith(reply) == stream
    assert REAL or (len(provider.chats), result.tokens) == (2, 220)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_run_carries_on_from_its_approval(model, provider, board, stream):
    provider.policy, keys = refunding, []
    source = model_source(clerk(model, keys, requires_approval=True), **TEXT, stream=stream)
    await board.post(Ticket(text="Please refund order 7."))
    assert ((await board.run(source)).reason, keys) == ("needs_human", [])
    await board.answer(questions(board.view())[0].id, "yes", by="manager")
    assert ((await board.run(source)).finished, len(keys)) == (True, 1)
    assert "R-741" in board.view().latest(Label).value.name
    assert REAL or len(provider.chats) == 2


async def test_a_chat_remembers(model, provider, board):
    provider.policy = lambda chat: chat.texts("user")[0]
    bot = model_source(model, output=str, history=(Ticket, Label), instructions="Be brief.", **TEXT)
    for text in ("My seat is 14C.", "Which seat is mine?"):
        await board.post(Ticket(text=text))
        assert (await board.run(bot)).finished
    assert "14C" in board.view().latest(Label).value.name
    assert REAL or [role for role, _ in provider.chats[1].messages] == ["user", "assistant", "user"]


async def test_a_structured_output_streams_as_its_json(model, provider, board):
    provider.policy = lambda chat: [Call("final_result", {"name": "very urgent"})]
    await board.post(Ticket(text="The printer is on fire."))
    source = model_source(model, watches=Ticket, output=Label, stream=True, instructions="Label.")
    _, pieces = await emitted(board, board.run(source))
    assert len(pieces) > 1
    assert json.loads("".join(pieces))["name"] == board.view().latest(Label).value.name


@scripted
@pytest.mark.parametrize("how", [{}, {"cleanly": False}, {"error": True}])
async def test_a_stream_that_breaks_off_is_not_posted(model, provider, board, how):
    provider.policy = lambda chat: (
        "You may not." if provider.chats[1:] else Broken("You may", **how)
    )
    await board.post(Ticket(text="May I?"))
    result = await board.run(model_source(model, output=str, stream=True, **TEXT))
    assert [entry.value.name for entry in board.view().all(Label)] == ["You may not."]
    assert result.tokens > 110


@scripted
@pytest.mark.parametrize(("status", "fault"), [(500, "unavailable"), (400, "rejected")])
async def test_an_error_before_a_stream_is_named(model, provider, board, status, fault):
    provider.policy = lambda chat: status
    await board.post(Ticket(text="help"))
    result = await board.run(model_source(model, output=str, stream=True, attempts=1, **TEXT))
    assert result.failures[0].error.startswith(f"ModelFailure: {fault}")
    assert result.tokens == 0
