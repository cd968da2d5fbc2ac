"""Applying a commit to the state. This runs no user's code and reads no clock.

Every process must come to the same state from the same log, whatever it has dropped from memory.
So where the outcome depends on an archived entry, the fold raises `NeedsArchive`, and the caller
folds the log again from its start.
"""

from sys import intern

from moot._core.model import trigger_ids
from moot._core.model.fact import ROOT
from moot._core.model.records import (
    HANDLING,
    Again,
    Archive,
    Call,
    Commit,
    Declare,
    Drop,
    Ending,
    Finish,
    Place,
    Post,
    Redo,
    Restore,
    Retract,
    Revoke,
    StoredJustification,
)
from moot._core.state import bookkeeping, corrections, reads, redo, truth, versions
from moot._core.state.graph import (
    ARCHIVED,
    FALLEN,
    RETRACTION,
    ActivationRecord,
    CommitInfo,
    Event,
    Findings,
    Justification,
    Node,
    Parking,
    ReadSet,
    Slot,
    StatusChange,
    Version,
)
from moot._core.state.source_history import SourceHistory, Trace
from moot._core.state.state import State
from moot._core.state.update import Update

_UNKNOWN = Declare(name=ROOT, digest="", schema={})
_ONE_CALL, _IMPLIED = (Call(),), StoredJustification()
_PARKED = Ending.PARKED


def fold(state: State, commit: Commit) -> list[Event]:
    """Advance the state by one commit, and say what happened.

    After `NeedsArchive` the state is fit only for reading earlier positions.
    """
    return _Fold(state, commit).run()


class _Fold:
    __slots__ = (
        "_activations",
        "_commit",
        "_corrected",
        "_events",
        "_info",
        "_made",
        "_shared",
        "_state",
        "_trace",
        "_update",
    )

    def __init__(self, state: State, commit: Commit) -> None:
        self._state, self._commit = state, commit
        author = intern(commit.author)
        self._info = CommitInfo(state.position + 1, author, commit.at, commit.version, commit.round)
        self._events: list[Event] = []
        self._shared: dict[int, Justification] = {}
        self._made: list[Justification] = []
        self._activations: list[ActivationRecord] = []
        self._corrected: dict[ActivationRecord, dict[Slot, Version]] = {}
        self._trace: Trace | None = None
        self._update: Update | None = None

    @property
    def update(self) -> Update:
        """Most commits only append, and never need this."""
        if self._update is None:
            self._update = Update(self._state, self._info, self._events)
        return self._update

    def run(self) -> list[Event]:
        state, commit = self._state, self._commit
        if commit.format > 1 and not state.format_2:
            state.format_2 = state.position + 1
        finish = commit.ops[-1] if commit.ops else None
        if type(finish) is Finish:  # First, since the posts belong to its activations.
            self._finish(finish)
        for op in commit.ops:
            if type(op) is Post:
                self._post(op)
            elif type(op) is Again:
                self._again(op)
            elif op is finish and type(op) is Finish:
                break
            elif isinstance(op, Retract):
                self._retract(op)
            elif isinstance(op, Restore):
                corrections.restore(self.update, op)
            elif isinstance(op, Revoke):
                corrections.revoke(self.update, op)
            elif isinstance(op, Redo | Drop):
                corrections.reopen(self.update, op)
            elif isinstance(op, Archive):
                corrections.archive(self.update, op)
            else:
                bookkeeping.record(state, self._info, op, self._events)
        if self._update:
            self._update.triggers = finish.triggers if type(finish) is Finish else ()
            truth.settle(self._update)
        if commit.idempotency_key is not None:
            first = next((op.id for op in commit.ops if isinstance(op, Post | Again)), "")
            state.idempotent[commit.idempotency_key] = (first, commit.body)
        if not state.origin:
            state.origin = commit.at
        state.position += 1
        return self._events

    # Entries.

    def _post(self, post: Post) -> None:
        state, info = self._state, self._info
        kind = state.regions[post.type].declared
        if kind is None or post.id in state.nodes:
            raise ValueError(f"the entry {post.id} is repeated, or its type was never declared")
        state.seq += 1
        raw = bytes(post.value)
        node = Node(post.id, state.seq, kind, raw, info, [], None, post.fingerprint, post.order)
        if post.topic:
            node.topic = post.topic
            if post.topic in state.guards:
                truth.disturb(self.update, post.topic)
        if post.key is not None:
            slots = state.regions[kind.space].slots
            node.slot = slots.get(post.key) or slots.setdefault(post.key, Slot(post.key))
        self._justify(node, post)
        state.nodes[node.id] = node
        watched = state.watchers.archived
        for name in (kind.name, *kind.bases):
            region = state.regions[name]
            region.nodes.append(node)
            region.live += 1
            region.changed = info.position
            if region.watches or watched:
                self.update.noticed[node] = None
        state.journal.append(node)
        self._events.append(node)
        if post.fingerprint:
            state.merged[post.fingerprint] = node
        if trace := self._trace:
            trace.writes += 1
            trace.versions[post.type] = info.version

    def _again(self, again: Again) -> None:
        state, info = self._state, self._info
        fingerprint = again.fingerprint
        if (
            again.id not in state.nodes
            and fingerprint
            and fingerprint in state.archived_fingerprints
        ):
            stub = state.nodes[again.id] = Node(again.id, 0, _UNKNOWN, b"", info, [])
            stub.archived = stub.partly_archived = True
            stub.status, stub.changes = ARCHIVED, [StatusChange(stub, info, ARCHIVED)]
        node, update = state.node(again.id), self.update
        first = len(node.justifications)
        self._justify(node, again)
        if again.value:
            node.merged = node.merged or Findings()
            node.merged.links.append((info.position, bytes(again.value)))
            truth.announce_value(update, node)
            reads.notice_value(update, node, node.raw, grown=True)
        else:
            update.refound(node)
        if again.variant and node.raw:
            findings = node.merged = node.merged or Findings()
            findings.values = findings.values or [(node.position, node.kind, node.raw)]
            kind = state.regions[node.kind.name].declared or node.kind
            for number in range(first, len(node.justifications)):
                findings.variants[number] = (kind, bytes(again.variant))
        if node.merged:
            update.merged.setdefault(node, False)
        if not node.standing:
            update.candidates.append(node)
        elif node.doubted or node.slot:
            update.unsure[node] = None
        if self._trace:
            self._trace.duplicates += 1

    def _justify(self, node: Node, op: Post | Again) -> None:
        number = op.justification
        if op.supports:
            made = [self._justification(number, support) for support in op.supports]
        else:
            if number not in self._shared:
                self._shared[number] = self._justification(number)
            made = [self._shared[number]]
        new = type(op) is Post
        for justification in made:
            if new or not justification.results or justification.results[-1] is not node:
                justification.results += (node,)
                node.justifications += (justification,)
        if new:
            self._found(node)
        if node.slot:
            self._add_version(node, node.slot, made, op)

    def _found(self, node: Node) -> None:
        """Give a new entry its witness, and its place in a causal chain."""
        witness = node.justifications[0]
        if witness.missing:  # It lists a support that has fallen.
            holding = (n for n, one in enumerate(node.justifications) if not one.missing)
            node.witness = next(holding, 0)
            witness = node.justifications[node.witness]
            if witness.missing:
                self.update.suspects.append(node)
        if witness.doubts or witness.reads:
            self.update.unsure[node] = None
        if len(witness.because) == 1:
            node.depth = witness.because[0].depth + 1
        elif witness.because:
            node.depth = self.update.depth(witness)
        activation = witness.activation
        if activation and (woken_by := self._state.needed_by(activation.triggers[-1:])):
            node.input = self._state.node(woken_by[-1]).root()

    def _justification(self, number: int, support: str | None = None) -> Justification:
        state, commit = self._state, self._commit
        activations = self._activations
        if commit.justifications:
            stored = commit.justifications[number]
            ids = stored.because
        else:
            stored, ids = _IMPLIED, state.needed_by(activations[0].triggers) if activations else ()
        priors = 0
        if support or stored.priors:
            ids = tuple(dict.fromkeys((support, *ids) if support else ids))
            priors = len(set(stored.priors).difference(ids))
            ids = tuple(dict.fromkeys((*ids, *stored.priors)))
        activation = activations[stored.call] if activations else None
        because = tuple(map(state.node, ids))
        made = Justification(
            self._info, because, [], activation, stored.triggers, priors, support is not None
        )
        self._made.append(made)
        for node in because:
            if not node.standing:
                made.missing += 1
            if node.doubted:
                made.doubts += 1
            if node.uses:
                node.uses += (made,)
            else:
                node.uses = [made]
        if activation:
            if activation.reads:
                made.reads = activation.reads
            if activation.justifications:
                activation.justifications += (made,)
            else:
                activation.justifications = [made]
        if stored.reads:
            made.reads = ReadSet(stored.reads, commit.snapshot, self._info, activation)
            made.reads.personal = stored.personal
            reads.follow(self.update, made.reads)
        if made.reads:
            made.reads.justifications.append(made)
        for topic in stored.until:
            state.guards.setdefault(topic, []).append(made)
        return made

    def _add_version(
        self, node: Node, slot: Slot, made: list[Justification], op: Post | Again
    ) -> None:
        update, own, built = self.update, op.place is not None, op.place is Place.BUILT
        first = node.justifications[0]
        if (
            not own
            and type(op) is Again
            and any(v.node is node and not v.own for v in first.versions)
        ):
            return  # Its first version is valid for as long as the entry stands.
        activation = made[0].activation if own else None
        corrected = self._corrected.get(activation, {}).get(slot) if activation else None
        place = versions.place(update, slot, activation, corrected, built=built, node=node)
        version = Version(place, node, tuple(made), self._made, own, built)
        for justification in made:
            if justification.versions:
                justification.versions += (version,)
            else:
                justification.versions = [version]
        update.versions.append(version)
        update.touched.append(node)
        if built and corrected:
            versions.check_above(update, slot, version)

    def _retract(self, op: Retract) -> None:
        corrections.retract(self.update, op)
        if self._trace:
            self._trace.writes += 1
        for activation in self._activations:
            activation.effects += ((RETRACTION, op.id),)

    # Activations.

    def _finish(self, finish: Finish) -> None:
        state, info = self._state, self._info
        history = state.sources[info.author]
        trace = self._trace = history.trace
        history.finish(finish, info)
        for trigger in finish.triggers:
            shown = (trigger,) if trigger in state.nodes else trigger_ids.shown(trigger) or [""]
            for entry_id in shown:
                name = state.nodes[entry_id].kind.name if entry_id in state.nodes else "timer"
                trace.woken_by[name] = trace.woken_by.get(name, 0) + 1
        handled = finish.ending in HANDLING
        if finish.ending is _PARKED:
            self._events.append(Parking(info.author, finish.triggers, info, parked=True))
        if not handled and not any(type(op) in (Post, Again) for op in self._commit.ops):
            if state.reserved:
                bookkeeping.let_go(state, info.author, finish.triggers)
            return
        start = 0
        for call in finish.calls or _ONE_CALL:
            triggers = finish.triggers[start : start + call.size] if call.size else finish.triggers
            start += call.size
            if handled:
                made = self._handle(history, triggers, call)
            else:
                made = self._pay(history, triggers, finish)
            self._activations.append(made)
            info.activation = made
        if state.reserved:
            bookkeeping.release(state, info.author, finish.triggers)

    def _handle(
        self, history: SourceHistory, triggers: tuple[str, ...], call: Call
    ) -> ActivationRecord:
        state, info = self._state, self._info
        activation = ActivationRecord(info, triggers, (), state.format_2 > 0)
        earlier: list[redo.Predecessor] = []
        if history.may_be_redo(triggers):
            earlier = redo.predecessors(state, history, triggers)
        for trigger in triggers:
            if trigger[0] == "#" and int(trigger[1:]) > history.trace.ticks:
                history.trace.ticks, history.trace.ticked_at = int(trigger[1:]), info.at
                if not call.reads:
                    continue  # Nothing can reopen it, so it need not be remembered.
            history.handled[trigger] = activation
            if history.reopened:
                history.reopened.discard(trigger)
        if call.tokens or call.usd:
            activation.cost = (call.tokens, call.usd)
        if call.reads:
            activation.reads = ReadSet(call.reads, self._commit.snapshot, info, activation)
            reads.follow(self.update, activation.reads)
        if earlier:
            self._take_over(activation, earlier, partial=call.partial)
        return activation

    def _take_over(
        self, activation: ActivationRecord, earlier: list[redo.Predecessor], *, partial: bool
    ) -> None:
        update = self.update
        activation.times = max(one.activation.times for one in earlier) + 1
        if not activation.redoable:
            _regroup(update, earlier)
            return
        activation.cause = next((o.activation.cause for o in earlier if not o.replaced), None)
        activation.effects = redo.lasting_results(earlier)
        self._corrected[activation] = redo.own_versions(earlier)
        for predecessor in earlier:
            old = predecessor.activation
            if partial:
                _hand_over(old, activation)
            if predecessor.replaced:
                for justification in predecessor.justifications():
                    for node in justification.results:
                        reads.lapse_personal(update, node)
            redo.withdraw(update, predecessor)
            reads.retire(update, old)

    def _pay(
        self, history: SourceHistory, triggers: tuple[str, ...], finish: Finish
    ) -> ActivationRecord:
        """Record lasting writes that went in alone, so that another try does not repeat them."""
        earlier = (history.handled[trigger] for trigger in triggers if trigger in history.handled)
        made = ActivationRecord(self._info, triggers, (), self._state.format_2 > 0)
        if finish.ending is Ending.STALE and not finish.whole:
            made.times = 0  # The next try is the same attempt, and starts from what this one saw.
        activation = next(earlier, made)
        activation.paused = finish.ending is Ending.WAITING
        for trigger in triggers:
            if trigger[0] != "#":
                history.handled.setdefault(trigger, activation)
                if not finish.whole:
                    history.reopened.add(trigger)
                    history.reopenings.append((self._info.position, trigger))
            elif int(trigger[1:]) > history.trace.ticks:
                history.trace.ticks, history.trace.ticked_at = int(trigger[1:]), self._info.at
        return activation


def _hand_over(old: ActivationRecord, new: ActivationRecord) -> None:
    """Move all but an activation's questions to the redo that only asked those again."""
    staying = [one for one in old.justifications if one.reads is old.reads]
    old.justifications = [one for one in old.justifications if one.reads is not old.reads]
    new.justifications, new.reads, old.reads = staying, old.reads, None
    if new.reads:
        new.reads.activation = new
    for justification in staying:
        justification.activation = new


def _regroup(update: Update, earlier: list[redo.Predecessor]) -> None:
    """Apply format 1's rule for a redo: it cancels only what came of a batch that lost a member."""
    for predecessor in earlier:
        if len(predecessor.activation.triggers) == 1:
            continue
        for one in predecessor.justifications():
            changes = (change for node in one.because for change in node.changes)
            lapsed = any(c.status in FALLEN and c.position > one.commit.position for c in changes)
            if lapsed and not (len(one.triggers) == 1 or one.cancelled or one.support):
                one.cancelled = update.commit.position
                update.weaken(one)
