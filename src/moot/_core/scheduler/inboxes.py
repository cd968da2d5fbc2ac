"""Turning what happens on the board into jobs, for the triggers that fire once for each event.

An inbox stores nothing durable. It is filled from the board, less what the log shows to be handled,
which is why half a join survives a restart. `groups` has the triggers that hand over several jobs
at once, and `gather` has `Gather`.
"""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop
from itertools import islice, product
from operator import attrgetter
from typing import Any

from moot._core.board.turn import Turn
from moot._core.errors import SchemaMismatch
from moot._core.model import trigger_ids
from moot._core.model.canonical import spell
from moot._core.model.fact import ROOT, Fact
from moot._core.scheduler.jobs import GONE, PARKED, QUEUED, RUNNING, Job, SourceJobs
from moot._core.scheduler.result import Failure, Hold, failure_of
from moot._core.sources.triggers import After, Every, Failed, Join, Trigger, label
from moot._core.state.entry import Entry
from moot._core.state.graph import ARCHIVED, FALLEN, HELD, LIVE, OUTDATED, CommitInfo, Node
from moot._core.state.state import State
from moot._core.state.versions import order_of
from moot._core.state.view import View

Fail = Callable[[str, tuple[str, ...], BaseException], None]
"""Reports that a source's predicate raised on some triggers, or could not be given its facts."""

_value = attrgetter("value")


class Inbox:
    """Makes a job of each entry."""

    timed = False
    """Time alone can make it ready."""
    groups = False
    """Which jobs it hands over together depends on when it is asked."""

    def __init__(self, jobs: SourceJobs, trigger: Trigger, fail: Fail) -> None:
        self.jobs, self.trigger, self._fail = jobs, trigger, fail
        self.heap: list[tuple[int, int, Job]] = []
        """Its queued jobs, earliest first. Those that have moved on drop out when reached."""
        self._replica, source = jobs.replica, jobs.member.source
        self._ignored = None if source.wakes_self else jobs.name
        self._line_of = source.serial_by
        self._only = trigger._kinds[0] if len(trigger._kinds) == 1 else None

    def see(self, node: Node, cause: CommitInfo, *, passed: bool = False) -> None:
        """Take note of an entry that is new, has changed, or is to be handled again."""
        if node.status in HELD and node.commit.author != self._ignored:
            self.offer(node.id, (node,), cause, passed=passed)

    def holds(self, job: Job, state: State) -> bool:
        """Say whether a job's trigger still holds, apart from the status of its entries."""
        return True

    def offer(
        self, trigger: str, nodes: Sequence[Node], cause: CommitInfo, *, passed: bool = False
    ) -> Job | None:
        """Make a job, unless the trigger has one, has been handled, or fails the predicate."""
        jobs, state = self.jobs, self._replica.state
        history = state.sources[jobs.name]
        if trigger in jobs.jobs:
            return None
        if trigger in history.handled:
            if history.done_with(trigger):
                return None
            cause = history.handled[trigger].cause or cause
        if nodes and trigger == nodes[0].id:
            order = (nodes[0].commit.position << 64) + (nodes[0].seq << 32)  # as `order_of`
        else:
            order = order_of(state, trigger, cause.position)
        round = cause.round + 1 if cause.position > jobs.settings.since else 1
        job = Job(trigger, self, order, round, cause)
        where = None if passed else self.trigger._where
        try:
            if where and not where(*self._facts(trigger, nodes)):
                jobs.stops[Hold.CONDITION] += 1
                return None
            if self._line_of:
                job.line = self._line(nodes)
        except (Exception, SystemExit) as error:
            self.park([job], error)
            return None
        jobs.register(job)
        if trigger in history.handled or job.line is not None:
            jobs.place(job)
        else:
            jobs.move(job, QUEUED)  # If anything is in its way, `first` finds that out.
        return job

    def park(self, some: Sequence[Job], error: BaseException) -> None:
        """Park jobs about which a user's predicate could not be asked."""
        jobs = self.jobs
        known = self._replica.state.history(jobs.name).trace.parked
        for job in some:
            jobs.jobs[job.trigger] = job
            jobs.move(job, PARKED)
        if fresh := tuple(job.trigger for job in some if job.trigger not in known):
            self._fail(jobs.name, fresh, error)

    def first(self) -> Job | None:
        """Return the earliest job that can start, and move on those before it that cannot."""
        heap = self.heap
        while heap:
            job = heap[0][2]
            obstacle = self.jobs.obstacle(job) if job.state is QUEUED else GONE
            if obstacle is None:
                return job
            heappop(heap)
            if job.state is QUEUED:
                self.jobs.move(job, obstacle)
        return None

    def ready(self) -> bool:
        return self.first() is not None

    def take(self) -> list[Job]:
        """Return the jobs of the next call. Ask only straight after `ready`."""
        job = heappop(self.heap)[2]
        self.jobs.move(job, RUNNING)
        return [job]

    def queued(self) -> list[Job]:
        """Return all its jobs that could start, earliest first."""
        listed = dict.fromkeys(job for *_, job in sorted(self.heap) if job.state is QUEUED)
        for job in listed:
            if obstacle := self.jobs.obstacle(job):
                self.jobs.move(job, obstacle)
        return [job for job in listed if job.state is QUEUED]

    def delay(self) -> float | None:
        """Return the seconds until time alone makes it ready."""
        return None

    def halves(self) -> Iterable[str]:
        """Return the entries that it holds which are not yet part of a trigger."""
        return ()

    def waiting(self, count: int) -> tuple[Hold, str]:
        """Say why it holds something and is not ready."""
        return Hold.PENDING, ""

    def entries(self, turn: Turn[Any], job: Job) -> list[Entry[Any]]:
        """Return the entries that a job hands to its source."""
        nodes, trigger = turn._state.nodes, job.trigger
        if trigger in nodes:
            return [turn._wrap(nodes[trigger], self._only or self.kind_of(nodes[trigger]))]
        shown = map(turn._state.node, trigger_ids.shown(trigger))
        return [turn._wrap(node, self.kind_of(node)) for node in shown]

    def arguments(self, new: Sequence[Entry[Any]], job: Job) -> Sequence[Any]:
        """Return what a function source is called with."""
        return list(map(_value, new))

    def kind_of(self, node: Node) -> type[Fact]:
        return next(kind for kind in self.trigger._kinds if node.is_a(kind.__rules__.name))

    def watches(self, node: Node) -> bool:
        """Workers coming and going are bookkeeping, and wake only those who name them."""
        named = (name for name in self.trigger._regions if node.is_a(name))
        return any(name != ROOT or node.kind.name != "moot.Presence" for name in named)

    def _line(self, nodes: Sequence[Node]) -> str | None:
        return spell(self._line_of(*self._facts("", nodes))) if self._line_of else None

    def _facts(self, trigger: str, nodes: Sequence[Node]) -> Sequence[Any]:
        view = self._replica.view()
        return [view._wrap(node, self.kind_of(node)).value for node in nodes]

    def _seconds_left(self, job: Job, seconds: float) -> float:
        """Count from a trigger's posting."""
        now = self._replica.now()
        if not job.since:
            posted = self._replica.state.node(trigger_ids.shown(job.trigger)[0]).commit
            job.since = self._believed(posted.at, posted.position)
        job.since = min(job.since, now)
        return max(round(seconds - (now - job.since) / 1e6, 6), 0)

    def _believed(self, at: int, position: int) -> int:
        """A time in the future came from a wrong clock. Go by the first run after its commit."""
        now = self._replica.now()
        later = (run.at for run in self._replica.state.runs.values() if run.position > position)
        return at if at <= now else min(later, default=now)


class WithdrawalInbox(Inbox):
    def see(self, node: Node, cause: CommitInfo, *, passed: bool = False) -> None:
        changes = [change for change in node.changes if change.status is not OUTDATED]
        fall = None
        while changes and changes[-1].status in FALLEN:
            fall = changes.pop()
        was_held = not changes or changes[-1].status in HELD
        # Others are told of a source's results that fall in its redo, but it already knows.
        if fall and was_held and fall.commit.author != self._ignored:
            cause = max(cause, fall.commit, key=lambda commit: commit.position)
            self.offer(trigger_ids.withdrawal(node.id, fall.position), (node,), cause)


class RevivalInbox(Inbox):
    def see(self, node: Node, cause: CommitInfo, *, passed: bool = False) -> None:
        if node.status is not LIVE:
            return
        # Being outdated for a while is neither a fall nor a rise.
        rise, before = None, LIVE
        for change in node.changes:
            if change.status is LIVE and before not in (LIVE, ARCHIVED):
                rise = change
            before = before if change.status is OUTDATED else change.status
        if rise and rise.commit.author != self._ignored:
            cause = max(cause, rise.commit, key=lambda commit: commit.position)
            self.offer(trigger_ids.revival(node.id, rise.position), (node,), cause)


class JoinInbox(Inbox):
    trigger: Join

    def __init__(self, jobs: SourceJobs, trigger: Trigger, fail: Fail) -> None:
        super().__init__(jobs, trigger, fail)
        self._halves: dict[str, str] = {}
        """Entries that lack a partner, each with what it lacks."""

    def see(self, node: Node, cause: CommitInfo, *, passed: bool = False) -> None:
        self._halves.pop(node.id, None)
        if node.status in HELD and node.id not in self.jobs.jobs:
            try:
                self._pair(node, cause)
            except SchemaMismatch as error:
                self.park([Job(node.id, self, 0, 1)], error)

    def _pair(self, node: Node, cause: CommitInfo) -> None:
        join, replica = self.trigger, self._replica
        view = View(replica.state, replica.state.position, replica.classes, 0, None, HELD)
        own = self.kind_of(node)
        value = view._wrap(node, own).value
        key = [getattr(value, name) for name in join._keys[join._kinds.index(own)]]
        sides = []
        for kind, names in zip(join._kinds, join._keys, strict=True):
            wanted = dict(zip(names, key, strict=True))
            sides.append([node] if kind is own else [e._node for e in view.find(kind, **wanted)])
            if not sides[-1]:
                fields = ", ".join(f"{name}={value!r:.60}" for name, value in wanted.items())
                self._halves[node.id] = f"{label(kind.__rules__.name)} with {fields}"
                return
        for nodes in product(*sides):
            for partner in nodes:
                self._halves.pop(partner.id, None)
            last = max(nodes, key=lambda one: one.seq).commit
            if last.author != self._ignored:
                latest = last if last.position > cause.position else cause
                self.offer(trigger_ids.joined(one.id for one in nodes), nodes, latest)

    def halves(self) -> Iterable[str]:
        return self._halves

    def waiting(self, count: int) -> tuple[Hold, str]:
        lacking = list(islice(self._halves.values(), 3))
        more = f" and {count - 3} more" if count > 3 else ""
        return Hold.JOIN, f"waiting for {'; '.join(dict.fromkeys(lacking))}{more}"


class FailureInbox(Inbox):
    trigger: Failed

    def see_parked(self, triggers: Iterable[str], cause: CommitInfo) -> None:
        state, source = self._replica.state, self.trigger.source
        parked = state.history(source).trace.parked
        for trigger in triggers:
            # Triggers that failed together are one failure, which goes by the first.
            if trigger in parked and parked[trigger].triggers[0] == trigger:
                self.offer(trigger_ids.failure(source, trigger), (), cause)

    def holds(self, job: Job, state: State) -> bool:
        return trigger_ids.inner(job.trigger) in state.history(self.trigger.source).trace.parked

    def entries(self, turn: Turn[Any], job: Job) -> list[Entry[Any]]:
        shown = map(turn._state.node, trigger_ids.shown(job.trigger))
        return [Entry(node, turn.position, turn._classes.find(node.kind)) for node in shown]

    def arguments(self, new: Sequence[Entry[Any]], job: Job) -> Sequence[Any]:
        return self._facts(job.trigger, ())

    def _facts(self, trigger: str, nodes: Sequence[Node]) -> list[Failure]:
        source = self.trigger.source
        parked = self._replica.state.history(source).trace.parked
        return [failure_of(source, parked[trigger_ids.inner(trigger)])]


class DelayInbox(Inbox):
    trigger: After
    timed = True

    def see(self, node: Node, cause: CommitInfo, *, passed: bool = False) -> None:
        if node.status in HELD and node.commit.author != self._ignored:
            self.offer(trigger_ids.delayed(node.id, self.trigger.seconds), (node,), cause)

    def delay(self) -> float | None:
        job = self.first()
        return self._seconds_left(job, self.trigger.seconds) if job else None

    def ready(self) -> bool:
        return self.delay() == 0

    def waiting(self, count: int) -> tuple[Hold, str]:
        return Hold.TIMER, f"{count} entries are not yet {self.trigger.seconds:g} s old"


class TimerInbox(Inbox):
    """Has a job for the next tick, and makes another when that is gone or parked."""

    trigger: Every
    timed = True

    def __init__(self, jobs: SourceJobs, trigger: Trigger, fail: Fail) -> None:
        super().__init__(jobs, trigger, fail)
        trace = self._replica.state.history(jobs.name).trace
        self._first = trace.ticks
        self._next: Job | None = None

    def see_tick(self, trigger: str, cause: CommitInfo) -> None:
        """Take note of an earlier tick that is to be handled again."""
        if job := self.offer(trigger, (), cause):
            job.since, job.order = 1, 0

    def delay(self) -> float | None:
        if self._next is None or self._next.state in (GONE, PARKED):
            self._plan()
        job = self.first()
        return self._seconds_left(job, self.trigger.seconds) if job else None

    def _plan(self) -> None:
        jobs, now = self.jobs, self._replica.now()
        trace = self._replica.state.history(jobs.name).trace
        last = (trigger_ids.tick_number(self._next.trigger) or 0) if self._next else 0
        while (number := max(last, trace.ticks) + 1) <= (self.trigger.times or number):
            round = 1 if jobs.settings.worker else number - self._first
            self._next = Job(trigger_ids.tick(number), self, (1 << 126) + number, round)
            since = (trace.ticked_at if last <= trace.ticks else 0) or now
            ticked = (position for position, at, _ in trace.recent if at == since)
            self._next.since = self._believed(since, max(ticked, default=1 << 62))
            jobs.register(self._next)
            jobs.place(self._next)
            if self._next.state is not PARKED:
                return
            last = number

    def ready(self) -> bool:
        return self.delay() == 0

    def waiting(self, count: int) -> tuple[Hold, str]:
        return Hold.TIMER, "its next tick is not due yet"
