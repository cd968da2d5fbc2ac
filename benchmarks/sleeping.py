"""What sleeping boards cost, on a PostgreSQL server that this starts and in SQLite. Linux only.

    python -m benchmarks.sleeping idle|wake|spread|capacity [postgres] [sqlite]

Prints JSON, and exits 1 if a job did not run exactly once or a target was missed.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import signal
import sqlite3
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

from moot import Answer, Board, Catalog, Fact, Question, on, work_all
from moot._core.board import replica
from tests.servers import Postgres

FEW, MANY = 1000, {"postgres": 100_000, "sqlite": 10_000}
IDLE_SECONDS, WAKES = 30, 60
BUSY_BOARDS, BUSY_WORKERS, BUSY_ROUNDS = 1000, 4, 3
MOST_MEMORY, MOST_IDLE_CORES, MOST_WAKE, MOST_FOLDS = 1.15, 0.02, 3.0, 1.5


class Job(Fact):
    number: int


class Done(Fact):
    number: int


@on(Job)
async def finish(job: Job) -> Done:
    return Done(number=job.number)


@dataclass
class Target:
    kind: str
    url: str
    server: Postgres | None = None

    async def fill(self, count: int) -> None:
        """Finish one board with a run, and copy its rows to `case-1` and on."""
        async with Board(self.url, "case-0") as board:
            await board.post(Job(number=0))
            await board.run(finish)
        numbers = (
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < {count - 1})"
        )
        name = "'case-' || i"
        if self.server:
            tables = {"boards": f"({name})::bytea, head, label, due"}
            tables |= {"records": "position, record", "values": "key, value"}
            for table, columns in tables.items():
                rows = f"SELECT {name}, {columns} FROM moot.moot_{table}, n"
                self.server.sql(f"{numbers} INSERT INTO moot.moot_{table} {rows}")
            self.server.sql("VACUUM ANALYZE")
            return
        with closing(sqlite3.connect(self.url)) as file, file:
            for table, columns in {"log": "position, record", "value": "key, value"}.items():
                rows = f"SELECT {name}, {columns} FROM {table}, n ORDER BY 1, 2"
                file.execute(f"{numbers} INSERT INTO {table} {rows}")
            file.execute("UPDATE board SET label = (SELECT max(label) FROM board)")


@contextmanager
def target(kind: str) -> Iterator[Target]:
    if kind == "postgres":
        with Postgres(shared_buffers="128MB") as server:
            yield Target(kind, server.url, server)
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Target(kind, str(Path(folder) / "cases.db"))


def serve(url: str, folds: Any, started: Any) -> None:
    fold = replica.fold

    def counting_fold(*arguments: Any) -> Any:
        folds.value += 1
        return fold(*arguments)

    async def main() -> None:
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        started.set()
        await work_all(url, finish, stop=stop)

    replica.fold = counting_fold
    asyncio.run(main())


@asynccontextmanager
async def workers(count: int, url: str) -> AsyncIterator[dict[int, Any]]:
    """Run worker processes. Yield, by process id, a count of the commits that each has folded."""
    context, processes, folds = multiprocessing.get_context("spawn"), [], {}
    try:
        for _ in range(count):
            counter, started = context.RawValue("q"), context.Event()
            processes.append(process := context.Process(target=serve, args=(url, counter, started)))
            process.start()
            folds[process.pid] = counter
            await asyncio.to_thread(started.wait, 60)
        await asyncio.sleep(3)  # They find each other.
        yield folds
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            await asyncio.to_thread(process.join)


def cpu_seconds(pid: int) -> float:
    """Count a process's time, with that of its children, ended or running."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):  # A child that has just ended.
        return 0
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds(int(child)) for child in children)


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


async def round_trip(board: Board, fact: Fact, awaited: type[Fact] = Done) -> float:
    """Return the seconds from a post until the poster sees its result."""
    changes, began = board.watch(awaited), time.perf_counter()
    await board.post(fact)
    await asyncio.wait_for(anext(changes), 300)
    return time.perf_counter() - began


async def idle_worker(kind: str, count: int) -> dict:
    """Wake some boards, let a deadline pass on one, and then leave the worker alone."""
    with target(kind) as store:
        await store.fill(count)
        async with Catalog(store.url), workers(1, store.url) as folds:
            [pid] = folds
            for number in range(0, count, count // 20):
                async with Board(store.url, f"case-{number}") as board:
                    await round_trip(board, Job(number=1))
            async with Board(store.url, f"case-{count - 1}") as board:
                deadline = datetime.now(UTC) + timedelta(seconds=15)
                question = Question(text="Go?", options=["no"], fallback="no", deadline=deadline)
                await round_trip(board, question, Answer)
                late = (datetime.now(UTC) - deadline).total_seconds()
            await asyncio.sleep(3)
            before = cpu_seconds(pid)
            await asyncio.sleep(IDLE_SECONDS)
            return {
                "boards": count,
                "megabytes": round(peak_megabytes(pid), 1),
                "idle_cores": round((cpu_seconds(pid) - before) / IDLE_SECONDS, 4),
                "deadline_late_seconds": round(late, 3),
            }


async def idle(kind: str) -> dict:
    few, many = [await idle_worker(kind, count) for count in (FEW, MANY[kind])]
    ratio = round(many["megabytes"] / few["megabytes"], 3)
    passed = ratio <= MOST_MEMORY and many["idle_cores"] < MOST_IDLE_CORES
    return {"few": few, "many": many, "memory_ratio": ratio, "passed": passed}


async def wake(kind: str) -> dict:
    """Post to a board that the worker has never opened, and again while it is still open."""
    asleep, awake = [], []
    with target(kind) as store:
        await store.fill(MANY[kind])
        async with Catalog(store.url), workers(1, store.url):
            for number in range(WAKES):
                async with Board(store.url, f"case-{number * 97}") as board:
                    for times in (asleep, awake):
                        await asyncio.sleep(0.2)
                        times.append(await round_trip(board, Job(number=len(times) + 1)))
    ratio = round(median(asleep) / median(awake), 2)
    return {
        "sleeping_ms": round(median(asleep) * 1000, 1),
        "open_ms": round(median(awake) * 1000, 1),
        "ratio": ratio,
        "passed": ratio <= MOST_WAKE,
    }


async def spread(kind: str) -> dict:
    """Give every board a job at once, several times over."""
    async with AsyncExitStack() as stack:
        store = stack.enter_context(target(kind))
        names = (f"case-{number}" for number in range(BUSY_BOARDS))
        boards = [await stack.enter_async_context(Board(store.url, name)) for name in names]
        async with workers(BUSY_WORKERS, store.url) as folds:
            began = time.perf_counter()
            for number in range(BUSY_ROUNDS):
                await asyncio.gather(*(round_trip(board, Job(number=number)) for board in boards))
            seconds = time.perf_counter() - began
        views = [await board.refresh() for board in boards]
    counts = [counter.value for counter in folds.values()]
    ratio = round(sum(counts) / sum(view.position for view in views), 3)
    once = all(view.count(Done) == BUSY_ROUNDS for view in views)
    return {
        "folds_by_worker": counts,
        "folds_per_commit": ratio,
        "jobs_per_second": round(BUSY_BOARDS * BUSY_ROUNDS / seconds),
        "each_job_once": once,
        "passed": once and ratio <= MOST_FOLDS,
    }


async def capacity(kind: str) -> dict:
    """Measure what a finished board, and a job on a sleeping one, cost PostgreSQL."""
    with target("postgres") as store:
        server = store.server
        assert server
        size = "SELECT pg_database_size('postgres')"
        commits = "SELECT sum(head) FROM moot.moot_boards"
        [(empty,)] = server.sql(size)
        await store.fill(MANY[kind])
        [(full,)] = server.sql(size)
        postmaster = int((server.folder / "data/postmaster.pid").read_text().split()[0])
        clients = asyncio.Semaphore(16)

        async def job(number: int) -> None:
            async with clients, Board(store.url, f"case-{number * 37}") as board:
                await round_trip(board, Job(number=1))

        async with Catalog(store.url), workers(1, store.url) as folds:
            pids, [(records,)] = [postmaster, *folds], server.sql(commits)
            before = list(map(cpu_seconds, pids))
            await asyncio.gather(*map(job, range(jobs := 2000)))
            await asyncio.sleep(5)  # The boards go back to sleep.
            used = [cpu_seconds(pid) - earlier for pid, earlier in zip(pids, before, strict=True)]
            records = server.sql(commits)[0][0] - records
        return {
            "bytes_per_board": round((full - empty) / MANY[kind]),
            "appends_per_job": round(float(records) / jobs, 1),
            "server_cpu_ms_per_job": round(used[0] / jobs * 1000, 1),
            "worker_cpu_ms_per_job": round(used[1] / jobs * 1000, 1),
            "passed": True,
        }


def main() -> int:
    measures = {measure.__name__: measure for measure in (idle, wake, spread, capacity)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=measures)
    parser.add_argument("stores", nargs="*", default=list(MANY))
    options = parser.parse_args()
    if unknown := set(options.stores).difference(MANY):
        parser.error(f"there is no store {unknown.pop()!r}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    stores = ["postgres"] if options.measure == "capacity" else options.stores
    results = {store: asyncio.run(measures[options.measure](store)) for store in stores}
    print(json.dumps(results, indent=2))
    return 0 if all(result["passed"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
