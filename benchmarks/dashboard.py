"""Time each view of the dashboard, in Chromium, on a board of 1,000 entries and one of 100,000.

Run it as `python -m benchmarks.dashboard`. With `home`, it times the home page instead, on stores
of 100 and 10,000 boards in SQLite and in PostgreSQL.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.async_api import Page

from benchmarks.sleeping import Target, target
from moot import Board, Conclusion, Evidence, Limits, Question, TimelineEvent, on
from moot.coordination import Operator, Task
from tests.server.serving import Serving, chromium, token

SIZES = (1_000, 100_000)
BOARDS = (100, 10_000)
REPEATS = 9
VIEWS = "overview entries verdicts questions timeline sources agents tasks history query"
START = datetime(2030, 1, 1, tzinfo=UTC)


@on(Evidence, where=lambda found: found.kind == "alert")
async def place(found: Evidence) -> TimelineEvent:
    return TimelineEvent(at=found.at, stage="seen", description=found.summary)


async def fill(url: str, size: int) -> str:
    """A tenth are timeline events and a hundredth tasks. Gives the id of a conclusion."""
    async with Board(url, f"of-{size}") as board:
        ids = []
        for first in range(0, size * 89 // 100, 89):
            found = (
                Evidence(
                    kind="alert" if n - first < 10 else "log",
                    summary=f"host-{n % 97} logged event {n}",
                    at=START + timedelta(seconds=n),
                )
                for n in range(first, first + 89)
            )
            ids += [receipt.id for receipt in await board.post_many(found)]
        await board.run(place, limits=Limits(activations=None))
        tasks = (Task(id=f"t{n}", depends_on=[f"t{n // 2}"][:n]) for n in range(size // 100))
        await Operator(board).plan(*tasks)
        await board.post(Question(text="Close the case?", options=["yes", "no"]))
        for verdict, supports in {"fault": ids[:4], "attack": ids[-3:]}.items():
            fact = Conclusion(about="cause", verdict=verdict, rationale="seen", supports=supports)
            last = await board.post(fact, author=verdict)
        assert last.id
        return last.id


async def opening(page: Page, url: str) -> float:
    """Give the milliseconds from a new page's first request until the view is drawn."""
    await page.goto("about:blank")
    began = time.perf_counter()
    await page.goto(url)
    await page.wait_for_function("() => document.querySelector('#app').dataset.drawn")
    took = (time.perf_counter() - began) * 1000
    assert "cannot be shown" not in await page.inner_text("main"), url
    return took


async def main(folder: Path) -> None:
    serving = Serving(folder)
    conclusions = {size: await fill(serving.board, size) for size in SIZES}
    views = {view: dict.fromkeys(SIZES, view) for view in VIEWS.split()}
    views["grounds"] = {size: f"entries/{id}" for size, id in conclusions.items()}
    views["search"] = dict.fromkeys(SIZES, "entries?q=event+777")
    print("| View | 1,000 entries | 100,000 | Ratio | 100,000, first time |\n|---|--:|--:|--:|--:|")
    with serving:
        async with chromium() as browser:
            page = await browser.new_page()
            await page.goto(f"{serving.url}/#token={token('hana')}")
            await page.wait_for_selector(".view")
            for name, addresses in views.items():
                urls = [f"{serving.url}/#/of-{size}/{addresses[size]}" for size in SIZES]
                pairs = [[await opening(page, url) for url in urls] for _ in range(REPEATS)]
                small, large = map(statistics.median, zip(*pairs, strict=True))
                figures = f"{small:.0f} ms | {large:.0f} ms | {large / small:.2f}"
                print(f"| {name} | {figures} | {pairs[0][1]:.0f} ms |", flush=True)


@on(Evidence, attempts=1)
async def broken(_: Evidence) -> None:
    raise ValueError("This source always fails.")


async def fill_store(store: Target, count: int) -> None:
    """Of the boards that sort near the end, three wait for an answer and one has failed."""
    await store.fill(count)
    for number in (96, 97, 98, 99):
        async with Board(store.url, f"case-{number}") as board:
            if number == 99:
                await board.post(Evidence(kind="log", summary="seen", at=START))
                await board.run(broken)
            else:
                await board.post(Question(text="Close the case?", options=["yes", "no"]))


async def opening_home(page: Page, url: str) -> tuple[float, float]:
    """Give the milliseconds for the whole page, and for the slowest of its listings."""
    took = await opening(page, url)
    requests = await page.evaluate("performance.getEntriesByType('resource').map(e => e.toJSON())")
    listings = (one for one in requests if "limit=" in one["name"])
    return took, max(one["responseEnd"] - one["requestStart"] for one in listings)


async def home(folder: Path) -> None:
    print("| Store | Part | 100 boards | 10,000 | Ratio |\n|---|---|--:|--:|--:|")
    for kind in ("sqlite", "postgres"):
        with ExitStack() as stack:
            urls = []
            for count in BOARDS:
                store = stack.enter_context(target(kind))
                await fill_store(store, count)
                urls.append(stack.enter_context(Serving(folder, store.url)).url)
            async with chromium() as browser:
                page = await browser.new_page()
                for url in urls:
                    await page.goto(f"{url}/#token={token('hana')}")
                    await page.locator(".inbox .row").nth(2).wait_for()
                pairs = [[await opening_home(page, url) for url in urls] for _ in range(REPEATS)]
        for index, part in enumerate(("the page", "its slowest listing")):
            small, large = (statistics.median(pair[n][index] for pair in pairs) for n in (0, 1))
            figures = f"{small:.0f} ms | {large:.0f} ms | {large / small:.2f}"
            print(f"| {kind} | {part} | {figures} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run((home if sys.argv[1:] == ["home"] else main)(Path(name)))
