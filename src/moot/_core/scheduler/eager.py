"""How `Eager` runs activations: side by side when they wait, and back to back when they do not.

Making a task for each activation, and passing its draft to the committer's task and back, costs
more than a simple source does. So one task, the *leader*, takes the next activation, runs it, and
commits whatever has queued up, all without returning to the event loop. When a source waits for
something, its task stays with it and a new leader takes over. A task whose activation has finished
becomes the leader again if there is none, and otherwise ends.

A task is cancelled only while it is inside a source, never while it commits.
"""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from moot._core.scheduler.activation import Activation
from moot._core.scheduler.agenda import Rank
from moot._core.scheduler.queues import SourceQueue
from moot._core.scheduler.result import Hold
from moot._core.scheduler.runner import Run
from moot._core.state.graph import NeedsArchive

_SLICE, _MAX_STEPS = 0.002, 64
"""For how many seconds, or steps on a virtual clock, the leader may keep the loop to itself."""
_MAX_UNSAVED, _MAX_UNSAVED_SECONDS = 256, 0.01

Clash = Callable[[SourceQueue, Iterable[SourceQueue]], bool]
"""Says whether a source may not start beside some others."""


class EagerTasks:
    def __init__(self, run: Run, concurrency: int, clash: Clash | None) -> None:
        self._run, self._concurrency, self._clash = run, concurrency, clash
        self._tasks: set[asyncio.Task[None]] = set()
        self._leader: object = None
        self._idle: asyncio.Future[None] | None = None
        self._closing = False
        self._thinking: set[Activation] = set()
        self._unsaved: set[Activation] = set()
        """Activations that wait only for their commit, and no longer count against concurrency."""

    async def drive(self) -> None:
        run = self._run
        try:
            while True:
                if self._leader is None:
                    self._spawn()
                self._idle = run.session.loop.create_future()
                await self._idle
                try:
                    if run.parts.running:
                        await run.pause()
                    elif self._leader is None and not await run.lull():
                        return
                except NeedsArchive:
                    run.parts.needs_archive = True
        finally:
            await self._close()

    async def _close(self) -> None:
        self._closing = True
        for activation in self._thinking:
            if activation.task:
                activation.task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _spawn(self) -> None:
        self._leader = token = object()
        task = self._run.session.loop.create_task(self._work(token))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _hand_over(self) -> None:
        """The leader's activation has begun to wait."""
        run = self._run
        if run.agenda.ranked or run.parts.answered or run.session.committer.queue:
            self._spawn()
        else:
            self._step_down()

    def _step_down(self) -> None:
        self._leader = None
        if self._run.session.committer.queue:
            self._run.session.committer.wake()
        if self._idle and not self._idle.done():
            self._idle.set_result(None)
        else:
            self._run.wake()

    async def _work(self, token: object) -> None:
        run = self._run
        try:
            while True:
                try:
                    return await self._lead(token)
                except NeedsArchive:
                    await run.recover()
        except BaseException as error:
            if not self._closing:
                run.wake(error)
                if self._idle and not self._idle.done():
                    self._idle.set_exception(error)
        finally:
            if self._leader is token:
                self._step_down()

    async def _lead(self, token: object) -> None:
        run, parts, agenda = self._run, self._run.parts, self._run.agenda
        session = run.session
        committer, replica, clock = session.committer, session.replica, session.loop.time
        resumed = saved = clock()
        steps, activation = 0, None
        while not self._closing:
            if run.has_news or not activation:
                run.notice()
            activation = self._next() if agenda.ranked else None
            if activation:
                activation.on_waiting = self._hand_over
                await activation.run(self._perform(activation))
                if self._leader is not token:
                    if self._leader is not None:
                        return
                    self._leader = token
                    await asyncio.sleep(0)  # Others may be about to finish, and share the record.
            now, steps = clock(), steps + 1
            more = activation and agenda.ranked and len(self._unsaved) < _MAX_UNSAVED
            if committer.queue and not replica.committing:
                if not more or now - saved > _MAX_UNSAVED_SECONDS:
                    await committer.commit_next()
                    saved = clock() if agenda.ranked else now
            elif not activation and not parts.answered:
                return
            if now - resumed > _SLICE or steps > _MAX_STEPS:
                await asyncio.sleep(0)
                resumed, steps = clock(), 0

    async def _perform(self, activation: Activation) -> None:
        parts, slots, stop = self._run.parts, self._run.plan.slots, self._run.plan.stop
        self._thinking.add(activation)
        begun = False
        try:
            if slots:
                await slots.acquire()
                activation.on_end = slots.release
            if (slots and stop and stop.is_set()) or (
                parts.worker and not await activation.claim()
            ):
                activation.withdraw()
                return
            begun = True
            await activation.think()
        except BaseException:
            if activation in parts.running:
                activation.abandon() if begun else activation.withdraw()
            raise
        finally:
            self._thinking.remove(activation)
        activation.commit()
        others_wait = parts.agenda.ranked and self._concurrency > 1 and not slots
        if others_wait and activation.is_independent():
            self._unsaved.add(activation)
            activation.on_end = partial(self._unsaved.remove, activation)

    def _next(self) -> Activation | None:
        """Begin the best ranked activation that may start now."""
        run = self._run
        agenda, running, now = run.agenda, run.parts.running, run.now
        unsaved = len(self._unsaved)
        if run.halt or unsaved >= _MAX_UNSAVED or len(running) - unsaved >= self._concurrency:
            return None
        if run.worker and any(one.alone for one in running):
            return None
        put_off: list[Rank] = []
        try:
            while rank := agenda.pop(now):
                queue = rank[2]
                if queue.serial and queue.running:
                    continue
                if run.usage.exhausted(queue):
                    queue.stops[Hold.BUDGET] += 1
                    if queue.member.enlist.window:
                        agenda.timed[queue] = None
                elif self._clash and self._clash(queue, self._rivals(put_off)):
                    put_off.append(rank)
                elif activation := self._begin(queue):
                    return activation
                elif running:
                    put_off.append(rank)
                    return None
            return None
        finally:
            if put_off:
                agenda.keep(put_off)

    def _rivals(self, put_off: list[Rank]) -> list[SourceQueue]:
        """Those that already wait count as running, so that none waits for ever."""
        return [*(one.queue for one in self._run.parts.running), *(rank[2] for rank in put_off)]

    def _begin(self, queue: SourceQueue) -> Activation | None:
        run = self._run
        calls = queue.take()
        alone = run.worker is not None and queue.has_killed(calls)
        if not calls or (alone and run.parts.running):
            queue.place_all(job for call in calls for job in call)
            return None
        activation = Activation(run.parts, queue, calls)
        activation.alone = alone
        run.agenda.clock += 1
        if len(queue.jobs) > len(calls[0]):
            run.agenda.rank(queue)
        return activation
