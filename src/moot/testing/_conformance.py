"""The checks that a store must pass before boards are trusted to it."""

import asyncio
import random
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from moot import Store
from moot.testing import _conformance_faults, _conformance_summaries
from moot.testing._conformance_case import Case, expect, read_all

_LARGEST = 512 * 1024
_PATIENCE = 20.0


_Check = Callable[[Case], Awaitable[None]]
_CHECKS: list[_Check] = []


def _check(check: _Check) -> _Check:
    _CHECKS.append(check)
    return check


async def check_store(connect: Callable[[], Store]) -> None:
    """Check a store against the contract of `Store`, or raise `AssertionError` with each breach.

    `connect` gives a new, unopened connection to the same data each time. The checks use boards
    of their own and drop them afterwards.
    """
    checks, breaches = [*_CHECKS, *_conformance_summaries.CHECKS, *_conformance_faults.CHECKS], []
    for check in checks:
        try:
            await _run(check, connect)
        except Exception as error:
            error.add_note(f"Broken: {check.__doc__}")
            breaches.append((f"- {check.__doc__} {type(error).__name__}: {error}", error))
    if breaches:
        lines, errors = zip(*breaches, strict=True)
        summary = f"The store failed {len(lines)} of {len(checks)} checks:"
        raise AssertionError("\n".join((summary, *lines))) from ExceptionGroup(summary, errors)


async def _run(check: _Check, connect: Callable[[], Store]) -> None:
    case = Case(connect(), connect(), f"check-{uuid.uuid4().hex[:12]}", connect)
    async with AsyncExitStack() as stack, asyncio.timeout(3 * _PATIENCE):
        for store in (case.one, case.two):
            await store.open()
            stack.push_async_callback(store.close)
        stack.push_async_callback(case.one.drop, case.board)
        await check(case)


@_check
async def _new_board(case: Case) -> None:
    """A board that was never written is empty and unlisted."""
    expect(await case.one.head(case.board), 0, "head")
    expect(await case.one.read(case.board, 0, 10), [], "read")
    expect(await case.one.get(case.board, "key"), None, "get")
    await case.one.put(case.board, "key", None)
    await case.one.trim(case.board, 0)
    expect(case.board in await case.one.boards(), False, "whether it is listed")


@_check
async def _conditional_append(case: Case) -> None:
    """An append succeeds only at the head plus one."""
    expect(await case.one.append(case.board, 2, b"x"), False, "append at 2 to an empty board")
    expect(case.board in await case.one.boards(), False, "whether it is listed")
    records = await case.fill(3)
    for position, record in [*records, (1, b"x"), (3, b"x"), (5, b"x")]:
        won = await case.two.append(case.board, position, record)
        expect(won, False, f"append at {position} with the head at 3")
    expect(await case.two.head(case.board), 3, "head")
    expect(await read_all(case.two, case.board), records, "read")


@_check
async def _one_winner(case: Case) -> None:
    """Of many appends that race for a position, exactly one wins, and it is the one stored."""
    rivals = {b"rival %d" % n: store for n, store in enumerate([case.one, case.two] * 4)}
    for position in range(1, 11):
        results = await asyncio.gather(
            *(store.append(case.board, position, record) for record, store in rivals.items())
        )
        winners = [(position, record) for record, won in zip(rivals, results, strict=True) if won]
        expect(len(winners), 1, f"the count of winners at {position}")
        expect(await case.two.read(case.board, position - 1, 10), winners, "read")


@_check
async def _paged_reads(case: Case) -> None:
    """A read starts just past `after`, keeps the order and respects its limit."""
    records = await case.fill(40)
    for after, limit in [(0, 1), (0, 7), (9, 16), (9, 17), (39, 5)]:
        page = await case.two.read(case.board, after, limit)
        expect(0 < len(page) <= limit, True, f"whether a page holds 1 to {limit} records")
        expect(page, records[after : after + len(page)], f"read after {after}")
    expect(await read_all(case.two, case.board), records, "reading to the end")
    for after in (40, 99):
        expect(await case.two.read(case.board, after, 5), [], f"read after {after}")


@_check
async def _opaque_bytes(case: Case) -> None:
    """Records and values come back byte for byte, up to the largest size."""
    large = random.Random(0).randbytes(_LARGEST)
    samples = [b"", bytes(range(256)), b'{"n": 9007199254740993, "e": []}', b"\r\n'\\x00", large]
    for position, sample in enumerate(samples, 1):
        expect(await case.one.append(case.board, position, sample), True, "append")
        await case.one.put(case.board, "key", sample)
        expect(await case.two.get(case.board, "key"), sample, "get")
    expect(await read_all(case.two, case.board), list(enumerate(samples, 1)), "read")


@_check
async def _values(case: Case) -> None:
    """Values can be replaced and deleted, and are no part of the log."""
    await case.one.put(case.board, "other", b"kept")
    for value in (b"first", b"second", None, b"third"):
        await case.one.put(case.board, "key", value)
        expect(await case.two.get(case.board, "key"), value, "get")
    expect(await case.two.get(case.board, "other"), b"kept", "get of another key")
    expect(await case.two.head(case.board), 0, "head")
    expect(case.board in await case.two.boards(), False, "whether it is listed")


@_check
async def _names_stay_apart(case: Case) -> None:
    """No board name or key reaches another's data."""
    endings = ["a", "A", "a ", "a.b", "a_b", "a:b", "a%2Eb", ".*", ".>", "%", "}{", "/../a"]
    endings += ["'; --", "a\0", "a\r\nb", "\u00e9", "e\u0301", "\U0001f5c2" * 180]
    names = [case.board + ending for ending in endings]
    try:
        for name in names:
            expect(await case.one.append(name, 1, name.encode()), True, f"append to {name!r}")
            await case.one.put(name, name, name.encode())
            await case.one.put(case.board, name, name.encode())
        listed = [name for name in await case.two.boards() if name.startswith(case.board)]
        expect(listed, sorted(names), "boards")
        for name in reversed(names):
            expect(await read_all(case.two, name), [(1, name.encode())], f"read of {name!r}")
            expect(await case.two.get(name, name), name.encode(), f"get on {name!r}")
            expect(await case.two.get(case.board, name), name.encode(), f"get of {name!r}")
            await case.two.put(case.board, name, None)
            await case.two.drop(name)
    finally:
        for name in names:
            await case.one.drop(name)


@_check
async def _trim(case: Case) -> None:
    """Trimming forgets only the records before a position, and never frees a position."""
    records = await case.fill(6)
    for before, first in [(0, 1), (1, 1), (4, 4), (2, 4), (6, 6)]:
        await case.one.trim(case.board, before)
        left = await read_all(case.two, case.board)
        expect(left, records[first - 1 :], f"read after trimming before {before}")
    for position in (1, 3, 7):
        won = await case.two.append(case.board, position, b"x")
        expect(won, position == 7, f"append at {position} with the head at 6")
    expect(await case.one.head(case.board), 7, "head")


@_check
async def _drop(case: Case) -> None:
    """A dropped board has no records or values, and can begin again."""
    await case.fill(3)
    await case.one.put(case.board, "key", b"value")
    expect(case.board in await case.one.boards(), True, "whether it is listed")
    await case.two.drop(case.board)
    expect(await case.one.append(case.board, 4, b"x"), False, "append at the old head")
    await _new_board(case)
    expect(await case.fill(1), await read_all(case.two, case.board), "beginning again")


@_check
async def _wait(case: Case) -> None:
    """A wait ends at its timeout, or once the head has moved, and can be cancelled."""
    async with asyncio.timeout(_PATIENCE):
        await case.two.wait(case.board, 0, 0.01)
        for head in range(3):
            cancelled, *waits = (
                asyncio.create_task(case.two.wait(case.board, head, 3600)) for _ in range(3)
            )
            await asyncio.sleep(0.01)
            cancelled.cancel()
            await case.one.append(case.board, head + 1, b"x")
            await asyncio.gather(*waits)
            await case.two.wait(case.board, head, 3600)


@_check
async def _reopen(case: Case) -> None:
    """What a connection stored is there once it has closed."""
    store = case.connect()
    await store.open()
    await store.append(case.board, 1, b"record")
    await store.put(case.board, "key", b"value")
    await store.close()
    expect(await case.one.read(case.board, 0, 10), [(1, b"record")], "read")
    expect(await case.one.get(case.board, "key"), b"value", "get")
