"""The state of every trigger that a source has yet to handle.

A trigger that is wanted has exactly one `Job`, and a job is in exactly one state. Nothing here is
stored. Jobs are worked out from the board and from what the log says has been handled, claimed and
parked, so any process can pick up where another stopped.

`SourceJobs.place` is the one function that decides where a job belongs. Whatever may have changed
that, be it a commit, a claim that lapsed or a wait that is over, calls `place` again. The only
other moves are made by the activation that holds the job: to RUNNING, and from there to RETRYING or
BLOCKED. `docs/architecture.md` has the diagram.

A job holds ids and never entries, since the state may be rebuilt beneath it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from heapq import heappop, heappush
from itertools import count
from typing import Any

from msgspec import Struct

from moot._core.board.replica import Replica
from moot._core.model import trigger_ids
from moot._core.model.records import Fault
from moot._core.sources.team import Member
from moot._core.state.graph import FALLEN, HELD, CommitInfo, NeedsArchive
from moot._core.state.state import State


class JobState(StrEnum):
    NEW = "new"
    QUEUED = "queued"
    """It can start, as soon as its inbox has enough for a call."""
    DEFERRED = "deferred"
    """It is a redo, or reads what is being redone, and waits for that work to run out."""
    IN_LINE = "in line"
    """An earlier job with the same `serial_by` value has to finish first."""
    BLOCKED = "blocked"
    """It needs an entry that is outdated, or a group that is not complete."""
    CLAIMED = "claimed"
    """Another worker has it."""
    RUNNING = "running"
    RETRYING = "retrying"
    PARKED = "parked"
    CUT = "cut"
    """It is past the round limit, or its input has used up its budget."""
    GONE = "gone"
    """It has been handled, or its trigger no longer holds."""


NEW, QUEUED, DEFERRED, IN_LINE, BLOCKED, CLAIMED, RUNNING, RETRYING, PARKED, CUT, GONE = JobState

_OUT_OF_LINE = (PARKED, CUT, GONE)

tickets = count()
"""Breaks ties in the heaps, so that jobs themselves are never compared."""


class Job(Struct, eq=False):
    trigger: str
    inbox: Any
    """The `Inbox` that made it."""
    order: int
    """Jobs of one source start in this order, which is that of their triggers."""
    round: int
    cause: CommitInfo | None = None
    state: JobState = NEW
    released: bool = False
    """It has been deferred for long enough."""
    forced: bool = False
    """It was in a circle of jobs that wait for each other, and goes ahead without waiting."""
    line: str | None = None
    """Its `serial_by` value."""
    retry: object = None
    """Shared by the jobs that failed in one call, which are tried again together."""
    failures: int = 0
    since: int = 0
    """When its wait for a timer began, by the board's clock."""
    again: int = 0
    """It has been handled by the commit at this position, but its group may have changed."""
    over_budget: bool = False
    waits: tuple[int, int] = (0, 0)
    """The position at which it last had to wait, and how often it has had to there."""
    followers: Sequence[Callable[[], None]] = ()
    """Called when it is gone."""


@dataclass(frozen=True, slots=True)
class RunSettings:
    """What the jobs of all a run's sources go by."""

    replica: Replica
    since: int
    """Rounds are counted from this position."""
    depth: float
    """The last round in which a trigger may be handled."""
    worker: str | None
    """The presence under which triggers are claimed, if they are shared with other processes."""
    keeps_lines: bool
    """Activations of one source can overlap, so `serial_by` has something to do."""


@dataclass(slots=True, eq=False)
class _Line:
    waiting: list[tuple[int, int, Job]] = field(default_factory=list)
    active: Job | None = None


class SourceJobs:
    """One source's jobs."""

    def __init__(self, settings: RunSettings, member: Member) -> None:
        self.settings, self.member, self.name = settings, member, member.name
        self.replica = settings.replica
        self.jobs: dict[str, Job] = {}
        self.running = 0
        """How many of its activations are under way."""
        self.stops: defaultdict[str, int] = defaultdict(int)
        self.waiting: dict[JobState, dict[Job, None]] = {}
        """The jobs in each state, apart from QUEUED and RUNNING."""
        self.by_entry: dict[str, dict[Job, None]] = {}
        """For triggers that are more than an entry's id: the jobs that each entry is part of."""
        self.is_over_budget: Callable[[Job], bool] | None = None
        self.changed: Callable[[], None] = lambda: None
        """Called when a job enters any state but RUNNING and GONE."""
        self._lines: dict[str, _Line] = {}

    def register(self, job: Job) -> None:
        """Enter a new job, which has then to be placed."""
        trigger = job.trigger
        self.jobs[trigger] = job
        if trigger not in self.replica.state.nodes:
            for entry_id in trigger_ids.shown(trigger):
                self.by_entry.setdefault(entry_id, {})[job] = None

    def about(self, entry_id: str) -> list[Job]:
        """Return the jobs whose triggers include an entry."""
        own = [self.jobs[entry_id]] if entry_id in self.jobs else []
        return [*own, *self.by_entry.get(entry_id, ())]

    def of(self, *states: JobState) -> list[Job]:
        """Return the jobs that are in some states and are still wanted."""
        found = [job for state in states for job in self.waiting.get(state, ())]
        for job in found:
            if not self.is_wanted(job):
                self.move(job, GONE)
        return [job for job in found if job.state is not GONE]

    def is_wanted(self, job: Job) -> bool:
        """Say whether a job's trigger still holds, and has not been handled."""
        state, trigger = self.replica.state, job.trigger
        history = state.sources[self.name]
        if trigger in history.handled or trigger[0] == "#":
            again = job.again and history.handled[trigger].commit.position == job.again
            if not again and history.done_with(trigger):
                return False
        if trigger in state.nodes and state.nodes[trigger].raw:
            return state.nodes[trigger].status in HELD
        nodes = [state.node(entry_id) for entry_id in trigger_ids.shown(trigger)]
        if not all(node.raw for node in nodes):
            raise NeedsArchive
        statuses = FALLEN if trigger[0] == "-" else HELD
        return all(node.status in statuses for node in nodes) and bool(job.inbox.holds(job, state))

    def place(self, job: Job) -> None:
        """Put a job that is not running where it now belongs."""
        self.move(job, self.obstacle(job) or QUEUED)

    def obstacle(self, job: Job) -> JobState | None:
        """Return the state that a job has to wait in, or None if nothing is in its way."""
        if not self.is_wanted(job):
            return GONE
        history = self.replica.state.sources[self.name]
        if job.trigger in history.trace.parked and self._stays_parked(job):
            return PARKED
        if self.settings.worker and self.is_claimed([job], self.replica.state):
            return CLAIMED
        if job.round > self.settings.depth:
            return CUT
        if self.is_over_budget and self.is_over_budget(job):
            job.over_budget = True
            return CUT
        if not job.released and not job.again:
            state = self.replica.state
            if job.trigger in history.handled or (state.outdated and self._reads_outdated(state)):
                return DEFERRED
        if job.line is not None and self.settings.keeps_lines and not self._is_first(job, job.line):
            return IN_LINE
        return None

    def move(self, job: Job, to: JobState) -> None:
        before, job.state = job.state, to
        if before in self.waiting:
            del self.waiting[before][job]
            if not self.waiting[before]:
                del self.waiting[before]
        if to is QUEUED:
            heappush(job.inbox.heap, (job.order, next(tickets), job))
        elif to is GONE:
            del self.jobs[job.trigger]
            if self.by_entry:
                self._unlist(job)
            for follower in job.followers:
                follower()
        elif to is not RUNNING:
            self.waiting.setdefault(to, {})[job] = None
        if job.line is not None and self.settings.keeps_lines:
            self._update_line(job, job.line, before)
        if to is not RUNNING and to is not GONE:
            self.changed()

    def place_all(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            if job.state is not GONE:
                self.place(job)

    def round_after(self, cause: CommitInfo) -> int:
        return cause.round + 1 if cause.position > self.settings.since else 1

    def is_claimed(self, jobs: Sequence[Job], state: State) -> bool:
        """Say whether another live worker has one of these, or a job in the same line."""
        started, mine = state.history(self.name).trace.started, self.settings.worker
        triggers = [job.trigger for job in jobs if job.trigger in started]
        if lines := {job.line for job in jobs if job.line is not None}:
            triggers += (
                one for one in started if one in self.jobs and self.jobs[one].line in lines
            )
        holders = (started[trigger] for trigger in triggers)
        return any(one is not None and one != mine and state.holds(one) for one in holders)

    def _reads_outdated(self, state: State) -> bool:
        """Starting now would likely mean being stopped at a read, perhaps after an outside call."""
        enlist = self.member.enlist
        regions = (*enlist.reads, *(enlist.watches if self.member.acts else ()))
        return any(state.region(name).outdated for name in regions)

    def _stays_parked(self, job: Job) -> bool:
        """What another program's classes could not read, this one's may."""
        error = self.replica.state.history(self.name).trace.parked[job.trigger].error
        return (
            not error or error.fault is not Fault.UNREADABLE or error.classes == self.member.classes
        )

    def _unlist(self, job: Job) -> None:
        for entry_id in trigger_ids.shown(job.trigger):
            if self.by_entry.get(entry_id, {}).pop(job, 0) is None and not self.by_entry[entry_id]:
                del self.by_entry[entry_id]

    # Lines. Every worker has every job, so each can tell for itself which is first.

    def _first(self, line: _Line) -> Job | None:
        while line.waiting and line.waiting[0][2].state in _OUT_OF_LINE:
            heappop(line.waiting)
        return line.active or (line.waiting[0][2] if line.waiting else None)

    def _is_first(self, job: Job, name: str) -> bool:
        line = self._lines.get(name)
        first = self._first(line) if line else None
        if first is not None and first.state in (IN_LINE, QUEUED) and not self.is_wanted(first):
            self.move(first, GONE)
            return self._is_first(job, name)
        return (
            first is None
            or first is job
            or (not (line and line.active) and job.order < first.order)
        )

    def _update_line(self, job: Job, name: str, before: JobState) -> None:
        line = self._lines.setdefault(name, _Line())
        if before in (NEW, *_OUT_OF_LINE):
            heappush(line.waiting, (job.order, next(tickets), job))
        if job.state in (RUNNING, RETRYING):
            line.active = job
        elif line.active is job:
            line.active = None
        first = self._first(line)
        if first is None:
            del self._lines[name]
        elif first.state is IN_LINE and first is not job:
            self.move(first, QUEUED)  # Whether anything else is in its way is asked at its turn.
