"""Copying a board's history: to a file, from one, or to another board."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from hashlib import sha256
from os import fsync, urandom
from pathlib import Path

from msgspec import MsgspecError, Raw, Struct, json

from moot._core.board.log import Log, check_format
from moot._core.board.replica import Replica
from moot._core.errors import BadInput
from moot._core.model.records import FORMAT, Commit
from moot._core.state.fold import fold
from moot._core.state.state import State
from moot._core.stores.port import Store
from moot._core.stores.registry import opened

MAX_IMPORT_BYTES = 4 * 1024**3

_OPENING = b'{"format":'


class _Line(Struct, omit_defaults=True):
    """An export is a header, one line for each commit, and a last line that seals them."""

    format: int | None = None
    position: int | None = None
    commit: Raw = Raw()
    end: int | None = None
    sha256: str | None = None


async def _lines(replica: Replica) -> AsyncIterator[bytes]:
    await replica.catch_up()
    end, digest = replica.state.position, sha256()
    yield json.encode(_Line(format=FORMAT)) + b"\n"
    async for position, commit in replica.log.commits():
        if position > end:
            break
        data = json.encode(commit)
        digest.update(data)
        yield json.encode(_Line(position=position, commit=Raw(data))) + b"\n"
    yield json.encode(_Line(end=end, sha256=digest.hexdigest())) + b"\n"


async def export(replica: Replica, path: Path) -> None:
    partial = path.parent / f"{path.name}.{urandom(4).hex()}.part"
    try:
        _spare_other_files(path)
        partial.touch(0o600, exist_ok=False)  # A history is for its owner alone.
        with partial.open("wb") as file:
            async for line in _lines(replica):
                file.write(line)
            file.flush()
            fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _spare_other_files(path: Path) -> None:
    """An export may replace an earlier export, but not, say, the board's own database."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_OPENING)) in (_OPENING, b""):
                return
    if path.exists():
        raise BadInput(f"{path} exists and is not an export. Choose another name.")


async def load(replica: Replica, path: Path) -> None:
    await _fill(replica.log, await asyncio.to_thread(_read, path))
    await replica.catch_up()


async def fork(replica: Replica, at: int | None, target: str | Path | Store, name: str) -> None:
    await replica.catch_up()
    last = replica.state.position
    if at is not None and not 0 <= at <= last:
        raise BadInput(f"The board has positions 0 to {last}, not {at}.")
    await copy(replica.log, last if at is None else at, target, name)


async def copy(log: Log, at: int | None, target: str | Path | Store, name: str) -> int:
    """Copy commits into a new board, and say how many. None past `at` is decoded."""
    commits: list[Commit] = []
    if at != 0:
        async for position, commit in log.commits():
            commits.append(commit)
            if position == at:
                break
    if at not in (None, len(commits)):
        raise BadInput(f"The board has positions 0 to {len(commits)}, not {at}.")
    async with opened(target) as store:
        await _fill(Log(store, name), commits)
    return len(commits)


def _read(path: Path) -> list[Commit]:
    try:
        if path.stat().st_size > MAX_IMPORT_BYTES:
            raise BadInput(
                f"{path} is over the limit of {MAX_IMPORT_BYTES >> 30} GiB for an import."
            )
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            return _parse(lines)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error


def _parse(lines: Iterable[str]) -> list[Commit]:
    """Check a whole export, by folding it, before any of it is stored."""
    commits: list[Commit] = []
    state, digest, number = State(), sha256(), 0
    begun = ended = False
    try:
        for number, text in enumerate(lines, 1):  # noqa: B007
            if not text.strip():
                continue
            line = json.decode(text, type=_Line)
            if not begun:
                if line.format is None:
                    raise ValueError("this is not an export of a board")
                check_format(line.format, "it")
                begun = True
            elif ended:
                raise ValueError("there is more after the line that ends the export")
            elif line.end is not None:
                if (line.end, line.sha256) != (len(commits), digest.hexdigest()):
                    raise ValueError("the checksum differs, so a commit is missing or was edited")
                ended = True
            elif line.position != len(commits) + 1:
                raise ValueError(f"expected commit {len(commits) + 1}, found {line.position}")
            else:
                digest.update(line.commit)
                commits.append(json.decode(line.commit, type=Commit))
                fold(state, commits[-1])
        if not ended:
            raise ValueError("the export is cut off here" if begun else "the file is empty")
    except (MsgspecError, ValueError, LookupError, RecursionError) as error:
        raise BadInput(f"Nothing was imported. Line {max(number, 1)}: {error}") from error
    return commits


async def _fill(log: Log, commits: list[Commit]) -> None:
    taken = BadInput(f"The board {log.name!r} already has a history. Choose a new name or file.")
    if await log.store.head(log.name):
        raise taken
    if commits and not await log.create(commits):
        raise taken
