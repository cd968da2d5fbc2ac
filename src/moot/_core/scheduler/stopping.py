"""Why a run ended and what it left undone, for its caller and for the log."""

from collections import Counter
from itertools import islice

from moot._core.board.session import Session
from moot._core.model.builtin import RUNTIME
from moot._core.model.fact import Fact
from moot._core.model.records import Note, Report
from moot._core.scheduler import flow
from moot._core.scheduler.agenda import Agenda
from moot._core.scheduler.duties import Duties, Goal, Until
from moot._core.scheduler.jobs import CUT, DEFERRED, QUEUED
from moot._core.scheduler.queues import Holding, SourceQueue
from moot._core.scheduler.result import Hold, Result, StopReason, Undone
from moot._core.scheduler.usage import RunUsage
from moot._core.sources.triggers import label
from moot._core.state.draft import Draft

_STARTABLE = (Hold.PENDING, Hold.TIMER)
_UNFINISHED = (*_STARTABLE, Hold.COOLDOWN, Hold.CAP, Hold.UNSETTLED, Hold.WAITING)
_GRAVE = (
    (StopReason.BUDGET_EXHAUSTED, (Hold.BUDGET,)),
    (StopReason.ROUND_BUDGET_EXHAUSTED, (Hold.ROUND_LIMIT,)),
    (StopReason.FAILED, (Hold.PARKED, Hold.OUTDATED)),
)
_TRACED = 20


class Reporter:
    def __init__(
        self, session: Session, agenda: Agenda, usage: RunUsage, duties: Duties, run_id: str
    ) -> None:
        self._session, self._agenda, self._usage, self._duties = session, agenda, usage, duties
        self._id = run_id
        watched = {name for queue in agenda.queues.values() for name in queue.member.enlist.watches}
        derived = set(filter(flow.origins, watched))
        self._derived = {
            q for q in agenda.queues.values() if not derived.isdisjoint(q.member.enlist.watches)
        }
        """The sources that watch what the runtime itself may have to write."""
        self._reported: object = (0, {})
        self.unsent = False
        """A predicate has failed, and that is waiting to go into the log."""

    async def flush(self) -> None:
        self.unsent = False
        await self._session.commit(Draft(RUNTIME))

    def outdated(self) -> Counter[str]:
        """Count the outdated results of each of the run's sources."""
        finders = (
            one.commit.author
            for node in self._session.replica.state.outdated
            for one in node.justifications
            if one.holds()
        )
        return Counter(name for name in finders if name in self._agenda.queues)

    def is_owed(self) -> bool:
        """Say whether a worker has gone idle, and the log does not show that yet."""
        state, queues = self._session.replica.state, self._agenda.queues.values()
        for queue in queues:
            holders = set(state.history(queue.name).trace.started.values()) - {None, self._id}
            if any(state.holds(holder or "") for holder in holders):
                return False
            waits = DEFERRED in queue.waiting or (queue.is_busy() and not queue.retries)
            if waits and not self._usage.exhausted(queue):
                return False
        return self._reported != self._marks() or any(
            flow.behind(state, q.member.enlist) for q in queues
        )

    def _marks(self) -> object:
        holds = self._holdings()
        return self._usage.commits, {
            name: [one[:2] for one in some] for name, some in holds.items() if some
        }

    def _holdings(self) -> dict[str, list[Holding]]:
        outdated = self.outdated()
        holdings: dict[str, list[Holding]] = {}
        for name, queue in self._agenda.queues.items():
            idle = queue.is_plain and not (queue.jobs or name in outdated or queue in self._derived)
            holdings[name] = [] if idle else self._held(queue, outdated[name])
        state = self._session.replica.state
        expected = Counter((one.commit.author, region) for one, region in flow.expecting(state))
        for (name, region), count in expected.items():
            if name in holdings:
                holdings[name].append(
                    (Hold.WAITING, count, f"it waits for a posted {label(region)}")
                )
        return holdings

    def _held(self, queue: SourceQueue, outdated: int) -> list[Holding]:
        found = queue.holdings()
        for index, (hold, count, _) in enumerate(found):
            if hold in _STARTABLE and (spent := self._usage.exhausted(queue)):
                found[index] = (Hold.BUDGET, count, spent)
            elif hold is Hold.PENDING:
                found[index] = (queue.put_off, count, "the run ended before its turn came")
        if outdated and all(hold in (Hold.JOIN, Hold.BATCH, Hold.CONDITION) for hold, *_ in found):
            found.insert(
                0, (Hold.WAITING, outdated, "its results rest on others that are outdated")
            )
        watches = queue.member.enlist.watches
        if (
            not found
            and queue in self._derived
            and self._duties.owes(flow.Upstream(set(), set(watches)), now=False)
        ):
            found.append((Hold.UNSETTLED, 0, "a source that may conclude has work left"))
        return found

    def _note(self, queue: SourceQueue, found: list[Holding]) -> Note | None:
        stops = {name: count for name, count in queue.stops.items() if count > 0}
        if not found:
            return Note(stops) if stops else None
        hold, _, detail = found[0]
        left = sum(count for _, count, _ in found)
        stuck = hold is Hold.UNSETTLED and self._agenda.settling.is_stuck(
            queue.member.enlist.watches, queue
        )
        through, archived = queue.progress()
        return Note(stops, hold.value, detail, left, through, stuck, archived)

    def loops(self, *, halted: bool = False) -> list[tuple[str, ...]]:
        state, found = self._session.replica.state, dict[tuple[str, ...], None]()
        for queue in self._agenda.queues.values():
            jobs = list(islice(queue.waiting.get(CUT, ()), _TRACED))
            if queue.jobs and (halted or self._usage.exhausted(queue)):
                waiting = (
                    job for job in reversed(queue.jobs.values()) if job.state in (QUEUED, DEFERRED)
                )
                jobs += islice(waiting, _TRACED)
            for job in jobs:
                causes = filter(None, (job.cause, flow.waker(state, [job.trigger])))
                for cause in causes:
                    found[flow.loop(state, queue.name, cause)] = None
        return [cycle for cycle in found if cycle]

    def result(self, halt: StopReason | None, until: Until | None, warnings: list[str]) -> Result:
        view, usage = self._session.replica.view(), self._usage
        held = self._holdings().items()
        undone = [Undone(name, *holding) for name, some in held for holding in some if holding[1]]
        holds = {one.why for one in undone}
        reason = _forced(halt, holds)
        judged = reason in (None, StopReason.STALLED)
        lacking = until.lacks(view) if judged and isinstance(until, Goal) else []
        warnings = [*warnings, *(f"Not converged: {one}." for one in lacking)]
        unfinished = not holds.isdisjoint((Hold.WAITING, Hold.UNSETTLED, Hold.PENDING))
        if reason is None:
            if halt is StopReason.CONVERGED or (
                isinstance(until, Goal) and not lacking and not unfinished
            ):
                reason = StopReason.CONVERGED
            elif self._duties.needs_person():
                reason = StopReason.NEEDS_HUMAN
            else:
                reason = StopReason.STALLED if until or unfinished else StopReason.QUIESCENT
        cut_off = reason in (StopReason.ROUND_BUDGET_EXHAUSTED, StopReason.TIMED_OUT)
        return Result(
            reason,
            usage.used.activations,
            list(usage.failures.values()),
            usage.rounds,
            usage.writes,
            {str(name): times for name, times in usage.refused.items()},
            usage.used.tokens,
            usage.used.usd,
            view.count(Fact),
            view.seq,
            undone,
            self.loops(halted=cut_off) if undone else [],
            warnings,
        )

    async def send(self, result: Result | None, due: int | None) -> None:
        session, usage = self._session, self._usage
        position, notes = session.replica.state.position, {}
        self._agenda.router.count_refusals()
        self._reported = self._marks() if result is None else None
        for name, found in self._holdings().items():
            queue = self._agenda.queues[name]
            left = queue.entries_in_hand() if found else set()
            session.bookmarks[name] = (queue.member.identity, position, left)
            if (found or queue.stops) and (note := self._note(queue, found)):
                notes[name] = note
        report = Report(
            self._id,
            position,
            result.reason.value if result else None,
            usage.rounds,
            usage.used.activations,
            notes,
            tuple(result.loops if result else self.loops()),
            tuple(result.warnings if result else ()),
            due,
        )
        await session.commit(Draft(RUNTIME, ops=[report]))


def _forced(halt: StopReason | None, holds: set[Hold]) -> StopReason | None:
    """Return the reason, if the run was cut off or had work parked."""
    if halt is StopReason.TIMED_OUT:
        return halt
    if halt is StopReason.CONVERGED:
        return StopReason.FAILED if Hold.PARKED in holds else None
    if halt is StopReason.ROUND_BUDGET_EXHAUSTED and not holds.isdisjoint(_UNFINISHED):
        return halt
    for reason, causes in _GRAVE:
        if not holds.isdisjoint(causes):
            return reason
    return halt if not holds.isdisjoint(_UNFINISHED) else None
