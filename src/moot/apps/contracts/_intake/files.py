"""Finding the contracts among the paths given, and loading them."""

import asyncio
from collections.abc import Callable, Iterable
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from threading import Event

from moot import BadInput
from moot._text.content import Content, Unreadable
from moot._text.documents import read_content

MOST_BYTES = 100_000_000
# The formats that cannot be read are listed too, so that a folder's are named and not passed over.
_SUFFIXES = {".pdf", ".docx", ".txt", ".md", ".tif", ".tiff", ".doc", ".rtf", ".odt", ".wps"}


def contract_paths(paths: Iterable[str]) -> list[str]:
    """Keep files as they were given, and put a folder's documents in its place."""
    found = []
    for given in paths:
        path = Path(given)
        if not path.exists():
            raise BadInput(f"There is no file or folder {given!r}.")
        if not path.is_dir():
            found.append(given)
            continue
        inside = [
            str(file)
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in _SUFFIXES
            and file.is_file()
            and not file.name.startswith(("~$", "."))
        ]
        if not inside:
            raise BadInput(f"The folder {given!r} holds no PDF, DOCX or text file.")
        found += inside
    return found


class File:
    """A file that is loaded when it is first needed, and read as text at most once."""

    def __init__(self, path: str, progress: Callable[[str, int, int], None] | None = None) -> None:
        self.path, self._progress = path, progress
        self._data: bytes | None = None
        self._content: Content | None = None

    @cached_property
    def sha256(self) -> str:
        return sha256(self._loaded()).hexdigest()

    def _loaded(self) -> bytes:
        if self._data is None:
            self._data = _load(self.path)
        return self._data

    async def content(self) -> Content:
        """Read in a thread, since OCR takes seconds a page. If cancelled, stop at the next page."""
        cancelled = Event()

        def before_page(count: int, total: int) -> None:
            if cancelled.is_set():
                raise asyncio.CancelledError
            if self._progress:
                self._progress(self.path, count, total)

        try:
            self._content = self._content or await asyncio.to_thread(
                read_content, self._loaded(), self.path, before_page
            )
        finally:
            cancelled.set()
        return self._content

    def close(self) -> None:
        """Free what is cheap to get again."""
        self._data = None
        if self._content and not self._content.ocr_pages:
            self._content = None


def _load(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"This file cannot be opened: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise Unreadable(f"This file is over the limit of {MOST_BYTES // 10**6} MB. Split it.")
    return data
