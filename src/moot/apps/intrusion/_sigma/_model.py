"""Compiled rules: plain data, which is cached as JSON and needs no pySigma to be used."""

from typing import Literal

import msgspec

Level = Literal["informational", "low", "medium", "high", "critical"]

CLOUDS = frozenset({"aws", "azure", "m365", "okta"})
KEYWORDS = ""
"""The field in which a search that names none is made: the whole record."""
EDGE = "\0"
"""Stands at both ends of a value, so that one substring search also tests starts and ends."""


class Several(str):
    """The values of a field that has more than one, on a line each. A test holds if any fits.

    An empty one has no value, and so is `null`.
    """

    __slots__ = ()


class _Node(msgspec.Struct, frozen=True, array_like=True, tag=True, gc=False):
    pass


class Contains(_Node, frozen=True):
    """The field, in lower case and between edges, holds any of the texts."""

    field: str
    texts: tuple[str, ...]


class Regex(_Node, frozen=True):
    field: str
    pattern: str


class InNetwork(_Node, frozen=True):
    field: str
    network: str


class Compare(_Node, frozen=True):
    field: str
    operator: Literal["lt", "le", "gt", "ge", "ne"]
    number: float


class Exists(_Node, frozen=True):
    field: str


class Refers(_Node, frozen=True):
    """The field holds another field, tied to its start, its end, both or neither."""

    field: str
    other: str
    at_start: bool
    at_end: bool


class And(_Node, frozen=True):
    parts: "tuple[Condition, ...]"


class Or(_Node, frozen=True):
    parts: "tuple[Condition, ...]"


class Not(_Node, frozen=True):
    part: "Condition"


Condition = Contains | Regex | InNetwork | Compare | Exists | Refers | And | Or | Not


class Source(msgspec.Struct, frozen=True, array_like=True):
    product: str = ""
    category: str = ""
    service: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.product, self.category, self.service)))


class Plan(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """All that an index has to know of a rule."""

    fields: tuple[str, ...]
    """Those whose values it reads."""
    keywords: tuple[str, ...]
    needs: dict[str, tuple[str, ...]]
    """Texts by field, of which a match holds at least one. Empty if there are no such texts."""


class Correlation(msgspec.Struct, frozen=True):
    """When the matches of other rules, close together, are a match themselves."""

    type: Literal[
        "event_count", "value_count", "value_sum", "value_avg", "temporal", "temporal_ordered"
    ]
    rules: tuple[str, ...]
    """Names or ids as written, and ids once the pack is linked."""
    seconds: int
    group_by: tuple[str, ...]
    aliases: dict[str, dict[str, str]]
    """For a name in `group_by`, the field that stands for it in each rule."""
    fields: tuple[str, ...]
    """Those whose values are counted or added up."""
    bounds: dict[Literal["lt", "le", "gt", "ge", "eq", "ne"], float]
    generate: bool


class Filter(msgspec.Struct, frozen=True):
    """A further condition for other rules."""

    title: str
    source: Source
    rules: tuple[str, ...] | None
    """Names or ids, or None for every rule of the source."""
    condition: Condition


class Rule(msgspec.Struct, frozen=True, eq=False):
    """The Detection Rule License asks that whatever reports a match names `author`."""

    id: str
    title: str
    author: str
    level: Level
    status: str
    description: str
    tactics: tuple[str, ...]
    techniques: tuple[str, ...]
    false_positives: tuple[str, ...]
    path: str
    source: Source
    condition: msgspec.Raw
    """A `Condition` as JSON, decoded only if an event might satisfy it."""
    plan: msgspec.Raw = msgspec.Raw()
    """A `Plan` as JSON, decoded only if a log of its source turns up."""
    name: str = ""
    correlation: Correlation | None = None
    """If there is one, the rule has no condition and no source of its own."""


class Unusable(msgspec.Struct, frozen=True):
    path: str
    title: str
    reason: str


decode_condition = msgspec.json.Decoder(Condition).decode
decode_plan = msgspec.json.Decoder(Plan).decode


def searchable(text: str) -> str:
    return text.lower().replace(EDGE, "\ufffd")


def edged(text: str) -> str:
    if type(text) is Several:
        return EDGE + searchable(text).replace("\n", EDGE) + EDGE
    return f"{EDGE}{searchable(text)}{EDGE}"


def cloud_field(name: str) -> str:
    """Cloud rules disagree on the case of a field, and so do the exports, so it is ignored."""
    return name.lower()
