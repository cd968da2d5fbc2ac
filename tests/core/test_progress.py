"""What a source emits reaches watchers in other processes, and never the log."""

import asyncio

import pytest

from moot import Board, Fact, StoreUnavailable, on
from moot._core.stores.memory import MemoryStore
from moot.types import Progress


class Ask(Fact):
    text: str


class Said(Fact):
    text: str


def talker(name="talker", pause=0.0):
    @on(Ask, name=name)
    async def talk(ask: Ask, turn) -> Said:
        for word in ask.text.split():
            turn.emit(word)
            await asyncio.sleep(pause)
        return Said(text="done")

    return talk


async def watching(board):
    """Start a feed, and wait until other processes can tell."""
    feed, store = board.watch(), board._session.replica.log.store
    while not await store.get(board.name, "progress/watched"):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return feed


async def until_said(feed):
    seen = []
    while True:
        if isinstance(event := await anext(feed), Progress):
            seen.append(event)
        elif event.entry.type == "Said":
            return seen


@pytest.mark.parametrize("pause", [0, 0.005])
async def test_it_arrives_whole_in_order_and_before_the_commit(store_url, pause, tmp_path):
    words = [f"word{n}" for n in range(60)]
    async with Board(store_url) as web, Board(store_url) as worker:
        ask = await web.post(Ask(text=" ".join(words)))
        following = asyncio.create_task(until_said(await watching(web)))
        await worker.refresh()
        await worker.run(talker(pause=pause))
        seen = await following
        await worker.export(tmp_path / "log")
    assert [one.value for one in seen] == words
    assert {(one.source, one.trigger, one.attempt) for one in seen} == {("talker", ask.id, 1)}
    assert (tmp_path / "log").read_text().count("word59") == 1


async def test_two_senders_at_once_and_a_watcher_that_also_sends(store_url):
    async with Board(store_url) as web, Board(store_url) as one, Board(store_url) as other:
        feed = await watching(web)
        await web.post(Ask(text=" ".join(map(str, range(30)))))
        senders = {"a": web, "b": one, "c": other}
        await asyncio.gather(one.refresh(), other.refresh())
        await asyncio.gather(*(board.run(talker(name, 0.01)) for name, board in senders.items()))
        seen = {name: [] for name in senders}
        async for event in feed:
            if isinstance(event, Progress):
                seen[event.source].append(int(event.value))
                if sum(map(len, seen.values())) == 90:
                    break
    assert seen == {name: list(range(30)) for name in senders}


async def test_it_arrives_while_the_source_is_still_at_work(store_url):
    heard = asyncio.Event()

    @on(Ask)
    async def wait(ask: Ask, turn) -> Said:
        for value in ({"step": 1}, Said(text="a fact"), object, "\ud800", "x" * 10**6):
            turn.emit(value)
        await heard.wait()
        return Said(text="done")

    async with Board(store_url) as web, Board(store_url) as worker:
        await worker.post(Ask(text="hi"))
        running = asyncio.create_task(worker.run(wait))
        feed, values = web.watch(), []
        while len(values) < 5:
            if isinstance(event := await anext(feed), Progress):
                values.append(event.value)
        heard.set()
        await running
    assert values[:4] == [{"step": 1}, {"text": "a fact"}, "<class 'object'>", "'\\ud800'"]
    assert "too large" in values[4]


class Counting(MemoryStore):
    def __init__(self, broken=False):
        super().__init__()
        self.broken, self.held = broken, {}

    async def put(self, board, key, value):
        if key.startswith("progress/"):
            if self.broken:
                raise StoreUnavailable("full")
            self.held[key] = value
        await super().put(board, key, value)


async def test_nothing_is_stored_unless_another_process_watches():
    store = Counting()
    async with Board(store) as board:
        feed = await watching(board)
        await board.post(Ask(text="a b"))
        await board.run(talker())
        assert len(await until_said(feed)) == 2
    assert list(store.held) == ["progress/watched"]


async def test_it_is_deleted_soon_after_and_an_idle_watcher_holds_nothing_up(clock):
    store = Counting()
    async with Board(store) as web, Board(store) as worker:
        _never_read = await watching(web)
        await worker.post(Ask(text="word " * 3000))
        assert (await worker.run(talker())).finished
        assert len(store.held) == 3
        while [key for key, value in store.held.items() if value] != ["progress/watched"]:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_a_store_that_refuses_it_costs_only_the_progress():
    store = Counting()
    async with Board(store) as web, Board(store) as worker:
        feed = await watching(web)
        store.broken = True
        await worker.post(Ask(text="a b"))
        assert (await worker.run(talker())).finished
        assert await until_said(feed) == []
