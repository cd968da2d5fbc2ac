"""Transactions and people's writes beside results that are redone."""

import asyncio

from moot import Question, on, questions
from tests.effects.support import Item, Note, Order, Out, Rate, Said, Total, put, values


async def test_a_transaction_on_an_outdated_key_loses_no_update(new):
    @on(Note, reads=Total)
    async def add(n: Note, turn) -> Total:
        t = turn.get(Total)
        return Total(v=(t.value.v if t else 0) + n.v)

    def bump(turn):
        t = turn.get(Total)
        turn.post(Total(v=(t.value.v if t else 0) + 1000))

    async with new() as board:
        r = await board.post_many(Note(n=0, v=v) for v in (1, 10, 100))
        await board.run(add)
        await board.retract(r[0].id)
        await board.transact(bump)
        assert (await board.run(add)).finished
        assert values(board, Total) == [Total(v=1110)]


async def test_a_persons_override_of_a_keyed_result_survives_a_redo(new):
    @on(Item, reads=Rate)
    async def a(i: Item, turn) -> Out:
        return Out(n=i.n, v=turn.get(Rate, "r").value.v)

    async with new() as board:
        await board.post_many([Item(n=1), Rate(k="r", v=1)])
        await board.run(a)
        mine = await put(board, Out(n=1, v=99), 1)
        await put(board, Rate(k="r", v=2), "r")
        await board.run(a)
        assert values(board, Out) == [Out(n=1, v=99)]
        await board.redo("a")
        await board.run(a)
        assert values(board, Out) == [Out(n=1, v=99)]
        await board.retract(mine.id)
        await board.run(a)
        assert values(board, Out) == [Out(n=1, v=2)]


async def test_a_transactions_write_is_not_lost_when_the_version_it_built_on_is_redone(new):
    @on(Order, reads=Rate)
    async def opening(o: Order, turn) -> Total:
        return Total(v=turn.get(Rate, "r").value.v)

    async with new() as board:
        await board.post_many([Order(n=1), Rate(k="r", v=100)])
        await board.run(opening)
        await board.transact(
            lambda t: (t.post(Total(v=t.get(Total).value.v + 5)), t.post(Said(v=5)))
        )
        await put(board, Rate(k="r", v=200), "r")
        await board.run(opening)
        assert values(board, Said)
        assert values(board, Total)[0].v in (105, 205)


async def test_a_question_posted_in_a_transaction_is_void_when_its_read_moves(new):
    def ask(turn):
        turn.post(Question(text=f"Pay {turn.get(Rate, 'r').value.v}?"))

    async with new() as board:
        await board.post(Rate(k="r", v=400))
        await board.transact(ask)
        (q,) = questions(board.view())
        await put(board, Rate(k="r", v=900), "r")
        assert not (await board.answer(q.id, "yes")).accepted


async def test_two_transactions_do_not_both_take_one_token(new):
    async def take(turn):
        found = turn.find(Note, n=1)
        await asyncio.sleep(1)
        if found:
            turn.retract(found[0].id)
            turn.post(Said(v=1))

    async with new() as board:
        await board.post(Note(n=1))
        await asyncio.gather(board.transact(take), board.transact(take))
        assert len(values(board, Said)) == 1
