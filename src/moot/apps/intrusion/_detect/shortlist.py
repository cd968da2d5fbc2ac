"""Narrows many regular expressions to the few that a text could match, in one pass."""

import re
from collections.abc import Sequence

from moot._extras import needs_extra

with needs_extra("logs"):
    import re2

_BOUNDARY_TEST = re.compile(r"\(\?<=\\b\w+\)")
_BOUNDED_REPEAT = re.compile(r"(?<!\\)\{\d+,\d*\}")


class Shortlist:
    """RE2 finds the words that each expression needs. One that it cannot parse is always listed."""

    def __init__(self, patterns: Sequence[str]) -> None:
        options = re2.Options()
        options.log_errors = False
        self._filter = re2.Filter()
        self._filtered: list[int] = []
        self._always: list[int] = []
        for position, pattern in enumerate(patterns):
            if not pattern:
                self._always.append(position)
                continue
            try:
                self._filter.Add(_loosened(pattern), options)
            except re2.error:
                self._always.append(position)
            else:
                self._filtered.append(position)
        if self._filtered:
            self._filter.Compile()

    def of(self, text: str) -> list[int]:
        """Give the positions, in order, of the expressions that might match."""
        found = self._filtered and self._filter.Match(text.encode(errors="replace"), potential=True)
        return sorted([*self._always, *(self._filtered[index] for index in found or ())])


def _loosened(pattern: str) -> str:
    """It matches all that the pattern does. RE2 would compile `.{0,200}` as 200 copies."""
    return _BOUNDED_REPEAT.sub("*", _BOUNDARY_TEST.sub("", pattern))
