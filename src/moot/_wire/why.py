"""The graph of an entry's grounds, flattened for display."""

from collections import deque
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from moot.types import Status, Why


@dataclass(frozen=True, slots=True)
class Ground:
    """A link from an entry to one that it rests on."""

    id: str
    kind: Annotated[
        Literal["because", "supports", "read"],
        Field(
            description="It needs every `because`, and any one of its `supports`. "
            "A `read` is an entry that its source looked up."
        ),
    ]
    holds: Annotated[
        bool, Field(description="Whether the link holds: a read does while its entry does.")
    ]


@dataclass(frozen=True, slots=True)
class Step:
    """One entry in the graph."""

    why: Why
    depth: int
    grounds: list[Ground]
    """Its links to other steps."""
    more: int
    """How many of its grounds were left out."""


def trace(root: Why, *, depth: float = float("inf"), limit: float = float("inf")) -> list[Step]:
    """List an entry and its grounds breadth first, each once: at most `limit`, down to `depth`."""
    waiting, seen, steps = deque([(root, 0)]), {root.id}, []
    while waiting:
        why, level = waiting.popleft()
        cited = why.grounds
        opened = cited if level < depth else ()
        for one in opened:
            if one.id not in seen and len(seen) < limit:
                seen.add(one.id)
                waiting.append((one, level + 1))
        links = _links(why, [one for one in opened if one.id in seen])
        steps.append(Step(why, level, links, len(cited) - len(links)))
    return steps


def _links(why: Why, grounds: list[Why]) -> list[Ground]:
    links: dict[str, Ground] = {}
    for one in sorted(why.justifications, key=lambda one: one.holds):  # One that holds wins.
        links |= {id: Ground(id, "because", one.holds) for id in one.because}
        links |= {id: Ground(id, "supports", one.holds) for id in one.supports}
    return [
        links.get(one.id) or Ground(one.id, "read", one.status in (Status.LIVE, Status.ARCHIVED))
        for one in grounds
    ]
