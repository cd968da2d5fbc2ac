"""A thread's entries as the messages of a chat."""

from collections.abc import Callable, Iterable
from typing import Any

from moot import Entry, Turn
from moot.llm._projection import quoted

_FRAME = 4
"""Tokens that a chat template adds to each message."""

IsReply = Callable[[Entry[Any]], bool]


def text_of(entry: Entry[Any]) -> str:
    """Return an entry's `text` field, or else its whole value."""
    text = entry.data.get("text")
    return text if isinstance(text, str) and text.strip() else quoted(entry.data)


def earlier(turn: Turn[Any], thread: Iterable[Entry[Any]], is_reply: IsReply) -> list[Entry[Any]]:
    """Return the messages before the trigger, each reply after the one it answers.

    A user may write again before a reply comes, so the order of posting is not the chat's.
    """
    now, places = min((entry.seq for entry in turn.new), default=turn.seq + 1), {}
    entries = {entry.id: entry for entry in (*thread, *turn.new)}
    for entry in entries.values():
        answered = []
        if is_reply(entry):
            grounds = (id for way in turn.why(entry.id).justifications for id in way.because)
            answered = [entries[id].seq for id in grounds if id in entries]
        places[entry.id] = (max(answered, default=entry.seq), entry.seq)
    new = {entry.id for entry in turn.new}
    before = (entry for entry in entries.values() if places[entry.id][0] < now)
    return sorted((e for e in before if e.id not in new), key=lambda entry: places[entry.id])


def size(text: str, count: Callable[[str], int]) -> int:
    return count(text) + _FRAME


def latest(
    messages: list[Entry[Any]], is_reply: IsReply, tokens: int, count: Callable[[str], int]
) -> tuple[list[Entry[Any]], int]:
    """Return the last messages that fit, and their size. They start with one of a user's."""
    start, used, best = len(messages), 0, (len(messages), 0)
    while start and (used := used + size(text_of(messages[start - 1]), count)) <= tokens:
        start -= 1
        if not is_reply(messages[start]):
            best = (start, used)
    return messages[best[0] :], best[1]
