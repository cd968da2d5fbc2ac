"""One source's place in a run: its inboxes, what it could start, and what it has left."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from heapq import heappop, heappush, merge
from operator import attrgetter
from typing import Any

from moot._core.board.writer import Writer
from moot._core.model import trigger_ids
from moot._core.model.records import Fault
from moot._core.scheduler import groups, inboxes
from moot._core.scheduler.failures import MAX_BACKOFF
from moot._core.scheduler.gather import GatherInbox
from moot._core.scheduler.inboxes import Fail, FailureInbox, Inbox, TimerInbox
from moot._core.scheduler.jobs import (
    BLOCKED,
    CLAIMED,
    CUT,
    DEFERRED,
    GONE,
    IN_LINE,
    PARKED,
    QUEUED,
    RETRYING,
    RUNNING,
    Job,
    RunSettings,
    SourceJobs,
    tickets,
)
from moot._core.scheduler.result import Hold
from moot._core.sources import triggers
from moot._core.sources.function import FunctionSource
from moot._core.sources.limits import Usage
from moot._core.sources.team import Member
from moot._core.state.graph import ARCHIVED, CommitInfo, Node

Holding = tuple[Hold, int, str]
"""A reason, how many triggers it holds back, and a sentence."""

Call = list[Job]
"""The jobs that a source's code is given together."""

_position, _seq = attrgetter("position"), attrgetter("seq")

_INBOXES: dict[type[triggers.Trigger], Callable[[SourceJobs, Any, Fail], Inbox]] = {
    triggers.Withdrawn: inboxes.WithdrawalInbox,
    triggers.Revived: inboxes.RevivalInbox,
    triggers.Join: inboxes.JoinInbox,
    triggers.After: inboxes.DelayInbox,
    triggers.Failed: FailureInbox,
    triggers.Every: TimerInbox,
    triggers.Batch: groups.BatchInbox,
    triggers.When: groups.WhenInbox,
    triggers.Settled: groups.SettledInbox,
    triggers.Gather: GatherInbox,
}


class SourceQueue(SourceJobs):
    writer: Writer | None = None
    is_ranked = False
    """It has a place on the agenda."""
    is_superseded = False
    """A newer version of it has written one of its regions."""
    _outage: tuple[int, int | None] = (0, None)
    """How many jobs were parked when it last looked, and since when some wait for a service."""
    last_round = 0
    put_off = Hold.PENDING
    """The step of control that last kept it from acting."""
    deferred_since: float | None = None
    """The loop's time since which it has had something to do again."""

    def __init__(self, settings: RunSettings, member: Member, fail: Fail) -> None:
        super().__init__(settings, member)
        self.inboxes = [_INBOXES.get(type(one), Inbox)(self, one, fail) for one in member.triggers]
        self.is_plain = len(self.inboxes) == 1 and type(self.inboxes[0]) is Inbox
        """It makes a job of each entry, and so has nothing left when it has no jobs."""
        self.is_function = isinstance(member.source, FunctionSource)
        """Each call is made by itself. A class gets all that is new at once."""
        self.serial = not self.is_function
        """It has one activation at a time."""
        self.retries: list[tuple[float, int, Call]] = []
        """Failed calls, by the loop's time at which to try again."""
        self.used = Usage()

    # Filling.

    def scan(self, after: int, left: Iterable[str] = ()) -> None:
        """Fill the inboxes from what has happened since a position, and what was left before."""
        state = self.replica.state
        history = state.history(self.name)
        if not left and history.trace.reopened_at <= after and not history.reopened:
            news = (state.region(name).changed > after for name in self.member.enlist.watches)
            if self.is_plain and not any(news):
                return  # In a large team, this is most of them.
        earlier = sorted(map(state.node, left), key=_seq)
        for inbox in self.inboxes:
            skipped = history.handled if type(inbox) is Inbox or inbox.groups else ()
            found: list[list[Node]] = [earlier]
            changes = []
            for region in map(state.region, inbox.trigger._regions):
                recent = region.nodes[bisect_right(region.nodes, after, key=_position) :]
                found.append(
                    [n for n in recent if n.id not in skipped or not history.done_with(n.id)]
                )
                if after:
                    changes += region.updates[bisect_right(region.updates, after, key=_position) :]
            for node in filter(inbox.watches, merge(*found, key=_seq)):
                inbox.see(node, node.commit)
            for change in changes:
                if inbox.watches(change.node):
                    inbox.see(change.node, change.commit)
            if isinstance(inbox, FailureInbox):
                inbox.see_parked(list(state.history(inbox.trigger.source).trace.parked), _EARLIER)
        start = bisect_right(history.reopenings, after, key=lambda item: item[0])
        again = (
            [trigger for _, trigger in history.reopenings[start:]] if after else [*history.reopened]
        )
        if not after:
            again += (trigger for old in history.waiting for trigger in old.triggers)
        for trigger in dict.fromkeys(again):
            self.reopen(trigger, _EARLIER)

    def reopen(self, trigger: str, cause: CommitInfo) -> None:
        """Look again at the entries of a trigger, which may have to be handled once more."""
        shown = trigger_ids.shown(trigger)
        node = self.replica.state.nodes.get(shown[0]) if shown else None
        for inbox in self.inboxes:
            if isinstance(inbox, TimerInbox) and trigger[0] == "#":
                inbox.see_tick(trigger, cause)
            elif isinstance(inbox, FailureInbox) and trigger[0] == "!":
                inbox.see_parked([trigger_ids.inner(trigger)], cause)
            elif node and inbox.watches(node):
                inbox.see(node, cause)

    def unpark(self, some: Iterable[str], cause: CommitInfo) -> None:
        for trigger in some:
            if (job := self.jobs.get(trigger)) and job.state is PARKED:
                self.move(job, GONE)  # It may have been its predicate that failed.
            self.reopen(trigger, cause)

    # Starting.

    def lacking(self) -> list[str]:
        """Name the required regions that are empty."""
        regions = [(name, self.replica.state.region(name)) for name in self.member.enlist.requires]
        return [name for name, region in regions if not region.live + region.archived]

    def is_barred(self) -> bool:
        return self.is_superseded or bool(self.member.enlist.requires and self.lacking())

    def retry_later(self, call: Call, due: float) -> None:
        for job in call:
            job.retry = call[0]
            self.move(job, RETRYING)
        heappush(self.retries, (due, next(tickets), call))

    def ready(self, now: float) -> bool:
        while self.retries and self.retries[0][0] <= now:
            self.place_all(job for job in heappop(self.retries)[2] if job.state is RETRYING)
        if self.is_superseded or (self.member.enlist.requires and self.lacking()):
            return False
        for inbox in self.inboxes:  # noqa: SIM110
            if inbox.ready():
                return True
        return False

    def delay(self, now: float) -> float | None:
        """Return the seconds until time alone makes it ready."""
        if self.is_barred():
            return None
        delays = [inbox.delay() for inbox in self.inboxes if inbox.timed]
        delays += (max(self.retries[0][0] - now, 0),) if self.retries else ()
        delays.append(self.outage_delay())
        return min((delay for delay in delays if delay is not None), default=None)

    def outages(self) -> tuple[str, ...]:
        """Return the triggers that are parked because a service could not be reached."""
        parked = self.replica.state.history(self.name).trace.parked
        errors = (
            (job.trigger, parked[job.trigger].error)
            for job in self.of(PARKED)
            if job.trigger in parked
        )
        return tuple(trigger for trigger, error in errors if error and error.fault is Fault.OUTAGE)

    def outage_delay(self) -> float | None:
        """Return the seconds until a worker gives those new attempts."""
        if not self.settings.worker or PARKED not in self.waiting:
            self._outage = (0, None)
            return None
        parked, since, now = len(self.waiting[PARKED]), self._outage[1], self.replica.now()
        if parked != self._outage[0] or (since is not None and now - since >= MAX_BACKOFF * 1e6):
            recent = self.replica.state.history(self.name).trace.recent
            since = (since or recent[-1][1]) if self.outages() else None
        self._outage = (parked, since and min(since, now))
        return (
            None if since is None else max(round(MAX_BACKOFF - (now - min(since, now)) / 1e6, 6), 0)
        )

    def take(self, *, everything: bool = False) -> list[Call]:
        """Start the calls of the next activation. Ask only straight after `ready`."""
        if not self.is_function:
            return self._take_together(everything=everything)
        if len(self.inboxes) == 1 and not everything:
            return [self.inboxes[0].take()]
        calls: list[Call] = []
        while everything or not calls:
            ready = [inbox for inbox in self.inboxes if inbox.ready()]
            if not ready:
                break
            inbox = min(ready, key=lambda one: one.heap[0][0])
            if calls and inbox.heap[0][2].again:
                break  # A commit takes the place of one earlier activation at most.
            calls.append(inbox.take())
        return calls

    def _take_together(self, *, everything: bool) -> list[Call]:
        """Give a class each earlier turn that it has to redo, and then all that is new."""
        calls: list[Call] = []
        while ready := [inbox.heap[0] for inbox in self.inboxes if inbox.ready()]:
            if not (tied := groups.take_tied(self, min(ready)[2])):
                break
            calls.append(tied)
            if not everything:
                return calls
        groups.release_untied(self)
        taken: Call = []
        for inbox in self.inboxes:
            while inbox.ready():
                taken += inbox.take()
        self.place_all([job for job in taken if groups.tie_of(self, job) is not None])
        taken = [job for job in taken if job.state is RUNNING]
        return [*calls, taken] if taken else calls

    def take_again(self, calls: list[Call]) -> list[Call]:
        """Start the same calls once more, less the jobs that can no longer start."""
        for job in (
            job for call in calls for job in call if job.state in (QUEUED, RETRYING, DEFERRED)
        ):
            job.released = True
            self.move(job, self.obstacle(job) or RUNNING)
        return list(filter(None, ([job for job in call if job.state is RUNNING] for call in calls)))

    def has_started(self, call: Call) -> bool:
        """Say whether the log shows a call as under way."""
        return call[0].trigger in self.replica.state.history(self.name).trace.started

    def has_killed(self, calls: list[Call]) -> bool:
        """Say whether two workers have died on these. They then run alone, to spare the rest."""
        trace = self.replica.state.history(self.name).trace
        struck = (job.trigger for call in calls for job in call if job.trigger in trace.strikes)
        return any(trace.started.get(one) not in (None, self.settings.worker) for one in struck)

    # What it has left.

    def is_busy(self) -> bool:
        """Say whether it has work under way, or that it will get to with no further news."""
        if self.running or self.is_barred():
            return bool(self.running)
        return RETRYING in self.waiting or any(
            inbox.ready() or (inbox.groups and inbox.delay() is not None)
            for inbox in self.inboxes
            if not isinstance(inbox, groups.SettledInbox)
        )

    def is_settling(self) -> bool:
        """Say whether it has entries that wait for others to run out of work."""
        settled = (inbox for inbox in self.inboxes if isinstance(inbox, groups.SettledInbox))
        return not self.is_barred() and any(inbox.first() for inbox in settled)

    def entries_in_hand(self) -> set[str]:
        """Return the entries of the triggers that it has yet to handle, and of half its joins."""
        held = {entry_id for trigger in self.jobs for entry_id in trigger_ids.shown(trigger)}
        return held.union(*(inbox.halves() for inbox in self.inboxes))

    def progress(self) -> tuple[int | None, bool]:
        """Return the position up to which it has dealt with every entry, or None for all of them.

        Also say whether any of the rest has been archived.
        """
        nodes = list(filter(None, map(self.replica.state.nodes.get, self.entries_in_hand())))
        through = min((node.position - 1 for node in nodes), default=None)
        return through, any(node.status is ARCHIVED for node in nodes)

    def holdings(self) -> list[Holding]:
        """Say what it has left, the gravest reason first."""
        ready = {inbox: inbox.ready() for inbox in self.inboxes}
        held = {inbox: len(inbox.queued()) + len(list(inbox.halves())) for inbox in self.inboxes}
        cut, blocked = self.of(CUT), self.of(BLOCKED)
        for job in blocked:
            held[job.inbox] += isinstance(job.inbox, GatherInbox)
        begun = sum(job.state is RUNNING for job in self.jobs.values())
        found: list[Holding] = [
            (Hold.PARKED, len(self.of(PARKED)), "it failed, and waits for the next run"),
            (Hold.BUDGET, sum(job.over_budget for job in cut), "its budget for one input is used"),
            (
                Hold.ROUND_LIMIT,
                sum(not job.over_budget for job in cut),
                f"past the limit of {self.settings.depth:g} rounds",
            ),
            (Hold.PENDING, begun + len(self.of(DEFERRED, CLAIMED, RETRYING)), ""),
            (
                Hold.WAITING,
                sum(not isinstance(job.inbox, GatherInbox) for job in blocked)
                + len(self.of(IN_LINE)),
                "it needs an entry that is outdated, or that another trigger is about to write",
            ),
        ]
        for inbox, count in held.items():
            if self.is_superseded:
                hold, detail = Hold.OUTDATED, "a newer version of it has written the same region"
            elif lacking := self.lacking():
                hold, detail = (
                    Hold.REQUIRES,
                    f"it requires {', '.join(map(triggers.label, lacking))}",
                )
            else:
                hold, detail = (Hold.PENDING, "") if ready[inbox] else inbox.waiting(count)
            found.append((hold, count, detail))
        return [holding for holding in found if holding[1]]


_EARLIER = CommitInfo(0, "", 0, 1, 0)
"""Stands for whatever commit, before this run, gave a source something to do."""
