"""Storing JSON of any size for later tries at a trigger."""

import json
from hashlib import sha256
from itertools import count
from typing import Any

from moot import Turn

_PIECE = 50_000
"""Characters. Escaped in the worst way, a piece still fits in one record."""


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


async def write(turn: Turn[Any], key: str, value: dict[str, Any]) -> None:
    """Commit a value. A large one goes in pieces, and exists once the list of them is stored."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _PIECE:
        pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
        for piece in pieces:
            await turn.keep(digest(piece), piece)
        value = {"pieces": [*map(digest, pieces)]}
    await turn.keep(key, value)


def read(turn: Turn[Any], key: str) -> Any:
    value: Any = turn.kept(key)
    if isinstance(value, dict) and "pieces" in value:
        return json.loads("".join(str(turn.kept(piece)) for piece in value["pieces"]))
    return value


def read_series(turn: Turn[Any], prefix: str) -> list[Any]:
    """Return the values under "PREFIX 0", "PREFIX 1" and so on."""
    values = []
    for number in count():
        if (value := read(turn, f"{prefix} {number}")) is None:
            break
        values.append(value)
    return values
