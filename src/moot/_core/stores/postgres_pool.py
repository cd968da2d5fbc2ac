"""Connections to the PostgreSQL primary, whichever of a URL's hosts that is."""

import asyncio
import os
import socket
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from moot._core.errors import BadInput
from moot._core.stores.address import Address

Rows = list[tuple[Any, ...]]

_DEFAULTS = {
    "fallback_application_name": "moot",
    "client_encoding": "UTF8",
    "keepalives_idle": "30",
    "keepalives_interval": "5",
}
_HEAD_START = 0.25
"""Seconds for which a host is tried alone, before the next is tried beside it."""


class Standby(psycopg.OperationalError):
    """The host answered, and is not the primary."""


class Connection(psycopg.AsyncConnection[tuple[Any, ...]]):
    pooled = False
    """Whether a pooler stands in between, so that the session may change between statements."""
    hung_up = False
    unreplicated = False

    async def cancel_safe(self, *, timeout: float = 30.0) -> None:
        """Hang up, where psycopg would cancel the statement of a task that was cancelled.

        A cancelled commit stops waiting for the synchronous standby and becomes visible without
        it. One that is left alone stays invisible until the standby has it.
        """
        self.hung_up = True
        with suppress(OSError), socket.socket(fileno=socket.dup(self.fileno())) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)

    def note(self, notice: psycopg.errors.Diagnostic) -> None:
        """PostgreSQL reports a commit whose wait was cancelled as a success, with a warning."""
        self.unreplicated |= notice.source_function == "SyncRepWaitForLSN"

    async def run(self, query: str, values: tuple[object, ...] = ()) -> Rows:
        try:
            cursor = await self.execute(query, values or None, binary=bool(values))
            rows = await cursor.fetchall() if cursor.rownumber is not None else []
        except psycopg.Error:
            if self.hung_up:
                raise asyncio.CancelledError from None
            raise
        if self.unreplicated:
            raise psycopg.OperationalError("a commit did not reach the synchronous standby.")
        return rows


class Pool:
    """Keeps the connections that are idle. Its user bounds how many are in use."""

    def __init__(self, address: Address) -> None:
        login = {"user": address.user or None, "password": address.password or None}
        # Hosts in the URL's options are left to psycopg, which tries them one at a time.
        defaults = dict(_DEFAULTS, connect_timeout=str(max(round(address.timeout), 2)))
        if "," in address.options.get("host", "" if address.hosts else os.getenv("PGHOST", "")):
            defaults.update(target_session_attrs="read-write", connect_timeout="2")
        elif "," in address.hosts:  # An old primary may have been made read-only, not a standby.
            defaults.update(target_session_attrs="read-write")
        try:
            self._hosts = [
                make_conninfo(
                    f"postgresql://{host}{address.path}", **(defaults | login | address.options)
                )
                for host in address.hosts.split(",")
            ]
        except (psycopg.Error, TypeError) as error:
            raise BadInput(f"{address} cannot be used: {address.scrub(str(error))}") from None
        self._idle: list[Connection] = []

    async def take(self) -> Connection:
        return self._idle.pop() if self._idle else await self.connect()

    def give_back(self, connection: Connection) -> None:
        self._idle.append(connection)

    async def close_idle(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    async def connect(self) -> Connection:
        """Try the hosts in turn, starting with the last primary, and never wait on a silent one."""
        if len(self._hosts) == 1:
            return await _connect(self._hosts[0])
        untried, tries, errors = list(self._hosts), dict[asyncio.Task[Connection], str](), []
        try:
            while untried or tries:
                if untried:
                    host = untried.pop(0)
                    tries[asyncio.create_task(_connect(host))] = host
                done, _ = await asyncio.wait(
                    tries, timeout=_HEAD_START, return_when=asyncio.FIRST_COMPLETED
                )
                for task in done:
                    host = tries.pop(task)
                    if error := task.exception():
                        errors.append(str(error))
                    else:
                        self._hosts.sort(key=host.__ne__)
                        return task.result()
        finally:
            for task in tries:
                if not task.cancel() and not task.exception():
                    await task.result().close()
        raise psycopg.OperationalError(f"none of its hosts is the primary: {' '.join(errors)}")


async def _connect(conninfo: str) -> Connection:
    connection = await Connection.connect(
        conninfo, autocommit=True, cursor_factory=psycopg.AsyncRawCursor
    )
    try:
        [(standby, process)] = await connection.run("SELECT pg_is_in_recovery(), pg_backend_pid()")
        if standby:
            raise Standby("it is a read-only standby. Connect to the primary.")
        connection.add_notice_handler(connection.note)
        # A pooler makes up the process id that it gives a client.
        connection.pooled = process != connection.info.backend_pid
        if connection.pooled:
            connection.prepare_threshold = None
        else:
            # Under a stricter default, each lost race would have to be run again.
            await connection.run("SET default_transaction_isolation = 'read committed'")
    except BaseException:
        await connection.close()
        raise
    return connection
