"""Queries, the slider and the replay say which moment they show."""

import asyncio
import re

from playwright.async_api import expect

from moot import Board, Evidence, Question, Turn, on
from tests.dashboard.browsing import click, found, visit


async def test_an_example_query_runs_afresh_and_gives_its_position(page, main, board):
    await found(board, "one")
    await visit(page, "default/query")
    await click(page, "Who wrote what")
    await expect(main.locator("tbody td").last).to_have_text("1")
    await expect(main).to_contain_text("As of commit 1")
    await expect(page.locator(".state")).not_to_have_text("Live")
    await found(board, "two")
    await expect(main).to_contain_text("The board has moved on")
    await click(page, "Who wrote what")
    await expect(main.locator("tbody td").last).to_have_text("2")
    await expect(main).to_contain_text("As of commit 2")

    await page.keyboard.press("2")
    await found(board, "three")
    await expect(main.locator(".row")).to_have_count(3)
    await page.go_back()
    await expect(main.locator("tbody td").last).to_have_text("3")


async def test_a_slow_request_does_not_hold_up_navigation(page, main, board):
    await found(board, "one")
    held = asyncio.Queue()
    await page.route(re.compile("/(sparql|timeline)"), held.put_nowait)
    await visit(page, "default/query")
    await click(page, "Run")
    await expect(main).to_contain_text("Running…")
    await held.get()
    await page.get_by_role("link", name="Timeline").click()
    await held.get()
    await page.get_by_role("link", name="Entries").click()
    await expect(main.locator(".row .label")).to_have_text(["one"])


async def test_a_replay_stops_when_the_user_goes_elsewhere(serving, page, main, board):
    for number in range(60):
        await found(board, f"sign {number}")
    async with Board(serving.board, "small") as small:
        await found(small, "only")
    replay = page.get_by_role("button", name="Replay the history")
    await visit(page, "default/entries")
    for leave, end in (
        (page.get_by_role("link", name="Back to now").click, "#/default/entries"),
        (lambda: visit(page, "small/entries"), "#/small/entries"),
    ):
        await replay.click()
        await expect(page.locator(".state")).to_have_text("Looking back")
        await leave()
        await expect(replay).to_be_visible()
        assert page.url.endswith(end)
    await expect(main.locator(".row .label")).to_have_text(["only"])


async def test_totals_are_those_of_the_commit_shown(page, main, board):
    @on(Evidence)
    def costly(_: Evidence, turn: Turn) -> None:
        turn.spend(tokens=12, usd=0.000036)

    positions = [0]
    for summary in ("one", "two"):
        await found(board, summary)
        await board.run(costly)
        positions.append(board.view().position)
    for count, (at, cost) in enumerate(
        zip(positions, ["0.00", "0.000036", "0.000072"], strict=True)
    ):
        await visit(page, f"default/overview?at={at}")
        totals = [str(count), "0", str(count), f"${cost}"]
        await expect(main.locator(".figure-card b")).to_have_text(totals)


async def test_a_phone_keeps_the_times_and_the_badge(page, main, board):
    await board.post(Question(text="Go on?"))
    await page.set_viewport_size({"width": 390, "height": 800})
    await visit(page, "default/history")
    for part in (page.locator(".badge"), main.locator("time").first, page.locator(".who b")):
        await expect(part).to_be_in_viewport(ratio=1)
    assert await main.evaluate("e => e.scrollWidth <= e.clientWidth")
