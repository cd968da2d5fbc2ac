"""Whatever is done to a board, archiving along the way must not change where it ends."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from moot import BadInput, Board, DataLoss, Fact, Hypothesis, hypotheses, on, outcome
from moot.testing import VirtualClock
from tests.core.facts import Counter, Echo, Note, Order, argue, evidence, increment, values


class Tag(Fact, merge=True):
    name: str


@on(Note)
async def echo(note: Note) -> tuple[Echo, Tag]:
    return Echo(text=note.text), Tag(name=note.text)


@on(Tag, writes=Counter)
async def count(tag, turn):
    increment(turn)


@on(Counter)
async def report(counter: Counter) -> Order:
    return Order(number=counter.value)


STEPS = st.lists(
    st.one_of(
        st.tuples(st.just("post"), st.sampled_from("abc")),
        st.tuples(st.sampled_from(["retract", "restore", "cite"]), st.integers(0, 30)),
        st.tuples(st.sampled_from(["run", "archive", "compact"]), st.none()),
    ),
    max_size=25,
)


async def held(steps, *, archiving):
    # How commits are grouped depends on the time, and decides which versions a source ever sees.
    with VirtualClock():
        return await play(steps, archiving=archiving)


async def play(steps, *, archiving):
    async with Board() as board:
        ids = []
        for step, argument in [("run", None), *steps, ("run", None)]:
            chosen = ids[argument % len(ids)] if ids and isinstance(argument, int) else None
            if step == "post":
                await board.post(Note(text=argument))
            elif step == "run":
                await board.run(echo, count, report)
            elif step in ("archive", "compact") and archiving:
                await getattr(board, step)()
            elif step == "cite" and chosen:
                await board.post(Order(number=-1), because=[chosen])
            elif chosen:
                await getattr(board, step)(chosen)
            log = await board.log(limit=10_000)
            posts = [op for commit in log for op in commit.ops if op["op"] == "post"]
            # Redone work takes a new id if its equal is in the archive, so choose by value.
            latest = {repr(op["value"]) + op["type"]: op["id"] for op in posts}
            ids = [latest[value] for value in sorted(latest)]
        found = [(await board.why(op["id"])).entry for op in posts]
        return sorted(repr(one.value) for one in found if one.status in ("live", "archived"))


@settings(max_examples=150)
@given(STEPS)
@example([("post", "a"), ("post", "b"), ("run", None), ("retract", 3), ("archive", None)])
def test_archiving_does_not_change_what_is_held(steps):
    kept, archived = (asyncio.run(held(steps, archiving=one)) for one in (False, True))
    assert archived == kept


async def test_a_decision_and_what_refutes_a_hypothesis_outlast_archiving(board):
    await argue(board, fire=1, fog=1)
    await board.decide("origin", "fog")
    against = await board.post(evidence(99))
    await board.post(Hypothesis(phenomenon="smoke", claim="fire", refutes=[against.id]))
    await board.archive()
    assert outcome(board.view(), "origin").verdict == "fog"
    assert [one.state for one in hypotheses(board.view())] == ["refuted"]


async def test_changes_in_the_archive_are_left_to_watch(board):
    await board.post_many(Note(text=text) for text in "ab")
    await board.post(Note(text="c"))
    await board.archive()
    assert board.view().changes(0) is None
    feed = board.watch(Note, after=0)
    assert [(await anext(feed)).entry.value.text for _ in "abc"] == [*"abc"]


async def test_a_checkpoint_of_another_history_is_ignored(path):
    async with Board(path, "a") as one, Board(path, "b") as other:
        await one.post(Note(text="a"))
        await other.post(Note(text="b"))
        await one.compact()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE value SET board = 'b' WHERE key != 'summary'")
    async with Board(path, "b") as other:
        assert values(other, Note, "text") == ["b"]


async def test_a_lost_segment_is_reported(path):
    async with Board(path) as board:
        for number in range(300):
            await board.post(Order(number=number))
        await board.compact()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM value WHERE key LIKE 'segment/%'")
    async with Board(path) as board:
        with pytest.raises(DataLoss, match="no longer in the store"):
            await board.log()


@pytest.mark.parametrize(
    ("edit", "message"),
    [(lambda lines: lines[1:], "not an export"), (lambda lines: lines * 2, "more after")],
)
async def test_an_export_with_no_header_or_two_is_refused(board, path, edit, message):
    await board.post(Note(text="a"))
    await board.export(path)
    await board.export(path)
    path.write_text("".join(edit(path.read_text().splitlines(keepends=True))))
    async with Board() as empty:
        with pytest.raises(BadInput, match=message):
            await empty.load(path)
