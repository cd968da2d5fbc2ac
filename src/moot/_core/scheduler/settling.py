"""Telling when the work that leads to some regions is over.

`Settled`, `Gather`, rulings and redos all wait for this. The run's own sources are asked for their
jobs. The sources of other workers are judged by what the log says of them.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from moot._core.board.replica import Replica
from moot._core.model import trigger_ids
from moot._core.model.records import Enlist, Follow
from moot._core.scheduler import flow
from moot._core.scheduler.duties import Duties
from moot._core.scheduler.flow import Upstream
from moot._core.scheduler.gather import GatherInbox, Obstacle
from moot._core.scheduler.groups import SettledInbox
from moot._core.scheduler.jobs import BLOCKED, CLAIMED, CUT, DEFERRED, IN_LINE, PARKED, QUEUED, Job
from moot._core.scheduler.queues import SourceQueue
from moot._core.scheduler.result import Hold
from moot._core.state.graph import HELD, OUTDATED, Node


class Settling:
    duties: Duties

    def __init__(
        self, replica: Replica, queues: Mapping[str, SourceQueue], *, shared: bool
    ) -> None:
        self._replica, self._queues, self._shared = replica, queues, shared
        self._sources = {name: queue.member.enlist for name, queue in queues.items()}
        self._foreign: dict[str, Enlist] = {}
        self._upstream: dict[tuple[tuple[str, ...], bool], Upstream] = {}
        self._met_at = -1

    def watches(self, region: str) -> bool:
        return any(region in queue.member.enlist.watches for queue in self._queues.values())

    def leading_to(self, regions: tuple[str, ...], *, by_reads: bool = False) -> Upstream:
        state = self._replica.state
        if self._shared and self._met_at != state.position:
            self._meet_others()
        if (regions, by_reads) not in self._upstream:
            found = flow.upstream(state, self._sources, regions, by_reads=by_reads)
            self._upstream[regions, by_reads] = found
        return self._upstream[regions, by_reads]

    def inputs_of(self, name: str) -> Upstream:
        """Return all that can change what a source is woken by, or what it reads."""
        enlist = self._sources[name]
        return self.leading_to((*enlist.watches, *enlist.reads, *enlist.requires), by_reads=True)

    def is_downstream(self, name: str, other: str) -> bool:
        return other in self._sources and name in self.inputs_of(other).sources

    def is_idle(self, regions: tuple[str, ...], own: SourceQueue | None = None) -> bool:
        """Of two sources that each wait for the other to settle, the higher ranked goes first."""
        waking = self.leading_to(regions).sources
        # Work that changes what one of those has read will have it redone.
        for name in self.leading_to(regions, by_reads=True).sources:
            queue = self._queues.get(name)
            if name not in waking:
                busy = (
                    (queue.is_busy() or queue.of(DEFERRED, CLAIMED))
                    if queue
                    else flow.behind(self._replica.state, self._sources[name])
                )
                if busy:
                    return False
            elif queue is None:
                if self._is_busy_elsewhere(name, own):
                    return False
            elif queue.is_busy() or (queue.waiting and queue.of(DEFERRED, CLAIMED, CUT)):
                return False
            elif queue is not own and queue.is_settling() and self._yields(own, name):
                # A ruling does not wait for a source that is stuck on another subject.
                stuck = own is None and self.is_stuck(self._sources[name].watches, queue)
                if not stuck:
                    return False
        return True

    def stuck(self, regions: tuple[str, ...], own: SourceQueue | None = None) -> set[str]:
        state, found = self._replica.state, set[str]()
        upstream = self.leading_to(regions, by_reads=own is None)
        if own is None and self._shared:
            upstream = self._with_absent(regions) or upstream
        for name in upstream.sources:
            queue = self._queues.get(name)
            if queue is None:
                triggers = list(state.history(name).trace.parked)
            else:
                jobs = queue.of(PARKED, BLOCKED, IN_LINE) if queue.waiting else []
                triggers = [job.trigger for job in jobs if queue is not own or job.state is PARKED]
            shown = (trigger_ids.shown(one) for one in triggers if state.trigger_is(one, HELD))
            found.update(entry_id for some in shown for entry_id in some)
        for waiter, _ in flow.expecting(state):
            name = waiter.commit.author
            if name in upstream.sources and not (own and own.name == name):
                found.update(id for one in waiter.triggers for id in trigger_ids.shown(one))
        return found

    def _with_absent(self, regions: tuple[str, ...]) -> Upstream | None:
        """A check that is parked holds up a ruling even while its own worker is down."""
        state = self._replica.state
        traces = {name: history.trace for name, history in state.sources.items()}
        if not any(trace.parked and name not in self._sources for name, trace in traces.items()):
            return None
        known = {name: trace.enlisted for name, trace in traces.items() if trace.enlisted}
        return flow.upstream(state, known, regions, by_reads=True)

    def is_settled(self, own: SourceQueue, regions: tuple[str, ...]) -> bool:
        if own.running or not self.is_idle(regions, own):
            return False
        return not self.duties.owes(self.leading_to(regions), now=True) and not self.is_stuck(
            regions, own
        )

    def is_stuck(self, regions: tuple[str, ...], own: SourceQueue) -> bool:
        upstream, state = self.leading_to(regions), self._replica.state
        others = (node for node in state.outdated if node.commit.author != own.name)
        authors = {n.commit.author for n in others if any(map(n.is_a, upstream.regions))}
        if not all(self.is_downstream(own.name, author) for author in authors):
            return True
        return bool(self.stuck(regions, own)) or self.duties.awaits_person(upstream)

    def may_redo(self, own: SourceQueue) -> bool:
        """Say whether the work here that could change a source's reads again has run out."""
        if own.is_busy() or own.is_settling():
            return False
        for name in self.inputs_of(own.name).sources:
            queue = self._queues.get(name)
            if queue is None or queue is own:
                continue
            in_a_circle = self.is_downstream(own.name, name)
            if queue.is_busy() or (not in_a_circle and queue.of(DEFERRED)):
                return False
        return not self.awaits_other_workers(own)

    def awaits_other_workers(self, own: SourceQueue) -> bool:
        """Say whether another worker is at work that could change a source's reads again."""
        others = self.inputs_of(own.name).sources - {own.name} if self._shared else ()
        return any(name in self._queues and self._queues[name].of(CLAIMED) for name in others)

    def find_work(
        self, own: SourceQueue, regions: tuple[str, ...], nodes: Sequence[Node]
    ) -> Obstacle:
        """Look for work on some entries that could lead to new entries in some regions."""
        upstream, waking = self.leading_to(regions, by_reads=True), self.leading_to(regions)
        queues = [self._queues[n] for n in upstream.sources if n in self._queues and n != own.name]
        for inbox in (inbox for queue in queues for inbox in queue.inboxes):
            if isinstance(inbox, GatherInbox):
                inbox.check()

        def is_work(queue: SourceQueue, job: Job) -> bool:
            if isinstance(job.inbox, GatherInbox | SettledInbox) and job.state in (QUEUED, BLOCKED):
                return queue.name in waking.sources and self._yields(own, queue.name)
            return _is_work(queue, job)

        others = [self._sources[name] for name in upstream.sources if name not in self._queues]
        for node in reversed(nodes):
            for queue in queues:
                if job := next((one for one in queue.about(node.id) if is_work(queue, one)), None):
                    return job
            if enlist := next((one for one in others if self._is_unseen(one, node.id)), None):
                return partial(self._is_unseen, enlist, node.id)
        leading = [node for node in nodes if any(map(node.is_a, upstream.regions))]
        return (
            any(node.status is OUTDATED for node in leading)
            or any(self._expects(name, node) for name in waking.sources for node in leading)
            or self.duties.awaits_person(waking, nodes)
        )

    def _is_unseen(self, enlist: Enlist, entry_id: str) -> bool:
        """Say whether another worker's source has yet to deal with an entry."""
        node, history = self._replica.state.node(entry_id), self._replica.state.history(enlist.name)
        if enlist.name not in self._foreign:
            return False
        news = node.status in HELD and node.position > history.trace.through
        wakes = node.commit.author != enlist.name and any(map(node.is_a, enlist.watches))
        return news and wakes and not history.done_with(node.id)

    def _expects(self, name: str, node: Node) -> bool:
        """Say whether a source has stopped half way through an entry, to wait for another."""
        activation = self._replica.state.history(name).handled.get(node.id)
        reads = activation.reads.reads if activation and activation.reads else ()
        return any(read.follow is Follow.ARRIVAL for read in reads)

    def _yields(self, own: SourceQueue | None, other: str) -> bool:
        if own is None:
            return True
        rival, mine = self._sources[other], own.member.enlist
        mutual = mine.name in self.leading_to(rival.watches).sources
        return not mutual or (-rival.priority, other) < (-mine.priority, mine.name)

    def _is_busy_elsewhere(self, name: str, own: SourceQueue | None) -> bool:
        state = self._replica.state
        note = state.history(name).trace.note
        waits = note is not None and note.held == Hold.UNSETTLED and note.left > 0
        waits = waits and (own is not None or not (note and note.stuck))
        return flow.behind(state, self._sources[name]) or (waits and self._yields(own, name))

    def _meet_others(self) -> None:
        state = self._replica.state
        working, self._met_at = flow.working(state), state.position
        foreign = {name: enlist for name, enlist in working.items() if name not in self._queues}
        if foreign != self._foreign:
            own = {name: queue.member.enlist for name, queue in self._queues.items()}
            self._foreign, self._sources, self._upstream = foreign, own | foreign, {}


def _is_work(queue: SourceQueue, job: Job) -> bool:
    """A timer is not work, and nor is a batch that only other topics could fill."""
    if job.state is QUEUED and job.inbox.timed and not job.inbox.groups:
        return False
    if job.state is QUEUED and job.inbox.groups:
        return bool(job.inbox.timed or job.inbox.ready())
    return queue.is_wanted(job)
