"""Tools that run in a thread, which goes on when its turn has timed out or been cancelled.

Such a call will have its effect. So it is left to finish, and the trigger's next try in this
process takes its result where it would have called the tool again.
"""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_ai import RunContext

from moot import Turn
from moot.llm._tool_records import Record

_MOST_TRIGGERS = 1000
"""A trigger that was withdrawn has no next try, so the oldest are forgotten."""

_left: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, list[asyncio.Task[Record]]]]
_left = WeakKeyDictionary()


def runs_in_thread(ctx: RunContext[Any], name: str) -> bool:
    tool: object = ((ctx.tool_manager and ctx.tool_manager.tools) or {}).get(name)
    while source := getattr(tool, "source_tool", None):  # Combined toolsets wrap their tools.
        tool = source
    return not getattr(tool, "is_async", True)


async def outlasting(turn: Turn[Any], call: Coroutine[Any, Any, Record]) -> Record:
    """Await a call, and leave it running if the wait is cancelled."""
    task = asyncio.create_task(call)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        left = _left.setdefault(asyncio.get_running_loop(), {})
        left.setdefault(turn.idempotency_key, []).append(task)
        if len(left) > _MOST_TRIGGERS:
            del left[next(iter(left))]
        raise


async def left_running(turn: Turn[Any]) -> AsyncIterator[Record]:
    """Wait for the calls that earlier tries left, and give those that did not raise."""
    loop = asyncio.get_running_loop()
    if not (left := _left.get(loop)) or not (tasks := left.get(turn.idempotency_key)):
        return
    await asyncio.wait(tasks)
    for task in tasks:
        if not task.cancelled() and not task.exception():
            yield task.result()
    left.pop(turn.idempotency_key, None)
    if not left:
        del _left[loop]
