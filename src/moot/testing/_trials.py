"""What the explorer reports."""

from collections import Counter
from dataclasses import dataclass, field
from pprint import pformat
from typing import Any

from moot import Board, Result, View

_SHOWN_TRIALS, _SHOWN_LINES, _WIDTH = 3, 10, 200


@dataclass(frozen=True, slots=True)
class Trial:
    """One run of a team under one seed's delays and crashes. Print it to read its steps."""

    seed: int
    ending: str
    """Why the run ended: its `reason`, "hung", or the exception that it raised."""
    outcome: Any
    crashes: tuple[int, ...]
    """The position of the board at each crash."""
    steps: tuple[str, ...]
    """Each commit that wrote or retracted, and each crash, in order."""
    result: Result | None = field(compare=False)
    view: View = field(compare=False)

    def __str__(self) -> str:
        return "\n".join([f"Seed {self.seed}:", *self.steps, f"Ended: {self.ending}"])


@dataclass(frozen=True, slots=True)
class Exploration:
    """The undisturbed run, and the trials that ended otherwise. Print it to see how."""

    baseline: Trial
    differences: tuple[Trial, ...]
    trials: int
    orders: int
    """How many distinct sequences of writes the trials went through."""
    crash_points: int
    """How many of the baseline's `boundaries` were tried as the place of a first crash."""
    boundaries: int

    def check(self) -> None:
        """Raise AssertionError if any trial differed, or if even the baseline failed or hung."""
        __tracebackhide__ = True
        if self.differences or self._broken():
            raise AssertionError(str(self))

    def _broken(self) -> list[str]:
        result = self.baseline.result
        parked = [one.traceback for one in result.failures if one.parked] if result else []
        if self.baseline.ending not in ("failed", "hung"):
            return []
        return [f"Even the undisturbed run {self.baseline.ending}.", *parked[:1]]

    def __str__(self) -> str:
        lines = [
            *self._broken(),
            f"{len(self.differences)} of {self.trials} trials differ from the undisturbed run. "
            f"They took {self.orders} orders, and crashed at {self.crash_points} of "
            f"{self.boundaries} boundaries.",
        ]
        for trial in self.differences[:_SHOWN_TRIALS]:
            crashes = ", ".join(map(str, trial.crashes))
            cause = f"crashes after commit {crashes}" if crashes else "no crash"
            lines.append(f"Seed {trial.seed} ({cause}):")
            lines += (f"  {line}"[:_WIDTH] for line in _difference(self.baseline, trial))
        if self.differences:
            lines.append(f"To follow one: print(explorer.replay({self.differences[0].seed}))")
        return "\n".join(lines)


def _difference(baseline: Trial, trial: Trial) -> list[str]:
    endings = [f"- ended: {baseline.ending}", f"+ ended: {trial.ending}"]
    return endings * (baseline.ending != trial.ending) + differing_lines(
        baseline.outcome, trial.outcome
    )


def differing_lines(expected: Any, found: Any) -> list[str]:
    """Give what is missing from an outcome after a minus, and what is extra after a plus."""
    if expected == found:
        return []
    before, after = _lines(expected), _lines(found)
    missing, extra = before - after, after - before
    if not missing and not extra:
        return [f"- {expected!r}", f"+ {found!r}"]
    return [
        f"{sign} {line}"
        for sign, lines in (("-", missing), ("+", extra))
        for line in list(lines.elements())[:_SHOWN_LINES]
    ]


def _lines(outcome: Any) -> Counter[str]:
    items = outcome if isinstance(outcome, list) else pformat(outcome).splitlines()
    return Counter(map(str, items))


async def steps(board: Board, crashes: list[int]) -> tuple[tuple[str, ...], int]:
    """Tell a board's history, and give a hash of its order of writes."""
    told = [(position + 0.5, "     crash") for position in crashes]
    order = []
    for commit in await board.log(limit=board.view().position):
        if deeds := [deed for op in commit.ops if (deed := _deed(op))]:
            order.append(f"{commit.author} {'; '.join(deeds)}")
            told.append((commit.position, f"{commit.position:4} {order[-1]}"))
    return tuple(line for _, line in sorted(told)), hash(tuple(order))


def _deed(op: dict[str, Any]) -> str:
    if op["op"] == "post":
        return f"posted {op['type']} {op['value']}"
    verb = {"again": "also found", "retract": "retracted", "restore": "restored"}.get(op["op"])
    return f"{verb} {op['id']}" if verb else ""
