"""The home page, and staying live on every store."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from moot import Answer, Board, Evidence, Question, Turn, on, outcome
from tests.dashboard.browsing import argue, click, confirm, drawn, found, sign_in, visit
from tests.servers import fresh


@on(Evidence)
def costly(_: Evidence, turn: Turn) -> None:
    turn.spend(tokens=12, usd=0.000036)


@on(Evidence)
def broken(_: Evidence) -> None:
    raise PermissionError("no")


async def test_home_shows_what_waits_fails_and_costs_on_every_board(serving, page, main):
    for number in range(30):
        async with Board(serving.board, f"acme/case-{number:02}") as board:
            await found(board, "seen")
            await board.run({1: costly, 28: broken}.get(number, costly))
            if number in (7, 27):
                await board.post_many(Question(text=f"Pay {number}.{n}?") for n in range(6))
            if number == 29:
                await argue(board, fault=1, attack=1)
    await sign_in(page, serving)
    await expect(page.locator("h1")).to_have_text("Home")
    await expect(main.locator(".figure-card b")).to_have_text(["13", "1", re.compile(r"\d")])
    await expect(main).not_to_contain_text("default")
    await expect(main.locator("tbody tr")).to_have_count(25)
    await expect(main.get_by_role("row", name="case-01")).to_contain_text("$0.000036")
    await expect(main.get_by_role("row", name="case-07")).to_contain_text("6 questions")

    inbox, names = main.locator(".inbox"), main.locator("td.name")
    await expect(inbox.locator(".row")).to_have_count(10)
    await inbox.get_by_role("link", name="Next").click()
    await inbox.get_by_role("link", name="Which verdict").click()
    await click(page, "Decide for attack")
    await confirm(page, "Decide")
    await expect(inbox.locator(".row")).to_have_count(2)
    async with Board(serving.board, "acme/case-29") as board:
        assert outcome(board.view(), "cause").verdict == "attack"

    await main.get_by_role("link", name="Failing").first.click()
    await expect(names).to_have_text(["acme/case-28"])
    await expect(main.locator("tbody")).to_contain_text("1 parked")
    await main.get_by_role("link", name="All", exact=True).click()
    await page.get_by_role("searchbox").fill("CASE-27")
    await expect(names).to_have_text(["acme/case-27"])
    await expect(inbox.locator(".row")).to_have_count(6)
    await names.get_by_role("link").click()
    await expect(page.locator(".badge")).to_have_text("6")


async def test_a_question_is_answered_from_the_inbox_by_keyboard_alone(page, main, board, dialog):
    await board.post(Question(text="Refund 400?\nThe parcel was lost.", options=["yes", "no"]))

    async def tab_to(text):
        for _ in range(30):
            await page.keyboard.press("Tab")
            if await page.evaluate("t => document.activeElement.innerText.includes(t)", text):
                return await page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reached {text}")

    await expect(main).to_contain_text("Refund 400?")
    await tab_to("Refund 400?")
    assert await main.locator(".question h2").inner_text() == "Refund 400?\nThe parcel was lost."
    await tab_to("No")
    await expect(dialog).to_contain_text("Your answer: no")
    await page.keyboard.press("Enter")
    await expect(main).to_contain_text("Nothing awaits a human on any board")
    answer = (await board.refresh()).latest(Answer).value
    assert (answer.choice, answer.by) == ("no", "hana")


async def test_the_empty_pages_command_fills_this_board(serving, page, main, tmp_path):
    await expect(main).to_contain_text("No boards yet")
    await expect(main.locator(".command")).to_contain_text(serving.board)
    await visit(page, "default")
    command = await main.locator(".command").inner_text()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": elsewhere, "env": os.environ | {"PATH": path}, "capture_output": True}
    await asyncio.to_thread(subprocess.run, ["sh", "-c", command], check=True, **options)
    await expect(main.locator(".side h3")).to_have_count(2)
    assert not list(elsewhere.iterdir())
    await sign_in(page, serving)
    await expect(page.locator("h1")).to_have_text("Overview")

    async with Board(serving.board, "it's $HOME") as board:
        await found(board, "seen")
    await visit(page, "it's%20%24HOME/agents")
    await expect(main.locator(".command")).to_contain_text("--name='it'\\''s $HOME'")


async def test_a_token_is_shown_only_its_boards(serving, page, main, board):
    await board.post(Question(text="Secret?"))
    await sign_in(page, serving, "nemo")
    await expect(main).to_contain_text("No boards yet")
    await expect(main).not_to_contain_text(serving.board)


class TestEveryStore:
    @pytest.fixture(params=["sqlite", "postgres", "redis", "nats"])
    def store(self, request):
        kind = request.param
        return None if kind == "sqlite" else fresh(request.getfixturevalue(f"{kind}_url"))

    async def test_live_updates_a_restart_and_a_dropped_board(self, serving, page, main):
        labels, state = main.locator(".row .label"), page.locator(".state")

        async def restart(meanwhile):
            serving.stop(crash=True)
            await expect(state).to_have_text("Reconnecting")
            await meanwhile
            serving.start()
            await expect(state).to_have_text("Live")

        async with Board(serving.board, "a/b") as board:
            await board.post(Question(text="first"))
            await expect(labels).to_have_text(["first"])
            await restart(board.post(Question(text="second")))
            await expect(labels).to_have_text(["first", "second"])
            await visit(page, "a%2Fb/entries")
            await found(board, "third")
            await expect(labels).to_have_text(["third", "second", "first"])
            await restart(found(board, "fourth"))
            await expect(labels.first).to_have_text("fourth")

        await Board.drop(serving.board, "a/b")
        await expect(main).to_contain_text("There is no such board")
        async with Board(serving.board, "a/b") as board:
            await board.post(Question(text="anew"))
        await expect(labels).to_have_text(["anew"])
        await expect(state).to_have_text("Live")
        await page.get_by_role("link", name="All boards").click()
        await drawn(page)
        await expect(main.locator("td.name")).to_have_text(["a/b"])
        await Board.drop(serving.board, "a/b")
        await expect(main).to_contain_text("No boards yet")
