"""Boards close when they have no work, and open again when they get some."""

import asyncio
import logging
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from moot import Answer, Board, Catalog, Every, Question, Store, on
from moot._core.catalog.summary import Summarizer
from moot._core.fleet import dispatcher, roster, visits, work_all
from moot._core.fleet.roster import Roster
from moot.types import Presence
from tests.fleet.team import Report, Task, fleet, give, report, reports


class Watch:
    """Keeps track of the boards that workers open."""

    def __init__(self):
        self.open, self.opened, self.most = set(), Counter(), 0

    async def until_asleep(self, *names):
        await until(lambda: all(self.opened[name] for name in names) and not self.open)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@pytest.fixture
def watch(monkeypatch):
    watch = Watch()

    class Watched(Board):
        async def __aenter__(self):
            if self.name != "default":
                watch.open.add(self)
                watch.opened[self.name] += 1
                watch.most = max(watch.most, len(watch.open))
            return await super().__aenter__()

        async def __aexit__(self, *error):
            await super().__aexit__(*error)
            watch.open.discard(self)

    monkeypatch.setattr(work_all, "Board", Watched)
    monkeypatch.setattr(visits, "_LINGER", 0.05)
    monkeypatch.setattr(visits, "_BUSY_LINGER", 0.05)
    return watch


@pytest.fixture
def url(tmp_path):
    return tmp_path / "cases.db"


async def positions(url):
    async with Catalog(url) as catalog:
        return [board.position for board in (await catalog.boards()).items]


async def test_a_finished_board_is_opened_only_for_a_post(store_url, watch):
    for name in ("done", "Woken again"):
        async with Board(store_url, name) as board:
            await board.post(Task(number=1))
            await board.run(report)
    async with fleet(store_url, report):
        for number in (2, 3):
            await give(store_url, "Woken again", number)
            assert (await reports(store_url, "Woken again"))[-1] == number
            await watch.until_asleep("Woken again")
    assert "done" not in watch.opened
    async with Board(store_url, "Woken again") as board:
        assert (board.view().count(Report), board.view().count(Presence)) == (3, 0)


async def test_a_restarted_worker_opens_nothing_and_a_changed_team_opens_all(url, watch):
    @on(Report)
    async def check(found: Report) -> None:
        checked.append(found.number)

    checked = []
    await give(url, "old", 1)
    async with fleet(url, report):
        await watch.until_asleep("old")
    watch.opened.clear()
    await give(url, "recent", 2)
    async with fleet(url, report):
        await watch.until_asleep("recent")
    assert "old" not in watch.opened
    async with fleet(url, report, check):
        await until(lambda: sorted(checked) == [1, 2])


async def test_a_deadline_fires_on_a_board_that_an_earlier_worker_closed(store_url, watch):
    async with Board(store_url, "case") as board:
        deadline = datetime.now(UTC) + timedelta(seconds=3)
        await board.post(Question(text="Pay?", fallback="no", deadline=deadline))
        answers = board.watch(Answer)
        async with fleet(store_url, report):
            await watch.until_asleep("case")
        async with fleet(store_url, report), asyncio.timeout(60):
            assert (await anext(answers)).entry.value.choice == "no"
            assert datetime.now(UTC) >= deadline


async def test_a_post_with_no_summary_and_no_wake_up_is_found(store_url, watch, monkeypatch):
    await give(store_url, "case", 1)
    store = Store.at(store_url)
    store.wakeups = lambda: None
    async with fleet(store, report):
        await watch.until_asleep("case")
        monkeypatch.setattr(Summarizer, "_schedule", lambda _: None)
        await give(store_url, "case", 2)
        assert await reports(store_url, "case") == [1, 2]


async def test_a_post_that_lands_as_the_worker_leaves_is_handled(url, watch, monkeypatch):
    record, late = visits.Visitor._record, [2]

    async def post_first(*arguments):
        if late:
            await give(url, "case", late.pop())
        return await record(*arguments)

    monkeypatch.setattr(visits.Visitor, "_record", post_first)
    await give(url, "case", 1)
    async with fleet(url, report):
        await until(lambda: watch.opened["case"] > 1)
        assert await reports(url, "case") == [1, 2]


async def test_two_teams_hand_work_on_and_do_not_wake_each_other_for_ever(url, watch):
    @on(Report)
    async def follow_up(found: Report) -> Task | None:
        return Task(number=found.number + 1) if found.number < 3 else None

    await give(url, "case", 1)
    async with Board(url, "case") as board, fleet(url, report), fleet(url, follow_up):
        await until(lambda: board.view().count(Report) == 3)
        async with asyncio.timeout(30):
            before = None
            while watch.open or before != (before := await positions(url)):  # noqa: ASYNC110
                await asyncio.sleep(0.5)


async def test_a_timer_keeps_firing(url, watch):
    @on(Every(0.3))
    async def tick() -> Report:
        return Report(number=0)

    await give(url, "case", 1)
    async with Board(url, "case") as board, fleet(url, tick):
        await until(lambda: board.view().count(Report) >= 3)


async def test_a_parked_trigger_is_retried_by_a_restart_and_not_by_a_post(url, watch):
    calls = Counter()

    @on(Task, attempts=1)
    async def fussy(task: Task) -> Report:
        calls[task.number] += 1
        if task.number == 1:
            raise ValueError("no")
        return Report(number=task.number)

    await give(url, "case", 1)
    async with fleet(url, fussy):
        await until(lambda: calls[1])
        await asyncio.sleep(0.5)
        await give(url, "case", 2)
        assert await reports(url, "case") == [2]
    assert calls == {1: 1, 2: 1}
    async with fleet(url, fussy):
        await until(lambda: calls[1] == 2)


async def test_no_more_than_the_limit_are_open_at_once(url, watch, monkeypatch):
    monkeypatch.setattr(work_all, "MOST_OPEN", 3)
    monkeypatch.setattr(dispatcher, "_PAGE", 4)
    names = [f"case-{number}" for number in range(15)]
    for name in names:
        await give(url, name, 1)
    async with fleet(url, report, concurrency=2):
        assert [await reports(url, name) for name in names] == [[1]] * 15
    assert watch.most == 3


async def test_workers_divide_the_boards_and_take_over_from_one_that_leaves(url, monkeypatch):
    names, beat, acquainted = [f"case-{number}" for number in range(24)], Roster.beat, set()

    async def note_change(self):
        if changed := await beat(self):
            acquainted.add(self)
        return changed

    monkeypatch.setattr(Roster, "beat", note_change)
    monkeypatch.setattr(roster, "_LONGEST_SILENCE", 30)
    monkeypatch.setattr(roster, "_BEATS_PER_SILENCE", 100)

    async def serve_all(number):
        for name in names:
            await give(url, name, number)
        for name in names:
            assert (await reports(url, name))[-1] == number

    async with fleet(url, report) as stays:
        async with fleet(url, report) as leaves:
            await until(lambda: len(acquainted) == 2)
            await serve_all(1)
        await serve_all(2)
    shared = set(leaves.result())
    assert 0 < len(shared) < len(names)
    twice = {name for name, result in stays.result().items() if result.activations == 2}
    assert twice == set(names) - shared


async def test_a_worker_leaves_no_board_to_one_that_does_not_accept_it(url):
    names = [f"us-{number}" for number in range(10)]
    async with (
        fleet(url, report, where="eu-*", timeout=1),
        fleet(url, report, where=lambda _: False, timeout=1),
        fleet(url, report, timeout=1),
    ):
        await asyncio.sleep(0.7)
        for name in names:
            await give(url, name, 1)
            assert await reports(url, name) == [1]


async def test_a_replaced_file_is_served_without_a_restart(url, tmp_path, watch, caplog):
    await give(url, "case", 1)
    await give(other := tmp_path / "other.db", "case", 7)
    async with fleet(url, report):
        assert await reports(url, "case") == [1]
        other.replace(url)
        assert await reports(url, "case") == [7]
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


async def test_a_store_with_only_the_required_methods_has_sleeping_boards(watch):
    inner = Store.at("memory://")
    methods = {name: staticmethod(getattr(inner, name)) for name in Store.__abstractmethods__}
    store = type("Minimal", (Store,), methods)()
    async with fleet(store, report):
        for number in (1, 2):
            await give(store, "case", number)
            assert (await reports(store, "case"))[-1] == number
            await watch.until_asleep("case")
    assert await Board.names(store) == ["case"]
