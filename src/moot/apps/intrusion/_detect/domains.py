"""Who owns a name, going by the public suffix list."""

from functools import cache, lru_cache
from typing import Any

from moot._extras import needs_extra


@lru_cache(maxsize=16_384)
def registered_domain(name: str) -> str:
    """Cut a name down to the part that someone owns, such as `example.co.uk`."""
    return str(_suffixes().privatesuffix(name) or name)


def is_public_name(name: str) -> bool:
    """Whether the name lies under a suffix that anyone can register a domain in."""
    return "." in name and bool(_suffixes().privatesuffix(name, accept_unknown=False))


@cache
def _suffixes() -> Any:
    with needs_extra("logs"):
        from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
