"""Running a source's code: on a snapshot, within its timeout, and with nothing that it raises lost.

A source's task is cancelled for three reasons: its timeout has passed, its trigger has fallen, or
the run is being cut off. All three arrive as `CancelledError`, and are told apart here.
"""

import asyncio
import math
import time
import types
from collections.abc import Callable, Coroutine, Generator, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any

from moot._core.board.session import Session
from moot._core.board.turn import Turn
from moot._core.board.writer import Writer
from moot._core.model import records
from moot._core.model.fact import Fact
from moot._core.model.records import Ending, Start
from moot._core.scheduler.jobs import Job
from moot._core.scheduler.queues import Call, SourceQueue
from moot._core.scheduler.result import Hold
from moot._core.scheduler.usage import RunUsage
from moot._core.scheduler.watchdog import Watchdog
from moot._core.sources.function import FunctionSource
from moot._core.sources.source import in_executor, is_async, post_result
from moot._core.state.draft import Write, storable
from moot._core.state.graph import CURRENT, Interrupt

_DONE = Ending.DONE


@dataclass(slots=True, eq=False)
class CallParts:
    """What running a source needs of its run."""

    session: Session
    usage: RunUsage
    worker: str | None
    watchdog: Watchdog
    context: Context
    writer_for: Callable[[SourceQueue], Writer]


class Caller:
    ending = _DONE
    task: asyncio.Task[Any] | None = None
    """The task that it runs in, from when it first has to wait until it has thought."""
    on_waiting: Callable[[], None] | None = None
    deadline = 0.0
    """While the source's code is running: until when it may, by the event loop's clock."""
    _note = ""
    _paused: Mapping[Job, list[Write]] = {}
    """The lasting writes of calls that then had to wait, by each call's first job."""
    _percept: tuple[Any, ...] = ()
    """What a class has perceived for its next call, and whether it decided to act."""
    _thread: asyncio.Future[Any] | None = None
    _watched = _interrupted = False
    _pauses = 0
    _paused_at = 0.0

    def __init__(self, parts: CallParts, queue: SourceQueue, calls: list[Call], round: int) -> None:
        self._parts, self.queue, self.calls, self.round = parts, queue, calls, round
        self._now = parts.session.loop.time
        self._made: list[Call] = []
        """The calls that went through, and whose writes are in the draft."""
        self._stored: list[records.Call] = []
        self._stopped: list[tuple[Call, BaseException]] = []
        """The calls that failed or have to wait."""
        self._open()

    def _open(self) -> None:
        session, queue = self._parts.session, self.queue
        self.turn: Turn[Any] = Turn(
            session, queue.writer or self._parts.writer_for(queue), self.round
        )
        self.turn._draft.fence = self._parts.worker or session.fences.get(queue.name)
        self._seen, self._began = session.replica.state.seq, time.perf_counter()

    @types.coroutine
    def run(self, steps: Coroutine[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Await some of its steps in a context of their own, and notice each time that they wait.

        Many activations never wait. They then need no task, no timer and no note of their start.
        """
        context, resume, value = self._parts.context.copy(), steps.send, None
        while True:
            try:
                awaited = context.run(resume, value)
            except StopIteration as stop:
                self.task = None
                return stop.value
            self._waits()
            try:
                resume, value = steps.send, (yield awaited)
            except BaseException as error:
                resume, value = steps.throw, error

    def _waits(self) -> None:
        parts, task = self._parts, asyncio.current_task()
        assert task
        self.task = task
        if self.deadline and not self._watched:
            self._watched = True
            parts.watchdog.watch(task, math.inf if self._pauses else self.deadline - self._now())
            if not parts.worker:
                parts.session.committer.deferred[self] = (
                    self.queue.name,
                    Start(triggers_of(self.calls)),
                )
        if hand_over := self.on_waiting:
            self.on_waiting = None
            hand_over()

    async def consider(self) -> None:
        """Let a class perceive and decide, ahead of its acting."""
        if not self.queue.is_function:
            await self._call(self.calls[0], only_decide=True)

    @property
    def going(self) -> bool:
        """Whether it has neither skipped nor failed so far."""
        return self.ending is _DONE and not self._stopped

    async def think(self) -> None:
        """Run the source's code. Whatever that raises is kept for `commit`."""
        session = self._parts.session
        if session.tracer is None:
            return await self._make_calls()
        details: dict[str, Any] = {"board": session.name, "source": self.queue.name}
        details.update(round=self.round, triggers=list(triggers_of(self.calls)))
        with session.tracer("activation", details):
            await self._make_calls()
            details["entries"] = [write.id for write in self.turn._draft.writes]
            errors = (error for _, error in self._stopped if not isinstance(error, Interrupt))
            details["error"] = next(errors, None)
        return None

    async def _make_calls(self) -> None:
        for call in self.calls if self.going else ():
            if not self.turn._open_ or self.ending is not _DONE:
                break
            if self._made and self._parts.usage.overspent(self.queue):
                break
            line = call[0].line
            if line is None or all(stopped[0].line != line for stopped, _ in self._stopped):
                await self._call(call)

    async def _call(self, call: Call, *, only_decide: bool = False) -> None:
        """Make one call of the source. If it fails, it takes only its own writes with it."""
        turn, source = self.turn, self.queue.member.source
        self.deadline = self._now() + (source.timeout or math.inf)
        error: BaseException | None = None
        try:
            if self._parts.session.threads:
                await self._outlast_threads(call)
            if isinstance(source, FunctionSource):
                arguments = call[0].inbox.arguments(self._begin(call), call[0])
                result = source._start(call[0].inbox.trigger, arguments, turn)
            else:
                result = await self._decide_and_act(call, only_decide=only_decide)
            if type(result) is types.CoroutineType:
                result = await result
            elif isinstance(result, asyncio.Future):
                self._thread = result
                result = await asyncio.shield(result)
            if isinstance(result, Fact):
                turn.post(result)
            elif result is not None:
                await post_result(result, turn)
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as raised:
            error = raised
        self.deadline = 0.0
        if error or self._watched or turn._interrupt:
            error = self._sort_out(call, error)
        if error:
            if isinstance(error, Interrupt) and (effects := turn._effects(len(self._made))):
                self._paused = {**self._paused, call[0]: effects}
            turn._undo()
            self._stopped.append((call, error))
        elif not (only_decide and self.ending is _DONE):
            self._made.append(call)
            if stored := turn._end(len(call) if len(self.calls) > 1 else 0):
                self._stored.append(stored)

    def _begin(self, call: Call) -> tuple[Any, ...]:
        turn, first = self.turn, call[0]
        turn._begin((first.trigger,) if len(call) == 1 else triggers_of([call]), len(self._made))
        turn._grouped = first.inbox.groups or not self.queue.is_function
        turn._untimed, turn._forced = self._untimed, first.forced
        new = first.inbox.entries(turn, first)
        for job in call[1:]:
            new += job.inbox.entries(turn, job)
            turn._forced |= job.forced
        turn._show(new)
        return turn.new

    async def _decide_and_act(self, call: Call, *, only_decide: bool) -> Any:
        source = self.queue.member.source
        if not self._percept:
            self._begin(call)
            percept = await _awaited(source.perceive(self.turn))
            decision = await _awaited(source.decide(percept))
            go, reason = decision if isinstance(decision, tuple) else (decision, "")
            if go is None or isinstance(go, str):
                raise TypeError(
                    f"decide gave {go!r:.40}. Return (True, reason) or (False, reason)."
                )
            self._percept, self._note = (percept, go), storable(str(reason), 500)
            if not go and len(self.calls) == 1:
                self.ending, self._note = Ending.SKIPPED, self._note or "no reason given"
                self._parts.usage.start(self.queue, -1)
                self.queue.stops[Hold.CONDITION] += 1
        if only_decide:
            return None
        (percept, go), self._percept = self._percept, ()
        if not go:
            return None
        if is_async(source.act):
            return source.act(percept, self.turn)
        return in_executor(source.executor, source.act, (percept, self.turn), self.turn)

    async def _outlast_threads(self, call: Call) -> None:
        """A thread cannot be stopped. Until an earlier try's has ended, this one must not begin."""
        threads = self._parts.session.threads
        for key in [key for key, thread in threads.items() if thread.done()]:
            del threads[key]
        if earlier := {threads[key] for key in self._thread_keys(call) if key in threads}:
            await asyncio.wait(earlier)
            self.deadline = self._now() + (self.queue.member.source.timeout or math.inf)
            self._watched = False

    def _thread_keys(self, call: Call) -> list[tuple[str, str]]:
        return [(self.queue.name, name) for job in call for name in (job.trigger, job.line) if name]

    def _sort_out(self, call: Call, error: BaseException | None) -> BaseException | None:
        """Tell a timeout, a fallen trigger and the end of the run apart. All of them cancel."""
        task, queue = asyncio.current_task(), self.queue
        assert task
        late, self._watched = self._parts.watchdog.release(task), False
        if self._interrupted:
            self._interrupted = False
            task.uncancel()
        if self._thread and not self._thread.done():
            self._parts.session.threads.update(dict.fromkeys(self._thread_keys(call), self._thread))
            self._thread.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
            self._made, self._stored = [], []  # It may yet write, so nothing of this turn is safe.
            self.turn._close()
        if isinstance(error, asyncio.CancelledError) and task.cancelling():
            raise error
        if late:  # Even if the source caught its cancellation, and carried on.
            seconds = queue.member.source.timeout
            timeout = TimeoutError(f"{queue.name} took longer than its timeout of {seconds:g} s.")
            timeout.__cause__ = error
            return timeout
        if isinstance(error, asyncio.CancelledError) and self.turn._cancelled:
            self.ending = Ending.OUTRUN
            return None
        return self.turn._interrupt or error

    @contextmanager
    def _untimed(self) -> Iterator[None]:
        def rewatch(seconds: float) -> None:
            if self._watched and self.task:
                self._parts.session.soon(self._parts.watchdog.watch, self.task, seconds)

        self._pauses += 1
        if self._pauses == 1:
            self._paused_at = self._now()
            rewatch(math.inf)
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses and self.deadline:
                self.deadline += self._now() - self._paused_at
                rewatch(self.deadline - self._now())

    def cancel_if_fallen(self) -> None:
        """Stop a source whose trigger has fallen. An effect that is under way may finish."""
        turn, state = self.turn, self._parts.session.replica.state
        if (
            turn._cancelled
            or not self.deadline
            or all(state.trigger_is(t, CURRENT) for t in turn._triggers)
        ):
            return
        turn._cancelled = True
        if self.task and not (self._thread or turn._calls_running or turn._writer.has_effects):
            self._interrupted = self.task.cancel()


def triggers_of(calls: list[Call]) -> tuple[str, ...]:
    return tuple(job.trigger for call in calls for job in call)


async def _awaited(value: Any) -> Any:
    return await value if isawaitable(value) else value
