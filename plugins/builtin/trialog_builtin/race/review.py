"""Goes back to provisional steps on a noisy metric, to run them again or to withdraw them."""

from itertools import count, islice, pairwise
from math import log, sqrt
from statistics import fmean, median

import trialog

from ..evidence.costs import Costs
from .economy import Economy, economy, estimate_of, least_gain
from .effects import Belief

_LATEST, _AT_THE_END = 5, 40  # steps that are looked at
_MOST_PAIRS = 100
_PAIR = sqrt(2)  # the deviation of a pair's difference
_FAR = 3.0  # standard errors
_CARRY = 2.0  # runs that it takes to carry one step over
_FREE = 0.01  # turns for a run: at this cost every step gets one fresh pair


def review(
    state: trialog.State, ending: bool, costs: Costs, spare: float
) -> trialog.Probe | trialog.Withdraw | None:
    """The next thing worth doing about the latest steps."""
    line = state.unproved()[-1 - (_AT_THE_END if ending else _LATEST) :]
    steps = [(old, new) for old, new in pairwise(line) if _reviewable(new)]
    if not steps:
        return None
    recent = (estimate_of(state.experiments[n]) for n in reversed(state.decided))
    deviation, cost = next(filter(None, recent))["deviation"], costs.run_now(state)
    prices = economy(state, deviation, costs.run(state), cost)
    later = {it.number: index for index, it in enumerate(reversed(line))}
    bad: dict[int, str] = {}
    for old, new in steps:
        pairs, probe = _pairs(state, old, new)
        belief = _updated(prices, new, pairs)
        carried = 0 if bad else _CARRY * later[new.number]
        threshold = least_gain(belief) / 2 - carried * prices.price
        unchecked = len(pairs) < (3 if _contradicted(prices, new, pairs) else cost <= _FREE)
        allowed = probe and spare >= 2 + carried and len(pairs) < _MOST_PAIRS
        if (
            probe
            and allowed
            and (unchecked or _begun(probe, old, new) or _worth_pairs(prices, belief, threshold))
        ):
            return probe
        if belief.mean < threshold and spare >= 2 * carried:
            harm = "does harm" if belief.mean < -belief.deviation else "gains nothing"
            bad[new.number] = f"On the evidence since it was built upon, it likely {harm}."
    return trialog.Withdraw(bad) if bad else None


def reviewed(state: trialog.State, prices: Economy, step: trialog.Experiment) -> Belief:
    """What is believed of a decided experiment, with the pairs of runs made since."""
    earlier = (it for it in state.ancestors(step.number) if it.kept or it.status == "withdrawn")
    before = next(earlier, state.experiments[0])
    return _updated(prices, step, _pairs(state, before, step)[0])


def _reviewable(step: trialog.Experiment) -> bool:
    return bool(estimate_of(step)) and "simplification" not in step.flags


def _pairs(
    state: trialog.State, old: trialog.Experiment, new: trialog.Experiment
) -> tuple[list[float], trialog.Probe | None]:
    """The step's gain in each pair of runs that a review made, and the next run of that series."""
    before, after = (
        {run.seed: run.value or 0.0 for run in it.measurements if run.experiment is None}
        for it in (old, new)
    )
    gains: list[float] = []
    for index in count():
        seed = state.seed("review", new.number, index)
        if seed not in before or seed not in after:
            break
        ratio = state.timed and min(before[seed], after[seed]) > 0
        gain = log(after[seed] / before[seed]) if ratio else after[seed] - before[seed]
        gains.append(gain * state.config.sign)
    order = [(old, before), (new, after)][:: -1 if len(gains) % 2 else 1]  # a trend favours none
    side = next(it for it, values in order if seed not in values)
    latest = islice(reversed(state.runs.values()), 8)
    failing = sum(run.seed == seed and run.subject == side.number for run in latest) >= 2
    return gains, None if failing else trialog.Probe(subject=side.number, seed=seed)


def _begun(probe: trialog.Probe, old: trialog.Experiment, new: trialog.Experiment) -> bool:
    return any(run.seed == probe.seed for it in (old, new) for run in it.measurements[-1:])


def _contradicted(prices: Economy, step: trialog.Experiment, pairs: list[float]) -> bool:
    """Whether the pairs fall far short of the runs that picked the step."""
    if not pairs:
        return False
    known = estimate_of(step)
    error = sqrt(known["error"] ** 2 + _PAIR**2 / len(pairs))
    return bool((known["mean"] - median(pairs)) / prices.deviation > _FAR * error)


def _updated(prices: Economy, step: trialog.Experiment, pairs: list[float]) -> Belief:
    contradicted = _contradicted(prices, step, pairs)
    if not pairs or (contradicted and len(pairs) < 3):  # a spike, or the start of the truth
        return prices.belief(step)
    middle, reach = median(pairs), _FAR * _PAIR * prices.deviation
    gain = fmean(min(max(it, middle - reach), middle + reach) for it in pairs) / prices.deviation
    first = prices.proposal if contradicted else prices.belief(step)
    return first.given(gain, _PAIR / sqrt(len(pairs)))


def _worth_pairs(prices: Economy, belief: Belief, threshold: float) -> bool:
    if abs(belief.mean - threshold) > _FAR * belief.deviation:
        return False
    return prices.pays(belief, threshold, {2 * n: _PAIR / sqrt(n) for n in (1, 2, 4, 8, 16, 32)})
