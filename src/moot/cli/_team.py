"""Loading the user's sources. Only `run`, `worker` and `post --team` import any of their code."""

import asyncio
import sys
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from inspect import iscoroutinefunction, isfunction, signature
from pathlib import Path
from types import ModuleType
from typing import Any

from moot import BadInput, Board, Source
from moot._wire.names import choices

_FORM = "Write MODULE:NAME or FILE.py:NAME, as in team.py:TEAM."


@dataclass(frozen=True)
class Team:
    module: ModuleType
    sources: tuple[Source, ...]

    def get(self, name: str) -> Any:
        return _attribute(self.module, name)

    async def check(self) -> None:
        """Fail on a team that cannot work, before any board is touched. No source acts."""
        over = asyncio.Event()
        over.set()
        async with Board() as board:
            try:
                await board.work(*self.sources, stop=over)
            except TypeError as error:
                raise BadInput(str(error)) from error


def load_team(spec: str) -> Team:
    """A team is a source, a collection of them, or a function that returns either."""
    module, name = load_module(spec)
    found = _attribute(module, name)
    if iscoroutinefunction(found) and _takes_nothing(found):
        raise BadInput(f"{name} is an async function. Name a list of sources. {_FORM}")
    if isfunction(found) and _takes_nothing(found):
        try:
            found = found()
        except Exception as error:
            raise failure(f"{name}() failed", error) from error
    if isinstance(found, Mapping):
        found = found.values()
    elif isinstance(found, set | frozenset):
        found = sorted(found, key=repr)
    several = isinstance(found, Iterable) and not isinstance(found, str | bytes)
    if not (sources := tuple(found) if several else (found,)):
        raise BadInput(f"{name} holds no sources.")
    return Team(module, sources)


def load_module(spec: str) -> tuple[ModuleType, str]:
    """Import what `spec` names, and give it with the name after the colon."""
    where, colon, name = spec.rpartition(":")
    if not colon or name.endswith(".py"):
        where, name = spec, "TEAM"
    is_file = where.endswith(".py")
    parts = where.split(".")
    if not name.isidentifier() or not (is_file or all(map(str.isidentifier, parts))):
        raise BadInput(f"{spec!r} does not name a team. {_FORM}")
    sys.path.insert(0, str(Path.cwd()))
    return (_import_file(Path(where)) if is_file else _import(where)), name


def _import_file(path: Path) -> ModuleType:
    """Import it under the name that its neighbours, and a pool's processes, would use."""
    if not path.is_file():
        raise BadInput(f"There is no file {path}.")
    path = path.absolute()
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    sys.path.insert(0, str(root))
    module = _import(".".join(parts))
    if Path(getattr(module, "__file__", None) or "").resolve() != path.resolve():
        raise BadInput(f"Another module is called {module.__name__} too. Rename {path.name}.")
    return module


def _import(name: str) -> ModuleType:
    try:
        return import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise BadInput(f"There is no module {name} here or installed. {_FORM}") from error
        raise failure(f"{name} could not be imported", error) from error


def _attribute(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        names = (one for one in vars(module) if not one.startswith("_"))
        raise BadInput(f"{module.__name__} has no {name}. {choices(name, names)}")
    return getattr(module, name)


def _takes_nothing(fn: Any) -> bool:
    try:
        signature(fn).bind()
    except TypeError:
        return False
    return True


def failure(what: str, error: BaseException) -> BadInput:
    """Report an error in the user's code, with their own lines of the traceback."""
    report = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parent)
    frames = (f for f in report.stack if "importlib" not in f.filename and ours not in f.filename)
    lines = [*traceback.format_list(list(frames)), *report.format_exception_only()]
    return BadInput(f"{what}.\n{''.join(lines).rstrip()}")
