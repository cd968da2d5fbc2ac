"""Going through a store's boards in order of name."""

import re
from collections.abc import AsyncIterator, Callable
from heapq import merge

from moot._core.catalog.summary import UNKNOWN
from moot._core.stores.port import Store, SummaryRow


def prefix_of(glob: str) -> str:
    """Give the text that every name which matches a glob starts with."""
    return re.split(r"[*?\[]", glob)[0]


def following(name: str) -> str:
    """Give the first text that sorts after a name."""
    return name + "\0"


async def rows(
    store: Store, start: str, prefix: str, page: int, fits: Callable[[str], bool] | None
) -> AsyncIterator[SummaryRow]:
    """Give the boards from `start` on. With `fits`, those with other labels may be left out."""
    start = max(start, prefix)
    while True:
        pages = await _pages(store, start, page, fits)
        # Past the end of a full page, that label's boards are not known yet.
        end = min((found[-1].board for found in pages if len(found) == page), default=None)
        for row in merge(*pages, key=lambda row: row.board):
            if not row.board.startswith(prefix):
                return
            if end is not None and row.board > end:
                break
            if row.board >= start:  # A board may change its label between two queries.
                start = following(row.board)
                yield row
        if end is None:
            return


async def _pages(
    store: Store, start: str, page: int, fits: Callable[[str], bool] | None
) -> list[list[SummaryRow]]:
    first = await store.summaries(start, page, label=UNKNOWN if fits else None)
    if fits is None or (labels := await store.labels()) is None:
        return [first]
    # Boards pass into UNKNOWN and out of it all the time, so look there both before and after.
    labels = [*(label for label in labels if label and fits(label)), UNKNOWN]
    return [first] + [await store.summaries(start, page, label=label) for label in labels]
