"""Where a write goes among the versions of its key.

Activations of one source overlap, so they commit in any order. If the last to commit won, five
readings could leave a key on the third. So a write that did not read its key is placed by the
order of its trigger, and a late one goes beneath the versions that its source wrote for later
triggers. A write that did read its key was checked against what it read, and goes on top of that.

A redo takes the place of the write that it corrects. A running total can then be worked out again
from the middle while its outdated top stays in place, so no reader sees a partial sum.
"""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from moot._core.model import trigger_ids
from moot._core.state import reads
from moot._core.state.graph import ActivationRecord, NeedsArchive, Node, Slot, Version
from moot._core.state.state import State
from moot._core.state.update import Update

_place, _seq = attrgetter("place"), attrgetter("seq")


def order_of(state: State, trigger: str, position: int) -> int:
    """Return a number that sorts triggers as they happened. A timer's goes by `position`."""
    if trigger[0] in "-^":
        changed = state.node(trigger_ids.shown(trigger)[0])
        return (int(trigger.rpartition("@")[2]) << 64) + changed.seq
    nodes = [state.node(entry_id) for entry_id in trigger_ids.needed(trigger)]
    if not nodes:
        return position << 64
    # Combinations that share their last entry go by the others.
    last = max(nodes, key=_seq)
    return (last.position << 64) + (last.seq << 32) + sum(node.seq for node in nodes) - last.seq


def place(
    update: Update,
    slot: Slot,
    activation: ActivationRecord | None,
    corrected: Version | None,
    *,
    built: bool,
    node: Node,
) -> tuple[int, int, int]:
    """Choose the place of a new version. `corrected` is what its predecessor wrote to the key."""
    state = update.state
    state.versions += 1
    if activation is None:
        return state.versions, 0, state.versions
    position, trace = update.commit.position, state.sources[update.commit.author].trace
    if activation not in update.orders:
        update.orders[activation] = max(order_of(state, t, position) for t in activation.triggers)
    order = update.orders[activation]
    late, trace.order = order < trace.order, max(order, trace.order)
    if corrected and (built or corrected.place[1] == order or activation.triggers[0][0] == "#"):
        return *corrected.place[:2], state.versions
    if corrected and corrected.node is node and not _overwritten(slot, corrected):
        return corrected.place[0], order, state.versions  # What others built on it stays on top.
    height = state.versions
    if late and not built:
        if slot.partly_archived and not _is_earlier(slot.top, update.commit.author, order):
            raise NeedsArchive
        for version in reversed(slot.stack):
            if _is_earlier(version, update.commit.author, order):
                break
            if version.activation and version.activation.commit.author == update.commit.author:
                height = version.place[0]
    return height, order, state.versions


def _overwritten(slot: Slot, version: Version) -> bool:
    """Say whether a version's own source has since written the key without reading it."""
    above = slot.stack[bisect_right(slot.stack, version.place, key=_place) :]
    author = version.justifications[0].commit.author
    return any(
        not one.built and one.activation and one.activation.commit.author == author for one in above
    )


def _is_earlier(version: Version | None, author: str, order: int) -> bool:
    """Say whether a source wrote a version for a trigger that came no later than `order`."""
    if version is None or version.activation is None:
        return False
    return version.activation.commit.author == author and version.place[1] <= order


def beneath(slot: Slot, version: Version) -> Version | None:
    """Return the version that a write was, or its redo will be, built on."""
    if slot.partly_archived:
        raise NeedsArchive
    number = bisect_left(slot.stack, version.place, key=_place)
    return slot.stack[number - 1] if number else None


def check_above(update: Update, slot: Slot, new: Version) -> None:
    """Have the next version redone, if it was built on something other than this one."""
    for number in range(bisect_right(slot.stack, new.place, key=_place), len(slot.stack)):
        above = slot.stack[number]
        if above.valid():
            first, activation = above.justifications[0], above.activation
            if above.built and activation and new.node not in first.because:
                reads.outdate(update, activation)
            return
