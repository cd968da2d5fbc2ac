"""Where each hypothesis stands, worked out from the evidence that is held now."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from moot._core.reasoning.vocabulary import Hypothesis
from moot._core.state.entry import Entry
from moot._core.state.view import View


class HypothesisState(StrEnum):
    """Where a hypothesis stands, by its links that still hold."""

    PROPOSED = "proposed"
    SUPPORTED = "supported"
    REFUTED = "refuted"
    CONTESTED = "contested"


@dataclass(frozen=True, slots=True)
class Assessment:
    """A hypothesis, with the supports and refutations that still stand."""

    entry: Entry[Hypothesis]
    state: HypothesisState
    supports: tuple[str, ...]
    refutes: tuple[str, ...]

    @property
    def net(self) -> int:
        """Supports less refutations."""
        return len(self.supports) - len(self.refutes)


def hypotheses(view: View, phenomenon: str | None = None) -> list[Assessment]:
    """Assess the hypotheses, or those about one phenomenon, by their links that still stand.

    Net support below zero refutes, and zero leaves it proposed. Above zero it is supported, or
    contested while a rival claim is above zero too.
    """
    if phenomenon:
        entries = view.find(Hypothesis, phenomenon=phenomenon)
    else:
        entries = view._all_as_base(Hypothesis)
    links = [
        (entry, standing(view, entry.value.supports), standing(view, entry.value.refutes))
        for entry in entries
    ]
    ahead = Counter(entry.value.phenomenon for entry, pro, con in links if len(pro) > len(con))
    return [
        Assessment(entry, _state(len(pro) - len(con), ahead[entry.value.phenomenon]), pro, con)
        for entry, pro, con in links
    ]


def standing(view: View, ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(view.stands, dict.fromkeys(ids)))


def _state(net: int, ahead: int) -> HypothesisState:
    if net > 0:
        return HypothesisState.CONTESTED if ahead > 1 else HypothesisState.SUPPORTED
    return HypothesisState.REFUTED if net else HypothesisState.PROPOSED
