"""The network stores when connections are many, slow or broken."""

import asyncio

import pytest

from moot import StoreError, StoreUnavailable
from moot._core.stores.port import MAX_RECORD_BYTES
from moot._core.stores.remote import MAX_CALLS
from tests.servers import fresh
from tests.stores.kinds import impatient, opened


async def until_waiting(store, board, after):
    """Start a wait, once it is one that only a wake-up from the server can end."""
    while True:
        waiting = asyncio.create_task(store.wait(board, after, 3600))
        if not (await asyncio.wait([waiting], timeout=0.15))[0]:
            return waiting
        waiting.exception()


async def test_a_wake_up_is_pushed_and_is_for_one_board(remote_url):
    async with opened(remote_url) as reader, opened(remote_url) as writer:
        await reader.wait("a board", 0, 3600)  # The first wait ends once the store has subscribed.
        waiting = await until_waiting(reader, "a board", 0)
        reader.head = None  # Polling would now fail.
        await writer.append("another", 1, b"x")
        assert not (await asyncio.wait([waiting], timeout=0.05))[0]
        await writer.append("a board", 1, b"x")
        await asyncio.wait_for(waiting, 20)


async def test_an_append_missed_while_disconnected_still_wakes(remote_url, proxy):
    async with opened(proxy.reroute(remote_url)) as reader, opened(remote_url) as writer:
        waiting = await until_waiting(reader, "b", 0)
        proxy.flowing.clear()
        await writer.append("b", 1, b"x")
        proxy.cut()
        proxy.flowing.set()
        await asyncio.wait_for(waiting, 20)
        waiting = await until_waiting(reader, "b", 1)
        await writer.append("b", 2, b"x")
        await asyncio.wait_for(waiting, 20)


async def test_a_dropped_board_does_not_wake_its_reader_for_ever(remote_url):
    async with opened(remote_url) as store, asyncio.timeout(20):
        await store.append("b", 1, b"x")
        await store.wait("b", 0, 1)
        await store.drop("b")
        waiting = await until_waiting(store, "b", 0)
        await store.append("b", 1, b"y")
        await waiting


async def test_a_lost_reply_is_unknown_and_never_reported_as_a_loss(remote_url, proxy):
    async with opened(proxy.reroute(remote_url)) as store:
        await store.append("b", 1, b"first")
        proxy.loss = 1
        with pytest.raises(StoreUnavailable):
            await store.append("b", 2, b"second")
        proxy.loss = 0
        assert await store.read("b", 1, 10) == [(2, b"second")]


async def test_reads_survive_connections_that_died_while_idle(remote_url, proxy):
    async with opened(proxy.reroute(remote_url)) as store:
        await asyncio.gather(*(store.append(f"b{n}", 1, b"x") for n in range(4)))
        proxy.cut()
        assert await store.read("b0", 0, 10) == [(1, b"x")]


async def test_a_silent_server_fails_every_queued_call_and_then_recovers(remote_url, proxy):
    async with opened(proxy.reroute(remote_url)) as store:
        await store.append("b", 1, b"x")
        proxy.flowing.clear()
        with impatient(store, 0.5):
            async with asyncio.timeout(30):  # One timeout after another would take a minute.
                calls = (store.head("b") for _ in range(1000))
                results = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(result) for result in results} == {StoreUnavailable}
        assert "no answer in 0.5 s" in str(results[0])
        proxy.flowing.set()
        assert await store.head("b") == 1


async def test_many_boards_share_few_connections_and_closing_frees_them(remote_url, proxy):
    names = sorted(f"case-{n}" for n in range(60))
    async with opened(proxy.reroute(remote_url)) as store:
        waits = [asyncio.create_task(store.wait(name, 0, 3600)) for name in names]
        assert all(await asyncio.gather(*(store.append(name, 1, b"x") for name in names)))
        await asyncio.gather(*waits)
        assert await store.boards() == names
    assert proxy.peak <= MAX_CALLS + 1
    async with asyncio.timeout(20):
        while proxy.connections:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    with pytest.raises(StoreError, match="not open"):
        await store.head("b")


async def test_a_read_of_large_records_is_bounded(remote_url):
    async with opened(remote_url) as store:
        for position in range(1, 35):
            await store.append("b", position, bytes(MAX_RECORD_BYTES))
        assert 0 < len(await store.read("b", 0, 1000)) < 34
        await store.drop("b")


async def test_namespaces_are_separate_stores(remote_url):
    async with opened(remote_url) as ours, opened(fresh(remote_url.partition("?")[0])) as theirs:
        await ours.append("b", 1, b"x")
        await ours.put("b", "key", b"x")
        assert (await theirs.boards(), await theirs.get("b", "key")) == ([], None)
        await theirs.drop("b")
        assert await ours.head("b") == 1


async def test_processes_that_start_together_all_prepare_the_store(remote_url):
    async def first_append():
        async with opened(remote_url) as store:
            return await store.append("b", 1, b"x")

    assert sum(await asyncio.gather(*(first_append() for _ in range(6)))) == 1
