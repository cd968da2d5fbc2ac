"""From paths to bytes that can be read again and again: folders, compression and archives."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import stat
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from . import _limits

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_OFFICE = frozenset({"xl/workbook.xml", "word/document.xml", "META-INF/manifest.xml"})
_BLOCK = 1 << 18


class TooLarge(Exception):
    """Unpacking went past a limit."""


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive, or the reason why it cannot be had."""

    path: str
    stored: Callable[[], IO[bytes]] = io.BytesIO
    allowance: int = 0
    """The bytes to which it may expand."""
    modified: float = 0.0
    problem: str = ""
    damage: str = ""
    """Why only a part of it came out of its archive."""
    plain: bool = False
    """It is known not to be compressed, whatever its first bytes look like."""
    known: tuple[str, int] | None = None
    """The SHA-256 and the size of its content, if that has been read to its end already."""

    def open(self) -> "Content":
        return Content(self)

    def head(self, size: int) -> bytes:
        with io.BufferedReader(self.open()) as stream:
            return stream.read(size)


class Content(io.RawIOBase):
    """A file's decompressed bytes. They end early, with `damage` set, where it is broken."""

    def __init__(self, file: File) -> None:
        self.damage = file.damage
        self._left = file.allowance
        self._layers = ExitStack()
        self._stream: Any = io.BytesIO()
        try:
            stored = self._layers.enter_context(file.stored())
            self._stream = stored if file.plain else self._decompress(stored)
        except _DAMAGE as error:
            self.damage = _cause(error)

    def _decompress(self, stream: Any) -> Any:
        for _ in range(_limits.LAYERS):
            magic = stream.peek(8)
            opener = next((o for m, o in _DECOMPRESSORS.items() if magic.startswith(m)), None)
            if opener is None:
                break
            stream = self._layers.enter_context(opener(stream))
        return stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.block(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def block(self, size: int) -> bytes:
        try:
            data: bytes = self._stream.read1(size)
        except _DAMAGE as error:
            self.damage, self._stream = _cause(error), io.BytesIO()
            return b""
        self._left -= len(data)
        if self._left < 0:
            raise TooLarge(f"expands to over {_limits.EXPANSION} times its size; unpack it first")
        return data

    def close(self) -> None:
        self._layers.close()
        super().close()


def walk(paths: Iterable[str | os.PathLike[str]]) -> Iterator[File]:
    """Every file under `paths`, with archives opened, in an order that never varies."""
    visited: set[tuple[int, int]] = set()
    for given in paths:
        found = False
        for file in _on_disk(os.fspath(given), visited):
            found = True
            yield from _Unpacker(file).files() if not file.problem else [file]
        if not found:
            yield File(os.fspath(given), problem="the folder holds no files")


def _on_disk(top: str, visited: set[tuple[int, int]]) -> Iterator[File]:
    pending = [top]
    while pending:
        name = pending.pop()
        path = Path(name)
        shown = name.encode(errors="backslashreplace").decode()
        try:
            status = os.stat(name)  # noqa: PTH116 - Path("") would be the working directory
            if stat.S_ISREG(status.st_mode):
                allowance = max(_limits.EXPANSION_FLOOR, _limits.EXPANSION * status.st_size)
                yield File(shown, partial(_open, path.absolute()), allowance, status.st_mtime)
            elif not stat.S_ISDIR(status.st_mode):
                yield File(shown, problem="a pipe or a device; save its content to a file first")
            elif (status.st_dev, status.st_ino) in visited:
                yield File(shown, problem="the folder was already read under another name")
            else:
                visited.add((status.st_dev, status.st_ino))
                pending += sorted(map(str, path.iterdir()), reverse=True)
        except OSError as error:
            yield File(shown, problem=_cause(error))


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


class _Unpacker:
    """Copies an archive's members, once, into one nameless temporary file.

    Reading them in place would decompress a tar from its start for each member and each pass.
    No member's name is ever used as a path, and nothing is left behind by a killed process.
    """

    def __init__(self, top: File) -> None:
        self._top = top
        self._members = 0
        self._spool: _Spool | None = None

    def files(self) -> Iterator[File]:
        try:
            yield from self._expand(self._top, 0)
        except TooLarge as error:
            yield File(self._top.path, problem=str(error))

    def _expand(self, file: File, depth: int) -> Iterator[File]:
        head = file.head(512)
        is_zip, is_tar = head[:4] in (b"PK\x03\x04", b"PK\x05\x06"), head[257:262] == b"ustar"
        if not (is_zip or is_tar):
            yield file
        elif depth == _limits.LAYERS:
            yield File(file.path, problem=f"archives are nested over {_limits.LAYERS} deep")
        else:
            before = self._members
            try:
                for member in self._zip(file) if is_zip else self._tar(file):
                    yield from [member] if member.problem else self._expand(member, depth + 1)
            except (*_DAMAGE, ValueError, NotImplementedError) as error:
                yield File(file.path, problem=f"damaged archive: {error}")
            else:
                if self._members == before:
                    yield File(file.path, problem="the archive holds no files")

    def _zip(self, file: File) -> Iterator[File]:
        with file.stored() as stream, zipfile.ZipFile(stream) as archive:
            if not _OFFICE.isdisjoint(archive.namelist()):
                self._members += 1
                yield File(file.path, problem="an office document; save it as CSV or plain text")
                return
            for info in archive.infolist():
                if info.is_dir():
                    continue
                modified = file.modified
                with suppress(ValueError):
                    modified = datetime(*info.date_time, tzinfo=UTC).timestamp()
                member = self._member(file, info.filename, modified)
                if info.flag_bits & 1:
                    yield replace(member, problem="encrypted; unpack it with its password first")
                    continue
                try:
                    yield self._keep(member, archive.open(info), info.file_size)
                except (*_DAMAGE, NotImplementedError) as error:
                    yield replace(member, problem=_cause(error))

    def _tar(self, file: File) -> Iterator[File]:
        with file.open() as raw, tarfile.open(fileobj=io.BufferedReader(raw), mode="r|") as archive:
            for info in archive:
                if info.isdir():
                    continue
                member = self._member(file, info.name, info.mtime)
                if info.isfile():
                    yield self._keep(member, archive.extractfile(info), info.size)
                else:
                    yield replace(member, problem="a link or a device in an archive")
            if raw.damage:
                yield File(file.path, problem=raw.damage)

    def _member(self, archive: File, name: str, modified: float) -> File:
        self._members += 1
        if self._members > _limits.MEMBERS:
            raise TooLarge(f"holds over {_limits.MEMBERS:,} files; the rest were not read")
        shown = name.removeprefix("./").encode(errors="backslashreplace").decode()
        return File(f"{archive.path}/{shown}", modified=modified)

    def _keep(self, member: File, stored: Any, declared: int) -> File:
        """Members are kept decompressed, so that one limit covers every layer."""
        spool = self._spool = self._spool or _Spool()
        start, limit = spool.size, min(self._top.allowance, _limits.UNPACKED)
        # A read that meets damage gives nothing, so each is a small part of the whole.
        step = min(max(declared // 64, io.DEFAULT_BUFFER_SIZE), _BLOCK)
        digest = hashlib.sha256()
        with Content(replace(member, stored=lambda: stored, allowance=2 * limit)) as content:
            while block := content.block(step):
                spool.append(block)
                digest.update(block)
                if spool.size > limit:
                    raise TooLarge(f"unpacks to over {limit // _limits.MIB:,} MiB; unpack it first")
        size = spool.size - start
        kept = partial(spool.open, start, size)
        known = digest.hexdigest(), size
        return replace(
            member, stored=kept, allowance=size, damage=content.damage, plain=True, known=known
        )


class _Spool:
    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as its members
        weakref.finalize(self, self._file.close)

    def append(self, block: bytes) -> None:
        with self._lock:
            self._file.seek(self.size)
            self.size += self._file.write(block)

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def open(self, start: int, size: int) -> IO[bytes]:
        return io.BufferedReader(_Slice(self, start, size), min(_BLOCK, size + 1))


class _Slice(io.RawIOBase):
    def __init__(self, spool: _Spool, start: int, size: int) -> None:
        self._spool, self._start, self._size, self._at = spool, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, (0, self._at, self._size)[whence] + offset)
        return self._at

    def readinto(self, buffer: Any) -> int:
        wanted = max(0, min(len(buffer), self._size - self._at))
        data = self._spool.read(self._start + self._at, wanted)
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def _cause(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return "missing: no such file or folder"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror.lower()}"
    if isinstance(error, EOFError):
        return "cut off: the compressed data ends early"
    return f"damaged: {error}"
