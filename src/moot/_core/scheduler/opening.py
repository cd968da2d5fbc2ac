"""Beginning a run: announcing it on the board, and finding where its sources left off."""

from collections import defaultdict
from itertools import chain

from moot._core.board.session import Session
from moot._core.model import codec
from moot._core.model.builtin import RUNTIME
from moot._core.model.fact import ROOT
from moot._core.model.records import AnyOp, Begin
from moot._core.scheduler.flow import lineage
from moot._core.sources.team import Member, Team
from moot._core.sources.triggers import label
from moot._core.state.draft import Draft
from moot._core.state.state import State


async def announce(session: Session, team: Team, run_id: str, driver: str, resumes: bool) -> None:
    """Record the run, and whatever its sources and their types declare that is new."""
    kinds = set(chain.from_iterable(member.kinds for member in team.members))
    for kind in kinds:
        session.replica.classes.use(kind)
    declarations = sorted(map(codec.declaration, kinds), key=lambda declared: declared.name)

    def plan(state: State) -> list[AnyOp]:
        ops: list[AnyOp] = []
        for declared in declarations:
            stored = state.region(declared.name).declared
            if stored is None or stored.version <= declared.version:
                ops.append(declared)
        enlists = (member.enlist for member in team.members)
        ops += (one for one in enlists if state.history(one.name).trace.enlisted != one)
        names = tuple(member.name for member in team.members)
        return [*ops, Begin(run_id, driver, names, resumes)]

    await session.commit(Draft(RUNTIME, plan=plan))
    # A source that reads into the archive is stopped and started again, and would act twice.
    state = session.replica.state
    read = {name for one in team.members if one.acts for name in one.enlist.reads} - {ROOT}
    state.resident |= read
    if state.horizon and (
        any(state.region(name).evicted for name in read)
        or any(_may_have_missed(state, member) for member in team.members)
    ):
        await session.replica.thaw()


def _may_have_missed(state: State, member: Member) -> bool:
    """Entries are archived once the sources of the time have seen them. New code has not."""
    trace = state.history(member.name).trace
    is_new = trace.reported <= trace.redone_at or (trace.note is not None and trace.note.archived)
    return is_new and any(state.region(name).evicted for name in member.enlist.watches)


def bookmark(session: Session, member: Member) -> tuple[int, set[str]]:
    """Return a position up to which a source has dealt with everything but some entries."""
    identity, position, left = session.bookmarks.get(member.name, ((), 0, set[str]()))
    usable = identity == member.identity and position >= session.replica.state.loaded_at
    return (position, left) if usable else (0, set())


def unfed(state: State, team: Team) -> list[str]:
    """Warn of each type that is waited for, that no source writes and the board lacks."""
    written = set(chain.from_iterable(member.enlist.writes for member in team.members))
    reached = {base for region in written for base in lineage(state, region)} | {ROOT}
    waiting = defaultdict[str, list[str]](list)
    for member in team.members:
        for region in (*member.enlist.watches, *member.enlist.requires):
            waiting[region].append(member.name)
    warnings = []
    for region, names in waiting.items():
        found = state.region(region)
        if found.changed or region in reached or (found.declared and found.declared.reserved):
            continue
        if written.isdisjoint(lineage(state, region)):
            who = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
            warnings.append(
                f"Nothing writes {label(region)} and the board has none, so it cannot wake {who}."
            )
    return warnings
