import asyncio

import pytest

from moot import BadInput, Board, Fact, on, work_all
from tests.fleet.team import Report, Task, fleet, give, report, reports


async def test_old_and_new_boards_are_served_on_every_store(store_url):
    await give(store_url, "old", 1, 2)
    async with fleet(store_url, report) as task:
        assert await reports(store_url, "old") == [1, 2]
        await give(store_url, "new", 3)
        assert await reports(store_url, "new") == [3]
    assert {name: one.activations for name, one in task.result().items()} == {"new": 1, "old": 2}
    assert await Board.names(store_url) == ["new", "old"]


async def test_it_may_start_before_the_file_exists_and_serves_only_chosen_names(tmp_path):
    url = tmp_path / "cases.db"
    async with fleet(url, report, where=lambda name: name.startswith("eu-")) as task:
        await asyncio.sleep(0.05)
        await give(url, "us-1", 1)
        await give(url, "eu-1", 2)
        assert await reports(url, "eu-1") == [2]
    assert list(task.result()) == ["eu-1"]


async def test_a_board_that_cannot_be_worked_on_stops_no_other(tmp_path, caplog):
    class Keyed(Fact, key="number", name="fleet.Task"):
        number: int

    url = tmp_path / "cases.db"
    async with Board(url, "bad") as board:
        await board.post(Keyed(number=1))
    await give(url, "good", 2)
    async with fleet(url, report) as task:
        assert await reports(url, "good") == [2]
    assert list(task.result()) == ["good"]
    assert "The board 'bad' will be tried again" in caplog.text


async def test_a_dropped_board_stays_dropped_and_its_name_can_be_used_again(tmp_path):
    url = tmp_path / "cases.db"
    await give(url, "gone", 1)
    async with fleet(url, report):
        assert await reports(url, "gone") == [1]
        await Board.drop(url, "gone")
        await give(url, "other", 2)
        assert await reports(url, "other") == [2]
        assert await Board.names(url) == ["other"]
        await give(url, "gone", 3)
        assert await reports(url, "gone") == [3]


async def test_concurrency_bounds_all_boards_together(tmp_path):
    running, seen, full = set(), [], asyncio.Event()

    @on(Task)
    async def slow(task: Task) -> Report:
        running.add(task.number)
        seen.append(len(running))
        if len(running) == 2:
            full.set()
        await full.wait()
        await asyncio.sleep(0.05)
        running.remove(task.number)
        return Report(number=task.number)

    url = tmp_path / "cases.db"
    for number in range(4):
        await give(url, f"b{number}", number, number + 10)
    async with fleet(url, slow, concurrency=2):
        for number in range(4):
            assert await reports(url, f"b{number}") == [number, number + 10]
    assert max(seen) == 2


async def test_stopping_lets_the_work_under_way_finish(tmp_path):
    begun = asyncio.Event()

    @on(Task)
    async def slow(task: Task) -> Report:
        begun.set()
        await asyncio.sleep(0.1)
        return Report(number=task.number)

    url = tmp_path / "cases.db"
    await give(url, "one", 1)
    async with fleet(url, slow):
        await begun.wait()
    async with Board(url, "one") as board:
        assert board.view().count(Report) == 1


async def test_cancelling_leaves_no_task_behind(tmp_path):
    url, before = tmp_path / "cases.db", asyncio.all_tasks()
    await give(url, "one", 1)
    task = asyncio.create_task(work_all(url, report))
    assert await reports(url, "one") == [1]
    task.cancel()
    await asyncio.wait([task])
    await asyncio.sleep(0)
    assert asyncio.all_tasks() == before


async def test_what_cannot_work_fails_at_once_and_makes_no_file(tmp_path):
    url = tmp_path / "cases.db"
    with pytest.raises(BadInput, match="twice"):
        await work_all(url, report, report)
    with pytest.raises(BadInput, match="memory://label"):
        await work_all("memory://", report)
    with pytest.raises(ValueError, match="concurrency"):
        await work_all(url, report, concurrency=0)
    assert not url.exists()
