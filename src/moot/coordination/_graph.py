"""The tasks as a tree and as a dependency graph. Every query is at most linear, and none recurs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any

from moot import Entry, View
from moot.coordination._errors import Unknown, cycle
from moot.coordination._facts import Claim, Pause, Task, TaskResult, TaskStatus

_Rank = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class TaskInfo:
    """A task's definition, status and result, and its links to other tasks."""

    id: str
    title: str
    status: TaskStatus
    agent: str | None
    """Who is running it, or who ended it."""
    role: str | None
    priority: int
    payload: Any
    parent: str | None
    children: tuple[str, ...]
    depends_on: tuple[str, ...]
    dependents: tuple[str, ...]
    result: Any
    reason: str
    entry: str


@dataclass(frozen=True, slots=True)
class Blocker:
    """A task that others wait for, and that does not itself wait for any."""

    task: str
    status: TaskStatus | None
    """None if there is no such task."""
    agent: str | None


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a task has not started."""

    task: str
    reason: str
    waiting_for: tuple[str, ...] = ()
    """Its own dependencies that are not done."""
    blockers: tuple[Blocker, ...] = ()
    """The tasks that ultimately block it."""


class TaskGraph(Mapping[str, TaskInfo]):
    """The tasks of a snapshot by id. `update` costs time only for what has changed."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._rebuild()

    def update(self, view: View) -> set[str]:
        """Move to another snapshot of the same board. Returns the ids whose details may differ."""
        forward = view.position >= self._view.position
        changes = view.changes(self._view.position, Task, Claim, TaskResult) if forward else None
        self._view = view
        if changes is None:
            before = set(self._tasks)
            self._rebuild()
            return before.union(self._tasks)
        touched: set[str] = set()
        facts = (change.entry.value for change in changes)
        for task in dict.fromkeys(f.id if isinstance(f, Task) else vars(f)["task"] for f in facts):
            self._read(task, touched)
        self._offer(touched)
        return touched

    def __getitem__(self, id: str) -> TaskInfo:
        entry, result = self._tasks[id], self._results.get(id)
        task = entry.value
        return TaskInfo(
            id,
            task.title,
            self._status(id),
            self._agent(id),
            task.role,
            task.priority,
            task.payload,
            task.parent,
            tuple(self._children.get(id, ())),
            task.depends_on,
            tuple(self._dependents.get(id, ())),
            result.result if result else None,
            result.reason if result else "",
            entry.id,
        )

    def __contains__(self, id: object) -> bool:
        return id in self._tasks

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    @property
    def finished(self) -> bool:
        """There are tasks, and none is ready or running. Some may wait for one that failed."""
        return bool(self._tasks) and not self._ready and not self._claims

    def counts(self) -> dict[TaskStatus, int]:
        """Return the number of tasks in each status."""
        counted = Counter(map(self._status, self._tasks))
        return {status: counted[status] for status in TaskStatus}

    def ready(self) -> list[str]:
        """Return the tasks that can be claimed, in the order in which they are handed out."""
        return [id for *_, id in sorted(self._ready.values())]

    def layers(self) -> list[list[str]]:
        """Return all tasks in layers, each of which depends only on those before it."""
        lacking = {id: len(self._known_dependencies(id)) for id in self._tasks}
        layers, layer = [], [id for id, count in lacking.items() if not count]
        while layer:
            layers.append(layer)
            layer = []
            for dependent in (one for id in layers[-1] for one in self._dependents.get(id, ())):
                lacking[dependent] -= 1
                if not lacking[dependent]:
                    layer.append(dependent)
        if any(lacking.values()):  # Tasks that were posted as plain facts have not been checked.
            raise cycle("dependencies", find_cycle(self._tasks, self._known_dependencies))
        return layers

    def why_waiting(self, id: str) -> Explanation:
        """Say why a task has not started."""
        status = self._status(self._require(id))
        if status is TaskStatus.READY:
            role, pause = self._tasks[id].value.role, self._view.get(Pause)
            if pause:
                return Explanation(id, f"It is ready, but {pause.value.by!r} has paused the work.")
            who = f"agent with the role {role!r}" if role else "agent"
            return Explanation(id, f"It is ready, and no {who} has claimed it yet.")
        if status is not TaskStatus.WAITING:
            return Explanation(id, f"It is not waiting: it {self._phrase(id)}.")
        roots = [one for one in _reach(id, self._waits) if not self._waits(one)]
        blockers = tuple(
            Blocker(one, self._status(one) if one in self else None, self._agent(one))
            for one in roots
        )
        causes = [f"{one!r}, which {self._phrase(one)}" for one in roots[:3]]
        causes += [f"and {len(roots) - 3} more"] if len(roots) > 3 else []
        reason = f"It waits for {'; '.join(causes) or 'a cycle of dependencies'}."
        return Explanation(id, reason, tuple(self._waits(id)), blockers)

    def impact(self, id: str) -> list[str]:
        """Return the unfinished tasks that cancelling this one would take with it, nearest first.

        They are its children and its dependents, and theirs in turn.
        """

        def following(one: str) -> list[str]:
            dependents = () if self._done(one) else self._dependents.get(one, ())
            return [*self._children.get(one, ()), *dependents]

        return [one for one in _reach(self._require(id), following) if one not in self._results]

    # The index.

    def _rebuild(self) -> None:
        view = self._view
        self._tasks: dict[str, Entry[Task]] = {}
        self._claims = {entry.value.task: entry.value.agent for entry in view.all(Claim)}
        self._results = {entry.value.task: entry.value for entry in view.all(TaskResult)}
        self._children: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._dependents: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._unmet: dict[str, int] = {}
        self._ready: dict[str, _Rank] = {}
        self._queues: defaultdict[str | None, list[_Rank]] = defaultdict(list)
        for entry in view.all(Task):
            self._link(entry)
        self._offer(self._tasks)

    def _link(self, entry: Entry[Task]) -> None:
        task = entry.value
        self._tasks[task.id] = entry
        self._unmet[task.id] = sum(not self._done(one) for one in set(task.depends_on))
        for one in task.depends_on:
            self._dependents[one][task.id] = None
        if task.parent:
            self._children[task.parent][task.id] = None

    def _unlink(self, task: Task) -> None:
        del self._tasks[task.id], self._unmet[task.id]
        for one in task.depends_on:
            self._dependents[one].pop(task.id, None)
        if task.parent:
            del self._children[task.parent][task.id]

    def _read(self, id: str, touched: set[str]) -> None:
        view, was_done = self._view, self._done(id)
        touched.add(id)
        self._claims.pop(id, None)
        self._results.pop(id, None)
        if claim := view.get(Claim, id):
            self._claims[id] = claim.value.agent
        if result := view.get(TaskResult, id):
            self._results[id] = result.value
        if step := was_done - self._done(id):
            for dependent in self._dependents.get(id, ()):
                self._unmet[dependent] += step
                touched.add(dependent)
        old, new = self._tasks.get(id), view.get(Task, id)
        if (old and old.id) != (new and new.id):
            if old:
                self._unlink(old.value)
            if new:
                self._link(new)
            for task in (entry.value for entry in (old, new) if entry):
                touched.update(task.depends_on, filter(None, [task.parent]))

    def _offer(self, ids: Iterable[str]) -> None:
        for id in ids:
            if id in self._tasks and self._status(id) is TaskStatus.READY:
                entry = self._tasks[id]
                rank = (-entry.value.priority, entry.seq, id)
                if self._ready.get(id) != rank:
                    self._ready[id] = rank
                    heappush(self._queues[entry.value.role], rank)
            else:
                self._ready.pop(id, None)

    def _next(self, role: str) -> str | None:
        """Return the first ready task for a role. Stale heads are dropped from the queues here."""
        heads = []
        for queue in (self._queues[None], self._queues[role]):
            while queue and self._ready.get(queue[0][2]) != queue[0]:
                heappop(queue)
            heads += queue[:1]
        return min(heads)[2] if heads else None

    def _mentioned(self, id: str) -> bool:
        return bool(self._dependents.get(id) or self._children.get(id))

    def _require(self, id: str) -> str:
        if id not in self._tasks:
            raise no_such_task(id)
        return id

    def _done(self, id: str) -> bool:
        return id in self._results and self._results[id].status is TaskStatus.DONE

    def _status(self, id: str) -> TaskStatus:
        if id in self._results:
            return self._results[id].status
        if id in self._claims:
            return TaskStatus.RUNNING
        return TaskStatus.WAITING if self._unmet[id] else TaskStatus.READY

    def _agent(self, id: str) -> str | None:
        return self._results[id].by if id in self._results else self._claims.get(id)

    def _known_dependencies(self, id: str) -> list[str]:
        return [one for one in dict.fromkeys(self._tasks[id].value.depends_on) if one in self]

    def _waits(self, id: str) -> list[str]:
        if id not in self._tasks or self._status(id) is not TaskStatus.WAITING:
            return []
        return [
            one for one in dict.fromkeys(self._tasks[id].value.depends_on) if not self._done(one)
        ]

    def _phrase(self, id: str) -> str:
        if id not in self._tasks:
            return "is not on the board"
        status, agent = self._status(id), self._agent(id)
        return f"is {status.lower()}" + (f" ({agent})" if agent else " and unclaimed")


def no_such_task(id: str) -> Unknown:
    return Unknown(f"There is no task with the id {id!r:.200}.")


def find_cycle(starts: Iterable[str], edges: Callable[[str], Iterable[str]]) -> list[str]:
    """Return a path that ends where it began, or an empty list."""
    cleared: set[str] = set()
    for start in starts:
        path = {} if start in cleared else {start: iter(edges(start))}
        while path:
            here = next(reversed(path))
            step = next(path[here], None)
            if step is None:
                cleared.add(path.popitem()[0])
            elif step in path:
                ids = list(path)
                return [*ids[ids.index(step) :], step]
            elif step not in cleared:
                path[step] = iter(edges(step))
    return []


def _reach(start: str, edges: Callable[[str], Iterable[str]]) -> list[str]:
    found, seen = [start], {start}
    for id in found:
        for step in edges(id):
            if step not in seen:
                seen.add(step)
                found.append(step)
    return found[1:]
