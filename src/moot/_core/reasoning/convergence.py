"""When a deliberation has gone far enough. This is plain code, never a model."""

from collections.abc import Callable
from dataclasses import dataclass

from moot._core.reasoning.arbiter import OutcomeStatus, outcomes
from moot._core.reasoning.backlog import backlog
from moot._core.reasoning.hypotheses import HypothesisState, hypotheses
from moot._core.reasoning.vocabulary import Evidence
from moot._core.scheduler.duties import Goal
from moot._core.sources.limits import check_positive
from moot._core.state.view import View

_TESTED = (HypothesisState.SUPPORTED, HypothesisState.REFUTED)


@dataclass(frozen=True, kw_only=True)
class Convergence(Goal):
    """Enough evidence, no open conflict, a tested hypothesis, and no source with unread input."""

    weight: float = 3.0
    """The least summed weight of standing evidence."""
    least_weight: float = 0.3
    """Lighter evidence does not count towards it."""
    patience: int = 2
    """After this many rounds with no accepted write, a run in rounds has stalled."""
    solved: Callable[[View], object] | None = None
    """A further test of your own."""

    def __post_init__(self) -> None:
        check_positive(self, "weight", "least_weight", zero=True)
        check_positive(self, "patience")

    def lacks(self, view: View) -> list[str]:
        """Say what the board still lacks. With nothing lacking, an idle run has converged."""
        weights = (entry.value.weight for entry in view._all_as_base(Evidence))
        weight = round(sum(one for one in weights if one >= self.least_weight), 9)
        lacking = [f"the conflict about {about} is open" for about in _unsettled(view)]
        if weight < self.weight:
            lacking.append(f"the evidence weighs {weight:g} of {self.weight:g}")
        if not any(one.state in _TESTED for one in hypotheses(view)):
            lacking.append("no hypothesis is supported or refuted")
        if self.solved and not self.solved(view):
            lacking.append("the test of your own is not met")
        return lacking


def _unsettled(view: View) -> list[str]:
    if type(view) is not View:  # A turn has to read them, so that its results follow.
        return [one.about for one in outcomes(view) if one.status is OutcomeStatus.INCONCLUSIVE]
    with view._state.indexing:
        waiting = backlog(view)
        return [*waiting.escalated, *waiting.suspended]
