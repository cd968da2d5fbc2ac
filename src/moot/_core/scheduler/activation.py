"""One activation: a source's code runs on a snapshot, and its writes commit with a `Finish`.

The steps are `claim` (workers only), `think`, `commit` and `end`. `commit` only queues drafts. When
the committer has answered for all of them the activation joins `RunParts.answered`, and the run
calls `end`, which moves each job on.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from moot._core.board.writer import Blocked
from moot._core.errors import StoreError
from moot._core.model.receipt import WriteReason
from moot._core.model.records import Ending, Finish, Start, StoredJustification
from moot._core.scheduler import failures
from moot._core.scheduler.agenda import Agenda
from moot._core.scheduler.calling import Caller, CallParts, triggers_of
from moot._core.scheduler.jobs import GONE, PARKED, RUNNING
from moot._core.scheduler.queues import Call, SourceQueue
from moot._core.state.draft import CommitResult, Draft, GateCheck
from moot._core.state.graph import Interrupt

_LIVES = 3
"""How many workers may die on a trigger before it is parked."""

_DONE, _OK = Ending.DONE, WriteReason.OK


@dataclass(slots=True, eq=False)
class RunParts(CallParts):
    """What every activation of a run works with."""

    agenda: Agenda
    gate: GateCheck | None
    wake: Callable[[], None]
    running: dict["Activation", None] = field(default_factory=dict)
    answered: deque["Activation"] = field(default_factory=deque)
    needs_archive: bool = False


class Activation(Caller):
    _parts: RunParts
    alone = False
    """Workers have died on it, so nothing may run beside it."""
    on_end: Callable[[], None] | None = None
    _failed: Sequence[tuple[Call, BaseException, Finish]] = ()
    _unanswered = 0
    _result: CommitResult | BaseException | None = None

    def __init__(
        self, parts: RunParts, queue: SourceQueue, calls: list[Call], round: int = 0
    ) -> None:
        for call in () if round else calls:
            for job in call:
                round = job.round if job.round > round else round
        queue.running += 1
        parts.running[self] = None
        parts.usage.used.activations += 1
        queue.used.activations += 1
        Caller.__init__(self, parts, queue, calls, round)

    async def claim(self) -> bool:
        """Have the log say that this worker has the triggers. False if it could not."""
        parts, queue = self._parts, self.queue
        jobs, source = [job for call in self.calls for job in call], queue.member.source
        draft = Draft(queue.name, round=self.round, fence=parts.worker, again=jobs[0].again)
        draft.claim = Start(triggers_of(self.calls), parts.worker)
        if parts.usage.bounded or source.budget:
            draft.checks.append(("claims", lambda state: not parts.usage.exhausted(queue, state)))
        if source.serial_by:
            draft.checks.append(("claims", lambda state: not queue.is_claimed(jobs, state)))
        if (await parts.session.commit(draft)).ending is not _DONE:
            return False
        self._open()
        if (attempt := self._attempt(jobs)) > max(source.attempts, _LIVES):
            error = RuntimeError(f"{attempt - 1} workers failed or died on this.")
            self._stopped, self.calls = [(call, error) for call in self.calls], []
        return True

    def commit(self) -> None:
        """Queue the records of how it went."""
        parts = self._parts
        if parts.session.committer.deferred:
            parts.session.committer.deferred.pop(self, None)
        parts.usage.commits += 1
        draft = self.turn._close()
        self._unanswered, draft.acted = 1, self.turn._has_acted
        if self.turn._gave_up:
            self.ending = Ending.OUTRUN  # Even if its trigger has come back since.
        if self._made:
            draft.gate, draft.finish = parts.gate, self._finish(self._made, self.ending)
            draft.finish.calls = tuple(self._stored)
            try:
                self._send(draft, self._committed)
            except ValueError as error:  # It is too large.
                self._unanswered -= 1
                self._give_up(error)
        if self.turn._to_reserve:
            self._send(self.turn._to_reserve, self._answer)
        for call, stopped in self._stopped:
            self._record_stop(call, stopped)
        self._answer(None)

    def is_independent(self) -> bool:
        """Say whether it read nothing and had no effect, so that running it again costs nothing."""
        turn = self.turn
        plain = not (turn._reads or turn._draft.keys or turn._has_named or self._stopped)
        return plain and bool(turn._draft.writes) and not turn._writer.has_effects

    def _send(self, draft: Draft, done: Callable[[CommitResult | BaseException], None]) -> None:
        self._unanswered += 1
        self._parts.session.enqueue(draft, done)

    def _committed(self, result: CommitResult | BaseException) -> None:
        session = self._parts.session
        if (
            isinstance(result, Exception)
            and not isinstance(result, StoreError)
            and not session.replica.failure
        ):
            stopped = len(self._stopped)
            self._give_up(result)  # It cites an id that does not exist, say.
            for call, error in self._stopped[stopped:]:
                self._record_stop(call, error)
            session.committer.wake()
            self._answer(None)
        else:
            self._result = result
            self._answer(None)

    def _give_up(self, error: BaseException) -> None:
        self._stopped += ((call, error) for call in self._made)
        self._made = []

    def _answer(self, result: CommitResult | BaseException | None) -> None:
        if isinstance(result, BaseException):
            self._result = result
        self._unanswered -= 1
        if not self._unanswered:
            self._parts.answered.append(self)
            self._parts.wake()

    def _record_stop(self, call: Call, error: BaseException) -> None:
        parts, queue, own = self._parts, self.queue, self.turn._draft
        draft = Draft(queue.name, own.version, self.round, fence=own.fence)
        if not self._made:
            draft.costs, own.costs = own.costs, []
        draft.finish = self._finish([call], Ending.WAITING)
        if not isinstance(error, Interrupt):
            micros, triggers = draft.finish.micros, draft.finish.triggers
            draft.finish = failures.describe(
                queue.member, triggers, error, self._attempt(call), parts.worker
            )
            draft.finish.micros, draft.finish.seen = micros, self._seen
            parts.usage.fail(queue.name, draft.finish)
            self._failed = [*self._failed, (call, error, draft.finish)]
        elif call[0] in self._paused:
            grounds = StoredJustification(self._paused[call[0]][0].justification.because)
            draft.writes = [
                replace(one, justification=grounds, replaces=None) for one in self._paused[call[0]]
            ]
            if self.turn._grouped:
                draft.costs.append(self.turn._binding())
        elif not (parts.worker or draft.costs or queue.has_started(call)):
            return
        self._send(draft, self._answer)

    def _attempt(self, call: Call) -> int:
        strikes = self._parts.session.replica.state.history(self.queue.name).trace.strikes
        return 1 + max(strikes.get(job.trigger, 0) for job in call)

    def _finish(self, calls: list[Call], ending: Ending) -> Finish:
        triggers = (
            (calls[0][0].trigger,) if len(calls) == len(calls[0]) == 1 else triggers_of(calls)
        )
        micros = int((time.perf_counter() - self._began) * 1e6)
        return Finish(triggers, ending, micros, self._seen, self._note, worker=self._parts.worker)

    def withdraw(self) -> None:
        """Give its jobs back before it has acted, as if it had never been made."""
        self.turn._close()
        self._parts.usage.start(self.queue, -1)
        self.ending = Ending.CANCELLED
        self.end()

    def abandon(self) -> None:
        """Record that the run was cut off in the middle of it, and what it had cost by then."""
        session = self._parts.session
        if self._unanswered or self in self._parts.answered:
            return  # Its commit is on its way.
        session.committer.deferred.pop(self, None)
        self.ending, self._stopped = Ending.CANCELLED, []
        if self.calls:
            finish = self._finish(self.calls, Ending.CANCELLED)
            session.record_later(self.queue.name, [*self.turn._close().costs, finish])
        self.end()

    def end(self) -> None:
        """Move each of its jobs to where the outcome puts it."""
        parts, queue, result = self._parts, self.queue, self._result
        del parts.running[self]
        queue.running -= 1
        if self.turn._holds_subjects:
            parts.session.looks.release(self.turn)
        if self.on_end:
            self.on_end()
        if isinstance(result, BaseException):
            raise result
        if result:
            self._count(result)
        if self._stopped:
            self._set_aside()
        history = parts.session.replica.state.sources[queue.name]
        for call in self._made if result and self.ending is _DONE else ():
            for job in call:
                if history.done_with(job.trigger):
                    queue.move(job, GONE)
                else:  # Its own commit has reopened it.
                    job.round, job.again, job.retry = self.round + 1, 0, None
                    job.released = job.forced = False
        for call in self.calls:
            for job in call:
                if job.state is RUNNING:
                    queue.place(job)
        if queue.jobs:
            parts.agenda.rank(queue)
        elif queue.is_function:
            queue.serial = False

    def _count(self, result: CommitResult) -> None:
        usage, queue = self._parts.usage, self.queue
        self.ending = ending = result.ending
        usage.rounds = self.round if self.round > usage.rounds else usage.rounds
        for receipt in result.receipts:
            if receipt.reason is _OK:
                usage.writes += 1
            elif not receipt.accepted:
                usage.refused[receipt.reason] += 1
        if ending is _DONE:
            usage.writes += len(self.turn._draft.retracted)
        elif ending is Ending.OUTDATED:
            queue.is_superseded = True
            error = PermissionError(f"A newer version of {queue.name} has written this region.")
            usage.fail(
                queue.name, failures.describe(queue.member, triggers_of(self._made), error, 1, None)
            )
        elif ending is Ending.STALE and queue.running:
            queue.serial = True  # Activations that fight over a key would need n * n tries.
        if self.turn._has_acted or self.turn._writer.unrecorded:
            self._track_effects()

    def _track_effects(self) -> None:
        """Keep the lasting facts of a stale turn that made a call, in case the next has none."""
        turn = self.turn
        for number, call in enumerate(self._made):
            if self.ending is not Ending.STALE:
                turn._writer.unrecorded.pop(triggers_of([call]), None)
            elif not turn._draft.reserved and (effects := turn._effects(number)):
                turn._writer.unrecorded[triggers_of([call])] = [write.fact for write in effects]

    def _set_aside(self) -> None:
        parts, queue = self._parts, self.queue
        for call, error in self._stopped:
            if isinstance(error, Blocked):
                queue.serial |= error.until is not None and queue.running > 0
                parts.agenda.redoing.block(queue, call, error)
            elif isinstance(error, Interrupt):
                parts.needs_archive = True
        if not (self._made or self._failed):
            parts.usage.start(queue, -1)
        for call, error, finish in self._failed:
            parts.usage.rounds = max(parts.usage.rounds, self.round)
            wanted = [job for job in call if queue.is_wanted(job)]
            if len(wanted) < len(call) and not (finish.ending is Ending.PARKED and wanted):
                parts.usage.excuse(queue.name, finish.triggers[0])  # Its trigger has fallen.
            for job in call:
                job.failures += 1
                if job not in wanted or finish.ending is Ending.PARKED:
                    queue.move(job, PARKED if job in wanted else GONE)
            if wanted and finish.ending is not Ending.PARKED:
                wait = failures.backoff(error, wanted[0].failures)
                queue.retry_later(wanted, parts.session.loop.time() + wait)
                parts.agenda.timed[queue] = None
