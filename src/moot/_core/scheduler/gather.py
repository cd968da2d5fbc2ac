"""`Gather`: handing a source everything that descends from an entry, once that is complete.

Nobody declares how many notes a topic will get. Instead this walks down from the topic, along the
grounds of later entries, and looks at each for work that could still add to the group. If it finds
a job, it waits for that job and walks again. It waits for the last that it found, so that a topic
with many notes is walked a few times and not once for each.

The group is stored as the activation's reads. The fold therefore notices a member that falls. A new
member is noticed here, by walking up from it to its topics.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from moot._core.board.following import MEMBER
from moot._core.board.turn import Turn
from moot._core.model import trigger_ids
from moot._core.model.records import Read
from moot._core.scheduler.inboxes import Fail, Inbox
from moot._core.scheduler.jobs import BLOCKED, GONE, RUNNING, Job, SourceJobs
from moot._core.scheduler.result import Hold
from moot._core.sources.triggers import Trigger, label
from moot._core.state.entry import Entry
from moot._core.state.graph import HELD, CommitInfo, Justification, NeedsArchive, Node
from moot._core.state.state import State
from moot._core.state.versions import order_of

Obstacle = Job | Callable[[], bool] | bool
"""A job to wait for, a test of whether another worker is still at it, or whether there is more."""


class GatherInbox(Inbox):
    find_work: Callable[[Sequence[Node]], Obstacle]
    """Set by the agenda. Looks among a topic and its descendants for work that leads to a note."""

    def __init__(self, jobs: SourceJobs, trigger: Trigger, fail: Fail) -> None:
        super().__init__(jobs, trigger, fail)
        self._per, self._gathered = trigger._regions[0], trigger._regions[1:]
        self._unchecked: dict[str, CommitInfo] = {}
        """Topics whose groups may have changed or become complete."""
        self._awaited: dict[str, Job | Callable[[], bool]] = {}
        self._stalled: dict[str, CommitInfo] = {}
        """Topics that wait for something other than a job of this run."""
        self._checked_at, self._checking = 0, False

    def see(self, node: Node, cause: CommitInfo, *, passed: bool = False) -> None:
        if node.is_a(self._per):
            self._unchecked[node.id] = cause
        if any(map(node.is_a, self._gathered)) or not node.is_a(self._per):
            self._unchecked.update((topic.id, cause) for topic in self._topics_above(node))

    def first(self) -> Job | None:
        self.check()
        return super().first()

    def check(self) -> None:
        """Look at the topics that may have changed, and queue those whose groups are complete."""
        state = self._replica.state
        if self._checking:  # Two sources may each gather what the other leads to.
            return
        if self._stalled and self.jobs.settings.worker and state.position != self._checked_at:
            # Other workers' sources have no jobs here, so any commit may have been the last.
            self._unchecked, self._checked_at = self._stalled | self._unchecked, state.position
        for topic_id, cause in list(self._unchecked.items()):
            job = self.jobs.jobs.get(trigger_ids.group(topic_id))
            if job is None or job.state is not RUNNING:
                self._checking = True
                try:
                    self._check(state, topic_id, job, cause)
                finally:
                    self._checking = False
                del self._unchecked[topic_id]

    def _check(self, state: State, topic_id: str, job: Job | None, cause: CommitInfo) -> None:
        jobs, topic, trigger = self.jobs, state.node(topic_id), trigger_ids.group(topic_id)
        awaited = self._awaited.get(topic_id)
        if (
            job
            and job.state is BLOCKED
            and awaited
            and (awaited.state is not GONE if isinstance(awaited, Job) else awaited())
        ):
            job.round = max(job.round, jobs.round_after(cause))
            return
        self._awaited.pop(topic_id, None)
        self._stalled.pop(topic_id, None)
        if topic.status not in HELD or topic.commit.author == self._ignored:
            if job:
                jobs.move(job, GONE)
            return
        below = _descendants(topic, jobs.name, trigger)
        obstacle = not (job and job.forced) and self.find_work([topic, *below])
        if job is None:
            job = Job(trigger, self, order_of(state, trigger, 0), 0, cause)
            jobs.register(job)
        job.round = max(job.round, jobs.round_after(cause))
        history = state.history(jobs.name)
        job.again = history.handled[trigger].commit.position if history.done_with(trigger) else 0
        try:
            members = {node.id for node in self._members(below)}
            job.line = self._line([topic])
        except (Exception, SystemExit) as error:
            self.park([job], error)
            return
        if job.again and members == _gathered_by(state, jobs.name, trigger):
            jobs.move(job, GONE)
        elif obstacle:
            self._wait(job, topic_id, obstacle, cause)
        else:
            job.released = True
            jobs.place(job)

    def _wait(self, job: Job, topic_id: str, obstacle: Obstacle, cause: CommitInfo) -> None:
        self.jobs.move(job, BLOCKED)
        if isinstance(obstacle, Job):
            self._awaited[topic_id] = obstacle
            obstacle.followers = [*obstacle.followers, lambda: self._recheck(topic_id, cause)]
        else:
            self._stalled[topic_id] = cause
            if callable(obstacle):
                self._awaited[topic_id] = obstacle

    def _recheck(self, topic_id: str, cause: CommitInfo) -> None:
        if isinstance(self._awaited.get(topic_id), Job):
            del self._awaited[topic_id]
        self._unchecked.setdefault(topic_id, cause)
        self.jobs.changed()

    def recheck_all(self) -> bool:
        """With nothing else to do, look again at every waiting topic. Say whether one can go."""
        for job in self.jobs.of(BLOCKED):
            topic_id = trigger_ids.shown(job.trigger)[0] if job.inbox is self else ""
            # A job that is neither has a complete group, and was stopped by an outdated read.
            if job.cause and (topic_id in self._awaited or topic_id in self._stalled):
                self._recheck(topic_id, job.cause)
        return self.ready()

    def entries(self, turn: Turn[Any], job: Job) -> list[Entry[Any]]:
        topic = turn._state.node(trigger_ids.shown(job.trigger)[0])
        found = [turn._wrap(topic, self.trigger._kinds[0])]
        for node in self._members(_descendants(topic, self.jobs.name, job.trigger)):
            kind = self._kind_gathered(node)
            turn._note(Read(MEMBER, node.kind.name, id=node.id), kind.__rules__)
            found.append(turn._wrap(node, kind))
        turn._draft.again = job.again or turn._draft.again
        return found

    def arguments(self, new: Sequence[Entry[Any]], job: Job) -> Sequence[Any]:
        return new[0].value, [entry.value for entry in new[1:]]

    def waiting(self, count: int) -> tuple[Hold, str]:
        return Hold.UNSETTLED, f"work that descends from its {label(self._per)} is unfinished"

    def _kind_gathered(self, node: Node) -> Any:
        return next(kind for kind in self.trigger._kinds[1:] if node.is_a(kind.__rules__.name))

    def _members(self, below: Iterable[Node]) -> list[Node]:
        notes = [n for n in below if n.status in HELD and any(map(n.is_a, self._gathered))]
        if where := self.trigger._where:
            view = self._replica.view()
            notes = [n for n in notes if where(view._wrap(n, self._kind_gathered(n)).value)]
        return notes

    def _topics_above(self, node: Node) -> list[Node]:
        seen, stack = {node}, [node]
        while stack:
            current = stack.pop()
            if not current.raw:
                raise NeedsArchive
            for justification in current.justifications:
                fresh = [one for one in _grounds(justification) if one not in seen]
                seen.update(fresh)
                stack += fresh
        return [one for one in seen if one.is_a(self._per) and one is not node]


def _grounds(justification: Justification) -> tuple[Node, ...]:
    """A running total does not descend from everything that was ever added to it."""
    return justification.because[: len(justification.because) - justification.priors]


def _descendants(topic: Node, source: str, trigger: str) -> list[Node]:
    """Return what rests on a topic, oldest first, less what follows from the gather's result."""
    own: list[Node] = []
    below = _walk([topic], own, lambda use: _is_result(use, source, trigger))
    if own:
        below -= {*own, *_walk(own, [], lambda _: False)}
    return sorted(below - {topic}, key=lambda node: node.seq)


def _is_result(use: Justification, source: str, trigger: str) -> bool:
    return use.commit.author == source and bool(
        use.activation and trigger in use.activation.triggers
    )


def _walk(
    roots: list[Node], stopped: list[Node], stops: Callable[[Justification], bool]
) -> set[Node]:
    found, stack = set[Node](), list(roots)
    while stack:
        node = stack.pop()
        if node.partly_archived:
            raise NeedsArchive
        for use in node.uses:
            if stops(use):
                stopped += use.results
            elif use.holds() and (not use.priors or node in _grounds(use)):
                fresh = [one for one in use.results if one.standing and one not in found]
                found.update(fresh)
                stack += fresh
    return found


def _gathered_by(state: State, source: str, trigger: str) -> set[str | None]:
    reads = state.history(source).handled[trigger].reads
    return {read.id for read in reads.reads if read.call == MEMBER} if reads else set()
