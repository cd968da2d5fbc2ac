"""What the board says of a caller's time away, which a server that has just started cannot know."""

from typing import NamedTuple

from moot import View
from moot.coordination import Claim, Lock, Message
from moot.types import ChangeKind, Presence

_PRESENCES_SEARCHED = 1000


class Absence(NamedTuple):
    first_message: int | None
    """The position of the first message that was addressed to the caller while it was away."""
    was_holding: bool
    """It had locks or tasks when it went."""


def absence(view: View, name: str) -> Absence:
    left, holding = 0, bool(view.find(Lock, holder=name) or view.find(Claim, agent=name))
    presences = view.page(Presence, history=True, limit=_PRESENCES_SEARCHED)
    if last := next((entry for entry in presences if entry.value.name == name), None):
        changes = view.changes(last.position) or ()
        fallen = [change for change in changes if change.kind is ChangeKind.WITHDRAWN]
        left = next((one.position for one in fallen if one.entry.id == last.id), last.position)
        holding |= any(
            one.position == left and isinstance(one.entry.value, Lock | Claim) for one in fallen
        )
    sent = (entry.position for entry in view.find(Message, to=name) if entry.position > left)
    return Absence(min(sent, default=None), holding)
