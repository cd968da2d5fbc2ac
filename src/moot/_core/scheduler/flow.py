"""Which sources lead to which, and which are idle, going by what the log says of them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from moot._core.model import trigger_ids
from moot._core.model.fact import ROOT, loaded
from moot._core.model.records import Enlist
from moot._core.scheduler.result import Hold
from moot._core.state.graph import ActivationRecord, CommitInfo
from moot._core.state.redo import is_followed
from moot._core.state.state import State

_MAX_TRAIL = 1000


class Upstream(NamedTuple):
    """All that can lead, by any way, to new entries in some regions."""

    sources: set[str]
    regions: set[str]


def lineage(state: State, region: str) -> set[str]:
    declared = state.region(region).declared
    return {region, *(declared.bases if declared else [ROOT])}


def feeds(state: State, writes: Iterable[str], regions: Iterable[str]) -> bool:
    """Say whether writing some regions can add to some others."""
    return any(
        region in lineage(state, written) or written in lineage(state, region)
        for region in regions
        for written in writes
    )


def origins(region: str) -> tuple[str, ...]:
    """Name the regions from which the runtime or a person derives a region's entries."""
    kind = loaded.get(region)
    return kind.__rules__.derived_from if kind else ()


def upstream(
    state: State, sources: Mapping[str, Enlist], regions: Iterable[str], *, by_reads: bool = False
) -> Upstream:
    """Follow what wakes each source, and with `by_reads` also what it may read."""
    found = Upstream(set(), set())
    stack, names = list(regions), list[str]()
    while stack or names:
        if names:
            name = names.pop()
            if name in sources and name not in found.sources:
                found.sources.add(name)
                enlist = sources[name]
                stack += (*enlist.watches, *enlist.requires, *(enlist.reads if by_reads else ()))
                names += (trigger.source for trigger in enlist.triggers if trigger.source)
        elif (region := stack.pop()) not in found.regions:
            found.regions.add(region)
            stack += origins(region)
            names += (name for name, one in sources.items() if feeds(state, one.writes, [region]))
    return found


def working(state: State) -> dict[str, Enlist]:
    """Return the sources of the workers that are alive."""
    runs = (run for run_id, run in state.runs.items() if state.holds(run_id))
    enlisted = (state.history(name).trace.enlisted for run in runs for name in run.begin.sources)
    return {enlist.name: enlist for enlist in enlisted if enlist}


def behind(state: State, enlist: Enlist) -> bool:
    """Say whether anything that could wake a source has happened since it was last reported on."""
    trace = state.history(enlist.name).trace
    reported, regions = trace.reported, {*enlist.watches, *enlist.requires}
    if not reported or trace.reopened_at > reported:
        return True
    if trace.note and (trace.note.held == Hold.WAITING or state.history(enlist.name).waiting):
        regions.update(enlist.reads, enlist.writes)
    for trigger in enlist.triggers:
        regions.update(enlist.reads if trigger.kind == "When" else ())
        watched = state.history(trigger.source).trace
        if trigger.source and watched.parked and watched.recent[-1][0] > reported:
            return True
    regions.update([origin for region in regions for origin in origins(region)])
    if ROOT in regions:
        regions = state.regions.keys() - {ROOT, "moot.Presence"}
    return any(state.region(name).changed > reported for name in regions)


def loop(state: State, source: str, cause: CommitInfo | None) -> tuple[str, ...]:
    """Name the cycle of sources that led to a trigger, or return nothing if there was none."""
    trail = [source]
    while cause and cause.activation and len(trail) < _MAX_TRAIL:
        if cause.author in trail:
            cycle = trail[trail.index(cause.author) :][::-1]
            first = cycle.index(min(cycle))
            return (*cycle[first:], *cycle[:first])
        trail.append(cause.author)
        cause = _cause_of(state, cause)
    return ()


def _cause_of(state: State, commit: CommitInfo) -> CommitInfo | None:
    """Return the commit that made an activation run: its trigger's, or what called for a redo."""
    assert commit.activation
    causes = (commit.activation.cause, waker(state, commit.activation.triggers, commit.position))
    earlier = (one for one in causes if one and one.position < commit.position)
    return max(earlier, key=lambda one: one.position, default=None)


def waker(state: State, triggers: Iterable[str], before: int = 2**62) -> CommitInfo | None:
    """Return the latest commit behind some triggers, looking through what the runtime derived."""
    ids = [entry_id for trigger in triggers for entry_id in trigger_ids.shown(trigger)]
    latest = None
    for node in filter(None, map(state.nodes.get, ids)):
        change = node.change_at(before - 1)
        commit = change.commit if change else node.commit
        if commit is node.commit and commit.author == "moot" and node.justifications:
            commit = waker(state, [one.id for one in node.justifications[0].because]) or commit
        if latest is None or commit.position > latest.position:
            latest = commit
    return latest


def expecting(state: State) -> Iterator[tuple[ActivationRecord, str]]:
    """Yield each activation that has stopped to wait for an entry, with that entry's region."""
    for watch in state.watchers.arrivals:
        waiter = watch.owner.activation
        if waiter and not waiter.partly_archived and is_followed(state, waiter, waiter.triggers):
            yield waiter, watch.read.region
