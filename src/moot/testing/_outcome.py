"""What a board holds, without what differs harmlessly from run to run: ids, order and authors."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from moot import Entry, Fact, Question, View
from moot.types import Presence


def contents(view: View) -> list[str]:
    """Give the live facts as sorted lines. An id in a fact gives way to a digest of its entry."""
    every = view.page(Fact, limit=None, history=True)
    blanks = {entry.id: "<>" for entry in every}
    names = {
        entry.id: f"<{entry.type} {sha256(_line(entry, blanks).encode()).hexdigest()[:6]}>"
        for entry in every
    }
    live = (entry for entry in view.all(Fact) if not isinstance(entry.value, Presence))
    return sorted(_line(entry, names) for entry in live)


def _line(entry: Entry[Fact], names: Mapping[str, str]) -> str:
    data = entry.data
    if isinstance(entry.value, Question):
        data.pop("deadline", None)
    return f"{entry.type} {json.dumps(_renamed(data, names), sort_keys=True, ensure_ascii=False)}"


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {_renamed(key, names): _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        items = [_renamed(item, names) for item in value]
        only_ids = all(isinstance(item, str) and item in names for item in value)
        return sorted(items) if only_ids else items
    return names.get(value, value) if isinstance(value, str) else value
