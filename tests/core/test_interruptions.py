"""Runs that are cut short under each driver, and stores that stay away."""

import asyncio

import pytest

from moot import (
    Batch,
    Board,
    BoardGone,
    Budget,
    DataLoss,
    Eager,
    Every,
    Limits,
    RoundRobin,
    Rounds,
    Source,
    Store,
    StoreUnavailable,
    on,
)
from moot._core.stores.memory import MemoryStore
from moot.testing import VirtualClock
from tests.core.facts import Counter, Echo, Note, Order, Ping, increment, values

DRIVERS = pytest.mark.parametrize("control", [Eager(), Rounds(), RoundRobin()], ids=repr)


class Outage(MemoryStore):
    down = refusing = False

    def _check(self):
        if self.down:
            raise StoreUnavailable("It is down.")

    async def append(self, *arguments):
        self._check()
        return not self.refusing and await super().append(*arguments)

    async def get(self, *arguments):
        self._check()
        return await super().get(*arguments)

    async def put(self, *arguments):
        self._check()
        return await super().put(*arguments)


@pytest.fixture
def store() -> Store:
    return Outage()


@pytest.fixture
async def board(store):
    with VirtualClock() as clock:
        async with Board(store, clock=clock) as board:
            yield board


@on(Note)
async def slow(note: Note) -> Echo:
    await asyncio.sleep(10)
    return Echo(text=note.text)


@DRIVERS
async def test_a_run_that_times_out_leaves_its_work_to_the_next(board, control):
    await board.post(Note(text="a"))
    assert (await board.run(slow, control=control, limits=Limits(seconds=1))).reason == "timed_out"
    assert (await board.run(slow, control=control)).reason == "quiescent"
    assert values(board, Echo, "text") == ["a"]


@DRIVERS
async def test_a_budget_stops_one_source_and_the_others_go_on(board, control):
    @on(Ping, wakes_self=True, budget=Budget(activations=1))
    async def spender(ping: Ping) -> Ping:
        return Ping(n=ping.n + 1)

    @on(Ping)
    async def noter(ping: Ping) -> Note:
        return Note(text=str(ping.n))

    await board.post(Ping(n=0))
    assert (await board.run(slow, noter, spender, control=control)).reason == "budget_exhausted"
    assert values(board, Ping, "n") == [0, 1]
    assert "0" in values(board, Echo, "text")


async def test_rivals_for_a_key_in_one_round_both_count(board):
    team = [on(Order, name=name, writes=Counter)(lambda _, turn: increment(turn)) for name in "ab"]
    await board.post(Order(number=1))
    await board.run(*team, control=Rounds())
    assert values(board, Counter, "value") == [2]


@DRIVERS
async def test_timers_and_short_batches_are_waited_for(board, control):
    @on(Every(5, times=1))
    async def tick(_) -> Ping:
        return Ping(n=1)

    @on(Batch(Ping, size=9, seconds=30))
    async def gather(pings: list[Ping]) -> Order:
        return Order(number=len(pings))

    assert (await board.run(tick, gather, control=control)).reason == "quiescent"
    assert values(board, Order, "number") == [1]


async def test_what_is_left_for_a_timer_or_a_requirement_is_named(board):
    class Late(Source):
        watches, requires = Every(5), Order

        def act(self, percept, turn) -> None: ...

    @on(Batch(Note, seconds=60))
    async def gather(notes) -> None: ...

    await board.post(Note(text="a"))
    result = await board.run(Late(), gather, limits=Limits(seconds=10))
    assert {one.source: one.why for one in result.undone} == {"Late": "requires", "gather": "timer"}


async def test_a_write_fails_once_the_store_has_been_away_too_long(board, store):
    store.down = True
    with pytest.raises(StoreUnavailable):
        await board.post(Note(text="lost"))
    store.down = False
    await board.post(Note(text="kept"))
    assert values(board, Note, "text") == ["kept"]


async def test_a_store_that_refuses_every_append_is_not_tried_for_ever(board, store):
    store.refusing = True
    with pytest.raises(StoreUnavailable, match="refused an append"):
        await board.post(Note(text="a"))


async def test_a_worker_outlasts_a_long_outage(board, store):
    stop = asyncio.Event()
    await board.post(Note(text="a"))
    worker = asyncio.create_task(board.work(slow, stop=stop))
    await asyncio.sleep(1)
    store.down = True
    await asyncio.sleep(300)
    store.down = False
    await asyncio.sleep(300)
    stop.set()
    await worker
    assert values(board, Echo, "text") == ["a"]


async def test_slots_bound_a_workers_activations_and_stop_frees_those_that_wait(board):
    stop = asyncio.Event()
    await board.post_many(Note(text=str(n)) for n in range(5))
    worker = asyncio.create_task(board.work(slow, stop=stop, slots=asyncio.Semaphore(2)))
    await asyncio.sleep(5)
    stop.set()
    await worker
    assert len(values(board, Echo)) == 2


async def test_a_board_whose_history_is_dropped_fails_all_who_use_it(board, store):
    await board.post(Note(text="a"))
    await board.run(slow)
    await board.post(Note(text="b"))
    waiting = asyncio.gather(board.quiet(), anext(board.watch(Echo)), return_exceptions=True)
    await store.drop("default")
    assert [type(error) for error in await waiting] == [BoardGone, BoardGone]
    with pytest.raises(DataLoss):
        await board.post(Note(text="c"))


async def test_a_paid_result_outlasts_a_checkpoint(store):
    paid = []

    async def pay():
        paid.append(1)
        return "answer"

    @on(Note, attempts=1)
    async def ask(note, turn) -> Echo:
        text = await turn.once("ask", pay)
        return Echo(text=text if turn.deps else 1 / 0)

    async with Board(store) as board:
        await board.post(Note(text="a"))
        await board.run(ask)
        await board.compact()
    async with Board(store) as board:
        await board.run(ask, deps=True)
        assert (values(board, Echo, "text"), paid) == (["answer"], [1])
