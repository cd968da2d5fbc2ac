"""Boards in one SQLite file, which any number of processes on a machine may share."""

import asyncio
import random
import sqlite3
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from moot._core.errors import MootError, StoreError, StoreUnavailable
from moot._core.stores.port import SUMMARY, Store, SummaryRow
from moot._core.stores.sqlite_file import File, error_code, not_a_board
from moot._core.stores.wakeups import Wakeups

T = TypeVar("T")

_HEAD = "SELECT coalesce(max(position), 0) FROM log WHERE board = ?"
# One statement, which takes the write lock before it reads the head.
_APPEND = """
    INSERT INTO log SELECT :board, :position, :record
    WHERE :position = 1 + (SELECT coalesce(max(position), 0) FROM log WHERE board = :board)
"""
# Damage or an edit can change a cell's type. Read as bytes, it then fails its checksum.
_READ = """
    SELECT position, CAST(record AS BLOB) FROM log
    WHERE board = ? AND position > ? ORDER BY 1 LIMIT ?
"""
_PUT = "REPLACE INTO value VALUES (?, ?, ?)"
_GET = "SELECT CAST(value AS BLOB) FROM value WHERE board = ? AND key = ?"
_DISTINCT = """
    WITH RECURSIVE found (one) AS (
        SELECT min({column}) FROM {table}
        UNION ALL
        SELECT (SELECT min({column}) FROM {table} WHERE {column} > one)
        FROM found WHERE one IS NOT NULL
    ) SELECT one FROM found WHERE one IS NOT NULL
"""
_SUMMARIES = f"""
    SELECT name, (SELECT max(position) FROM log WHERE log.board = name),
        (SELECT CAST(value AS BLOB) FROM value WHERE value.board = name AND key = '{SUMMARY}')
    FROM board {{}} name >= :start ORDER BY name LIMIT :limit
"""
_LABEL = f"UPDATE board SET label = ?, due = ? WHERE name = ? AND ? = ({_HEAD})"

_LOCK_PATIENCE = 10.0
_CHECKPOINT_BYTES = 4 * 1024 * 1024
_QUICK_WRITE = 0.002
_READ_BYTES = 4 * 1024 * 1024
_POLL_RANGE = (0.001, 0.025)
_PASSING = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_PROTOCOL}


class SqliteStore(Store):
    """Every append is synced to disk before it is acknowledged.

    A hop to a thread costs as much as a sync on a fast disk. So writes run on the event loop
    while they take under 2 ms on average, and in a thread when the disk is slower than that.

    The store follows its path. While no file has it the store is empty, until a board's first
    record creates one.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: File | None = None
        self._is_open = False
        self._threaded: asyncio.Future[Any] | None = None
        self._write_seconds = 0.0
        self._unchecked = 0
        self._waiters: dict[str, dict[asyncio.Future[None], int]] = {}
        self._wakeups = Wakeups()
        self._last_wakeup: int | None = None
        self._poller: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self._thread, self._is_open = ThreadPoolExecutor(1, "moot-sqlite"), True
        await self._patiently(lambda _: None, None, create=True)
        with suppress(OSError):  # Short-lived writers must not let it grow without end.
            self._unchecked = Path(f"{self._path}-wal").stat().st_size  # noqa: ASYNC240

    async def close(self) -> None:
        self._is_open = False
        if self._poller:
            self._poller.cancel()
        if self._threaded:
            await asyncio.wait([self._threaded])
        self._thread.shutdown()
        if self._file:
            self._file.close()
            self._file = None

    async def append(self, board: str, position: int, record: bytes) -> bool:
        values = {"board": board, "position": position, "record": record}
        won = await self._write(
            lambda db: db.execute(_APPEND, values).rowcount > 0, len(record), create=position == 1
        )
        if won and board in self._waiters:
            self._wake(board, position)
        return won

    async def create(self, board: str, record: bytes, values: Mapping[str, bytes]) -> bool:
        def create(db: sqlite3.Connection) -> bool:
            if db.execute(_APPEND, {"board": board, "position": 1, "record": record}).rowcount < 1:
                return False
            db.executemany(_PUT, ((board, *item) for item in values.items()))
            return True

        return await self._write(_atomic(create), sum(map(len, values.values())), create=True)

    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        def some(file: File) -> list[tuple[int, bytes]]:
            rows, size = [], 0
            with closing(file.reader.execute(_READ, (board, after, limit))) as cursor:
                while size < _READ_BYTES and (row := cursor.fetchone()):
                    rows.append(row)
                    size += len(row[1])
            return rows

        return await self._patiently(some, [])

    async def head(self, board: str) -> int:
        rows = await self._query(_HEAD, (board,))
        return int(rows[0][0]) if rows else 0

    async def trim(self, board: str, before: int) -> None:
        await self._execute("DELETE FROM log WHERE board = ? AND position < ?", (board, before))

    async def put(self, board: str, key: str, value: bytes | None) -> None:
        if value is None:
            await self._execute("DELETE FROM value WHERE board = ? AND key = ?", (board, key))
        else:
            await self._execute(_PUT, (board, key, value), len(value))

    async def get(self, board: str, key: str) -> bytes | None:
        rows = await self._query(_GET, (board, key))
        return rows[0][0] if rows else None

    async def boards(self) -> list[str]:
        rows = await self._query(_DISTINCT.format(table="log", column="board"))
        return [name for (name,) in rows]

    async def drop(self, board: str) -> None:
        def drop(db: sqlite3.Connection) -> bool:
            for table in ("log WHERE board", "value WHERE board", "board WHERE name"):
                db.execute(f"DELETE FROM {table} = ?", (board,))
            db.execute("UPDATE wakeup SET board = '' WHERE board = ?", (board,))
            return True

        await self._write(_atomic(drop))

    async def put_summary(
        self, board: str, head: int, label: str, due: int | None, summary: bytes
    ) -> bool:
        def put(db: sqlite3.Connection) -> bool:
            if db.execute(_LABEL, (label, due, board, head, board)).rowcount < 1:
                return False
            db.execute(_PUT, (board, SUMMARY, summary))
            return True

        return await self._write(_atomic(put), len(summary))

    async def summaries(
        self, start: str, limit: int, *, label: str | None = None, due: int | None = None
    ) -> list[SummaryRow]:
        if not await self._patiently(lambda file: file.indexed, True):
            return await super().summaries(start, limit)
        if due is not None:
            narrowed = "INDEXED BY board_by_due WHERE due <= :due AND"
        else:
            narrowed = "WHERE" if label is None else "WHERE label = :label AND"
        values = {"start": start, "limit": limit, "label": label, "due": due}
        return [SummaryRow(*row) for row in await self._query(_SUMMARIES.format(narrowed), values)]

    async def labels(self) -> list[str] | None:
        if not await self._patiently(lambda file: file.indexed, True):
            return None
        rows = await self._query(_DISTINCT.format(table="board", column="label"))
        return [label for (label,) in rows]

    # Waiting. SQLite cannot signal another process, so one task polls for all who wait.

    async def wait(self, board: str, after: int, timeout: float) -> None:
        if await self.head(board) > after:
            return
        waiter = asyncio.get_running_loop().create_future()
        waiters = self._waiters.setdefault(board, {})
        waiters[waiter] = after
        self._start_polling()
        try:
            await asyncio.wait([waiter], timeout=timeout)
        finally:
            del waiters[waiter]
            if not waiters:
                del self._waiters[board]

    def wakeups(self) -> AsyncGenerator[str | None]:
        return self._wakeups.subscribe(self._start_polling)

    def _start_polling(self) -> None:
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        """Look often while the file is changing, and less often once it has stopped."""
        seen, pause = None, _POLL_RANGE[0]
        while self._waiters or self._wakeups:
            pause = min(pause * 1.3, _POLL_RANGE[1])
            with suppress(sqlite3.Error, MootError):  # The waiters' own next read will report it.
                if file := self._current_file():
                    now = file, file.reader.execute("PRAGMA data_version").fetchall()
                    if now != seen:
                        self._look(file)
                        seen, pause = now, _POLL_RANGE[0]
            await asyncio.sleep(pause)
        self._last_wakeup = None

    def _look(self, file: File) -> None:
        for board in self._waiters:
            self._wake(board, file.reader.execute(_HEAD, (board,)).fetchall()[0][0])
        if self._wakeups and file.indexed:
            query = "SELECT number, board FROM wakeup WHERE number > ?"
            rows = file.reader.execute(query, (self._last_wakeup or 0,)).fetchall()
            if self._last_wakeup is None or (rows and rows[0][0] != self._last_wakeup + 1):
                self._wakeups.publish(None)
            else:
                for _, board in rows:
                    if board:
                        self._wakeups.publish(board)
            self._last_wakeup = rows[-1][0] if rows else self._last_wakeup or 0

    def _wake(self, board: str, head: float) -> None:
        for waiter, after in self._waiters[board].items():
            if head > after and not waiter.done():
                waiter.set_result(None)

    # Running statements.

    def _current_file(self, *, create: bool = False) -> File | None:
        if not self._is_open:
            raise StoreError(f"The store at {self._path} is not open.")
        if self._file and self._file.outdated():
            if self._threaded and not self._threaded.done():
                raise StoreUnavailable(f"{self._path} was replaced during a write.")
            file, self._file, self._last_wakeup = self._file, None, None
            self._replacements += file.replaced()
            file.close()
            for board in self._waiters:
                self._wake(board, float("inf"))
        if self._file is None and (create or self._path.exists()):
            self._file = File(self._path)
        return self._file

    async def _query(self, query: str, values: Any = ()) -> list[Any]:
        return await self._patiently(lambda file: file.reader.execute(query, values).fetchall(), [])

    async def _execute(self, statement: str, values: tuple[object, ...], size: int = 0) -> None:
        await self._write(lambda db: db.execute(statement, values).rowcount > 0, size)

    async def _write(
        self, action: Callable[[sqlite3.Connection], bool], size: int = 0, *, create: bool = False
    ) -> bool:
        def write(file: File) -> bool:
            if file.read_only:
                raise StoreError(f"{self._path} or its folder is read-only. Nothing was written.")
            started = time.perf_counter()
            changed = action(file.writer)
            self._write_seconds += (time.perf_counter() - started - self._write_seconds) / 16
            if file.replaced():
                raise StoreUnavailable(f"{self._path} was deleted or replaced during a write.")
            self._unchecked += size + 8192
            if self._unchecked > _CHECKPOINT_BYTES and file.checkpoint():
                self._unchecked = 0
            return changed

        return await self._patiently(write, False, writing=True, create=create)

    async def _patiently(
        self, action: Callable[[File], T], absent: T, *, writing: bool = False, create: bool = False
    ) -> T:
        """Wait for another process's lock here, where that does not block the event loop."""
        waited = 0.0
        while True:
            try:
                if (file := self._current_file(create=create)) is None:
                    return absent
                if not writing or (
                    self._write_seconds < _QUICK_WRITE
                    and (self._threaded is None or self._threaded.done())
                ):
                    return action(file)
                future = asyncio.get_running_loop().run_in_executor(self._thread, action, file)
                # If the caller is cancelled, nobody else takes the error, and asyncio would log it.
                future.add_done_callback(lambda done: done.cancelled() or done.exception())
                self._threaded = future
                return await asyncio.shield(future)
            except sqlite3.Error as error:
                code = error_code(error)
                if code == sqlite3.SQLITE_NOTADB:
                    raise not_a_board(self._path) from error
                if code != sqlite3.SQLITE_BUSY or waited >= _LOCK_PATIENCE:
                    kind = StoreUnavailable if code in _PASSING else StoreError
                    raise kind(f"SQLite cannot use {self._path}: {error}.") from error
            pause = random.uniform(0.0005, 0.002 + waited / 100)
            waited += pause
            await asyncio.sleep(pause)


def _atomic(action: Callable[[sqlite3.Connection], bool]) -> Callable[[sqlite3.Connection], bool]:
    def transaction(db: sqlite3.Connection) -> bool:
        db.execute("BEGIN IMMEDIATE")
        with db:
            return action(db)

    return transaction
