"""What a source, or the author of a transaction, is allowed to do through a turn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from moot._core.model.fact import ROOT, Fact, Rules
from moot._core.model.records import Keep, Reserve
from moot._core.state.draft import Write
from moot._core.state.entry import Entry
from moot._core.state.graph import Interrupt, Node
from moot._core.state.state import State


class Permit(Protocol):
    """Raises unless a write or a retraction is allowed."""

    unrestricted: set[str]
    """Regions that it has found it need not be asked about."""

    def __call__(
        self, target: Write | Node, replaced: Callable[[], Entry[Fact] | None]
    ) -> None: ...


class Blocked(Interrupt):
    """A turn has to wait, and will then start again from a fresh snapshot."""

    def __init__(self, subject: object, until: Callable[[State], bool] | None = None) -> None:
        super().__init__(subject)
        self.subject = subject
        """The id of an outdated entry, unless there is an `until`."""
        self.until = until


@dataclass(slots=True, eq=False)
class Writer:
    """The defaults are those of a transaction."""

    author: str
    version: int = 1
    readable: frozenset[str] | None = None
    permit: Permit | None = None
    strict: bool = False
    deps: Any = None
    meter: Callable[[int, float], None] | None = None
    is_source: bool = False
    is_person: bool = False
    watches: frozenset[str] = frozenset()
    writes: tuple[Rules, ...] = ()
    downstream: Callable[[str], bool] | None = None
    """Says whether another source's work can follow from this one's."""
    counts_by_input: bool = False
    """Its spending is recorded against the outside input that led to it."""
    check_retraction: Callable[[State, Node], None] | None = None
    kept: dict[str, Keep] = field(default_factory=dict)
    """Results of `once` that are not yet in the log."""
    looks_widely: bool = False
    """It has been seen to look for several lasting facts in one call."""
    unrecorded: dict[tuple[str, ...], list[Fact]] = field(default_factory=dict)
    """By triggers, the lasting facts of a try that made an outside call and then went stale."""
    adopted: dict[str, str] = field(default_factory=dict)
    """By trigger, an idempotency key that it has inherited and not yet reserved in the log."""
    reserve: Reserve | None = None
    """What a transaction has reserved."""
    has_effects: bool = field(init=False)
    """It may write a lasting fact."""

    def __post_init__(self) -> None:
        self.has_effects = any(rules.effect or rules.name == ROOT for rules in self.writes)

    def may_write(self, region: Rules) -> bool:
        """Say whether any of what it writes would show up in a read of a region."""
        for rules in self.writes:
            if (
                region.name == rules.name
                or region.name in rules.bases
                or rules.name in region.bases
            ):
                return True
        return False
