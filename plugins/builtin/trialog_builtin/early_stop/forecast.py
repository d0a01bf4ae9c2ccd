"""Learns from finished runs how far behind a run can be and still come near the champion."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from math import ceil, sqrt
from statistics import StatisticsError, correlation, fmean, median

import trialog

from .line import SPAN, Line, clamp, stored

_WINDOW = 256  # measurements looked at, so that a forecast costs the same in any study
_HISTORY, _KEEPS = 40, 8  # the latest finished experiments, and the latest keeps
_FEWEST = 5  # finished experiments
_CHANCE, _WEAKEST = 1.7, 0.5  # a rank correlation must exceed both: in standard errors, and as such
_BETTER_PART = 0.6  # of the finished runs, whose comebacks count
_SLOWER = 1.6  # a run may need this many times the champion's steps for the same progress
_CAUTION = 1.0  # deviations of the comebacks, divided by their number
_NEAR = 2.0  # deviations of the metric's noise


@dataclass(frozen=True)
class _Finished:
    line: Line
    score: float


class Forecast:
    """What one series has told about the final metric so far."""

    def __init__(
        self,
        name: str,
        sign: int,
        history: list[trialog.Run],
        yardsticks: list[trialog.Run],
        state: trialog.State,
    ) -> None:
        def finished(runs: list[trialog.Run]) -> list[_Finished]:
            return [_Finished(Line.of(stored(it)[name], sign), _score(state, it)) for it in runs]

        self.name, self.sign, self.axis = name, sign, stored(yardsticks[0])[name]["axis"]
        self._history = sorted(finished(history), key=lambda it: -it.score)
        self._yardsticks = finished(yardsticks)
        self._target = min(it.score for it in self._yardsticks) - _NEAR * _noise(state)
        self._bars: dict[float, float | None] = {}
        self.runs = len(history)
        self.length = max(it.line.at[-1] for it in self._yardsticks)

    def usual(self, at: float) -> float:
        """The level of the champion or its parent, whichever is worse."""
        return min(it.line.level(at) for it in self._yardsticks)

    def bar(self, at: float) -> float | None:
        """The level under which a run is hopeless. None if levels here have predicted nothing."""
        if at not in self._bars:
            self._bars[at] = self._bar(at)
        return self._bars[at]

    def _bar(self, at: float) -> float | None:
        if any(at / _SLOWER * SPAN < it.line.at[0] for it in self._yardsticks):
            return None
        levels = [it.line.level(at) for it in self._history]
        scores = [it.score for it in self._history]
        if _agreement(levels, scores) < _needed(len(levels)):
            return None
        pairs = combinations(zip(levels, scores, strict=True), 2)
        slope = max(0.0, median((u - v) / (a - b) for (u, a), (v, b) in pairs if a != b))
        better = self._history[: max(_FEWEST - 1, ceil(_BETTER_PART * len(levels)))]
        # The level from which each run's own finish would have just reached the target.
        enough = [
            clamp(it.line.level(at) + slope * (self._target - it.score))
            for it in (*better, *self._yardsticks)
        ]
        centre = fmean(enough)
        spread = sqrt(sum((it - centre) ** 2 for it in enough) / (len(enough) - 1))
        # No finished run need have started slowly, so room for that is always added.
        delay = fmean(it.line.level(at) - it.line.level(at / _SLOWER) for it in self._yardsticks)
        return min(enough) - _CAUTION * spread / len(better) - abs(delay)


def forecast(
    state: trialog.State, yardsticks: list[trialog.Run], series: dict[str, str]
) -> Forecast | None:
    """The forecast by the series that has predicted best, if any has. `series` gives their axes."""
    recent = dict.fromkeys(it.subject or 0 for it in reversed(state.measurements[-_WINDOW:]))
    numbers = dict.fromkeys([*list(recent)[:_HISTORY], *state.keeps[-_KEEPS:]])
    firsts = [run for n in numbers for run in state.experiments[n].measurements[:1]]
    best, found = 0.0, None
    for name, axis in series.items():
        runs = [it for it in firsts if name in stored(it) and stored(it)[name]["axis"] == axis]
        if len(runs) < _FEWEST:
            continue
        lines = [Line.of(stored(it)[name], 1) for it in runs]
        scores = [_score(state, it) for it in runs]
        length = stored(yardsticks[0])[name]["at"][-1]
        early = _agreement([it.level(length / 3) for it in lines], scores)
        late = _agreement([it.level(it.at[-1]) for it in lines], scores)
        if abs(late) >= _needed(len(runs)) and abs(early + late) > best:
            best, found = abs(early + late), (name, 1 if late > 0 else -1, runs)
    return found and Forecast(*found, yardsticks, state)


def _score(state: trialog.State, run: trialog.Run) -> float:
    return clamp((run.value or 0.0) * state.config.sign)


def _noise(state: trialog.State) -> float:
    """The deviation of one run, from the median difference between repeats. Zero without any."""
    scores = defaultdict(list)
    for run in (*state.experiments[0].measurements[:_FEWEST], *state.measurements[-_WINDOW:]):
        scores[run.subject].append(run)
    steps = [
        abs(_score(state, a) - _score(state, b))
        for runs in scores.values()
        for a, b in zip(runs, runs[1:], strict=False)
        if a is not b
    ]
    return median(steps) / 0.95 if steps else 0.0


def _needed(count: int) -> float:
    return max(_WEAKEST, _CHANCE / sqrt(count - 1))


def _agreement(levels: list[float], scores: list[float]) -> float:
    """Spearman's rank correlation, or zero if either side never varies."""
    try:
        return correlation(_ranks(levels), _ranks(scores))
    except StatisticsError:
        return 0.0


def _ranks(values: list[float]) -> list[float]:
    places = defaultdict(list)
    for place, value in enumerate(sorted(values)):
        places[value].append(place)
    return [(places[it][0] + places[it][-1]) / 2 for it in values]
