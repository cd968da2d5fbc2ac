"""Order, timers, failures and cancelling."""

import asyncio
import random
from contextvars import ContextVar

import pytest

from moot import After, Batch, Board, Budget, Eager, Every, Fact, Failed, Failure, Turn, on
from moot.testing import VirtualClock
from tests.core.facts import Counter, Echo, Note, Order, Ping, Pong, values


async def working(board, *teams, **options):
    stop = asyncio.Event()
    workers = [asyncio.create_task(board.work(*team, stop=stop, **options)) for team in teams]
    try:
        await board.quiet(60)
    finally:
        stop.set()
        await asyncio.gather(*workers)


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize("seed", range(5))
async def test_writes_to_a_key_take_effect_in_trigger_order(board, seed, workers):
    pauses = random.Random(seed)

    @on(Ping)
    async def latest(ping: Ping) -> Counter:
        for _ in range(pauses.randrange(20)):
            await asyncio.sleep(0)
        return Counter(value=ping.n)

    *_, last = await board.post_many(Ping(n=n) for n in range(12))
    await (working(board, *[[latest]] * workers) if workers else board.run(latest))
    assert values(board, Counter, "value") == [11]
    await board.retract(last.id)
    assert values(board, Counter, "value") == [10]


@pytest.mark.parametrize("workers", [0, 3])
async def test_serial_by_runs_equal_values_one_at_a_time_and_in_order(board, workers):
    log, most, running = [], [0], set()

    @on(Ping, serial_by=lambda ping: ping.n % 3, writes=())
    async def handle(ping: Ping):
        assert not any(other % 3 == ping.n % 3 for other in running)
        running.add(ping.n)
        most[0] = max(most[0], len(running))
        await asyncio.sleep(0.01 * (ping.n % 2))
        running.remove(ping.n)
        log.append(ping.n)

    await board.post_many(Ping(n=n) for n in range(15))
    await (working(board, *[[handle]] * workers) if workers else board.run(handle))
    assert sorted(log, key=lambda n: n % 3) == sorted(range(15), key=lambda n: n % 3)
    assert most[0] > 1
    assert "failed" not in board.diagnose().sources[0].endings


async def test_after_debounces_and_survives_a_restart(path):
    fired = []

    @on(After(Counter, seconds=60), writes=())
    async def remind(counter: Counter):
        fired.append((counter.value, round(clock.elapsed)))

    with VirtualClock() as clock:
        async with Board(path, clock=clock) as board:
            first = await board.post(Counter(value=1))
            await asyncio.sleep(40)
            await board.post(Counter(value=2), replaces=first.id)
        await asyncio.sleep(10)
        async with Board(path, clock=clock) as board:
            assert (await board.run(remind)).finished
            assert (await board.run(remind)).activations == 0
    assert fired == [(2, 100)]


@pytest.mark.parametrize(
    "trigger", [After(Ping, seconds=5), Batch(Ping, size=9, seconds=5), Every(5, times=2)]
)
async def test_a_clock_that_was_a_year_ahead_stalls_nothing(trigger):
    ahead = [3e7]

    @on(trigger, writes=())
    async def act(*_):
        pass

    with VirtualClock() as clock:
        async with Board(clock=lambda: clock() + ahead[0]) as board:
            await board.post(Ping(n=1))
            if isinstance(trigger, Every):
                await board.run(on(Every(5, times=1), name="act", writes=())(act.__wrapped__))
            ahead[0] = 0
            assert (await board.run(act)).activations == 1
        assert clock.elapsed < 20


async def test_failed_gets_each_parked_trigger_once(board):
    @on(Order, attempts=2)
    async def billing(order: Order) -> Pong:
        raise ValueError(f"no card for {order.number}")

    @on(Failed("billing"))
    async def apologize(failure: Failure, turn: Turn) -> Note:
        return Note(text=f"{turn.new[0].value.number}: {failure.error} ({failure.attempts})")

    await board.post(Order(number=7))
    for _ in range(2):
        assert (await board.run(billing, apologize)).reason == "failed"
    assert values(board, Note, "text") == ["7: ValueError: no card for 7 (2)"]


async def test_an_activation_is_cancelled_when_its_trigger_falls(board):
    began, steps = asyncio.Event(), []

    @on(Ping)
    async def slow(ping: Ping, turn: Turn) -> Pong:
        turn.spend(tokens=5)
        began.set()
        await asyncio.sleep(60)
        steps.append("went on")
        return Pong(n=1)

    ping = await board.post(Ping(n=1))
    running = asyncio.create_task(board.run(slow))
    await began.wait()
    await board.retract(ping.id)
    result = await running
    (report,) = board.diagnose().sources
    assert (result.reason, steps, report.tokens, report.endings) == (
        "quiescent",
        [],
        5,
        {"outrun": 1},
    )


async def test_a_worker_outlasts_an_outage_and_waits_for_its_budget_window():
    class Outage(Exception):
        transient = True

    @on(Ping, budget=Budget(tokens=10, seconds=600))
    async def answer(ping: Ping, turn: Turn) -> Pong:
        if clock.elapsed < 300:
            raise Outage
        turn.spend(tokens=10)
        return Pong(n=int(clock.elapsed // 600))

    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post_many(Ping(n=n) for n in range(3))
            stop = asyncio.Event()
            worker = asyncio.create_task(
                board.work(answer, stop=stop, control=Eager(concurrency=1))
            )
            await asyncio.sleep(2000)
            stop.set()
            await worker
            assert values(board, Pong, "n") == [0, 1, 2]


async def test_a_budget_for_each_input_stops_one_chain_and_not_the_next(board):
    @on(Ping, wakes_self=True, budget=Budget(tokens_per_input=30))
    async def go_on(ping: Ping, turn: Turn) -> Ping | None:
        turn.spend(tokens=10)
        return Ping(n=ping.n + 1) if ping.n != 101 else None

    await board.post_many([Ping(n=0), Ping(n=100)])
    result = await board.run(go_on)
    assert (result.reason, sorted(values(board, Ping, "n"))) == (
        "budget_exhausted",
        [0, 1, 2, 3, 100, 101],
    )


async def test_untimed_waits_do_not_count_against_the_timeout():
    @on(Ping, timeout=10, attempts=1)
    async def wait(ping: Ping, turn: Turn) -> Pong:
        await asyncio.sleep(6)
        with turn.untimed():
            await asyncio.sleep(100)
        await asyncio.sleep(ping.n)
        return Pong(n=ping.n)

    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post_many([Ping(n=3), Ping(n=5)])
            await board.run(wait)
            assert values(board, Pong, "n") == [3]


async def test_activations_do_not_share_context_variables(board):
    name = ContextVar("name", default="unset")

    @on(Note)
    async def echo(note: Note) -> Echo:
        before = name.get()
        name.set(note.text)
        return Echo(text=before)

    await board.post_many([Note(text="a"), Note(text="b")])
    name.set("caller")
    await board.run(echo)
    assert values(board, Echo, "text") == ["caller", "caller"]


async def test_a_trigger_that_an_old_worker_cannot_read_goes_to_a_new_one(path):
    def team(version):
        kind = type(Fact)("Job", (Fact,), {"__annotations__": {"n": int}}, version=version)
        return kind, on(kind, name="do", writes=Pong)(lambda job: Pong(n=job.n))

    (_, old), (job, new) = team(1), team(2)
    async with Board(path) as early, Board(path) as late:
        await late.post(job(n=1))
        stop = asyncio.Event()
        worker = asyncio.create_task(early.work(old, stop=stop))
        await late.quiet(30)
        assert late.why_not("do").reason == "parked"
        second = asyncio.create_task(late.work(new, stop=stop))
        await anext(late.watch(Pong, after=0))
        stop.set()
        await asyncio.gather(worker, second)
        assert values(late, Pong, "n") == [1]


@pytest.mark.parametrize(("error", "answered"), [(ConnectionError, 1), (ValueError, 0)])
async def test_a_worker_comes_back_to_what_a_lost_connection_parked(error, answered):
    calls = []

    @on(Ping)
    async def answer(ping: Ping) -> Pong:
        calls.append(clock.elapsed)
        if clock.elapsed < 300:
            raise error
        return Pong(n=ping.n)

    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post(Ping(n=1))
            stop = asyncio.Event()
            worker = asyncio.create_task(board.work(answer, stop=stop))
            await asyncio.sleep(600)
            stop.set()
            await worker
            assert board.view().count(Pong) == answered
    assert len(calls) == (16 if answered else 3)
