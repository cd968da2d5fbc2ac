"""The Sigma rules that a case names, loaded once in each process."""

import threading
from collections.abc import Iterable
from pathlib import Path

from ._facts import Settings
from ._sigma import RuleSet, load_rules

_loading = threading.Lock()
_loaded: dict[tuple[tuple[str, ...], str], RuleSet] = {}
_preloaded: dict[tuple[str, ...], RuleSet] = {}


def pinned_paths(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(str(Path(path).absolute()) for path in paths)


def preload(given: Iterable[str]) -> None:
    """Load rules that are about to be asked for, so that processes forked from now on have them."""
    _preloaded.clear()
    if paths := pinned_paths(given):
        _preloaded[paths] = rules_for(paths)


def rules_for(paths: tuple[str, ...], digest: str = "") -> RuleSet:
    """Without the `digest` of an earlier load, the files are read again."""
    with _loading:
        if not digest or (paths, digest) not in _loaded:
            rules = _preloaded.pop(paths, None) or load_rules(paths)
            digest = digest or rules.digest
            _loaded.clear()
            _loaded[paths, digest] = rules
        return _loaded[paths, digest]


def rules_of(settings: Settings) -> RuleSet | None:
    return rules_for(settings.rules, settings.digests[0]) if settings.rules else None
