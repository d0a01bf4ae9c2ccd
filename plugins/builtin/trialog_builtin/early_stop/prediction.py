"""How well places on a curve have predicted the final metric."""

from collections import defaultdict
from itertools import combinations
from math import sqrt
from statistics import StatisticsError, correlation, median

FEWEST = 5  # finished experiments
BETTER_PART = 0.6  # of the finished runs, whose comebacks count
_CHANCE, _WEAKEST = 1.7, 0.5  # a rank correlation must exceed both: in standard errors, and as such


def needed(count: int) -> float:
    """The agreement that counts as a prediction, among so many runs."""
    return max(_WEAKEST, _CHANCE / sqrt(count - 1))


def agreement(levels: list[float], scores: list[float]) -> float:
    """Spearman's rank correlation, or zero if either side never varies."""
    try:
        return correlation(_ranks(levels), _ranks(scores))
    except StatisticsError:
        return 0.0


def slope(levels: list[float], scores: list[float]) -> float | None:
    """The level that goes with one unit of score. None if the levels have predicted nothing."""
    if len(levels) < FEWEST or agreement(levels, scores) < needed(len(levels)):
        return None
    pairs = combinations(zip(levels, scores, strict=True), 2)
    return max(0.0, median([(u - v) / (a - b) for (u, a), (v, b) in pairs if a != b]))


def _ranks(values: list[float]) -> list[float]:
    places = defaultdict(list)
    for place, value in enumerate(sorted(values)):
        places[value].append(place)
    return [(places[it][0] + places[it][-1]) / 2 for it in values]
