"""Bugs to plant in the workers' own runtime. Each is harmless until a fault brings it out."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from moot import Board, StoreUnavailable
from moot._core.board.committer import Committer
from moot._core.fleet.dispatcher import Dispatcher


@dataclass(frozen=True)
class Bug:
    plant: Callable[[], None]
    fault: str
    """The fault that brings it out."""
    rule: str
    """The checker's rule that it then breaks."""
    store: str = "redis"
    """A store on which it shows."""


def _acknowledge_early() -> None:
    """A post returns at once, and is written a little later."""
    post, pending = Board.post, set()

    async def write_behind(*arguments):
        await asyncio.sleep(1)
        await post(*arguments)

    async def hasty_post(board, fact, **options):
        if options:
            return await post(board, fact, **options)
        pending.add(asyncio.create_task(write_behind(board, fact)))
        return None

    Board.post = hasty_post


def _resend_in_doubt() -> None:
    """An append that got no reply is taken to have lost, whatever the log says."""
    append, doubters = Committer._append, set()

    async def doubting_append(*arguments):
        doubters.discard(asyncio.current_task())
        return await append(*arguments) and asyncio.current_task() not in doubters

    Committer._append = doubting_append
    StoreUnavailable.__init__ = lambda *_: doubters.add(asyncio.current_task())


def _skip_fence() -> None:
    """The commits of a writer that was declared dead are accepted."""
    enqueue = Committer.enqueue

    def unfenced(committer, draft, done):
        draft.fence = None
        return enqueue(committer, draft, done)

    Committer.enqueue = unfenced


def _skip_standby() -> None:
    """PostgreSQL acknowledges an append that is on the primary alone."""
    from moot._core.stores import postgres

    postgres._APPEND = postgres._APPEND.replace("ELSE 'on'", "ELSE 'local'")


def _skip_sweep() -> None:
    """Workers rely on wake-ups, and never look for the boards that they missed."""

    async def no_sweep(*_):
        pass

    Dispatcher._sweep = no_sweep


BUGS = {
    "acknowledge-early": Bug(_acknowledge_early, "kill_worker", "nothing acknowledged is lost"),
    "resend-in-doubt": Bug(_resend_in_doubt, "lose_replies", "nothing commits twice"),
    "skip-fence": Bug(_skip_fence, "freeze_lock_holder", "the lock excludes"),
    "skip-standby": Bug(
        _skip_standby, "fail_over", "nothing acknowledged is lost", "postgres-standby"
    ),
    "skip-sweep": Bug(_skip_sweep, "cut_connections", "nothing is stranded"),
}
