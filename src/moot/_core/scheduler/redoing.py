"""Deciding when to redo outdated results, and what to do about those that nobody will redo.

One correction often reaches a result by several paths. Redoing it for each would pay a model
several times for answers that are thrown away. So a redo is deferred until the sources that lead to
it have run out of work. Under a steady stream of input they never do, so then it waits only
`PATIENCE`.
"""

from collections.abc import Mapping

from moot._core.board.replica import Replica
from moot._core.board.writer import Blocked
from moot._core.model import trigger_ids
from moot._core.model.records import AnyOp, Drop, Retry
from moot._core.scheduler.gather import GatherInbox
from moot._core.scheduler.groups import SettledInbox
from moot._core.scheduler.inboxes import DelayInbox
from moot._core.scheduler.jobs import BLOCKED, DEFERRED, IN_LINE, PARKED, QUEUED, Job
from moot._core.scheduler.queues import Call, SourceQueue
from moot._core.scheduler.settling import Settling
from moot._core.state import redo
from moot._core.state.graph import CURRENT, HELD, OUTDATED, ActivationRecord, Node
from moot._core.state.reads import parents
from moot._core.state.state import State

PATIENCE = 1.0
MOST_PATIENCE = 60.0
"""Sources can also keep each other busy for a long time with no new input."""
_MAX_WAITS = 50
"""A wait costs no attempt, so one that is over at once could otherwise repeat without end."""


class Redoing:
    def __init__(
        self, replica: Replica, queues: Mapping[str, SourceQueue], settling: Settling
    ) -> None:
        self._replica, self._queues, self._settling = replica, queues, settling
        self.pending: dict[SourceQueue, None] = {}
        """The sources that have been given something to do again."""
        self.unreviewed: dict[SourceQueue, None] = {}
        """Those whose outdated results may include some that they will never redo."""
        self.blocked: dict[object, tuple[Blocked, list[tuple[SourceQueue, Call]]]] = {}
        self.polled: dict[object, None] = {}
        """The subjects in `blocked` of which no event will tell."""
        self.last_input = 0.0
        self._circles_at = -1
        self._circular: dict[str, list[str]] = {}
        self._reviewed_at = -1

    # Jobs that met an outdated entry.

    def block(self, queue: SourceQueue, call: Call, wait: Blocked) -> None:
        node = self._replica.state.nodes.get(str(wait.subject))
        if wait.until is None and not (node and node.status is OUTDATED):
            queue.place_all(call)
            return
        at, (last, times) = self._replica.state.position, call[0].waits
        call[0].waits = (at, times + 1 if at == last else 1)
        if wait.until and call[0].waits[1] > _MAX_WAITS:
            wait = Blocked(call[0], lambda state: state.position > at)
        for job in call:
            queue.move(job, BLOCKED)
        self.blocked.setdefault(wait.subject, (wait, []))[1].append((queue, call))
        if wait.until:
            self.polled[wait.subject] = None

    def unblock(self, subject: object) -> None:
        self.polled.pop(subject, None)
        for queue, call in self.blocked.pop(subject)[1]:
            queue.place_all(job for job in call if job.state is BLOCKED)

    def poll(self) -> None:
        for subject in list(self.polled):
            until = self.blocked[subject][0].until
            if until and until(self._replica.state):
                self.unblock(subject)

    # Deferred jobs.

    def release(self, now: float) -> None:
        for queue in list(self.pending):
            since = queue.deferred_since = queue.deferred_since or now
            overdue = now - since >= (PATIENCE if self.last_input > since else MOST_PATIENCE)
            if overdue or self._settling.may_redo(queue):
                self._release(queue)

    def _release(self, queue: SourceQueue) -> None:
        for job in queue.of(DEFERRED):
            job.released = True
            queue.place(job)
        self.pending.pop(queue, None)
        queue.deferred_since, self.unreviewed[queue] = None, None

    def unstick(self, now: float, exhausted: set[SourceQueue]) -> bool:
        """With nothing running and nothing ready, get something going if that is possible."""
        state = self._replica.state
        elsewhere = list(filter(self._settling.awaits_other_workers, self.pending))
        for queue in [one for one in self.pending if one not in elsewhere]:
            self._release(queue)
            if queue.ready(now) and queue not in exhausted:
                return True
        if self._reviewed_at != state.position:
            self._reviewed_at = state.position
            waiting = (q for name, q in self._queues.items() if state.history(name).waiting)
            self.unreviewed.update(dict.fromkeys(waiting))
        if self.unreviewed or (self.blocked and self._force(state, exhausted)):
            return True
        return self._break_circles(state)

    def _break_circles(self, state: State) -> bool:
        """Give up the redos whose triggers are outdated only because of their own results."""
        if self._circles_at == state.position:
            return False
        self._circles_at, self._circular = state.position, {}
        for name, queue in self._queues.items():
            for activation in filter(_needs_redo, state.history(name).waiting):
                for trigger in activation.triggers:
                    if _awaits(state, redo.successor(state, trigger) or trigger, activation):
                        self._circular.setdefault(name, []).append(trigger)
                        self.unreviewed[queue] = None
        return bool(self.unreviewed)

    def _force(self, state: State, exhausted: set[SourceQueue]) -> bool:
        """If every redo that is owed waits for another, let the earliest go without waiting."""
        jobs: list[tuple[SourceQueue, Job]] = []
        for name, history in state.sources.items():
            for activation in filter(_needs_redo, history.waiting):
                queue = self._queues.get(name)
                if queue is None or queue in exhausted:
                    return False
                own = [
                    queue.jobs[one] for one in _successors(state, activation) if one in queue.jobs
                ]
                if any(job.state not in (BLOCKED, IN_LINE, QUEUED) for job in own):
                    return False
                jobs += ((queue, job) for job in own if job.state is BLOCKED and not job.forced)
        if jobs:
            queue, job = min(jobs, key=lambda pair: pair[1].order)
            job.forced = True
            queue.place(job)
        return bool(jobs)

    # Results that nobody will redo.

    def drops(self, queues: list[SourceQueue], state: State) -> list[AnyOp]:
        """Withdraw the outdated results whose triggers would not fire in a fresh run.

        A predicate may now say no, or a batch be a member short.
        """
        ops: list[AnyOp] = []
        for queue in queues:
            waiting = filter(_needs_redo, state.history(queue.name).waiting)
            lost = [t for one in waiting if _is_abandoned(state, queue, one) for t in one.triggers]
            if self._circles_at == state.position:
                lost += self._circular.get(queue.name, ())
            handled = state.history(queue.name).handled
            if lost := [one for one in lost if one in handled and _needs_redo(handled[one])]:
                ops.append(Drop(queue.name, tuple(dict.fromkeys(lost))))
            ops += filter(None, [_second_chances(state, queue)])
        return ops


def _second_chances(state: State, queue: SourceQueue) -> Retry | None:
    """A worker retries after an outage, and retries a redo when what it reads has changed."""
    history = state.history(queue.name)
    if not (queue.settings.worker and history.trace.parked):
        return None
    if queue.outage_delay() == 0:
        return Retry(queue.name, queue.outages())
    changed = max((state.region(name).changed for name in queue.member.enlist.reads), default=0)
    tried = max(position for position, *_ in history.trace.recent)
    redos = (job.trigger for job in queue.of(PARKED) if job.trigger in history.handled)
    parked = tuple(one for one in redos if one in history.trace.parked)
    return Retry(queue.name, parked) if parked and changed > tried else None


def _awaits(state: State, trigger: str, activation: ActivationRecord) -> bool:
    """Say whether a trigger is outdated by way of an activation's own results."""
    stack, seen = [state.node(one) for one in trigger_ids.needed(trigger)], set[Node]()
    while stack:
        node = stack.pop()
        if node.status is OUTDATED and node not in seen:
            seen.add(node)
            for justification in node.justifications:
                if justification.holds():
                    if justification.activation is activation:
                        return True
                    stack += parents(state, justification)
    return False


def _needs_redo(activation: ActivationRecord) -> bool:
    return activation.due or any(
        one.spared and not one.cancelled for one in activation.justifications
    )


def _successors(state: State, activation: ActivationRecord) -> list[str]:
    """Return the triggers whose handling would take over an activation's results."""
    current = (
        one if state.trigger_is(one, CURRENT) else redo.successor(state, one)
        for one in activation.triggers
    )
    return list(filter(None, current))


def _is_abandoned(state: State, queue: SourceQueue, activation: ActivationRecord) -> bool:
    if queue.is_superseded or any(state.region(name).outdated for name in queue.lacking()):
        return False
    for trigger in _successors(state, activation):
        job = queue.jobs.get(trigger)
        if not state.trigger_is(trigger, HELD) or (trigger_ids.tick_number(trigger) and job):
            return False
        if (
            job is None
            or queue.is_barred()
            or (isinstance(job.inbox, DelayInbox) and not job.inbox.ready())
        ):
            continue
        waits = isinstance(job.inbox, SettledInbox | GatherInbox) or job.inbox.timed
        if job.state is not QUEUED or waits or job.inbox.ready():
            return False
    return True
