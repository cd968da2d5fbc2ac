"""Workers that die, stall and are asked to stop."""

import asyncio

import pytest

from tests.workers import team
from tests.workers.team import Done, Job, Paid, until


def finishers(board):
    return {entry.value.number: entry.value.pid for entry in board.view().all(Done)}


async def first_to_call(desk, source, processes):
    """Put the process that made the first call before the other."""
    await until(lambda: desk.calls(source))
    return sorted(processes, key=lambda process: process.pid != desk.calls(source)[0][1])


async def test_a_dead_workers_claims_pass_on(board, workers, desk):
    (doomed,) = await workers.start(1, team.do, concurrency=3, timeout=2)
    await board.post_many(Job(number=number, how="held") for number in range(3))
    await until(lambda: len(desk.calls("do")) >= 3)
    doomed.kill()
    doomed.join()
    (heir,) = await workers.start(1, team.do)
    desk.release()
    await board.quiet(60)
    assert finishers(board) == dict.fromkeys(range(3), heir.pid)
    assert board.view().count(Done) == 3


async def test_an_heir_reuses_what_the_dead_worker_paid_for(board, workers, desk):
    processes = await workers.start(2, team.pay_then_wait)
    await board.post(Job(number=0))
    doomed, _ = await first_to_call(desk, "paid", processes)
    doomed.kill()
    doomed.join()
    await workers.declare_dead(doomed)
    desk.release()
    await board.quiet(60)
    assert len(desk.calls("pay")) == 1
    assert [entry.value.number for entry in board.view().all(Paid)] == [doomed.pid]
    (key, _), (heirs_key, _) = desk.calls("paid")
    assert key == heirs_key


async def test_a_worker_declared_dead_is_refused_and_joins_again(board, workers, desk):
    (frozen,) = await workers.start(1, team.do)
    first_life = workers.presence(frozen)
    await board.post(Job(number=0, how="frozen"))
    await until(lambda: desk.calls("do"))
    await workers.declare_dead(frozen)
    # Nobody has taken the job over, so only the fence can refuse this commit.
    desk.release()
    await until(lambda: finishers(board))
    assert desk.calls("do") == [(0, frozen.pid)] * 2
    assert workers.presence(frozen) not in (None, first_life)
    assert board.view().count(Done) == 1


async def test_stop_drains_and_leaves_the_rest(board, workers, desk):
    (leaving,) = await workers.start(1, team.do, concurrency=2)
    await board.post_many(Job(number=number, how="held") for number in range(5))
    await until(lambda: len(desk.calls("do")) == 2)
    leaving.terminate()
    await until(lambda: desk.calls("leave"))
    assert leaving.is_alive()
    desk.release()
    await until(lambda: leaving.exitcode is not None)
    await board.refresh()
    assert (leaving.exitcode, workers.presence(leaving)) == (0, None)
    assert finishers(board) == {0: leaving.pid, 1: leaving.pid}
    with pytest.raises(TimeoutError):
        await board.quiet(0.1)
    await workers.start(1, team.do)
    await board.quiet(60)
    assert sorted(number for number, _ in desk.calls("do")) == list(range(5))


async def supervise(workers, board, **options):
    """Replace the worker whenever it dies, as a service manager does, until the board is quiet."""
    quiet = asyncio.create_task(board.quiet(60))
    while not quiet.done():
        process = workers.launch(team.do, **options)
        await until(lambda: quiet.done() or not process.is_alive())  # noqa: B023
        if not process.is_alive():
            await workers.declare_dead(process)
    await quiet


async def test_a_job_that_kills_every_worker_is_parked_and_no_other(board, workers, desk):
    await board.post_many([Job(number=0, how="fatal"), Job(number=1, how="slow")])
    await supervise(workers, board, concurrency=2)
    assert [number for number, _ in desk.calls("do")].count(0) == 3
    assert "died" in str(board.why_not("do"))
    assert list(finishers(board)) == [1]


async def test_a_parked_job_stays_parked_until_the_workers_are_restarted(board, workers, desk):
    processes = await workers.start(1, team.do)
    await board.post(Job(number=0, how="broken"))
    await board.quiet(60)
    processes += await workers.start(1, team.do)
    await board.post(Job(number=1))
    await board.quiet(60)
    assert [number for number, _ in desk.calls("do")] == [0, 0, 0, 1]
    for process in processes:
        process.terminate()
    await until(lambda: not any(map(workers.presence, processes)))
    workers.launch(team.do)
    await until(lambda: len(desk.calls("do")) > 4)
    assert desk.calls("do")[4][0] == 0
