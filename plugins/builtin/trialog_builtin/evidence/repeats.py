"""What repeated runs of one commit show: a slow first run, and the size of the noise."""

from functools import lru_cache
from itertools import pairwise
from math import hypot, sqrt
from statistics import mean, median, stdev

import trialog

WINDOW = 128  # measurements looked at, so that a decision costs the same in any study
_COMMITS, _RUNS = 24, 5  # the latest decided ones, and the first runs of each
_SURE = 3  # repeated commits, from which on the median says whether first runs are slow


@lru_cache(maxsize=1024)
def quantile(probability: float, degrees: int) -> float:
    """A quantile of Student's t distribution."""
    from scipy.special import stdtrit  # slow to import, and only a noisy metric needs it

    return float(stdtrit(degrees, probability))


def trimmed(values: list[float]) -> tuple[float, float, int]:
    """The mean without the quarter at each end, its standard error, and its degrees of freedom.

    Other work on a machine spoils some timings by far, and leaves the rest precise.
    """
    cut = len(values) // 4
    middle = sorted(values)[cut : len(values) - cut]
    clipped = [middle[0]] * cut + middle + [middle[-1]] * cut
    error = stdev(clipped) * sqrt((len(values) - 1) / (len(middle) * (len(middle) - 1)))
    return mean(middle), error, len(middle) - 1


def repeated(state: trialog.State) -> list[trialog.Experiment]:
    """The baseline and the latest decided experiments, if they were measured more than once."""
    numbers = dict.fromkeys([0, *state.decided[-_COMMITS:]])
    return [it for n in numbers if len((it := state.experiments[n]).measurements) > 1]


def first_runs_are_cold(state: trialog.State) -> bool:
    """Whether each commit's first run is worse than its later ones, as with a JIT or a cache."""
    firsts, laters, sign = [], [], state.config.sign
    for it in repeated(state):
        values = [(run.value or 0.0) / 4 for run in it.measurements[:_RUNS]]  # so none overflows
        firsts.append((values[1] - values[0]) * sign)
        laters += [abs(new - old) for old, new in pairwise(values[1:])]
    if not laters:
        return False
    usual = 1.25 * sum(it / len(laters) for it in laters)  # the deviation of such a difference
    if len(firsts) < _SURE:
        return min(firsts) > 1.5 * usual
    most = sum(it > 0 for it in firsts) >= 0.75 * len(firsts)
    return most and median(firsts) > usual * max(1.0, 2.5 / sqrt(len(firsts)))


def is_first(state: trialog.State, run: trialog.Run) -> bool:
    """Whether it is its commit's first measurement."""
    return state.experiments[run.subject or 0].measurements[0] is run


def noisy(state: trialog.State) -> bool:
    """Whether repeats of the baseline or of a keep have ever differed."""
    return any(len({run.value for run in it.measurements}) > 1 for it in state.lineage())


def spread(state: trialog.State) -> tuple[float, int]:
    """The deviation of one run, spikes included, and the number of repeats that show it."""
    steps = _steps(state)
    return (hypot(*steps) / sqrt(2 * len(steps)) if steps else 0.0), len(steps)


def usual_spread(state: trialog.State) -> float:
    """The deviation that the proof will meet. For a duration, it sets spikes aside."""
    whole, sizes = spread(state)[0], [abs(it) for it in _steps(state) if it]
    return min(whole, 1.3 * median(sizes)) if state.timed and sizes else whole


def _steps(state: trialog.State) -> list[float]:
    """The differences between successive runs of each commit."""
    cold, latest, steps = first_runs_are_cold(state), dict[object, float](), []
    early = state.experiments[0].measurements[:_RUNS]
    for run in {it.key: it for it in (*early, *state.measurements[-WINDOW:])}.values():
        if run.value is not None and not (cold and is_first(state, run)):
            if run.subject in latest:
                steps.append(run.value - latest[run.subject])
            latest[run.subject] = run.value
    return steps
