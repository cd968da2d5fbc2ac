"""Bugs to plant in how the workers make idempotency keys."""

import os

from faults.bugs import Bug
from moot._core.board import looks
from moot._core.board.effects import Effects
from moot._core.state.graph import CURRENT


def _key_per_process() -> None:
    """A key is the same on every retry in one process, but not in the next."""
    key = Effects.idempotency_key.fget
    Effects.idempotency_key = property(lambda turn: f"{key(turn)}-{os.getpid()}")


def _forget_interrupted() -> None:
    """A corrected order gets a new key, though the call for the old amount may have been made."""
    looks.inherited = lambda *_: None


def _inherit_any_key() -> None:
    """The key of an interrupted payment passes to the next order, whichever that is."""
    inherited = looks.inherited

    def from_any_order(state, subject):
        held = [one for _, one in state.reserved.get(subject[0], {}).values()]
        left = (one for one in held if not state.trigger_is(one.trigger, CURRENT))
        return inherited(state, subject) or next(left, None)

    looks.inherited = from_any_order


BUGS = {
    "key-per-process": Bug(_key_per_process, "kill", "each order is charged once", "sqlite"),
    "forget-interrupted": Bug(
        _forget_interrupted, "kill+correct", "each order is charged once", "sqlite"
    ),
    "inherit-any-key": Bug(_inherit_any_key, "kill+withdraw", "no key serves two orders", "sqlite"),
}
