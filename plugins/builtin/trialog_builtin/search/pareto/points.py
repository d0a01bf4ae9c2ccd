"""Experiments as points in several objectives, each measured with noise of its own."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import fsum, hypot, sqrt

_ENOUGH = 16  # repeats from which to estimate the noise around one value
_FEWEST_DEGREES = 3  # with fewer, Student's t would hide even a tenfold gain


@dataclass(frozen=True)
class Sample:
    """One experiment's runs in one objective, signed so that more is better."""

    mean: float
    runs: int
    scatter: float  # the root of the summed squared distances from the mean

    @classmethod
    def of(cls, values: list[float]) -> "Sample":
        if len(set(values)) == 1:  # exactly, so that equal values tie
            return cls(values[0], len(values), 0.0)
        mean = fsum(it / len(values) for it in values)
        return cls(mean, len(values), hypot(*(it - mean for it in values)))

    @property
    def deviation(self) -> float:
        return self.scatter / sqrt(max(1, self.runs - 1))


Point = tuple[Sample, ...]  # the study's metric and then the other objectives


@dataclass(frozen=True)
class Lead:
    """How far one experiment is ahead of another in one objective. No `error` means exactly."""

    size: float
    deviation: float  # of one run
    error: float
    degrees: int

    def low(self, risk: float) -> float:
        """A bound that the true lead is under with this probability."""
        return self.size - (self.error and self.error * _quantile(1 - risk, self.degrees))

    def within(self, fresh: "Lead") -> "Lead":
        """The lead, cut to what the other side's latest runs allow: a machine's speed drifts."""
        return replace(self, size=min(self.size, fresh.size + fresh.error / 2))


class Noise:
    """The noise of each objective, from the experiments that were run more than once."""

    def __init__(self, points: list[Point]) -> None:
        self._repeated = [[it for it in each if it.runs > 1] for each in zip(*points, strict=True)]
        self._noisy = [any(it.scatter for it in each) for each in self._repeated]
        self._known: dict[tuple[int, float], tuple[float, int]] = {}
        self.exact = not any(self._noisy)
        self.repeats = sum(point[0].runs - 1 for point in points)

    def leads(self, point: Point, other: Point) -> list[Lead]:
        """The lead of `point` over `other` in each objective."""
        leads = []
        for i, (mine, theirs) in enumerate(zip(point, other, strict=False)):
            usual, degrees = self._around(i, mine.mean)
            # A side whose own runs disagree had an outlier, or the machine has changed.
            errors = (max(usual, it.deviation) / sqrt(it.runs) for it in (mine, theirs))
            leads.append(Lead(mine.mean - theirs.mean, usual, hypot(*errors), degrees))
        return leads

    def _around(self, objective: int, value: float) -> tuple[float, int]:
        """The deviation and its degrees of freedom. Noise often grows with the value."""
        if self.exact or not self._noisy[objective]:
            return 0.0, _FEWEST_DEGREES
        if (objective, value) not in self._known:
            scatter, degrees = 0.0, 0
            for it in sorted(self._repeated[objective], key=lambda it: abs(it.mean - value)):
                scatter, degrees = hypot(scatter, it.scatter), degrees + it.runs - 1
                if degrees >= _ENOUGH and scatter:
                    break
            self._known[objective, value] = scatter / sqrt(degrees), max(_FEWEST_DEGREES, degrees)
        return self._known[objective, value]


@lru_cache(maxsize=1024)
def _quantile(probability: float, degrees: int) -> float:
    from scipy.special import stdtrit  # slow to import, and only a noisy objective needs it

    return float(stdtrit(degrees, probability))
