"""Which work is done again, and which is not, after rollbacks, archiving and near misses."""

import asyncio
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from moot import BlockingBoard, Fact, Rounds, Settled, on
from tests.effects.support import Hold, Item, Note, Order, Out, Rate, Said, put, values


class Seen(Fact, merge=True, name="overlap.Seen"):
    n: int


class Transfer(Fact, name="overlap.Transfer"):
    amount: Decimal
    at: datetime
    score: float


def transfer(n, zone=UTC, digits=""):
    at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=n, microseconds=n)
    return Transfer(amount=Decimal(f"{-10 * n}{digits}"), at=at.astimezone(zone), score=n / 2)


@pytest.mark.parametrize("field", ["amount", "at", "score"])
@pytest.mark.parametrize("n", [0, 3, 4])
async def test_a_find_follows_just_the_equal_values_however_they_are_spelled(board, field, n):
    @on(Order, reads=Transfer)
    async def match(order: Order, turn) -> Out:
        found = turn.find(Transfer, **{field: getattr(transfer(order.n), field)})
        return Out(n=order.n, v=len(found))

    await board.post_many(Order(n=n) for n in range(10))
    await board.run(match)
    await board.post(transfer(n, timezone(timedelta(hours=8)), ".00"))
    assert (await board.run(match)).activations == 1
    assert [out.n for out in values(board, Out) if out.v] == [n]


@pytest.mark.parametrize("kind", [Out, Note])
@pytest.mark.parametrize("fixed", [1, 2])
async def test_a_redo_after_a_rollback_gives_results_again(board, kind, fixed):
    def source(v):
        return on(Order, name="worth", writes=kind)(lambda order: kind(n=order.n, v=v))

    await board.post(Order(n=1))
    await board.run(source(1))
    await board.rollback(source="worth")
    assert (await board.run(source(fixed))).activations == 0
    await board.redo("worth")
    await board.run(source(fixed))
    assert values(board, kind) == [kind(n=1, v=fixed)]


async def test_a_member_of_a_group_that_gave_nothing_is_still_followed(board):
    @on(Settled(Item), reads=Rate, writes=Out)
    async def biller(items, turn):
        for entry in turn.new:
            if rate := turn.get(Rate, str(entry.value.v)):
                turn.post(Out(n=entry.value.n, v=rate.value.v), because=[entry.id])

    await board.post_many([Rate(k="1", v=10), Item(n=1, v=1), Item(n=2, v=2)])
    await board.run(biller)
    await put(board, Item(n=1, v=3), 1)
    await board.run(biller)
    await board.post(Rate(k="2", v=20))
    assert (await board.run(biller)).finished
    assert values(board, Out) == [Out(n=2, v=20)]


async def test_a_source_keeps_its_turn_when_an_archived_entry_is_found_again(new):
    scan = on(Seen, name="scan", writes=Said)(lambda seen: Said(v=seen.n))
    async with new(keep=20) as board:
        await board.post_many([Seen(n=1), *(Note(n=n) for n in range(50))])
        await board.run(scan)
        await board.post(Seen(n=2))
        await board.post(Seen(n=1))
        result = await board.run(scan)
        assert (result.finished, result.undone) == (True, [])
        assert board.view().find(Said, v=2)


async def test_a_new_source_gets_an_archived_trigger_in_rounds(new):
    early = on(Order, name="a", writes=Note)(lambda order: Note(n=order.n))
    late = on(Hold, name="z", writes=Out)(lambda hold: Out(n=hold.n, v=7))
    async with new(keep=3) as board:
        await board.post_many([Hold(n=1), *(Order(n=n) for n in range(20))])
        await board.run(early)
        await board.post(Order(n=99))
        assert (await board.run(early, late, control=Rounds())).finished
        assert values(board, Out) == [Out(n=1, v=7)]


def test_a_blocking_transaction_reads_the_archive():
    with BlockingBoard() as board:
        board.post_many(Order(n=n) for n in range(3))
        board.archive(keep=0)
        assert board.transact(lambda turn: len(turn.all(Order))) == 3


class Doc(Fact, key=(), name="overlap.Doc"):
    cents: int = 0
    tag: str = ""


async def test_field_permissions_keep_order_and_following(new):
    @on(Order, reads=(Rate, Doc), writes=Doc)
    async def pricer(order, turn):
        await asyncio.sleep(5 - order.n)
        return Doc(cents=order.n * turn.get(Rate, "r").value.v)

    @on(Hold, reads=Doc, writes="overlap.Doc.tag", owns="overlap.Doc.tag")
    async def tagger(hold, turn):
        return turn.get(Doc).value.model_copy(update={"tag": "held"})

    async with new() as board:
        await board.post_many([Rate(k="r", v=1), *(Order(n=n) for n in (1, 2, 3))])
        await board.run(pricer, tagger)
        assert values(board, Doc) == [Doc(cents=3)]
        await board.post(Hold(n=1))
        await board.run(pricer, tagger)
        await put(board, Rate(k="r", v=2), "r")
        assert (await board.run(pricer, tagger)).finished
        assert values(board, Doc) == [Doc(cents=6, tag="held")]


@pytest.mark.parametrize(("edited", "cents"), [(False, 0), (True, 9)])
async def test_an_update_in_place_is_redone_when_what_it_looked_up_falls(board, edited, cents):
    @on(Doc, reads=Rate, where=lambda doc: doc.tag == "new")
    async def pricer(doc: Doc, turn) -> Doc:
        rate = turn.get(Rate, "r")
        return Doc(cents=rate.value.v if rate else 0, tag="priced")

    rate, _ = await board.post_many([Rate(k="r", v=5), Doc(tag="new")])
    await board.run(pricer)
    assert values(board, Doc) == [Doc(cents=5, tag="priced")]
    if edited:
        await put(board, Doc(cents=9, tag="priced"), ())
    await board.retract(rate.id)
    assert (await board.run(pricer)).finished
    assert values(board, Doc) == [Doc(cents=cents, tag="priced")]
