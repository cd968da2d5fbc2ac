import asyncio
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from moot import Board, Every, Fact, Limits, on
from moot.testing import VirtualClock
from moot.types import Presence

DAY = 86_400


class Job(Fact):
    n: int = 0


class Done(Fact):
    n: int = 0


async def test_timers_and_the_times_of_entries_move_together(clock):
    @on(Every(DAY, times=3))
    async def daily() -> Done:
        return Done()

    async with Board(clock=clock) as board:
        await board.run(daily)
    times = [entry.posted_at for entry in board.view().all(Done)]
    assert [round((at - times[0]) / timedelta(seconds=1)) for at in times] == [0, DAY, 2 * DAY]
    assert abs(times[-1] - clock.now()) < timedelta(seconds=1)


async def test_timeouts_and_backoff_pass(clock):
    @on(Job)
    async def hangs(job: Job) -> None:
        await asyncio.Event().wait()

    async with Board(clock=clock) as board:
        await board.post(Job())
        result = await board.run(hangs)
    assert result.reason == "failed"
    assert clock.elapsed == pytest.approx(3 * 120 + 0.1 + 0.4)


@pytest.mark.parametrize("url", ["memory://", "board.db"])
async def test_time_stands_still_while_a_thread_works(clock, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @on(Job, timeout=0.001, attempts=1)
    def plain(job: Job) -> Done:
        time.sleep(0.02)
        return Done(n=job.n)

    async with Board(url, clock=clock) as board:
        await board.post_many([Job(n=n) for n in range(3)])
        result = await board.run(plain, limits=Limits(seconds=60))
    assert (result.reason, len(board.view().all(Done))) == ("quiescent", 3)


async def test_a_plain_source_sleeps_in_virtual_time_and_times_out():
    woke = threading.Event()

    @on(Job, attempts=1)
    def plain(job: Job) -> Done:
        clock.sleep(job.n)
        if job.n == DAY:
            woke.set()
        return Done(n=job.n)

    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post_many([Job(n=DAY), Job(n=100), Job(n=50)])
            result = await board.run(plain)
        assert not woke.is_set()
    assert [entry.value.n for entry in board.view().all(Done)] == [50, 100]
    assert "timeout of 120 s" in result.failures[0].traceback
    assert clock.elapsed == 120
    assert woke.wait(10)


async def test_heartbeats_keep_a_presence_alive_for_an_hour(clock):
    url = "memory://virtual-heartbeats"
    async with (
        Board(url, clock=clock) as ours,
        Board(url, clock=clock) as theirs,
        ours.presence("worker", timeout=30) as lease,
    ):
        await asyncio.sleep(3600)
        assert lease.alive
        assert len(theirs.view().all(Presence)) == 1
        assert clock.now() - await theirs.last_beat(lease.id) < timedelta(seconds=30)


async def test_timers_still_fire_after_years(clock):
    clock.advance(10 * 365 * DAY)
    fired = asyncio.Event()
    asyncio.get_running_loop().call_later(0, fired.set)
    await fired.wait()
    await asyncio.sleep(0.25)
    assert clock.elapsed == pytest.approx(10 * 365 * DAY + 0.25, abs=1e-4)


async def test_the_loop_goes_on_from_where_the_clock_left_it():
    loop = asyncio.get_running_loop()
    before = loop.time()
    with VirtualClock(datetime(2001, 2, 3, tzinfo=UTC)) as clock:
        await asyncio.sleep(DAY)
    await asyncio.sleep(0.001)
    assert loop.time() > before + DAY
    assert clock.now() == datetime(2001, 2, 4, tzinfo=UTC)


async def test_misuse_is_named(clock):
    with pytest.raises(RuntimeError, match="running already"), VirtualClock():
        pass
    with pytest.raises(RuntimeError, match=r"asyncio\.sleep"):
        clock.sleep(1)
    with pytest.raises(ValueError, match="ahead"):
        clock.advance(-1)
    with pytest.raises(ValueError, match="time zone"):
        VirtualClock(datetime.fromisoformat("2030-01-01"))
