"""Each way of failing has a name, spares the other sources, and leaves no key behind."""

import asyncio
import logging
import threading
import time

import pytest
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.function import FunctionModel

from moot import Board, on
from moot.llm import ModelFailure, check_model, model_source
from tests.llm.support import KEY, Label, Note, Scripted, Ticket, completion, refusal, serving

GOOD = completion({"name": "x"})


@on(Ticket)
def bystander(ticket: Ticket) -> Note:
    return Note(text="done")


async def failure_of(model, *, text="help", path=None, **options):
    options = {"output": Label, "mode": "native", "name": "asker", **options}
    async with Board() as board:
        await board.post(Ticket(text=text))
        result = await board.run(model_source(model, watches=Ticket, **options), bystander)
        assert (board.view().count(Note), board.view().count(Label)) == (1, 0)
        if path:
            await board.export(path)
    (failure,) = result.failures
    assert (result.reason, failure.source) == ("failed", "asker")
    return failure, result


@pytest.mark.parametrize(
    ("reply", "fault", "requests", "tokens"),
    [
        (refusal(401, "invalid_api_key", f"Wrong key: {KEY}"), "missing_key", 1, 0),
        (refusal(404, "model_not_found"), "unknown_model", 1, 0),
        (refusal(400, "context_length_exceeded"), "prompt_too_long", 1, 0),
        (refusal(400, "odd"), "rejected", 1, 0),
        (refusal(429, "insufficient_quota"), "rejected", 1, 0),
        (refusal(429, "rate_limit_exceeded", retry_after="0"), "rate_limited", 3, 0),
        (refusal(429, "rate_limit_exceeded", retry_after="3600"), "rate_limited", 1, 0),
        (refusal(503, "busy", retry_after="0"), "unavailable", 3, 0),
        (completion(None, refusal="I cannot help."), "refused", 1, 110),
        (completion({"name": "parses"}, finish="length"), "truncated", 1, 110),
        (completion({"wrong": 1}), "invalid_output", 3, 330),
    ],
)
async def test_what_a_provider_answers(reply, fault, requests, tokens, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "moot")
    with serving(reply) as server:
        failure, result = await failure_of(server.model, path=tmp_path / "log")
    assert failure.error.startswith(f"ModelFailure: {fault}: ")
    assert (len(server.requests), result.tokens) == (requests, tokens)
    stored = (tmp_path / "log").read_text()
    assert fault in stored
    assert KEY not in stored + failure.traceback + caplog.text


@pytest.mark.parametrize(
    ("name", "fault", "hint"),
    [
        ("openai:gpt-5", "missing_key", "OPENAI_API_KEY"),
        ("nonesuch", "unknown_model", "provider:name"),
        ("nonesuch:m", "unknown_model", "nonesuch"),
    ],
)
async def test_a_name_that_cannot_be_used(name, fault, hint, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(ModelFailure, match=hint) as raised:
        check_model(name)
    assert raised.value.fault == fault
    failure, _ = await failure_of(name)
    assert failure.error.startswith(f"ModelFailure: {fault}: ")


@pytest.mark.parametrize("key", ["", f"{KEY}\r\n", f"{KEY} ", f"\u201c{KEY}\u201d"])
async def test_a_key_that_is_empty_or_badly_pasted(key, monkeypatch):
    with serving(GOOD) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", key)
        failure, _ = await failure_of("openai-chat:m")
    assert failure.error.startswith("ModelFailure: missing_key: ")
    assert KEY not in failure.traceback


async def test_a_provider_that_is_unavailable_is_named_by_its_address():
    with serving(refusal(503, "busy", retry_after="0")) as server:
        failure, _ = await failure_of(server.model)
    assert server.url in failure.error


async def test_a_trigger_too_long_for_the_context_costs_nothing():
    model = Scripted({"name": "x"})
    failure, _ = await failure_of(model, text="word " * 500, context=200)
    assert "prompt_too_long" in failure.error
    assert model.calls == []


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"settings": {"timeout": 60}}, "ModelFailure: timeout"),
        ({"timeout": 60}, "TimeoutError: asker took longer"),
    ],
)
async def test_a_timeout_is_charged_for_its_prompt(options, error, skip_ahead):
    over, loop = threading.Event(), asyncio.get_running_loop()

    def never_in_time(request):
        loop.call_soon_threadsafe(loop.call_later, 0.05, skip_ahead, 60)
        return over.wait(100) and GOOD

    with serving(never_in_time) as server:
        try:
            failure, result = await failure_of(server.model, attempts=1, **options)
        finally:
            over.set()
    assert failure.error.startswith(error)
    assert result.tokens > 20


async def test_a_tool_loop_is_cut_off():
    agent = Agent(Scripted(ToolCallPart("again", {})))
    agent.tool_plain(name="again")(lambda: "more")
    failure, result = await failure_of(agent, requests=4)
    assert "too_many_requests" in failure.error
    assert result.tokens == 440


async def test_a_429_pauses_every_call_to_that_model():
    times = []

    def reply(request):
        times.append(time.monotonic())
        return GOOD if times[1:] else refusal(429, "rate_limit_exceeded", retry_after_ms="400")

    with serving(reply) as server:
        options = {"watches": Ticket, "output": Label, "mode": "native", "concurrency": 1}
        async with Board() as board:
            await board.post(Ticket(text="help"))
            result = await board.run(*(model_source(server.model, name=n, **options) for n in "ab"))
            assert (result.reason, board.view().count(Label)) == ("quiescent", 2)
    assert times[1] - times[0] >= 0.4


async def test_a_reply_that_ended_in_an_error_is_not_posted():
    reply = ModelResponse([TextPart('{"name": "parses"}')], finish_reason="error")
    failure, result = await failure_of(FunctionModel(lambda *_: reply), attempts=1)
    assert (failure.error.startswith("ModelFailure: unavailable"), result.tokens > 0) == (True,) * 2


@pytest.mark.parametrize(
    ("status", "fault"),
    [(400, "rejected"), (401, "missing_key"), (429, "rate_limited"), (502, "unavailable")],
)
async def test_an_error_with_only_a_status(status, fault):
    failure, _ = await failure_of(Scripted(ModelHTTPError(status, "m", retry_after=0)), attempts=1)
    assert failure.error.startswith(f"ModelFailure: {fault}: ")
