"""The faults. Each one does its harm, lets it last, and undoes it."""

import asyncio
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from random import Random

from faults.crew import Crew, Worker
from faults.history import PRESENCE_TIMEOUT
from faults.maintenance import Maintenance
from faults.rig import Rig
from tests.servers import Postgres, Server


@dataclass(frozen=True)
class Nemesis:
    rig: Rig
    crew: Crew
    maintenance: Maintenance
    random: Random
    longest: float
    """The most seconds that a fault lasts."""

    async def kill_worker(self) -> None:
        await self.crew.kill(self._victim())
        await self.crew.hire()
        await self.crew.until_all_are("working")

    async def freeze_worker(self) -> None:
        """Stop a worker, often for long enough to be declared dead, and let it carry on."""
        with frozen(self._victim()):
            await self._last()

    async def freeze_lock_holder(self) -> None:
        """Stop a worker between taking the lock and writing, for longer than its timeout."""
        now, workers = time.monotonic(), self.crew.workers
        await self.crew.until(lambda: any(w.locked_at > now for w in workers), "a lock holder")
        with frozen(max(workers, key=lambda worker: worker.locked_at)):
            await asyncio.sleep(2 * PRESENCE_TIMEOUT)

    async def kill_compaction(self) -> None:
        await self.maintenance.compact()

    async def kill_fork(self) -> None:
        self.crew.history.copies.append(await self.maintenance.fork())

    async def kill_drop(self) -> None:
        self.crew.history.copies.append(await self.maintenance.drop())

    async def stop_standby(self) -> None:
        await self._crash(self.rig.servers[1:])

    async def fail_over(self) -> None:
        """Lose the primary with its disk, and promote the standby, which may have been away."""
        primary, standby = self.rig.servers
        assert isinstance(primary, Postgres)
        assert isinstance(standby, Postgres)
        if away := self.random.random() < 0.5:
            await asyncio.to_thread(standby.crash)
            await self._last()
        await asyncio.to_thread(primary.crash)
        if away:
            await asyncio.to_thread(standby.start)
        await asyncio.to_thread(standby.promote)
        await asyncio.to_thread(primary.follow, standby)
        await asyncio.to_thread(primary.start)
        self.rig.servers.reverse()

    async def restart_server(self) -> None:
        await self._crash(self.rig.servers)

    async def kill_leader(self) -> None:
        """Crash the node that last announced its election as leader of the board's stream."""
        await self._crash([max(self.rig.servers, key=_last_elected)])

    async def cut_connections(self) -> None:
        for proxy in self.rig.proxies:
            proxy.cut()

    async def lose_replies(self) -> None:
        """Let every request through, and cut some connections as the reply comes back."""
        for proxy in self.rig.proxies:
            proxy.loss = 0.1
        await asyncio.sleep(1)
        await self._last()
        for proxy in self.rig.proxies:
            proxy.loss = 0

    async def stall_network(self) -> None:
        """Hold all traffic, so that requests arrive after their senders have given up."""
        for proxy in self.rig.proxies:
            proxy.flowing.clear()
        await self._last()
        for proxy in self.rig.proxies:
            proxy.flowing.set()

    async def fill_disk(self) -> None:
        """Give the workers a file size quota that the write-ahead log is past, or about to pass."""
        assert self.rig.database
        size = self.rig.database.with_suffix(".db-wal").stat().st_size
        self._set_quota(self.random.choice([0, size // 2, size + 5000]))
        await self._last()
        self._set_quota(resource.RLIM_INFINITY)

    def _set_quota(self, size: int) -> None:
        for worker in self.crew.workers:
            if worker.state == "working":
                with suppress(ProcessLookupError):
                    limits = size, resource.RLIM_INFINITY
                    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, limits)

    async def _crash(self, servers: list[Server]) -> None:
        for server in servers:
            await asyncio.to_thread(server.crash)
        await self._last()
        for server in servers:
            await asyncio.to_thread(server.start)

    def _victim(self) -> Worker:
        return self.random.choice(self.crew.workers)

    async def _last(self) -> None:
        await asyncio.sleep(self.random.uniform(0.05, self.longest))


@contextmanager
def frozen(worker: Worker) -> Iterator[None]:
    with suppress(ProcessLookupError):
        worker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            worker.process.send_signal(signal.SIGCONT)


def _last_elected(node: Server) -> str:
    """Give the time in a line such as `[7] 2026/01/02 03:04:05.6 [INF] ... new stream leader`."""
    lines = (node.folder / "server.log").read_text().splitlines()
    elections = (line for line in lines if "new stream leader for '$G > moot-log-default'" in line)
    return max((line.partition(" ")[2] for line in elections), default="")
