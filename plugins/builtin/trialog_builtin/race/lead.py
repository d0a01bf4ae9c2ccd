"""How far a candidate is ahead of the champion on a noisy metric, and how sure that is.

A Kalman filter follows two numbers through the runs of both: what the champion would score on
the machine as it is now, which wanders, and the candidate's lead, which does not. Old runs of
the champion thus count for as much as the machine's steadiness allows.
"""

from dataclasses import dataclass
from math import sqrt
from statistics import fmean, median, stdev

from ..evidence.repeats import trimmed
from .noise import Noise
from .sample import Point, Sample

_SURPRISE = 2.8  # deviations from the filter's forecast
_OUTLIER = 3.5  # deviations from the median of the candidate's runs
_HINT_WEIGHT = 0.35  # below one, since the study's effects are only roughly known
_PAIRS = 4
_UNKNOWN = 1e8  # a variance that stands for no knowledge


@dataclass(frozen=True)
class Lead:
    """The candidate's estimated gain. `size` and `error` are in deviations of one run."""

    size: float
    error: float
    own_error: float  # the part of it that comes from the candidate's runs
    degrees: int  # of freedom, for the error
    level: float  # the champion's score
    runs: list[Point]  # the candidate's, less a lone outlier
    controls: list[Point]  # less those that a hiccup of the machine spoiled
    unsettled: bool  # the champion's latest run was a surprise: a hiccup, or a changed machine


def estimate(sample: Sample, noise: Noise, hints: bool) -> Lead:
    """With `hints`, the champion's earlier rivals have a say in its level: see `hint`."""
    runs, spread = _without_outlier(sample.candidate, noise.deviation)
    origin, rival = sample.champion[-1], sample.champion[0].run.subject
    level = lead = covariance = 0.0
    level_variance = lead_variance = _UNKNOWN
    points = sorted([*sample.champion, *runs], key=lambda point: point.time)
    time, doubted, unsettled, spoiled = points[0].time, False, False, set()
    waiting = sorted((it for it in sample.losers if hints), key=lambda it: -it[0])
    for point in points:
        while waiting and waiting[-1][0] < point.time:
            when, loser = waiting.pop()
            if when > time and level_variance < _UNKNOWN / 2:
                level_variance += noise.wander * (when - time)
                score = loser["hint"] - origin.score - noise.trend * (when - origin.time)
                miss, total = score / noise.deviation - level, level_variance + loser["doubt"]
                time, level = when, level + level_variance / total * miss
                lead += covariance / total * miss
                lead_variance -= covariance / total * covariance
                level_variance, covariance = (
                    it * loser["doubt"] / total for it in (level_variance, covariance)
                )
        level_variance += noise.wander * (point.time - time)
        time, ours = point.time, point.run.subject != rival
        score = point.score - origin.score - noise.trend * (time - origin.time)
        score -= sample.luck if point.run.experiment == rival else 0.0
        miss, variance = score / noise.deviation - level - ours * lead, 1.0
        if ours:
            variance = spread * spread
        elif (excess := (miss / _SURPRISE) * (miss / _SURPRISE) - level_variance - 1) <= 0:
            doubted = unsettled = False
        elif miss < 0 and not doubted:
            # One bad run of the champion is a hiccup, which must not hand the candidate a win.
            variance, doubted, unsettled = miss * miss, True, True
            spoiled.add(time)
        else:  # a good run, or a second bad one: the machine has changed
            level_variance, doubted = level_variance + excess * _SURPRISE**2, False
            unsettled = miss > 0
        with_level = level_variance + ours * covariance
        with_lead = covariance + ours * lead_variance
        total = with_level + ours * with_lead + variance
        level += with_level / total * miss
        lead += with_lead / total * miss
        level_variance -= with_level / total * with_level
        covariance -= with_level / total * with_lead
        lead_variance -= with_lead / total * with_lead
    return Lead(
        lead,
        sqrt(max(lead_variance, spread * spread / len(runs))),
        spread / sqrt(len(runs)),
        len(runs) - 1 if spread > 1 else noise.repeats,
        origin.score + level * noise.deviation,
        runs,
        [it for it in sample.controls if it.time not in spoiled],
        unsettled,
    )


def by_pairs(sample: Sample, noise: Noise) -> Lead | None:
    """The lead of a duration, from enough runs made in turn. It needs no model of the machine."""
    pairs = list(zip(sample.candidate, sample.controls, strict=False))
    if not sample.scale.logarithmic or len(pairs) < _PAIRS:
        return None
    size, error, _ = trimmed([(a.score - b.score) / noise.deviation for a, b in pairs])
    error = max(error, sqrt(2 / len(pairs)))
    level = median(it.score for it in sample.controls)
    usual = sorted(sample.candidate, key=lambda it: abs(it.score - level - size * noise.deviation))
    runs = sorted(usual[: len(usual) // 2 + 1], key=lambda it: it.time)
    return Lead(size, error, error / sqrt(2), noise.repeats, level, runs, sample.controls, False)


def hint(lead: Lead, effect: float, deviation: float) -> tuple[float, float]:
    """What a loser says of the champion's level: an offset from `lead.level`, and its variance.

    If proposals keep losing by more than is usual, the champion's own runs were lucky. `effect`
    and `deviation` describe the belief about the loser's effect.
    """
    variance, known = lead.error**2, max(lead.error**2 - lead.own_error**2, 0.0)
    pull = _HINT_WEIGHT * (lead.size - effect) / variance
    weight = _HINT_WEIGHT * max(1 - deviation**2 / variance, 0.05) / variance
    precision = weight / (1 - known * weight)
    pull = min(max(pull, -2 / lead.error), 2 / lead.error)
    return pull * (1 + known * precision) / precision, 1 / precision


def confirmation(lead: Lead, noise: Noise) -> float | None:
    """The lead in the runs made after the one that picked the candidate, in standard errors.

    It needs no model of the machine, and no seed that had a part in the choice.
    """
    ours, theirs = ([it.score for it in side] for side in (lead.runs[1:], lead.controls))
    if not (ours and theirs):
        return None
    error = noise.deviation * sqrt(1 / len(ours) + 1 / len(theirs))
    return (fmean(ours) - fmean(theirs)) / error


def _without_outlier(runs: list[Point], deviation: float) -> tuple[list[Point], float]:
    """The runs to go by, and their deviation as a multiple of the usual one."""
    scores = [it.score for it in runs]
    middle = median(scores)
    reach = _OUTLIER * deviation * (0.65 if len(runs) == 2 else 1)  # two straddle their median
    usual = [it for it in runs if abs(it.score - middle) <= reach]
    if len(usual) >= max(len(runs) - 1, 1):
        return usual, 1.0
    return runs, max(1.0, stdev(scores) / deviation)
