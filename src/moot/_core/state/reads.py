"""Following reads: noticing when the answer to one has changed, and what that means.

A read is never run again here, since the fold has no classes. Instead each followed read keeps the
entries that differ from its answer. That set can also shrink: when a retraction is undone, or an
outdated entry comes back equal, the results that depend on the read are live again with no redo.

The writer has already chosen what each read follows (see `board/following.py`). Three rules are
applied here, because they depend on what happens later:

- A result is not undone by its own consequences. Otherwise a plan that found no review of itself
  would be redone for the review that it caused, without end.
- A scan that has only gained entries leaves its results live until the redo. Otherwise a slow
  source under a steady stream would never have a result that anyone could use.
- Only an activation that still matters is redone. A recount's older totals have been replaced, so
  one change costs one redo, and not one for each total that there has ever been.
"""

from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter

from moot._core.model import trigger_ids
from moot._core.model.builtin import RUNTIME
from moot._core.model.records import Follow, Read
from moot._core.state import redo
from moot._core.state.graph import (
    FALLEN,
    HELD,
    OUTDATED,
    REPLACED,
    ActivationRecord,
    Justification,
    NeedsArchive,
    Node,
    ReadSet,
    Refound,
    Rejection,
    Watch,
)
from moot._core.state.state import State
from moot._core.state.update import Update
from moot._core.state.watchers import MOVES, RETRACTIONS, WITHDRAWALS, concerns, list_for

MAX_DIFFERENCES = 8
"""Past this many, a read set is given up as stale, so that further changes cost it nothing."""

_MAX_FLIPS = 4
"""Reads that depend on each other could make one another outdated and whole without end."""

_NO_RESULT = 2**62

_ARRIVALS = (Follow.ALL, Follow.ALL_BUT_NEWS, Follow.ARRIVAL)
_LOOKUPS = ("get", "find", "entry")

_position = attrgetter("position")


def follow(update: Update, read_set: ReadSet) -> None:
    """Start following a new read set, from the snapshot at which it was read."""
    state = update.state
    for read in read_set.reads:
        if read.follow is not Follow.NEVER:
            watch = Watch(read_set, read)
            read_set.watches.append(watch)
            state.watchers.add(watch, state.regions[read.region], list_for(read))
            if state.regions[read.region].changed > read_set.snapshot:
                _catch_up(update, watch)


def _catch_up(update: Update, watch: Watch) -> None:
    """Apply what happened between a read's snapshot and its commit."""
    state, read, snapshot = update.state, watch.read, watch.owner.snapshot
    if read.key is not None or read.id is not None:
        # The commit has been checked, but not against earlier commits in the same record.
        node = state.nodes.get(read.id or "")
        if node and node.status is node.status_at(snapshot) is OUTDATED:
            return  # A redo expects it, and this very commit brings it back.
        if node and (
            read.key is None or (node.slot and node.slot.top and node.slot.top.node is node)
        ):
            _note(update, watch, node, _difference(watch, node, retraction=True))
        return
    if state.journal_after > snapshot:
        raise NeedsArchive
    region = state.regions[read.region]
    nodes = region.nodes[bisect_right(region.nodes, snapshot, key=_position) :]
    for change in region.updates[bisect_right(region.updates, snapshot, key=_position) :]:
        if type(change) is not Refound:
            nodes.append(change.node)
        elif change.changed and _revalues(watch, change.node, change.node.value_at(snapshot)[1]):
            watch.owner.grown = True
            update.read_sets[watch.owner] = None
    for node in nodes:
        if watch.subject and concerns(read, node, node.raw):
            _note(update, watch, node, _difference(watch, node, retraction=True))


def notice(update: Update, node: Node) -> None:
    """Tell the reads that an entry concerns that it has come, gone or changed."""
    state = update.state
    watchers = state.watchers
    for activation in watchers.by_trigger.get(node.id, ()):
        update.recheck(activation)
        for justification in activation.justifications:
            if justification.spared:
                update.spared[justification, node] = None
    last = MOVES
    if node.status is OUTDATED or node.status in FALLEN:
        last = RETRACTIONS if update.retraction else WITHDRAWALS
    watches = dict.fromkeys(watchers.differing.get(node, ()))
    watches.update(dict.fromkeys(_watching(state, node, last, (node.raw,))))
    changed: list[tuple[Watch, bool | None]] = []
    for watch in watches:
        if watch.owner.commit is not update.commit:
            difference = _difference(watch, node, retraction=update.retraction)
            if difference is not watch.differences.get(node):
                changed.append((watch, difference))
    own = _consequences(update, node, [w for w, d in changed if node not in w.differences])
    for watch, difference in changed:
        if watch not in own:
            _note(update, watch, node, difference)


def _watching(state: State, node: Node, last: int, raws: tuple[bytes, ...]) -> list[Watch]:
    regions, levels = (node.kind.name, *node.kind.bases), range(last + 1)
    archived = state.watchers.archived
    if archived and any((level, name) in archived for level in levels for name in regions):
        raise NeedsArchive
    if not any(state.regions[name].watches for name in regions):
        return []
    found = state.watchers.of(node, levels, raws)
    return [watch for watch in found if any(concerns(watch.read, node, raw) for raw in raws)]


def _was_given(watch: Watch, node: Node) -> bool:
    read, read_set = watch.read, watch.owner
    if read.key is not None or read.id is not None:
        return read.found and node.id == read.id
    if node.commit is read_set.commit:  # An earlier call of the same turn may have written it.
        return node.seq < _first_result(read_set)
    return node.status_at(read_set.snapshot) in HELD


def _difference(watch: Watch, node: Node, *, retraction: bool) -> bool | None:
    """Say how an entry differs from a read's answer: for certain, perhaps (False), or not."""
    follows, status, known = watch.read.follow, node.status, watch.differences.get(node)
    if not _was_given(watch, node):
        if status is OUTDATED:
            return known
        news = follows is Follow.ALL_BUT_NEWS and node.position > watch.owner.snapshot
        return True if status in HELD and follows in _ARRIVALS and not news else None
    if status in HELD:
        return None
    if status is REPLACED:
        # A new version of what was looked up is a correction, even where new entries are news.
        looked_up = follows is Follow.ALL_BUT_NEWS and watch.read.call in _LOOKUPS
        moves = looked_up or follows in (Follow.ALL, Follow.ARRIVAL)
        return True if moves or known is not None else None
    if follows is Follow.RETRACTIONS and not retraction and known is None:
        return None
    return status is not OUTDATED


def _note(update: Update, watch: Watch, node: Node, difference: bool | None) -> None:
    state, read, read_set = update.state, watch.read, watch.owner
    known = watch.differences.get(node)
    if difference is known:
        return
    update.read_sets[read_set] = None
    if read_set.activation and difference is not None:
        read_set.activation.retraction |= update.retraction
    if difference and node.status in HELD and _only_grows(watch, node):
        read_set.grown = True
        region = state.regions[read.region]
        state.watchers.remove(watch, region)
        state.watchers.add(watch, region, WITHDRAWALS)
        return
    read_set.changed += (difference is True) - (known is True)
    read_set.pending += (difference is False) - (known is False)
    if difference is None:
        _forget(state, watch, node)
    else:
        watch.differences[node] = difference
        state.watchers.differing.setdefault(node, {})[watch] = None


def _only_grows(watch: Watch, node: Node) -> bool:
    read = watch.read
    if read.follow is Follow.ARRIVAL:
        return True
    scan = read.key is None and read.id is None
    return scan and read.found and not node.slot and watch.owner.activation is not None


def _forget(state: State, watch: Watch, node: Node) -> None:
    del watch.differences[node]
    listed = state.watchers.differing[node]
    del listed[watch]
    if not listed:
        del state.watchers.differing[node]


def _first_result(read_set: ReadSet) -> int:
    """Return the lowest `seq` of its results. Nothing older can descend from them."""
    if not read_set.first_result:
        owner = read_set.activation or read_set
        seqs = (node.seq for one in owner.justifications for node in one.results)
        read_set.first_result = min(seqs, default=_NO_RESULT)
    return read_set.first_result


def _consequences(update: Update, node: Node, watches: list[Watch]) -> set[Watch]:
    """Pick out the reads whose own results led to this change."""
    watches = [watch for watch in watches if watch.read.follow is not Follow.ARRIVAL]
    floor = min((_first_result(watch.owner) for watch in watches), default=_NO_RESULT)
    if floor == _NO_RESULT:
        return set()
    if node.status in HELD or node.status is OUTDATED:
        causes = [_makers(update, one, floor) for one in node.justifications if one.holds()]
    else:
        causes = [_makers(update, update.triggers, floor)]
    return {w for w in watches if any((w.owner.activation or w.owner) in some for some in causes)}


def _makers(update: Update, start: Justification | tuple[str, ...], floor: int) -> set[object]:
    """Return the activations behind a justification or some triggers, as far back as a `seq`."""
    known = update.makers.get(start)
    if known and known[0] <= floor:
        return known[1]
    state = update.state
    makers: set[object] = set() if isinstance(start, tuple) else {start.activation or start.reads}
    seen: set[Node | Justification] = set()
    stack = _woken_by(state, start) if isinstance(start, tuple) else parents(state, start)
    while stack:
        node = stack.pop()
        if node.seq >= floor and node not in seen:
            if not node.raw:
                raise NeedsArchive
            seen.add(node)
            for justification in node.justifications:
                if not justification.cancelled and justification not in seen:
                    seen.add(justification)
                    makers.add(justification.activation or justification.reads)
                    stack += parents(state, justification)
    update.makers[start] = (floor, makers)
    return makers


def parents(state: State, justification: Justification) -> list[Node]:
    """Return what a justification cites, apart from priors, and what woke its source."""
    cited = list(justification.because[: len(justification.because) - justification.priors])
    if activation := justification.activation:
        if activation.partly_archived:
            raise NeedsArchive
        cited += _woken_by(state, justification.triggers or activation.triggers)
    return cited


def _woken_by(state: State, triggers: Iterable[str]) -> list[Node]:
    return [state.node(entry_id) for one in triggers for entry_id in trigger_ids.shown(one)]


def _revalues(watch: Watch, node: Node, old: bytes) -> bool:
    follows_values = watch.read.follow is not Follow.ARRIVAL
    return follows_values and any(concerns(watch.read, node, raw) for raw in (old, node.raw))


def notice_value(update: Update, node: Node, old: bytes, *, grown: bool) -> None:
    """Tell an entry's readers that it has gained links, or shows another finder's value."""
    last = MOVES if grown else RETRACTIONS if update.retraction else WITHDRAWALS
    found = _watching(update.state, node, last, (old, node.raw))
    watches = [w for w in found if w.owner.commit is not update.commit and _revalues(w, node, old)]
    own = _consequences(update, node, watches)
    for watch in watches:
        if watch not in own:
            watch.owner.grown = True
            watch.owner.stale |= not grown or watch.owner.activation is None
            update.read_sets[watch.owner] = None


def outdate(update: Update, activation: ActivationRecord) -> None:
    """Make an activation's results outdated, whatever it read, and have it redone if it matters."""
    if activation.reads is None and activation.justifications:
        activation.reads = ReadSet((), 0, activation.commit, activation)
    for justification in activation.justifications:
        if justification.reads is None and activation.reads:
            justification.reads = activation.reads
            activation.reads.justifications.append(justification)
    for read_set in activation.read_sets():
        read_set.stale = True
    update.recheck(activation)
    if activation.reads is None or still_matters(activation.reads):
        redo.reopen_triggers(update, activation, activation.triggers)


def lapse_personal(update: Update, node: Node) -> None:
    """End the decisions on an outdated entry whose trigger has been replaced.

    It may come back reading the same, but it is then about something that the person never saw.
    """
    for watch in update.state.watchers.differing.get(node, ()):
        if watch.owner.personal:
            watch.owner.stale = True
            update.read_sets[watch.owner] = None


def refresh(update: Update, read_set: ReadSet) -> None:
    """Work out whether a read set's results are outdated, and whether they are due for a redo."""
    state, activation = update.state, read_set.activation
    if read_set.unloaded:
        raise NeedsArchive
    if read_set.changed > MAX_DIFFERENCES or update.flips.get(read_set, 0) > _MAX_FLIPS:
        read_set.stale = True
    if activation is None:
        _refresh_guard(update, read_set)
        return
    followed = redo.is_followed(state, activation, activation.triggers)
    matters = followed and still_matters(read_set)
    touched = read_set.changed or read_set.pending or read_set.grown
    if followed and not matters and touched:
        read_set.stale = True  # It will be redone if it ever matters again.
    if read_set.stale:
        unfollow(state, read_set)
    broken = read_set.stale or read_set.changed > 0
    _set_outdated(update, read_set, matters and (broken or read_set.pending > 0))
    if broken and not followed:
        _give_up(update, read_set, activation)
    read_set.due = matters and (broken or read_set.grown)
    was_due, activation.due = activation.due, any(one.due for one in activation.read_sets())
    if activation.due and not was_due:
        for trigger in activation.triggers:
            redo.announce(update, activation, trigger)
    if (touched or broken) and (matters or not followed):
        redo.wait(state, activation)
    elif not _unresolved(activation):
        redo.stop_waiting(state, activation)
        activation.retraction &= read_set.stale


def _give_up(update: Update, read_set: ReadSet, activation: ActivationRecord) -> None:
    """Withdraw results that outlived their triggers on other grounds, once their reads differ.

    With the triggers gone, nothing would ever work them out again. An update in place is withdrawn
    too, after a retraction. That brings back the version that woke its source, for a redo.
    """
    state = update.state
    needed = ([state.node(id) for id in trigger_ids.needed(one)] for one in activation.triggers)
    gone = all(any(node.status in FALLEN for node in nodes) for nodes in needed)
    if gone or (activation.retraction and _updated_in_place(activation)):
        for justification in read_set.justifications:
            if justification.holds() and not justification.spared:
                redo.cancel(update, justification)


def _updated_in_place(activation: ActivationRecord) -> bool:
    """Say whether a key's present version is one with which an activation replaced its trigger."""
    return any(
        version.built
        and version.node.slot
        and version is version.node.slot.top
        and any(
            one.slot is version.node.slot and one.id in activation.triggers for one in made.because
        )
        for made in activation.justifications
        for version in made.versions
    )


def _unresolved(activation: ActivationRecord) -> bool:
    if activation.due or any(one.spared and not one.cancelled for one in activation.justifications):
        return True
    return any(one.changed or one.pending for one in activation.read_sets())


def _refresh_guard(update: Update, read_set: ReadSet) -> None:
    """A decision falls while its reads differ, and revives if they stop differing.

    A ruling has to be made again, since the subject may have gone to a person in between.
    """
    read_set.stale |= read_set.changed > 0 and read_set.commit.author == RUNTIME
    if read_set.stale:
        unfollow(update.state, read_set)
    broken = read_set.stale or read_set.changed > 0
    if broken != read_set.due:
        read_set.due = broken
        update.flips[read_set] = update.flips.get(read_set, 0) + 1
        for justification in read_set.justifications:
            justification.missing += 1 if broken else -1
            if broken:
                update.weaken(justification)
            elif justification.holds():
                update.strengthen(justification)
    _set_outdated(update, read_set, read_set.pending > 0)


def _set_outdated(update: Update, read_set: ReadSet, outdated: bool) -> None:
    if outdated != read_set.outdated:
        read_set.outdated = outdated
        update.flips[read_set] = update.flips.get(read_set, 0) + 1
        for justification in read_set.justifications:
            update.doubt(justification)


def still_matters(read_set: ReadSet) -> bool:
    """Say whether it wrote nothing, a record, a key's last write, or a version built upon."""
    if not read_set.justifications:
        return True
    for justification in read_set.justifications:
        if justification.cancelled:
            continue
        if any(not node.slot and not node.rejected for node in justification.results):
            return True
        for version in justification.versions:
            node = version.node
            top = node.slot.top if node.slot else None
            if version is top:
                return True
            last = top is None or top.place < version.place
            if last and node.rejected is Rejection.BANNED and not version.built:
                return True  # That value was wrong, but the one from other reads may not be.
            if version.stacked and top and top.node is not node and is_built_upon(node):
                return True
    waits = any(read.follow is Follow.ARRIVAL for read in read_set.reads)
    return waits or _has_silent_trigger(read_set)


def _has_silent_trigger(read_set: ReadSet) -> bool:
    """Say whether a group's results each name their triggers, and some trigger has none."""
    activation = read_set.activation
    if not activation or not all(one.triggers for one in activation.justifications):
        return False
    answered = {trigger for one in activation.justifications for trigger in one.triggers}
    return read_set is activation.reads and not answered.issuperset(activation.triggers)


def is_built_upon(node: Node) -> bool:
    if node.partly_archived:
        raise NeedsArchive
    # What a person or a transaction built on it cannot be redone, so it is left as it is.
    return any(use.activation and use.holds() and node not in use.superseded for use in node.uses)


def unfollow(state: State, read_set: ReadSet) -> None:
    for watch in read_set.watches:
        state.watchers.remove(watch, state.regions[watch.read.region])
        for node in list(watch.differences):
            _forget(state, watch, node)
    read_set.watches, read_set.changed, read_set.pending = [], 0, 0


def retire(update: Update, activation: ActivationRecord) -> None:
    """Stop following an activation that another has taken over from, if nothing of it is left."""
    state = update.state
    history = state.sources[activation.commit.author]
    answers = (
        history.handled.get(trigger) is activation and trigger not in history.reopened
        for trigger in activation.triggers
    )
    if any(answers) or any(not one.cancelled for one in activation.justifications):
        update.recheck(activation)
        return
    for read_set in activation.read_sets():
        unfollow(state, read_set)
        read_set.grown = read_set.due = False
    activation.due = False
    redo.stop_waiting(state, activation)


def reads_own_state(reads: Iterable[Read]) -> bool:
    """Say whether some reads were of keys that their source writes."""
    return any(read.follow is Follow.WITHDRAWALS for read in reads)
