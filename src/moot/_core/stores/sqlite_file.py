"""A SQLite store's file: creating it, connecting to it, and noticing that it was replaced."""

import os
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from moot._core.errors import BadInput

_APPLICATION_ID = int.from_bytes(b"Moot")
_LAYOUT = 1

# The table `board` is an index that triggers keep, in the same transaction as each append. So a
# file with it is still in layout 1, and a file without it gains it when it is next opened.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS log (
        board TEXT, position INTEGER, record BLOB NOT NULL, PRIMARY KEY (board, position)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS value (
        board TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (board, key)
    );
    CREATE TABLE IF NOT EXISTS board (
        name TEXT PRIMARY KEY, label TEXT NOT NULL DEFAULT '', due INTEGER
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS board_by_label ON board (label, name);
    CREATE INDEX IF NOT EXISTS board_by_due ON board (due) WHERE due IS NOT NULL;
    CREATE TABLE IF NOT EXISTS wakeup (number INTEGER PRIMARY KEY, board TEXT NOT NULL);
    CREATE TRIGGER IF NOT EXISTS clear_label AFTER INSERT ON log
    WHEN NOT EXISTS (SELECT 1 FROM board WHERE name = new.board AND label = '') BEGIN
        REPLACE INTO board (name) VALUES (new.board);
        INSERT INTO wakeup (board) VALUES (new.board);
        DELETE FROM wakeup WHERE number <= last_insert_rowid() - 1000;
    END;
    INSERT OR IGNORE INTO board (name) SELECT DISTINCT board FROM log;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {_LAYOUT};
    COMMIT;
"""
_IDENTITY = """
    SELECT application_id, user_version, count(name), total(name = 'clear_label')
    FROM pragma_application_id, pragma_user_version LEFT JOIN sqlite_master
"""
_DURABLY = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;  -- Without this, macOS leaves a commit in the drive's cache.
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA secure_delete = ON;
"""
_CANNOT_WRITE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)

# Closing any descriptor of a file drops all of this process's locks on it, SQLite's included.
_creating = threading.Lock()


class File:
    """Two connections to whichever file had the path when they were made."""

    def __init__(self, path: Path) -> None:
        self._path, self._name = path, str(path)
        self._wal, self._shm = f"{path}-wal", f"{path}-shm"
        self._uri = path.as_uri() + "?mode=rw"
        self.read_only = False
        _create(path)
        self._inode = _inode(self._name)
        try:
            self.read_only = not os.access(path, os.W_OK)
            if not self.read_only:
                self.writer = self._prepare()
        except sqlite3.Error as error:
            if error_code(error) not in _CANNOT_WRITE:
                raise
            self.read_only = True
        if self.read_only:
            self._stamp = self._last_change()
            # SQLite's usual locks need a -shm file. With none, and no way to make one, nobody has
            # the board open: read it without locks, and start again if that changes.
            if _inode(self._wal) is None:
                options = "immutable=1"
            else:
                options = "" if _inode(self._shm) else "vfs=unix-none"
            self._uri = f"{path.as_uri()}?mode=ro&{options}"
            self.writer = self._prepare()
        self.reader = self.connect()
        self._side_files = _inode(self._wal), _inode(self._shm)

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, timeout=0, isolation_level=None, check_same_thread=False, uri=True
        )
        if self._uri.endswith("unix-none"):
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    def _prepare(self) -> sqlite3.Connection:
        """Check whose file this is before changing anything in it."""
        connection = self.connect()
        try:
            application, layout, tables, indexed = connection.execute(_IDENTITY).fetchone()
            if application != _APPLICATION_ID and (application or tables or self.read_only):
                raise not_a_board(self._path)
            if layout > _LAYOUT:
                raise BadInput(f"{self._path} was written by a newer Moot. Upgrade to open it.")
            if not self.read_only:
                connection.executescript(_DURABLY + ("" if indexed else _SCHEMA))
        except BaseException:
            connection.close()
            raise
        self.indexed = bool(indexed) or not self.read_only
        return connection

    def _last_change(self) -> tuple[int | None, ...]:
        with suppress(OSError):
            return self._path.stat().st_mtime_ns, _inode(self._wal), _inode(self._shm)
        return ()

    def replaced(self) -> bool:
        """Say whether the path now leads to another file, or to none."""
        return _inode(self._name) != self._inode

    def outdated(self) -> bool:
        return self.replaced() or (self.read_only and self._last_change() != self._stamp)

    def checkpoint(self) -> bool:
        """Fold the write-ahead log into the file, while holding the write lock.

        Before SQLite 3.51.3, a checkpoint that races another process's commit can corrupt the file.
        """
        with suppress(sqlite3.Error), closing(self.connect()) as lock:
            if not self.replaced():
                lock.execute("BEGIN IMMEDIATE")
                self.writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                return True
        return False

    def close(self) -> None:
        if self.replaced() and not self.read_only:
            self._remove_side_files()
        self.reader.close()
        self.writer.close()

    def _remove_side_files(self) -> None:
        """SQLite would apply the old file's write-ahead log to the new file, and corrupt it."""
        wal, shm = self._side_files
        with suppress(OSError), _locked(self._path.parent):
            if _inode(self._shm) == shm and _inode(self._wal) not in (wal, None):
                return  # Another program has taken the -shm file for the new database.
            with suppress(sqlite3.Error):  # If the file was only renamed, it needs these commits.
                self.writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            for name, inode in ((self._wal, wal), (self._shm, shm)):
                if inode and _inode(name) == inode:
                    Path(name).unlink()


def _create(path: Path) -> None:
    """Make an empty file that only its owner can read. SQLite gives its side files that mode."""
    try:
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise BadInput(f"{path} cannot hold a board: {cause}.")
        with _creating:
            if not path.exists():
                with _locked(path.parent):
                    if not path.exists():
                        for suffix in ("-wal", "-shm"):  # Those of a file that was deleted.
                            Path(f"{path}{suffix}").unlink(missing_ok=True)
                        path.touch(0o600)
        # SQLite takes a file of one byte for an empty database.
        if 0 < path.stat().st_size < 100:
            raise not_a_board(path)
    except OSError as error:
        raise BadInput(f"{path} cannot hold a board: {error.strerror}.") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other Moot processes from removing side files at the same moment."""
    if sys.platform == "win32":  # There, a file that is open cannot be deleted or replaced.
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some file systems have no such locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _inode(name: str) -> int | None:
    try:
        return os.stat(name).st_ino  # noqa: PTH116 - this runs for every append
    except OSError:
        return None


def not_a_board(path: Path) -> BadInput:
    return BadInput(f"{path} is not a Moot board, and was left alone. Name another file.")


def error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
