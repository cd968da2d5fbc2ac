"""Agents, locks, tasks and pauses."""

import asyncio
from contextlib import AsyncExitStack
from datetime import datetime

from playwright.async_api import expect

from moot.coordination import Agent, Operator, Task, locks, paused
from moot.types import Presence
from tests.dashboard.browsing import click, confirm, drawn, found, visit


async def test_reopening_a_task_asks_first(page, main, board, dialog):
    async with Agent(board, "ada") as ada:
        await ada.plan(Task(id="sum"))
        await ada.claim()
        await ada.finish("sum", {"total": 4711})
    await visit(page, "default/tasks/sum")
    await click(page, "Reopen")
    await expect(dialog).to_contain_text("4711")
    await confirm(page, "Go back")
    await board.refresh()
    assert Operator(board).tasks()["sum"].result == {"total": 4711}
    await click(page, "Reopen")
    await confirm(page, "Reopen")
    await expect(main.locator(".node .pill")).to_have_text("Ready")


async def test_a_pause_shows_without_tasks_and_can_be_lifted(page, main, board, dialog):
    async with Agent(board, "ada"):
        await visit(page, "default/agents")
        await click(page, "Pause")
        await dialog.get_by_label("Reason").fill("a migration")
        await confirm(page, "Pause")
        await expect(dialog).to_have_count(0)
        for view in ("agents", "tasks", "overview"):
            await visit(page, f"default/{view}")
            await expect(main.locator(".banner")).to_contain_text("Paused by hana. a migration")
        await click(page, "Resume")
        await confirm(page, "Resume")
        await expect(main.locator(".banner")).to_have_count(0)
        assert paused(await board.refresh()) is None


async def test_every_lock_and_waiter_is_seen_and_can_be_broken(page, main, board):
    async with AsyncExitStack() as stack:
        crew = [await stack.enter_async_context(Agent(board, f"agent-{n:02}")) for n in range(30)]
        for number in range(107):
            await crew[number % 10].lock("file", f"f{number}.py")
        await crew[29].plan(Task(id="edit"))
        await crew[29].claim()
        waiting = asyncio.ensure_future(crew[29].lock("file", "f105.py", wait=120))

        await visit(page, "default/tasks/edit")
        await expect(main.locator(".node")).to_contain_text("Waits for a lock")
        await expect(main).to_contain_text("Waits for file f105.py, held by agent-05")
        await visit(page, "default/agents")
        contested = main.get_by_role("row", name="f105.py")
        await expect(contested).to_contain_text("agent-29")
        await contested.get_by_role("button", name="Break").click()
        await confirm(page, "Break")
        await waiting
        await expect(contested).to_have_count(0)

        seen, onward = set(), main.locator(".card .pager").get_by_role("link", name="Next")
        while True:
            seen.update(await main.locator("td code").all_inner_texts())
            if not await onward.count():
                break
            await onward.click()
            await drawn(page)
        assert len(seen) == 107
        await main.get_by_role("row", name="f106.py").get_by_role("button").click()
        await confirm(page, "Break")
        await expect(main).to_contain_text("106 locks")
        assert "f106.py" not in [lock.resource_id for lock in locks(await board.refresh())]


async def test_selecting_a_task_keeps_the_graphs_scroll(page, main, board):
    await Operator(board).plan(*(Task(id=f"t{n}", depends_on=[f"t{n - 1}"][:n]) for n in range(20)))
    await visit(page, "default/tasks")
    await main.get_by_role("link", name="t19").click()
    await expect(main.locator(".node.root")).to_be_in_viewport()
    await expect(main).to_contain_text("Depends on")
    assert await main.locator(".graph").evaluate("e => e.scrollLeft") > 1000


async def test_a_dead_agent_has_a_time_of_death(page, main, board):
    async with Agent(board, "ada"):
        (presence,) = board.view().all(Presence)
        await board.retract(presence.id, "no heartbeat")
        (death,) = await board.log(board.view().position - 1)
        await found(board, "later")
        await visit(page, "default/agents")
        await expect(main.locator(".agent .pill")).to_have_text("Dead")
        shown = main.locator(".agent p", has_text="Declared dead").locator("time")
        assert datetime.fromisoformat(await shown.get_attribute("datetime")) == death.at
