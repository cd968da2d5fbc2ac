"""A set of boards, and who tells whom."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import permutations

from moot import Board, Conclusion, Fact, StoreUnavailable
from moot.federation._link import Link

logger = logging.getLogger("moot.federation")

_RETRY_SECONDS = 1.0


class Federation:
    """Open boards that share summaries of their conclusions.

    A board is known to the others by its name, or by its key if `boards` is a mapping. `links` are
    pairs of those names, sender first; by default each sends to every other. `where` picks the
    conclusions to share. A board shares only what rests on its own findings, unless `derived` is
    set, which needs links that form no loop.
    """

    def __init__(
        self,
        boards: Iterable[Board] | Mapping[str, Board],
        *,
        links: Iterable[tuple[str, str]] | None = None,
        where: Callable[[Conclusion], object] | None = None,
        derived: bool = False,
    ) -> None:
        named = _named(boards)
        pairs = list(dict.fromkeys(permutations(named, 2) if links is None else map(tuple, links)))
        for pair in pairs:
            if len(pair) != 2 or pair[0] == pair[1] or not named.keys() >= set(pair):
                raise ValueError(f"A link is a pair of two of {', '.join(named)}, not {pair!r}.")
        if derived:
            _refuse_loops(pairs)
        self._links = [Link(a, named[a], b, named[b], where, derived) for a, b in pairs]

    async def sync(self) -> int:
        """Bring every board up to date, and count the copies sent, changed or withdrawn."""
        total = 0
        while changes := sum([await link.sync() for link in self._links]):
            total += changes
        return total

    async def follow(self, pause: float = 0.2) -> None:
        """Keep the boards up to date until cancelled, with `pause` seconds between two passes.

        A store that cannot be reached delays only the links of its boards.
        """
        tasks = [asyncio.create_task(_follow(link, pause)) for link in self._links]
        try:
            await asyncio.gather(*tasks)
        finally:
            await _cancel(tasks)


async def _follow(link: Link, pause: float) -> None:
    news = asyncio.Event()

    async def listen(changes: AsyncIterator[object]) -> None:
        try:
            async for _ in changes:
                news.set()
        finally:
            news.set()  # The next pass raises whatever ended the board.

    tasks = [asyncio.create_task(listen(one.watch(Fact))) for one in (link.source, link.target)]
    try:
        while True:
            news.clear()
            try:
                await link.sync()
            except StoreUnavailable as error:
                logger.warning("%s is behind %s. %s", link.destination, link.origin, error)
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            await asyncio.sleep(pause)
            await news.wait()
    finally:
        await _cancel(tasks)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _named(boards: Iterable[Board] | Mapping[str, Board]) -> dict[str, Board]:
    pairs = list(boards.items()) if isinstance(boards, Mapping) else [(b.name, b) for b in boards]
    named = dict(pairs)
    if len(set(named.values())) < max(len(pairs), 2):
        raise ValueError(
            "A federation needs two or more boards with different names. "
            'To name them here, pass a mapping: {"eu": one, "us": other}.'
        )
    for name in named:
        if not name.strip() or "/" in name:
            raise ValueError(f"A board's name in a federation is text with no slash, not {name!r}.")
    return named


def _refuse_loops(pairs: list[tuple[str, ...]]) -> None:
    order: TopologicalSorter[str] = TopologicalSorter()
    for sender, receiver in pairs:
        order.add(receiver, sender)
    try:
        order.prepare()
    except CycleError as error:
        raise ValueError(
            f"With derived=True, conclusions could echo around {' -> '.join(error.args[1])}. "
            "Give links= that run one way."
        ) from None
