"""What holds across archiving, a worker that is down, and a clock that was wrong."""

import asyncio
from contextlib import asynccontextmanager

import httpx
import pytest

from moot import (
    Answer,
    Arbiter,
    Conclusion,
    Every,
    Gather,
    Limits,
    Question,
    Ruling,
    on,
    outcome,
    questions,
)
from tests.effects.support import Item, Note, Order, Out, Rate, Topic, Total, put, values


def verdict(word, about="host"):
    return Conclusion(about=about, verdict=word, rationale="It fits.")


@asynccontextmanager
async def workers(board, *team, count=1):
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        for _ in range(count):
            group.create_task(board.work(*team, stop=stop))
        await asyncio.sleep(3)
        yield
        await board.quiet(200)
        stop.set()


async def test_an_escalation_at_a_deadline_outlives_compaction(new, path):
    async with new(path) as board:
        await board.post(Arbiter(suspend_below=2, patience=100))
        await board.post(verdict("a"), author="x")
        rival = await board.post(verdict("b"), author="y")
        await asyncio.sleep(200)
        await board.retract(rival.id, author="y")
        await put(board, Arbiter(), ())
        await board.archive(keep=0)
        await board.compact()
    async with new(path) as board:
        assert outcome(board.view(), "host").reason == "escalated"


async def test_a_redo_offers_archived_entries_to_a_new_predicate(new, path):
    def copier(*wanted):
        return on(Order, name="copy", where=lambda o: o.n in wanted, writes=Note)(
            lambda order: Note(n=order.n)
        )

    async with new(path) as board:
        await board.post_many(Order(n=n) for n in (1, 2, 3))
        await board.run(copier(1, 2))
        await board.redo("copy")
        await board.archive(keep=0)
        await board.compact()
    async with new(path) as board:
        assert (await board.run(copier(2, 3))).finished
        notes = await board.transact(lambda turn: turn.all(Note))
        assert sorted(note.value.n for note in notes) == [2, 3]


async def test_a_trigger_that_was_away_during_a_redo_is_redone_when_it_returns(board):
    def worth(v):
        return on(Order, name="worth", writes=Out)(lambda order: Out(n=order.n, v=v))

    order = await board.post(Order(n=1))
    await board.run(worth(1))
    await board.retract(order.id)
    assert (await board.redo("worth")).redone == ()
    assert (await board.run(worth(2))).finished
    await board.restore(order.id)
    await board.run(worth(2))
    assert values(board, Out) == [Out(n=1, v=2)]


async def test_a_ruling_waits_for_a_parked_check_whose_worker_is_down(new):
    paid = []

    @on(Order)
    async def sales(order: Order) -> Conclusion:
        return verdict("pay", about=str(order.n))

    @on(Order)
    async def fraud(order: Order) -> Conclusion | None:
        if order.n == 1:
            raise ValueError("The check is broken.")

    @on(Ruling, writes=())
    async def pay(ruling: Ruling) -> None:
        paid.append(ruling.about)

    async with new() as board:
        await board.post_many([Order(n=1), Order(n=2)])
        for team in ((sales, fraud, pay), (sales, pay)):
            async with workers(board, *team):
                pass
            assert paid == ["2"]


async def test_quiet_returns_while_an_outdated_summary_waits_for_a_person(new):
    @on(Topic)
    async def ask(topic: Topic) -> Question:
        return Question(text="Go on?")

    @on(Answer)
    async def take_note(answer: Answer) -> Note:
        return Note(n=1)

    @on(Gather(Note, per=Topic))
    async def count(topic: Topic, notes: list[Note]) -> Total:
        return Total(v=len(notes))

    async with new() as board, workers(board, ask, take_note, count):
        await board.post(Topic(n=1))
        await board.quiet(200)
        answer = await board.answer(questions(board.view())[0].id, "yes")
        await board.quiet(200)
        assert values(board, Total) == [Total(v=1)]
        await board.retract(answer.id)
        await board.quiet(200)
        assert values(board, Total) == []


async def test_a_redo_waits_for_the_work_of_another_worker(new):
    calls = []

    @on(Item, reads=Rate)
    async def slow(item: Item, turn) -> Out:
        await asyncio.sleep(5)
        return Out(n=item.n, v=turn.get(Rate, "r").value.v)

    @on(Order, reads=(Rate, Out))
    async def both(order: Order, turn) -> Total:
        calls.append(order)
        out = turn.get(Out, 1)
        return Total(v=turn.get(Rate, "r").value.v + (out.value.v if out else 0))

    async with new() as board, workers(board, both, slow, count=2):
        await board.post_many([Rate(k="r", v=1), Item(n=1), Order(n=1)])
        await board.quiet(200)
        calls.clear()
        await put(board, Rate(k="r", v=2), "r")
        await board.quiet(200)
        assert (values(board, Total), len(calls)) == ([Total(v=4)], 1)


async def test_a_person_can_choose_again_a_verdict_that_its_source_withdrew(board):
    @on(Item)
    async def doubter(item: Item) -> Conclusion | None:
        return verdict("deny") if item.v else None

    await board.post(Item(n=1, v=1), author="probe")
    await board.post(verdict("pay"), author="sales")
    await board.run(doubter)
    await board.decide("host", "deny", by="analyst")
    await board.post(Item(n=1), author="probe", replaces=board.view().get(Item, 1).id)
    await board.run(doubter)
    assert set(questions(board.view())[0].options) == {"pay", "deny"}
    assert (await board.decide("host", "deny", by="analyst")).accepted
    assert outcome(board.view(), "host").verdict == "deny"


async def test_short_runs_tick_again_after_a_tick_under_a_fast_clock(new, clock):
    ahead, ticks = 86400, []

    @on(Every(100), writes=())
    async def timer() -> None:
        ticks.append(ahead)

    async with new(clock=lambda: clock() + ahead) as board:
        await board.run(timer, limits=Limits(activations=1))
        ahead = 0
        for _ in range(3):
            await board.run(timer, limits=Limits(seconds=1))
            await asyncio.sleep(60)
    assert ticks == [86400, 0]


def refusal(status):
    request = httpx.Request("GET", "http://127.0.0.1")  # It is never sent.
    return httpx.HTTPStatusError("", request=request, response=httpx.Response(status))


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        (httpx.ConnectError(""), True),
        (refusal(429), True),
        (refusal(503), True),
        (refusal(404), False),
    ],
)
async def test_a_worker_outlasts_an_outage_that_an_http_client_reports(new, clock, error, passes):
    @on(Order)
    async def call(order: Order) -> Note:
        if clock.elapsed < 100:
            raise error
        return Note(n=order.n)

    async with new() as board, workers(board, call):
        await board.post(Order(n=1))
        await asyncio.sleep(300)
        assert bool(values(board, Note)) is passes
