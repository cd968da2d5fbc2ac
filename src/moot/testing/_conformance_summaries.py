"""The checks of a store's optional methods, which their defaults pass too."""

import asyncio
from contextlib import aclosing

from moot.testing._conformance_case import Case, expect, read_all


async def _listed(case: Case, *, label: str | None = None, due: int | None = None) -> bool:
    rows = await case.two.summaries(case.board, 1, label=label, due=due)
    return [row.board for row in rows] == [case.board]


async def _create(case: Case) -> None:
    """A board is created with its values once, and a rival leaves none of its own."""
    expect(await case.one.create(case.board, b"first", {"chunk/aa": b"1"}), True, "create")
    expect(await case.two.create(case.board, b"rival", {"chunk/bb": b"2"}), False, "create again")
    expect(await read_all(case.two, case.board), [(1, b"first")], "read")
    expect(await case.two.get(case.board, "chunk/aa"), b"1", "get")
    expect(await case.two.get(case.board, "chunk/bb"), None, "get of the rival's value")


async def _summary(case: Case) -> None:
    """A summary is stored only at the head, is listed with its board, and is dropped with it."""
    one, two, board = case.one, case.two, case.board
    expect(await one.put_summary(board, 1, "x", None, b"a"), False, "a summary of no board")
    await case.fill(2)
    expect(await two.summaries(board, 1), [(board, 2, None)], "summaries")
    expect(await one.put_summary(board, 1, "x", None, b"b"), False, "a summary of an old head")
    expect(await one.put_summary(board, 2, "x", None, b"c"), True, "a summary of the head")
    await one.append(board, 3, b"x")
    expect(await two.summaries(board, 1), [(board, 3, b"c")], "summaries after an append")
    expect(await two.get(board, "summary"), b"c", "get")
    await one.drop(board)
    expect((await _listed(case), await two.get(board, "summary")), (False, None), "after a drop")


async def _paged_summaries(case: Case) -> None:
    """Boards are listed in order of name, from any text on."""
    names = [case.board + ending for ending in ("", " ", "B", "a", "\u00e9", "\U0001f5c2")]
    try:
        for name in reversed(names):
            await case.one.append(name, 1, b"x")
        for first, start in enumerate([names[0], *(name + "\0" for name in names[:-2])]):
            found = [row.board for row in await case.two.summaries(start, 2)]
            expect(found, names[first : first + 2], f"summaries from {start!r}")
    finally:
        for name in names:
            await case.one.drop(name)


async def _labels(case: Case) -> None:
    """A board is found by its label and its time, until an append clears them."""
    await case.fill(1)
    expect(await _listed(case, label=""), True, "whether a new board has no label")
    await case.one.put_summary(case.board, 1, case.board, 1000, b"x")
    found = await _listed(case, label=case.board), await _listed(case, due=1000)
    expect(found, (True, True), "whether it is found by its label and its time")
    if (labels := await case.two.labels()) is not None:
        expect(case.board in labels, True, "whether its label is among the labels")
        found = await _listed(case, label=""), await _listed(case, due=999)
        expect(found, (False, False), "whether it is found by another label or time")
    await case.one.append(case.board, 2, b"x")
    expect(await _listed(case, label=""), True, "whether an append cleared its label")


async def _wakeups(case: Case) -> None:
    """The wake-ups, if there are any, name a new board and the first append after a summary."""
    if (stream := case.two.wakeups()) is None:
        return
    async with aclosing(stream), asyncio.timeout(20):
        expect(await anext(stream), None, "the first wake-up")
        for position in (1, 2, 3):
            await case.one.append(case.board, position, b"x")
            while await anext(stream) not in (case.board, None):
                pass
            await case.one.put_summary(case.board, position, "x", None, b"x")


CHECKS = (_create, _summary, _paged_summaries, _labels, _wakeups)
