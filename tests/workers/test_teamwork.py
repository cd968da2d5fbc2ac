"""Workers that hold different sources, or wait on each other's claims, on a virtual clock."""

import asyncio
import uuid
from contextlib import asynccontextmanager

import pytest

from moot import (
    Batch,
    Board,
    Budget,
    Conclusion,
    Every,
    Fact,
    Limits,
    Ruling,
    Settled,
    Withdrawn,
    on,
)
from moot.testing import VirtualClock
from tests.core.facts import Counter, Echo, Note, Order, Ping, Pong, increment, values


@pytest.fixture
async def hall():
    """Gives a board, and a way to put workers on it that each have their own replica."""
    url = f"memory://{uuid.uuid4().hex}"
    with VirtualClock() as clock:

        @asynccontextmanager
        async def workers(*teams, **options):
            stop = asyncio.Event()

            async def work(team):
                async with Board(url, clock=clock) as own:
                    await own.work(*team, stop=stop, **options)

            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(work(team)) for team in teams]
                await asyncio.sleep(1)
                yield tasks
                await board.quiet(timeout=600)
                stop.set()

        async with Board(url, clock=clock) as board:
            yield board, workers


@on(Note)
async def slow_echo(note: Note) -> Echo:
    await asyncio.sleep(5)
    return Echo(text=note.text)


@on(Settled(Echo))
async def tally(echoes: list[Echo]) -> Order:
    return Order(number=len(echoes))


@pytest.mark.parametrize("teams", [([slow_echo], [tally]), ([slow_echo, tally],) * 2])
async def test_settled_waits_for_what_another_worker_has_in_hand(hall, teams):
    board, workers = hall
    async with workers(*teams):
        await board.post_many(Note(text=str(n)) for n in range(20))
    assert values(board, Order, "number") == [20]


async def test_settled_on_everything_waits_for_another_worker(hall):
    @on(Settled(Fact, where=lambda fact: isinstance(fact, Note | Echo)), reads=(Note, Echo))
    async def everything(facts: list[Fact]) -> Order:
        return Order(number=len(facts))

    board, workers = hall
    async with workers([slow_echo], [everything]):
        await board.post_many(Note(text=str(n)) for n in range(3))
    assert values(board, Order, "number") == [6]


async def test_a_claim_that_is_let_go_passes_to_the_worker_that_waited(hall):
    holders = []

    def team(number):
        @on(Note, name="echo")
        async def echo(note: Note) -> Echo:
            holders.append(number)
            await asyncio.sleep(60)
            return Echo(text=note.text)

        return [echo]

    board, workers = hall
    async with workers(team(0), team(1)) as tasks:
        await board.post(Note(text="a"))
        await asyncio.sleep(10)
        tasks[holders[0]].cancel()
    assert sorted(holders) == [0, 1]
    assert values(board, Echo, "text") == ["a"]


async def test_a_retraction_makes_running_workers_count_again(hall):
    @on(Order, writes=Counter)
    async def count(order, turn):
        increment(turn)

    board, workers = hall
    async with workers([count], [count]):
        first, *_ = await board.post_many(Order(number=n) for n in range(3))
        await board.quiet()
        await board.retract(first.id)
    assert values(board, Counter, "value") == [2]


async def test_ticks_batches_and_withdrawals_each_go_to_one_worker(hall):
    @on(Every(10, times=4))
    async def tick(_) -> Ping:
        await asyncio.sleep(1)
        return Ping(n=1)

    @on(Batch(Ping, size=2))
    async def pair(pings: list[Ping]) -> Pong:
        await asyncio.sleep(1)
        return Pong(n=len(pings))

    @on(Withdrawn(Note))
    async def mourn(note: Note) -> Echo:
        return Echo(text=note.text)

    board, workers = hall
    async with workers(*[[tick, pair, mourn]] * 3):
        await board.retract((await board.post(Note(text="gone"))).id)
        await asyncio.sleep(100)
    assert (values(board, Pong, "n"), values(board, Echo, "text")) == ([2, 2], ["gone"])


@pytest.mark.parametrize("own", [True, False], ids=["a source's", "the run's"])
async def test_a_budget_holds_across_workers(hall, own):
    @on(Note, budget=Budget(activations=5) if own else None)
    async def echo(note: Note) -> Echo:
        await asyncio.sleep(1)
        return Echo(text=note.text)

    board, workers = hall
    async with workers([echo], [echo], [echo], limits=Limits(activations=None if own else 5)):
        await board.post_many(Note(text=str(n)) for n in range(20))
    assert len(values(board, Echo)) == 5


async def test_a_ruling_waits_for_a_conclusion_that_another_worker_has_in_hand(hall):
    def expert(verdict, seconds):
        @on(Note, name=verdict)
        async def opine(_) -> Conclusion:
            await asyncio.sleep(seconds)
            return Conclusion(about="smoke", verdict=verdict, rationale="seen")

        return opine

    @on(Ruling)
    async def act(ruling: Ruling) -> Echo:
        return Echo(text=ruling.verdict)

    board, workers = hall
    async with workers([expert("fire", 1), act], [expert("fog", 60)]):
        await board.post(Note(text="smoke"))
        await board.quiet()
        assert board.view().page(Echo, history=True) == []
        await board.decide("smoke", "fog")
    assert values(board, Echo, "text") == ["fog"]


async def test_a_slow_worker_that_is_alive_keeps_its_work(hall):
    calls = []

    @on(Note)
    async def slow(note: Note) -> Echo:
        calls.append(note.text)
        await asyncio.sleep(20)
        return Echo(text=note.text)

    board, workers = hall
    async with workers([slow], [slow], timeout=2):
        await board.post(Note(text="x"))
    assert calls == values(board, Echo, "text") == ["x"]
