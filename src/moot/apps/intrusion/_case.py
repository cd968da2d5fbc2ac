"""Puts files and settings on a board, changing only what has changed."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NoReturn

from moot import BadInput, Board, Turn

from ._detect.allowing import spelt
from ._detect.places import Perimeter
from ._facts import EDITION, InputFile, RulePack, Settings
from ._readers import Input, discover
from ._reopening import remember
from ._rules import pinned_paths, rules_for
from ._screening import read_options, warm_up
from ._workers import prepare

EXAMPLE = Path(__file__).with_name("example") / "logs"
_MOST_NAMED = 20
StrPath = str | os.PathLike[str]


async def post_inputs(
    board: Board,
    paths: Iterable[StrPath] = (),
    *,
    intel: Iterable[StrPath] = (),
    example: bool = False,
    settings: Settings | None = None,
) -> None:
    """Add logs and threat lists to the case on `board`, for `TEAM` to work on.

    A file that is already there is left alone unless its content has changed. Without `settings`
    the case keeps those it has. The board holds paths, so workers must see the same files.
    """
    held = board.view().get(Settings)
    chosen = settings or (held.value if held else Settings())
    chosen, pack = await asyncio.to_thread(_checked, chosen)
    prepare(partial(warm_up, chosen))
    files = await asyncio.to_thread(_found, [*paths, *[EXAMPLE] * example], list(intel), chosen)
    # Text in no known format can be searched for indicators, but only beside some other input.
    unknown = all(file.kind == "unusable" or file.format == "text" for file in files)
    searchable = any(file.format == "text" for file in files) and board.view().count(InputFile)
    if files and unknown and not searchable:
        _refuse("Nothing could be read.", files)

    def update(turn: Turn[None]) -> None:
        # A board of an earlier release stores the same settings under fewer fields.
        if (held := turn.get(Settings)) is None or held.value != chosen:
            turn.post(chosen)
        turn.post(pack)
        _update(turn, files)

    await board.transact(update)


def _refuse(problem: str, files: Sequence[InputFile]) -> NoReturn:
    causes = "".join(f"\n  {file.path}: {file.problem}" for file in files[:_MOST_NAMED])
    more = f"\n  and {len(files) - _MOST_NAMED:,} more" * (len(files) > _MOST_NAMED)
    raise BadInput(problem + causes + more)


def _checked(settings: Settings) -> tuple[Settings, RulePack]:
    """Refuse bad settings before any work starts, and pin the files that they name."""
    try:
        Perimeter(settings.inside)
    except ValueError as error:
        raise BadInput(f"Bad inside network: {error}. Write it as in 192.0.2.0/24.") from None
    if settings.since and settings.until and settings.since > settings.until:
        raise BadInput(f"The time window ends at {settings.until}, before it starts.")
    paths = pinned_paths(settings.rules)
    rules = rules_for(paths) if paths else None
    formats = settings.log_formats and str(Path(settings.log_formats).absolute())
    content = Path(formats).read_bytes() if formats and Path(formats).is_file() else b""
    digests = (rules.digest if rules else "", sha256(content).hexdigest() if formats else "")
    allow = tuple(sorted({*map(allow_entry, settings.allow)}))
    pinned = settings.model_copy(
        update={"rules": paths, "log_formats": formats, "digests": digests, "allow": allow}
    )
    read_options(pinned)
    unusable = tuple((u.path, u.title, u.reason) for u in (rules.unusable if rules else ()))
    return pinned, RulePack(used=len(rules.by_id) if rules else 0, unusable=unusable)


def allow_entry(text: str) -> str:
    try:
        return spelt(text)
    except ValueError:
        raise BadInput(
            f"Cannot allow {text!r}. Give an address or a network, account:NAME or rule:NAME."
        ) from None


def _found(
    paths: Sequence[StrPath], intel: Sequence[StrPath], settings: Settings
) -> list[InputFile]:
    options = read_options(settings)
    inputs = discover(_around_databases(intel), options, intel=True)
    if inputs and all(found.kind == "unusable" for found in inputs):
        _refuse("No threat list could be read.", [*map(_described, inputs)])
    inputs += discover(_around_databases(paths), options)
    found: dict[str, tuple[InputFile, Input]] = {}
    for input in inputs:
        file = _described(input)
        first, _ = found.setdefault(file.location, (file, input))
        if first.kind == "unusable" and file.kind != "unusable":
            found[file.location] = file, input
    remember(found.values(), settings)
    return [file for file, _ in found.values()]


def _around_databases(paths: Iterable[StrPath]) -> Iterator[StrPath]:
    """Leave out a SQLite file that is in use, as the board may be: closing it drops its locks."""
    for given in paths:
        path = Path(given)
        if os.path.lexists(re.sub("(-wal|-shm)?$", "-shm", os.fspath(given), count=1)):
            continue
        if os.path.isdir(given) and any(path.rglob("*-shm")):  # noqa: PTH112 - never raises
            for child in sorted(path.iterdir()):
                yield from [child] if child.is_symlink() else _around_databases([child])
        else:
            yield given


def _described(found: Input) -> InputFile:
    location = Path(os.path.abspath(found.path))  # noqa: PTH100 - links keep their own names
    return InputFile(
        location=str(location),
        path=found.path,
        kind=found.kind,
        format=found.format,
        sha256=found.sha256,
        problem=found.problem,
        year=found.year,
        year_basis=found.year_basis,
        synthetic=location.parent == EXAMPLE,
        edition=EDITION,
    )


def _update(turn: Turn[None], files: Sequence[InputFile]) -> None:
    held = {entry.value.location: entry for entry in turn.all(InputFile)}
    given = {file.location for file in files}
    earlier = {}
    for location, entry in held.items():
        if location in given:
            continue
        if entry.value.kind == "unusable" and files:
            turn.retract(entry.id, reason="it could not be used, and was not given again")
        else:
            earlier[entry.value.sha256] = entry.value.path
    for file in files:
        if file.kind != "unusable" and file.sha256 in earlier:
            problem = f"same content as {earlier[file.sha256]}"
            file = file.model_copy(update={"kind": "unusable", "problem": problem})
        before = held.get(file.location)
        if before is None or before.value.model_copy(update={"path": file.path}) != file:
            turn.post(file)
