import asyncio
import operator
import threading
from itertools import repeat
from typing import Annotated, Literal, TypedDict

import httpx
import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Interrupt, Send, interrupt
from pydantic import BaseModel

from moot import (
    Answer,
    BadInput,
    Board,
    Budget,
    Eager,
    Fact,
    Gather,
    Limits,
    MootError,
    Question,
    Settled,
    on,
    questions,
)
from moot.integrations.langgraph import board_node, graph_source
from moot.testing import VirtualClock

THREAD = {"configurable": {"thread_id": "1"}}


class Topic(Fact):
    text: str


class Draft(Fact):
    text: str
    supports: tuple[str, ...] = ()


class State(TypedDict, total=False):
    topic: str
    drafts: Annotated[list[str], operator.add]


@on(Topic)
async def write(topic, turn) -> Draft:
    return Draft(text=f"{turn.deps or 'On'} {topic.text}")


def node(*team, **options):
    return board_node(
        team,
        inputs=lambda state: Topic(text=state["topic"]),
        outputs=lambda view: {"drafts": [entry.value.text for entry in view.all(Draft)]},
        **options,
    )


def source(graph, **options):
    return graph_source(
        graph,
        watches=Topic,
        inputs=lambda topic: {"topic": topic.text},
        outputs=lambda state: [Draft(text=text) for text in state["drafts"]],
        **{"writes": Draft, **options},
    )


def chain(*steps, checkpointer=None, **breakpoints):
    builder = StateGraph(State).add_sequence([(f"n{n}", step) for n, step in enumerate(steps)])
    return builder.add_edge(START, "n0").compile(checkpointer, **breakpoints)


def drafts(board):
    return [entry.value.text for entry in board.view().all(Draft)]


def talker():
    usage = {"input_tokens": 30, "output_tokens": 10, "total_tokens": 40}
    model = GenericFakeChatModel(
        messages=(AIMessage("Said", usage_metadata=usage) for _ in repeat(0))
    )
    return lambda state: {"drafts": [model.invoke(state["topic"]).text]}


@pytest.fixture
async def board():
    async with Board() as board:
        await board.post(Topic(text="tides"))
        yield board


def test_a_board_is_a_node():
    assert chain(node(write)).invoke({"topic": "tides"})["drafts"] == ["On tides"]


async def test_a_node_works_within_an_event_loop_and_gets_the_context():
    graph = chain(node(write))
    assert (await graph.ainvoke({"topic": "a"}, context="Of"))["drafts"] == ["Of a"]
    assert graph.invoke({"topic": "b"}, context="Of")["drafts"] == ["Of b"]


async def test_each_visit_to_a_node_has_a_board_of_its_own(tmp_path):
    builder = StateGraph(State).add_node("board", node(write, url=tmp_path / "boards.db"))
    builder.add_conditional_edges(
        START, lambda s: [Send("board", {"topic": t}) for t in s["topic"]]
    )
    graph = builder.compile(InMemorySaver())
    await graph.ainvoke({"topic": "ab"}, THREAD)
    assert (await graph.ainvoke({"topic": "c"}, THREAD))["drafts"] == ["On a", "On b", "On c"]
    assert len(await Board.names(tmp_path / "boards.db")) == 3


def test_a_failed_node_raises_and_then_resumes_its_board(tmp_path):
    calls = []

    @on(Topic)
    def costly(topic) -> Draft:
        calls.append("costly")
        return Draft(text="paid")

    @on(Draft, attempts=1)
    def flaky(draft) -> None:
        calls.append("flaky")
        if len(calls) == 2:
            raise OSError("the printer is off")

    graph = chain(node(costly, flaky, url=tmp_path / "b.db"), checkpointer=InMemorySaver())
    with pytest.raises(MootError, match=r"(?s)ended failed.*the printer is off"):
        graph.invoke({"topic": "tides"}, THREAD)
    assert graph.invoke(None, THREAD)["drafts"] == ["paid"]
    assert calls == ["costly", "flaky", "flaky"]


def test_a_run_that_is_cut_off_does_not_pass_for_a_result():
    with pytest.raises(MootError, match="budget_exhausted"):
        chain(node(write, limits=Limits(activations=0))).invoke({"topic": "tides"})


@on(Topic)
def ask(topic) -> Question:
    return Question(text="Write?", options=("yes", "no"))


@on(Answer)
def follow_up(answer) -> Question | Draft:
    if answer.text == "Write?":
        return Question(text="Publish?", options=("yes", "no"))
    return Draft(text=f"publish: {answer.choice}")


def test_questions_interrupt_the_graph_and_each_reply_answers_its_own(tmp_path):
    def step(given):
        with SqliteSaver.from_conn_string(str(tmp_path / "graph.db")) as saver:
            asking = node(ask, follow_up, url=tmp_path / "boards.db", interrupts=True)
            state = chain(asking, checkpointer=saver).invoke(given, THREAD)
        return state.get("drafts") or state["__interrupt__"][0].value

    (first,) = step({"topic": "tides"})["questions"]
    assert (first["text"], first["options"]) == ("Write?", ["yes", "no"])
    assert "resume={id: choice}" in step(Command(resume="yes"))["problem"]
    assert "not one of the options" in step(Command(resume={first["id"]: "maybe"}))["problem"]
    (second,) = step(Command(resume={first["id"]: " Yes"}))["questions"]
    assert second["text"] == "Publish?"
    assert step(Command(resume={second["id"]: "no"})) == ["publish: no"]


def test_without_interrupts_an_open_question_is_left_to_the_outputs():
    assert chain(node(ask, write)).invoke({"topic": "tides"})["drafts"] == ["On tides"]


async def test_a_graph_is_a_source_whose_results_fall_with_their_trigger(board):
    graph = chain(lambda state, runtime: {"drafts": [f"{runtime.context} {state['topic']}"]})
    await board.run(source(graph), deps="Of")
    assert drafts(board) == ["Of tides"]
    await board.retract(board.view().latest(Topic).id)
    assert drafts(board) == []


async def test_a_graphs_tokens_count_against_its_budget(board):
    await board.post_many(Topic(text=text) for text in "abc")
    talking = source(chain(talker(), talker()), budget=Budget(tokens=100))
    result = await board.run(talking, control=Eager(1))
    assert (result.reason, result.tokens, len(drafts(board))) == ("budget_exhausted", 160, 4)


async def test_a_failed_graph_has_paid_and_resumes_from_its_checkpoint(board, tmp_path):
    outages = [OSError("down")]

    def flaky(state):
        if outages:
            raise outages.pop()

    for expected in [("failed", 40), ("quiescent", 0)]:
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "graph.db")) as saver:
            result = await board.run(source(chain(talker(), flaky, checkpointer=saver), attempts=1))
        assert (result.reason, result.tokens) == expected
    assert drafts(board) == ["Said"]


async def test_a_finished_graph_is_not_run_again_when_its_commit_fails(board):
    unsound = graph_source(
        chain(talker()),
        watches=Topic,
        inputs=lambda topic: {"topic": topic.text},
        outputs=lambda state: Draft(text="x", supports=("0" * 16,)),
        writes=Draft,
    )
    first, second = await board.run(unsound), await board.run(unsound)
    assert [(one.reason, one.tokens) for one in (first, second)] == [("failed", 40), ("failed", 0)]


async def answer(board, graph, text, choice, **details):
    for _ in range(2):
        assert (await board.run(source(graph))).reason == "needs_human"
    (question,) = questions(board.view())
    assert text in question.text
    await board.answer(question.id, choice, by="editor", **details)


@pytest.mark.parametrize("nested", [False, True])
async def test_each_interrupt_is_a_question_of_its_own(board, nested):
    outages = [OSError("down")]

    def titles(state):
        first = interrupt("Title?")
        if outages:
            raise outages.pop()
        return {"drafts": [first, interrupt("Title?")]}

    steps = (titles, lambda state: {"drafts": [interrupt({"ask": "Subtitle?"})]})
    graph = chain(*([chain(*steps)] if nested else steps), checkpointer=InMemorySaver())
    for text, choice in [("Title?", "Ebb"), ("Title?", "Flow"), ("Subtitle?", "Moon")]:
        await answer(board, graph, text, choice)
    assert (await board.run(source(graph))).finished
    assert (drafts(board), board.view().count(Answer)) == (["Ebb", "Flow", "Moon"], 3)


async def test_an_interrupt_may_be_a_question_with_a_form(board):
    form = {"type": "object", "properties": {"title": {"type": "string"}}}
    asking = Question(text="Name it.", options=["done"], form=form)
    graph = chain(lambda _: {"drafts": [interrupt(asking)["title"]]}, checkpointer=InMemorySaver())
    await answer(board, graph, "Name it.", "done", values={"title": "Ebb"})
    await board.run(source(graph))
    assert drafts(board) == ["Ebb"]


def gated(paid, nested, where):
    steps = (lambda state: {}, lambda state: paid.append(1) or {"drafts": ["paid"]})
    if nested:
        return chain(chain(*steps, **where), checkpointer=InMemorySaver())
    return chain(*steps, checkpointer=InMemorySaver(), **where)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    "where", [{"interrupt_before": ["n1"]}, {"interrupt_after": ["n0"]}, {"interrupt_after": "*"}]
)
@pytest.mark.parametrize("choice", ["yes", "no"])
async def test_only_a_yes_carries_a_graph_past_a_breakpoint(board, nested, where, choice):
    graph = gated(paid := [], nested, where)
    await answer(board, graph, '"topic":"tides"', choice)
    assert paid == []
    assert (await board.run(source(graph))).finished
    assert (paid, drafts(board)) == (([1], ["paid"]) if choice == "yes" else ([], []))


@pytest.mark.parametrize("saver", [None, InMemorySaver])
@pytest.mark.parametrize("failing", [None, 1, 3, 5, 6])
async def test_retries_do_not_multiply_the_recursion_limit(board, failing, saver):
    steps, outages = [], [OSError("down")]

    def spin(state):
        if saver and len(steps) + 1 == failing and outages:
            raise outages.pop()
        steps.append(1)

    builder = StateGraph(State).add_node(spin).add_edge(START, "spin").add_edge("spin", "spin")
    spinning = source(builder.compile(saver and saver()).with_config(recursion_limit=6))
    for _ in range(2 if saver else 1):
        assert "GraphOutOfSteps" in (await board.run(spinning)).failures[0].error
    assert len(steps) == 6


@pytest.mark.parametrize("saver", [None, InMemorySaver])
async def test_graphs_within_a_board_within_a_graph(saver):
    team = [
        source(
            chain(lambda _, name=name: {"drafts": [name]}, checkpointer=saver and saver()),
            name=name,
        )
        for name in "ab"
    ]
    outer = chain(node(*team), checkpointer=InMemorySaver())
    assert sorted((await outer.ainvoke({"topic": "tides"}, THREAD))["drafts"]) == ["a", "b"]


async def test_mistakes_in_declaring_are_named(board):
    with pytest.raises(TypeError, match="compiled graph"):
        source(StateGraph(State))
    with pytest.raises(TypeError, match="writes=SomeFact"):
        source(chain(talker()), writes="Draft.*")
    with pytest.raises(TypeError, match="url="):
        node(write, interrupts=True)
    result = await board.run(source(chain(talker()), writes=Topic))
    assert "not a class in writes=" in result.failures[0].error


def test_a_node_that_is_misused_shows_the_repair():
    with pytest.raises(TypeError, match="a list of sources"):
        board_node(write, inputs=list, outputs=dict)
    with pytest.raises(TypeError, match="add_node"):
        node(write).invoke({"topic": "tides"})


async def test_a_limit_in_dollars_needs_a_price(board):
    with pytest.raises(BadInput, match="price="):
        source(chain(talker()), budget=Budget(usd=1))
    with pytest.raises(BadInput, match="price="):
        await board.run(source(chain(talker())), limits=Limits(usd=1))
    result = await board.run(source(chain(talker()), price=(1e6, 1e6)), limits=Limits(usd=100))
    assert result.usd == result.tokens == 40


class Sent(Fact, lasting=True):
    text: str


@pytest.mark.parametrize("writes", [Draft, (Draft, Sent)])
async def test_nothing_starts_after_a_graphs_trigger_falls(board, writes):
    steps, begun, fallen = [], asyncio.Event(), asyncio.Event()

    async def slow(state):
        begun.set()
        await fallen.wait()

    graph = chain(talker(), slow, lambda state: steps.append(1))
    running = asyncio.create_task(board.run(source(graph, writes=writes)))
    await begun.wait()
    await board.retract(board.view().latest(Topic).id)
    fallen.set()
    result = await running
    assert (result.finished, result.tokens, steps) == (True, 40, [])


@pytest.mark.parametrize(
    ("status", "before", "saver", "answered"),
    [(429, 1, InMemorySaver, 1), (503, 0, None, 1), (400, 0, None, 0), (503, 1, None, 0)],
)
async def test_a_worker_waits_out_an_outage_unless_that_repeats_nodes(
    status, before, saver, answered
):
    async def first(state):
        pass

    async def call(state):
        request = httpx.Request("POST", "/")
        httpx.Response(status if clock.elapsed < 300 else 200, request=request).raise_for_status()
        return {"drafts": ["done"]}

    graph = chain(*[first] * before, call, checkpointer=saver and saver())
    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            worker = asyncio.create_task(board.work(source(graph), stop=(stop := asyncio.Event())))
            await board.post(Topic(text="tides"))
            await asyncio.sleep(600)
            stop.set()
            await worker
            assert len(drafts(board)) == answered


class Review(BaseModel):
    score: int


@pytest.mark.skipif(not hasattr(Interrupt, "response_schema"), reason="LangGraph is too old.")
@pytest.mark.parametrize(
    ("schema", "answer", "expected"),
    [
        (bool, {"choice": "no"}, False),
        (Literal["a", "b"], {"values": {"value": "b"}}, "b"),
        (list[int], {"values": {"value": [1]}}, [1]),
        (Review, {"values": {"score": 3}}, Review(score=3)),
    ],
)
async def test_an_interrupts_schema_is_its_form(board, schema, answer, expected):
    def gate(state):
        return {"drafts": [repr(interrupt("Well?", response_schema=schema))]}

    asking = source(chain(gate, checkpointer=InMemorySaver()))
    await board.run(asking)
    (question,) = questions(board.view())
    with pytest.raises(BadInput):
        await board.answer(question.id, "maybe")
    await board.answer(question.id, **answer)
    await board.run(asking)
    assert drafts(board) == [repr(expected)]


class Note(Fact):
    text: str


@pytest.mark.parametrize("saver", [None, InMemorySaver])
@pytest.mark.parametrize("trigger", [Gather(Note, per=Topic), Settled(Note)])
async def test_a_graph_runs_again_on_a_group_that_has_changed(board, trigger, saver):
    editor = graph_source(
        chain(lambda state: {"drafts": [state["topic"]]}, checkpointer=saver and saver()),
        watches=trigger,
        inputs=lambda *facts: {"topic": "".join(note.text for note in facts[-1])},
        outputs=lambda state: Draft(text=state["drafts"][-1]),
        writes=Draft,
    )
    topic = board.view().latest(Topic).id
    wrong, _ = [await board.post(Note(text=text), because=[topic]) for text in "ab"]
    await board.run(editor)
    assert drafts(board) == ["ab"]
    await board.retract(wrong.id)
    await board.run(editor)
    assert drafts(board) == ["b"]


async def take_back(board):
    await board.retract(board.view().latest(Answer).id)


async def test_a_graph_does_not_go_on_with_an_answer_that_was_taken_back(board):
    paid, outages = [], [OSError("down")]

    def pay(state):
        if outages:
            raise outages.pop()
        paid.append(state["drafts"])

    graph = chain(lambda _: {"drafts": [interrupt("Sum?")]}, pay, checkpointer=InMemorySaver())
    await answer(board, graph, "Sum?", "900")
    assert (await board.run(source(graph, attempts=1))).reason == "failed"
    await take_back(board)
    await answer(board, graph, "Sum?", "400")
    (failure,) = (await board.run(source(graph))).failures
    assert ("An answer was changed" in failure.error, paid) == (True, [])
    await take_back(board)
    await answer(board, graph, "Sum?", "900")
    assert (await board.run(source(graph))).finished
    await take_back(board)
    await answer(board, graph, "Sum?", "900")
    assert drafts(board) == []
    assert (await board.run(source(graph))).finished
    assert (paid, drafts(board)) == ([["900"]], ["900"])


async def test_nor_with_one_that_langgraph_saved_when_its_node_failed(board):
    graph = chain(lambda _: {"drafts": [str(int(interrupt("Sum?")))]}, checkpointer=InMemorySaver())
    await answer(board, graph, "Sum?", "four")
    assert (await board.run(source(graph, attempts=1))).reason == "failed"
    await take_back(board)
    await answer(board, graph, "Sum?", "4")
    (failure,) = (await board.run(source(graph))).failures
    assert "An answer was changed" in failure.error


@pytest.mark.parametrize("plain", [True, False])
async def test_a_timeout_cancels_an_async_node_and_waits_for_a_thread(board, skip_ahead, plain):
    calls, release = [], threading.Event()

    def pay(state):
        calls.append("pay")
        release.wait(100)
        return {"drafts": ["paid"]}

    async def hang(state):
        calls.append("pay")
        await asyncio.sleep(0 if release.is_set() else 1e6)
        return {"drafts": ["paid"]}

    steps = (pay if plain else hang, lambda _: calls.append("mail"))
    graph = source(chain(*steps, checkpointer=InMemorySaver()), attempts=1)
    running = asyncio.create_task(board.run(graph))
    while not calls:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    skip_ahead(120)
    assert (await running).reason == "failed"
    release.set()
    assert (await board.run(graph)).finished
    assert (calls, drafts(board)) == (["pay"] * (2 - plain) + ["mail"], ["paid"])
