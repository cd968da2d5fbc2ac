"""Cost follows the change, counted in Python calls so that load does not matter."""

import asyncio
import contextlib
import sys

import pytest

from moot import (
    Arbiter,
    Conclusion,
    Convergence,
    Gather,
    Join,
    Question,
    on,
    outcome,
)
from tests.effects.support import (
    Hold,
    Note,
    Order,
    Said,
    Topic,
    Total,
)


def count_calls():
    """Count Python calls, as a measure of cost that does not depend on load."""

    @contextlib.contextmanager
    def counting():
        n = [0]
        sys.setprofile(lambda *_: n.__setitem__(0, n[0] + 1))
        try:
            yield n
        finally:
            sys.setprofile(None)

    return counting()


async def test_a_gather_on_another_worker_does_not_walk_its_topic_at_every_commit(new):
    cost = []
    for size in (50, 300):

        @on(Topic)
        async def plan(t: Topic) -> list[Order]:
            return [Order(n=n) for n in range(t.n)]

        @on(Order)
        async def research(o: Order) -> Note:
            await asyncio.sleep(0.01 + o.n % 7 / 1000)
            return Note(n=o.n)

        @on(Gather(Note, per=Topic))
        async def write(t: Topic, notes: list[Note]) -> Total:
            return Total(v=len(notes))

        async with new() as board:
            workers = [asyncio.create_task(board.work(*s)) for s in ([plan, research], [write])]
            await asyncio.sleep(1)
            with count_calls() as calls:
                await board.post(Topic(n=size))
                await board.quiet()
            cost += calls
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
    assert cost[1] < 10 * cost[0]


async def test_one_old_half_join_does_not_make_every_run_pair_the_board_again(new):
    @on(Join(Order, Hold, key="n"))
    async def pair(o: Order, h: Hold) -> Said:
        return Said(v=1)

    cost = []
    for size in (30, 300):
        async with new() as board:
            await board.post(Order(n=-1))
            await board.post_many(kind(n=n) for n in range(size) for kind in (Order, Hold))
            await board.run(pair)
            with count_calls() as calls:
                await board.run(pair)
            cost += calls
    assert cost[1] < 2 * cost[0]


async def test_the_redo_of_a_count_does_not_walk_the_region(new):
    @on(Order, reads=Note)
    async def tally(o: Order, turn) -> Total:
        return Total(v=turn.count(Note))

    cost = []
    for size in (300, 3000):
        async with new() as board:
            await board.post_many([Order(n=1), *(Note(n=n) for n in range(size))])
            await board.run(tally)
            with count_calls() as calls:
                await board.post(Note(n=0))
                await board.run(tally)
            cost += calls
    assert cost[1] < 2 * cost[0]


def verdict(word, about):
    return Conclusion(about=about, verdict=word, rationale="It fits.")


async def open_questions(board, size):
    await board.post_many(Question(text=f"Pay {n}?") for n in range(size))


async def settled_subjects(board, size):
    await board.post_many(verdict("fine", str(n)) for n in range(size))


async def suspended_subjects(board, size):
    await board.post(Arbiter(suspend_below=2))
    for word in "ab":
        await board.post_many((verdict(word, str(n)) for n in range(size)), author=word)


async def revisions_of_a_weak_subject(board, size):
    await board.post(Arbiter(suspend_below=2))
    last = None
    for n in range(size):
        last = (await board.post(verdict("ab"[n % 2], "0"), replaces=last)).id


@pytest.mark.parametrize(
    "fill", [open_questions, settled_subjects, suspended_subjects, revisions_of_a_weak_subject]
)
async def test_an_idle_run_and_an_outcome_cost_the_same_on_a_larger_board(new, fill):
    idle, cost = on(Order, name="idle", writes=())(lambda order: None), []
    for size in (20, 200):
        async with new() as board:
            await fill(board, size)
            for _ in range(2):
                with count_calls() as calls:
                    await board.run(idle, until=Convergence())
                    outcome(board.view(), "0")
            cost += calls
    assert cost[1] < 1.5 * cost[0]
