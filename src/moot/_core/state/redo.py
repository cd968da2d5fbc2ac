"""Which triggers have to be handled again, and what becomes of their earlier results.

When a result loses a ground and its source is going to look at the matter again, withdrawing it
would be hasty: the source may well come to the same result, and everything downstream would have
been torn down and rebuilt for nothing. So its justification is *spared*. The result goes on
standing, but is outdated, which hides it from readers. The redo then either repeats it, and it is
live again under the same id, or does not, and only then does it fall.

A justification is spared while one of its triggers is still current, or has been replaced by a
version that the source has yet to handle. In the second case the old trigger is an *orphan*, and
the activation for the new version takes over its results.
"""

from collections.abc import Iterable
from typing import NamedTuple

from moot._core.model import trigger_ids
from moot._core.state.graph import (
    CURRENT,
    REPLACED,
    ActivationRecord,
    Justification,
    NeedsArchive,
    Node,
    Reopened,
    Slot,
    Version,
)
from moot._core.state.source_history import SourceHistory
from moot._core.state.state import State
from moot._core.state.update import Update


class Predecessor(NamedTuple):
    """An earlier activation whose work a new one takes over."""

    activation: ActivationRecord
    triggers: set[str]
    """Those of its triggers that are being taken over."""
    replaced: bool
    """The new activation handles other versions of them."""

    def justifications(self) -> list[Justification]:
        mine = self.activation.justifications
        return [
            one for one in mine if not one.triggers or not self.triggers.isdisjoint(one.triggers)
        ]


def predecessors(
    state: State, history: SourceHistory, triggers: Iterable[str]
) -> list[Predecessor]:
    """Find the activations that handled these triggers, or versions that they replaced."""
    found: dict[tuple[ActivationRecord, bool], set[str]] = {}
    for trigger in triggers:
        orphan = (
            history.orphans.get(lineage(state, trigger), trigger) if history.orphans else trigger
        )
        for earlier in dict.fromkeys((orphan, trigger)):
            if earlier in history.handled:
                found.setdefault((history.handled[earlier], earlier != trigger), set()).add(earlier)
    return [Predecessor(old, some, replaced) for (old, replaced), some in found.items()]


def lineage(state: State, trigger: str) -> str:
    """Name a trigger by the keys of its entries, so that all its versions have one name."""
    for entry_id in trigger_ids.needed(trigger):
        if (node := state.nodes.get(entry_id)) and node.slot:
            trigger = trigger.replace(entry_id, f"<{node.kind.space} {node.slot.key}>")
    return trigger


def successor(state: State, trigger: str) -> str | None:
    """Return the trigger that has taken this one's place, if one has."""
    found = trigger
    for entry_id in trigger_ids.needed(trigger):
        node = state.node(entry_id)
        if node.status not in CURRENT:
            if not (node.slot and node.slot.top):
                return None
            found = found.replace(entry_id, node.slot.top.node.id)
    return None if found == trigger else found


def is_followed(state: State, activation: ActivationRecord, triggers: Iterable[str]) -> bool:
    """Say whether an activation is still the answer to one of these triggers."""
    if activation.partly_archived:
        raise NeedsArchive
    handled = state.history(activation.commit.author).handled
    return any(
        handled.get(one) is activation and state.trigger_is(one, CURRENT) for one in triggers
    )


def cancel(update: Update, justification: Justification) -> None:
    """End a justification for good, and have its triggers handled again."""
    if not justification.cancelled:
        justification.cancelled = update.commit.position
        update.weaken(justification)
        activation = justification.activation
        if activation and _replaceable(justification, lasting=not activation.redoable):
            reopen(update, justification)


def _replaceable(justification: Justification, *, lasting: bool = False) -> bool:
    """Say whether a redo could improve on any of its results."""
    return any(not n.rejected and (lasting or not n.kind.lasting) for n in justification.results)


def reopen(update: Update, justification: Justification) -> None:
    activation = justification.activation
    if activation and activation not in update.reopened:
        if not justification.triggers:
            update.reopened.add(activation)
        reopen_triggers(update, activation, justification.triggers or activation.triggers)


def reopen_triggers(update: Update, activation: ActivationRecord, triggers: Iterable[str]) -> None:
    if activation.partly_archived:
        raise NeedsArchive
    state = update.state
    history = state.sources[activation.commit.author]
    for trigger in triggers:
        nodes = [state.node(entry_id) for entry_id in trigger_ids.needed(trigger)]
        if not all(node.raw for node in nodes):
            raise NeedsArchive
        if history.handled.get(trigger) is activation and trigger not in history.reopened:
            history.reopened.add(trigger)
            announce(update, activation, trigger)
            for node in nodes:
                if node.archived:
                    node.archived = False
                    update.touched.append(node)


def announce(update: Update, activation: ActivationRecord, trigger: str) -> None:
    """Tell the schedulers, now and in later runs, that a trigger needs their attention."""
    source, commit = activation.commit.author, update.commit
    history = update.state.sources[source]
    history.reopenings.append((commit.position, trigger))
    history.trace.reopened_at = commit.position
    activation.cause = commit
    activation.retraction |= update.retraction
    update.events.append(Reopened(source, trigger, commit))


def spare(update: Update, justification: Justification, lost: Node) -> bool:
    """Keep a justification that has lost a ground, if a redo may follow. `review` makes sure."""
    activation = justification.activation
    if activation is None or not activation.redoable or justification.support:
        return False
    if (activation.triggers == (lost.id,) and not lost.slot) or not _replaceable(justification):
        return False
    if (
        lost.status is REPLACED
        and not lost.standing
        and any(lost.id in one for one in activation.triggers)
    ):
        return False  # The key's later versions followed from this, so none can take its place.
    if lost.rejected and lost.commit is justification.commit:
        return False  # A redo could not post its own rejected result again.
    justification.spared = True
    update.spared[justification, lost] = None
    update.doubt(justification)
    return True


def review(update: Update, justification: Justification, changed: Node | None) -> None:
    """Decide whether a spared justification is whole again, awaits a redo, or has to go."""
    activation = justification.activation
    if justification.cancelled or not justification.spared or activation is None:
        return
    state = update.state
    history = state.sources[activation.commit.author]
    triggers = justification.triggers or activation.triggers
    concerned = _concerning(history, activation, triggers, changed)
    justification.superseded = tuple(n for n in justification.superseded if n.status is REPLACED)
    for trigger in concerned:
        name = lineage(state, trigger)
        if successor(state, trigger) is None:
            if history.orphans.get(name) == trigger:
                del history.orphans[name]
        elif history.orphans.get(name) != trigger:
            history.orphans[name] = trigger
            announce(update, activation, trigger)
    if not justification.missing and not justification.superseded and _mend(update, justification):
        update.doubt(justification)
    elif is_followed(state, activation, triggers):
        _reopen_chain(update, justification)
    elif not any(history.orphans.get(lineage(state, one)) == one for one in triggers):
        justification.spared = False
        if justification.superseded or is_built(justification):
            cancel(update, justification)
        else:
            update.weaken(justification)
    if justification.spared and not justification.cancelled:
        activation.retraction |= update.retraction
        wait(state, activation)


def _concerning(
    history: SourceHistory,
    activation: ActivationRecord,
    triggers: tuple[str, ...],
    node: Node | None,
) -> list[str]:
    if node is None:
        return []
    if history.handled.get(node.id) is activation:
        return [node.id]
    return [one for one in triggers if node.id in one and history.handled.get(one) is activation]


def _mend(update: Update, justification: Justification) -> bool:
    """Stop sparing a justification whose grounds all stand, unless they stand because of it."""
    justification.spared = False
    for node in justification.results:
        kept_by_it = node.standing and node.justifications[node.witness] is justification
        if kept_by_it and not node.kind.lasting and not update.may_witness(node, justification):
            justification.spared = True
            return False
    return True


def is_built(justification: Justification) -> bool:
    """Say whether it wrote a key that it had read.

    Such a write may not come back once it has fallen, since later ones built on its absence.
    """
    return any(version.built for version in justification.versions)


def _reopen_chain(update: Update, first: Justification) -> None:
    """Reopen a justification, and all that built on its versions, such as a running total's.

    They would be reopened one by one as each redo came out differently, at a round apiece.
    """
    stack = [first]
    while stack:
        justification = stack.pop()
        activation = justification.activation
        if activation is None or not activation.redoable:
            continue
        reopened = update.state.history(activation.commit.author).reopened
        if reopened.issuperset(justification.triggers or activation.triggers):
            continue
        reopen(update, justification)
        for version in justification.versions:
            node = version.node
            if node.partly_archived:
                raise NeedsArchive
            for use in node.uses if version.built else ():
                built_on_it = use.priors and node in use.because[-use.priors :]
                if built_on_it and not use.cancelled and use.activation not in update.reopened:
                    stack.append(use)


def wait(state: State, activation: ActivationRecord) -> None:
    """List an activation as one that has to hear of what happens to its triggers."""
    waiting = state.sources[activation.commit.author].waiting
    if activation not in waiting:
        waiting[activation] = None
        for trigger in activation.triggers:
            for entry_id in trigger_ids.needed(trigger):
                state.watchers.by_trigger.setdefault(entry_id, {})[activation] = None


def stop_waiting(state: State, activation: ActivationRecord) -> None:
    waiting, listed = state.sources[activation.commit.author].waiting, state.watchers.by_trigger
    if activation in waiting:
        del waiting[activation]
        for trigger in activation.triggers:
            for entry_id in trigger_ids.needed(trigger):
                if listed.get(entry_id, {}).pop(activation, True) is None and not listed[entry_id]:
                    del listed[entry_id]


def own_versions(earlier: list[Predecessor]) -> dict[Slot, Version]:
    """Return the lowest valid version that some predecessors gave to each key."""
    found: dict[Slot, Version] = {}
    for predecessor in earlier:
        for justification in predecessor.justifications():
            for version in justification.versions:
                slot = version.node.slot
                if slot and version.stacked and version.own:
                    found[slot] = min(found.get(slot, version), version, key=lambda v: v.place)
    return found


def lasting_results(earlier: list[Predecessor]) -> tuple[tuple[str, str], ...]:
    """Return the type and id of each lasting fact that these very triggers have given."""
    found: dict[tuple[str, str], None] = {}
    for predecessor in earlier:
        if not predecessor.replaced:
            found.update(dict.fromkeys(predecessor.activation.effects))
            results = (node for one in predecessor.justifications() for node in one.results)
            found.update({(node.kind.name, node.id): None for node in results if node.kind.lasting})
    return tuple(found)


def withdraw(update: Update, predecessor: Predecessor) -> None:
    """Cancel what a predecessor's triggers led to. A result that is repeated stays live."""
    state, old = update.state, predecessor.activation
    if old.partly_archived:
        raise NeedsArchive
    history = state.sources[old.commit.author]
    update.retraction |= old.retraction
    # A result that names no trigger of its own covers them all, and goes only when they all do.
    whole = old.due or all(
        trigger in predecessor.triggers
        or trigger in history.reopened
        or not is_followed(state, old, [trigger])
        for trigger in old.triggers
    )
    for justification in predecessor.justifications():
        if justification.triggers or whole or justification.spared:
            cancel(update, justification)
    for trigger in predecessor.triggers:
        if history.orphans.get(name := lineage(state, trigger)) == trigger:
            del history.orphans[name]
