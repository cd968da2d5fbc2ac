"""Look, then pay: between transactions, sources and processes, and across base classes."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from moot import Batch, BlockingBoard, Contended, Fact, Join, RoundRobin, Rounds, Settled, on
from tests.effects.support import Hold, Item, Order, Paid, Total, put, values


class PaidByCard(Paid, name="overlap.PaidByCard"):
    pass


class PaidInCash(Paid, name="overlap.PaidInCash"):
    pass


class Bank:
    def __init__(self):
        self.keys, self.busy, self.most_busy = [], 0, 0

    async def pay(self, turn, n=1, looks_in=Paid, writes=Paid):
        async def call():
            self.keys.append(turn.idempotency_key)
            self.busy += 1
            self.most_busy = max(self.busy, self.most_busy)
            await asyncio.sleep(1)
            self.busy -= 1

        if not turn.find(looks_in, n=n):
            await turn.once(f"pay {n}", call)
            turn.post(writes(n=n))

    def cashier(self, looks_in=Paid, writes=Paid):
        @on(Order, name=looks_in.__name__, reads=Paid, writes=writes)
        async def cashier(order, turn):
            await self.pay(turn, order.n, looks_in, writes)

        return cashier


@pytest.mark.parametrize("delay", [0, 0.5])
@pytest.mark.parametrize("first", ["transaction", "source"])
@pytest.mark.parametrize("second", ["transaction", "source"])
@pytest.mark.parametrize("processes", [1, 2])
async def test_two_who_look_and_then_pay_make_one_call(new, processes, first, second, delay):
    bank, url = Bank(), f"memory://reserving {processes} {first} {second} {delay}"

    async def act(board, who, delay):
        await asyncio.sleep(delay)
        if who == "transaction":
            await board.transact(bank.pay)
        else:
            await board.post(Order(n=1))
            await board.work(bank.cashier(), stop=stop)

    stop = asyncio.Event()
    asyncio.get_running_loop().call_later(20, stop.set)
    async with new(url) as here, new(url) as there:
        await asyncio.gather(
            act(here, first, 0), act(there if processes > 1 else here, second, delay)
        )
        assert (len(bank.keys), (await here.refresh()).count(Paid)) == (1, 1)


async def test_transactions_pay_different_orders_side_by_side(new):
    bank = Bank()
    async with new() as board:
        await asyncio.gather(*(board.transact(lambda t, n=n: bank.pay(t, n)) for n in range(5)))
        assert (bank.most_busy, len(set(bank.keys)), board.view().count(Paid)) == (5, 5, 5)


async def test_transactions_that_pay_many_in_opposite_orders_both_end(new):
    bank = Bank()

    def all_of(numbers):
        async def pay(turn):
            for n in numbers:
                await bank.pay(turn, n)

        return board.transact(pay)

    async with new() as board:
        await asyncio.gather(all_of([1]), all_of(range(1, 20)), all_of(range(19, 0, -1)))
        assert sorted(paid.n for paid in values(board, Paid)) == list(range(1, 20))
        assert len(bank.keys) == 19


@pytest.mark.parametrize("heir", ["transaction", "source"])
async def test_the_key_of_an_interrupted_transaction_is_inherited_once(new, heir):
    bank = Bank()
    async with new() as board:
        with suppress(TimeoutError):
            await asyncio.wait_for(board.transact(bank.pay), 0.5)
        await board.post(Order(n=1))
        await (board.transact(bank.pay) if heir == "transaction" else board.run(bank.cashier()))
        await board.retract(board.view().latest(Paid).id)
        await board.transact(bank.pay)
    first, second, third = bank.keys
    assert first == second != third


async def test_a_transaction_does_not_pay_what_a_parked_source_may_have_paid(new):
    @on(Order, writes=Paid)
    async def cashier(order, turn):
        async def call():
            raise ValueError("The bank did not reply.")

        if not turn.find(Paid, n=1):
            await turn.once("pay", call)

    async with new() as board:
        await board.post(Order(n=1))
        await board.run(cashier)
        assert await board.transact(lambda turn: turn.find(Paid, n=1)) == []
        with pytest.raises(Contended, match="has not finished"):
            await board.transact(Bank().pay)


def test_a_blocking_transaction_reserves_too():
    calls = []

    def pay(turn):
        if not turn.find(Paid, n=1):
            turn.once_blocking("pay", lambda: calls.append(turn.idempotency_key))
            turn.post(Paid(n=1))

    with BlockingBoard() as board:
        board.transact(pay)
        board.transact(pay)
        assert (len(calls), values(board, Paid)) == (1, [Paid(n=1)])


@pytest.mark.parametrize(
    ("other", "writes", "calls"), [(Paid, PaidByCard, 1), (PaidInCash, PaidInCash, 2)]
)
async def test_a_look_in_a_base_class_covers_its_subclasses(new, other, writes, calls):
    bank = Bank()
    team = bank.cashier(PaidByCard, PaidByCard), bank.cashier(other, writes)
    async with new() as board:
        await board.post(Order(n=1))
        await board.run(*team)
        assert len(set(bank.keys)) == bank.most_busy == board.view().count(Paid) == calls


@pytest.mark.parametrize("control", [Rounds, RoundRobin])
async def test_a_page_shows_what_an_earlier_call_of_the_turn_paid(board, control):
    @on(Order)
    async def cashier(order: Order, turn) -> Paid | None:
        return None if turn.page(Paid) else Paid(n=order.n)

    await board.post_many(Order(n=n) for n in range(4))
    await board.run(cashier, control=control())
    assert values(board, Paid) == [Paid(n=0)]


async def test_a_join_gets_a_new_key_after_a_restore_whichever_side_is_new(new, tmp_path):
    keys = []

    @on(Join(Order, Hold, key="n"), writes=())
    async def charge(order, hold, turn):
        keys.append(turn.idempotency_key)

    async with new() as board:
        await board.post(Hold(n=1))
        await board.export(tmp_path / "backup.jsonl")
    for _ in range(2):
        async with new() as board:
            await board.load(tmp_path / "backup.jsonl")
            await asyncio.sleep(60)
            await board.post(Order(n=1))
            await board.run(charge)
    assert len(set(keys)) == 2


@pytest.mark.parametrize("trigger", [Batch(Item, size=5, seconds=1), Settled(Item)])
async def test_a_member_corrected_after_its_group_paid_and_failed_is_not_paid_again(new, trigger):
    bank, broken = Bank(), [True]

    @on(trigger, writes=Paid, attempts=1)
    async def cashier(items, turn):
        for item in items:
            await bank.pay(turn, item.n)
        if broken:
            raise ValueError("The receipts could not be sent.")

    async with new() as board:
        await board.post_many([Item(n=1), Item(n=2)])
        await board.run(cashier)
        broken.clear()
        await put(board, Item(n=1, v=5), 1)
        await board.post(Item(n=3))
        assert (await board.run(cashier)).finished
        assert sorted(paid.n for paid in values(board, Paid)) == [1, 2, 3]
    first, second, third = bank.keys
    assert first == second != third


async def test_a_worker_pays_each_member_of_a_batch_with_the_key_alone(new):
    @on(Batch(Order, size=3), writes=Paid)
    async def cashier(orders, turn):
        for order in orders:
            if not turn.find(Paid, n=order.n):
                charged.add((turn.idempotency_key, order.n))
                turn.post(Paid(n=order.n))

    charged, stop = set(), asyncio.Event()
    asyncio.get_running_loop().call_later(20, stop.set)
    async with new() as board:
        await board.post_many(Order(n=n) for n in range(3))
        await board.work(cashier, stop=stop)
        assert len(charged) == board.view().count(Paid) == 3


@pytest.mark.parametrize("look", ["find", "count", "latest"])
async def test_a_payment_does_not_start_once_a_hold_has_arrived(new, look):
    bank = Bank()

    @on(Order, reads=Hold, writes=Paid)
    async def cashier(order, turn):
        if not (turn.find(Hold, n=1) if look == "find" else getattr(turn, look)(Hold)):
            await asyncio.sleep(2)
            await bank.pay(turn)

    async with new() as board:
        await board.post(Order(n=1))
        running = asyncio.create_task(board.run(cashier))
        await asyncio.sleep(1)
        await board.post(Hold(n=1))
        assert (await running).finished
    assert bank.keys == []


@pytest.mark.parametrize("how", ["once", "keep"])
async def test_thinking_first_does_not_sell_the_last_item_twice(new, how):
    @on(Order, writes=(Total, Paid))
    async def sell(order, turn):
        if how == "once":
            await turn.once("think", lambda: asyncio.sleep(1))
        stock = turn.get(Total).value.v
        if how == "keep":  # As a model source does with a reply.
            await turn.keep("reply", await asyncio.sleep(1, "Sell it."))
        return (Total(v=stock - 1), Paid(n=order.n)) if stock else None

    async with new() as board:
        await board.post_many([Total(v=1), Order(n=1), Order(n=2)])
        assert (await board.run(sell)).finished
        assert (values(board, Total), board.view().count(Paid)) == ([Total(v=0)], 1)


class Instalments(Fact, key=(), lasting=True, name="overlap.Instalments"):
    n: int


@pytest.mark.parametrize("kind", [Paid, Instalments])
async def test_a_look_that_found_something_holds_a_limit_between_workers(new, kind):
    @on(Order, writes=kind)
    async def cashier(order, turn):
        async def call():
            calls.append(await asyncio.sleep(1))

        if kind is Paid:
            paid = len(turn.find(Paid, n=1))
        else:
            paid = entry.value.n if (entry := turn.get(Instalments)) else 0
        if paid < 2:
            await turn.once("pay", call)
            turn.post(Paid(n=1) if kind is Paid else Instalments(n=paid + 1))

    calls, stop = [], asyncio.Event()
    asyncio.get_running_loop().call_later(20, stop.set)
    async with new() as board:
        await board.post_many(Order(n=n) for n in range(6))
        await asyncio.gather(*(board.work(cashier, stop=stop) for _ in range(2)))
    assert len(calls) == 2


def test_two_threads_of_a_turn_share_one_call():
    calls, both = [], threading.Barrier(2)

    def pay(turn):
        both.wait()
        turn.once_blocking("pay", lambda: calls.append(threading.Event().wait(0.05)))

    @on(Order, writes=())
    def cashier(order, turn):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(pay, [turn, turn]))

    with BlockingBoard() as board:
        board.post(Order(n=1))
        assert board.run(cashier).finished
    assert len(calls) == 1


class Refunded(Fact, lasting=True, name="overlap.Refunded"):
    n: int
    reference: str


async def test_a_parked_payment_that_looked_twice_holds_up_no_other_order(new):
    @on(Order, writes=Refunded, attempts=1)
    async def cashier(order, turn):
        async def call():
            return 1 / (order.n - 1)

        if not (turn.find(Refunded, n=order.n) or turn.find(Refunded, reference=str(order.n))):
            await turn.once("pay", call)
            turn.post(Refunded(n=order.n, reference=str(order.n)))

    async with new() as board:
        await board.post_many(Order(n=n) for n in (1, 2, 3))
        assert (await board.run(cashier)).reason == "failed"
        assert [one.n for one in values(board, Refunded)] == [2, 3]
