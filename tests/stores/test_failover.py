"""Standbys, poolers and addresses that move: an acknowledged commit outlasts them all."""

import asyncio
import socket

import pytest
from redis import Redis as RedisClient

from faults.proxy import Proxy
from moot import Board, Fact, StoreError, StoreUnavailable
from tests.servers import HOST, PgBouncer, Postgres, Redis, fresh, or_skip
from tests.stores.kinds import connect, impatient, opened
from tests.stores.test_connections import until_waiting

WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


class Note(Fact):
    text: str


def texts(board):
    return [entry.value.text for entry in board.view().all(Note)]


@pytest.fixture(scope="module")
def primary():
    with or_skip(), Postgres() as server:
        yield server


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("interruption", [None, "pg_cancel_backend", "pg_terminate_backend"])
async def test_a_post_is_not_acknowledged_while_the_standby_is_away(
    primary, interruption, skip_ahead
):
    async with Board(store := connect(url := fresh(primary.url))) as board:
        await board.post(Note(text="before"))
        primary.require_standby("away")
        try:
            posting = asyncio.create_task(board.post(Note(text="during")))
            await until(lambda: primary.sql(f"SELECT 1 {WAITING}"))
            if interruption:  # Either makes the commit visible, on this one disk.
                primary.sql(f"SELECT {interruption}(pid) {WAITING}")
            with impatient(store, 0.4):
                skip_ahead(5)  # The call under way times out too.
                await asyncio.wait([posting], timeout=2)
            assert not posting.done()
            assert len(primary.sql(f"SELECT 1 {WAITING}")) <= 2
            if not interruption:
                assert texts(board) == ["before"]
                async with opened(url) as other:
                    assert await other.head("default") == 1
        finally:
            primary.require_standby("")
        assert (await posting).accepted
        assert texts(board) == ["before", "during"]


@pytest.fixture
async def waiting_append(primary):
    """Give a store, its rival, and the store's second append, which waits for an absent standby."""
    url = fresh(primary.url) + "&timeout=60&options=-c client_min_messages%3Derror"
    async with opened(url) as store, opened(url) as rival:
        await store.append("b", 1, b"x")
        primary.require_standby("away")
        try:
            appending = asyncio.create_task(store.append("b", 2, b"x"))
            await until(lambda: primary.sql(f"SELECT 1 {WAITING}"))
            yield store, rival, appending
        finally:
            primary.require_standby("")


async def test_writers_that_lose_a_race_do_not_wait_for_the_standby(primary, waiting_append):
    _, rival, appending = waiting_append
    losing = asyncio.gather(rival.append("b", 2, b"y"), rival.put_summary("b", 1, "-", None, b"y"))
    await until(lambda: len(primary.sql("SELECT 1 FROM pg_locks WHERE NOT granted")) == 2)
    primary.sql(f"SELECT pg_cancel_backend(pid) {WAITING}")
    with pytest.raises(StoreUnavailable, match="did not reach the synchronous standby"):
        await appending
    assert await asyncio.wait_for(losing, 20) == [False, False]


async def test_confirming_a_doubtful_append_holds_up_no_other(primary, waiting_append):
    store, rival, appending = waiting_append
    primary.sql(f"SELECT pg_cancel_backend(pid) {WAITING}")
    await asyncio.gather(appending, return_exceptions=True)
    reading = asyncio.create_task(store.read("b", 1, 1))
    await until(lambda: primary.sql(f"SELECT 1 {WAITING}"))
    following = asyncio.create_task(rival.append("b", 3, b"y"))
    await until(lambda: len(primary.sql(f"SELECT 1 {WAITING}")) == 2)
    primary.require_standby("")
    assert (await reading, await following) == ([(2, b"x")], True)


async def test_a_url_with_several_hosts_follows_the_primary():
    with or_skip(), Postgres() as old, Postgres().follow(old) as new:
        old.require_standby()
        with socket.create_server((HOST, 0)) as silent:
            ports = silent.getsockname()[1], new.port, old.port
            hosts = ",".join(f"{HOST}:{port}" for port in ports)
            async with Board(f"postgresql://moot@{hosts}/postgres") as board:
                await board.post(Note(text="before"))
                with pytest.raises(StoreError, match="Connect to the primary"):
                    await Board(new.url).__aenter__()
                old.crash()
                new.promote()
                await board.post(Note(text="after"))
        async with Board(new.url) as board:
            assert texts(board) == ["before", "after"]


async def test_a_host_that_was_made_read_only_is_passed_over(primary):
    with or_skip(), Postgres(default_transaction_read_only="on") as old:
        async with Board(fresh(primary.url.replace("@", f"@{HOST}:{old.port},"))) as board:
            assert (await board.post(Note(text="x"))).accepted


@pytest.mark.parametrize("mode", ["transaction", "session"])
async def test_boards_are_written_and_woken_through_a_pooler(primary, mode):
    with or_skip(), PgBouncer(primary, pool_mode=mode) as pooler:
        url = fresh(pooler.url)
        for number in range(2):
            async with Board(url) as board:
                await asyncio.gather(*(board.fork(f"{number}-{n}") for n in range(3)))
                for _ in range(10):  # Enough for psycopg to prepare the statement.
                    await board.post(Note(text="x"))
        async with opened(url) as reader, opened(url) as writer:
            await reader.wait("b", 0, 1)
            waiting = await until_waiting(reader, "b", 0)
            assert sum(await asyncio.gather(*(writer.append("b", 1, b"x") for _ in range(8)))) == 1
            await asyncio.wait_for(waiting, 20)


@pytest.mark.parametrize("appendonly", ["yes", "no"])
async def test_redis_writes_follow_an_address_to_a_new_primary_that_is_safe(appendonly):
    with or_skip(), Redis(repl_diskless_sync_delay=0) as old, Redis(appendonly=appendonly) as new:
        first, second = RedisClient(HOST, old.port), RedisClient(HOST, new.port)
        second.replicaof(HOST, old.port)
        async with Proxy(old.port) as proxy, Board(proxy.reroute(old.url)) as board:
            await board.post(Note(text="before"))
            await until(lambda: second.exists("{moot}:log:default"))
            second.replicaof("NO", "ONE")
            first.replicaof(HOST, new.port)
            proxy.target = new.port
            if appendonly == "yes":
                assert (await board.post(Note(text="after"))).accepted
                assert second.xlen("{moot}:log:default") == 2
            else:
                with pytest.raises(StoreError, match="persistence is off") as refusal:
                    await board.post(Note(text="after"))
                assert not isinstance(refusal.value, StoreUnavailable)
