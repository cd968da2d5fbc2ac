"""Commits and wake-ups on real servers, between real processes."""

import asyncio
import multiprocessing
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from statistics import median
from typing import Any

from benchmarks.speed import floors
from benchmarks.speed.floors import Channel
from benchmarks.speed.pairing import Row, check, compare, interleave
from benchmarks.speed.teams import Ping
from moot import Board

COMMITS, WAKES = 500, 100
WRITERS, WRITING_SECONDS = 16, 4

_processes = multiprocessing.get_context("spawn")


@asynccontextmanager
async def moot(url: str, name: str) -> AsyncIterator[Channel]:
    async with Board(url, name) as board:
        changes = board.watch(Ping, after=0)

        async def receive() -> int:
            return (await anext(changes)).entry.value.value

        yield Channel(lambda value: board.post(Ping(author="user", value=value)), receive)


def commit(opener: Any, url: str) -> float:
    async def measure() -> float:
        async with opener(url, uuid.uuid4().hex) as channel:
            await channel.append(0)
            began = time.perf_counter()
            for number in range(COMMITS):
                await channel.append(number)
            return (time.perf_counter() - began) / COMMITS * 1e6

    return asyncio.run(measure())


def _listen(opener: Any, url: str, name: str, pipe: Any) -> None:
    async def listen() -> None:
        async with opener(url, name) as channel:
            await channel.receive()
            pipe.send("ready")
            sent = [-(await channel.receive()) + time.monotonic_ns() for _ in range(WAKES)]
            pipe.send(median(sent) / 1e3)

    asyncio.run(listen())


def wake_up(opener: Any, url: str) -> float:
    """Give the microseconds from the start of a write to another process's having read it."""
    name, (ours, theirs) = uuid.uuid4().hex, _processes.Pipe()
    listener = _processes.Process(target=_listen, args=(opener, url, name, theirs), daemon=True)

    async def measure() -> float:
        async with opener(url, name) as channel:
            await channel.append(0)
            listener.start()
            await asyncio.to_thread(ours.recv)
            for _ in range(WAKES):
                await asyncio.sleep(0.005)
                await channel.append(time.monotonic_ns())
            return float(await asyncio.to_thread(ours.recv))

    micros = asyncio.run(measure())
    listener.join()
    return micros


def _write(opener: Any, url: str, name: str, start: Any, counts: Any) -> None:
    async def write() -> None:
        async with opener(url, name) as channel:
            await channel.append(0)
            await asyncio.to_thread(start.wait)
            done, end = 0, time.monotonic() + WRITING_SECONDS
            while time.monotonic() < end:
                await channel.append(done)
                done += 1
            counts.put(done)

    asyncio.run(write())


def contend(opener: Any, url: str, shares: list[float]) -> float:
    """Give the microseconds for each commit of many writers, and note the least one's share."""
    name, start, counts = uuid.uuid4().hex, _processes.Barrier(WRITERS), _processes.Queue()
    arguments = (opener, url, name, start, counts)
    writers = [
        _processes.Process(target=_write, args=arguments, daemon=True) for _ in range(WRITERS)
    ]
    for writer in writers:
        writer.start()
    done = [counts.get(timeout=120) for _ in writers]
    for writer in writers:
        writer.join()
    if opener is moot:
        check(asyncio.run(_stored(url, name)), sum(done) + WRITERS)
        shares.append(100 * min(done) * WRITERS / sum(done))
    return WRITING_SECONDS / sum(done) * 1e6


async def _stored(url: str, name: str) -> int:
    async with Board(url, name) as board:
        return board.view().count(Ping)


def servers(repeats: int) -> Iterator[Row]:
    from tests.servers import Postgres, Redis

    for title, kind, floor in (
        ("PostgreSQL", Postgres, floors.postgres),
        ("Redis", Redis, floors.redis),
    ):
        with kind() as server:
            for what, measure in (("commit", commit), ("wake-up in another process", wake_up)):
                arms = {"Moot": moot, "bare store": floor}
                samples = interleave(
                    {k: partial(measure, v, server.url) for k, v in arms.items()},
                    repeats,
                    warm=False,
                )
                yield compare(f"{title}, {what}", "µs", samples, "bare store")


def writers(repeats: int) -> Iterator[Row]:
    from tests.servers import Postgres

    shares: list[float] = []
    with Postgres() as server:
        commit(floors.postgres, server.url)
        arms = {"Moot": moot, "bare store": floors.postgres}
        runs = {name: partial(contend, opener, server.url, shares) for name, opener in arms.items()}
        samples = interleave(runs, min(repeats, 3), warm=False)
    yield compare(f"{WRITERS} writer processes, PostgreSQL", "µs a commit", samples, "bare store")
    yield Row("The slowest of those writers", "% of an equal share", min(shares))
