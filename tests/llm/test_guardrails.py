"""What a guardrail masks or rejects reaches neither the log nor a watcher."""

from dataclasses import replace

import pytest
from pydantic_ai import Agent, ModelResponse, ModelRetry, TextOutput, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability, Instrumentation
from pydantic_ai.models.function import FunctionModel

from moot import Board
from moot.llm import model_source
from tests.llm.support import Label, Scripted, Ticket, as_label, emitted, outage

CARD = "4111-1111"


def reject(output):
    if CARD in str(output):
        raise ModelRetry("Leave the card out.")
    return output


def mask(text: str) -> str:
    return text.replace(CARD, "****")


def lookup() -> str:
    return "found"


class RejectOutput(AbstractCapability):
    async def after_output_process(self, ctx, *, output_context, output):
        return reject(output)


class RejectReply(AbstractCapability):
    async def after_model_request(self, ctx, *, request_context, response):
        return reject(response)


class Block(AbstractCapability):
    async def after_run(self, ctx, *, result):
        raise RuntimeError("Blocked.")


class MaskParsed(AbstractCapability):
    async def after_output_validate(self, ctx, *, output_context, output):
        return Label(name=mask(output.name))


class MaskRun(AbstractCapability):
    async def after_run(self, ctx, *, result):
        return replace(result, output=mask(result.output))


def guarded(model, guardrail, **options):
    if isinstance(guardrail, type):
        return Agent(model, capabilities=[guardrail()], **options)
    agent = Agent(model, **options)
    agent.output_validator(guardrail)
    return agent


async def run(agent, tmp_path, **options):
    """Return the labels that were posted and the pieces that were emitted."""
    async with Board() as board:
        await board.post(Ticket(text="help"))
        source = model_source(agent, watches=Ticket, **options)
        _, pieces = await emitted(board, board.run(source))
        await board.export(tmp_path / "log")
        assert CARD not in (tmp_path / "log").read_text()
        return [entry.value.name for entry in board.view().all(Label)], pieces


@pytest.mark.parametrize("guardrail", [reject, RejectOutput, RejectReply])
async def test_a_rejected_reply_is_not_logged(guardrail, tmp_path):
    model = Scripted({"name": CARD}, {"name": "clean"})
    assert await run(guarded(model, guardrail, output_type=Label), tmp_path) == (["clean"], [])


@pytest.mark.parametrize("guardrail", [reject, Block])
async def test_nor_is_one_that_ends_the_run(guardrail, tmp_path):
    agent = guarded(Scripted({"name": CARD}), guardrail, output_type=Label)
    assert await run(agent, tmp_path, attempts=1) == ([], [])


async def test_a_reply_that_is_masked_as_it_is_parsed_is_not_logged(tmp_path):
    agent = guarded(Scripted({"name": CARD}), MaskParsed, output_type=Label)
    assert await run(agent, tmp_path) == (["****"], [])


async def test_a_conversation_resumes_without_its_rejected_reply(tmp_path):
    model = Scripted({"name": CARD}, ToolCallPart("lookup", {}), outage(), {"name": "clean"})
    agent = guarded(model, reject, output_type=Label, tools=[lookup])
    assert await run(agent, tmp_path) == (["clean"], [])
    assert len(model.calls) == 4
    assert [type(message.parts[-1]).__name__ for message in model.calls[-1]] == [
        "UserPromptPart",
        "ToolCallPart",
        "ToolReturnPart",
    ]


async def test_an_output_beside_a_tool_call_is_not_logged(tmp_path):
    def reply(messages, info):
        output = ToolCallPart("final_result", {"name": "clean" if messages[1:] else CARD})
        return ModelResponse([output] if messages[1:] else [ToolCallPart("lookup", {}), output])

    agent = guarded(FunctionModel(reply), reject, output_type=Label, tools=[lookup])
    assert await run(agent, tmp_path) == (["clean"], [])


async def words(messages, info):
    for word in ("card ", CARD):
        yield word


STREAMING = FunctionModel(stream_function=words)
TEXT = {"accept": as_label, "writes": Label, "stream": True}


@pytest.mark.parametrize(
    "agent",
    [
        guarded(STREAMING, mask),
        guarded(STREAMING, MaskRun),
        Agent(STREAMING, output_type=TextOutput(mask)),
    ],
)
async def test_only_the_checked_output_is_streamed(agent, tmp_path):
    assert await run(agent, tmp_path, **TEXT) == (["card ****"], ["card ****"])


async def test_an_agent_without_guardrails_streams_each_piece():
    agent = Agent(STREAMING, tools=[lookup], capabilities=[Instrumentation()])
    async with Board() as board:
        await board.post(Ticket(text="help"))
        _, pieces = await emitted(board, board.run(model_source(agent, watches=Ticket, **TEXT)))
    assert pieces == ["card ", CARD]


async def test_a_draft_is_replaced_by_the_checked_output():
    source = model_source(guarded(STREAMING, mask), watches=Ticket, **TEXT | {"stream": "draft"})
    async with Board() as board:
        await board.post(Ticket(text="help"))
        _, pieces = await emitted(board, board.run(source))
    assert pieces == ["card ", CARD, None, "card ****"]


async def test_a_guardrail_on_the_input_sees_the_prompt(tmp_path):
    class Screen(AbstractCapability):
        async def before_run(self, ctx):
            if "help" in str(ctx.prompt):
                raise RuntimeError("Blocked.")

    model = Scripted({"name": "x"})
    assert await run(guarded(model, Screen, output_type=Label), tmp_path, attempts=1) == ([], [])
    assert model.calls == []


async def test_an_agent_with_a_validator_may_be_given_its_own_output_type(tmp_path):
    agent = guarded(Scripted({"name": "clean"}), reject, output_type=Label)
    assert await run(agent, tmp_path, output=Label) == (["clean"], [])
