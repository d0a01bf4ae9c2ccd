"""Estimates the metric's noise and the machine's drift from repeated runs of each commit."""

from dataclasses import dataclass
from math import exp, log, sqrt
from statistics import median

from .sample import Point, Sample

# How much variance the machine's level may gain with each run, as a share of the variance of
# one run, and how likely each rate is before any repeat is seen.
_WANDER = {0.0005: 0.82, 0.02: 0.09, 0.12: 0.06, 0.4: 0.03}
_WANDER_OF_DURATIONS = {0.005: 0.25, 0.12: 0.3, 0.4: 0.3, 1.5: 0.15}  # other work comes and goes
_OUTLIER = 3.5  # times the median difference, which for normal noise is 2.4 deviations
_USUAL_SHARE = 0.92  # of the variance of normal noise that is left without the outliers
_FAR = 40  # runs apart: here a difference may have twice the variance, and be no outlier
_FINEST = 1e-6  # of the scores' range: any less noise would drown in rounding errors
_TREND = 0.04  # deviations a run: the size of trend that would be no surprise


@dataclass(frozen=True)
class Noise:
    """The noise of scores. A `deviation` of zero means that the metric is deterministic."""

    repeats: int
    deviation: float = 0.0  # of one run
    wander: float = 0.0  # see _WANDER
    trend: float = 0.0  # how much better each run looks than the one before
    ties: bool = False  # some repeats agree exactly, as those of a rounded metric do
    shift: int = 0  # when a deterministic metric moved to another level, with the machine
    unsure: bool = False  # no repeat since then has shown that it is still deterministic


def learn(sample: Sample) -> Noise:
    """Pool the differences between successive runs of each commit in the window."""
    latest: dict[object, Point] = {}
    steps: list[tuple[int, float, bool]] = []
    varied, picked = set(), set()
    spans: dict[bool, list[tuple[int, int]]] = {True: [], False: []}  # by whether the two agree
    for point in sample.window:
        run = point.run
        key = run.subject if sample.scattered else (run.subject, run.host, run.device)
        if before := latest.get(key):
            # A candidate is run again because its first run looked good, so it tends to fall back.
            fair = key in picked or not run.subject
            steps.append((point.time - before.time, point.score - before.score, fair))
            picked.add(key)
            spans[point.score == before.score].append((before.time, point.time))
            if point.score != before.score:
                varied.add(run.subject)
        latest[key] = point
    # One discarded change that brought in randomness does not make the metric noisy.
    racing = {it.run.subject for it in (*sample.candidate, *sample.champion)}
    if len(varied) < 2 and not varied & racing:
        return Noise(len(steps))
    one_way = len({step > 0 for _, step, _ in steps if step}) == 1
    if one_way and (shift := _shift(spans[True], spans[False], sample)):
        return Noise(len(steps), shift=shift, unsure=all(start < shift for start, _ in spans[True]))

    sizes = [abs(step) for _, step, _ in steps if step]
    unit = median(sizes)  # everything below is in this unit, so that no square overflows
    usual = [
        (gap, step / unit, fair)
        for gap, step, fair in steps
        if abs(step) <= unit * _OUTLIER * sqrt(1 + gap / _FAR)
    ]
    wander = _wander(usual, _WANDER_OF_DURATIONS if sample.scale.logarithmic else _WANDER)
    variance = sum(step * step / (2 + wander * gap) for gap, step, _ in usual) / len(usual)
    weights = [(gap / (2 + wander * gap), gap, step) for gap, step, fair in usual if fair]
    trend = sum(weight * step for weight, _, step in weights) / (
        sum(weight * gap for weight, gap, _ in weights) + _TREND**-2
    )
    scores = [it.score for it in (*sample.candidate, *sample.champion)]
    scores += [scores[0] + sample.luck, *(it["hint"] for _, it in sample.losers)]
    deviation = max(unit * sqrt(variance / _USUAL_SHARE), _FINEST * (max(scores) - min(scores)))
    return Noise(len(steps), deviation, wander, unit * trend, len(sizes) < len(steps))


def _shift(agree: list[tuple[int, int]], differ: list[tuple[int, int]], sample: Sample) -> int:
    """The time of the one change in the machine that explains every repeat that differs, or 0."""
    last_before, first_after = max(it[0] for it in differ), min(it[1] for it in differ)
    steady_before = any(end <= last_before for _, end in agree)
    denied = any(start <= last_before and end >= first_after for start, end in agree)
    erratic = len({it.score for it in sample.candidate}) > 1 and len(differ) == 1
    explains = last_before < first_after and steady_before and not (denied or erratic)
    return first_after if explains else 0


def _wander(steps: list[tuple[int, float, bool]], priors: dict[float, float]) -> float:
    """The posterior mean. Under drift, runs far apart differ more than neighbours do."""
    fits = {}
    for rate, prior in priors.items():
        spread = sum(step * step / (2 + rate * gap) for gap, step, _ in steps)
        widths = sum(log(2 + rate * gap) for gap, _, _ in steps)
        fits[rate] = log(prior) - (widths + len(steps) * log(spread)) / 2
    best = max(fits.values())
    weights = {rate: exp(fit - best) for rate, fit in fits.items()}
    return sum(rate * weight for rate, weight in weights.items()) / sum(weights.values())
