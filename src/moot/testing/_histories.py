"""Random histories of posts and corrections, and making a failing one smaller."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from moot import Fact

Action = Literal["post", "retract", "restore", "work", "compact", "restart", "crash"]

_ODDS: dict[Action, int] = {"post": 7, "retract": 5, "restore": 3, "compact": 1, "restart": 1}
_OPENING = 0.4
"""The share of a history that only posts, so that there is something to correct."""
_WORK, _CRASH = 0.5, 0.4
_MOST_COMMITS = 40


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that happens to a board."""

    action: Action
    fact: Fact | None = None
    post: int = 0
    """The number of the post that this makes, retracts or restores."""
    process: int = 0
    commits: int = 0
    """How many more commits a process makes before it crashes."""
    seconds: float = 0.0
    """How long workers get before the next step. A run goes to its end."""

    def describe(self, workers: int) -> str:
        who = f"worker {self.process + 1}" if workers else "the process"
        return {
            "post": f"post #{self.post}: {self.fact!r}",
            "retract": f"retract #{self.post}",
            "restore": f"restore #{self.post}",
            "work": f"let the workers work for {self.seconds:.2g} s" if workers else "run",
            "compact": "compact",
            "restart": f"restart {who}",
            "crash": f"{who} will crash after {self.commits} more commits",
        }[self.action]


def generate(
    random: Random, draw: Callable[[Random], Fact], length: int, workers: int, crashes: bool
) -> list[Step]:
    """Make `length` posts and corrections, with work and crashes between them."""
    steps: list[Step] = []
    standing: list[int] = []
    retracted: list[int] = []
    for number in range(1, length + 1):
        (action,) = random.choices(list(_ODDS), list(_ODDS.values()))
        origin, target = (standing, retracted) if action == "retract" else (retracted, standing)
        if number <= _OPENING * length or (action in ("retract", "restore") and not origin):
            action = "post"
        if action == "post":
            standing.append(number)
            steps.append(Step(action, draw(random), number))
        elif action in ("retract", "restore"):
            target.append(origin.pop(random.randrange(len(origin))))
            steps.append(Step(action, post=target[-1]))
        else:
            steps.append(Step(action, process=random.randrange(workers or 1)))
        if random.random() < _WORK:
            if crashes and random.random() < _CRASH:
                commits = int(_MOST_COMMITS * random.random() ** 2)
                steps.append(Step("crash", process=random.randrange(workers or 1), commits=commits))
            steps.append(Step("work", seconds=10 ** random.uniform(-2, 1)))
    return steps


def shrink(steps: Sequence[Step], fails: Callable[[Sequence[Step]], bool]) -> list[Step]:
    """Drop steps, in long stretches first, until no single one can go."""
    kept, size = list(steps), max(len(steps) // 2, 1)
    while True:
        before = len(kept)
        for start in reversed(range(0, before, size)):
            if fails(fewer := kept[:start] + kept[start + size :]):
                kept = fewer
        if size == 1 and len(kept) == before:
            return kept
        size = max(size // 2, 1)
