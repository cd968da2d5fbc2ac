"""The arguments and rows that several tools have in common."""

from typing import Annotated, Any

from pydantic import Field

from moot import Entry, Fact
from moot._wire.names import label

LONGEST_WAIT = 50
"""Many clients give up on a call after a minute."""

Seconds = Annotated[float, Field(ge=0, le=LONGEST_WAIT, description="Seconds to wait at most.")]


def filled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", (), [], {})}


def picked(record: object, *names: str) -> dict[str, Any]:
    return filled({name: getattr(record, name) for name in names})


def entry_row(entry: Entry[Fact]) -> dict[str, Any]:
    """Return the least that a model needs of an entry, since every field costs tokens."""
    return {
        "id": entry.id,
        "type": label(entry.type),
        "by": entry.author,
        "value": filled(entry.data),
    }
