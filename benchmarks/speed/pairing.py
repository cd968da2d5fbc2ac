"""Running rivals in turn, so that both meet the same noise."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

Arm = Callable[[], float]
Samples = dict[str, list[float]]


@dataclass(frozen=True)
class Row:
    workload: str
    unit: str
    moot: float
    against: str = ""
    other: float | None = None
    ratio: float | None = None
    """Moot's figure over the other's: the median of the pairs."""


def interleave(arms: dict[str, Arm], repeats: int, *, warm: bool = True) -> Samples:
    samples: Samples = {name: [] for name in arms}
    for number in range(-warm, repeats):
        for name in sorted(arms, reverse=number % 2 == 1):
            gc.collect()
            figure = arms[name]()
            if number >= 0:
                samples[name].append(figure)
    return samples


def compare(workload: str, unit: str, samples: Samples, other: str, ours: str = "Moot") -> Row:
    ratios = [a / b for a, b in zip(samples[ours], samples[other], strict=True)]
    figures = median(samples[ours]), other, median(samples[other])
    return Row(workload, unit, *figures, median(ratios))


def check(found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"A workload gave {found!r} where {expected!r} was expected.")
