"""Choosing what a model is shown for one activation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from moot import BadInput, Entry, Fact, Turn
from moot.llm import _history
from moot.llm._failure import Fault, ModelFailure
from moot.llm._projection import Projection, project

Shows = Callable[[Turn[Any]], Iterable[Entry[Any]]]
Ids = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Prompt:
    board: str
    """The projection. A chat with nothing else to show has none."""
    ids: Ids
    """The real id of everything that is shown, by its short one."""
    holds: Callable[[Ids, bool], bool]
    """Says whether a conversation about other entries, finished or not, can stand for this."""
    history: Sequence[tuple[bool, str]] = ()
    """A chat's earlier messages, each with whether it is a reply."""
    message: str | None = None
    """In a chat, what woke the source."""


@dataclass(frozen=True, kw_only=True)
class Prompts:
    source: str
    writes: tuple[type[Fact], ...]
    shows: Shows
    history: Shows | None
    context: int
    count: Callable[[str], int]
    strict: bool
    keyed: bool
    """The source may write a keyed fact, so one part's answer could replace another's."""
    lasting: bool
    """It may write a lasting fact."""
    most_parts: int

    def of(self, turn: Turn[Any], *, topics: int) -> list[Prompt]:
        """Return one prompt, or several if a gathered list of entries does not fit in one.

        The first `topics` entries of the trigger are not in that list, and go in every prompt.
        """
        entries = list(self.shows(turn))
        if self.history:
            return [self._chat(turn, entries, list(self.history(turn)))]
        woke = {entry.id for entry in turn.new}
        others = [entry for entry in entries if entry.id not in woke]
        shared, left, parts = turn.new[:topics], list(turn.new[topics:]), dict[int, Prompt]()
        while left or not parts:
            new, board = (
                left,
                project(others, new=[*shared, *left], tokens=self.context, count=self.count),
            )
            while not board.shown.issuperset(entry.id for entry in (*shared, *new)):
                fitted = [entry for entry in new if entry.id in board.shown]
                new = fitted if len(fitted) < len(new) else new[1:]  # To make room for a topic.
                self._check_split(turn, possible=bool(new), parts=len(parts) + 1)
                board = project(others, new=[*shared, *new], tokens=self.context, count=self.count)
            left = [entry for entry in left if entry.id not in board.shown]
            holds = partial(self._holds, turn, others, [*shared, *new], board.ids)
            parts[min((e.seq for e in new), default=0)] = Prompt(board.text, board.ids, holds)
        return [parts[first] for first in sorted(parts)]

    def _check_split(self, turn: Turn[Any], *, possible: bool, parts: int) -> None:
        too_many = f"The {len(turn.new)} entries that woke the source do not fit in its context"
        if not possible:
            raise _too_long("What woke the source does not fit in its context.")
        if self.keyed:
            raise _too_long(f"{too_many}, and a keyed result cannot be made in parts.")
        if parts >= self.most_parts:
            raise _too_long(f"{too_many}, even in {parts} parts, one for each of its requests.")

    def _chat(self, turn: Turn[Any], entries: list[Entry[Any]], thread: list[Entry[Any]]) -> Prompt:
        message = "\n\n".join(map(_history.text_of, turn.new))
        room = self.context - _history.size(message, self.count)
        if room < 0:
            raise _too_long("The message that woke the source does not fit in its context.")
        chat = {entry.id for entry in (*thread, *turn.new)}
        others = [entry for entry in entries if entry.id not in chat]
        is_reply = partial(self._is_reply, turn)
        before = _history.earlier(turn, thread, is_reply)
        # Each of the two gets half of the room, and whatever the other does not need.
        _, needed = _history.latest(before, is_reply, room // 2, self.count)
        board = self._beside(others, room - needed)
        before, _ = _history.latest(before, is_reply, room - board.tokens, self.count)
        ids = {
            **board.ids,
            **{f"e{e.seq}": e.id for e in (*before, *turn.new) if turn.stands(e.id)},
        }
        history = [(is_reply(entry), _history.text_of(entry)) for entry in before]
        holds = partial(self._holds, turn, others, turn.new, ids)
        return Prompt(board.text, ids, holds, history, message)

    def _is_reply(self, turn: Turn[Any], entry: Entry[Any]) -> bool:
        """A reply may be another's, such as an operator's, if its class tells it from a message."""
        if entry.author == self.source:
            return True
        return isinstance(entry.value, self.writes) and all(e.type != entry.type for e in turn.new)

    def _beside(self, entries: list[Entry[Any]], tokens: int) -> Projection:
        try:
            if entries:
                return project(entries, tokens=tokens, count=self.count)
        except BadInput:
            raise _too_long("The message leaves no room for what the source reads.") from None
        return Projection("", {}, 0, {})

    def _holds(
        self,
        turn: Turn[Any],
        others: list[Entry[Any]],
        new: Sequence[Entry[Any]],
        now: Ids,
        then: Ids,
        finished: bool,
    ) -> bool:
        """Say whether a turn that had been shown `then` could still commit, and so need not ask."""
        if finished and turn.is_redo and set(now.values()) != set(then.values()):
            return False  # A redo asks again if its prompt differs at all.
        if any(turn.entry(id) is None for id in then.values()):
            return False
        unseen = set(now.values()).difference(then.values())
        others_part = {entry.id for entry in turn.new}.difference(entry.id for entry in new)
        if any(entry.id in unseen for entry in new) or not others_part.isdisjoint(then.values()):
            return False
        keyed = {name for name, kind in turn.types().items() if kind.key is not None}
        exact = self.strict or self.keyed  # A keyed result follows appends too.
        added = {entry.type for entry in others if entry.id in unseen}
        shown = set(then.values())
        if self.lasting and added - {entry.type for entry in others if entry.id in shown}:
            return False  # What cannot be taken back must not pass over the first hold, say.
        return not added if exact else added.isdisjoint(keyed)


def _too_long(what: str) -> ModelFailure:
    return ModelFailure(Fault.PROMPT_TOO_LONG, f"{what} Raise context=, or split the input.")
