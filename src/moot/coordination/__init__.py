"""Agents, locks, tasks and messages."""

from moot.coordination._agent import Agent
from moot.coordination._agents import AgentInfo, agents, roll_call
from moot.coordination._errors import Conflict, Cycle, Deadlock, LockConflict, NotHolder, NotOwner
from moot.coordination._facts import (
    AgentState,
    AgentStatus,
    Claim,
    Coordination,
    Lock,
    LockMode,
    LockRequest,
    Message,
    MessageType,
    Pause,
    Task,
    TaskResult,
    TaskStatus,
)
from moot.coordination._graph import Blocker, Explanation, TaskGraph, TaskInfo
from moot.coordination._locking import HeldLock
from moot.coordination._locks import LockInfo, RequestInfo, check_fence, lock_requests, locks
from moot.coordination._messages import MessageInfo, messages, paused
from moot.coordination._operator import Operator
from moot.coordination._planning import add_tasks
from moot.coordination._remote import RemoteAgents

__all__ = [
    "Agent",
    "AgentInfo",
    "AgentState",
    "AgentStatus",
    "Blocker",
    "Claim",
    "Conflict",
    "Coordination",
    "Cycle",
    "Deadlock",
    "Explanation",
    "HeldLock",
    "Lock",
    "LockConflict",
    "LockInfo",
    "LockMode",
    "LockRequest",
    "Message",
    "MessageInfo",
    "MessageType",
    "NotHolder",
    "NotOwner",
    "Operator",
    "Pause",
    "RemoteAgents",
    "RequestInfo",
    "Task",
    "TaskGraph",
    "TaskInfo",
    "TaskResult",
    "TaskStatus",
    "add_tasks",
    "agents",
    "check_fence",
    "lock_requests",
    "locks",
    "messages",
    "paused",
    "roll_call",
]
