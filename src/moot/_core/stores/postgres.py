"""Boards in PostgreSQL: three tables in one schema, and NOTIFY for wake-ups.

No statement depends on its session, so a pooler may give each one to another.
"""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial

from moot._extras import needs_extra

with needs_extra("postgres"):
    import psycopg

    from moot._core.stores.port import SUMMARY, SummaryRow
    from moot._core.stores.postgres_pool import Connection, Pool, Rows, Standby
    from moot._core.stores.remote import (
        BULK_SECONDS,
        READ_BYTES,
        RemoteStore,
        logger,
        slug,
        to_bytes,
        to_name,
    )

# Only a namespace and a slug are ever written into SQL, and neither can hold a quote.
_SETTINGS = """
    SELECT to_regnamespace('"{ns}"'), to_regclass('"{ns}".moot_values'),
        to_regclass('"{ns}".moot_boards_by_due'),
        ARRAY(SELECT name FROM pg_settings
              WHERE setting = 'off' AND name IN ('fsync', 'full_page_writes')),
        ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = to_regnamespace('"{ns}"')
              AND relname IN ('moot_boards', 'moot_records', 'moot_values')
              AND relpersistence = 'u')
"""
# IF NOT EXISTS alone fails when two processes start together.
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('moot.{ns}'));"
_SCHEMA = 'CREATE SCHEMA IF NOT EXISTS "{ns}";'
_TABLES = """
    CREATE TABLE IF NOT EXISTS "{ns}".moot_boards (
        board text COLLATE "C" PRIMARY KEY, name bytea NOT NULL, head bigint NOT NULL);
    CREATE TABLE IF NOT EXISTS "{ns}".moot_records (
        board text COLLATE "C", position bigint, record bytea NOT NULL,
        PRIMARY KEY (board, position));
    CREATE TABLE IF NOT EXISTS "{ns}".moot_values (
        board text COLLATE "C", key bytea, value bytea NOT NULL, PRIMARY KEY (board, key));
"""
_INDEXES = """
    ALTER TABLE "{ns}".moot_boards
        ADD IF NOT EXISTS label text COLLATE "C" NOT NULL DEFAULT '', ADD IF NOT EXISTS due bigint;
    CREATE INDEX IF NOT EXISTS moot_boards_by_name ON "{ns}".moot_boards (name);
    CREATE INDEX IF NOT EXISTS moot_boards_by_label ON "{ns}".moot_boards (label, name);
    CREATE INDEX IF NOT EXISTS moot_boards_by_due ON "{ns}".moot_boards (due) WHERE due IS NOT NULL;
"""
# Whatever the server's default, this transaction waits for the disk and the synchronous standby.
# A wait that is cut short is reported only by a warning, so warnings must not be filtered out.
_SYNCHRONOUSLY = """
    set_config('client_min_messages', 'warning', true) ||
    set_config('synchronous_commit', CASE current_setting('synchronous_commit')
        WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)
"""
_AT_ONCE = "set_config('synchronous_commit', 'off', true)"
# Rivals queue on the board's row, so positions become visible in order, as a sequence's do not.
# One that loses has locked the row too, and must not keep it while it waits for disk and standby.
_STORE_IF_WON = f""",
    stored AS (INSERT INTO "{{ns}}".moot_records SELECT board, head, $3 FROM won),
    told AS (SELECT pg_notify('moot.{{ns}}', board || ' ' || head) FROM won)
    SELECT count(*), CASE count(*) WHEN 0 THEN {_AT_ONCE} ELSE {_SYNCHRONOUSLY} END FROM told
"""
_APPEND_FIRST = (
    """WITH won AS (INSERT INTO "{ns}".moot_boards VALUES ($1, $2, 1)
                    ON CONFLICT DO NOTHING RETURNING board, head)"""
    + _STORE_IF_WON
)
_CLEAR_LABEL = ", label = '', due = NULL"
_APPEND = (
    f"""WITH won AS (UPDATE "{{ns}}".moot_boards SET head = head + 1{_CLEAR_LABEL}
                     WHERE board = $1 AND head + 1 = $2 RETURNING board, head)"""
    + _STORE_IF_WON
)
# The write-ahead log reaches a standby in order, so this commit proves that earlier ones have.
# This lock is logged like a write, but blocks no append. If it did, then with slow commits those
# that timed out would queue up on the server, and time out the appends and retries behind them.
_CONFIRM = f'SELECT {_SYNCHRONOUSLY} FROM "{{ns}}".moot_boards WHERE board = $1 FOR KEY SHARE'
_STALLED = """
    SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'
    AND query_start < clock_timestamp() - $1 * interval '1 second'
"""
_READ = """
    SELECT position, record FROM (
        SELECT position, record, sum(length(record)) OVER (ORDER BY position) AS so_far
        FROM "{ns}".moot_records WHERE board = $1 AND position > $2 ORDER BY position LIMIT $3
    ) page WHERE so_far <= $4 ORDER BY position
"""
_HEAD = 'SELECT head FROM "{ns}".moot_boards WHERE board = $1'
_HEADS = 'SELECT board, head FROM "{ns}".moot_boards WHERE board = ANY($1)'
_NAME = 'SELECT name FROM "{ns}".moot_boards WHERE board = $1'
_TRIM = 'DELETE FROM "{ns}".moot_records WHERE board = $1 AND position < $2'
_OR_REPLACE = "ON CONFLICT (board, key) DO UPDATE SET value = excluded.value"
# A record may name this value, and be appended only after the server has crashed and come back.
_PUT = f"""
    INSERT INTO "{{ns}}".moot_values VALUES ($1, $2, $3) {_OR_REPLACE} RETURNING {_SYNCHRONOUSLY}
"""
_DELETE = 'DELETE FROM "{ns}".moot_values WHERE board = $1 AND key = $2'
_GET = 'SELECT value FROM "{ns}".moot_values WHERE board = $1 AND key = $2'
_BOARDS = 'SELECT name FROM "{ns}".moot_boards'
# One transaction of several statements, so that each sees an append that the first awaited.
_DROP = f"""
    SELECT {_SYNCHRONOUSLY};
    DELETE FROM "{{ns}}".moot_boards WHERE board = '{{board}}';
    DELETE FROM "{{ns}}".moot_records WHERE board = '{{board}}';
    DELETE FROM "{{ns}}".moot_values WHERE board = '{{board}}';
"""
# A summary that is lost in a crash takes its label with it, so this need not wait for the disk.
_PUT_SUMMARY = f"""
    WITH won AS (UPDATE "{{ns}}".moot_boards SET label = $3, due = $4
                 WHERE board = $1 AND head = $2 RETURNING board),
    stored AS (INSERT INTO "{{ns}}".moot_values SELECT board, '{SUMMARY}', $5 FROM won
               {_OR_REPLACE})
    SELECT count(*), {_AT_ONCE} FROM won
"""
_SUMMARIES = f"""
    SELECT name, head, (SELECT value FROM "{{ns}}".moot_values v
                        WHERE v.board = page.board AND key = '{SUMMARY}')
    FROM (SELECT * FROM {{boards}} name >= $1 ORDER BY name LIMIT $2) page ORDER BY name
"""
_ALL = '"{ns}".moot_boards WHERE'
# Written as a range, the label leaves the planner no better index than its own to order by.
_LABELLED = """(SELECT * FROM "{ns}".moot_boards WHERE (label, name) >= ($3, $1) AND label <= $3
                ORDER BY label, name LIMIT $2) labelled WHERE"""
_DUE = """(SELECT * FROM "{ns}".moot_boards WHERE due <= $3 ORDER BY due OFFSET 0) due WHERE"""
_LABELS = """
    WITH RECURSIVE found (one) AS (
        SELECT min(label) FROM "{ns}".moot_boards
        UNION ALL
        SELECT (SELECT min(label) FROM "{ns}".moot_boards WHERE label > one)
        FROM found WHERE one IS NOT NULL
    ) SELECT one FROM found WHERE one IS NOT NULL
"""

# libpq gives a failure to connect no code, only words.
_REFUSED = re.compile(
    r"authentication failed|no password supplied|does not exist|pg_hba|certificate"
    r"|permission denied|does not support SSL|invalid \S+ value|statement pooling"
)
_POLL_SECONDS = 0.05


class PostgresStore(RemoteStore):
    """Keeps boards in the schema that the URL's `namespace` names. Other options are libpq's."""

    _driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._pool = Pool(self._address)
        self._indexed = True
        self._in_doubt: dict[str, int] = {}
        """For each board, the position of an append that failed here and may yet be found."""
        self._timeouts_examined = 0

    async def append(self, board: str, position: int, record: bytes) -> bool:
        query, claim = (_APPEND_FIRST, to_bytes(board)) if position == 1 else (_APPEND, position)
        if not self._indexed:
            query = query.replace(_CLEAR_LABEL, "")
        appending = partial(self._write, query, slug(board), claim, record)
        try:
            return _won(await self._call_once(appending))
        except BaseException:
            self._in_doubt[board] = position
            raise

    async def create(self, board: str, record: bytes, values: Mapping[str, bytes]) -> bool:
        async def create(connection: Connection) -> Rows:
            await connection.run("BEGIN ISOLATION LEVEL READ COMMITTED")
            first = slug(board), to_bytes(board), record
            won = await connection.run(self._sql(_APPEND_FIRST), first)
            for key, value in values.items() if _won(won) else ():
                await connection.run(self._sql(_PUT), (slug(board), to_bytes(key), value))
            await connection.run("COMMIT")
            return won

        seconds = self._address.timeout * (1 + sum(map(len, values.values())) / READ_BYTES)
        return _won(await self._call_once(partial(self._with_connection, create), seconds))

    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        rows = await self._query(_READ, slug(board), after, limit, READ_BYTES)
        # A restart or a cancel makes a commit visible that the synchronous standby may not have.
        # Finding it here would acknowledge it, so wait for the standby first.
        if rows and rows[-1][0] >= (doubted := self._in_doubt.get(board, float("inf"))):
            await self._call(partial(self._write, _CONFIRM, slug(board)))
            if self._in_doubt.get(board) == doubted:
                del self._in_doubt[board]
        return rows

    async def head(self, board: str) -> int:
        rows = await self._query(_HEAD, slug(board))
        return int(rows[0][0]) if rows else 0

    async def trim(self, board: str, before: int) -> None:
        await self._call(partial(self._write, _TRIM, slug(board), before), BULK_SECONDS)

    async def put(self, board: str, key: str, value: bytes | None) -> None:
        query, values = (_DELETE, ()) if value is None else (_PUT, (value,))
        await self._call(partial(self._write, query, slug(board), to_bytes(key), *values))

    async def get(self, board: str, key: str) -> bytes | None:
        rows = await self._query(_GET, slug(board), to_bytes(key))
        return bytes(rows[0][0]) if rows else None

    async def boards(self) -> list[str]:
        return sorted(to_name(name) for (name,) in await self._query(_BOARDS))

    async def drop(self, board: str) -> None:
        await self._call(partial(self._write, _DROP.replace("{board}", slug(board))), BULK_SECONDS)

    async def put_summary(
        self, board: str, head: int, label: str, due: int | None, summary: bytes
    ) -> bool:
        if not self._indexed:
            return await super().put_summary(board, head, label, due, summary)
        values = slug(board), head, label, due, summary
        return _won(await self._call(partial(self._write, _PUT_SUMMARY, *values)))

    async def summaries(
        self, start: str, limit: int, *, label: str | None = None, due: int | None = None
    ) -> list[SummaryRow]:
        values: tuple[object, ...]
        boards, values = _ALL, ()
        if self._indexed and (due, label) != (None, None):
            boards, values = (_LABELLED, (label,)) if due is None else (_DUE, (due,))
        query = _SUMMARIES.replace("{boards}", boards)
        rows = await self._query(query, to_bytes(start), limit, *values)
        return [SummaryRow(to_name(name), head, summary) for name, head, summary in rows]

    async def labels(self) -> list[str] | None:
        return [label for (label,) in await self._query(_LABELS)] if self._indexed else None

    async def _hashed_name(self, hashed: str) -> str | None:
        rows = await self._query(_NAME, hashed)
        return to_name(rows[0][0]) if rows else None

    def _sql(self, query: str) -> str:
        return query.replace("{ns}", self._address.namespace)

    async def _query(self, query: str, *values: object) -> Rows:
        return await self._call(partial(self._run, query, *values))

    async def _write(self, query: str, *values: object) -> Rows:
        """Each commit that waits for an absent standby ties up a server process, so add none."""
        if (timeouts := self._timeouts) != self._timeouts_examined:
            if await self._run(_STALLED, self._address.timeout / 2):
                raise self._unavailable(
                    "commits are waiting for a synchronous standby. Bring it back, or change "
                    "synchronous_standby_names."
                )
            self._timeouts_examined = timeouts
        return await self._run(query, *values)

    async def _run(self, query: str, *values: object) -> Rows:
        async def run(connection: Connection) -> Rows:
            while True:
                # Behind a pooler the isolation level is the server's, and may be a strict one.
                with suppress(psycopg.errors.SerializationFailure):
                    return await connection.run(self._sql(query), values)

        return await self._with_connection(run)

    async def _with_connection(self, action: Callable[[Connection], Awaitable[Rows]]) -> Rows:
        connection = await self._pool.take()
        try:
            rows = await action(connection)
        except BaseException:
            await connection.close()
            raise
        self._pool.give_back(connection)
        if not self._is_open:
            await self._disconnect()
        return rows

    async def _prepare(self) -> None:
        try:
            [(schema, tables, indexes, switched_off, unlogged)] = await self._run(_SETTINGS)
        except Standby as standby:
            raise self._unusable(str(standby)) from None
        self._judge(
            [f"{setting} is off. Turn it on in postgresql.conf." for setting in switched_off]
            + [f"{name} is unlogged. Run ALTER TABLE {name} SET LOGGED." for name in unlogged]
        )
        # Asked first, so that a role with no right to create can use what exists.
        if not tables:
            await self._run(_LOCK + ("" if schema else _SCHEMA) + _TABLES + _INDEXES)
        elif not indexes:
            try:
                await self._run(_LOCK + _INDEXES)
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
                self._indexed = False
                logger.warning(
                    "The store at %s has no index of its boards, so workers will scan them all. "
                    "To add it, open the store once as the role that owns its tables.",
                    self._address,
                )

    async def _disconnect(self) -> None:
        await self._pool.close_idle()

    async def _subscribe(self) -> Callable[[], Awaitable[None]]:
        connection = await self._pool.connect()
        try:
            if connection.pooled and not await self._can_listen(connection):
                await connection.close()
                return self._poll
            await connection.run(f'LISTEN "moot.{self._address.namespace}"')
        except BaseException:
            await connection.close()
            raise

        async def hear() -> None:
            try:
                async for notice in connection.notifies():
                    self._hear(notice.payload)
            finally:
                await connection.close()

        return hear

    async def _can_listen(self, connection: Connection) -> bool:
        """Under transaction pooling LISTEN succeeds and nothing arrives, so try it out."""
        channel = f"moot_{os.urandom(8).hex()}"
        await connection.run(f"LISTEN {channel}")
        await self._run(f"NOTIFY {channel}")
        patience = min(self._address.timeout / 4, 0.25)
        async with aclosing(connection.notifies(timeout=patience)) as notices:
            heard = await anext(notices, None) is not None
        await connection.run(f"UNLISTEN {channel}")
        return heard

    async def _poll(self) -> None:
        """Stand in for LISTEN, with one query for all the boards that are waited on."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._waiters:
                for name, head in await self._query(_HEADS, list(self._waiters)):
                    self._announce(name, head)

    def _may_pass(self, error: Exception) -> bool:
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):  # A failover is under way.
            return True
        return isinstance(error, psycopg.OperationalError | OSError) and not _REFUSED.search(
            str(error)
        )


def _won(rows: Rows) -> bool:
    return bool(rows[0][0])
