import asyncio

import pytest

from moot import Board, Eager, Fact, Limits, Revived, RoundRobin, Rounds, Turn, Withdrawn, on
from moot.testing import VirtualClock
from tests.reads.shop import Bill, Hold, Order, Paid, Price, Quote, Total, cents, pricing, reprice

DRIVERS = [Eager(), Rounds(rounds=40, per_source=None, gate=None), RoundRobin(rounds=40)]


@pytest.mark.parametrize("control", DRIVERS, ids=lambda control: type(control).__name__)
@pytest.mark.parametrize(
    ("result", "strict", "after_a_move", "after_a_fall"),
    [(Bill, False, 7, 3), (Quote, False, 5, 3), (Quote, True, 7, 3), (Paid, True, 5, 5)],
)
async def test_the_class_of_a_result_says_what_it_follows(
    board, control, result, strict, after_a_move, after_a_fall
):
    source = pricing(result, strict=strict)
    await reprice(board, 3)
    read = await reprice(board, 5)
    await board.post(Order(n=1))
    await board.run(source, control=control)
    newer = await reprice(board, 7)
    await board.run(source, control=control)
    assert cents(board, result) == [after_a_move]
    await board.retract(newer.id)
    await board.retract(read.id)
    assert (await board.run(source, control=control)).finished
    assert cents(board, result) == [after_a_fall]


async def test_a_result_follows_what_was_absent(board):
    @on(Order, reads=Hold)
    async def ship(order: Order, turn: Turn) -> Bill | None:
        return None if turn.find(Hold, item=order.item) else Bill(n=order.n, cents=1)

    await board.post_many([Order(n=1), Order(n=2, item="b")])
    await board.run(ship)
    assert "find(shop.Hold, item='a') gave nothing" in repr(
        board.view().why(board.view().get(Bill, 1).id)
    )
    hold = await board.post(Hold())
    assert ((await board.run(ship)).activations, len(cents(board, Bill))) == (1, 1)
    await board.retract(hold.id)
    assert ((await board.run(ship)).activations, len(cents(board, Bill))) == (1, 2)


async def test_peek_is_not_a_read(board):
    @on(Order, reads=Price)
    async def bill(order: Order, turn: Turn) -> Bill:
        return Bill(n=order.n, cents=turn.peek().get(Price, "a").value.cents)

    await board.post_many([Price(cents=1), Order(n=1)])
    await board.run(bill)
    await reprice(board, 2)
    assert ((await board.run(bill)).activations, cents(board, Bill)) == (0, [1])


async def test_nobody_acts_on_an_outdated_result(board):
    seen = []

    @on(Hold, reads=Bill, writes=())
    async def reader(_, turn: Turn):
        seen.append(turn.get(Bill, 1).value.cents)

    source = pricing(Bill)
    await board.post_many([Price(cents=1), Order(n=1)])
    await board.run(source)
    bill = board.view().get(Bill, 1)
    await reprice(board, 2)
    await board.post(Hold())
    assert (board.view().get(Bill, 1), board.view().why(bill.id).status) == (None, "outdated")
    alone = await board.run(reader)
    assert (alone.reason, alone.undone[0].why, seen) == ("stalled", "waiting", [])
    assert (await board.run(reader, source)).finished
    assert seen == [2]


@pytest.mark.parametrize("replace_trigger", [False, True])
async def test_an_equal_result_keeps_its_id_and_wakes_nobody(board, replace_trigger):
    woken = []

    @on(Price if replace_trigger else Order, reads=Price)
    async def band(_, turn: Turn) -> Bill:
        return Bill(n=1, cents=turn.get(Price, "a").value.cents // 10)

    @on(Bill, Withdrawn(Bill), Revived(Bill))
    async def follower(bill: Bill) -> Quote:
        woken.append(bill)
        return Quote(n=1, cents=bill.cents)

    await board.post_many([Price(cents=11), Order(n=1)])
    await board.run(band, follower)
    before = [entry.id for entry in (*board.view().all(Bill), *board.view().all(Quote))]
    await reprice(board, 12)
    assert (await board.run(band, follower)).activations == 1
    assert [entry.id for entry in (*board.view().all(Bill), *board.view().all(Quote))] == before
    assert len(woken) == 1


async def test_only_the_results_that_change_wake_what_is_downstream(board):
    @on(Order, reads=Price)
    async def cap(order: Order, turn: Turn) -> Bill:
        return Bill(n=order.n, cents=min(order.n, turn.get(Price, "a").value.cents))

    @on(Bill)
    async def copy(bill: Bill) -> Quote:
        return Quote(**dict(bill))

    await board.post_many([Price(cents=100), *(Order(n=n) for n in range(1, 101))])
    await board.run(cap, copy)
    await reprice(board, 97)
    assert (await board.run(cap, copy)).activations == 100 + 3
    assert cents(board, Quote)[-5:] == [96, 97, 97, 97, 97]


async def test_a_recount_costs_one_activation_for_each_change(board):
    @on(Order)
    async def recount(_, turn: Turn) -> Total:
        return Total(cents=turn.count(Order))

    activations = 0
    for n in range(100):
        last = await board.post(Order(n=n))
        activations += (await board.run(recount)).activations
    await board.retract(last.id)
    activations += (await board.run(recount)).activations
    assert (activations, cents(board, Total)) == (101, [99])


async def test_a_chat_is_not_rewritten_when_a_fact_beside_it_changes(board):
    @on(Order, reads=Price)
    async def reply(order: Order, turn: Turn) -> Quote:
        return Quote(n=order.n, cents=len(turn.all(Quote)) + turn.get(Price, "a").value.cents)

    activations = 0
    for n in range(30):
        await reprice(board, n)
        await board.post(Order(n=n))
        activations += (await board.run(reply)).activations
    assert (activations, cents(board, Quote)) == (30, [2 * n for n in range(30)])
    assert board.view().why(board.view().all(Quote)[0].id).reads[1].moved


async def test_a_slow_source_under_a_stream_commits_and_its_results_are_used():
    used = []

    @on(Hold, reads=Order)
    async def slow(_, turn: Turn) -> Total:
        count = turn.count(Order)
        await asyncio.sleep(5)
        return Total(cents=count)

    @on(Total, writes=())
    async def use(total: Total):
        used.append(total.cents)

    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post_many([Order(n=0), Hold()])
            stop = asyncio.Event()
            working = asyncio.create_task(board.work(slow, use, stop=stop))
            for n in range(1, 61):
                await asyncio.sleep(0.5)
                await board.post(Order(n=n))
            assert len(used) >= 4
            await board.quiet()
            stop.set()
            await working
    assert used[-1] == 61


async def test_a_result_is_not_undone_by_its_own_consequences(board):
    @on(Order, reads=Quote)
    async def plan(order: Order, turn: Turn) -> Bill:
        return Bill(n=order.n, cents=turn.count(Quote))

    @on(Bill)
    async def review(bill: Bill) -> Quote:
        return Quote(**dict(bill))

    await board.post(Order(n=1))
    result = await board.run(plan, review)
    assert (result.reason, result.activations, cents(board, Bill)) == ("quiescent", 2, [0])


async def test_sources_that_read_each_other_end_and_say_so_truthfully(board):
    def contrary(name, mine, theirs, step):
        @on(Order, name=name, reads=theirs, writes=mine)
        async def source(_, turn: Turn):
            other = turn.all(theirs)
            return mine(n=0, cents=other[0].value.cents + step if other else 0)

        return source

    await board.post(Order(n=1))
    team = contrary("up", Bill, Total, 1), contrary("down", Total, Bill, 1)
    result = await board.run(*team, limits=Limits(rounds=20))
    assert (result.reason, result.loops) == ("round_budget_exhausted", [("down", "up")])


async def test_a_result_goes_when_its_new_trigger_fails_the_predicate(board):
    @on(Price, where=lambda price: price.cents > 5)
    async def dear(price: Price) -> Quote:
        return Quote(n=1, cents=price.cents)

    await reprice(board, 9)
    await board.run(dear)
    quote = board.view().all(Quote)[0]
    await reprice(board, 1)
    assert (await board.run(dear)).finished
    assert board.view().why(quote.id).status == "unsupported"


async def test_archiving_changes_no_answer():
    @on(Order)
    async def recount(order: Order, turn: Turn) -> Total:
        return Total(n=len(turn.find(Order, item="b")), cents=turn.count(Order))

    async with Board(keep=5) as board:
        first = await board.post(Order(n=0, item="b"))
        for n in range(1, 40):
            await board.post(Order(n=n))
            await board.run(recount)
        assert board.view().count(Order) < 20
        assert board.view().get(Total).value == Total(n=1, cents=40)
        await board.retract(first.id)
        await board.run(recount)
        assert board.view().get(Total).value == Total(n=0, cents=39)


async def test_a_scan_is_stored_in_constant_space(tmp_path):
    @on(Hold, reads=Order)
    async def scan(_, turn: Turn) -> Total:
        return Total(cents=len(turn.all(Order)) % 2)

    async def size(orders):
        async with Board() as board:
            await board.post_many([*(Order(n=n) for n in range(orders)), Hold()])
            await board.run(scan)
            (commit,) = [one for one in await board.log() if one.author == "scan"]
            return len(str(commit.ops))

    assert abs(await size(2000) - await size(10)) < 20


async def test_a_merged_entry_shows_a_finder_that_still_stands(board):
    class Sighting(Fact, merge="n"):
        n: int
        by: str

    first, second = await board.post_many([Order(n=1), Order(n=2)])
    found = await board.post(Sighting(n=1, by="ann"), author="ann", because=[first.id])
    await board.post(Sighting(n=1, by="ben"), author="ben", because=[second.id])
    await board.retract(first.id)
    assert board.view().entry(found.id).value.by == "ben"
    await board.rollback(source="ben")
    assert board.view().entry(found.id) is None
    assert (await board.post(Sighting(n=1, by="cy"), author="cy")).accepted
    assert [entry.value.by for entry in board.view().all(Sighting)] == ["cy"]
    taken_back = await board.post(Sighting(n=2, by="ann"), author="ann")
    await board.retract(taken_back.id, author="ann")
    again = await board.post(Sighting(n=2, by="ben"), author="ben")
    assert board.view().entry(again.id).finders == ("ben",)


async def test_a_result_on_other_grounds_goes_with_a_trigger_that_it_also_read(board):
    @on(Order, reads=Hold, writes=Total)
    async def recount(_, turn: Turn):
        turn.post(Total(cents=turn.count(Order)), because=[turn.latest(Hold).id])

    await board.post_many([Hold(), Order(n=1)])
    await board.run(recount)
    second = await board.post(Order(n=2))
    await board.run(recount)
    for undo, total in (board.retract, 1), (board.restore, 2):
        await undo(second.id)
        assert ((await board.run(recount)).reason, cents(board, Total)) == ("quiescent", [total])


async def test_a_restored_trigger_is_handled_again_if_its_result_still_lacks_a_ground(board):
    @on(Order, writes=Total)
    async def recount(_, turn: Turn):
        orders = turn.all(Order)
        turn.post(Total(cents=len(orders)), because=[entry.id for entry in orders])

    first, second = await board.post_many([Order(n=1), Order(n=2)])
    await board.run(recount)
    await board.retract(first.id)
    await board.retract(second.id)
    await board.restore(first.id)
    await board.run(recount)
    assert cents(board, Total) == [1]
