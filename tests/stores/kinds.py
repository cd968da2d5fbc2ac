"""The three network stores, each beside the server that it talks to."""

from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from moot._core.stores.nats import NatsStore
from moot._core.stores.postgres import PostgresStore
from moot._core.stores.redis import RedisStore
from tests.servers import Nats, Postgres, Redis

SERVERS = {"postgres": Postgres, "redis": Redis, "nats": Nats}
_STORES = {
    "postgresql": PostgresStore,
    "redis": RedisStore,
    "rediss": RedisStore,
    "nats": NatsStore,
    "tls": NatsStore,
}


def connect(url):
    """Give a store with connections of its own, as another process would have."""
    return _STORES[url.partition("://")[0]](url)


@asynccontextmanager
async def opened(url):
    store = connect(url)
    await store.open()
    try:
        yield store
    finally:
        await store.close()


@contextmanager
def impatient(store, seconds):
    """Shorten an open store's timeout, for just the calls that are meant to time out."""
    address = store._address
    store._address = replace(address, timeout=seconds)
    try:
        yield
    finally:
        store._address = address
