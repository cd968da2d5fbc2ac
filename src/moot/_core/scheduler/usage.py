"""Keeping count during a run: what has been used, written and refused, and what has failed."""

import logging
from collections import Counter
from dataclasses import replace

from moot._core.board.replica import Replica
from moot._core.model import trigger_ids
from moot._core.model.records import Ending, Finish
from moot._core.scheduler.jobs import Job
from moot._core.scheduler.queues import SourceQueue
from moot._core.scheduler.result import Failure, failure_of
from moot._core.sources.limits import Budget, Limits, Usage
from moot._core.state.source_history import Spending
from moot._core.state.state import State

logger = logging.getLogger("moot.run")

MAX_FAILURES = 10_000


class RunUsage:
    """A run counts its own use. Workers go by the log, so that budgets hold across them all."""

    def __init__(self, replica: Replica, limits: Limits, names: list[str], *, shared: bool) -> None:
        self._replica, self.limits, self._names, self._shared = replica, limits, names, shared
        self.used = Usage()
        self.rounds = self.writes = self.commits = 0
        self.per_source: int | None = None
        self.refused: Counter[str] = Counter()
        self.failures: dict[tuple[str, str], Failure] = {}
        self.bounded = (limits.activations, limits.tokens, limits.usd) != (None, None, None)
        chains = ((name, replica.state.history(name).trace.chains) for name in names)
        self._spent_before = {} if shared else {name: dict(some) for name, some in chains if some}

    def exhausted(self, queue: SourceQueue, state: State | None = None) -> str:
        """Say why a source may not start again, if it may not."""
        state = state or self._replica.state
        if self.bounded:
            used = _lifetime(state, self._names) if self._shared else self.used
            if reason := self.limits._spent(used):
                return f"the run's limit: {reason}"
        if self.per_source is not None and queue.used.activations >= self.per_source:
            return f"the driver's limit: {self.per_source} activations for each source"
        budget = queue.member.source.budget
        if budget is None:
            return ""
        if budget.seconds:
            reason = budget._spent(self._in_window(state, queue, budget))
            return reason and f"its budget: {reason} in {budget.seconds:g} s"
        reason = budget._spent(_lifetime(state, [queue.name]) if self._shared else queue.used)
        return reason and f"its budget: {reason}"

    def renewal(self, queue: SourceQueue) -> float | None:
        """Return the seconds until an exhausted worker's window next moves on."""
        budget = queue.member.source.budget
        if not (self._shared and budget and budget.seconds):
            return None
        steps = self._window(self._replica.state, queue, budget)
        return (
            max(budget.seconds - (self._replica.now() - steps[0].since) / 1e6, 0.01)
            if steps
            else None
        )

    def _window(self, state: State, queue: SourceQueue, budget: Budget) -> list[Spending]:
        now, steps = self._replica.now(), state.history(queue.name).trace.window
        return [step for step in steps if abs(now - step.since) < (budget.seconds or 0) * 1e6]

    def _in_window(self, state: State, queue: SourceQueue, budget: Budget) -> Usage:
        steps = self._window(state, queue, budget)
        unlogged = 0 if self._shared else queue.running
        return Usage(
            sum(step.activations for step in steps) + unlogged,
            sum(step.tokens for step in steps),
            sum(step.usd for step in steps),
        )

    def is_over_budget(self, queue: SourceQueue, job: Job) -> bool:
        """Say whether too much has been spent on the outside input that led to a job."""
        state, budget = self._replica.state, queue.member.source.budget
        shown = trigger_ids.shown(job.trigger)
        root = state.node(shown[-1]).root()[0] if shown else 0

        def spent(name: str) -> int:
            before = self._spent_before.get(name, {}).get(root, 0)
            return state.history(name).trace.chains.get(root, before) - before

        bounds = ((budget, [queue.name]), (self.limits, self._names))
        return any(
            bound
            and bound.tokens_per_input is not None
            and sum(map(spent, names)) >= bound.tokens_per_input
            for bound, names in bounds
        )

    def overspent(self, queue: SourceQueue) -> bool:
        """Say whether the tokens or money are gone, for an activation that makes several calls."""
        bounds = ((self.limits, self.used), (queue.member.source.budget, queue.used))
        return any(bound and bound._spent(Usage(-1, use.tokens, use.usd)) for bound, use in bounds)

    def start(self, queue: SourceQueue, times: int = 1) -> None:
        self.used.activations += times
        queue.used.activations += times

    def spend(self, queue: SourceQueue, tokens: int, usd: float) -> None:
        for used in (self.used, queue.used):
            used.tokens += tokens
            used.usd += usd

    def fail(self, source: str, finish: Finish) -> None:
        failure = self.failures[source, finish.triggers[0]] = failure_of(source, finish)
        level = logging.WARNING if self._shared else logging.INFO
        fate = "parked" if failure.parked else "to be tried again"
        logger.log(level, "%s failed on %s (%s): %r", source, failure.trigger, fate, failure.error)
        if len(self.failures) > MAX_FAILURES:
            del self.failures[next(iter(self.failures))]

    def excuse(self, source: str, trigger: str) -> None:
        """Note that a failure did not park its trigger after all."""
        if failure := self.failures.get((source, trigger)):
            self.failures[source, trigger] = replace(failure, parked=False)


def _lifetime(state: State, names: list[str]) -> Usage:
    traces = [state.history(name).trace for name in names]
    free = (Ending.SKIPPED, Ending.WAITING)
    return Usage(
        sum(trace.activations - sum(trace.endings.get(one, 0) for one in free) for trace in traces),
        sum(trace.tokens for trace in traces),
        sum(trace.usd for trace in traces),
    )
