"""What a retraction, a restoration or a redo does to a board, or would do."""

from bisect import bisect_left
from dataclasses import dataclass

from moot._core.board.corrections import Plan
from moot._core.board.replica import Replica
from moot._core.board.session import Session
from moot._core.model.fact import Fact
from moot._core.model.records import FORMAT, Commit
from moot._core.reasoning.arbiter import Outcome, outcome
from moot._core.reasoning.escalation import POLICY
from moot._core.reasoning.subjects import DECISION, subjects
from moot._core.reasoning.vocabulary import ANSWER
from moot._core.state import checkpoint
from moot._core.state.draft import Draft, check_text
from moot._core.state.entry import Entry
from moot._core.state.fold import fold
from moot._core.state.graph import CURRENT, FALLEN, OUTDATED, ActivationRecord, StatusChange
from moot._core.state.redo import successor
from moot._core.state.state import State
from moot._core.state.view import View

_NOT_HELD = (*FALLEN, OUTDATED)


@dataclass(frozen=True, slots=True)
class Rework:
    """An activation that is to be done again, with what it cost last time."""

    source: str
    triggers: tuple[str, ...]
    tokens: int
    usd: float
    certain: bool
    """False if it runs again only when something that it rests on comes out differently."""


@dataclass(frozen=True, slots=True)
class VerdictChange:
    """A subject whose outcome is different afterwards."""

    about: str
    before: Outcome
    after: Outcome


class Impact(list[Entry[Fact]]):
    """The entries that fall, become outdated or come back, and what follows from that."""

    redone: tuple[Rework, ...] = ()
    verdicts: tuple[VerdictChange, ...] = ()

    @property
    def answers(self) -> list[Entry[Fact]]:
        """The people's answers among the entries."""
        return [entry for entry in self if entry.type == ANSWER]

    @property
    def decisions(self) -> list[Entry[Fact]]:
        """The people's decisions among the entries."""
        return [entry for entry in self if entry.type == DECISION]

    @property
    def tokens(self) -> int:
        """The tokens that all of `redone` used last time."""
        return sum(one.tokens for one in self.redone)

    @property
    def usd(self) -> float:
        """What all of `redone` cost last time."""
        return sum(one.usd for one in self.redone)


async def correct(session: Session, plan: Plan, author: str, *, dry_run: bool) -> Impact:
    """Carry out a plan, or try it on a copy of the state."""
    replica = session.replica
    check_text(author, "An author")
    if not dry_run:
        result = await session.commit_as_author(Draft(author, plan=plan))
        return _impact(replica, replica.state, result.position) if result.written else Impact()
    await replica.catch_up()
    async with replica.folding:
        state = replica.state
        if state.horizon or any(node.archived for node in state.nodes.values()):
            state = await replica.replay(state.position)
        else:
            state = checkpoint.load(checkpoint.save(state))
    fold(state, Commit(author, replica.now(), plan(state), format=FORMAT))
    return _impact(replica, state, state.position)


def _impact(replica: Replica, state: State, position: int) -> Impact:
    changes = state.changes_at(position)
    nodes = dict.fromkeys(one.node for one in changes if isinstance(one, StatusChange))
    impact = Impact(
        Entry(node, position, replica.classes.find(node.kind))
        for node in nodes
        if node.status_at(position) in _NOT_HELD or node.status_at(position - 1) in _NOT_HELD
    )
    work: dict[ActivationRecord, bool] = {}
    for history in state.sources.values():
        start = bisect_left(history.reopenings, position, key=lambda item: item[0])
        for at, trigger in history.reopenings[start:]:
            stands = at == position and (
                state.trigger_is(trigger, CURRENT) or successor(state, trigger)
            )
            if stands and trigger in history.handled:
                work[history.handled[trigger]] = True
    for node in (node for node in nodes if node.status_at(position) is OUTDATED):
        for one in node.justifications:
            if one.activation and one.holds():
                work.setdefault(one.activation, False)
    impact.redone = tuple(
        Rework(one.commit.author, one.triggers, *one.cost, sure) for one, sure in work.items()
    )
    touching = subjects(state).touching
    before, after = (
        View(state, at, replica.classes, replica.now()) for at in (position - 1, position)
    )
    touched = dict.fromkeys(about for node in nodes for about in touching.get(node.id, ()))
    if any(one.node.is_a(POLICY) for one in changes if isinstance(one, StatusChange)):
        touched = dict.fromkeys(subjects(state).by_name)
    compared = (
        VerdictChange(about, outcome(before, about), outcome(after, about)) for about in touched
    )
    impact.verdicts = tuple(
        one
        for one in compared
        if (one.before.verdict, one.before.reason) != (one.after.verdict, one.after.reason)
    )
    return impact
