"""Student's t, without the second that importing SciPy takes."""

from functools import lru_cache
from math import atan, cos, pi, sin, sqrt


@lru_cache(maxsize=1024)
def quantile(probability: float, degrees: int) -> float:
    """The value that t stays below with this probability, which is at least one half."""
    low, high = 0.0, 1e6
    for _ in range(60):
        middle = (low + high) / 2
        if _within(middle, degrees) < 2 * probability - 1:
            low = middle
        else:
            high = middle
    return high


def _within(t: float, degrees: int) -> float:
    """P(|T| < t), which for whole degrees of freedom is a finite series."""
    angle, odd = atan(t / sqrt(degrees)), degrees % 2
    total, term = 0.0, cos(angle) if odd else 1.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * total) if odd else sin(angle) * total
