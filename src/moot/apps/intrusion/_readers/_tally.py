"""The account of one input: what was read, what was not, and what had to be assumed."""

from collections.abc import Callable
from dataclasses import dataclass, field

BAD_TIME = "Records whose time cannot be read"
_EXAMPLES = 3
_EXAMPLE_LENGTH = 200


@dataclass
class Tally:
    records: int = 0
    skipped: int = 0
    causes: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[tuple[int, str]]] = field(default_factory=dict)
    """For each cause, the first few records: their numbers and how they start."""
    assumptions: list[str] = field(default_factory=list)
    length: int = 0
    """The number of the last line or EVTX record, once the input has been read to its end."""
    on_skip: Callable[[int, str], object] | None = None
    """Is given the number and the whole text of each record that is skipped."""

    def skip(self, cause: str, record: int, text: str = "") -> None:
        self.skipped += 1
        self.causes[cause] = self.causes.get(cause, 0) + 1
        examples = self.examples.setdefault(cause, [])
        if len(examples) < _EXAMPLES:
            examples.append((record, text[:_EXAMPLE_LENGTH]))
        if self.on_skip and text:
            self.on_skip(record, text)

    def assume(self, assumption: str) -> None:
        if assumption.startswith(BAD_TIME) and any(BAD_TIME in a for a in self.assumptions):
            return  # One example is enough.
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)

    def add(self, piece: "Tally") -> None:
        """Add the account of the next piece of the same input, whose numbers start again at 1."""
        self.records += piece.records
        self.skipped += piece.skipped
        for cause, count in piece.causes.items():
            self.causes[cause] = self.causes.get(cause, 0) + count
            examples = self.examples.setdefault(cause, [])
            examples += [(self.length + at, text) for at, text in piece.examples[cause]]
            del examples[_EXAMPLES:]
        for assumption in piece.assumptions:
            self.assume(assumption)
        self.length += piece.length
