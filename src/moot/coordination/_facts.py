"""The facts for agents, locks, tasks and messages.

What must end with its agent (a status, a lock, a place in a queue, a claim) rests on the agent's
presence, so the one commit that declares it dead frees all of it. What must outlive the agent (a
task, a result, a message, a pause) does not.

Nothing is given up by replacing it, since a fallen version would uncover the one before. Locks and
claims are retracted, and a task's definition, claim and result are three facts with three fates.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, Field, JsonValue, ValidationError
from pydantic_core import to_json

from moot import BadInput, Fact

MAX_PAYLOAD_BYTES = 1024 * 1024


def _bounded(value: JsonValue) -> JsonValue:
    if len(to_json(value)) > MAX_PAYLOAD_BYTES:
        raise ValueError("it is over the limit of 1 MiB; post a fact, and refer to that")
    return value


Name = Annotated[str, Field(min_length=1, max_length=2000)]
Text = Annotated[str, Field(max_length=20_000)]
Payload = Annotated[JsonValue, AfterValidator(_bounded)]


class _Choice(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        wanted = str(value).replace("_", "").casefold()
        return next((member for member in cls if member.casefold() == wanted), None)


class AgentState(_Choice):
    """What an agent is doing."""

    IDLE = "Idle"
    WORKING = "Working"
    BLOCKED = "Blocked"
    ERROR = "Error"


class LockMode(_Choice):
    """Read is shared. Write excludes other writers. Exclusive excludes everyone."""

    READ = "Read"
    WRITE = "Write"
    EXCLUSIVE = "Exclusive"

    def excludes(self, other: "LockMode") -> bool:
        """Return whether two agents cannot hold these modes on one resource."""
        return LockMode.EXCLUSIVE in (self, other) or self is other is LockMode.WRITE


class TaskStatus(_Choice):
    """A task is `Waiting` until its dependencies are done, and then `Ready` to be claimed."""

    WAITING = "Waiting"
    READY = "Ready"
    RUNNING = "Running"
    DONE = "Done"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


class MessageType(_Choice):
    """What a message is about."""

    TASK_ANNOUNCEMENT = "TaskAnnouncement"
    PROGRESS_UPDATE = "ProgressUpdate"
    RESOURCE_REQUEST = "ResourceRequest"
    CONFLICT_WARNING = "ConflictWarning"
    SYNC_REQUEST = "SyncRequest"


def _an_ending(status: TaskStatus) -> TaskStatus:
    if status not in (TaskStatus.DONE, TaskStatus.FAILED, TaskStatus.CANCELLED):
        raise ValueError("a task ends as Done, Failed or Cancelled")
    return status


class Coordination(Fact, name="moot.Coordination"):
    """The base of the coordination facts. Write them through an Agent or an Operator."""


class AgentStatus(Coordination, key="id", name="moot.coordination.AgentStatus"):
    """A live agent's last reported status. Withdrawn when it leaves or is declared dead."""

    id: Name
    role: Text = ""
    status: AgentState = AgentState.IDLE
    current_operation: Text = ""
    task: Name | None = None
    started_at: AwareDatetime
    presence: str


class Lock(
    Coordination,
    key=("resource_type", "resource_id", "holder", "mode"),
    name="moot.coordination.Lock",
):
    """A lock that is held. The position of its commit is its fence."""

    resource_type: Name
    resource_id: Name
    holder: Name
    mode: LockMode


class LockRequest(
    Coordination,
    key=("resource_type", "resource_id", "agent", "mode"),
    name="moot.coordination.LockRequest",
):
    """A place in the queue for a lock."""

    resource_type: Name
    resource_id: Name
    agent: Name
    mode: LockMode


class Task(Coordination, key="id", name="moot.coordination.Task"):
    """A piece of work. It is ready once all of `depends_on` are done; `parent` only groups."""

    id: Name
    title: Text = ""
    depends_on: tuple[Name, ...] = ()
    parent: Name | None = None
    role: Name | None = None
    """Only agents with this role may claim it."""
    priority: int = Field(default=0, ge=-(2**31), lt=2**31)
    """Of the ready tasks, the highest goes first, and then the oldest."""
    payload: Payload = None


class Claim(Coordination, key="task", name="moot.coordination.Claim"):
    """The one agent that is working on a task."""

    task: Name
    agent: Name


class TaskResult(Coordination, key="task", lasting=True, name="moot.coordination.TaskResult"):
    """How a task ended. It stays until it is retracted, which offers the task again."""

    task: Name
    status: Annotated[TaskStatus, AfterValidator(_an_ending)]
    by: Name
    result: Payload = None
    reason: Text = ""
    cause: Name | None = None
    """The task whose cancellation took this one with it."""


class Message(Coordination, lasting=True, name="moot.coordination.Message"):
    """A message to one agent, or to all."""

    type: MessageType
    sender: Name
    to: Name | None = None
    payload: Payload = None


class Pause(Coordination, key=(), lasting=True, name="moot.coordination.Pause"):
    """While this is live, no task can be claimed."""

    by: Name
    reason: Text = ""


@contextmanager
def checking() -> Iterator[None]:
    """Report a value that does not fit a fact as bad input, in one line."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        place = problem["loc"][0] if problem["loc"] else "id"
        raise BadInput(f"Cannot use this {place}. {problem['msg']}.") from error
