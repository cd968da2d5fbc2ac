"""In a round one turn makes several calls of a source, and each follows what the others wrote."""

import pytest

from moot import Eager, RoundRobin, Rounds, on
from tests.effects.support import Note, Order, Rate, Total, put, values


@pytest.fixture(params=[Eager(mode="serial"), Rounds(rounds=30), RoundRobin(rounds=30)])
def run(request, board):
    async def run(source):
        assert (await board.run(source, control=request.param)).finished

    return run


async def test_a_new_price_does_not_reprice_a_running_total(board, run):
    @on(Order, reads=Rate)
    async def sales(order: Order, turn) -> Total:
        total = turn.get(Total)
        return Total(v=(total.value.v if total else 0) + order.n * turn.get(Rate, "r").value.v)

    await board.post_many([Rate(k="r", v=1), *(Order(n=n) for n in (1, 2, 4))])
    await run(sales)
    await put(board, Rate(k="r", v=10), "r")
    await run(sales)
    assert values(board, Total) == [Total(v=7)]


async def test_the_runner_up_takes_over(board, run):
    @on(Order)
    async def highest(order: Order, turn) -> Total | None:
        best = turn.get(Total)
        return Total(v=order.n) if best is None or order.n > best.value.v else None

    bids = await board.post_many(Order(n=n) for n in (3, 5, 4, 1, 2))
    await run(highest)
    for index, expected in ((1, 4), (2, 3), (0, 2)):
        await board.retract(bids[index].id)
        await run(highest)
        assert values(board, Total) == [Total(v=expected)]


async def test_stock_that_comes_back_is_sold(board, run):
    @on(Order)
    async def sell(order: Order, turn) -> tuple[Total, Note] | None:
        stock = turn.get(Total).value.v
        return (Total(v=stock - 1), Note(n=order.n)) if stock else None

    _, first, *_ = await board.post_many([Total(v=2), *(Order(n=n) for n in (1, 2, 3))])
    await run(sell)
    await board.retract(first.id)
    await run(sell)
    assert sorted(note.n for note in values(board, Note)) == [2, 3]
    assert values(board, Total) == [Total(v=0)]


@pytest.mark.parametrize(
    "look",
    [
        lambda turn: turn.find(Note, v=0),
        lambda turn: turn.all(Note),
        lambda turn: turn.count(Note),
        lambda turn: turn.latest(Note),
    ],
    ids=["find", "all", "count", "latest"],
)
async def test_a_guard_is_asked_again_when_what_it_found_falls(board, run, look):
    @on(Order)
    async def first_only(order: Order, turn) -> Note | None:
        return None if look(turn) else Note(n=order.n)

    orders = await board.post_many(Order(n=n) for n in (1, 2, 3))
    await run(first_only)
    assert values(board, Note) == [Note(n=1)]
    await board.retract(orders[0].id)
    await run(first_only)
    assert values(board, Note) == [Note(n=2)]
