"""Processes that start in a hundredth of the usual time, as forks of one that has Moot imported.

A process has only one fork server, so its list of modules is set here and nowhere else.
"""

import multiprocessing
import os
import sys
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["moot.cli", "moot.server", "uvicorn", "psycopg", "redis.asyncio", "nats", "pytest"]
)


def start_moot(words: list[str], out: Path, err: Path) -> multiprocessing.Process:
    """Run the `moot` command, and append what it prints to two files."""
    out.touch()
    err.touch()
    process = FORKS.Process(target=_moot, args=(words, dict(os.environ), out, err))
    process.start()
    return process


def _moot(words: list[str], environment: dict[str, str], *outputs: Path) -> None:
    from moot.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    sys.argv = ["moot", *words]
    main()
