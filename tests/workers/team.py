"""Sources for worker processes. Each notes its calls in a file, where no commit can hide one."""

import asyncio
import os
import time
from dataclasses import dataclass
from pathlib import Path

from moot import Batch, Budget, Conclusion, Every, Fact, Join, Ruling, Settled, on


class Job(Fact):
    number: int
    how: str = "quick"


class Done(Fact):
    number: int
    pid: int


class Paid(Fact):
    number: int


class Note(Fact):
    source: str
    about: list[int | str]


@dataclass(frozen=True)
class Desk:
    """A folder that the test and its workers share."""

    folder: Path

    def note(self, source, about):
        with (self.folder / source).open("a") as calls:
            calls.write(f"{about} {os.getpid()}\n")

    def calls(self, source):
        """Give what each call was about, and the process that made it."""
        (path := self.folder / source).touch()
        return [tuple(map(int, line.split())) for line in path.read_text().splitlines()]

    def release(self):
        (self.folder / "released").touch()

    @property
    def released(self):
        return (self.folder / "released").exists()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 - other processes make it true
            await asyncio.sleep(0.01)


@on(Job)
async def do(job: Job, turn) -> Done:
    desk = turn.deps
    desk.note("do", job.number)
    match job.how:
        case "held":
            await until(lambda: desk.released)
        case "frozen" if len(desk.calls("do")) == 1:
            while not desk.released:
                time.sleep(0.01)  # noqa: ASYNC251 - so that it cannot read of its own death
        case "fatal":
            await asyncio.sleep(0.05)
            os._exit(1)
        case "slow":
            await asyncio.sleep(0.3)
        case "broken":
            raise ValueError("this job is broken")
        case _:
            await asyncio.sleep(0.02)
    return Done(number=job.number, pid=os.getpid())


@on(Job, budget=Budget(activations=7))
async def rationed(job: Job, turn) -> None:
    turn.deps.note("rationed", job.number)
    await asyncio.sleep(0.02)


@on(Job, budget=Budget(tokens=500))
async def costly(job: Job, turn) -> None:
    turn.deps.note("costly", job.number)
    await asyncio.sleep(0.02)
    turn.spend(tokens=100)


@on(Job)
async def pay_then_wait(job: Job, turn) -> Paid:
    async def pay() -> int:
        turn.deps.note("pay", job.number)
        return os.getpid()

    payer = await turn.once("payment", pay)
    turn.deps.note("paid", int(turn.idempotency_key, 16))
    await until(lambda: turn.deps.released)
    return Paid(number=payer)


@on(Join(Done, Paid, key="number"))
async def match(done: Done, paid: Paid, turn) -> Note:
    turn.deps.note("match", done.number)
    return Note(source="match", about=[done.number, paid.number])


@on(Batch(Done, size=5))
async def bundle(batch: list[Done], turn) -> Note:
    turn.deps.note("bundle", len(batch))
    await asyncio.sleep(0.02)
    return Note(source="bundle", about=[done.number for done in batch])


@on(Every(0.05, times=6))
async def tick(turn) -> Note:
    turn.deps.note("tick", 0)
    await asyncio.sleep(0.02)
    return Note(source="tick", about=[])


@on(Settled(Done))
async def total(new: list[Done], turn) -> Note:
    turn.deps.note("total", len(new))
    return Note(source="total", about=sorted(done.number for done in new))


@on(Job, reads=Job)
async def accuse(job: Job, turn) -> Conclusion:
    supports = [entry.id for entry in turn.all(Job)]
    await asyncio.sleep(0.1)
    return Conclusion(about="case", verdict="guilty", rationale="much", supports=supports)


@on(Job)
async def excuse(job: Job, turn) -> Conclusion:
    return Conclusion(about="case", verdict="innocent", rationale="little")


@on(Ruling)
async def sentence(ruling: Ruling, turn) -> Note:
    turn.deps.note("sentence", 0)
    return Note(source="sentence", about=[ruling.verdict])
