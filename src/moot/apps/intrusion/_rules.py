"""The Sigma rules that a case names, loaded once in each process."""

import threading

from ._facts import Settings
from ._sigma import RuleSet, load_rules

_loading = threading.Lock()
_loaded: dict[tuple[tuple[str, ...], str], RuleSet] = {}


def rules_for(paths: tuple[str, ...], digest: str = "") -> RuleSet:
    """Without the `digest` of an earlier load, the files are read again."""
    with _loading:
        if not digest or (paths, digest) not in _loaded:
            rules = load_rules(paths)
            digest = digest or rules.digest
            _loaded.clear()
            _loaded[paths, digest] = rules
        return _loaded[paths, digest]


def rules_of(settings: Settings) -> RuleSet | None:
    return rules_for(settings.rules, settings.digests[0]) if settings.rules else None
