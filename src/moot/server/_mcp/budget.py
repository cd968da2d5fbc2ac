"""Results as JSON that fits a number of tokens, and says where it was cut."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from pydantic_core import to_jsonable_python

from moot.llm import estimate_tokens

# Without "<", no text on the board can spell a chat template's tokens.
_ESCAPED = re.compile("[<\x85\u2028\u2029\ud800-\udfff]")
_MOST_CHARACTERS_PER_TOKEN = 8
_FIELDS = 16
"""A record with no more fields than this loses none while its texts can still be shortened."""


def spell(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def cost(value: Any) -> int:
    return estimate_tokens(spell(value))


def clipped(value: Any, tokens: int) -> Any:
    """Shorten the longest texts and lists within a value until it fits."""
    shown = value = to_jsonable_python(value, inf_nan_mode="strings")
    size = tokens * _MOST_CHARACTERS_PER_TOKEN
    while len(spell(shown)) > tokens * _MOST_CHARACTERS_PER_TOKEN or cost(shown) > tokens:
        if not size:
            return "…"
        shown, size = _cut(value, size, size // 4), size * 2 // 3
    return shown


def fitting(rows: Iterable[Any], tokens: int) -> list[Any]:
    """Return the first rows that fit, and at least one. No long row crowds out all the others."""
    taken: list[Any] = []
    most = min(tokens, max(tokens // 5, 200))
    for row in rows:
        shown = clipped(row, most)
        if (tokens := tokens - cost(shown) - 1) < 0 and taken:
            break
        taken.append(shown)
    return taken


def listed(rows: Iterable[Any], total: int, tokens: int) -> list[Any]:
    taken = fitting(rows, tokens)
    return taken + [f"… {total - len(taken)} more"] * (total > len(taken))


def _cut(value: Any, size: int, depth: int) -> Any:
    if isinstance(value, str):
        over = len(value) - size
        return f"{value[:size]}… {over} more characters" if over > 24 else value
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "…"
    most = max(size // 8, 1)
    if isinstance(value, list):
        more = [f"… {len(value) - most} more"] * (len(value) > most)
        return [_cut(item, size, depth - 1) for item in value[:most]] + more
    most = max(most, min(size, _FIELDS))
    kept = {_cut(k, size, 0): _cut(v, size, depth - 1) for k, v in islice(value.items(), most)}
    return kept | ({"…": f"{len(value) - most} more"} if len(value) > most else {})
