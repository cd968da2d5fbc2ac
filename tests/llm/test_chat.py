"""A thread as message history, and a reply as a stream."""

import pytest
from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from moot import Board, Each, Eager, Fact
from moot.llm import estimate_tokens, model_source
from tests.llm.support import Label, Note, Ticket, as_label, emitted


class Utterance(Fact):
    thread: str = "a"
    text: str


class Retort(Utterance):
    pass


@pytest.fixture
async def board():
    async with Board() as board:
        yield board


async def chat(board, *said, system=(), **options):
    """Return the messages of each request, as (part kind, text)."""
    heard = []

    async def echo(messages, info):
        heard.append([(p.part_kind, p.content) for message in messages for p in message.parts])
        return ModelResponse([TextPart(f"re {heard[-1][-1][1][:8]}")])

    bot = model_source(
        Agent(FunctionModel(echo), system_prompt=system),
        watches=Each(Utterance, where=lambda said: not isinstance(said, Retort)),
        accept=lambda text, turn: Retort(thread=turn.new[0].value.thread, text=text),
        writes=Retort,
        **{"history": Utterance, **options},
    )
    await board.post_many(Utterance(text=one) if isinstance(one, str) else one for one in said)
    result = await board.run(bot, control=Eager(1))
    return heard if result.finished else result.failures[0].error


async def test_each_reply_follows_its_message_though_all_were_posted_first(board):
    heard = await chat(board, "one", "two", "three", system="Be kind.")
    assert heard[0] == [("system-prompt", "Be kind."), ("user-prompt", "one")]
    assert heard[2] == [
        ("system-prompt", "Be kind."),
        ("user-prompt", "one"),
        ("text", "re one"),
        ("user-prompt", "two"),
        ("text", "re two"),
        ("user-prompt", "three"),
    ]


async def test_an_operators_reply_is_the_assistants(board):
    await chat(board, "one")
    await board.post(Retort(text="Sorry about that."))
    *_, last = await chat(board, "two")
    assert last[-2:] == [("text", "Sorry about that."), ("user-prompt", "two")]


async def test_a_function_chooses_the_thread(board):
    def thread(turn):
        return turn.find(Utterance, thread=turn.new[0].value.thread)

    heard = await chat(board, "one", Utterance(thread="b", text="other"), "two", history=thread)
    assert [text for _, text in heard[2]] == ["one", "re one", "two"]


async def test_the_oldest_messages_make_room_and_the_board_gets_its_share(board):
    await board.post_many(Note(text=f"note {n}") for n in range(50))
    heard = await chat(
        board, *(f"message {n} " + "word " * 20 for n in range(20)), context=300, reads=Note
    )
    *earlier, (_, notes), (_, message) = heard[-1]
    assert sum(estimate_tokens(text) for _, text in heard[-1]) <= 300
    assert (message[:10], earlier[-2][1][:10]) == ("message 19", "message 18")
    assert (earlier[0][0], "note 49" in notes) == ("user-prompt", True)


async def test_a_message_too_long_for_the_context_fails_by_name(board):
    assert "prompt_too_long" in await chat(board, "word " * 300, context=100)


async def test_a_reply_that_is_sent_back_is_taken_off_the_stream(board):
    async def words(messages, info):
        for word in ["good ", "day"] if messages[1:] else ["go ", "away"]:
            yield word

    def polite(text, turn):
        if "away" in text:
            raise ValueError("Be polite.")
        return as_label(text, turn)

    model = FunctionModel(stream_function=words)
    bot = model_source(model, watches=Ticket, output=str, accept=polite, writes=Label, stream=True)
    await board.post(Ticket(text="hello"))
    _, pieces = await emitted(board, board.run(bot))
    assert pieces == ["go ", "away", None, "good ", "day"]
    assert board.view().latest(Label).value.name == "good day"
