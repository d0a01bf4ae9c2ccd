"""A learning curve as a function of its axis, signed so that more is better."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise
from math import isfinite

import trialog

from .reader import Series

WORST = -1e100  # stands for a value that is not finite
SPAN = 0.7  # a level is the mean from this share of a place up to the place


def stored(run: trialog.Run) -> dict[str, Series]:
    """The series that were recorded for a finished run."""
    curve: dict[str, Series] = run.details.get("curve") or {}
    return curve


def clamp(value: float) -> float:
    """The value, within limits that keep sums and squares finite."""
    return max(WORST, min(-WORST, value))


class Line:
    """Straight between its points, and flat beyond them."""

    def __init__(self, points: Iterable[tuple[float, float | None]], sign: int) -> None:
        self.at: list[float] = []
        self.values: list[float] = []
        for at, value in points:
            self.at.append(at)
            self.values.append(
                WORST if value is None or not isfinite(value) else clamp(sign * value)
            )

    @classmethod
    def of(cls, series: Series, sign: int) -> "Line":
        return cls(zip(series["at"], series["values"], strict=True), sign)

    def level(self, at: float) -> float:
        """The mean over the stretch that ends here, or at the line's end if that comes first."""
        end = min(at, self.at[-1])
        start = end * SPAN
        if start >= end:
            return self._value(end)
        inner = slice(bisect_right(self.at, start), bisect_left(self.at, end))
        points = zip(self.at[inner], self.values[inner], strict=True)
        edges = pairwise([(start, self._value(start)), *points, (end, self._value(end))])
        return sum((b - a) / (end - start) * (u + v) for (a, u), (b, v) in edges) / 2

    def worst_near(self, at: float) -> float:
        """The value at a point, or the worse of those on either side."""
        first = max(0, bisect_right(self.at, at) - 1)
        return min(self.values[first : bisect_left(self.at, at) + 1])

    def _value(self, at: float) -> float:
        i = bisect_left(self.at, at)
        if i in (0, len(self.at)):
            return self.values[-1 if i else 0]
        share = (at - self.at[i - 1]) / (self.at[i] - self.at[i - 1])
        return (1 - share) * self.values[i - 1] + share * self.values[i]
