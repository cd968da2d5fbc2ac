"""Running a team to its end, or as a worker among others."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from moot._core.board import standby
from moot._core.board.presence import attend
from moot._core.board.session import Session
from moot._core.errors import StoreError, StoreUnavailable
from moot._core.model.fact import ROOT
from moot._core.scheduler import flow
from moot._core.scheduler.drivers import Control, Eager
from moot._core.scheduler.jobs import RunSettings
from moot._core.scheduler.opening import announce
from moot._core.scheduler.result import Hold, Result, StopReason
from moot._core.scheduler.runner import Plan, Run
from moot._core.state.graph import Event
from moot._core.state.state import State

logger = logging.getLogger("moot.run")

_BUSY = (Hold.PENDING, Hold.COOLDOWN, Hold.CAP)
_STUCK = (Hold.BUDGET, Hold.ROUND_LIMIT, Hold.PARKED)


async def run(
    session: Session,
    plan: Plan,
    control: Control,
    worker: str | None = None,
    begun: Callable[[Run], None] | None = None,
) -> Result:
    details: dict[str, Any] = {"board": session.name, "driver": type(control).__name__}
    with session.tracer("run", details) if session.tracer else nullcontext():
        run_id = worker or os.urandom(6).hex()
        await announce(session, plan.team, run_id, details["driver"], plan.resumes)
        replica, depth = session.replica, control._depth(plan.limits)
        since = 0 if worker else replica.state.position
        settings = RunSettings(replica, since, depth, worker, isinstance(control, Eager))
        with Run(session, plan, run_id, settings, control.gate) as current:
            if begun:
                begun(current)
            result = await _to_its_end(current, control)
        details.update(reason=result.reason.value, activations=result.activations)
        details.update(tokens=result.tokens, usd=result.usd)
    return result


async def _to_its_end(run: Run, control: Control) -> Result:
    deadline = asyncio.timeout(run.plan.limits.seconds)
    try:
        async with deadline:
            await control._drive(run)
    except BaseException as error:
        if isinstance(error, TimeoutError) and deadline.expired():
            return await run.close(StopReason.TIMED_OUT)
        if not run.session.replica.failure and not isinstance(error, StoreError | GeneratorExit):
            with suppress(StoreError):
                await run.close(StopReason.STOPPED)
        raise
    return await run.close(None)


async def work(session: Session, plan: Plan, control: Eager, timeout: float) -> Result:
    """A worker that was declared dead, or lost its store, joins again under a new presence."""
    name = f"worker {socket.gethostname()}:{os.getpid()} {os.urandom(2).hex()}"
    runs: list[Run] = []

    def is_working() -> bool:
        now = session.loop.time()
        return any(one.deadline > now for current in runs for one in list(current.parts.running))

    while True:
        runs.clear()
        try:
            async with attend(session, name, timeout) as lease:
                with standby.cover(lease, timeout, is_working):
                    result = await run(session, plan, control, lease.id, runs.append)
                if lease.alive or (plan.stop and plan.stop.is_set()):
                    return result
            logger.warning("This worker was declared dead, and is joining again.")
        except StoreUnavailable as error:
            if session.replica.failure or (plan.stop and plan.stop.is_set()):
                raise
            logger.warning("%s The worker will join again.", error)
            await asyncio.sleep(1)


async def quiet(session: Session) -> None:
    replica, news = session.replica, asyncio.Event()

    def hear(_: Sequence[Event]) -> None:
        news.set()

    await replica.catch_up()
    replica.listeners.append(hear)
    try:
        while not is_quiet(replica.state):
            if replica.failure:
                raise replica.failure
            news.clear()
            await news.wait()
    finally:
        replica.listeners.remove(hear)


def is_quiet(state: State) -> bool:
    """Go by the live workers' sources or, with none alive, by those of the last run."""
    sources = list(flow.working(state).values())
    if not sources:
        last = next(reversed(state.runs.values()), None)
        if last is None:
            return not state.region(ROOT).changed
        enlisted = (state.history(name).trace.enlisted for name in last.begin.sources)
        sources = [enlist for enlist in enlisted if enlist]
    notes = {enlist.name: state.history(enlist.name).trace.note for enlist in sources}
    holds = {note.held for note in notes.values() if note and not note.stuck}
    if not holds.isdisjoint(_BUSY):
        return False
    if holds.isdisjoint(_STUCK):
        owing = [notes[n.commit.author] for n in state.outdated if n.commit.author in notes]
        # A redo that waits for a person keeps all that follows from it outdated.
        if Hold.UNSETTLED in holds or (owing and not any(note and note.stuck for note in owing)):
            return False
    return not any(flow.behind(state, enlist) for enlist in sources)
