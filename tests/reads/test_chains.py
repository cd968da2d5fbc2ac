"""Results that are redone in several steps, or after a person has had a say."""

import asyncio

import pytest

from moot import Eager, Gather, Limits, RoundRobin, Rounds, Source, on
from moot._core.board.writer import Blocked
from tests.effects.support import Item, Note, Order, Out, Rate, Total, put, values


@on(Item)
async def halver(item: Item) -> Out:
    return Out(n=item.n, v=item.v // 2)


@on(Out)
async def adder(half: Out, turn) -> Total:
    total = turn.get(Total)
    return Total(v=half.v + (total.value.v if total else 0))


async def test_a_total_that_passes_through_its_old_value_stays_outdated_until_it_is_whole(board):
    seen = []

    @on(Total)
    async def watcher(total: Total) -> None:
        seen.append(total.v)

    for changes in ({1: 2, 2: 1}, {3: 1, 2: 2}, {1: 4}):
        for n, v in changes.items():
            await put(board, Item(n=n, v=v), n)
        seen.clear()
        result = await board.run(halver, adder, watcher, limits=Limits(seconds=10))
        assert result.finished
    assert values(board, Total) == [Total(v=3)]
    assert seen == [3]


async def test_a_wait_that_is_always_over_at_once_ends_the_run_as_stalled(board):
    @on(Order)
    async def restless(order: Order) -> Out:
        raise Blocked("nothing", lambda state: True)

    await board.post(Order(n=1))
    assert (await board.run(restless, limits=Limits(seconds=10))).reason == "stalled"


@on(Item, reads=Rate)
async def parity(item: Item, turn) -> Out:
    return Out(n=item.n, v=turn.get(Rate, "r").value.v % 2)


async def retracted_result(board):
    await board.post_many([Item(n=1), Rate(k="r", v=1)])
    await board.run(parity)
    result = board.view().get(Out, 1)
    await board.retract(result.id)
    return result


async def test_a_retracted_keyed_result_gives_way_to_a_different_one(board):
    await retracted_result(board)
    assert (await board.run(parity)).activations == 0
    for rate, expected in ((3, []), (4, [Out(n=1, v=0)])):
        await put(board, Rate(k="r", v=rate), "r")
        assert (await board.run(parity)).finished
        assert values(board, Out) == expected


async def test_a_retracted_result_that_a_redo_repeated_can_still_be_restored(board):
    result = await retracted_result(board)
    await put(board, Rate(k="r", v=3), "r")
    await board.run(parity)
    await board.restore(result.id)
    assert board.view().get(Out, 1).id == result.id
    assert (await board.run(parity)).activations == 0


class Pricer(Source):
    watches, reads, writes = Item, Rate, Out

    def perceive(self, turn):
        return [entry.value for entry in turn.new], turn.get(Rate, "r").value.v

    def decide(self, percept):
        items, rate = percept
        return items[0].n % rate == 0, "the rate divides the number"

    async def act(self, percept, turn):
        await asyncio.sleep(0)
        return [Out(n=item.n, v=percept[1]) for item in percept[0]]


@pytest.mark.parametrize("control", [Eager(), Rounds(), RoundRobin()])
async def test_a_class_redoes_all_of_its_earlier_turns_in_one_run(board, control):
    await board.post(Rate(k="r", v=1))
    for n in range(1, 13):
        await board.post(Item(n=n))
        await board.run(Pricer(), control=control)
    for rate in (2, 3):
        await put(board, Rate(k="r", v=rate), "r")
        assert (await board.run(Pricer(), control=control)).finished
        assert set(values(board, Out)) == {Out(n=n, v=rate) for n in range(rate, 13, rate)}


@pytest.mark.parametrize("call", ["get", "find"])
async def test_silence_follows_a_correction_of_what_was_looked_up_in_a_watched_type(board, call):
    @on(Item)
    async def dearer(item: Item, turn) -> Out | None:
        first = turn.get(Item, 0) if call == "get" else turn.find(Item, n=0)[0]
        return Out(n=item.n, v=item.v) if item.v > first.value.v else None

    await board.post_many([Item(n=0, v=5), Item(n=1, v=3)])
    await board.run(dearer)
    await put(board, Item(n=0, v=1), 0)
    await board.run(dearer)
    assert values(board, Out) == [Out(n=1, v=3)]


async def test_a_gather_that_reads_a_result_which_nobody_will_redo_goes_on_without_it(board):
    @on(Item, where=lambda item: item.v > 0)
    async def positive(item: Item) -> Out:
        return Out(n=item.n, v=item.v)

    @on(Gather(Note, per=Order), reads=Out)
    async def summary(order: Order, notes: list[Note], turn) -> Total:
        return Total(v=turn.count(Out))

    await board.post(Item(n=1, v=1))
    await board.run(positive, summary)
    await put(board, Item(n=1, v=0), 1)
    await board.post(Order(n=1))
    assert (await board.run(positive, summary, limits=Limits(seconds=10))).finished
    assert values(board, Total) == [Total(v=0)]
