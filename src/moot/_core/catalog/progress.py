"""What a board's log says about a team's work. Summaries know the scheduler only through this."""

from collections.abc import Collection, Iterable
from hashlib import blake2b

from msgspec import json

from moot._core.model.builtin import Presence
from moot._core.model.records import Enlist, Report
from moot._core.scheduler.result import Hold, StopReason
from moot._core.scheduler.worker import is_quiet
from moot._core.state.state import State

PRESENCE = Presence.__rules__.name

_FINISHED = (StopReason.QUIESCENT, StopReason.NEEDS_HUMAN)
_BLOCKED = (Hold.BUDGET, Hold.ROUND_LIMIT, Hold.PARKED, Hold.OUTDATED)


def digest(value: object) -> str:
    return blake2b(json.encode(value), digest_size=6).hexdigest()


def team_id(sources: Iterable[Enlist]) -> str:
    """Name a team by what it declares, so that a changed one looks at every board once."""
    return digest(sorted(sources, key=lambda source: source.name))


def has_work(state: State) -> bool:
    return not is_quiet(state)


def live_workers(state: State) -> tuple[str, ...]:
    return tuple(filter(state.holds, state.runs))


def can_sleep(state: State) -> bool:
    """Say whether nothing is to be done or watched for on a board, timers aside.

    Only a process that has the board open notices that an agent, or a claim's holder, has died.
    """
    if has_work(state):
        return False
    traces = [history.trace for history in state.sources.values()]
    if any(worker and state.holds(worker) for one in traces for worker in one.started.values()):
        return False
    present = (node.id for node in state.region(PRESENCE).nodes if node.id not in state.runs)
    return not any(map(state.holds, present))


def last_report(state: State, sources: Collection[str]) -> Report | None:
    runs = (run for run in reversed(state.runs.values()) if set(run.begin.sources) == set(sources))
    return next((run.report for run in runs if run.report), None)


def due(report: Report | None) -> int | None:
    """Return when a timer, a batch or a retry next needs a worker, in microseconds since 1970."""
    return report.due if report else None


def is_blocked(report: Report | None) -> bool:
    """Say whether work is left that a restarted worker, or one with other limits, might do."""
    return report is not None and any(note.held in _BLOCKED for note in report.notes.values())


def finished_team(state: State) -> tuple[str, Report] | None:
    """Return the last run's team and report, if it finished and nothing has woken it since."""
    run = next(reversed(state.runs.values()), None)
    if run is None or run.report is None or run.report.reason not in _FINISHED:
        return None
    # A run that began later may have changed what these sources declare.
    if any(other.at > run.at for other in state.runs.values()) or not can_sleep(state):
        return None
    declared = (state.history(name).trace.enlisted for name in run.begin.sources)
    return team_id(filter(None, declared)), run.report
