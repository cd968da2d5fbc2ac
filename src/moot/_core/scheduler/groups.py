"""Triggers that hand over several entries in one call: `Batch`, `When` and `Settled`.

Jobs that have been together may have to stay together. If they failed, or had an effect, a retry
with a newcomer among them would either repeat the effect or leave the newcomer out of it. Such jobs
share a *tie*, and go as the group that they were, however small it has become.
"""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any

from moot._core.scheduler.inboxes import Fail, Inbox
from moot._core.scheduler.jobs import DEFERRED, QUEUED, RUNNING, Job, SourceJobs
from moot._core.scheduler.result import Hold
from moot._core.sources.triggers import Batch, Trigger, When, label
from moot._core.state.entry import Entry
from moot._core.state.graph import HELD
from moot._core.state.view import View


def tie_of(jobs: SourceJobs, job: Job) -> object:
    history = jobs.replica.state.history(jobs.name)
    old = history.handled.get(job.trigger)
    if job.trigger in history.scopes:
        return history.scopes[job.trigger]
    if old and (old.due or old.effects):
        return old
    if old and any(node.kind.lasting for one in old.justifications for node in one.results):
        return old
    return job.retry


def take_tied(jobs: SourceJobs, first: Job) -> list[Job]:
    """Start the jobs that have to go with one, itself included, or none if it is free."""
    tie = tie_of(jobs, first)
    if tie is None:
        return []
    waiting = (job for job in list(jobs.jobs.values()) if job.state in (QUEUED, DEFERRED))
    tied = [job for job in waiting if tie_of(jobs, job) == tie and jobs.is_wanted(job)]
    for job in tied:
        jobs.move(job, RUNNING)
    return sorted(tied, key=lambda job: job.order)


def release_untied(jobs: SourceJobs) -> None:
    """Let what is left of a group that lost a member go along with the next new jobs."""
    for job in jobs.of(DEFERRED):
        if tie_of(jobs, job) is None:
            job.released = True
            jobs.place(job)


class GroupInbox(Inbox):
    groups = True
    _size: int | None = None
    _counted: Sequence[Job] = ()
    """The jobs that `ready` has just found to make a full call."""

    def ready(self) -> bool:
        first = self.first()
        return first is not None and (
            tie_of(self.jobs, first) is not None or self._is_complete(first)
        )

    def _is_complete(self, first: Job) -> bool:
        raise NotImplementedError

    def take(self) -> list[Job]:
        free, self._counted = self._counted, ()
        if tied := take_tied(self.jobs, self.heap[0][2]):
            return tied
        if not free or DEFERRED in self.jobs.waiting:
            release_untied(self.jobs)
            free = self._free_jobs()
        for job in free:
            self.jobs.move(job, RUNNING)
        return list(free)

    def _free_jobs(self) -> list[Job]:
        """Return the earliest jobs that have no tie, as many as one call takes."""
        history = self._replica.state.history(self.jobs.name)
        free: dict[Job, None] = {}
        passed: list[tuple[int, int, Job]] = []
        while len(free) != self._size and (job := self.first()):
            passed.append(heappop(self.heap))
            known = job.retry or job.trigger in history.handled or job.trigger in history.scopes
            if not known or tie_of(self.jobs, job) is None:
                free[job] = None
        for item in passed:
            heappush(self.heap, item)
        return list(free)

    def arguments(self, new: Sequence[Entry[Any]], job: Job) -> Sequence[Any]:
        return (super().arguments(new, job),)


class BatchInbox(GroupInbox):
    trigger: Batch

    def __init__(self, jobs: SourceJobs, trigger: Batch, fail: Fail) -> None:
        super().__init__(jobs, trigger, fail)
        self.timed, self._size = trigger.seconds is not None, trigger.size

    def _is_complete(self, first: Job) -> bool:
        free = self._free_jobs() if self._size and len(self.heap) >= self._size else []
        self._counted = free if len(free) == self._size else ()
        return bool(self._counted) or self.delay() == 0

    def delay(self) -> float | None:
        first = self.first() if self.trigger.seconds else None
        return self._seconds_left(first, self.trigger.seconds or 0) if first else None

    def waiting(self, count: int) -> tuple[Hold, str]:
        if self.trigger.seconds is None:
            return Hold.BATCH, f"its batch has {count} of {self.trigger.size} entries"
        return Hold.TIMER, f"its batch of {count} is not due yet"


class WhenInbox(GroupInbox):
    trigger: When

    def __init__(self, jobs: SourceJobs, trigger: Trigger, fail: Fail) -> None:
        super().__init__(jobs, trigger, fail)
        self._asked: tuple[int, int] | None = None
        self._passed = False
        self._values: dict[str, Any] = {}

    def _is_complete(self, first: Job) -> bool:
        replica, readable = self._replica, self.jobs.member.readable
        state = replica.state
        if state.outdated:  # Its test could pass only because an entry is hidden for a moment.
            others = readable.difference(self.jobs.member.enlist.writes)
            if any(state.region(name).outdated for name in others):
                return False
        changed = max(state.region(name).changed for name in readable)
        if self._asked != (changed, len(self.heap)):
            some = [job for job in self.queued() if tie_of(self.jobs, job) is None]
            view = View(state, state.position, replica.classes, replica.now(), readable, HELD)
            try:
                self._passed = bool(self.trigger.test([self._value(job) for job in some], view))
                self.jobs.stops[Hold.CONDITION] += not self._passed
            except (Exception, SystemExit) as error:
                self._passed = False
                self.park(some, error)
            self._asked = (changed, len(self.heap))
        return self._passed

    def _value(self, job: Job) -> Any:
        if job.trigger not in self._values:
            node = self._replica.state.node(job.trigger)
            (self._values[job.trigger],) = self._facts(job.trigger, [node])
        return self._values[job.trigger]

    def take(self) -> list[Job]:
        self._asked, self._values = None, {}
        return super().take()

    def waiting(self, count: int) -> tuple[Hold, str]:
        return Hold.CONDITION, f"its test said no to {count} new entries"


class SettledInbox(GroupInbox):
    is_settled: Callable[[], bool]
    """Set by the agenda, which knows what the other sources have left."""

    def ready(self) -> bool:
        return self.first() is not None and self.is_settled()

    def waiting(self, count: int) -> tuple[Hold, str]:
        regions = ", ".join(map(label, self.trigger._regions))
        return Hold.UNSETTLED, f"a source that leads to {regions} has work left"
