"""The store under test: its servers, and a proxy in front of each."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from faults.proxy import Proxy
from tests.servers import HOST, Nats, Postgres, Redis, Server, nats_cluster

_SERVERS: dict[str, type[Server]] = {"postgres": Postgres, "redis": Redis, "nats": Nats}
TARGETS = ("sqlite", *_SERVERS, "postgres-standby", "nats-cluster")


@dataclass(frozen=True)
class Rig:
    url: str
    servers: list[Server] = field(default_factory=list)
    """Of a PostgreSQL pair, the primary comes first."""
    proxies: list[Proxy] = field(default_factory=list)
    database: Path | None = None

    @property
    def faults(self) -> list[str]:
        """Name the methods of `Nemesis` that apply to this store."""
        kinds = ["kill_worker", "freeze_worker", "freeze_lock_holder"]
        kinds += ["kill_compaction", "kill_fork", "kill_drop"]
        if self.database:
            return [*kinds, "fill_disk"]
        kinds += ["restart_server", "cut_connections", "lose_replies", "stall_network"]
        if len(self.servers) == 1:
            return kinds
        if isinstance(self.servers[0], Postgres):
            return [*kinds, "stop_standby", "fail_over"]
        return [*kinds, "kill_leader"]


@asynccontextmanager
async def set_up(target: str) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        if target == "sqlite":
            database = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "faults.db"
            yield Rig(f"sqlite:///{database}", database=database)
            return
        servers: list[Server]
        if target == "nats-cluster":
            servers = [*stack.enter_context(nats_cluster())]
        elif target == "postgres-standby":
            settings = {"synchronous_standby_names": "*", "wal_keep_size": "64MB"}
            settings["wal_retrieve_retry_interval"] = "200ms"
            primary = stack.enter_context(Postgres(**settings))
            servers = [primary, stack.enter_context(Postgres(**settings).follow(primary))]
        else:
            servers = [stack.enter_context(_SERVERS[target]())]
        proxies = [await stack.enter_async_context(Proxy(server.port)) for server in servers]
        hosts = ",".join(f"{HOST}:{proxy.port}" for proxy in proxies)
        url = servers[0].url.replace(f"{HOST}:{servers[0].port}", hosts)
        # Shorter than the longest freeze or stall, so that calls do time out.
        options = f"timeout=2&accept_data_loss={target == 'nats-cluster'}"
        yield Rig(f"{url}?{options}", servers, proxies)
