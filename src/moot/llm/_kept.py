"""Storing JSON of any size for later tries at a trigger."""

import json
from hashlib import sha256
from itertools import count
from typing import Any

from moot import Turn

_PIECE = 50_000
"""Characters. Escaped in the worst way, a piece still fits in one record."""


class _Absent(Exception):
    """Nothing is kept under this key."""


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


async def write(turn: Turn[Any], key: str, value: dict[str, Any]) -> None:
    """Commit a value. A large one goes in pieces, and exists once the list of them is stored."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _PIECE:
        pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
        for piece in pieces:
            await _put(turn, digest(piece), piece)
        value = {"pieces": [*map(digest, pieces)]}
    await _put(turn, key, value)


async def read(turn: Turn[Any], key: str) -> Any:
    value = await _get(turn, key)
    if isinstance(value, dict) and "pieces" in value:
        return json.loads("".join([await _get(turn, piece) for piece in value["pieces"]]))
    return value


async def read_series(turn: Turn[Any], prefix: str) -> list[Any]:
    """Return the values under "PREFIX 0", "PREFIX 1" and so on."""
    values = []
    for number in count():
        if (value := await read(turn, f"{prefix} {number}")) is None:
            break
        values.append(value)
    return values


async def _put(turn: Turn[Any], key: str, value: object) -> None:
    async def give() -> object:
        return value

    await turn.once(key, give)


async def _get(turn: Turn[Any], key: str) -> Any:
    async def absent() -> object:
        raise _Absent

    try:
        return await turn.once(key, absent)
    except _Absent:
        return None
