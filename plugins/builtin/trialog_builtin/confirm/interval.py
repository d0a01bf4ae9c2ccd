"""The gain of one commit over another, from pairs of runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose, sqrt
from statistics import mean, stdev


@dataclass(frozen=True)
class Comparison:
    """In the metric's own unit. A positive gain is an improvement, whatever the direction."""

    before: float
    after: float
    gain: float
    low: float
    high: float
    level: float
    pairs: int

    def __str__(self) -> str:
        if isclose(self.low, self.high, rel_tol=1e-9):  # subtraction leaves stray last digits
            return f"{self.gain:+.4g}, the same in {self.pairs} pairs of runs"
        interval = f"{self.level * 100:g}% interval {self.low:+.3g} to {self.high:+.3g}"
        return f"{self.gain:+.4g}, {interval}, from {self.pairs} pairs of runs"


def compare(before: Sequence[float], after: Sequence[float], sign: int, level: float) -> Comparison:
    """Student's paired interval. The two runs of a pair share a seed and a moment."""
    gains = [sign * (new - old) + 0.0 for old, new in zip(before, after, strict=True)]
    gain, pairs = mean(gains), len(gains)
    if reach := stdev(gains) / sqrt(pairs):
        from scipy.special import stdtrit  # slow to import, and an exact metric needs none

        reach *= float(stdtrit(pairs - 1, (1 + level) / 2))
    return Comparison(mean(before), mean(after), gain, gain - reach, gain + reach, level, pairs)
