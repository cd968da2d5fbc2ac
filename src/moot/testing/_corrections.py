"""Checking that a team, after any corrections, holds what a fresh run would give."""

import logging
from collections.abc import Callable, Coroutine, Sequence
from random import Random
from typing import Any, TypeVar

from moot import Fact, Source, View
from moot.testing._clock import new_runner
from moot.testing._histories import Step, generate, shrink
from moot.testing._outcome import contents
from moot.testing._playing import HORIZON, Setup, Unfinished, fresh_outcome, play
from moot.testing._trials import differing_lines
from moot.types import Control

T = TypeVar("T")


def check_corrections(
    team: Sequence[Source] | Callable[[], Sequence[Source]],
    inputs: Sequence[Fact] | Callable[[Random], Fact],
    *,
    histories: int = 50,
    steps: int = 15,
    seed: int = 0,
    crashes: bool = False,
    workers: int = 0,
    outcome: Callable[[View], Any] = contents,
    control: Control | None = None,
    deps: Any = None,
) -> None:
    """Raise AssertionError unless corrections leave the team where a fresh run would.

    Each history posts, replaces, retracts and restores facts drawn from `inputs`, and lets the team
    work in between: by `board.run`, or as that many `workers`. Its `outcome` must equal that of one
    run on the inputs that survive. The error lists the smallest failing history that was found.
    """
    __tracebackhide__ = True
    if histories < 1 or steps < 1 or workers < 0:
        raise ValueError("histories and steps are 1 or more, and workers is 0 or more.")
    draw = _drawer(inputs)
    trial = _Trial(Setup(team, outcome, workers, control, deps))
    for number in range(histories):
        trial.seed = f"{seed} {number}"
        history = generate(Random(trial.seed), draw, steps, workers, crashes)
        if problem := trial.problem(history):
            smallest = shrink(history, lambda fewer: bool(trial.problem(fewer)))
            told = (f"  {step.describe(workers)}" for step in smallest)
            end = "  wait for the workers" if workers else "  run"
            heading = f"History {number + 1} of seed {seed} fails. The smallest that does:"
            raise AssertionError(
                "\n".join([heading, *told, end, trial.problem(smallest) or problem])
            )
    if not trial.activations:
        raise AssertionError("None of the inputs woke a source, so nothing was checked.")


def _drawer(inputs: Sequence[Fact] | Callable[[Random], Fact]) -> Callable[[Random], Fact]:
    if not callable(inputs) and not inputs:
        raise ValueError("inputs is empty. Give some facts, or a function that makes one.")

    def draw(random: Random) -> Fact:
        fact = inputs(random) if callable(inputs) else random.choice(inputs)
        if not isinstance(fact, Fact):
            raise TypeError(f"An input is an instance of a Fact class, not {fact!r:.80}.")
        return fact

    return draw


class _Trial:
    def __init__(self, setup: Setup) -> None:
        self._setup, self.seed, self.activations = setup, "", 0

    def problem(self, history: Sequence[Step]) -> str:
        """Say what is wrong at the end of a history, if anything."""
        setup = self._setup
        try:
            played = _complete(lambda: play(setup, history, self.seed))
            self.activations += played.activations
            fresh = _complete(lambda: fresh_outcome(setup, played.survivors))
            if fresh == played.outcome:
                return ""
            again = _complete(lambda: fresh_outcome(setup, played.survivors))
        except Unfinished as error:
            return str(error)
        except TimeoutError:
            return f"The team had not finished after {HORIZON} virtual seconds."
        if again != fresh:
            cause = (
                "Two fresh runs differ, so the team reads the real time, draws random numbers or "
                "keeps state off the board. Fix that, or leave it out with outcome=."
            )
            return "\n".join([cause, *differing_lines(fresh, again)])
        heading = "A fresh run on the surviving inputs has (-), and the corrected board has (+):"
        return "\n".join([heading, *differing_lines(fresh, played.outcome)])


def _complete(job: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run without logging the crashes and gaps that a history causes. Failures are reported."""
    logger = logging.getLogger("moot")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with new_runner() as runner:
            return runner.run(job())
    finally:
        logger.setLevel(level)
