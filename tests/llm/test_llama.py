"""End to end against a real model behind a real server."""

from typing import Literal

import pytest
from pydantic import BaseModel, Field

from moot import Board
from moot.llm import estimate_tokens, model_source, project
from tests.llama import CONTEXT, TOKENIZER
from tests.llm.support import Label, Ticket, as_label, emitted


class Urgency(BaseModel):
    """The schema offers one id, since a model this small cannot find it in the prompt."""

    level: Literal["low", "high"]
    supports: list[Literal["e1"]] = Field(min_length=1, max_length=1)


def used(llama):
    metrics = llama.metrics()
    return metrics["prompt_tokens_total"] + metrics["tokens_predicted_total"]


async def triage(llama, text, **settings):
    source = model_source(
        llama.model,
        watches=Ticket,
        output=Urgency,
        accept=lambda reply, turn: Label(name=reply.level, supports=reply.supports),
        writes=Label,
        instructions="Say how urgent the ticket is.",
        mode="native",
        context=10 * CONTEXT,
        # The server's counters pass over the part of a prompt that it has cached.
        settings={"extra_body": {"cache_prompt": False}, **settings},
    )
    async with Board() as board:
        await board.post(Ticket(text=text))
        before = used(llama)
        result = await board.run(source)
        assert result.tokens == board.diagnose().sources[0].tokens == used(llama) - before
        return result, board.view()


async def test_a_cited_fact_arrives_and_the_tokens_are_the_servers(llama):
    result, view = await triage(llama, "The server room is on fire.")
    assert (result.failures, result.tokens > 50) == ([], True)
    assert view.latest(Label).value.supports == (view.latest(Ticket).id,)


async def test_a_truncated_reply_fails_and_is_counted(llama):
    result, _ = await triage(llama, "Fire.", max_tokens=3)
    assert result.failures[0].error.startswith("ModelFailure: truncated")
    assert result.tokens > 50


async def test_a_prompt_longer_than_the_models_window(llama):
    result, _ = await triage(llama, "fire " * CONTEXT)
    assert result.failures[0].error.startswith("ModelFailure: prompt_too_long")


async def test_a_chat_streams_and_remembers(llama):
    chat = {"history": (Ticket, Label), "stream": True, "accept": as_label, "writes": Label}
    settings = {"extra_body": {"cache_prompt": False}, "stop_sequences": ["."]}
    bot = model_source(llama.model, watches=Ticket, output=str, settings=settings, **chat)
    async with Board() as board:
        for text in ("My cat is called Biscuit. Say hello to her.", "What is my cat called?"):
            await board.post(Ticket(text=text))
            before = used(llama)
            result, pieces = await emitted(board, board.run(bot))
            assert (result.failures, result.tokens) == ([], used(llama) - before)
            assert len(pieces) > 1
            assert "".join(pieces) == board.view().latest(Label).value.name
    assert "Biscuit" in "".join(pieces)


@pytest.mark.usefixtures("llama")
@pytest.mark.parametrize(
    "text",
    [
        "The supplier shall deliver the goods within thirty days of each purchase order.",
        '203.0.113.9 - - [12/Mar/2026:10:01:22 +0000] "GET /api/v2/users?id=4711 HTTP/1.1" 200 512',
        "for index, row in enumerate(rows):\n    total += row.amount * RATES[row.currency]\n",
    ],
)
async def test_the_estimate_is_near_a_real_tokenizers_count(text):
    from tokenizers import Tokenizer

    async with Board() as board:
        await board.post_many([Ticket(text=text)] * 10)
        prompt = project(board.view().all(Ticket)).text
    real = len(Tokenizer.from_file(str(TOKENIZER)).compile().encode(prompt).ids)
    assert 0.95 * real <= estimate_tokens(prompt) <= 1.4 * real
