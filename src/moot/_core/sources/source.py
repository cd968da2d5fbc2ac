"""Knowledge sources as classes, and the calling of their code."""

import asyncio
import os
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from inspect import isasyncgenfunction, isawaitable, iscoroutinefunction
from typing import Any

from moot._core.board.turn import Turn
from moot._core.model.fact import Fact
from moot._core.sources.limits import Budget
from moot._core.sources.triggers import Watch

MAX_THREADS = 256

Kinds = type[Fact] | Sequence[type[Fact]]
Grants = type[Fact] | str | Sequence[type[Fact] | str]


class Source:
    """A source that sees all that is new in one activation, and has one activation at a time.

    Set `watches` and `writes`, and write `act`. Its writes commit once, but it may run again.
    """

    name: str = ""
    """The class's name by default. What it has handled is stored under this."""
    watches: Watch | Sequence[Watch] = ()
    reads: Kinds = ()
    """What it may read, besides what it watches, writes and requires."""
    writes: Grants | None = None
    """Classes, or globs such as "Clause.type". By default, the return annotation of `act`."""
    owns: Grants = ()
    """Regions or fields that no other source in the team may write."""
    requires: Kinds = ()
    """It waits until each of these regions has an entry."""
    priority: int = 0
    version: int = 1
    """Once a later version has written a region, this one's writes to it are refused."""
    budget: Budget | None = None
    timeout: float | None = 120.0
    attempts: int = 3
    wakes_self: bool = False
    strict: bool = False
    """Follow every change to what it read, whatever it wrote, unless that was lasting."""
    serial_by: Callable[..., object] | None = None
    """Triggers for whose facts this returns equal values run one at a time, in order."""
    executor: Executor | None = None
    """Where a plain `def` runs. By default, a shared pool of threads."""

    def perceive(self, turn: Turn[Any]) -> Any:
        """Read what `decide` and `act` need. By default, the entries that woke the source."""
        return list(turn.new)

    def decide(self, percept: Any) -> tuple[bool, str] | bool:
        """Say whether to act, and why. A skip counts as having handled what is new."""
        return True

    def act(self, percept: Any, turn: Turn[Any]) -> Any:
        """Return or post facts. It may be `async`."""
        raise NotImplementedError

    def check_limits(self, limits: Budget) -> None:
        """Raise `BadInput` before a run whose limits it could not keep to."""

    def __repr__(self) -> str:
        return f"<source {self.name or type(self).__name__}>"


def is_async(fn: Callable[..., Any]) -> bool:
    candidates = (fn, type(fn).__call__)
    return any(iscoroutinefunction(one) or isasyncgenfunction(one) for one in candidates)


@cache
def _threads() -> Executor:
    return ThreadPoolExecutor(MAX_THREADS, "moot-source")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


def _to_completion(fn: Callable[..., Any], *arguments: Any) -> Any:
    """Run a generator's body here too, and not later on the event loop."""
    try:
        result = fn(*arguments)
    except StopIteration as error:  # A future cannot carry it, and would never finish.
        raise RuntimeError("The source raised StopIteration.") from error
    return list(result) if isinstance(result, Iterator) else result


def in_executor(
    executor: Executor | None, fn: Callable[..., Any], arguments: Sequence[Any], turn: Turn[Any]
) -> asyncio.Future[Any]:
    run, executor = asyncio.get_running_loop().run_in_executor, executor or _threads()
    if not isinstance(executor, ThreadPoolExecutor):
        return run(executor, _to_completion, fn, *arguments)

    def unless_over() -> Any:
        return _to_completion(fn, *arguments) if turn._open_ else None

    return run(executor, copy_context().run, unless_over)


async def post_result(result: Any, turn: Turn[Any]) -> None:
    """Post what a source gave back: a fact, several, or nothing."""
    if result is None:
        return
    if isinstance(result, Fact):
        turn.post(result)
        return
    if isawaitable(result):
        await post_result(await result, turn)
        return
    if isinstance(result, str | bytes | dict):
        result = [result]
    elif isinstance(result, AsyncIterable):
        result = [fact async for fact in result]
    for fact in result if isinstance(result, Iterable) else [result]:
        if fact is not None:
            turn.post(fact)
