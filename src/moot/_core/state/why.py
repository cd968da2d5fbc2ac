"""What an entry rests on and what was read for it, down to the input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msgspec import json

from moot._core.model.fact import Fact
from moot._core.model.records import Follow, Read
from moot._core.state import graph
from moot._core.state.entry import Entry
from moot._core.state.graph import FALLEN, HELD, Node, ReadSet, Status
from moot._core.state.state import State
from moot._core.state.watchers import concerns

_SHOWN_LINES = 200


@dataclass(frozen=True, slots=True)
class Justification:
    """One finder's reason for an entry. It needs all of `because`, and any one of `supports`."""

    author: str
    position: int
    because: tuple[str, ...]
    supports: tuple[str, ...]
    holds: bool


@dataclass(frozen=True, slots=True)
class Lookup:
    """One read that a source made while it worked an entry out."""

    call: str
    """The method, such as "get" or "find"."""
    type: str
    arguments: dict[str, Any]
    """The key, the id or the fields that were asked for."""
    position: int
    """The snapshot that was read."""
    entries: tuple[str, ...]
    """The ids of what it gave. Archived entries are left out unless `board.why` was used."""
    absent: bool
    """It gave nothing."""
    moved: bool
    """It would give something else now."""

    def __str__(self) -> str:
        arguments = "".join(f", {name}={value!r}" for name, value in self.arguments.items())
        given = ", ".join(self.entries[:5]) + (", ..." if len(self.entries) > 5 else "")
        answer = "nothing" if self.absent else given or "archived entries"
        moved = " [has changed since]" if self.moved else ""
        return f"{self.call}({self.type.removeprefix('moot.')}{arguments}) gave {answer}{moved}"


class Why:
    """A node in the tree of an entry's grounds. Its branches are read when they are asked for."""

    def __init__(
        self, state: State, node: Node, at: int, wrap: Callable[[Node], Entry[Fact]]
    ) -> None:
        self._state, self._node, self._at, self._wrap = state, node, at, wrap

    @property
    def id(self) -> str:
        """The entry's id."""
        return self._node.id

    @property
    def entry(self) -> Entry[Fact] | None:
        """None if it is in the archive, where `await board.why(id)` can reach it."""
        return self._wrap(self._node) if self._node.raw else None

    @property
    def status(self) -> Status:
        """The entry's status."""
        return self._node.status_at(self._at) or Status.ARCHIVED

    @property
    def reason(self) -> str:
        """Who made it fall or replaced it, and why. Empty if it is held."""
        change = self._node.change_at(self._at)
        if change is None or change.status in HELD:
            return ""
        if change.status is Status.UNSUPPORTED:
            return f"lost its grounds at position {change.position}"
        if change.status is Status.OUTDATED:
            return f"outdated since position {change.position}, and waiting to be redone"
        action = "retracted" if change.status is Status.REJECTED else "replaced"
        reason = f": {change.reason}" if change.reason else ""
        return f"{action} by {change.commit.author}{reason}"

    @property
    def grounds(self) -> tuple["Why", ...]:
        """The entries that it cites and then those that were read, standing or not."""
        cited = [node for one in self._justifications() for node in one.because]
        for read_set in self._read_sets():
            cited += (n for one in read_set.reads for n in self._answer(one, read_set.snapshot))
        others = (node for node in dict.fromkeys(cited) if node is not self._node)
        return tuple(Why(self._state, node, self._at, self._wrap) for node in others)

    @property
    def reads(self) -> tuple[Lookup, ...]:
        """All that its sources read while working it out, including what they found absent."""
        sets = self._read_sets()
        return tuple(self._lookup(read, one.snapshot) for one in sets for read in one.reads)

    @property
    def justifications(self) -> tuple[Justification, ...]:
        """One for each commit that posted it, or found it again."""
        by_commit: dict[int, list[graph.Justification]] = {}
        for justification in self._justifications():
            by_commit.setdefault(justification.commit.position, []).append(justification)
        return tuple(
            Justification(
                some[0].commit.author,
                position,
                tuple(dict.fromkeys(n.id for one in some for n in one.because[one.support :])),
                tuple(one.because[0].id for one in some if one.support),
                any(map(self._holds, some)),
            )
            for position, some in by_commit.items()
        )

    def walk(self) -> Iterator[tuple[int, "Why", bool]]:
        """Go through the tree in reading order, yielding depth, node, and whether it is a repeat.

        A repeat is not opened again, so the walk ends even where grounds form a cycle.
        """
        seen: set[str] = set()
        stack: list[tuple[int, Why]] = [(0, self)]
        while stack:
            depth, why = stack.pop()
            yield depth, why, why.id in seen
            if why.id not in seen:
                seen.add(why.id)
                stack += ((depth + 1, ground) for ground in reversed(why.grounds))

    def _justifications(self) -> list[graph.Justification]:
        return [one for one in self._node.justifications if one.commit.position <= self._at]

    def _read_sets(self) -> list[ReadSet]:
        """Return the reads of each finder. A redo's take the place of the earlier ones."""
        every = [one for one in self._justifications() if one.reads and one.activation]
        if not every:
            return []
        left = [one for one in every if not 0 < one.cancelled <= self._at] or every[-1:]
        if self._node.slot:  # Only a source's last write to a key is kept up to date.
            left = list({one.commit.author: one for one in left}.values())
        return list(dict.fromkeys(one.reads for one in left if one.reads))

    def _answer(self, read: Read, at: int) -> list[Node]:
        """Work out what a read gave, or would have given, at a position."""
        state = self._state
        if not read.found:
            return []
        if read.id is not None:
            return [state.nodes[read.id]] if read.id in state.nodes else []
        return self._matching(read, at)

    def _matching(self, read: Read, at: int) -> list[Node]:
        state = self._state
        region = state.region(read.region)
        if read.key is not None:
            slot = state.slot(region.declared.space, read.key) if region.declared else None
            nodes = [node for node in [slot.current_at(at) if slot else None] if node]
        elif read.id is not None:
            nodes = [state.nodes[read.id]] if read.id in state.nodes else []
        else:
            nodes = region.nodes
        held = (node for node in nodes if node.status_at(at) in HELD)
        return [node for node in held if concerns(read, node, node.value_at(at)[1])]

    def _lookup(self, read: Read, snapshot: int) -> Lookup:
        arguments = {name: json.decode(value) for name, value in (*read.where, *read.also)}
        if read.key is not None:
            arguments["key"] = json.decode(read.key)
        elif read.id is not None:
            arguments["id"] = read.id
        given, now = self._answer(read, snapshot), self._matching(read, self._at)
        # A source that reads what it writes moves its own reads, and that is no news.
        own = read.follow is Follow.WITHDRAWALS and all(node.standing for node in given)
        moved = not own and set(given) != set(now).difference([self._node])
        ids = tuple(node.id for node in given)
        return Lookup(read.call, read.region, arguments, snapshot, ids, not read.found, moved)

    def _holds(self, justification: graph.Justification) -> bool:
        fallen = any(node.status_at(self._at) in FALLEN for node in justification.because)
        return not fallen and not 0 < justification.cancelled <= self._at

    def _lines(self) -> list[str]:
        entry = self.entry
        what = f" {entry.value!r} by {', '.join(entry.finders)}" if entry else ""
        state = "" if self.status is Status.LIVE else f" [{self.reason or self.status}]"
        return [f"{self.id}{what}{state}", *(f"  read {lookup}" for lookup in self.reads)]

    def __repr__(self) -> str:
        every = (
            "  " * depth + line
            for depth, why, repeat in self.walk()
            for line in ([f"{why.id} (as above)"] if repeat else why._lines())
        )
        lines = list(islice(every, _SHOWN_LINES + 1))
        return "\n".join([*lines[:_SHOWN_LINES], "..."] if len(lines) > _SHOWN_LINES else lines)
