import asyncio
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from moot import Batch, Board, Fact, Rounds, Source, Turn, on
from tests.core.facts import Counter, Note, Order, Ping, values


class Payout(Fact, lasting=True, name="once.Payout"):
    account: int


def cashier(bank, watch=Order, account=lambda order: order.number % 2, look=None, pause=None):
    look = look or (lambda turn, number: turn.find(Payout, account=number))

    @on(watch, name="cashier")
    async def pay(order, turn: Turn) -> Payout | None:
        if look(turn, account(order)):
            return None

        async def call():
            bank.append((account(order), turn.idempotency_key))
            await (pause() if pause else asyncio.sleep(0.01))

        await turn.once("pay", call)
        return Payout(account=account(order))

    return pay


def scanning(turn, number):
    return any(entry.value.account == number for entry in turn.all(Payout))


@pytest.mark.parametrize("look", [None, scanning])
@pytest.mark.parametrize("workers", [0, 3])
async def test_look_then_pay_pays_once(path, workers, look):
    bank, stop = [], asyncio.Event()

    async def work():
        async with Board(path) as own:
            await own.work(cashier(bank, look=look), stop=stop)

    async with Board(path) as board:
        await board.post_many(Order(number=n) for n in range(8))
        others = [asyncio.create_task(work()) for _ in range(workers)]
        await (board.quiet(60) if workers else board.run(cashier(bank, look=look)))
        stop.set()
        await asyncio.gather(*others)
        assert sorted(account for account, _ in bank) == [0, 1]
        assert sorted(values(board, Payout, "account")) == [0, 1]


async def test_an_amount_corrected_in_the_middle_of_its_payment_is_not_paid_again(board):
    bank, first = [], await board.post(Counter(value=400))

    async def correct():
        await board.post(Counter(value=450), replaces=first.id)
        await asyncio.sleep(0.01)

    assert (await board.run(cashier(bank, Counter, lambda _: 1, pause=correct))).finished
    assert (len(bank), board.view().count(Payout)) == (1, 1)


async def test_whoever_takes_over_an_interrupted_payment_uses_its_key(board):
    bank, first = [], await board.post(Counter(value=400))
    began = asyncio.Event()

    async def hang():
        began.set()
        await asyncio.sleep(60)

    running = asyncio.create_task(board.run(cashier(bank, Counter, lambda _: 1, pause=hang)))
    await began.wait()
    running.cancel()
    await asyncio.wait([running])
    await board.post(Counter(value=450), replaces=first.id)
    await board.run(cashier(bank, Counter, lambda _: 1))
    assert (len(bank), len(set(bank))) == (2, 1)


@pytest.mark.parametrize("as_class", [False, True])
async def test_once_holds_when_a_group_gains_and_loses_members(board, as_class):
    calls, fail = [], [ValueError()]

    async def pay(orders, turn):
        for order in orders:

            async def call(order=order):
                calls.append(order.number)

            await turn.once(f"pay {order.number}", call)
        if fail:
            raise fail.pop()
        return Ping(n=len(orders))

    class Payer(Source):
        watches, writes, attempts = Order, Ping, 1

        async def act(self, new, turn):
            return await pay([entry.value for entry in new], turn)

    source = Payer() if as_class else on(Batch(Order, seconds=0.001), writes=Ping, attempts=1)(pay)
    first, _ = await board.post_many(Order(number=n) for n in (1, 2))
    await board.run(source)
    await board.post(Order(number=3))
    await board.run(source)
    await board.retract(first.id)
    assert (await board.run(source)).finished
    assert (sorted(calls), values(board, Ping, "n")) == ([1, 2, 3], [1, 1])


async def test_a_retry_waits_for_the_thread_that_timed_out(board):
    calls, release = [], threading.Event()

    @on(Order, timeout=0.05, attempts=2)
    def pay(order: Order, turn: Turn) -> Ping:
        return Ping(n=turn.once_blocking("pay", lambda: calls.append(1) or release.wait(30) + 1))

    await board.post(Order(number=1))
    assert (await board.run(pay)).reason == "failed"
    release.set()
    pay.timeout = 30
    await board.run(pay)
    assert (calls, values(board, Ping, "n")) == ([1], [2])


async def test_a_worker_in_a_blocking_call_stays_alive(path):
    beats, stop = set(), asyncio.Event()

    @on(Order)
    async def pay(order: Order) -> Ping:
        with closing(sqlite3.connect(path)) as file:
            while len(beats) < 4:  # The loop could have had one under way, and no more.
                beats.update(file.execute("SELECT value FROM value WHERE key LIKE 'beat/%'"))
                time.sleep(0.01)  # noqa: ASYNC251
        stop.set()
        return Ping(n=1)

    async with Board(path) as board:
        await board.post(Order(number=1))
        await board.work(pay, timeout=0.5, stop=stop)
        assert values(board, Ping, "n") == [1]


async def test_an_equal_order_after_a_restore_has_another_key(tmp_path):
    keys = []
    charge = on(Order, name="charge", writes=())(lambda _, turn: keys.append(turn.idempotency_key))
    async with Board() as board, Board() as restored:
        await board.post(Note(text="first"))
        await board.export(tmp_path / "backup.jsonl")
        await restored.load(tmp_path / "backup.jsonl")
        for one in (board, restored):
            await one.post(Order(number=1))
            await one.run(charge)
    assert len(set(keys)) == 2


async def test_an_idempotency_key_is_refused_with_another_body(board):
    first = await board.post(Order(number=1), idempotency_key="k")
    assert (await board.post(Order(number=1), idempotency_key="k")).id == first.id
    other = await board.post(Order(number=2), idempotency_key="k")
    assert (other.accepted, other.reason) == (False, "duplicate_idempotency_key")


async def test_the_default_gate_refuses_only_an_exact_repeat(board):
    class Alert(Fact):
        host: int
        text: str = "The disk is full and needs attention"
        weight: float = 0.1

    alert = on(Order, name="alert", writes=Alert)(lambda order: Alert(host=order.number % 9))
    first, *_ = await board.post_many(Order(number=n) for n in range(10))
    assert (await board.run(alert, control=Rounds())).refused == {"low_novelty": 1}
    await board.retract(first.id)
    assert board.view().count(Alert) == 9, "the repeat was credited, so the alert stands on it"


async def test_workers_wait_for_a_payment_whose_trigger_has_been_corrected(path):
    bank, stop, paying, release = [], asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def slow():
        paying.set()
        await release.wait()

    async def work():
        async with Board(path) as own:
            await own.work(cashier(bank, Counter, lambda _: 1, pause=slow), stop=stop)

    async with Board(path) as board:
        first = await board.post(Counter(value=400))
        others = [asyncio.create_task(work()) for _ in range(3)]
        await paying.wait()
        await board.post(Counter(value=450), replaces=first.id)
        await asyncio.sleep(0.5)
        release.set()
        await board.quiet(60)
        stop.set()
        await asyncio.gather(*others)
        assert (len(bank), board.view().count(Payout)) == (1, 1)


@pytest.mark.parametrize("heir", ["clerk", "manager"])
async def test_a_key_is_inherited_even_if_it_was_read_first_and_through_retries(board, heir):
    keys = []

    def payer(name, attempts):
        @on(Counter, name=name, attempts=attempts)
        async def pay(amount: Counter, turn: Turn) -> Payout | None:
            key = turn.idempotency_key

            async def call():
                keys.append(key)
                assert len(keys) == 3, "the reply was lost"

            if turn.find(Payout, account=1):
                return None
            await turn.once("pay", call)
            return Payout(account=1)

        return pay

    first = await board.post(Counter(value=40))
    await board.run(payer("clerk", 1))
    await board.post(Counter(value=450), replaces=first.id)
    assert (await board.run(payer(heir, 2))).finished
    assert (len(keys), len(set(keys)), board.view().count(Payout)) == (3, 1, 1)
