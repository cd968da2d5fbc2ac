"""Deciding whether a draft may commit, against the acknowledged state alone.

Several drafts go into one record, and their commits cannot see each other. Instead each notes what
it changes, and a draft that depends on any of that waits for the next record, as does all that
follows a commit which may make entries fall or revive. So no speculative state is ever undone.
"""

from collections.abc import Iterable

from msgspec import Struct

from moot._core.model.receipt import WriteReason, refusal
from moot._core.model.records import FORMAT, HANDLING, AnyOp, Commit, Declare, Ending, Start
from moot._core.state.builder import CommitBuilder, Stale
from moot._core.state.draft import CommitResult, Draft
from moot._core.state.graph import CURRENT, HELD, NeedsArchive
from moot._core.state.source_history import SourceHistory
from moot._core.state.state import NO_HISTORY, State

MAX_GROUP_BYTES = 256 * 1024

_DONE = Ending.DONE


class Group(Struct, eq=False):
    """The commits that go into one record."""

    state: State
    board: str
    now: int
    commits: list[Commit] = []
    last: CommitBuilder | None = None
    """The commit added last. What it changes is noted only if another draft follows it."""
    changed: set[object] = set()
    declared: dict[str, Declare] = {}
    posts: int = 0
    size: int = 0
    closed: bool = False

    def defer(self, bookkeeping: Iterable[tuple[str, AnyOp]]) -> None:
        """Begin with operations on which nothing depends, each with its author."""
        for author, op in bookkeeping:
            self._append(Commit(author, self.now, [op]))

    def admits(self, draft: Draft) -> bool:
        if self.last:
            self._note(self.last)
            self.last = None
        if not self.size:
            return True
        if self.closed or draft.plan or draft.alone or self.size > MAX_GROUP_BYTES:
            return False
        changed, key = self.changed, draft.idempotency_key
        for write in draft.writes:
            gated = draft.gate and write.kind.name in changed
            if gated or (write.key or write.fingerprint) in changed:
                return False
        if marks := draft.finish or draft.claim:
            for trigger in marks.triggers:
                if (draft.author, trigger) in changed:
                    return False
        if not (draft.keys or draft.regions or draft.checks or key is not None):
            return True
        checked = [subject for subject, _ in draft.checks]
        return changed.isdisjoint([*draft.keys, *draft.regions, *checked, ("once", key)])

    def add(self, draft: Draft) -> CommitResult:
        """Judge a draft, and add its commit if there is anything to record."""
        state = self.state
        ending, conflict = _check(state, draft)
        builder = CommitBuilder(state, draft, self.board, self.declared, state.seq + self.posts)
        if ending in HANDLING:
            try:
                builder.write_all()
            except Stale as stale:
                ending, conflict, builder = Ending.STALE, stale.args[0], builder.emptied()
        if ending is not _DONE:
            if _has_happened(state, draft, ending, conflict):
                builder.write_lasting()
            elif ending is Ending.OUTDATED:
                builder.receipts = [refusal(WriteReason.OUTDATED_SOURCE)] * len(draft.writes)
        receipts = builder.receipts
        if draft.whole and not all(receipt.accepted for receipt in receipts):
            builder = builder.emptied()
        if commit := builder.build(ending, self.now):
            self._append(commit)
            self.last = builder
        position = state.position + len(self.commits)
        return CommitResult(ending, receipts, conflict, position, commit is not None)

    def _append(self, commit: Commit) -> None:
        if not self.state.format_2:
            commit.format = FORMAT
        self.commits.append(commit)

    def _note(self, builder: CommitBuilder) -> None:
        draft, changed = builder.draft, self.changed
        self.declared.update(builder.declared)
        self.posts += builder.posts
        size, closed = 100 * len(builder.ops), builder.unsettles
        for write in builder.accepted.values():
            size += len(write.raw)
            if write.kind.name not in changed:
                changed.update(write.kind.bases, (write.kind.name,))
            if identity := write.key or write.fingerprint:
                changed.add(identity)
        if draft.idempotency_key is not None:
            changed.add(("once", draft.idempotency_key))
        if marks := draft.finish or draft.claim:
            for trigger in marks.triggers:
                changed.add((draft.author, trigger))
            if draft.claim:
                changed.add("claims")
            elif self.state.history(draft.author).may_be_redo(marks.triggers):
                closed = True  # A redo withdraws whatever it does not repeat.
        self.size += size
        self.closed |= closed


def _check(state: State, draft: Draft) -> tuple[Ending, object]:
    """Say how a draft ends, and if it is stale, what has changed."""
    finish = draft.finish
    if draft.fence and not state.holds(draft.fence):
        return Ending.FENCED, None
    if finish and finish.ending not in HANDLING:
        return finish.ending, None
    if marks := finish or draft.claim:
        history = state.sources.get(draft.author, NO_HISTORY)
        for trigger in marks.triggers:
            if history.done_with(trigger) and not _supersedes(draft, history, trigger):
                return Ending.OVERTAKEN, None
        # Work on a trigger that has become outdated is kept, since it may come back equal.
        acceptable = CURRENT if finish else HELD
        for entry_id in state.needed_by(marks.triggers):
            node = state.node(entry_id)
            if not node.raw:
                raise NeedsArchive
            if node.status not in acceptable:
                return Ending.OUTRUN, None
        if draft.claim and _taken(state, draft.author, draft.claim):
            return Ending.OVERTAKEN, None
        if finish and history.trace.redone_at > (draft.snapshot or 0):
            return Ending.STALE, draft.author  # It may have run the code that is to be replaced.
        versions = history.trace.versions
        for write in draft.writes:
            if write.kind.name in versions and versions[write.kind.name] > draft.version:
                return Ending.OUTDATED, None
    if (subject := changed_read(state, draft)) is not None:
        return Ending.STALE, subject
    return finish.ending if finish else _DONE, None


def changed_read(state: State, draft: Draft) -> object:
    """Return the subject of a checked read that no longer gives the same, or None."""
    for key in draft.keys:
        live = state.live(*key)
        if (live and live.id) != draft.keys[key]:
            return key
    for name in draft.regions:
        if state.region(name).changed > (draft.snapshot or 0):
            return name
    for subject, check in draft.checks:
        if not check(state):
            return subject
    return None


def _supersedes(draft: Draft, history: SourceHistory, trigger: str) -> bool:
    return trigger in history.handled and history.handled[trigger].commit.position == draft.again


def _has_happened(state: State, draft: Draft, ending: Ending, conflict: object) -> bool:
    """Say whether a draft's lasting writes go in although the rest does not."""
    if ending is Ending.STALE and not draft.reserved:
        # If it lost a race for what it writes, such as a balance, the next try will do better.
        own = any(conflict in (w.key, w.kind.name, *w.kind.bases) for w in draft.writes)
        return draft.acted and draft.finish is not None and not own
    return ending in (Ending.OUTRUN, Ending.WAITING, Ending.STALE) and not _taken_over(state, draft)


def _taken_over(state: State, draft: Draft) -> bool:
    """Say whether another trigger has inherited a draft's effect, and will record it."""
    triggers = draft.finish.triggers if draft.finish else ()
    held = (
        state.reserved.get(region, {}).get(sought) for region, sought in draft.reserved if sought
    )
    return any(
        one is None or one[0] != draft.author or one[1].trigger not in triggers for one in held
    )


def _taken(state: State, source: str, claim: Start) -> bool:
    started = state.history(source).trace.started
    holders = (started.get(trigger) for trigger in claim.triggers)
    return any(one is not None and one != claim.worker and state.holds(one) for one in holders)
