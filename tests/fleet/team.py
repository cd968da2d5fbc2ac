"""A one-source team, and a worker that serves every board with it."""

import asyncio
from contextlib import asynccontextmanager

from moot import Board, Fact, on, work_all


class Task(Fact, name="fleet.Task"):
    number: int


class Report(Fact, name="fleet.Report"):
    number: int


@on(Task)
async def report(task: Task) -> Report:
    return Report(number=task.number)


@asynccontextmanager
async def fleet(url, *sources, **options):
    stop = asyncio.Event()
    task = asyncio.create_task(work_all(url, *sources, stop=stop, poll=0.02, **options))
    try:
        yield task
    finally:
        stop.set()
        await task


async def give(url, name, *numbers):
    async with Board(url, name) as board:
        await board.post_many(Task(number=number) for number in numbers)


async def reports(url, name):
    async with Board(url, name) as board:
        await board.quiet(30)
        return sorted(entry.value.number for entry in board.view().all(Report))
