"""Compares one commit with another on fresh runs, and makes more while that may settle it."""

from dataclasses import dataclass
from math import sqrt

import trialog

from ..evidence.plan import FEWEST_PAIRS, Plan, room
from ..evidence.repeats import spread, usual_spread
from . import rounds
from .interval import Comparison, compare

PROBE = trialog.Probe("confirm")
_HOPE = 0.45  # half-widths of the interval by which the true gain may exceed the measured one


@dataclass(frozen=True)
class Outcome:
    """How a candidate for the study's result fared.

    Attributes:
        total: Against the baseline. None if a side kept failing, which `error` then says.
        step: Against the earlier result, which may be the baseline.
    """

    tip: int
    series: dict[str, rounds.Series]
    total: Comparison | None = None
    step: Comparison | None = None
    passed: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Claim:
    """That `tip` gains more than `floor` on `anchor`. The search put its gain at `gain`."""

    anchor: int
    tip: int
    gain: float
    floor: float | None = None  # None: any gain. Else the loss that is allowed, as a negative gain


def put_to_test(
    bench: trialog.Bench, plan: Plan, label: str, claim: Claim, risk: float
) -> Outcome | None:
    """Test a claim, with at most `risk` of passing a false one. None if the budgets forbid it.

    The pairs double from look to look. Each look takes half of the risk that is left, and its
    interval is that much wider, so the interval holds wherever the test ends.
    """
    state, floor = bench.state, claim.floor or 0.0
    sides = {"baseline": 0, "earlier result": claim.anchor, "champion": claim.tip}
    if not claim.anchor:
        del sides["earlier result"]
    known = usual_spread(state), spread(state)[1]
    expected = plan.pairs_expected(state, claim.gain - floor)
    most = int(min(plan.most_pairs(state), room(bench) / len(sides)))
    if most < 2:
        return None
    pairs = (
        most
        if plan.settings.pairs
        else min(max(FEWEST_PAIRS, min(expected, 12 if state.timed else 6)), most)
    )
    while True:
        series = rounds.measure(bench, label, PROBE, sides, pairs)
        if error := rounds.error(series):
            return Outcome(claim.tip, series, error=error)
        old = series["earlier result" if claim.anchor else "baseline"]
        values, sign = rounds.paired(old, series["champion"]), state.config.sign
        exact = len(series["champion"].runs) < pairs
        last = exact or pairs >= most or room(bench) < len(sides)
        counts = last or pairs >= expected  # an earlier look can only give up
        level = 1 - 2 * (risk if last else risk / 2)
        if len(values[0]) < 2:
            return Outcome(claim.tip, series, error="Too many runs failed.")
        step = compare(*values, sign, level, known, state.timed)
        passed = counts and (step.low > 0 if claim.floor is None else step.low >= floor)
        reach = step.high - step.gain
        futile = step.gain - floor + _HOPE * reach < reach * sqrt(pairs / most)
        if passed or last or futile:
            total = rounds.paired(series["baseline"], series["champion"])
            return Outcome(
                claim.tip, series, compare(*total, sign, level, known, state.timed), step, passed
            )
        risk /= 2 if counts else 1
        pairs = int(min(most, 2 * pairs, pairs + room(bench) / len(sides)))
