"""Writing from outside a run: single posts, and transactions."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from inspect import isawaitable
from itertools import takewhile
from os import urandom
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from moot._core.board.earlier import is_settled
from moot._core.board.reserving import Reservation
from moot._core.board.session import Session
from moot._core.board.turn import Turn
from moot._core.board.writer import Writer
from moot._core.errors import BadInput, Contended
from moot._core.model.builtin import RUNTIME
from moot._core.model.fact import Fact
from moot._core.model.receipt import Receipt
from moot._core.model.records import AnyOp, Drop, Ending, StoredJustification
from moot._core.state.draft import Draft, Write, check_text, ids_of
from moot._core.state.graph import OUTDATED, ActivationRecord, NeedsArchive, Node
from moot._core.state.state import State

T = TypeVar("T")

MAX_TRIES = 500
REDO_PATIENCE = 30.0

_queues: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


async def post(
    session: Session,
    facts: Iterable[Fact],
    author: str,
    because: Iterable[str],
    *,
    replaces: str | None = None,
    idempotency_key: str | None = None,
) -> list[Receipt]:
    check_text(author, "An author")
    grounds = StoredJustification(ids_of(because, "because"))
    draft = Draft(author, writes=[Write.of(fact, author, grounds) for fact in facts])
    for write in draft.writes:
        session.admit(write)
        if replaces is not None:
            if write.key is None:
                raise TypeError(f"{write.kind.name} has no key, so a post cannot replace another.")
            (write.replaces,) = ids_of([replaces], "replaces")
    if idempotency_key is not None:
        draft.idempotency_key = check_text(idempotency_key, "An idempotency key", 500)
    return (await session.commit_as_author(draft)).receipts


class Unreserved:
    """The permit of a transaction, which may write anything that is not the runtime's own."""

    def __init__(self) -> None:
        self.unrestricted: set[str] = set()

    def __call__(self, target: Write | Node, replaced: object) -> None:
        if target.kind.reserved:
            raise PermissionError(f"Only the runtime writes {target.kind.name}.")


async def transact(
    session: Session, fn: Callable[[Turn[Any]], Awaitable[T] | T], writer: Writer
) -> T:
    if not callable(fn):
        if asyncio.iscoroutine(fn):
            fn.close()
        raise TypeError("Pass the function itself: transact(fn), where fn takes the turn.")
    scope, queue = urandom(12).hex(), None
    reservation = Reservation(session, writer, scope)
    async with AsyncExitStack() as waiting:
        waiting.push_async_callback(reservation.close)
        for tries in range(MAX_TRIES):
            turn: Turn[Any] = Turn(session, writer)
            turn._begin_transaction(scope)
            try:
                result = fn(turn)
                value: T = await result if isawaitable(result) else result
            except BaseException as error:
                if not turn._unreserved or isinstance(error, asyncio.CancelledError):
                    session.record_later(writer.author, turn._close().costs)
                    if isinstance(error, NeedsArchive):
                        await session.replica.thaw()
                        continue
                    raise
            draft = turn._close()
            if turn._unreserved:
                session.record_later(writer.author, draft.costs)
                await reservation.take(turn._unreserved, turn._key())
                continue
            if turn._passed_over and turn._effects(0):
                session.record_later(writer.author, draft.costs)
                await _wait_for_redo(session, turn._passed_over)
                continue
            if stale := _overwritten(session.replica.state, draft):
                session.record_later(writer.author, draft.costs)
                await session.commit(Draft(RUNTIME, ops=stale))
                continue
            draft.whole = True
            draft.ops += reservation.release()
            outcome = await session.commit_as_author(draft)
            if outcome.ending is not Ending.STALE:
                _check_accepted(draft, outcome.receipts)
                return value
            if queue is None and not writer.reserve:
                # Losers of one race take turns, or n of them would need n * n tries.
                queue = _queues.setdefault((session, outcome.conflict), asyncio.Lock())
                await waiting.enter_async_context(queue)
            else:
                await asyncio.sleep(random.uniform(0, min(tries, 10) / 1000))
    raise Contended(
        f"The transaction ran {MAX_TRIES} times, and each time what it read had changed. Read "
        "less, use turn.peek() for reads that may lag, and write only through the turn."
    )


def _overwritten(state: State, draft: Draft) -> list[AnyOp]:
    """Withdraw the outdated versions of keys that a transaction writes.

    It has read them as absent. Left in place, they would be redone beneath its write, and lost.
    Withdrawn, they are redone on top of it.
    """
    ops: dict[ActivationRecord, AnyOp] = {}
    for key in (write.key for write in draft.writes if write.key and state.outdated):
        slot = state.slot(*key)
        if slot and slot.top and slot.top.node.status is OUTDATED:
            for version in takewhile(lambda one: not is_settled(one), reversed(slot.stack)):
                if made := version.activation:
                    ops[made] = Drop(made.commit.author, made.triggers)
    return list(ops.values())


async def _wait_for_redo(session: Session, node: Node) -> None:
    """What lasts must not rest on the absence of an entry that is only outdated."""
    deadline = session.loop.time() + REDO_PATIENCE
    while session.replica.state.node(node.id).status is OUTDATED:
        runs = session.replica.state.runs
        running = any(not run.report or session.replica.state.holds(id) for id, run in runs.items())
        if not running or session.loop.time() > deadline:
            raise Contended(
                f"Nothing was written: the transaction read a {node.kind.name} that is outdated. "
                f"Run {node.commit.author}, so that it is worked out again, and then retry."
            )
        await asyncio.sleep(0.02)


def _check_accepted(draft: Draft, receipts: list[Receipt]) -> None:
    for write, receipt in zip(draft.writes, receipts, strict=True):
        if not receipt.accepted:
            raise BadInput(
                f"Nothing was written: a {write.kind.name} was refused ({receipt.reason}). It "
                "cites an entry that no longer stands, or equals one that was retracted."
            )
