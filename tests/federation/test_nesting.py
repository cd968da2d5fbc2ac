import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from moot import (
    Answer,
    BadInput,
    Board,
    Conclusion,
    Eager,
    Evidence,
    Fact,
    Gather,
    Join,
    Limits,
    Question,
    Settled,
    on,
    outcome,
    questions,
)
from moot.federation import nested
from moot.llm import model_source
from moot.testing import VirtualClock
from tests.llm.support import Scripted, outage


class Topic(Fact):
    name: str


class Note(Fact):
    text: str


class Summary(Fact):
    text: str


@on(Topic)
async def read(topic: Topic, turn) -> Note:
    turn.spend(tokens=100, usd=0.25)
    return Note(text=f"on {topic.name}")


@on(Note)
async def write(note: Note, turn) -> Summary:
    turn.spend(tokens=10)
    return Summary(text=note.text.upper())


@on(Note)
async def ask(note: Note, turn) -> Question:
    deadline = turn.taken_at + timedelta(hours=1)
    return Question(text="Publish?", options=("yes", "no"), deadline=deadline, fallback="no")


@on(Answer)
async def publish(answer: Answer, turn) -> Summary:
    turn.spend(tokens=1)
    return Summary(text=f"{answer.choice} by {answer.by}")


@pytest.fixture
def url(tmp_path):
    return tmp_path / "case.db"


def research(url, *team, gives=Summary, **options):
    return nested(Topic, team, gives=gives, url=url, name="research", **options)


def summaries(board):
    return sorted(entry.value.text for entry in board.view().all(Summary))


def charged(board):
    return sum(source.tokens for source in board.diagnose().sources)


async def test_only_the_results_come_up_and_they_rest_on_the_trigger(store_url):
    async with Board(store_url) as board:
        bees, _ = await board.post_many([Topic(name="bees"), Topic(name="ants")])
        result = await board.run(research(store_url, read, write))
        assert (result.reason, result.tokens, result.usd) == ("quiescent", 220, 0.5)
        assert (summaries(board), board.view().count(Note)) == (["ON ANTS", "ON BEES"], 0)
        assert len(await Board.names(store_url)) == 3
        await board.retract(bees.id)
        assert summaries(board) == ["ON ANTS"]


async def test_a_failed_inner_run_resumes_and_is_charged_once(url):
    @on(Note, name="write", attempts=1)
    async def broken(note: Note) -> Summary:
        raise ConnectionError("the model is down")

    async with Board(url) as board:
        await board.post(Topic(name="bees"))
        first = await board.run(research(url, read, broken))
    assert (first.reason, first.tokens) == ("failed", 100)
    assert "the model is down" in first.failures[0].traceback
    async with Board(url) as board:
        second = await board.run(research(url, read, write))
        assert (second.reason, second.tokens, charged(board)) == ("quiescent", 10, 110)
        assert summaries(board) == ["ON BEES"]


async def test_what_was_spent_before_a_timeout_counts(url):
    @on(Note, name="write", timeout=None)
    async def hangs(note: Note) -> Summary:
        await asyncio.Event().wait()

    with VirtualClock() as clock:
        async with Board(url, clock=clock) as board:
            await board.post(Topic(name="bees"))
            result = await board.run(research(url, read, hangs, timeout=60))
            assert (result.reason, result.tokens, charged(board)) == ("failed", 100, 100)


async def test_the_outer_budget_stops_further_inner_boards(url):
    async with Board(url) as board:
        await board.post_many([Topic(name=str(n)) for n in range(5)])
        source = research(url, read, write)
        result = await board.run(source, control=Eager(concurrency=1), limits=Limits(tokens=200))
        assert (result.reason, len(summaries(board))) == ("budget_exhausted", 2)


async def test_inner_limits_cut_a_run_off_and_the_next_goes_on(url):
    source = research(url, read, write, limits=Limits(tokens=50))
    async with Board(url) as board:
        await board.post(Topic(name="bees"))
        assert "ended budget_exhausted" in (await board.run(source)).failures[0].error
        assert (await board.run(source)).finished
        assert (summaries(board), charged(board)) == (["ON BEES"], 110)


async def test_an_inner_question_is_answered_on_the_outer_board_across_a_restart(url):
    source = research(url, read, ask, publish)
    with VirtualClock() as clock:
        async with Board(url, clock=clock) as board:
            await board.post(Topic(name="bees"))
            assert (await board.run(source)).reason == "needs_human"
            (question,) = questions(board.view())
            assert (question.text, question.options) == ("research: Publish?", ("yes", "no"))
            await board.answer(question.id, "yes", by="ada")
        clock.advance(86_400)
        async with Board(url, clock=clock) as board:
            assert (await board.run(source)).reason == "quiescent"
            assert (summaries(board), charged(board)) == (["yes by ada"], 101)


async def test_an_inner_question_keeps_its_quorum_its_people_and_its_form(url):
    @on(Topic)
    async def approve(topic: Topic) -> Question:
        return Question(text="Go?", options=["yes"], quorum=2, to=["ada", "bo"], form=Note)

    @on(Answer)
    async def record(answer: Answer) -> Summary:
        return Summary(text=f"{answer.voters} {answer.values} {answer.note}")

    source = research(url, approve, record)
    async with Board(url) as board:
        await board.post(Topic(name="bees"))
        await board.run(source)
        (question,) = questions(board.view())
        assert (question.quorum, question.to) == (2, ("ada", "bo"))
        for name in question.to:
            assert (await board.run(source)).reason == "needs_human"
            await board.answer(question.id, "yes", by=name, note="ok", values={"text": "x"})
        assert (await board.run(source)).finished
        assert summaries(board) == ["('ada', 'bo') {'text': 'x'} ok"]


async def test_an_inner_deadline_falls_back(url):
    source = research(url, read, ask, publish)
    with VirtualClock() as clock:
        async with Board(url, clock=clock) as board:
            await board.post(Topic(name="bees"))
            await board.run(source)
            clock.advance(3601)
            await board.run(source)
            assert summaries(board) == ["no by deadline"]


async def test_an_answer_that_is_retracted_and_given_anew_reaches_the_inner_board(url):
    source = research(url, read, ask, publish)
    async with Board(url) as board:
        await board.post(Topic(name="bees"))
        await board.run(source)
        (question,) = questions(board.view())
        mistake = await board.answer(question.id, "yes", by="ada")
        await board.run(source)
        await board.retract(mistake.id, "a slip")
        assert (await board.answer(question.id, "no", by="ada")).accepted
        await board.run(source)
        assert summaries(board) == ["no by ada"]


def expert(verdict, count):
    @on(Topic, name=verdict, writes=(Evidence, Conclusion))
    async def conclude(topic: Topic, turn):
        at = datetime(2030, 1, 1, tzinfo=UTC)
        found = [turn.post(Evidence(kind=verdict, summary=str(n), at=at)) for n in range(count)]
        turn.post(Conclusion(about=topic.name, verdict=verdict, rationale="seen", supports=found))

    return conclude


@pytest.mark.parametrize("gives", [Conclusion, (Conclusion, Evidence)])
async def test_the_winning_conclusion_comes_up_with_its_supports(url, gives):
    async with Board(url) as board:
        topic = await board.post(Topic(name="bees"))
        await board.run(research(url, expert("wasp", 1), expert("bee", 4), gives=gives))
        found = outcome(board.view(), "bees")
        assert (found.verdict, found.sides[0].score) == ("bee", 4)
        await board.retract(topic.id)
        assert board.view().all(Fact) == []


async def test_an_inner_conflict_goes_to_a_human_and_is_never_dropped(url):
    source = research(url, expert("wasp", 2), expert("bee", 2), gives=Conclusion)
    async with Board(url) as board:
        await board.post(Topic(name="bees"))
        assert (await board.run(source)).reason == "needs_human"
        await board.answer(questions(board.view())[0].id, "wasp", by="ada")
        await board.run(source)
        assert outcome(board.view(), "bees").verdict == "wasp"


async def test_boards_nest_to_any_depth_and_pass_on_deps_and_joins(url):
    @on(Join(Topic, Note, key={Topic: "name", Note: "text"}))
    async def innermost(topic: Topic, note: Note, turn) -> Summary:
        turn.spend(tokens=7)
        return Summary(text=turn.deps)

    both = Join(Topic, Note, key={Topic: "name", Note: "text"})
    middle = nested(both, [innermost], gives=Summary, url=url, name="middle")
    async with Board(url) as board:
        await board.post_many([Topic(name="bees"), Note(text="bees")])
        outer = nested(both, [middle], gives=Summary, url=url, name="outer")
        result = await board.run(outer, deps="handed down")
        assert (summaries(board), result.tokens) == (["handed down"], 7)


def test_a_nested_board_needs_a_name(url):
    with pytest.raises(TypeError, match="needs a name"):
        nested(Topic, [read], gives=Note, url=url)


async def test_a_question_that_memory_would_forget_is_not_asked():
    async with Board() as board:
        await board.post(Topic(name="tides"))
        result = await board.run(research("memory://", read, ask, publish))
        assert "memory://label" in result.failures[0].error
        assert not questions(board.view())


class Figure(Fact, key="name"):
    name: str
    value: int


class Total(Fact, key=()):
    value: int


async def test_the_inner_board_follows_a_group_that_changes(url):
    @on(Settled(Topic), reads=Figure)
    async def add(_, turn) -> Total:
        return Total(value=sum(entry.value.value for entry in turn.all(Figure)))

    team = nested(Gather(Figure, per=Topic), [add], gives=Total, url=url, name="sum")
    async with Board() as board:

        async def total():
            assert (await board.run(team)).finished
            return board.view().get(Total).value.value

        topic = [(await board.post(Topic(name="bees"))).id]
        a, b = [await board.post(Figure(name=name, value=1), because=topic) for name in "ab"]
        assert await total() == 2
        await board.retract(a.id)
        assert await total() == 1
        await board.post(Figure(name="b", value=5), because=topic, replaces=b.id)
        assert await total() == 5
        await board.restore(a.id)
        assert await total() == 6


async def test_a_worker_waits_out_an_inner_models_outage(url):
    model = Scripted(*[outage()] * 20, {"text": "done"})
    team = research(url, model_source(model, watches=Topic, output=Summary))
    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post(Topic(name="bees"))
            with pytest.raises(BadInput, match="price"):
                await board.run(team, limits=Limits(usd=1))
            worker = asyncio.create_task(board.work(team, stop=(stop := asyncio.Event())))
            await asyncio.sleep(900)
            stop.set()
            await worker
            assert summaries(board) == ["done"]
