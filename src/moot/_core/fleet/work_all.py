"""One worker for every board in a store."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from moot._core.board.session import Tracer
from moot._core.catalog.progress import digest, team_id
from moot._core.errors import BadInput
from moot._core.facade import Board
from moot._core.fleet.dispatcher import MOST_OPEN, Dispatcher
from moot._core.fleet.visits import TeamIds
from moot._core.model.codec import declaration
from moot._core.scheduler.drivers import Eager
from moot._core.scheduler.result import Result
from moot._core.sources.limits import Limits
from moot._core.sources.source import Source
from moot._core.sources.team import assemble
from moot._core.stores.registry import PRIVATE_MEMORY, Location, opened, resolve


async def work_all(
    url: Location,
    *sources: Source,
    where: str | Callable[[str], object] | None = None,
    concurrency: int = 64,
    control: Eager | None = None,
    limits: Limits | None = None,
    deps: Any = None,
    stop: asyncio.Event | None = None,
    timeout: float = 30.0,
    poll: float = 1.0,
    keep: int | None = None,
    tracer: Tracer | None = None,
) -> dict[str, Result]:
    """Do as `Board.work` does, on every board in a store. A board is open only while it has work.

    `where` is a glob for the boards' names, or a test of a name. Workers with the same team divide
    the boards among themselves, but cannot leave any to a worker whose `where` is a function.

    The store tells it of most new work at once, and it looks for the rest every `poll` seconds.
    At most `concurrency` activations are under way on all boards together, while `control` and
    `limits` apply to each board by itself. A board that fails is logged and tried again later.
    Once `stop` is set, it returns the results of the last 1,000 boards that it worked on.
    """
    if url == PRIVATE_MEMORY:
        raise BadInput("Nobody else can add a board to memory://. Use a file, or memory://label.")
    if concurrency < 1 or not poll > 0:
        raise ValueError("concurrency is 1 or more, and poll is a number of seconds above 0.")
    slots, target = asyncio.Semaphore(concurrency), resolve(url)

    async def work(board: Board, stop: asyncio.Event, unpark: bool) -> Result:
        board._resumes = not unpark
        return await board.work(
            *sources,
            control=control,
            limits=limits,
            deps=deps,
            stop=stop,
            timeout=timeout,
            slots=slots,
        )

    # Make a team that cannot work fail now, and not once on every board. No source acts.
    (over := asyncio.Event()).set()
    async with Board(keep=keep) as empty:
        await work(empty, over, True)

    async with opened(target) as store:
        dispatcher = Dispatcher(
            store,
            _identify(sources, limits),
            "*" if where is None else where,
            partial(Board, target, create=False, keep=keep, tracer=tracer),
            work,
            poll=poll,
            timeout=timeout,
            most_open=max(MOST_OPEN, concurrency),
        )
        return await dispatcher.serve(stop or asyncio.Event())


def _identify(sources: tuple[Source, ...], limits: Limits | None) -> TeamIds:
    members = assemble(sources).members
    shared = team_id(member.enlist for member in members)
    budgets = sorted((member.name, repr(member.source.budget)) for member in members)
    types = sorted({declaration(kind).digest for member in members for kind in member.kinds})
    exact = digest((shared, budgets, types, repr(limits)))
    return TeamIds(frozenset(member.name for member in members), shared, exact)
