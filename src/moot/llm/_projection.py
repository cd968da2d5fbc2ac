"""Cutting a board down to what fits in a prompt."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from moot import BadInput, Entry
from moot.types import Status

CITING = ("supports", "refutes")
"""The fields that hold ids."""

_ID = re.compile("[0-9a-f]{16}")
_MOST_MISSES = 50
_MOST_NAMED = 6
_PIECES = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\"[:,]\"?|  {1,7}|[^ ]| (?=[^A-Za-z])")
# Without "<" no text can close the block or spell a chat template's tokens. The rest end a line.
_UNQUOTED = re.compile("[<\x85\u2028\u2029]")


@dataclass(frozen=True, slots=True)
class Projection:
    """Some entries as text for a prompt."""

    text: str
    ids: Mapping[str, str]
    """The real id behind each short one that the text offers for citing."""
    tokens: int
    left_out: Mapping[str, int]
    """How many entries of each type did not fit."""
    shown: frozenset[str] = frozenset()
    """The ids of the entries in the text, withdrawn ones included."""


def estimate_tokens(text: str) -> int:
    """Estimate how many tokens a text takes, erring on the high side for most tokenizers."""
    return len(_PIECES.findall(text)) + (len(text.encode(errors="replace")) - len(text)) // 2


def project(
    entries: Iterable[Entry[Any]],
    *,
    new: Iterable[Entry[Any]] = (),
    tokens: int = 8000,
    count: Callable[[str], int] = estimate_tokens,
) -> Projection:
    """Quote as many entries as fit in `tokens`, each whole, and say what was left out.

    The `new` ones are chosen first, then those with the greatest `weight` (1 if they have none),
    then the latest of each type in turn. They are shown in the order in which they were posted.
    An entry's short id is "e" and its `seq`, so it is the same in every projection of a board.
    """
    fresh = {entry.id: entry for entry in new}
    ranked = _ranked({entry.id: entry for entry in entries} | fresh, fresh)
    shorts = {entry.id: _short(entry) for entry in ranked}
    render = partial(_render, ranked, fresh, count)
    bare = render([])
    room, misses, chosen = tokens - bare.tokens, 0, []
    if room < 0:
        raise BadInput(f"A projection of this board takes at least {bare.tokens} tokens.")
    for entry in ranked:
        cost = count(_line(entry, entry.id in fresh, shorts)) + 1
        if cost <= room:
            chosen.append(entry)
            room -= cost
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    # The count of a whole text need not be the sum of its lines' counts.
    while (projection := render(chosen)).tokens > tokens:
        chosen.pop()
    return projection


def _ranked(entries: Mapping[str, Entry[Any]], fresh: Mapping[str, object]) -> list[Entry[Any]]:
    places: Counter[tuple[bool, float, str]] = Counter()

    def rank(entry: Entry[Any]) -> tuple[bool, float, int]:
        weight = entry.data.get("weight")
        tier = (entry.id not in fresh, -weight if isinstance(weight, int | float) else -1.0)
        places[*tier, entry.type] += 1
        return (*tier, places[*tier, entry.type])

    return sorted(sorted(entries.values(), key=lambda entry: -entry.seq), key=rank)


def _render(
    offered: list[Entry[Any]],
    fresh: Mapping[str, object],
    count: Callable[[str], int],
    chosen: list[Entry[Any]],
) -> Projection:
    shown = sorted(chosen, key=lambda entry: entry.seq)
    shorts = {entry.id: _short(entry) for entry in shown if entry.status is Status.LIVE}
    left_out = Counter(map(_type, offered)) - Counter(map(_type, shown))
    lines = ["<board>", *(_line(entry, entry.id in fresh, shorts) for entry in shown), "</board>"]
    if left_out:
        named = [f"{number} {name}" for name, number in left_out.most_common(_MOST_NAMED)]
        more = ", and others" * (len(left_out) > _MOST_NAMED)
        lines.append(f"Left out for lack of room: {', '.join(named)}{more}.")
    text = "\n".join(lines)
    ids = {short: id for id, short in shorts.items()}
    return Projection(text, ids, count(text), {**left_out}, frozenset(e.id for e in shown))


def _line(entry: Entry[Any], new: bool, shorts: Mapping[str, str]) -> str:
    data = entry.data
    for field in CITING:
        if isinstance(cited := data.get(field), list):
            named = (shorts.get(one, one) if isinstance(one, str) else one for one in cited)
            known = [one for one in named if not _ID.fullmatch(str(one))]
            hidden = len(cited) - len(known)
            data[field] = [*known, f"{hidden} not shown"] if hidden else known
    label = _short(entry) + " new" * new if entry.status is Status.LIVE else "withdrawn"
    return f"{label} {_type(entry)} by {quoted(entry.author)}: {quoted(data)}"


def _short(entry: Entry[Any]) -> str:
    return f"e{entry.seq}"


def _type(entry: Entry[Any]) -> str:
    name = entry.type.removeprefix("moot.")
    return name if name.isidentifier() else quoted(name)


def quoted(value: object) -> str:
    """Spell a value as one line of JSON that cannot pass for a part of the prompt around it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _UNQUOTED.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
