"""Keeping every source's jobs in step with the board, and saying which source goes next.

Nothing here waits or does I/O. A driver calls `notice` with the fold's events, `refresh` for what
no event announces, and then `pop`.
"""

from collections.abc import Iterable
from functools import partial
from heapq import heappop, heappush

from moot._core.scheduler.gather import GatherInbox
from moot._core.scheduler.groups import SettledInbox, WhenInbox
from moot._core.scheduler.inboxes import Fail, FailureInbox
from moot._core.scheduler.jobs import CLAIMED, CUT, DEFERRED, PARKED, RUNNING, RunSettings
from moot._core.scheduler.queues import SourceQueue
from moot._core.scheduler.redoing import Redoing
from moot._core.scheduler.routing import Router
from moot._core.scheduler.settling import Settling
from moot._core.sources.team import Team
from moot._core.state.graph import OUTDATED, Event, Node, Parking, Refound, Reopened, StatusChange

Rank = tuple[int, str, SourceQueue]


class Agenda:
    """Ranks the sources that may have work: priority x 10 + time waited, ties by name."""

    def __init__(self, settings: RunSettings, team: Team, fail: Fail) -> None:
        replica = self._replica = settings.replica
        self.queues = {member.name: SourceQueue(settings, member, fail) for member in team.members}
        self.settling = Settling(replica, self.queues, shared=settings.worker is not None)
        self.redoing = Redoing(replica, self.queues, self.settling)
        self.router = Router(replica)
        self.clock = 0
        """What waiting is measured in: rounds, or under `Eager` the activations started."""
        self.ranked: list[Rank] = []
        self.timed: dict[SourceQueue, None] = {}
        """The sources that time alone can make ready."""
        self._claimed: dict[SourceQueue, None] = {}
        self._cut: dict[SourceQueue, None] = {}
        self._settling: list[SourceQueue] = []
        self._gathers: list[GatherInbox] = []
        self._failures: dict[str, list[FailureInbox]] = {}
        for queue in self.queues.values():
            self._subscribe(queue)

    def _subscribe(self, queue: SourceQueue) -> None:
        router, settling = self.router, self.settling
        queue.changed = partial(self.rank, queue)
        router.wake_on(queue, queue.member.enlist.requires)
        for inbox in queue.inboxes:
            regions = inbox.trigger._regions
            router.subscribe(inbox, regions)
            if inbox.timed:
                self.timed[queue] = None
            if isinstance(inbox, SettledInbox):
                inbox.is_settled = partial(settling.is_settled, queue, regions)
                self._settling.append(queue)
            elif isinstance(inbox, WhenInbox):
                router.wake_on(queue, queue.member.readable)
            elif isinstance(inbox, FailureInbox):
                self._failures.setdefault(inbox.trigger.source, []).append(inbox)
            elif isinstance(inbox, GatherInbox):
                inbox.find_work = partial(settling.find_work, queue, regions[1:])
                self._gathers.append(inbox)

    def notice(self, events: Iterable[Event], now: float) -> None:
        for event in events:
            if type(event) is Node:
                self.router.route(event, event.commit)
                made = event.commit.activation
                if made.triggers[0][0] == "#" if made else not event.kind.reserved:
                    self.redoing.last_input = now
                    if self._cut:
                        self._uncut(event)
            elif isinstance(event, Reopened):
                if queue := self.queues.get(event.source):
                    queue.reopen(event.trigger, event.commit)
                    self.redoing.pending[queue] = None
            elif isinstance(event, Parking):
                self._parking(event)
            elif isinstance(event, StatusChange | Refound):
                self._change(event)

    def _change(self, event: StatusChange | Refound) -> None:
        # An archived entry is as it was, and may have left the state since.
        node = self._replica.state.nodes.get(event.node.id)
        if node is None or not node.raw:
            return
        if node.id in self.redoing.blocked and node.status is not OUTDATED:
            self.redoing.unblock(node.id)
        if isinstance(event, Refound) and not event.changed:
            for inbox in self._gathers:
                inbox.see(node, event.commit)
        else:
            self.router.route(node, event.commit)

    def _uncut(self, node: Node) -> None:
        """Restart the redos that hit the round limit, when there is new input for them."""
        for queue in list(self._cut):
            if (
                any(map(node.is_a, self.settling.inputs_of(queue.name).regions))
                and not node.commit.activation
            ):
                handled = self._replica.state.history(queue.name).handled
                for job in (job for job in queue.of(CUT) if job.trigger in handled):
                    job.round = 1
                    queue.place(job)

    def _parking(self, event: Parking) -> None:
        if not event.parked:
            if queue := self.queues.get(event.source):
                queue.unpark(event.triggers, event.commit)
            return
        for inbox in self._failures.get(event.source, ()):
            inbox.see_parked(event.triggers, event.commit)

    def refresh(self, now: float) -> None:
        """Look at the jobs that no event wakes: they wait for time, quiet or other workers."""
        for queue in list(self._claimed) if self._claimed else ():
            for job in queue.of(CLAIMED):
                if not queue.is_claimed([job], self._replica.state):
                    queue.place(job)
            if CLAIMED not in queue.waiting:
                del self._claimed[queue]
        if self.redoing.polled:
            self.redoing.poll()
        for inbox in self._gathers:
            inbox.check()
        if self.redoing.pending:
            self.redoing.release(now)
        for queue in (*self.timed, *self._settling):
            if not queue.is_ranked and queue.ready(now):
                self.rank(queue)
            if queue.waiting and queue.outage_delay() == 0:
                self.redoing.unreviewed[queue] = None

    def unstick(self, now: float, exhausted: set[SourceQueue]) -> bool:
        """With nothing running and nothing ready, say whether something now needs attention."""
        gathers = [inbox for inbox in self._gathers if inbox.jobs not in exhausted]
        ready = [
            inbox.recheck_all() and not self.queues[inbox.jobs.name].is_barred()
            for inbox in gathers
        ]
        return any(ready) or self.redoing.unstick(now, exhausted)

    def rescan(self, running: set[str]) -> None:
        """Work out every job afresh, after an interruption may have left some misplaced."""
        for name, queue in self.queues.items():
            if name not in running:
                queue.place_all([job for job in queue.jobs.values() if job.state is RUNNING])
            queue.scan(0)
            self.rank(queue)

    def rank(self, queue: SourceQueue) -> None:
        """Give a source a place, if it has none. Whether it is ready is asked at its turn."""
        if queue.waiting:
            if CLAIMED in queue.waiting:
                self._claimed[queue] = None
            if PARKED in queue.waiting and queue.settings.worker:
                self.timed[queue] = None
            if CUT in queue.waiting:
                self._cut[queue] = None
            if DEFERRED in queue.waiting:
                self.redoing.pending[queue] = None
        if not queue.is_ranked:
            queue.is_ranked = True
            heappush(
                self.ranked, (self.clock - 10 * queue.member.enlist.priority, queue.name, queue)
            )

    def pop(self, now: float) -> Rank | None:
        """Return the best ranked source that is ready. It has no place until it is given one."""
        while self.ranked:
            rank = heappop(self.ranked)
            try:
                if rank[2].ready(now):
                    return rank
            finally:  # After `NeedsArchive` too, or `rescan` would not give it a new place.
                rank[2].is_ranked = False
        return None

    def keep(self, ranks: Iterable[Rank]) -> None:
        """Put sources back, without their losing the time that they have waited."""
        for rank in ranks:
            if rank[2].is_ranked:
                self.ranked[:] = sorted(one for one in self.ranked if one[2] is not rank[2])
            rank[2].is_ranked = True
            heappush(self.ranked, rank)
