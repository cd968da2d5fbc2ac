"""Finds rule files, and keeps what they compile to in a cache of plain JSON."""

import hashlib
import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from moot import BadInput
from moot._extras import needs_extra

from .._readers import File, walk
from ._link import filtered, linked
from ._model import Filter, Rule, Unusable
from ._plan import planned
from ._ruleset import RuleSet
from ._sources import is_read

with needs_extra("logs"):
    import platformdirs

_LARGEST_FILE = 4 << 20
_KEPT_CACHES = 8
_COMPILER = ("_compile.py", "_link.py", "_load.py", "_model.py", "_plan.py")
StrPath = str | os.PathLike[str]


class _Compiled(msgspec.Struct):
    """A path here is a pack's position and a place in it, so that a moved pack stays cached."""

    rules: list[Rule] = []
    unusable: list[Unusable] = []


def load_rules(paths: StrPath | Iterable[StrPath], *, cache: StrPath | None = None) -> RuleSet:
    """The rules in files, folders and archives. `cache` is a folder, by default the user's."""
    given = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    digest = hashlib.sha256()
    for name in _COMPILER:
        digest.update(Path(__file__).with_name(name).read_bytes())
    for path in given:
        digest.update(_fingerprint(path))
    folder = Path(cache) if cache else platformdirs.user_cache_path("moot") / "sigma"
    entry = folder / f"{digest.hexdigest()}.json"
    if (compiled := _cached(entry)) is None:
        compiled = _compile(given)
        _keep(entry, compiled)

    packs = {str(position): str(Path(path)) for position, path in enumerate(given)}

    def placed(path: str) -> str:
        position, _, inner = path.partition(":")
        return packs[position] + inner

    unusable = [replace(each, path=placed(each.path)) for each in compiled.unusable]
    rules = _usable((replace(rule, path=placed(rule.path)) for rule in compiled.rules), unusable)
    rules = linked(rules, unusable)
    if not rules:
        cause = f"{unusable[0].path}: {unusable[0].reason}" if unusable else "no .yml file is there"
        raise BadInput(f"No usable Sigma rule in {', '.join(given)} ({cause}).")
    return RuleSet(rules, unusable, digest.hexdigest())


def _fingerprint(path: str) -> bytes:
    """An archive is hashed as it is, which is far quicker than unpacking it."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    unusable: list[Unusable] = []
    files = [(name, hashlib.sha256(text).digest()) for name, text in _rule_files(path, unusable)]
    return hashlib.sha256(msgspec.json.encode([files, unusable])).digest()


def _rule_files(path: str, unusable: list[Unusable]) -> Iterator[tuple[str, bytes]]:
    """Each file by its place in the pack. One that is named outright needs no suffix."""
    pack = Path(path)
    if not pack.exists():
        raise BadInput(f"No Sigma rules at {path}: there is no such file or folder.")
    for file in walk([pack]):
        inner = Path(file.path).parts[len(pack.parts) :]
        place = "".join(f"/{part}" for part in inner)
        if any(part.startswith(".") for part in inner):
            continue
        if file.problem:
            unusable.append(Unusable(place, "", file.problem))
        elif not inner or place.lower().endswith((".yml", ".yaml")):
            content, problem = _read(file)
            if problem:
                unusable.append(Unusable(place, "", problem))
            else:
                yield place, content


def _read(file: File) -> tuple[bytes, str]:
    with io.BufferedReader(raw := file.open()) as stream:
        content = b""
        while len(content) <= _LARGEST_FILE and (block := stream.read(1 << 16)):
            content += block
    too_large = len(content) > _LARGEST_FILE
    return content, f"larger than {_LARGEST_FILE >> 20} MiB" if too_large else raw.damage


def _compile(packs: list[str]) -> _Compiled:
    from ._compile import compile_file

    rules: list[Rule] = []
    filters: list[tuple[str, Filter]] = []
    unusable: list[Unusable] = []
    for position, pack in enumerate(packs):
        unread: list[Unusable] = []
        for place, content in _rule_files(pack, unread):
            path = f"{position}:{place}"
            for result in compile_file(content):
                if isinstance(result, Filter):
                    filters.append((path, result))
                elif isinstance(result, Rule):
                    rules.append(replace(result, path=path))
                else:
                    unusable.append(replace(result, path=path))
        unusable += [replace(each, path=f"{position}:{each.path}") for each in unread]
    rules = filtered(rules, filters, unusable)
    plain = planned([rule for rule in rules if not rule.correlation])
    return _Compiled([*plain, *(rule for rule in rules if rule.correlation)], unusable)


def _usable(rules: Iterable[Rule], unusable: list[Unusable]) -> list[Rule]:
    kept: dict[str, Rule] = {}
    for rule in rules:
        if not is_read(rule.source):
            reason = f"no log that Moot reads has the source {rule.source}"
            unusable.append(Unusable(rule.path, rule.title, reason))
        elif (first := kept.setdefault(rule.id, rule)) is not rule:
            unusable.append(Unusable(rule.path, rule.title, f"has the same id as {first.path}"))
    return list(kept.values())


def _cached(entry: Path) -> _Compiled | None:
    """An entry starts with the hash of the rest, so a damaged one is simply compiled again."""
    with suppress(OSError, msgspec.DecodeError):
        checksum, _, body = entry.read_bytes().partition(b"\n")
        if checksum == hashlib.sha256(body).hexdigest().encode():
            return msgspec.json.decode(body, type=_Compiled)
    return None


def _keep(entry: Path, compiled: _Compiled) -> None:
    """A cache that cannot be written costs time and nothing else."""
    body = msgspec.json.encode(compiled)
    with suppress(OSError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=entry.parent, delete=False) as draft:
            draft.write(hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
        Path(draft.name).replace(entry)
        entries = sorted(entry.parent.glob("?" * 64 + ".json"), key=lambda e: e.stat().st_mtime)
        for old in entries[:-_KEPT_CACHES]:
            old.unlink()
