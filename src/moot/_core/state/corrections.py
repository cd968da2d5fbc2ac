"""Folding the operations that act on earlier entries and activations, and add none."""

from msgspec.structs import replace

from moot._core.model.records import Archive, Drop, Redo, Restore, Retract, Revoke
from moot._core.state import reads, redo
from moot._core.state.graph import ActivationRecord, NeedsArchive, Node, Rejection
from moot._core.state.update import Update


def retract(update: Update, op: Retract) -> None:
    node = _suspect(update, op.id)
    node.rejected = Rejection.BANNED if op.bans else Rejection.DISOWNED
    update.reasons[node] = op.reason
    update.commit.by_person |= not op.by_agent


def restore(update: Update, op: Restore) -> None:
    node = _touch(update, op.id)
    node.rejected = None
    update.candidates.append(node)


def revoke(update: Update, op: Revoke) -> None:
    """Cancel the justifications that some commits gave an entry."""
    node = _suspect(update, op.id)
    for number, shared in enumerate(node.justifications):
        if shared.commit.position not in op.positions or shared.cancelled:
            continue
        # Other results may share the justification, so this entry gets a cancelled copy.
        own = [version for version in shared.versions if version.node is node]
        copy = replace(shared, results=[node], versions=own, cancelled=update.commit.position)
        shared.results.remove(node)
        shared.versions = [version for version in shared.versions if version.node is not node]
        node.justifications[number] = copy
        for version in own:
            version.justifications = tuple(
                copy if one is shared else one for one in version.justifications
            )
        if shared.activation:
            shared.activation.justifications = [*shared.activation.justifications, copy]
        if shared.reads and not shared.activation and not shared.results:
            reads.unfollow(update.state, shared.reads)
        update.weaken(copy)
    update.refound(node)


def archive(update: Update, op: Archive) -> None:
    for entry_id in op.ids:
        # One that is not in memory has been archived already.
        if (node := update.state.nodes.get(entry_id)) and not node.archived:
            node.archived = True
            update.touched.append(node)
    update.state.evictable = True


def reopen(update: Update, op: Redo | Drop) -> None:
    """Have triggers handled again. Their results wait for a `Redo`, and fall with a `Drop`."""
    history = update.state.sources[op.source]
    if isinstance(op, Redo):
        history.trace.redone_at = update.commit.position
    chosen: dict[ActivationRecord, set[str]] = {}
    for trigger in op.triggers:
        if trigger in history.handled:
            chosen.setdefault(history.handled[trigger], set()).add(trigger)
        elif update.state.horizon:
            raise NeedsArchive
    for activation, triggers in chosen.items():
        if isinstance(op, Redo):
            reads.outdate(update, activation)
            # Format 1 kept no order, so any of its writes may be a key's last.
            if not activation.redoable or _was_rolled_back(activation):
                redo.reopen_triggers(update, activation, activation.triggers)
        else:
            redo.reopen_triggers(update, activation, sorted(triggers))
            redo.withdraw(update, redo.Predecessor(activation, triggers, replaced=False))
            reads.retire(update, activation)


def _was_rolled_back(activation: ActivationRecord) -> bool:
    return any(
        not change.commit.activation
        for one in activation.justifications
        for node in one.results
        if node.rejected is Rejection.DISOWNED
        for change in node.changes[-1:]
    )


def _touch(update: Update, entry_id: str) -> Node:
    node = update.state.node(entry_id)
    if not node.raw:
        raise NeedsArchive
    update.touched.append(node)
    return node


def _suspect(update: Update, entry_id: str) -> Node:
    node = _touch(update, entry_id)
    update.suspects.append(node)
    update.retraction = True
    return node
