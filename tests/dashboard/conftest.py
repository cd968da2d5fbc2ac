from contextlib import AsyncExitStack

import pytest
from playwright.async_api import expect

from moot import Board
from tests.dashboard.browsing import sign_in
from tests.server.serving import Serving, chromium
from tests.servers import or_skip

expect.set_options(timeout=60_000)


@pytest.fixture
def store():
    """The store's URL. Without one, the server makes a SQLite file."""
    return ""


@pytest.fixture
def serving(tmp_path, store):
    with Serving(tmp_path, store) as server:
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
async def board(serving):
    async with Board(serving.board) as opened:
        yield opened


@pytest.fixture
async def page(serving):
    """A signed-in tab. A script error, a breach of the policy or a foreign request fails."""
    async with AsyncExitStack() as stack:
        with or_skip():
            browser = await stack.enter_async_context(chromium())
        tabs, troubles = await browser.new_context(reduced_motion="reduce"), []
        tabs.set_default_timeout(60_000)
        tabs.on("weberror", lambda e: troubles.append(e.error))
        tabs.on("dialog", troubles.append)
        tabs.on("console", lambda m: "Failed to load" in m.text or troubles.append(m.text))
        tabs.on("request", lambda r: r.url.startswith(serving.url) or troubles.append(r.url))
        page = await tabs.new_page()
        await sign_in(page, serving)
        yield page
        assert troubles == []


@pytest.fixture
def main(page):
    return page.locator("main")


@pytest.fixture
def dialog(page):
    return page.get_by_role("dialog")
