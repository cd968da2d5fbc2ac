"""What sources are doing, what they emit, and how they have failed."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from playwright.async_api import expect

from moot import Evidence, Hypothesis, Turn, on
from tests.dashboard.browsing import click, confirm, found, visit
from tests.server.serving import MOOT

SLOW_TEAM = """
import asyncio
from moot import Evidence, Hypothesis, on

@on(Evidence)
async def thinker(_: Evidence) -> Hypothesis:
    await asyncio.Event().wait()
"""


@asynccontextmanager
async def running(work):
    task = asyncio.ensure_future(work)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def test_slow_work_is_working_until_its_worker_is_killed(
    serving, page, main, board, tmp_path
):
    (tmp_path / "slow.py").write_text(SLOW_TEAM)
    await found(board, "one")
    await visit(page, "default/sources")
    command = [*MOOT, "worker", "slow:thinker", "--board", serving.board, "--quiet"]
    worker = await asyncio.create_subprocess_exec(*command, cwd=tmp_path)
    state = main.get_by_role("row", name="thinker").locator(".pill")
    try:
        await expect(state).to_have_text("Working")
        await expect(main).not_to_contain_text("no output")
    finally:
        worker.kill()
        await worker.wait()
    await expect(state).to_have_text("Interrupted")

    @on(Evidence, name="thinker")
    async def successor(_: Evidence) -> Hypothesis:
        await asyncio.Event().wait()

    async with running(board.work(successor)):
        await expect(state).to_have_text("Working")


async def test_a_source_that_waits_to_try_again_is_not_working(page, main, board):
    class Busy(Exception):
        retry_after = 60

    @on(Evidence)
    async def caller(_: Evidence) -> None:
        raise Busy

    await found(board, "one")
    await visit(page, "default/sources")
    async with running(board.work(caller)):
        await expect(main.get_by_role("row", name="caller")).to_contain_text("Retrying")


async def test_each_distinct_failure_has_its_whole_traceback(page, main, board):
    message = "2 bad fields\n  amount\nSee the manual"

    @on(Evidence, attempts=1)
    def parser(sign: Evidence) -> None:
        raise OSError if sign.summary == "c" else ValueError(message)

    await found(board, "a", "b", "c")
    await board.run(parser)
    await visit(page, "default/sources/parser")
    failures = main.locator(".failure")
    await expect(failures).to_have_count(2)
    twice = failures.filter(has_text="2 times")
    assert await twice.locator(".quoted").inner_text() == f"ValueError: {message}"
    await expect(twice.locator("pre")).to_contain_text("in parser")
    await click(page, "Retry")
    await confirm(page, "Retry")
    await expect(main.get_by_role("button", name="Retry")).to_have_count(0)
    await visit(page, "default/history")
    await expect(main.locator(".row .pill")).to_have_text(["Parked"] * 3)


@pytest.mark.parametrize("how", ["run", "work"])
async def test_a_reply_shows_as_it_arrives_and_goes_when_it_is_committed(page, main, board, how):
    cues, stream = asyncio.Queue(), main.locator(".stream")

    @on(Evidence)
    async def writer(_: Evidence, turn: Turn) -> None:
        while (piece := await cues.get()) != "end":
            if piece == "fail":
                raise TimeoutError
            turn.emit(piece)

    async def shows(pieces, text):
        for piece in pieces:
            cues.put_nowait(piece)
        await expect(stream).to_have_text(text)
        assert await stream.inner_text() == text

    await found(board, "one")
    await visit(page, "default/overview")
    async with running(getattr(board, how)(writer)):
        while not await stream.count():  # Until the worker has seen that someone watches.
            cues.put_nowait(".")
            await asyncio.sleep(0.2)
        await shows([None, "Wr", "ong", " <b>start</b>"], "Wrong <b>start</b>")
        await shows(["fail", "Your", " refund"], "Your refund")
        await expect(main.locator(".emitted")).to_contain_text("Attempt 2")
        await visit(page, "default/sources/writer")
        await shows([" is sent."], "Your refund is sent.")
        await shows([None, "read 10 rows", "read 20 rows"], "read 10 rows\nread 20 rows")
        cues.put_nowait("end")
        await expect(stream).to_have_count(0)
