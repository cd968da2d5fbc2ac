"""A board with its team, as one source of another board."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any, Unpack

from moot import (
    Answer,
    Board,
    Budget,
    Each,
    Entry,
    Fact,
    Limits,
    MootError,
    Result,
    Source,
    StopReason,
    Turn,
    on,
    questions,
)
from moot.federation._crossing import bring_up, send_down, send_group
from moot.federation._facts import InnerQuestion, SharedSupport
from moot.types import Control, Decision, Location, Options, Trigger

_MODEL_OUTAGE = re.compile(r"ModelFailure: (rate_limited|unavailable):")


class _Unfinished(MootError):
    """The inner run has used its own attempts, so the trigger waits for the next outer run."""

    retryable = False


class _Outage(MootError):
    """A model of the inner team is away, so a worker resumes the inner run until it is back."""

    transient = True


def nested(
    watch: type[Fact] | Trigger,
    team: Sequence[Source],
    *,
    gives: type[Fact] | Sequence[type[Fact]],
    url: Location,
    control: Control | None = None,
    limits: Limits | None = None,
    **options: Unpack[Options],
) -> Source:
    """Make a source that runs `team` on a new board in the store `url` for each of its triggers.

    The triggering facts are the inner board's input, and what the team wrote of the types in
    `gives` is its output. `control` and `limits` govern the inner runs. The other options are those
    of `@on`: a `name` is needed, and there is no `timeout` unless you set one.
    """
    if not (name := options.get("name")):
        raise TypeError('A nested board needs a name, such as name="research".')
    if "writes" in options:
        raise TypeError("Say what a nested board writes with gives=, not with writes=.")
    kinds = (gives,) if isinstance(gives, type) else tuple(gives)
    inner = _Inner(name, tuple(team), kinds, url, control, limits)
    answers = Each(Answer, where=lambda answer: answer.text.startswith(f"{name}: "))
    options.setdefault("timeout", None)
    options["writes"] = (*kinds, SharedSupport, InnerQuestion)
    source = on(watch, answers, **options)(inner.act)
    vars(source)["check_limits"] = inner.check_limits
    if source.budget:
        inner.check_limits(source.budget)
    return source


class _Clock:
    """Carries on from a time on the outer board, whatever clock that keeps."""

    def __init__(self, now: datetime) -> None:
        self.set(now)

    def set(self, now: datetime) -> None:
        self._loop = asyncio.get_running_loop()
        self._lead = now.timestamp() - self._loop.time()

    def __call__(self) -> float:
        return self._loop.time() + self._lead


@dataclass(frozen=True, slots=True)
class _Inner:
    name: str
    team: tuple[Source, ...]
    gives: tuple[type[Fact], ...]
    url: Location
    control: Control | None
    limits: Limits | None

    def check_limits(self, limits: Budget) -> None:
        """What the team spends counts against the outer limits, so it must be able to count it."""
        for source in self.team:
            source.check_limits(limits)

    async def act(self, *facts: object, turn: Turn[Any]) -> None:
        asked = self._answered(turn)
        name = asked.board if asked else f"{self.name}-{turn.idempotency_key}"
        clock = _Clock(turn.taken_at)
        async with Board(self.url, name, clock=clock, create=asked is None) as board:
            if asked:
                clock.set(turn.new[0].posted_at)  # An answer that was in time stays in time.
                await _answer(board, asked, turn.new[0])
                clock.set(turn.taken_at)
            send = send_group if facts and isinstance(facts[-1], list) else send_down
            inputs = asked.inputs if asked else await send(turn.new, board)
            try:
                result = await board.run(
                    *self.team, control=self.control, limits=self.limits, deps=turn.deps
                )
            finally:
                tokens, usd = await _charge(turn, board, asked.spent if asked else (0, 0.0))
            if result.reason is StopReason.NEEDS_HUMAN:
                if self.url == "memory://":
                    raise _Unfinished(
                        "The inner board asks a question, and memory:// would forget it before "
                        "the answer came. Give nested a file, a server or memory://label."
                    )
                turn.post(self._question(board, inputs, (tokens, usd)))
            elif result.finished:
                bring_up(board, self.gives, inputs, turn)
            else:
                parked = [failure.error for failure in result.failures if failure.parked]
                passing = parked and all(map(_MODEL_OUTAGE.match, parked))
                raise (_Outage if passing else _Unfinished)(_account(board, result))

    def _answered(self, turn: Turn[Any]) -> InnerQuestion | None:
        first = turn.new[0].value if turn.new else None
        entry = turn.entry(first.question) if isinstance(first, Answer) else None
        return entry.value if entry and isinstance(entry.value, InnerQuestion) else None

    def _question(
        self, board: Board, inputs: dict[str, str], spent: tuple[int, float]
    ) -> InnerQuestion:
        """One at a time, because an answer may make the other questions void."""
        question = questions(board.view())[0]
        return InnerQuestion(
            text=f"{self.name}: {question.text}",
            options=question.options,
            deadline=question.deadline,
            fallback=question.fallback,
            quorum=question.quorum,
            to=question.to,
            form=question.form,
            board=board.name,
            question=question.id,
            about=question.about,
            inputs=inputs,
            spent=spent,
        )


async def _answer(board: Board, asked: InnerQuestion, given: Entry[Answer]) -> None:
    """Pass an answer down. One that was retracted and given anew overrides the first."""
    answer, view = given.value, board.view()
    if asked.about is None:
        answers = view.find(Answer, question=asked.question)
        earlier = {e.id: (e.value.choice, e.value.values) for e in answers}
    else:
        earlier = {e.id: (e.value.verdict, None) for e in view.find(Decision, about=asked.about)}
    for entry_id, old in earlier.items():
        if old != (answer.choice, answer.values):
            await board.retract(entry_id, "answered otherwise on the outer board")
    for voter in answer.voters or (answer.by,):
        await board.answer(
            asked.question, answer.choice, by=voter, note=answer.note, values=answer.values
        )


async def _charge(turn: Turn[Any], board: Board, paid: tuple[int, float]) -> tuple[int, float]:
    """Spend what the inner board has cost beyond `paid`, and give its total.

    `once` commits a result together with what was spent. So each try leaves a mark of how much is
    paid, and no crash or retry can lose a cost or count it twice.
    """
    sources = board.diagnose().sources
    total = (sum(one.tokens for one in sources), sum(one.usd for one in sources))

    async def pay() -> tuple[int, float]:
        turn.spend(tokens=total[0] - paid[0], usd=max(total[1] - paid[1], 0))
        return total

    marks = count()
    while total[0] > paid[0] or total[1] > paid[1] + 1e-9:
        paid = await turn.once(f"paid {next(marks)}", pay)
    return total


def _account(board: Board, result: Result) -> str:
    lines = [f"The inner board {board.name!r} ended {result.reason}. Run again to resume it."]
    lines += (f"{one.source} has {one.count} left: {one.detail}" for one in result.undone)
    lines += [failure.traceback for failure in result.failures if failure.parked][:1]
    return "\n".join(lines)
