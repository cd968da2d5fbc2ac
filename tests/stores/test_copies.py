"""Drops, forks and imports that are interrupted, and what a copy costs to read."""

import asyncio
import os
from datetime import timedelta
from itertools import count

import pytest

from moot import Board, BoardGone, Fact, Store, StoreError
from moot._core.stores.nats import NatsStore
from tests.servers import fresh
from tests.stores.kinds import opened


class Note(Fact):
    text: str


class Killed(BaseException):
    """Nothing more of the process reaches the server."""


async def test_a_page_of_a_copied_log_is_read_without_the_rest(store_url):
    async with Board() as board:
        for _ in range(300):
            await board.post(Note(text=os.urandom(1000).hex()))
        history = await board.log(limit=300)
        await board.fork("copy", url=store_url)
    async with Board(store := Store.at(store_url), "copy") as copy:
        assert await copy.log(limit=300) == history
        fetched, get = [], store.get
        store.get = lambda *key: fetched.append(key) or get(*key)
        for after in (0, 14, 150, 298):
            fetched.clear()
            assert await copy.log(after, 5) == history[after : after + 5]
            assert 1 <= len(fetched) <= 2


async def test_a_dropped_board_is_told_from_one_that_has_its_name_now(store_url):
    async with Board(store_url) as old:
        await old.post(Note(text="old"))
        await Board.drop(store_url, "default")
        async with Board(store_url) as new:
            await new.post(Note(text="new"))
        with pytest.raises(BoardGone):
            await old.post(Note(text="late"))
        with pytest.raises(BoardGone):
            await old.refresh()
    async with old:
        assert old.view().latest(Note).value.text == "new"


@pytest.mark.parametrize("job", ["drop", "create"])
async def test_nats_clears_up_after_a_job_that_was_killed_at_any_step(nats_url, job, monkeypatch):
    if job == "create":
        monkeypatch.setattr("moot._core.stores.nats._ABANDONED_AFTER", timedelta(seconds=0))
    values = {"chunk/a": b"1", "chunk/b": b"2"}
    for steps in count():
        async with opened(url := fresh(nats_url)) as store:
            if job == "drop":
                await store.create("b", b"x", values)
            calls = count()

            async def dying(action, seconds=0, calls=calls, steps=steps):
                if next(calls) >= steps:
                    raise Killed
                return await NatsStore._call_once(store, action, seconds)

            store._call_once = dying
            try:
                await (store.drop("b") if job == "drop" else store.create("b", b"x", values))
                break
            except Killed:
                pass
        async with opened(url) as store:
            found = [await store.get("b", key) for key in values]
            assert found == ([b"1", b"2"] if await store.head("b") else [None, None])
    assert steps >= 4


async def test_a_copy_that_is_cut_off_leaves_no_values(remote_url, proxy):
    values = {f"chunk/{n}": os.urandom(200_000) for n in range(20)}
    async with opened(proxy.reroute(remote_url)) as store:
        creating = asyncio.create_task(store.create("b", b"x", values))
        await asyncio.sleep(0.01)
        proxy.cut()
        outcome = await asyncio.gather(creating, return_exceptions=True)
        assert outcome == [True] or isinstance(outcome[0], StoreError)
    async with opened(remote_url) as store:
        found = [await store.get("b", key) for key in values]
        assert not any(found) or await store.head("b") == 1
