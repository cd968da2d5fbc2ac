"""Finding the contracts among the paths given, and loading them."""

from collections.abc import Iterable
from pathlib import Path

from moot import BadInput
from moot._text.content import Unreadable

MOST_BYTES = 100_000_000
# The formats that cannot be read are listed too, so that a folder's are named and not passed over.
_SUFFIXES = {".pdf", ".docx", ".txt", ".md", ".doc", ".rtf", ".odt", ".wps"}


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


def load(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"This file cannot be opened: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise Unreadable(f"This file is over the limit of {MOST_BYTES // 10**6} MB. Split it.")
    return data
