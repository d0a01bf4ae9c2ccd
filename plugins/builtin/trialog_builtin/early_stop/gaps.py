"""Judges a run by its gap to its parent, where a study's curves run side by side.

A loss may fall by hundreds of deviations while changes move it by a few. The steady gap to the
parent then tells far more than the level, which also holds what the whole lineage inherited.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, isclose, log2, sqrt
from statistics import fmean, median

import trialog

from .line import Line, clamp, stored
from .prediction import BETTER_PART, FEWEST, slope
from .reader import Reader
from .yardsticks import RUNS

_PARALLEL = 0.015  # of the parent's progress: the most by which gaps may usually change meanwhile
_EARLIEST = 0.18  # of the run: before it, a late start looks like a steady gap
_UNUSUAL, _DRIFT = 4.0, 0.02  # a steady gap changes by at most: usual changes, plus a share of it
_LARGER = 2.0  # times the largest gap so far: beyond it, the finished runs tell nothing
_CLOSING = 2.0  # times its latest change: how much a gap closes with each doubling of the steps
_CAUTION = 5.0  # deviations of the comebacks or of the noise, divided by the number of runs
_LEVEL = 0.1  # of the usual gap: a run that is less behind is never ended
_WORTH = 0.5  # of a proposal's mean gain: what the time for one is taken to be worth


@dataclass(frozen=True)
class Parent:
    """An experiment's latest curves, and its score."""

    lines: list[Line]
    score: float
    latest: trialog.Run

    @classmethod
    def of(
        cls, state: trialog.State, number: int, name: str, axis: str, sign: int
    ) -> "Parent | None":
        it = state.experiments[number]
        curves = [stored(run).get(name) for run in it.measurements[-RUNS:]]
        lines = [Line.of(curve, sign) for curve in curves if curve and curve["axis"] == axis]
        value = it.mean if it.value is None else it.value
        score = clamp((value or 0.0) * state.config.sign)
        return cls(lines, score, it.measurements[-1]) if lines else None

    def level(self, at: float) -> float:
        return sum(it.level(at) for it in self.lines) / len(self.lines)


@dataclass(frozen=True)
class Child:
    """A finished run: its curve, its parent, and its score less the parent's."""

    line: Line
    parent: Parent
    gain: float


class Gaps:
    """What the finished runs' gaps at one place, with `left` of the run to go, have told."""

    def __init__(
        self, children: list[Child], parent: Parent, at: float, left: float, noise: float
    ) -> None:
        self.parent, self.at, self._left, self._noise = parent, at, left, noise
        self._gaps = [self._gap(it.line, it.parent) for it in children]
        self._gains = [it.gain for it in children]
        self._change = median([abs(change) for _, change in self._gaps])
        self._largest = max(abs(gap) for gap, _ in self._gaps)
        progress = abs(parent.level(at) - parent.level(at / 2))
        self.parallel = len(children) >= FEWEST and self._change <= _PARALLEL * progress

    def unlike(self, line: Line) -> bool:
        """Whether this gap is of a size or a shape that the finished runs tell nothing about."""
        gap, change = self._gap(line, self.parent)
        steady = abs(change) <= _UNUSUAL * self._change + _DRIFT * abs(gap)
        return -gap > _LARGER * self._largest or (self.parallel and not steady)

    def hopeless(self, line: Line, price: float) -> bool:
        """Whether the rest of a run is expected to gain less than a new proposal would.

        `price` is the mean gain of as many proposals as one whole run's cost would buy.
        """
        if self._left > 1 - _EARLIEST or not self.parallel or self.unlike(line):
            return False
        gap, change = self._gap(line, self.parent)
        if gap >= -_LEVEL * median([abs(it) for it, _ in self._gaps]) or not self._comebacks:
            return False
        rate, comebacks = self._comebacks
        ending = self._ending(gap, change)
        expected = fmean([max(0.0, ending + it) for it in comebacks])
        return expected <= _WORTH * price * rate * self._left

    def _gap(self, line: Line, parent: Parent) -> tuple[float, float]:
        """The gap here, and by how much it has closed since half as far."""
        now, before = (line.level(at) - parent.level(at) for at in (self.at, self.at / 2))
        return now, now - before

    def _ending(self, gap: float, change: float) -> float:
        """The gap at the end, if one that is closing goes on to do so with each doubling."""
        return gap - _CLOSING * max(0.0, change) * log2(1 - self._left)

    @cached_property
    def _comebacks(self) -> tuple[float, list[float]] | None:
        """The gap for one unit of gain, and by how much the better runs beat their forecasts."""
        endings = [self._ending(*it) for it in self._gaps]
        if not (rate := slope(endings, self._gains)):
            return None
        ranked = sorted(zip(self._gains, endings, strict=True), reverse=True)
        better = ranked[: max(FEWEST - 1, ceil(BETTER_PART * len(ranked)))]
        beaten = [clamp(rate * gain - ending) for gain, ending in better]
        centre = fmean(beaten)
        spread = sqrt(sum((it - centre) ** 2 for it in beaten) / (len(beaten) - 1))
        return rate, [
            it + _CAUTION * max(spread, rate * self._noise) / len(ranked) for it in beaten
        ]


def rescheduled(reader: Reader, other: trialog.Run) -> bool:
    """Whether a run prints another learning rate than a finished one did.

    Such a run can trail by a steady gap and close it only when its rate decays.
    """
    if not (schedule := other.details.get("schedule")):
        return False
    theirs = Line.of(schedule, 1)
    mine = Line(reader.rates(schedule["axis"]), 1).thinned_like(theirs)
    return bool(mine.at) and not isclose(mine.values[-1], theirs.value(mine.at[-1]), rel_tol=0.005)
