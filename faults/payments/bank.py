"""A bank on loopback that honours idempotency keys. It knows nothing of Moot, and never fails."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import msgspec

from tests.servers import HOST


@dataclass(frozen=True)
class Request:
    order: str
    amount: int
    key: str
    worker: str


@dataclass(frozen=True)
class Charge:
    order: str
    amount: int
    reference: int


@dataclass
class Ledger:
    requests: list[Request] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)


@dataclass
class Hold:
    """Keeps the first request for an order waiting, before or after its money moves."""

    before_charging: bool
    request: Request | None = None
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Bank:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.port = ledger, 0
        self.holds: dict[str, Hold] = {}
        self._by_key: dict[str, Charge] = {}

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with await asyncio.start_server(self._serve, HOST, 0) as server:
            self.port = server.sockets[0].getsockname()[1]
            yield

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            request = msgspec.json.decode(await reader.readuntil(), type=Request)
            self.ledger.requests.append(request)
            if hold := self.holds.pop(request.order, None):
                hold.request = request
                if not hold.before_charging:
                    self._charge(request)
                await hold.released.wait()
            writer.write(msgspec.json.encode(self._charge(request)) + b"\n")
        writer.close()

    def _charge(self, request: Request) -> Charge:
        """A key that has been used gets its first charge back, whatever it asks for now."""
        if request.key not in self._by_key:
            charge = Charge(request.order, request.amount, len(self.ledger.charges) + 1)
            self._by_key[request.key] = charge
            self.ledger.charges.append(charge)
        return self._by_key[request.key]


@dataclass(frozen=True)
class Client:
    port: int
    worker: str

    async def charge(self, order: str, amount: int, key: str) -> Charge:
        reader, writer = await asyncio.open_connection(HOST, self.port)
        try:
            writer.write(self._line(order, amount, key))
            return msgspec.json.decode(await reader.readline(), type=Charge)
        finally:
            writer.close()

    def charge_blocking(self, order: str, amount: int, key: str) -> Charge:
        with socket.create_connection((HOST, self.port)) as line, line.makefile("rb") as replies:
            line.sendall(self._line(order, amount, key))
            return msgspec.json.decode(replies.readline(), type=Charge)

    def _line(self, order: str, amount: int, key: str) -> bytes:
        return msgspec.json.encode(Request(order, amount, key, self.worker)) + b"\n"
