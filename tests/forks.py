"""Processes that start in a hundredth of the usual time, as forks of one that has Moot imported.

A process has only one fork server, so its list of modules is set here and nowhere else.
"""

import asyncio
import multiprocessing
import os
import runpy
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *("moot.cli", "moot.server", "moot.llm", "pydantic_ai.models.openai"),
        *("uvicorn", "psycopg", "redis.asyncio", "nats", "pytest"),
    ]
)


def start_module(
    words: Sequence[str],
    *,
    folder: Path = Path(),
    environment: Mapping[str, str] = os.environ,
    outputs: Sequence[Path] = (),
) -> BaseProcess:
    """Do as `python -m` does. Standard output and error are appended to `outputs`, if given."""
    for path in outputs:
        path.touch()
    process = FORKS.Process(target=_run_module, args=(words, folder, dict(environment), outputs))
    process.start()
    return process


async def ended(process: BaseProcess) -> int | None:
    """Wait for a process, and give its exit code."""
    while process.is_alive():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return process.exitcode


def start_coroutine(function: Callable[..., Coroutine], *arguments: object) -> BaseProcess:
    process = FORKS.Process(target=_run_coroutine, args=(function, arguments), daemon=True)
    process.start()
    return process


def _run_module(
    words: Sequence[str], folder: Path, environment: dict[str, str], outputs: Sequence[Path]
) -> None:
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = list(words)
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)


def _run_coroutine(function: Callable[..., Coroutine], arguments: tuple[object, ...]) -> None:
    asyncio.run(function(*arguments))
