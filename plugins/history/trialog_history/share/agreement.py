"""Tests whether fresh values could be repeats of the recorded ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import mean

import trialog

LEVEL = 0.99
# Student's t for that two-sided level, by degrees of freedom. Between entries the wider one holds.
_T = {1: 63.657, 2: 9.925, 3: 5.841, 4: 4.604, 5: 4.032, 6: 3.707, 7: 3.499, 8: 3.355, 10: 3.169}
_T |= {12: 3.055, 15: 2.947, 20: 2.845, 30: 2.750, 60: 2.660, 120: 2.617}
_ROUNDING = 1e-9  # of the value: what another order of additions can change


@dataclass(frozen=True)
class Comparison:
    """The recorded and the fresh mean, and how far apart noise allows them to be."""

    recorded: float
    measured: float
    tolerance: float
    noisy: bool

    @property
    def agrees(self) -> bool:
        return abs(self.measured - self.recorded) <= self.tolerance


def compare(
    recorded: Sequence[float], fresh: Sequence[float], others: Iterable[Sequence[float]]
) -> Comparison:
    """A two-sample t test. The noise is pooled with `others`, the repeats of other commits."""
    groups = [group for group in (recorded, fresh, *others) if len(group) > 1]
    freedom = sum(len(group) - 1 for group in groups)
    centres = map(mean, groups)
    spread = hypot(*(it - at for group, at in zip(groups, centres, strict=True) for it in group))
    tolerance = 0.0
    if spread:
        t = _T[max(known for known in _T if known <= freedom)]
        tolerance = t * spread * sqrt((1 / len(recorded) + 1 / len(fresh)) / freedom)
    before = mean(recorded)
    return Comparison(before, mean(fresh), max(tolerance, _ROUNDING * abs(before)), bool(spread))


def values(runs: Iterable[trialog.Run]) -> list[float]:
    return [run.value for run in runs if run.value is not None and run.veto is None]
