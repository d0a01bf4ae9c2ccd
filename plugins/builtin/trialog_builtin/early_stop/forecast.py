"""Learns from finished runs how far behind a run can be and still come near the champion."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import ceil, sqrt
from statistics import fmean, median

import trialog

from .gaps import Child, Gaps, Parent
from .line import SPAN, Line, clamp, stored
from .prediction import BETTER_PART, FEWEST, agreement, needed, slope

_WINDOW = 256  # measurements looked at, so that a forecast costs the same in any study
_HISTORY, _KEEPS = 40, 8  # the latest finished experiments, and the latest keeps
_SLOWER = 1.6  # a run may need this many times the champion's steps for the same progress
_LAG = 0.25  # of the steps: how late a run may be that is unlike all finished ones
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
        self._noise = _noise(state)
        self._target = min(it.score for it in self._yardsticks) - _NEAR * self._noise
        self._bars: dict[float, float | None] = {}
        self.runs = len(history)
        self.length = max(it.line.at[-1] for it in self._yardsticks)
        self._gaps: dict[float, Gaps] = {}

        @cache
        def parent(number: int) -> Parent | None:
            return Parent.of(state, number, name, self.axis, sign)

        rivals = filter(None, (parent(it.subject or 0) for it in yardsticks))
        self._parent = min(rivals, key=lambda it: it.score, default=None)
        self._children = [
            Child(Line.of(stored(run)[name], sign), known, _score(state, run) - known.score)
            for run in history
            for number in state.experiments[run.subject or 0].origin.parents[:1]
            if number != run.subject and (known := parent(number))
        ]
        # Runs that were ended or failed count as proposals that gained nothing.
        proposals = len(state.experiments) - min(it.subject or 0 for it in history[:_HISTORY])
        gains = sum(max(0.0, it.gain) for it in self._children[:_HISTORY])
        self.mean_gain = gains / max(1, proposals)

    def gaps(self, line: Line) -> tuple[Gaps, Line] | None:
        """The gaps at the last stored place that a run has passed, and its line thinned alike."""
        if not (self._parent and self._children):
            return None
        model = self._parent.lines[-1]
        thinned = line.thinned_like(model)
        passed = bisect_right(model.at, thinned.at[-1] * 1.001) if thinned.at else 0
        if passed < 2 or not 0 < (at := model.at[passed - 1]) <= self.length:
            return None
        if at not in self._gaps:
            self._gaps[at] = Gaps(
                self._children, self._parent, at, 1 - at / self.length, self._noise
            )
        return self._gaps[at], thinned

    def usual(self, at: float) -> float:
        """The level of the champion or its parent, whichever is worse."""
        return min(it.line.level(at) for it in self._yardsticks)

    def bar(self, at: float, unlike: bool) -> float | None:
        """The level under which a run is hopeless. None if levels here have predicted nothing."""
        # No finished run need have started slowly, so room for that is always added.
        earlier = min(at / _SLOWER, at - unlike * _LAG * self.length)
        lines = [it.line for it in self._yardsticks]
        if any(earlier * SPAN < it.at[0] for it in lines):
            return None
        if at not in self._bars:
            self._bars[at] = self._bar(at)
        if (bar := self._bars[at]) is None:
            return None
        return bar - abs(fmean(it.level(at) - it.level(earlier) for it in lines))

    def _bar(self, at: float) -> float | None:
        levels = [it.line.level(at) for it in self._history]
        scores = [it.score for it in self._history]
        if (rate := slope(levels, scores)) is None:
            return None
        better = self._history[: max(FEWEST - 1, ceil(BETTER_PART * len(levels)))]
        # The level from which each run's own finish would have just reached the target.
        enough = [
            clamp(it.line.level(at) + rate * (self._target - it.score))
            for it in (*better, *self._yardsticks)
        ]
        centre = fmean(enough)
        spread = sqrt(sum((it - centre) ** 2 for it in enough) / (len(enough) - 1))
        return min(enough) - _CAUTION * spread / len(better)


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
        if len(runs) < FEWEST:
            continue
        lines = [Line.of(stored(it)[name], 1) for it in runs]
        scores = [_score(state, it) for it in runs]
        length = stored(yardsticks[0])[name]["at"][-1]
        early = agreement([it.level(length / 3) for it in lines], scores)
        late = agreement([it.level(it.at[-1]) for it in lines], scores)
        if abs(late) >= needed(len(runs)) and abs(early + late) > best:
            best, found = abs(early + late), (name, 1 if late > 0 else -1, runs)
    return found and Forecast(*found, yardsticks, state)


def _score(state: trialog.State, run: trialog.Run) -> float:
    return clamp((run.value or 0.0) * state.config.sign)


def _noise(state: trialog.State) -> float:
    """The deviation of one run, from the median difference between repeats. Zero without any."""
    scores = defaultdict(list)
    for run in (*state.experiments[0].measurements[:FEWEST], *state.measurements[-_WINDOW:]):
        scores[run.subject].append(run)
    steps = [
        abs(_score(state, a) - _score(state, b))
        for runs in scores.values()
        for a, b in zip(runs, runs[1:], strict=False)
        if a is not b
    ]
    return median(steps) / 0.95 if steps else 0.0
