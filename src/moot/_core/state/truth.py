"""Truth maintenance: the status of every entry after a commit.

There are three questions, and each builds on the one before.

1. *Does it stand?* An entry stands if it is not rejected, and is lasting or has a justification
   whose grounds all stand. Counting justifications would keep a cycle alive, so each entry names
   one of them as its witness, and witnesses never form a cycle. An entry is looked at only when
   its witness fails. This is Doyle's justification-based truth maintenance.
2. *Is it current?* Of the standing versions of a key, the top one is, and the rest are replaced.
3. *Is it in doubt?* An entry that stands only on justifications that await a redo is outdated, and
   so is all that rests on it. `redo` and `reads` say which justifications those are.

An entry may change status several times on the way. Only the net change is recorded.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable
from operator import attrgetter

from moot._core.model import trigger_ids
from moot._core.state import reads, redo
from moot._core.state.graph import (
    ARCHIVED,
    HELD,
    LIVE,
    OUTDATED,
    REJECTED,
    REPLACED,
    UNSUPPORTED,
    Justification,
    NeedsArchive,
    Node,
    Refound,
    Slot,
    Status,
    StatusChange,
    Version,
)
from moot._core.state.update import Update

_seq, _place = attrgetter("seq"), attrgetter("place")


def settle(update: Update) -> None:
    """Work through all the consequences of a commit, and record them."""
    while True:
        if update.suspects or update.candidates or update.versions or update.touched:
            _settle_standing(update)
        elif update.spared:
            spared, update.spared = update.spared, {}
            for justification, changed in spared:
                redo.review(update, justification, changed)
        elif update.read_sets:
            read_sets, update.read_sets = update.read_sets, {}
            for read_set in read_sets:
                reads.refresh(update, read_set)
        elif update.unsure:
            _settle_doubt(update)
        elif update.merged:
            _show_a_finder(update, *update.merged.popitem())
        elif update.noticed:
            noticed, update.noticed = update.noticed, {}
            for node in noticed:
                reads.notice(update, node)
        else:
            _record(update)
            return


def _settle_standing(update: Update) -> None:
    lost = _withdraw(update)
    revived = [node for node in _revive(update, lost) if node not in lost]
    fallen = [node for node in lost if not node.standing]
    touched, update.touched = [*update.touched, *fallen, *revived], []
    for node in (*fallen, *revived):
        update.unsure[node] = None
        for justification in node.justifications if node.slot else ():
            update.versions += justification.versions
    versions, update.versions = update.versions, []
    for slot in dict.fromkeys([_restack(update, version) for version in versions]):
        touched += _elect(update, slot)
    _reopen_triggers(update, fallen)
    _reopen_revived(update, revived)
    for node in sorted(set(touched), key=_seq):
        _restate(update, node)


def _withdraw(update: Update) -> dict[Node, None]:
    """Take down the suspects that have no witness left, and all that rested on them."""
    lost: dict[Node, None] = {}
    while update.suspects:
        node = update.suspects.pop()
        if not node.standing:
            continue
        if not node.rejected and (node.kind.lasting or _find_witness(update, node)):
            update.unsure[node] = None
            if node.merged:
                update.merged.setdefault(node, False)
            continue
        if node.partly_archived:
            raise NeedsArchive
        node.standing = False
        lost[node] = None
        for use in node.uses:
            if use.cancelled:
                continue
            use.missing += 1
            if use.spared:
                update.spared[use, node] = None
            elif use.missing == 1 and not redo.spare(update, use, node):
                if redo.is_built(use):
                    redo.cancel(update, use)
                else:
                    update.weaken(use)
    return lost


def _find_witness(update: Update, node: Node) -> bool:
    """Keep an entry's witness, or find another. Going on from the last one skips dead ones."""
    justifications = node.justifications
    if justifications[node.witness].holds():
        return True
    for step in range(1, len(justifications)):
        number = (node.witness + step) % len(justifications)
        if justifications[number].holds() and update.may_witness(node, justifications[number]):
            node.witness = number
            return True
    return False


def _revive(update: Update, lost: Iterable[Node]) -> list[Node]:
    """Raise the candidates that have a justification, and all that they justify in turn."""
    raised = []
    update.candidates += lost
    while update.candidates:
        node = update.candidates.pop()
        if node.standing or node.rejected:
            continue
        if not node.kind.lasting:
            holding = (n for n, one in enumerate(node.justifications) if one.holds())
            if (witness := next(holding, None)) is None:
                continue
            node.witness = witness
            update.deepen(node, update.depth(node.justifications[witness]))
        if node.partly_archived:
            raise NeedsArchive
        node.standing = True
        raised.append(node)
        if node.merged:
            update.merged[node] = True
        for use in node.uses:
            if use.cancelled:
                continue
            use.missing -= 1
            if use.spared:
                update.spared[use, node] = None
            elif not use.missing:
                update.strengthen(use)
    return raised


def _restack(update: Update, version: Version) -> Slot:
    slot = version.node.slot
    assert slot
    if version.valid() != version.stacked:
        version.stacked = not version.stacked
        slot.changed = update.commit.position
        if version.stacked:
            insort(slot.stack, version, key=_place)
        else:
            del slot.stack[bisect_left(slot.stack, version.place, key=_place)]
    return slot


def _elect(update: Update, slot: Slot) -> list[Node]:
    """Make the top version of a key current, and return the entries that this concerns."""
    before, now = slot.top, slot.stack[-1] if slot.stack else None
    if now is before:
        return []
    if slot.partly_archived and not (now and before and now.place > before.place):
        raise NeedsArchive
    slot.top = now
    if (before and before.node) is not (now and now.node):
        slot.history.append((update.commit.position, now.node if now else None))
    versions = [version for version in (before, now) if version]
    for version in versions:
        update.unsure[version.node] = None
        activation = version.activation
        if activation and (version is now or not activation.partly_archived):
            update.recheck(activation)
    return [version.node for version in versions]


def _reopen_triggers(update: Update, fallen: list[Node]) -> None:
    """Decide, for results that fell, whether their triggers are to be handled again."""
    judged: set[Justification] = set()
    for node in fallen:
        for justification in () if node.rejected else node.justifications:
            activation = justification.activation
            revivable = justification.support or any(one.own for one in justification.versions)
            if node.slot and not revivable:
                # Later versions may have built on its absence.
                redo.cancel(update, justification)
            elif justification.cancelled or activation is None:
                continue
            elif any(
                n.rejected and n.commit is justification.commit for n in justification.because
            ):
                continue  # A redo could not post its own rejected result again.
            elif node.slot and justification.support:
                redo.reopen(update, justification)
            elif justification not in judged:
                judged.add(justification)
                if any(
                    _stands(update, one) for one in justification.triggers or activation.triggers
                ):
                    redo.reopen(update, justification)


def _reopen_revived(update: Update, revived: list[Node]) -> None:
    """Have a trigger handled again if it comes back, and its results still lack another ground."""
    for node in revived:
        for use in node.uses:
            activation = use.activation
            if (
                use.cancelled
                or use.spared
                or not use.missing
                or not (activation and activation.redoable)
            ):
                continue
            triggers = [one for one in use.triggers or activation.triggers if node.id in one]
            lost = any(not (result.standing or result.rejected) for result in use.results)
            self_inflicted = any(n.rejected and n.commit is use.commit for n in use.because)
            if lost and not self_inflicted and any(_stands(update, one) for one in triggers):
                redo.reopen(update, use)


def _stands(update: Update, trigger: str) -> bool:
    return all(update.state.node(entry_id).standing for entry_id in trigger_ids.needed(trigger))


def disturb(update: Update, topic: str | None) -> None:
    """Cancel format 1's decisions and rulings that held only until a topic changed."""
    for justification in update.state.guards.pop(topic or "", ()):
        redo.cancel(update, justification)


def _restate(update: Update, node: Node) -> None:
    before, now = node.status, _status(node)
    if before is not LIVE and node.archived and now is not before:
        node.archived = False  # It is in play again.
        now = _status(node)
    if now is before:
        return
    update.before.setdefault(node, before)
    node.status = now
    if before in HELD and now in HELD:
        return
    update.noticed[node] = None
    if update.state.guards:
        disturb(update, node.id)
        if LIVE in (before, now):
            disturb(update, node.topic)
    if before is REPLACED:
        update.spared.update({(use, node): None for use in node.uses if use.spared})
    top = node.slot.top if node.slot else None
    if now is REPLACED and top and not _born_beneath(update, node, top):
        _supersede(update, node, top.siblings)


def _born_beneath(update: Update, node: Node, top: Version) -> bool:
    """A late write is replaced from the start, so nothing has gone out of date by that."""
    return node.commit is update.commit and top.siblings[0].commit is not update.commit


def _status(node: Node) -> Status:
    if not node.standing:
        return REJECTED if node.rejected else UNSUPPORTED
    if node.slot and not (node.slot.top and node.slot.top.node is node):
        return REPLACED
    if node.doubted:
        return OUTDATED
    return ARCHIVED if node.archived else LIVE


def _supersede(update: Update, old: Node, replacer: list[Justification]) -> None:
    """End what cites a replaced version, except the path by which its replacer rests on it.

    The critique that led to a new draft is kept, or the new draft would fall with it.
    """
    if old.partly_archived:
        raise NeedsArchive
    citing = []
    for use in old.uses:
        if use.cancelled or old in use.superseded or old in use.results:
            continue
        if use.commit is not replacer[0].commit:
            citing.append(use)
        elif old in use.because[: len(use.because) - use.priors]:
            for result in use.results:
                result.closed = True
    if not citing:
        return
    between = _dependents(result for use in citing for result in use.results)
    between.discard(old)
    kept = set(replacer)
    stack = list(replacer)
    while stack:
        for node in stack.pop().because:
            if node in between:
                between.remove(node)
                node.closed = True
                more = [j for j in node.justifications if not j.cancelled and j not in kept]
                kept.update(more)
                stack += more
    for use in citing:
        if use in kept:
            continue
        if use.holds() and redo.spare(update, use, old):
            use.superseded += (old,)
        else:
            redo.cancel(update, use)


def _dependents(roots: Iterable[Node]) -> set[Node]:
    """Return the standing entries that might fall with these, themselves included."""
    found = {node for node in roots if node.standing}
    stack, walked = list(found), set[Justification]()
    while stack:
        node = stack.pop()
        if node.partly_archived:
            raise NeedsArchive
        for use in node.uses:
            if use.cancelled or use in walked:
                continue
            walked.add(use)
            for result in use.results:
                if result.standing and result not in found and not result.kind.lasting:
                    found.add(result)
                    stack.append(result)
    return found


def _settle_doubt(update: Update) -> None:
    while update.unsure:
        node, _ = update.unsure.popitem()
        doubted = node.standing and not node.kind.lasting and _in_doubt(node)
        if doubted == node.doubted:
            continue
        if node.partly_archived:
            raise NeedsArchive
        node.doubted = doubted
        update.touched.append(node)
        for use in node.uses:
            use.doubts += 1 if doubted else -1
            if use.doubts == doubted and not use.cancelled:
                update.doubt(use)


def _in_doubt(node: Node) -> bool:
    top = node.slot.top if node.slot else None
    if top and top.node is node and top.own and top.justifications:
        # A source's last word on a key overrides its earlier ones, even if they read the same.
        last = top.justifications[0]
        if last.reads and last.reads.outdated and last.commit.author == node.commit.author:
            return True
    if is_sound(node.justifications[node.witness]):
        return False
    # Writing a key's value back to it repeats the entry, and adds no reason to believe it.
    others = (one for one in reversed(node.justifications) if node not in one.because[-8:])
    return not any(map(is_sound, others))


def is_sound(justification: Justification) -> bool:
    """Say whether a justification holds, and nothing behind it awaits a redo."""
    if justification.spared or justification.doubts or not justification.holds():
        return False
    if justification.reads and justification.reads.unloaded:
        raise NeedsArchive
    return not (justification.reads and justification.reads.outdated)


def _show_a_finder(update: Update, node: Node, from_the_first: bool) -> None:
    """Have a merged entry show the value of its first finder that still stands."""
    findings, justifications = node.merged, node.justifications
    if not (findings and findings.variants and node.standing):
        return
    numbers = range(0 if from_the_first else findings.shown, len(justifications))
    findings.shown = next((n for n in numbers if justifications[n].holds()), findings.shown)
    old = node.raw
    kind, raw = findings.variants.get(findings.shown, findings.values[0][1:])
    if raw != old:
        if node.partly_archived:
            raise NeedsArchive
        findings.values.append((update.commit.position, kind, raw))
        node.kind, node.raw = kind, raw
        announce_value(update, node)
        reads.notice_value(update, node, old, grown=False)
        _redo_users(update, node)


def announce_value(update: Update, node: Node) -> None:
    event = Refound(node, update.commit, changed=True)
    update.events.append(event)
    for name in (node.kind.name, *node.kind.bases):
        region = update.state.regions[name]
        region.changed = update.commit.position
        region.updates.append(event)


def _redo_users(update: Update, node: Node) -> None:
    """Redo the activations that were woken by, or cited, a value that is no longer shown."""
    state = update.state
    users = [use.activation for use in node.uses if not use.cancelled and not use.support]
    users += (history.handled.get(node.id) for history in state.sources.values())
    for activation in dict.fromkeys(filter(None, users)):
        enlisted = state.history(activation.commit.author).trace.enlisted
        kinds = [state.region(name).declared for name in enlisted.writes] if enlisted else []
        if results := [r for one in activation.justifications for r in one.results]:
            kinds = [result.kind for result in results]
        harmless = kinds and not any(kind and kind.lasting for kind in kinds)
        if harmless and activation.commit is not update.commit:
            reads.outdate(update, activation)


def _record(update: Update) -> None:
    state, commit = update.state, update.commit
    state.revised = commit.position
    for node in sorted(update.before, key=_seq):
        before, now = update.before[node], node.status
        if now is before:
            continue
        change = StatusChange(node, commit, now, update.reasons.get(node, ""))
        if isinstance(node.changes, list):
            node.changes.append(change)
        else:
            node.changes = [change]
        if now is not ARCHIVED:
            state.journal.append(change)
        update.events.append(change)
        if now is OUTDATED:
            state.outdated[node] = None
        elif before is OUTDATED:
            del state.outdated[node]
        for name in (node.kind.name, *node.kind.bases):
            region = state.regions[name]
            region.changed = commit.position
            region.live += (now is LIVE) - (before is LIVE)
            region.archived += (now is ARCHIVED) - (before is ARCHIVED)
            region.outdated += (now is OUTDATED) - (before is OUTDATED)
            if now is not ARCHIVED:
                region.updates.append(change)
