"""Servers that are set up to lose data, or to allow little."""

import asyncio
import uuid

import nats
import psycopg
import pytest
from nats.aio.client import ServerVersion
from redis.asyncio import Redis as RedisClient

from faults.campaign import until_ready
from moot import StoreError, StoreUnavailable
from moot._core.stores.nats_link import Link, Refusal
from tests.servers import HOST, Nats, Postgres, Redis, free_port, fresh, nats_cluster, or_skip
from tests.stores.kinds import opened


async def test_safe_settings_draw_no_warning(remote_url, caplog):
    async with opened(remote_url):
        assert not caplog.records


@pytest.mark.parametrize(
    ("server", "advice"),
    [
        (lambda: Postgres(fsync="off"), "fsync is off"),
        (lambda: Postgres(full_page_writes="off"), "full_page_writes is off"),
        (lambda: Redis(appendonly="no"), "Set appendonly yes"),
        (lambda: Redis(appendfsync="everysec"), "appendfsync is everysec"),
        (lambda: Redis(no_appendfsync_on_rewrite="yes"), "no-appendfsync-on-rewrite"),
        (lambda: Redis(maxmemory="1gb", maxmemory_policy="allkeys-lru"), "noeviction"),
    ],
)
async def test_a_server_that_loses_commits_is_refused_unless_accepted(server, advice, caplog):
    with or_skip(), server() as running:
        with pytest.raises(StoreError, match=f"{advice}.*accept_data_loss=true"):
            async with opened(running.url):
                pass
        async with opened(f"{running.url}?accept_data_loss=true") as store:
            assert await store.append("b", 1, b"x")
    assert [advice in record.message for record in caplog.records] == [True]


async def test_postgres_refuses_a_table_that_a_crash_would_empty(postgres_url):
    async with opened(url := fresh(postgres_url)):
        pass
    async with await psycopg.AsyncConnection.connect(postgres_url, autocommit=True) as admin:
        await admin.execute(f"ALTER TABLE {url.rpartition('=')[2]}.moot_records SET UNLOGGED")
    with pytest.raises(StoreError, match="moot_records is unlogged"):
        async with opened(url):
            pass


async def test_postgres_keeps_what_it_stored_whatever_the_servers_synchronous_commit():
    with or_skip(), Postgres(synchronous_commit="off", wal_writer_delay="10s") as server:
        async with opened(server.url) as store:
            for position in (1, 2):
                await store.append("b", position, b"x")
            server.crash()
        server.start()
        async with opened(server.url) as store:
            assert await store.head("b") == 2
            await store.put("b", "chunk", b"for a later record")
            server.crash()
        server.start()
        async with opened(server.url) as store:
            assert await store.get("b", "chunk") == b"for a later record"


async def test_postgres_answers_a_lost_race_whatever_the_default_isolation(postgres_url):
    url = fresh(postgres_url) + "&options=-c default_transaction_isolation%3Dserializable"
    async with opened(url) as store:
        for position in range(1, 6):
            race = (store.append("b", position, b"x") for _ in range(8))
            assert sum(await asyncio.gather(*race)) == 1


async def test_postgres_needs_no_right_to_create_once_its_tables_exist(postgres_url):
    name = f"t{uuid.uuid4().hex}"
    url = f"{postgres_url}?namespace={name}"
    limited = url.replace("moot@", f"{name}@")
    async with await psycopg.AsyncConnection.connect(postgres_url, autocommit=True) as admin:
        await admin.execute(f"CREATE ROLE {name} LOGIN")
        with pytest.raises(StoreError, match="permission denied"):
            async with opened(limited):
                pass
        async with opened(url):
            await admin.execute(f"GRANT USAGE ON SCHEMA {name} TO {name}")
            await admin.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA {name} TO {name}")
    async with opened(limited) as store:
        assert await store.append("b", 1, b"x")


async def test_redis_out_of_memory_is_worth_a_retry():
    with or_skip(), Redis(maxmemory=1) as server:
        async with opened(server.url) as store:
            with pytest.raises(StoreUnavailable, match="maxmemory"):
                await store.append("b", 1, b"x")
            assert await store.boards() == []


async def test_redis_works_for_a_user_with_no_channels_or_admin_commands(redis_url, caplog):
    name = uuid.uuid4().hex
    async with RedisClient.from_url(redis_url) as admin:
        rights = "on", ">secret", "~*", "resetchannels", "+@all", "-@dangerous"
        await admin.execute_command("ACL", "SETUSER", name, *rights)
    async with opened(fresh(redis_url).replace("://", f"://{name}:secret@")) as store:
        assert await store.append("b", 1, b"x")
        async with asyncio.timeout(20):
            while "Boards will poll" not in caplog.text:
                await store.wait("b", 1, 0.01)


@pytest.mark.parametrize(
    ("server", "advice"),
    [
        (lambda: Nats(jetstream="disabled"), "-js"),
        (lambda: Nats(max_payload=65536), "max_payload"),
        (lambda: Redis(replicaof=f"{HOST} {free_port()}"), "Connect to the primary"),
        (lambda: Redis(cluster_enabled="yes", cluster_port=free_port()), "Redis Cluster"),
    ],
)
async def test_a_server_that_cannot_hold_boards_is_refused(server, advice):
    with or_skip(), server() as running, pytest.raises(StoreError, match=advice):
        async with opened(running.url):
            pass


async def test_nats_refuses_more_replicas_than_there_are_servers(nats_url):
    with pytest.raises(StoreError, match="non-clustered"):
        async with opened(fresh(nats_url) + "&replicas=3"):
            pass


async def test_nats_takes_a_token_and_any_live_host_of_several():
    with or_skip(), Nats(authorization="{token: hunter2}") as server:
        async with opened(f"nats://hunter2@{HOST}:{free_port()},{HOST}:{server.port}") as store:
            assert await store.append("b", 1, b"x")
            assert "hunter2" not in repr(store)


@pytest.mark.parametrize("limit", [{"max_age": 3600}, {"max_msgs": 10, "discard": "old"}])
async def test_nats_refuses_a_stream_that_was_set_to_discard(nats_url, limit):
    url = fresh(nats_url)
    async with opened(url) as store:
        await store.append("b", 1, b"x")
    async with await nats.connect(nats_url) as admin:
        info = await admin.jetstream().stream_info(f"{url.rpartition('=')[2]}-log-b")
        await admin.jetstream().update_stream(info.config, **limit)
    async with opened(url) as store:
        with pytest.raises(StoreError, match=f"would discard data, since its {next(iter(limit))}"):
            await store.read("b", 0, 1)


async def test_nats_refuses_subjects_that_another_stream_has_taken(nats_url):
    url = fresh(nats_url)
    namespace = url.rpartition("=")[2]
    async with await nats.connect(nats_url) as admin:
        await admin.jetstream().add_stream(name=namespace, subjects=[f"{namespace}.log.*"])
    async with opened(url) as store:
        with pytest.raises(StoreError, match="subjects overlap"):
            await store.append("b", 1, b"x")


async def test_nats_uses_the_stream_of_a_rival_that_created_it_first(nats_url, monkeypatch):
    request = Link.request

    async def lose_the_race(link, subject, *rest):
        answer = await request(link, subject, *rest)
        if ".CREATE." in subject:
            raise Refusal({"code": 400, "err_code": 10065})
        return answer

    monkeypatch.setattr(Link, "request", lose_the_race)
    async with opened(fresh(nats_url)) as store:
        assert await store.append("b", 1, b"x")


async def test_nats_with_too_few_nodes_up_is_worth_trying_again():
    with or_skip(), nats_cluster() as nodes, pytest.raises(StoreUnavailable, match="peers"):
        async with opened(f"{nodes[0].url}?replicas=5"):
            pass


@pytest.mark.parametrize(("version", "warned"), [("2.9.10", True), ("2.10.27", False)])
async def test_nats_warns_of_an_old_cluster(version, warned, monkeypatch, caplog):
    monkeypatch.setattr(nats.NATS, "connected_server_version", ServerVersion(version))
    with or_skip(), nats_cluster() as nodes:
        await until_ready(f"{nodes[0].url}?accept_data_loss=true")
    assert ("Use NATS 2.10.27" in caplog.text) == warned


async def test_nats_asks_again_for_a_value_while_a_leader_is_elected(
    nats_url, monkeypatch, skip_ahead
):
    request, ignored = Link.request, []

    async def ignore_the_first(link, subject, *rest):
        if ".MSG.GET." in subject and not ignored:
            ignored.append(subject)
            skip_ahead(30)
            await asyncio.Event().wait()
        return await request(link, subject, *rest)

    async with opened(fresh(nats_url) + "&timeout=100") as store:
        await store.put("b", "key", b"value")
        monkeypatch.setattr(Link, "request", ignore_the_first)
        assert await store.get("b", "key") == b"value"
    assert ignored


async def test_nats_tells_an_account_that_requires_max_bytes_what_to_set():
    account = "{jetstream: {max_bytes_required: true}, users: [{user: ada, password: secret}]}"
    with or_skip(), Nats(accounts=f"{{A: {account}}}") as server:
        url = server.url.replace("://", "://ada:secret@")
        with pytest.raises(StoreError, match=r"Add \?max_bytes="):
            async with opened(url):
                pass
        async with opened(f"{url}?max_bytes=10000000") as store:
            assert await store.append("b", 1, b"x")
            assert await store.head("b") == 1


async def test_nats_names_a_missing_permission():
    user = "{user: ada, password: secret, permissions: {publish: {deny: '$JS.>'}}}"
    refused = pytest.raises(StoreError, match="permissions violation for publish")
    with or_skip(), Nats(authorization=f"{{users: [{user}]}}") as server, refused:
        async with opened(server.url.replace("://", "://ada:secret@")):
            pass
