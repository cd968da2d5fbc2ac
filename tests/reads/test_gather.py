import asyncio

import pytest

from moot import Answer, Eager, Fact, Gather, Question, RoundRobin, Settled, Turn, on, questions


class Topic(Fact, name="gather.Topic"):
    name: str
    parts: str = "abc"


class Lead(Fact, name="gather.Lead"):
    text: str


class Note(Fact, name="gather.Note"):
    text: str


class Summary(Fact, name="gather.Summary"):
    name: str
    text: str


@on(Topic)
async def split(topic: Topic) -> list[Lead]:
    return [Lead(text=part) for part in topic.parts]


@on(Lead)
async def read(lead: Lead) -> Note:
    for _ in range(ord(lead.text) % 5):
        await asyncio.sleep(0)
    return Note(text=lead.text)


@on(Gather(Note, per=Topic))
async def summarize(topic: Topic, notes: list[Note]) -> Summary:
    return Summary(name=topic.name, text="".join(sorted(note.text for note in notes)))


def summaries(board):
    return sorted((entry.value.name, entry.value.text) for entry in board.view().all(Summary))


@pytest.mark.parametrize("control", [Eager(), RoundRobin(rounds=9)], ids=["eager", "in turn"])
async def test_each_topic_is_gathered_once_and_whole(board, control):
    await board.post_many([Topic(name="x"), Topic(name="y", parts="de"), Topic(name="z", parts="")])
    assert (await board.run(summarize, read, split, control=control)).finished
    assert summaries(board) == [("x", "abc"), ("y", "de"), ("z", "")]
    assert len(board.view().page(Summary, history=True)) == 3


async def test_a_changed_group_is_redone_whole(board):
    topic, _ = await board.post_many([Topic(name="x"), Topic(name="y", parts="q")])
    await board.run(summarize, read, split)
    await board.post(Note(text="d"), because=[topic.id])
    assert (await board.run(summarize, read, split)).activations == 1
    assert summaries(board) == [("x", "abcd"), ("y", "q")]
    await board.retract(board.view().find(Lead, text="a")[0].id)
    assert summaries(board) == [("y", "q")]
    assert (await board.run(summarize, read, split)).activations == 1
    assert summaries(board) == [("x", "bcd"), ("y", "q")]


async def test_a_topic_waits_for_its_own_parked_work_and_for_no_other(board):
    @on(Lead, name="read", attempts=1)
    async def flaky(lead: Lead) -> Note:
        assert lead.text != "b"
        return Note(text=lead.text)

    await board.post_many([Topic(name="x"), Topic(name="y", parts="de")])
    assert (await board.run(summarize, flaky, split)).reason == "failed"
    assert summaries(board) == [("y", "de")]
    await board.run(summarize, read, split)
    assert summaries(board) == [("x", "abc"), ("y", "de")]


@on(Lead)
async def ask(lead: Lead) -> Note | Question:
    return Question(text=lead.text) if lead.text == "b" else Note(text=lead.text)


@on(Answer)
async def hear(answer: Answer) -> Note:
    return Note(text=answer.choice)


async def test_a_topic_waits_for_a_question_that_leads_to_a_note(board):
    await board.post_many([Topic(name="x"), Topic(name="y", parts="de")])
    assert (await board.run(summarize, ask, hear, split)).reason == "needs_human"
    assert summaries(board) == [("y", "de")]
    await board.answer(questions(board.view())[0].id, "z")
    assert (await board.run(summarize, ask, hear, split)).finished
    assert summaries(board) == [("x", "acz"), ("y", "de")]


async def test_settled_waits_for_a_question_that_leads_to_its_input(board):
    @on(Settled(Note))
    async def settle(notes: list[Note]) -> Summary:
        return Summary(name="all", text=str(len(notes)))

    await board.post(Topic(name="x"))
    assert ((await board.run(settle, ask, hear, split)).reason, summaries(board)) == (
        "needs_human",
        [],
    )
    await board.answer(questions(board.view())[0].id, "z")
    await board.run(settle, ask, hear, split)
    assert summaries(board) == [("all", "3")]


async def test_notes_that_follow_from_the_summary_are_not_gathered(board):
    @on(Summary)
    async def comment(summary: Summary, turn: Turn) -> Note:
        return Note(text="!")

    await board.post(Topic(name="x"))
    assert (await board.run(summarize, read, split, comment)).finished
    assert summaries(board) == [("x", "abc")]


@pytest.mark.parametrize("teams", [[(summarize, read, split)] * 2, [(read,), (summarize, split)]])
async def test_workers_gather_each_topic_once(board, teams):
    stop = asyncio.Event()
    workers = [asyncio.create_task(board.work(*team, stop=stop)) for team in teams]
    while len(board.diagnose().sources) < 3:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await board.post_many(Topic(name=str(n)) for n in range(5))
    await board.quiet(30)
    stop.set()
    await asyncio.gather(*workers)
    assert summaries(board) == [(str(n), "abc") for n in range(5)]
    assert len(board.view().page(Summary, history=True)) == 5
