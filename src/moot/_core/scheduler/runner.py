"""A run in progress: what the drivers steer by, what it waits for, and how it ends."""

import asyncio
import logging
from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

from moot._core.board.session import Session
from moot._core.board.writer import Writer
from moot._core.model.builtin import RUNTIME
from moot._core.model.fact import ROOT
from moot._core.model.records import AnyOp, Fault
from moot._core.scheduler import failures, opening
from moot._core.scheduler.activation import Activation, RunParts
from moot._core.scheduler.agenda import Agenda
from moot._core.scheduler.archive import Archiver
from moot._core.scheduler.duties import Duties, Duty, Goal, Until
from moot._core.scheduler.gate import Gate, GateKeeper
from moot._core.scheduler.jobs import RunSettings
from moot._core.scheduler.queues import SourceQueue
from moot._core.scheduler.result import Result, StopReason
from moot._core.scheduler.stopping import Reporter
from moot._core.scheduler.usage import RunUsage
from moot._core.scheduler.watchdog import Watchdog
from moot._core.sources.limits import Limits
from moot._core.sources.permissions import Permit
from moot._core.sources.team import Team
from moot._core.state.draft import Draft
from moot._core.state.graph import Event, NeedsArchive
from moot._core.state.state import State

logger = logging.getLogger("moot.run")

_LOGGED_FAULTS = 100
_IDLE_AFTER = 0.02


@dataclass(frozen=True, slots=True)
class Plan:
    """What the caller asked for."""

    team: Team
    limits: Limits
    duties: type[Duties]
    deps: Any = None
    until: Until | None = None
    stop: asyncio.Event | None = None
    slots: asyncio.Semaphore | None = None
    """Bounds the activations of several boards together."""
    resumes: bool = False
    """A worker is waking a board that it left, so what is parked stays parked."""

    def __post_init__(self) -> None:
        for member in self.team.members:
            member.source.check_limits(self.limits)


class Run:
    """As a worker, its id is that of its presence, and it goes on when there is nothing to do."""

    def __init__(
        self, session: Session, plan: Plan, run_id: str, settings: RunSettings, gate: Gate | None
    ) -> None:
        replica, team = session.replica, plan.team
        self.session, self.plan, self.id, self.worker = session, plan, run_id, settings.worker
        names = [member.name for member in team.members]
        self.usage = RunUsage(replica, plan.limits, names, shared=self.worker is not None)
        self.agenda = agenda = Agenda(settings, team, self._predicate_failed)
        self.duties = agenda.settling.duties = plan.duties(session, agenda.settling, settings.since)
        self.parts = RunParts(
            session,
            self.usage,
            self.worker,
            Watchdog(session.loop),
            copy_context(),
            self._writer_for,
            agenda,
            GateKeeper(gate) if gate else None,
            self.wake,
        )
        self.halt: StopReason | None = None
        """Set once nothing more is to be started."""
        self.warnings = opening.unfed(replica.state, team)
        self._reporter = Reporter(session, agenda, self.usage, self.duties, run_id)
        self._archiver = Archiver(session, self.duties, self._in_hand) if session.keep else None
        self._duty: asyncio.Task[None] | None = None
        self._events: list[Event] = []
        self.has_news = False
        self._waiter: asyncio.Future[None] | None = None
        self._crash: BaseException | None = None
        self._tested = self._revised = -1
        self._faults = 0
        self.now = 0.0
        """The loop's time at the last `notice`."""

    def __enter__(self) -> "Run":
        for warning in self.warnings:
            logger.log(logging.INFO if self.worker else logging.WARNING, "%s", warning)
        bounds_all = self.plan.limits.tokens_per_input is not None
        for queue in self.agenda.queues.values():
            budget = queue.member.source.budget
            if bounds_all or (budget and budget.tokens_per_input is not None):
                queue.is_over_budget = partial(self.usage.is_over_budget, queue)
            try:
                queue.scan(*opening.bookmark(self.session, queue.member))
            except NeedsArchive:
                self.parts.needs_archive = True
        self.session.replica.listeners.append(self._hear)
        self._stopping = asyncio.create_task(self._heed(self.plan.stop)) if self.plan.stop else None
        return self

    def __exit__(self, *_: object) -> None:
        self.session.replica.listeners.remove(self._hear)
        self.parts.watchdog.close()
        for activation in self.parts.running:
            self.session.looks.release(activation.turn)
        for task in (self._stopping, self._duty):
            if task:
                task.cancel()

    def _writer_for(self, queue: SourceQueue) -> Writer:
        member, source = queue.member, queue.member.source
        queue.writer = Writer(
            queue.name,
            source.version,
            member.readable,
            Permit(queue.name, member.grants, self.plan.team.owners),
            source.strict,
            self.plan.deps,
            partial(self.usage.spend, queue),
            is_source=True,
            watches=frozenset(member.enlist.watches),
            writes=tuple(grant.kind.__rules__ for grant in member.grants),
            downstream=partial(self.agenda.settling.is_downstream, queue.name),
            counts_by_input=queue.is_over_budget is not None,
            check_retraction=self.duties.check_retraction,
        )
        return queue.writer

    def _predicate_failed(
        self, source: str, triggers: tuple[str, ...], error: BaseException
    ) -> None:
        member = self.agenda.queues[source].member
        finish = failures.describe(member, triggers, error, 1, None, Fault.PREDICATE)
        self.usage.fail(source, finish)
        self._faults += 1
        if self._faults <= _LOGGED_FAULTS or self.worker:
            self.session.record_later(source, [finish])
            self._reporter.unsent = True

    # Taking in what has happened.

    async def _heed(self, stop: asyncio.Event) -> None:
        await stop.wait()
        self.wake()

    def _hear(self, events: Sequence[Event]) -> None:
        self._events += events
        self.has_news = True
        if self._waiter:
            self.wake()

    def wake(self, crash: BaseException | None = None) -> None:
        """Have the driver look again, or fail."""
        self._crash, self.has_news = self._crash or crash, True
        if waiter := self._waiter:
            self._waiter = None
            if not waiter.done():
                waiter.set_result(None)

    def notice(self) -> None:
        """Bring the agenda up to date with the board, and see whether to halt.

        Like all that looks at jobs, it may raise `NeedsArchive`. The answer to that is `recover`.
        """
        replica, plan, parts, agenda = self.session.replica, self.plan, self.parts, self.agenda
        if error := self._crash or replica.failure:
            raise error
        if replica.rebuilding:
            raise NeedsArchive
        self.has_news, state = False, replica.state
        now = self.now = self.session.loop.time()
        while parts.answered:
            parts.answered.popleft().end()
        if parts.needs_archive:
            raise NeedsArchive
        if self._events:
            events, self._events = self._events, []
            agenda.notice(events, now)
        if state.revised != self._revised:
            self._revised = state.revised
            for activation in parts.running:
                activation.cancel_if_fallen()
        if self.halt:
            return
        if plan.until and self._is_solved(plan.until):
            self.halt = StopReason.CONVERGED
        elif (plan.stop and plan.stop.is_set()) or (self.worker and not state.holds(self.id)):
            self.halt = StopReason.STOPPED
        else:
            agenda.refresh(now)
            if self._duty is None and (duty := self._next_duty()):
                self._duty = asyncio.create_task(self._do(duty))

    async def recover(self) -> None:
        """Bring the archive into memory, and work out the jobs afresh."""
        self.parts.needs_archive = False
        await self.session.replica.thaw()
        self.agenda.rescan({activation.queue.name for activation in self.parts.running})

    async def catch_up(self) -> None:
        """Do as `notice` does, and see every duty that is due through to its end."""
        while True:
            try:
                self.notice()
            except NeedsArchive:
                await self.recover()
                continue
            if not self._duty:
                return
            await asyncio.shield(self._duty)

    def _is_solved(self, until: Until) -> bool:
        state = self.session.replica.state
        changed = state.region(ROOT).changed
        # While results are outdated, a test could pass only because they are hidden.
        if isinstance(until, Goal) or changed == self._tested or self._reporter.outdated():
            return False
        self._tested = changed
        return bool(until(self.session.replica.view()))

    def _next_duty(self) -> Duty | None:
        redoing = self.agenda.redoing
        if redoing.unreviewed:
            queues, redoing.unreviewed = list(redoing.unreviewed), {}
            if redoing.drops(queues, self.session.replica.state):
                return self._drop(queues)
        if self._reporter.unsent:
            return self._reporter.flush()
        if (duty := self.duties.next()) or self._archiver is None:
            return duty
        return self._archiver.next(idle=False)

    async def _drop(self, queues: list[SourceQueue]) -> None:
        def plan(state: State) -> list[AnyOp]:
            self._drain()
            return self.agenda.redoing.drops(queues, state)

        await self.session.commit(Draft(RUNTIME, plan=plan))

    async def _do(self, duty: Duty) -> None:
        try:
            await duty
        except NeedsArchive:
            self.parts.needs_archive = True
        except Exception as error:
            self._crash = error
        self._duty = None
        self.wake()

    def _drain(self) -> None:
        events, self._events = self._events, []
        try:
            self.agenda.notice(events, self.session.loop.time())
        except NeedsArchive:
            self.parts.needs_archive = True
            raise

    def _in_hand(self) -> dict[str, set[str]]:
        self._drain()
        return {name: queue.entries_in_hand() for name, queue in self.agenda.queues.items()}

    # Waiting.

    def _delay(self) -> float | None:
        """Return the seconds until a source that may start is woken by time alone."""
        now, usage, delays = self.session.loop.time(), self.usage, []
        for queue in () if self.halt else self.agenda.timed:
            if usage.exhausted(queue):
                delays.append(usage.renewal(queue) if queue.jobs else None)
            elif not queue.is_ranked and not (queue.serial and queue.running):
                delays.append(queue.delay(now))
        return min((delay for delay in delays if delay is not None), default=None)

    async def wait_for_end(self, activation: Activation) -> None:
        """Wait until the committer has answered for an activation, and end it."""
        while activation not in self.parts.answered:
            self._waiter = waiter = self.session.loop.create_future()
            await waiter
        self.parts.answered.remove(activation)
        activation.end()

    async def pause(self, most: float | None = None) -> bool:
        """Wait for news or for a timer, and say whether there was news."""
        if self.has_news:
            return True
        waits = (most, self._delay(), None if self._duty or self.halt else self.duties.delay())
        waiter = self._waiter = self.session.loop.create_future()
        timeout = min((one for one in waits if one is not None), default=None)
        await (waiter if timeout is None else asyncio.wait([waiter], timeout=timeout))
        return waiter.done()

    async def lull(self) -> bool:
        """With nothing running or ready, wait for what may yet come. False if nothing will."""
        try:
            return self.has_news or await self._lull()
        except NeedsArchive:
            self.parts.needs_archive = True
            return True

    async def _lull(self) -> bool:
        if self._duty:
            await asyncio.shield(self._duty)
            return True
        if self.halt:
            return False
        exhausted = {q for q in self.agenda.queues.values() if q.jobs and self.usage.exhausted(q)}
        if self.agenda.unstick(self.session.loop.time(), exhausted):
            return True
        if self._archiver and (duty := self._archiver.next(idle=True)):
            self._duty = asyncio.create_task(self._do(duty))
            return True
        if self.worker is None and self._delay() is None:
            return False
        if self.worker is None or not self._reporter.is_owed():
            await self.pause()
        elif not await self.pause(_IDLE_AFTER):
            self.notice()
            if not self._duty and self._reporter.is_owed():
                await self._reporter.send(None, self._due())
        return True

    def _due(self) -> int | None:
        delays = [one for one in (self._delay(), self.duties.delay()) if one is not None]
        if any(queue.is_ranked and not self.usage.exhausted(queue) for queue in self.agenda.timed):
            delays.append(0)  # It came due as the run was stopping.
        return self.session.replica.now() + int(min(delays) * 1e6) if delays else None

    async def close(self, halt: StopReason | None) -> Result:
        """Say why the run ended and what is left, in the log and to the caller."""
        if halt:  # Commits of cancelled activations may still be on their way.
            await self.session.commit(Draft(RUNTIME))
        halt, until = halt or self.halt, None if self.worker else self.plan.until
        while True:
            try:
                while self.parts.answered:
                    self.parts.answered.popleft().end()
                self._drain()
                self.halt = None
                result, due = self._reporter.result(halt, until, self.warnings), self._due()
                break
            except NeedsArchive:
                await self.recover()
        await self._reporter.send(result, due)
        return result
