"""Who owns a name, going by the public suffix list."""

from functools import cache, lru_cache
from typing import Any

from moot._extras import needs_extra


@lru_cache(maxsize=16_384)
def registered_domain(name: str) -> str:
    """Cut a name down to the part that someone owns, such as `example.co.uk`."""
    return str(_suffixes(_is_encoded(name)).privatesuffix(name) or name)


def is_public_name(name: str) -> bool:
    """Whether the name lies under a suffix that anyone can register a domain in."""
    return "." in name and bool(
        _suffixes(_is_encoded(name)).privatesuffix(name, accept_unknown=False)
    )


def _is_encoded(name: str) -> bool:
    return "xn--" in name.lower()


@cache
def _suffixes(encoded: bool) -> Any:
    """Adding each suffix in Punycode takes most of the time to load the list."""
    with needs_extra("logs"):
        from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=encoded)
