"""Adding tasks to a turn, with the checks that keep the graph sound."""

from collections.abc import Callable, Iterable
from typing import Any

from moot import BadInput, Turn
from moot.coordination._errors import Conflict, Unknown, cycle
from moot.coordination._facts import Claim, Task, TaskResult
from moot.coordination._graph import find_cycle


def add_tasks(turn: Turn[Any], tasks: Iterable[Task], *, replace: bool = False) -> list[str]:
    """Post tasks from a source or a transaction, as `Operator.plan` does. Returns the new ids."""
    changed = admit(turn, tasks, replace, lambda _: True)
    for task in changed:
        turn.post(task)
    return [task.id for task in changed]


def admit(
    turn: Turn[Any], tasks: Iterable[Task], replace: bool, mentioned: Callable[[str], bool]
) -> list[Task]:
    """Return the tasks that are new or changed, or raise.

    Unless a task on the board is known to have `mentioned` one of them, a cycle can only lie among
    the tasks given. That keeps a long chain that is planned one task at a time linear.
    """
    batch: dict[str, Task] = {}
    for task in tasks:
        if not isinstance(task, Task):
            raise TypeError(f"Pass each task as a Task(id=...), not as a {type(task).__name__}.")
        if batch.setdefault(task.id, task) != task:
            raise BadInput(f"Two different tasks have the id {task.id!r}.")
    changed = [task for task in batch.values() if _is_news(turn, task, replace)]
    for task in changed:
        for other in (*task.depends_on, task.parent):
            if other and other not in batch and not turn.get(Task, other):
                raise Unknown(
                    f"The task {task.id!r} refers to {other!r}, and there is no such task. "
                    "Plan that one first, or both together."
                )
    widely = replace or any(mentioned(task.id) for task in changed)

    def known(id: str) -> Task | None:
        if id in batch:
            return batch[id]
        entry = turn.get(Task, id) if widely else None
        return entry.value if entry else None

    def dependencies(id: str) -> Iterable[str]:
        return task.depends_on if (task := known(id)) else ()

    def parents(id: str) -> Iterable[str]:
        return [parent] if (task := known(id)) and (parent := task.parent) else ()

    for relation, edges in (("dependencies", dependencies), ("parents", parents)):
        if path := find_cycle([task.id for task in changed], edges):
            raise cycle(relation, path)
    return changed


def _is_news(turn: Turn[Any], task: Task, replace: bool) -> bool:
    present = turn.get(Task, task.id)
    if present is None:
        return True
    if present.value == task:
        return False
    if not replace:
        raise Conflict(
            f"{present.author!r} has already planned a different task {task.id!r}. "
            "Choose another id, or ask to replace it."
        )
    if any(turn.get(kind, task.id) for kind in (Claim, TaskResult)):
        raise Conflict(f"The task {task.id!r} has started, so it can no longer be changed.")
    return True
