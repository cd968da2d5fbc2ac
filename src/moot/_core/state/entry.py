"""An entry as a reader sees it."""

from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from msgspec import json

from moot._core.model import codec
from moot._core.model.canonical import moment
from moot._core.model.fact import Fact
from moot._core.state.graph import LIVE, REJECTED, Findings, Node, Status

F_co = TypeVar("F_co", bound=Fact, covariant=True)


class Entry(Generic[F_co]):
    """A fact on a board, as of one snapshot, with who posted it and when."""

    __slots__ = ("_at", "_class", "_node", "_value")

    def __init__(self, node: Node, at: int, kind: "type[F_co]") -> None:
        self._node, self._at, self._class = node, at, kind
        self._value: F_co | None = None

    @property
    def id(self) -> str:
        """Sixteen hexadecimal digits, unique within the board."""
        return self._node.id

    @property
    def seq(self) -> int:
        """Rises with each new entry on the board."""
        return self._node.seq

    @property
    def value(self) -> F_co:
        """The reader's own copy: changing a list or a dict inside it cannot touch the board."""
        if self._value is None:
            node = self._node
            if node.merged:
                self._value = self._merged_value(node.merged)
            else:
                self._value = codec.decode(self._class, node.kind, node.raw)
        return self._value

    def _merged_value(self, findings: Findings) -> F_co:
        node = self._node
        value = codec.decode(self._class, *node.value_at(self._at))
        if not findings.links:
            return value
        revoked = self._cancelled()
        values = [value] if node.position not in revoked else []
        values += (
            codec.decode(self._class, node.kind, raw)
            for position, raw in list(findings.links)
            if position <= self._at and position not in revoked
        )
        return self._class._combined(values or [value])

    @property
    def data(self) -> dict[str, Any]:
        """The value as JSON, which needs no class."""
        node = self._node
        if node.merged and node.merged.links:
            return self.value.model_dump(mode="json", by_alias=False, round_trip=True)
        return cast(dict[str, Any], json.decode(node.value_at(self._at)[1]))

    @property
    def type(self) -> str:
        """The stored name of the fact's class."""
        return self._node.kind.name

    @property
    def author(self) -> str:
        """The source or the person who first posted it."""
        return self.finders[0] if self._node.changes else self._node.commit.author

    @property
    def finders(self) -> tuple[str, ...]:
        """Everyone who has posted this value, the author first."""
        # Those who had taken it back before another found it are finders no more.
        changes = [change for change in self._node.changes if change.position <= self._at]
        revived = {now.position for was, now in pairwise(changes) if was.status is REJECTED}
        commits = (one.commit for one in self._node.justifications if one.cancelled not in revived)
        found = dict.fromkeys(one.author for one in commits if one.position <= self._at)
        return tuple(found) or (self._node.commit.author,)

    @property
    def posted_at(self) -> datetime:
        """When it was posted, by the clock of whoever posted it."""
        return moment(self._node.commit.at)

    @property
    def position(self) -> int:
        """The number of the commit that posted it."""
        return self._node.position

    @property
    def version(self) -> int:
        """The version of the source that posted it."""
        return self._node.commit.version

    @property
    def round(self) -> int:
        """The round in which it was posted. Input has 0."""
        return self._node.commit.round

    @property
    def status(self) -> Status:
        """Whether it held as of the snapshot."""
        return self._node.status_at(self._at) or LIVE

    def _cancelled(self) -> set[int]:
        """Return the positions of the findings whose justifications are all cancelled."""
        every = list(self._node.justifications)
        left = {one.commit.position for one in every if not 0 < one.cancelled <= self._at}
        return {one.commit.position for one in every} - left

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and (self.id, self.data) == (other.id, other.data)

    def __hash__(self) -> int:
        return hash(self.id)

    if not TYPE_CHECKING:  # A type checker would take this to allow any name.

        def __getattr__(self, name: str) -> Any:
            hint = "" if name.startswith("_") else f" A fact's fields are in entry.value.{name}."
            raise AttributeError(f"An Entry has no attribute {name!r}.{hint}")

    def __repr__(self) -> str:
        return f"Entry(id={self.id!r}, author={self.author!r}, value={self.value!r})"
