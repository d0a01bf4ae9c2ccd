"""Estimates the metric's noise and the machine's drift from repeated runs of each commit."""

from dataclasses import dataclass
from math import exp, log, sqrt
from statistics import median

from .sample import Point, Sample

# How much variance the machine's level may gain with each run, as a share of the variance of
# one run, and how likely each rate is before any repeat is seen.
_WANDER = {0.01: 0.5, 0.1: 0.35, 0.4: 0.15}
_OUTLIER = 3.5  # times the median difference, which for normal noise is 2.4 deviations
_USUAL_SHARE = 0.92  # of the variance of normal noise that is left without the outliers
_FAR = 40  # runs apart: here a difference may have twice the variance, and be no outlier
_FINEST = 1e-6  # of the scores' range: any less noise would drown in rounding errors
_TREND = 0.1  # deviations a run: the size of trend that would be no surprise


@dataclass(frozen=True)
class Noise:
    """The noise of scores. A `deviation` of zero means that the metric is deterministic."""

    repeats: int
    deviation: float = 0.0  # of one run
    wander: float = 0.0  # see _WANDER
    trend: float = 0.0  # how much better each run looks than the one before
    ties: bool = False  # some repeats agree exactly, as those of a rounded metric do


def learn(sample: Sample) -> Noise:
    """Pool the differences between successive runs of each commit in the window."""
    latest: dict[object, Point] = {}
    steps: list[tuple[int, float, bool]] = []
    varied, picked = set(), set()
    for point in sample.window:
        run = point.run
        key = run.subject if sample.scattered else (run.subject, run.host, run.device)
        if before := latest.get(key):
            # A candidate is run again because its first run looked good, so it tends to fall back.
            fair = key in picked or not run.subject
            steps.append((point.time - before.time, point.score - before.score, fair))
            picked.add(key)
            if point.score != before.score:
                varied.add(run.subject)
        latest[key] = point
    # One discarded change that brought in randomness does not make the metric noisy.
    racing = {it.run.subject for it in (*sample.candidate, *sample.champion)}
    if len(varied) < 2 and not varied & racing:
        return Noise(len(steps))

    sizes = [abs(step) for _, step, _ in steps if step]
    unit = median(sizes)  # everything below is in this unit, so that no square overflows
    usual = [
        (gap, step / unit, fair)
        for gap, step, fair in steps
        if abs(step) <= unit * _OUTLIER * sqrt(1 + gap / _FAR)
    ]
    wander = _wander(usual)
    variance = sum(step * step / (2 + wander * gap) for gap, step, _ in usual) / len(usual)
    weights = [(gap / (2 + wander * gap), gap, step) for gap, step, fair in usual if fair]
    trend = sum(weight * step for weight, _, step in weights) / (
        sum(weight * gap for weight, gap, _ in weights) + _TREND**-2
    )
    scores = [it.score for it in (*sample.candidate, *sample.champion)]
    deviation = max(unit * sqrt(variance / _USUAL_SHARE), _FINEST * (max(scores) - min(scores)))
    return Noise(len(steps), deviation, wander, unit * trend, len(sizes) < len(steps))


def _wander(steps: list[tuple[int, float, bool]]) -> float:
    """The posterior mean. Under drift, runs far apart differ more than neighbours do."""
    fits = {}
    for rate, prior in _WANDER.items():
        spread = sum(step * step / (2 + rate * gap) for gap, step, _ in steps)
        widths = sum(log(2 + rate * gap) for gap, _, _ in steps)
        fits[rate] = log(prior) - (widths + len(steps) * log(spread)) / 2
    best = max(fits.values())
    weights = {rate: exp(fit - best) for rate, fit in fits.items()}
    return sum(rate * weight for rate, weight in weights.items()) / sum(weights.values())
