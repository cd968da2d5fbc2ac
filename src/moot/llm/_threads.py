"""Tools and graph nodes that run in a thread, which goes on when its turn has timed out.

Such a call will have its effect. So it is left to finish, and the trigger's next try in this
process waits for it, where it would have made the call again.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from moot import Turn

T = TypeVar("T")

_MOST_TRIGGERS = 1000
"""A trigger that was withdrawn has no next try, so the oldest are forgotten."""

_left: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, list[asyncio.Task[Any]]]]
_left = WeakKeyDictionary()


async def outlasting(
    turn: Turn[Any], call: Coroutine[Any, Any, T], in_thread: Callable[[], bool] = lambda: True
) -> T:
    """Await a call. If the wait is cancelled while the call is in a thread, leave it running."""
    task = asyncio.create_task(call)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        if in_thread():
            left = _left.setdefault(asyncio.get_running_loop(), {})
            left.setdefault(turn.idempotency_key, []).append(task)
            if len(left) > _MOST_TRIGGERS:
                del left[next(iter(left))]
        else:
            task.cancel()
            await asyncio.wait([task])
        raise


async def left_running(turn: Turn[Any]) -> AsyncIterator[Any]:
    """Wait for the calls that earlier tries left, and give the results of those that have one."""
    loop = asyncio.get_running_loop()
    if not (left := _left.get(loop)) or not (tasks := left.get(turn.idempotency_key)):
        return
    await asyncio.wait(tasks)
    for task in tasks:
        if not task.cancelled() and not task.exception():
            yield task.result()
    left.pop(turn.idempotency_key, None)
    if not left:
        _left.pop(loop, None)
