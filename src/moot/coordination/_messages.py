"""Messages and the pause, read from a snapshot."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from moot import BadInput, Entry, View
from moot.coordination._facts import Message, MessageType, Pause

_PAGE = 256


@dataclass(frozen=True, slots=True)
class MessageInfo:
    """A message, with its time and its place on the board."""

    type: MessageType
    sender: str
    to: str | None
    payload: Any
    at: datetime
    seq: int
    """Pass the highest one that you have read as `after`."""
    entry: str


def messages(
    view: View,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    sender: str | None = None,
    type: MessageType | str | None = None,
    to: str | None = None,
    after: int = 0,
    limit: int | None = None,
) -> list[MessageInfo]:
    """Return the messages that pass every filter, oldest first; with `limit`, only the newest.

    `since` is inclusive and `until` is not. `to` selects what was sent to that agent or to all.
    """
    if any(time and time.utcoffset() is None for time in (since, until)):
        raise BadInput("Give `since` and `until` a time zone, as in datetime.now(UTC).")
    try:
        kind = None if type is None else MessageType(type)
    except ValueError as error:
        raise BadInput(f"A message's type is one of {', '.join(MessageType)}.") from error
    found = (
        message
        for message in map(describe, _newest_first(view, after))
        if kind in (None, message.type)
        and sender in (None, message.sender)
        and (to is None or message.to in (None, to))
        and (since is None or message.at >= since)
        and (until is None or message.at < until)
    )
    return list(islice(found, limit))[::-1]


def paused(view: View) -> Pause | None:
    """Return the pause that is in force, if there is one."""
    entry = view.get(Pause)
    return entry.value if entry else None


def describe(entry: Entry[Message]) -> MessageInfo:
    said = entry.value
    return MessageInfo(
        said.type, said.sender, said.to, said.payload, entry.posted_at, entry.seq, entry.id
    )


def _newest_first(view: View, after: int) -> Iterator[Entry[Message]]:
    before = None
    while page := view.page(Message, before=before, limit=_PAGE):
        for entry in page:
            if entry.seq <= after:
                return
            yield entry
        before = page[-1].seq
