"""Finds a file of the board again, on disk or in its archive."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from moot import BadInput

from ._facts import InputFile, Settings
from ._readers import Input, discover
from ._screening import read_options


class Gone(BadInput):
    """A file is no longer what it was when it was put on the board."""

    retryable = False


_just_found: dict[tuple[InputFile, Settings], tuple[Input, int]] = {}


def remember(found: Iterable[tuple[InputFile, Input]], settings: Settings) -> None:
    """Keep what posting the files learnt of them, so that they are not unpacked a second time."""
    _just_found.clear()
    for file, input in found:
        if file.kind != "unusable" and (container := _container(file)):
            _just_found[file, settings] = input, container.stat().st_mtime_ns


def reopen(file: InputFile, settings: Settings) -> Input:
    """Find a file by its content."""
    if container := _container(file):
        changed = container.stat().st_mtime_ns
        if (known := _just_found.get((file, settings))) and known[1] == changed:
            return known[0]
        inputs = _inputs_in(container, changed, settings, file.kind == "indicators")
        is_plain = container == Path(file.location)
        if found := inputs.get(file.sha256) or (is_plain and _grown(inputs, file)):
            return replace(found, path=file.path, year=file.year, year_basis=file.year_basis)
    raise Gone(f"{file.path} has moved or changed. Run moot investigate on it again.")


def _container(file: InputFile) -> Path | None:
    location = Path(file.location)
    return next((path for path in (location, *location.parents) if path.is_file()), None)


def _grown(inputs: dict[str, Input], file: InputFile) -> Input | None:
    """A live log gains lines between being listed and being read, and is still that log."""
    return next((each for each in inputs.values() if each.format == file.format), None)


@lru_cache(maxsize=4)
def _inputs_in(container: Path, changed: int, settings: Settings, intel: bool) -> dict[str, Input]:
    inputs = discover([container], read_options(settings), intel=intel)
    return {each.sha256: each for each in inputs if each.kind != "unusable"}
