"""The work that a correction leaves to be done again, summed up for each source."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from moot.types import Impact


@dataclass(slots=True)
class SourceWork:
    """What one source has to do again, and what that used last time."""

    source: str
    certain: Annotated[int, Field(description="Activations that will run again.")] = 0
    possible: Annotated[
        int, Field(description="Those that run only if an earlier result comes out differently.")
    ] = 0
    tokens: int = 0
    usd: float = 0.0


def work_by_source(impact: Impact) -> list[SourceWork]:
    """Add up `impact.redone`."""
    found: dict[str, SourceWork] = {}
    for one in impact.redone:
        work = found.setdefault(one.source, SourceWork(one.source))
        work.certain += one.certain
        work.possible += not one.certain
        work.tokens += one.tokens
        work.usd += one.usd
    return list(found.values())
