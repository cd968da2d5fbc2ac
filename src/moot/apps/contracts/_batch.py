"""Reviewing many contracts. Each has its own board, so they can go to separate processes."""

import asyncio
import gc
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from moot.apps.contracts._amend.matching import match_amendments
from moot.apps.contracts._intake.files import File
from moot.apps.contracts._report.build import Report
from moot.apps.contracts._review import review_files

_WORTH_A_PROCESS = 12  # contracts
_MOST_PROCESSES = 8

Reviewed = tuple[File, Report]


def review_each(files: Sequence[File], jobs: int | None, **options: Any) -> Iterator[Reviewed]:
    """Give each file with its report, in order. A file comes back with any text that OCR gave."""
    # A review makes many small objects, and the collector would keep rescanning the old ones.
    gc.freeze()
    gc.set_threshold(50_000)
    one = partial(_review, options)
    jobs = jobs or min(len(files) // _WORTH_A_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
    if min(jobs, len(files)) < 2:
        yield from map(one, files)
        return
    with ProcessPoolExecutor(min(jobs, len(files)), initializer=_start_worker) as pool:
        yield from pool.map(one, files)


def with_amendments_joined(reviewed: Sequence[Reviewed], **options: Any) -> list[Report]:
    """Review each contract again with those of the other files that are its amendments.

    An amendment keeps its own report, in which `part_of` names the contract.
    """
    reports = [report for _, report in reviewed]
    for master, found in match_amendments(reports).items():
        amendments = [reviewed[at][0] for at in found]
        joined = {**options, "amendments": amendments, "restore": False}
        _, reports[master] = _review(joined, reviewed[master][0])
    for master_report in reports:
        applied = {one["sha256"] for one in master_report["amendments"]}
        for report in (one for one in reports if one["sha256"] in applied):
            report["part_of"] = master_report["path"]
    return reports


def _review(options: dict[str, Any], file: File) -> Reviewed:
    report = asyncio.run(review_files(file, **options))
    file.close()
    return file, report


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles an interrupt.
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # The processes already fill the cores.
