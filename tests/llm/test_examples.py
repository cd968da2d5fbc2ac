"""The examples that need a model, run as their docstrings say, against the stand-in provider."""

import asyncio
import os
import re
import shutil
import sqlite3
import threading
from contextlib import AsyncExitStack, closing
from pathlib import Path

import httpx
import pytest
from playwright.async_api import expect

from moot import Board, questions
from tests.forks import ended, start_module
from tests.llm.provider import Call, Provider
from tests.server.serving import chromium
from tests.servers import HOST, free_port, or_skip

EXAMPLES = Path(__file__).parents[2] / "examples"


class Place:
    """A folder with the examples in it, the provider, and the processes started there."""

    def __init__(self, folder, provider):
        self.folder, self.provider, self.processes = folder, provider, []
        self._env = os.environ | provider.environment | {"MOOT_MODEL": Provider.names["openai"]}

    def start(self, *words):
        self.processes.append(start_module(words, folder=self.folder, environment=self._env))
        return self.processes[-1]

    async def moot(self, *words):
        assert await ended(self.start("moot", *words)) == 0


@pytest.fixture
def place(tmp_path):
    with Provider() as provider:
        place = Place(shutil.copytree(EXAMPLES, tmp_path / "examples"), provider)
        yield place
        for process in place.processes:
            process.kill()
            process.join()


async def until(test):
    while not (found := await test()):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    return found


class Clerk:
    """Plays the model. It stalls on the first tool result that it gets, until it is let go."""

    def __init__(self):
        self.stalled, self.go_on = threading.Event(), threading.Event()

    def __call__(self, chat):
        role, text = chat.messages[-1]
        if role == "tool":
            if not self.stalled.is_set():
                self.stalled.set()
                self.go_on.wait()
            return f"Done. {text}"
        if order := re.search(r"refund (\S+)", text):
            return [Call("refund", {"order": order[1], "cents": 4000})]
        return f"You first said: {chat.texts('user')[0]}"


async def approve(store):
    (name,) = await Board.names(store)
    async with Board(store, name) as board:

        async def asked():
            return questions(await board.refresh())

        (question,) = await until(asked)
        for person in ("finance", "lead"):
            assert await asked()
            await board.answer(question.id, "yes", by=person)


def billing(place, statement):
    with closing(sqlite3.connect(place.folder / "billing.db")) as database, database:
        return database.execute(statement).fetchall()


async def opened(stack, place):
    with or_skip():
        browser = await stack.enter_async_context(chromium())
    place.start("uvicorn", "support_desk:app", "--host", HOST, "--port", port := str(free_port()))
    transport = httpx.AsyncHTTPTransport(retries=9)
    async with httpx.AsyncClient(transport=transport, trust_env=False) as client:
        await client.get(url := f"http://{HOST}:{port}")
    page = await browser.new_page()
    await page.goto(url)
    return page


@pytest.mark.timeout(400)
async def test_the_support_desk_survives_a_killed_worker_and_an_outage(place):
    expect.set_options(timeout=120_000)
    provider, store = place.provider, place.folder / "desk.db"
    provider.policy = clerk = Clerk()
    work = ("moot", "worker", "support_desk.py", "--all", "--board", "desk.db", "--timeout", "5")
    workers = [place.start(*work) for _ in range(2)]
    async with AsyncExitStack() as stack:
        stack.callback(clerk.go_on.set)
        page = await opened(stack, place)
        replies = page.locator(".Reply")

        async def say(text):
            await page.get_by_label("Message").fill(text)
            await page.get_by_role("button").click()
            await expect(page.locator(".Message").last).to_have_text(text)

        # The stream stops after its four opening events and three words, until the page shows them.
        events, shown = iter(range(10**6)), threading.Event()
        stack.callback(shown.set)
        provider.pace = lambda: next(events) == 6 and shown.wait()
        await say("<b>Hello</b>")
        await expect(page.locator("#draft")).to_have_text("You first said:")
        shown.set()
        await expect(replies).to_have_count(1)

        await say("Please refund A-7")
        await expect(page.get_by_role("status")).to_contain_text("waiting for approval")
        await approve(store)
        await asyncio.to_thread(clerk.stalled.wait)
        (busy,) = [worker for worker in workers if connected(worker, provider.port)]
        busy.kill()
        provider.stop()
        clerk.go_on.set()
        await say("Are you there?")

        async def failed_often():
            async with Board(store, (await Board.names(store))[0]) as board:
                return sum(s.endings.get("failed", 0) for s in board.diagnose().sources) > 3

        await until(failed_often)
        provider.start()
        await expect(replies).to_have_count(3)
        assert billing(place, "SELECT order_id, cents FROM refund") == [("A-7", 4000)]

        billing(place, "ALTER TABLE refund ADD COLUMN unexpected")
        await say("And refund B-2")
        await approve(store)
        await expect(replies).to_have_count(4)
        await page.reload()
        remembered = "You first said: <b>Hello</b>"
        await expect(replies).to_have_text(
            [remembered, "Done. Refunded 4000 cents.", remembered, re.compile("^Sorry")]
        )
        assert len(billing(place, "SELECT * FROM refund")) == 1
    assert len(provider.chats) == 6  # Five replies, and the request that was killed.


def connected(process, port):
    """Say whether a process has a connection open to a port. This needs Linux."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    sockets = {f"socket:[{r[9]}]" for r in rows if r[2].endswith(f":{port:04X}") and r[3] == "01"}
    return any(fd.resolve().name in sockets for fd in Path(f"/proc/{process.pid}/fd").iterdir())


def research(chat):
    """Under the new prompt, one of the notes on tides comes out differently."""
    prompt = chat.texts("user")[0]
    if "Split" in chat.system:
        topic = re.search(r'"text":"(\w+)', prompt)[1]
        return [Call("final_result", {"response": [{"question": f"{topic} {n}"} for n in "abc"]})]
    if "Answer" in chat.system:
        question = re.search(r'"question":"(.+)"', prompt)[1]
        new = "figures" in chat.system and question == "tides b"
        return [Call("final_result", {"text": f"note on {question}{' in figures' if new else ''}"})]
    return [
        Call("final_result", {"text": "; ".join(sorted(re.findall(r'note on ([^"]+)', prompt)))})
    ]


BOARD = ("--board", "research.db")


async def post_topic(place, text):
    await place.moot("post", "Topic", f'{{"text": "{text}"}}', "--team", "research.py", *BOARD)


async def live(place, name):
    async with Board(place.folder / "research.db") as board:
        view = board.view()
        return view.all(view.types()[name].cls)


async def test_research_asks_again_only_where_a_new_prompt_changes_something(place):
    place.provider.policy, chats = research, place.provider.chats
    for topic in ("tides", "winds"):
        await post_topic(place, topic)
    await place.moot("run", "research.py", *BOARD)
    assert len(chats) == 2 + 6 + 2

    script = place.folder / "research.py"
    script.write_text(script.read_text().replace("in two sentences", "with figures"))
    await place.moot("redo", "researcher", *BOARD)
    await place.moot("run", "research.py", *BOARD)
    assert [chat.system.split()[0] for chat in chats[10:]] == ["Answer"] * 6 + ["Write"]
    assert sorted(brief.data["text"] for brief in await live(place, "Brief")) == [
        "tides a; tides b in figures; tides c",
        "winds a; winds b; winds c",
    ]


async def test_research_is_cancelled_from_another_process(place):
    asked, over = threading.Event(), threading.Event()

    def stalling(chat):
        if "Answer" in chat.system:
            asked.set()
            over.wait()
        return research(chat)

    place.provider.policy = stalling
    await post_topic(place, "tides")
    running = asyncio.create_task(place.moot("run", "research.py", *BOARD))
    try:
        await asyncio.to_thread(asked.wait, 120)
        await place.moot("retract", (await live(place, "Topic"))[0].id, *BOARD)
        await running
    finally:
        over.set()
    assert (await live(place, "Note"), await live(place, "Brief")) == ([], [])
    assert not any("Write" in chat.system for chat in place.provider.chats)
