"""The runs that bear on one decision, on a scale where more is better."""

from dataclasses import dataclass
from math import exp, log
from typing import Any, NamedTuple

import trialog

from ..evidence.repeats import WINDOW, is_first

_HISTORY = 10  # runs of the champion among them
_HUGE = 1e290  # beyond it, sums of values overflow


class Point(NamedTuple):
    """One measurement, with its score and its place in time."""

    time: int  # counted in measurements
    score: float
    run: trialog.Run


@dataclass(frozen=True)
class Scale:
    """Scores are values times `sign`, or for durations their logarithms: their noise is a ratio."""

    sign: int
    logarithmic: bool

    def score(self, value: float) -> float:
        return self.sign * (log(value) if self.logarithmic else value)

    def value(self, score: float) -> float:
        return exp(min(700.0, self.sign * score)) if self.logarithmic else self.sign * score

    def gain(self, difference: float, start: float) -> float:
        """A difference of scores from the score `start`, in the metric's own unit."""
        if not self.logarithmic:
            return difference
        return self.sign * (self.value(start + difference) - self.value(start))


@dataclass(frozen=True)
class Sample:
    """The measurements that one decision rests on."""

    scale: Scale
    window: list[Point]  # of every commit, on every host and device
    candidate: list[Point]
    champion: list[Point]  # comparable with the candidate's, the controls included
    controls: list[Point]  # the champion's runs for this decision
    scattered: bool  # the backend picks a host for each run, so hosts are part of the noise
    surprised: bool  # and the baseline's runs did not show that
    losers: list[tuple[int, dict[str, Any]]]  # the champion's other rivals: when, and the estimate
    luck: float  # by how much the runs that picked the champion are thought to flatter it


def collect(
    state: trialog.State, candidate: trialog.Experiment, champion: trialog.Experiment, cold: bool
) -> Sample:
    """The measurements for one decision.

    They end with its latest run, so that other workers' runs never change a verdict. If first
    runs are `cold`, they are left out.
    """
    race = [run for run in candidate.runs if measured(run)]
    end = len(state.measurements)
    while state.measurements[end - 1] is not race[-1]:
        end -= 1
    start = max(0, end - WINDOW - len(race))
    known = {run.key for run in state.measurements[start:]}
    recent = champion.measurements[-_HISTORY - (len(state.measurements) - end) :]
    older = [run for run in recent if run.key not in known][-_HISTORY:]
    if older and race[0].key not in known:
        older = [run for run in older if run.experiment != candidate.number]
    runs = [*older, *(run for run in race if run.key not in known), *state.measurements[start:end]]
    runs = [run for run in runs if not is_first(state, run)] if cold else runs
    values = [max(-_HUGE, min(_HUGE, run.value or 0.0)) for run in runs]
    scale = Scale(state.config.sign, state.timed and min(values) > 0)
    window = list(map(Point, range(len(runs)), map(scale.score, values), runs))

    baseline_scattered = _scattered([run for run in state.experiments[0].runs if measured(run)])
    scattered, place = baseline_scattered or _scattered(race), race[0].place
    own = [it for it in window if it.run.subject == it.run.experiment == candidate.number]
    rival = [
        it
        for it in window
        if it.run.subject == champion.number and (scattered or it.run.place == place)
    ]
    controls = [it for it in rival if it.run.experiment == candidate.number]
    rival = rival[-_HISTORY - len(controls) :]
    surprised = scattered and not baseline_scattered
    luck = champion.evidence.get("estimate", {}).get("luck", 0.0)
    last = {it.run.subject: it for it in window if it.run.subject == it.run.experiment}
    losers = [
        (point.time, it.evidence["estimate"])
        for number, point in last.items()
        if (it := state.experiments[number or 0]).evidence.get("against") == champion.number
        and it.status == "discard"
        and "estimate" in it.evidence
        and (scattered or point.run.place == place)
    ]
    return Sample(scale, window, own, rival, controls, scattered, surprised, losers, luck)


def measured(run: trialog.Run) -> bool:
    """Whether the run is one of `State.measurements`."""
    return run.purpose == "verify" and run.value is not None and run.veto is None


def _scattered(runs: list[trialog.Run]) -> bool:
    return len({run.place for run in runs}) > 1
