"""The processes that read logs on the other cores, if the command has started any."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 8
"""With more, they wait for the one process that unpacks the files and keeps the results."""
_WORTH_A_FORK, _WORTH_A_SPAWN = 1 << 12, 1 << 23


@dataclass
class _Pool:
    executor: ProcessPoolExecutor
    workers: int
    smallest: int
    """The bytes from which an input is quicker read there than here."""


_pool: _Pool | None = None


@contextmanager
def on_every_core() -> Iterator[None]:
    """Enter this before any thread starts: workers can then be forked, with their imports done."""
    global _pool
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if cores == 1:
        yield
        return
    forks, workers = (
        sys.platform == "linux" and threading.active_count() == 1,
        min(cores, _MOST_WORKERS),
    )
    context = multiprocessing.get_context("fork" if forks else "spawn")
    executor = ProcessPoolExecutor(workers, context, _serve_while_parent_lives)
    if forks:
        gc.freeze()  # Or each worker's collector would visit, and so copy, all that is imported.
        executor.submit(int)  # The first task starts them all.
    _pool = _Pool(executor, workers, _WORTH_A_FORK if forks else _WORTH_A_SPAWN)
    try:
        yield
    finally:
        _pool = None
        # Python prints a traceback if it exits while the pool is closing. Ctrl-C exits at once.
        interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        executor.shutdown(wait=not interrupted, cancel_futures=True)


def _serve_while_parent_lives() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def prepare(task: Callable[[], object]) -> None:
    """Have idle workers run a task that makes their first real one quicker."""
    if _pool and _pool.smallest == _WORTH_A_FORK:
        for _ in range(_pool.workers):
            _pool.executor.submit(task)


def mapped(function: Callable[[T], R], items: Iterable[T], size: int) -> Iterator[R]:
    """Give the results in order, holding few at once. `size` is that of the input, in bytes."""
    global _pool
    pool = _pool
    if pool is None or size < pool.smallest:
        yield from map(function, items)
        return
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.executor.submit(function, item))
            if len(waiting) > 2 * pool.workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor:
        _pool = None  # The source is tried again, and then does the work itself.
        raise
