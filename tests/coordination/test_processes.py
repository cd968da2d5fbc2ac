import asyncio
import signal
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

from moot import Board
from moot.coordination import Agent, Operator, Task, agents, locks, roll_call
from tests.coordination.crew import Work, main
from tests.coordination.support import until
from tests.coordination.test_locks import COMPATIBLE
from tests.forks import ended, start_coroutine

ROOT = Path(__file__).parents[2]


@pytest.fixture
async def spawn():
    started = []

    async def spawn(*arguments):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable, *map(str, arguments), stdin=pipe, stdout=pipe, cwd=ROOT
        )
        started.append(process)
        return process

    yield spawn
    for process in started:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


@pytest.fixture
def crew(spawn):
    return lambda *arguments: spawn("-m", "tests.coordination.crew", *arguments)


async def test_eight_processes_never_hold_conflicting_locks_or_finish_a_task_twice(tmp_path):
    url, ids = tmp_path / "b.db", [f"t{n}" for n in range(96)]
    async with Board(url) as board:
        workers = [start_coroutine(main, "contend", url, f"w{n}", tmp_path) for n in range(8)]
        await until(board, lambda view: len(agents(view)) == 8)
        tasks = (Task(id=id, depends_on=ids[max(n - 17, 0) : n][:1]) for n, id in enumerate(ids))
        await Operator(board).plan(*tasks)
        assert [await ended(worker) for worker in workers] == [0] * 8
        outputs = [entry.value.task for entry in (await board.refresh()).all(Work)]
    inside, finished, fences, shared = defaultdict(dict), Counter(), defaultdict(list), 0
    for line in (tmp_path / "journal").read_text().splitlines():
        event, what, mode, agent, fence = line.split()
        if event == "in":
            assert all((held, mode) in COMPATIBLE for held in inside[what].values()), line
            shared += bool(inside[what])
            inside[what][agent] = mode
            fences[what] += [int(fence)] * (mode != "Read")
        elif event == "out":
            del inside[what][agent]
        else:
            finished[what] += 1
    assert finished == Counter(outputs) == Counter(ids)
    assert all(seen == sorted(set(seen)) for seen in fences.values())
    assert shared, "The processes never overlapped, so this showed nothing."


async def test_a_frozen_agent_loses_all_and_once_thawed_commits_nothing(crew, store_url):
    if store_url.startswith("memory:"):
        pytest.skip("another process cannot reach this one's memory")
    async with Board(store_url) as board:
        await Operator(board).plan(Task(id="job"))
    sleeper = await crew("hold", store_url, "sleeper")
    old_fence = int(await sleeper.stdout.readline())
    async with Board(store_url) as board, Agent(board, "heir") as heir:
        lock, task = await asyncio.gather(heir.lock("file", "a", wait=True), heir.claim(wait=True))
        assert (task.id, lock.fence > old_fence) == ("job", True)
        position = (await board.refresh()).position
        assert (await sleeper.communicate(b"\n"))[0].strip() == b"8 of 8"
        assert (await board.refresh()).position == position
        assert [one.holder for one in locks(board.view())] == ["heir"]


async def test_a_killed_agent_is_shown_stale_and_may_restart_under_its_id(crew, tmp_path):
    async with Board(tmp_path / "b.db") as board:
        await Operator(board).plan(Task(id="job"))

    async def start_and_kill():
        victim = await crew("hold", tmp_path / "b.db", "ada")
        assert await victim.stdout.readline()
        victim.send_signal(signal.SIGKILL)
        await victim.wait()

    await start_and_kill()
    async with Board(tmp_path / "b.db") as board:
        await until(board, lambda view: not locks(view))
        (dead,) = await roll_call(board)
        assert (dead.id, dead.stale, dead.task) == ("ada", True, "job")
    await start_and_kill()
    async with Board(tmp_path / "b.db") as board, Agent(board, "ada") as ada:
        assert (await ada.claim()).id == "job"
        assert locks(board.view()) == []


async def test_the_example_finishes_its_graph_although_a_worker_is_killed(spawn):
    example = await spawn(ROOT / "examples" / "task_graph.py")
    said = (await example.communicate())[0].decode()
    assert example.returncode == 0
    assert "killed" in said
    assert "checker: the index has all 6 chapters, once each" in said
