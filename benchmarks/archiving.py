"""A long run on SQLite, with archiving and without: live entries, memory, and the time to open.

    python benchmarks/archiving.py [--entries 120000] [--keep 4000]

Readings arrive in batches, and two sources turn each into evidence and then a note. Each setting
runs in a process of its own. Prints JSON, and exits 1 if archiving misses one of its promises.
"""

import argparse
import asyncio
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

from moot import Board, Evidence, Fact, on

MOST_LIVE = 8000
SAMPLES = 10
AT = datetime(2030, 1, 1, tzinfo=UTC)


class Sample(Fact):
    n: int
    text: str


class Remark(Fact):
    text: str


@dataclass
class Figures:
    written: int = 0
    peak_live: int = 0
    peak_mib: dict[int, int] = field(default_factory=dict)
    """The most memory that the process has held so far, by the number of entries written."""
    run_cpu_seconds: float = 0.0
    open_cpu_seconds: float = 0.0
    why_cpu_seconds: float = 0.0
    deduplicates: bool = False
    explains: bool = False


def evidence(n: int) -> Evidence:
    return Evidence(kind="sample", summary=f"sample {n} is out of range", at=AT)


async def measure(path: Path, entries: int, keep: int | None, batch: int = 500) -> Figures:
    figures = Figures()

    @on(Sample)
    async def examine(sample: Sample) -> Evidence:
        return evidence(sample.n)

    @on(Evidence)
    async def remark(found: Evidence) -> Remark:
        figures.peak_live = max(figures.peak_live, board.view().count(Fact))
        return Remark(text=found.summary)

    began, inputs = time.process_time(), entries // 3
    async with Board(path, keep=keep) as board:
        for start in range(0, inputs, batch):
            numbers = range(start, min(start + batch, inputs))
            await board.post_many(Sample(n=n, text=f"sensor {n % 97} read {n}") for n in numbers)
            figures.written += len(numbers) + (await board.run(examine, remark)).writes
            if not start:
                oldest = board.view().find(Evidence, summary=evidence(0).summary)[0].id
            if figures.written * SAMPLES >= (len(figures.peak_mib) + 1) * 3 * inputs:
                figures.peak_mib[figures.written] = peak_mib()
    figures.run_cpu_seconds = since(began)
    await reopen(path, oldest, figures)
    return figures


async def reopen(path: Path, oldest: str, figures: Figures) -> None:
    began = time.process_time()
    async with Board(path) as board:
        figures.open_cpu_seconds = since(began)
        receipt = await board.post(evidence(0), author="another finder")
        figures.deduplicates = (receipt.id, receipt.reason) == (oldest, "duplicate")
        began = time.process_time()
        grounds = [why.entry and why.entry.data["n"] for why in (await board.why(oldest)).grounds]
        figures.explains, figures.why_cpu_seconds = grounds == [0], since(began)


def since(began: float) -> float:
    return round(time.process_time() - began, 2)


def peak_mib() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit >> 20


def in_a_new_store(entries: int, keep: int | None) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(measure(Path(folder, "board.db"), entries, keep))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=120_000)
    parser.add_argument("--keep", type=int, default=4000)
    options = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        with_it, without = pool.map(in_a_new_store, [options.entries] * 2, [options.keep, None])
    print(json.dumps({"archiving": asdict(with_it), "no_archiving": asdict(without)}, indent=2))
    return int(not (with_it.peak_live < MOST_LIVE and with_it.deduplicates and with_it.explains))


if __name__ == "__main__":
    sys.exit(main())
