"""Loops and pipelines that revise one key, when their input is corrected."""

import asyncio

from moot import Fact, on
from tests.effects.support import Item, Note, Order, Out, Rate, Total, put, values


@on(Item)
async def drafter(brief: Item) -> Out:
    return Out(n=brief.n, v=brief.v // 2)


@on(Out, where=lambda draft: draft.v < 200)
async def critic(draft: Out) -> Note:
    return Note(n=draft.n, v=draft.v)


@on(Note)
async def reviser(note: Note) -> Out:
    return Out(n=note.n, v=note.v + 100)


async def test_a_draft_and_critique_loop_is_finished_again_after_an_equal_first_draft(new):
    async with new() as board:
        for v in (0, 1):
            await put(board, Item(n=1, v=v), 1)
            assert (await board.run(drafter, critic, reviser)).finished
            assert values(board, Out) == [Out(n=1, v=200)]


async def test_a_draft_and_critique_loop_does_not_stall_when_its_brief_is_retracted(new):
    async with new() as board:
        first = await put(board, Item(n=1, v=0), 1)
        await put(board, Item(n=1, v=2), 1)
        await board.run(drafter, critic, reviser)
        await board.retract(first.id)
        assert (await board.run(drafter, critic, reviser)).finished


async def test_an_iteration_ends_when_its_input_is_retracted(new):
    @on(Out, wakes_self=True, where=lambda out: out.v < 30)
    async def step(out: Out) -> Out:
        return Out(n=out.n, v=out.v + 10)

    async with new() as board:
        item = await board.post(Item(n=1))
        await board.run(drafter, step)
        await board.retract(item.id)
        assert (await board.run(drafter, step)).finished
        await board.restore(item.id)
        assert (await board.run(drafter, step)).finished
        assert values(board, Out) == [Out(n=1, v=30)]


async def test_results_that_support_each_other_fall_when_their_outside_ground_goes(new):
    class Tag(Fact, merge=True):
        n: int

    @on(Item)
    async def seed(item: Item) -> Tag:
        return Tag(n=item.v)

    @on(Tag)
    async def forth(tag: Tag) -> Out:
        return Out(n=tag.n, v=0)

    @on(Out)
    async def back(out: Out) -> Tag:
        return Tag(n=out.n)

    async with new() as board:
        for v in (0, 1):
            await put(board, Item(n=1, v=v), 1)
            assert (await board.run(seed, forth, back)).finished
            assert values(board, Tag) == [Tag(n=v)]


async def test_a_pipeline_of_in_place_updates_follows(new):
    class Doc(Fact, key="n"):
        n: int
        a: int = 0
        b: int = 0

    @on(Order, reads=Rate)
    async def first(o: Order, turn) -> Doc:
        return Doc(n=1, a=turn.get(Rate, "r").value.v)

    @on(Doc, where=lambda d: not d.b)
    async def second(d: Doc) -> Doc:
        return Doc(n=1, a=d.a, b=d.a * 10)

    async with new() as board:
        await board.post(Order(n=1))
        for v in (1, 2, 1, 3):
            await put(board, Rate(k="r", v=v), "r")
            assert (await board.run(first, second)).finished
            assert values(board, Doc) == [Doc(n=1, a=v, b=v * 10)]


async def test_a_worker_that_hit_the_round_limit_recovers_after_a_correction(new):
    @on(Item, reads=(Total, Rate))
    async def a(i: Item, turn) -> Out:
        t = turn.get(Total)
        return Out(n=1, v=(1 - (t.value.v if t else 0)) * turn.get(Rate, "r").value.v)

    @on(Order, reads=Out)
    async def b(i: Order, turn) -> Total:
        o = turn.get(Out, 1)
        return Total(v=o.value.v if o else 0)

    async with new() as board:
        await board.post_many([Item(n=1), Order(n=1), Rate(k="r", v=1)])
        w = asyncio.create_task(board.work(a, b))
        await asyncio.sleep(10)
        await put(board, Rate(k="r", v=0), "r")
        await asyncio.sleep(10)
        got = values(board, Out), values(board, Total)
        w.cancel()
        await asyncio.wait([w])
        assert got == ([Out(n=1, v=0)], [Total(v=0)])
