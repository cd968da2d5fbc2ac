"""Worker processes, and the history that they report.

Reports come through a pipe as they happen, so neither a kill nor a full disk loses one.
"""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from subprocess import PIPE

import msgspec

from faults.history import History, Report

PATIENCE = 90.0
_CONTINUOUS = ("increment", "transfer", "visit")
"""The workloads that must resume after a fault. The others call too seldom to wait for."""


@dataclass
class Worker:
    name: str
    process: asyncio.subprocess.Process
    state: str = "starting"
    locked_at: float = 0.0
    """When it last began a visit, which it does only once it holds the lock."""


class Crew:
    def __init__(self, module: str, *arguments: str | None) -> None:
        """Each worker runs `module`, with its name and the arguments that are not None."""
        self.history = History()
        self.workers: list[Worker] = []
        self.acknowledged = Counter[str]()
        self._module, self._arguments = module, list(filter(None, arguments))
        self._names = (f"w{number}" for number in count(1))
        self._readers: list[asyncio.Task[None]] = []
        self._news = asyncio.Event()

    async def hire(self) -> None:
        name = next(self._names)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", self._module, name, *self._arguments),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=Path(__file__).parents[1],
            limit=1 << 30,
        )
        self.workers.append(worker := Worker(name, process))
        self._readers.append(asyncio.create_task(self._follow(worker)))

    async def kill(self, worker: Worker) -> None:
        self.workers.remove(worker)
        with suppress(ProcessLookupError):
            worker.process.kill()
        await worker.process.wait()

    async def dismiss(self) -> None:
        for worker in list(self.workers):
            await self.kill(worker)
        await asyncio.gather(*self._readers)

    def advance(self) -> None:
        """Send every worker on to its next stage."""
        for worker in self.workers:
            assert worker.process.stdin
            worker.process.stdin.write(b"\n")

    async def until(self, condition: Callable[[], bool], goal: str) -> None:
        """Wait for reports that make `condition` true. Waiting in vain is a mishap."""
        try:
            async with asyncio.timeout(PATIENCE):
                while not condition() and not self.history.mishaps:
                    self._news.clear()
                    await self._news.wait()
        except TimeoutError:
            self.history.mishaps.append(f"waited {PATIENCE:g} s for {goal}")

    async def until_all_are(self, state: str) -> None:
        await self.until(
            lambda: all(worker.state == state for worker in self.workers),
            f"every worker to be {state}",
        )

    async def until_progress(self, after: str) -> None:
        before = {kind: self.acknowledged[kind] for kind in _CONTINUOUS}
        for kind, earlier in before.items():
            await self.until(
                lambda kind=kind, earlier=earlier: self.acknowledged[kind] > earlier,
                f"one {kind} to commit after {after}",
            )

    async def _follow(self, worker: Worker) -> None:
        assert worker.process.stdout
        assert worker.process.stderr
        complaints = asyncio.create_task(worker.process.stderr.read())
        async for line in worker.process.stdout:
            if line.endswith(b"\n"):  # A kill can cut the last one short.
                self._record(worker, msgspec.json.decode(line, type=Report))
                self._news.set()
        last_words = (await complaints).decode(errors="replace")[-3000:]
        status = await worker.process.wait()
        if worker in self.workers and worker.state != "finished":
            self.history.mishaps.append(f"{worker.name} crashed ({status}): {last_words}")
        self._news.set()

    def _record(self, worker: Worker, report: Report) -> None:
        worker.state = report.state or worker.state
        if operation := report.operation:
            self.history.operations[operation.id] = operation
            self.acknowledged[operation.kind] += operation.ended is not None
            if operation.kind == "visit":
                worker.locked_at = operation.began
        if report.ending:
            self.history.endings[worker.name] = report.ending
