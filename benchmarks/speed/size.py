"""What a board costs in bytes, in memory, and as it grows."""

import asyncio
import gc
import sqlite3
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, closing
from functools import partial

from benchmarks.speed import graphs, teams
from benchmarks.speed.pairing import Row, check, compare, interleave
from benchmarks.speed.teams import ROOMY, Ping, Pong, location, ping, pong, relay_on
from moot import Board, Eager, Join, Turn, on


def stored(_: int) -> Iterator[Row]:
    async def relay(url: str, steps: int) -> None:
        async with Board(url) as board:
            await relay_on(board, steps=steps)

    for steps in (1000, 20_000):
        with location("sqlite") as url:
            asyncio.run(relay(url, steps))
            with closing(sqlite3.connect(url)) as database:
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                (size,) = database.execute(query).fetchone()
        yield Row(f"Stored in SQLite, over {steps:,} steps", "bytes a step", size / steps)


def _traced() -> int:
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def memory(_: int) -> Iterator[Row]:
    async def per_entry(url: str) -> float:
        async with Board(url) as board:
            await relay_on(board, steps=2)
            before = _traced()
            await relay_on(board, steps=10_000)
            return (_traced() - before) / 10_000

    async def long_work(url: str) -> list[int]:
        sizes, stop = [], asyncio.Event()
        async with Board(url, keep=1000) as board:
            worker = asyncio.create_task(board.work(ping, pong, control=Eager(100), stop=stop))
            for _ in range(60):
                await board.post_many(Ping(author="user", value=1) for _ in range(500))
                await board.quiet()
                sizes.append(_traced())
            stop.set()
            check((await worker).writes, 30_000)
        return sizes

    tracemalloc.start()
    with location("sqlite") as url:
        entry = asyncio.run(per_entry(url))
    with location("sqlite") as url:
        sizes = asyncio.run(long_work(url))
    tracemalloc.stop()
    yield Row("Memory for a live entry, with its grounds", "bytes", entry)
    early, late = max(sizes[:10]) / 1e6, max(sizes[-10:]) / 1e6
    title = "Peak memory of an archiving worker, at 60,000 entries"
    yield Row(title, "MB", late, "at 10,000", early, late / early)


def imports(repeats: int) -> Iterator[Row]:
    def timed(statement: str) -> float:
        probe = f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
        return float(subprocess.check_output([sys.executable, "-c", probe])) * 1e3

    arms = {
        "Moot": partial(timed, "from moot import Board, Fact, on"),
        "LangGraph": partial(timed, "from langgraph.graph import StateGraph"),
    }
    yield compare("Import", "ms", interleave(arms, repeats), "LangGraph")


def big(repeats: int) -> Iterator[Row]:
    for entries in (100_000, 1_000_000):
        with location("sqlite") as full, location("sqlite") as empty, asyncio.Runner() as runner:
            runner.run(teams.fill(full, entries))
            stack = AsyncExitStack()
            boards = {"Moot": full, "an empty board": empty}
            arms = {
                name: partial(_relay_in, runner, runner.run(stack.enter_async_context(Board(url))))
                for name, url in boards.items()
            }
            if entries == 100_000:
                arms["LangGraph"] = partial(graphs.relay, "sqlite", existing=entries, steps=100)
            samples = interleave(arms, repeats, warm=False)
            runner.run(stack.aclose())
        title = f"Relay on {entries:,} handled entries, SQLite"
        yield compare(title, "µs a step", samples, "an empty board")
        if "LangGraph" in samples:
            yield compare(title, "µs a step", samples, "LangGraph")


def _relay_in(runner: asyncio.Runner, board: Board) -> float:
    return runner.run(relay_on(board))


async def _chain(board: Board, length: int) -> tuple[str, str]:
    def link(turn: Turn[None]) -> tuple[str, str]:
        first = last = turn.post(Ping(author="user", value=0))
        for number in range(1, length):
            last = turn.post(Ping(author="user", value=number), because=[last])
        return first, last

    return await board.transact(link)


async def _timed(work: Awaitable[object], expected: Callable[[object], object], size: int) -> float:
    gc.collect()
    began = time.perf_counter()
    result = await work
    micros = (time.perf_counter() - began) / size * 1e6
    check(expected(result), size)
    return micros


async def _retraction(url: str, size: int) -> float:
    async with Board(url) as board:
        first, _ = await _chain(board, size)
        return await _timed(board.retract(first), len, size)


async def _why(url: str, size: int) -> float:
    async def walk(last: str) -> int:
        return sum(1 for _, why, _ in (await board.why(last)).walk() if why.entry)

    async with Board(url) as board:
        return await _timed(walk((await _chain(board, size))[1]), int, size)


async def _join(url: str, size: int) -> float:
    @on(Join(Ping, Pong, key="value"))
    async def match(one: Ping, other: Pong) -> None: ...

    async with Board(url) as board:
        await board.post_many(k(author="user", value=n) for k in (Ping, Pong) for n in range(size))
        run = board.run(match, control=Eager(100), limits=ROOMY)
        return await _timed(run, lambda result: result.activations, size)


async def _opening(url: str, size: int) -> float:
    await teams.fill(url, size)
    async with AsyncExitStack() as stack:
        opening = stack.enter_async_context(Board(url))
        return await _timed(opening, lambda board: board.view().count(Ping), size)


def _on_sqlite(measure: Callable[[str, int], Awaitable[float]], size: int) -> float:
    with location("sqlite") as url:
        return asyncio.run(measure(url, size))


def linear(repeats: int) -> Iterator[Row]:
    measures = {"Retraction": _retraction, "why": _why, "A join": _join, "Opening": _opening}
    for title, measure in measures.items():
        sizes = {"Moot": 100_000, "10,000": 10_000}
        arms = {name: partial(_on_sqlite, measure, size) for name, size in sizes.items()}
        samples = interleave(arms, min(repeats, 3), warm=False)
        yield compare(f"{title} over 100,000 entries", "µs an entry", samples, "10,000")
