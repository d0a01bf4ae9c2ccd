"""Weighs what more runs would reveal against the proposals that their cost would buy."""

from dataclasses import dataclass
from math import exp, hypot, inf, log
from typing import Any

import trialog

from .effects import Belief, fit

_CLUTTER, _STEP = 0.15, 0.01  # what a step costs the user if it does nothing, and in any case
_PROPOSALS = 200  # the latest, from which effects are learnt
_FOUND = 0.3  # of a proposal's upside. It is low, since a run also serves later decisions
_SLACK, _LEAST_SHARE = 3.0, 0.15  # turns that one run of every proposal costs; of the price
_AHEAD = (1, 2, 4, 8, 16, 32, 64, 128)  # numbers of further runs that are weighed


@dataclass(frozen=True)
class Economy:
    """The study's view of a new proposal, and the `price` of a run as the gain that it forgoes."""

    deviation: float  # of one run's score: the unit of all the rest
    proposal: Belief
    price: float

    def worth_more_runs(self, belief: Belief, threshold: float, own: float, rival: float) -> bool:
        """Whether some number of runs is worth its price, given so many of each side so far."""
        now, errors = 1 / own + 1 / rival, []
        for runs in _AHEAD:
            total = own + rival + runs
            ours = max(own, min(total / 2, total - rival))
            errors.append((1 / (1 / ours + 1 / (total - ours)) - 1 / now) ** -0.5)
        return self.pays(belief, threshold, dict(zip(_AHEAD, errors, strict=True)))

    def pays(self, belief: Belief, threshold: float, errors: dict[int, float]) -> bool:
        """Whether one of these measurements, each with its number of runs, is worth its price."""
        # No measurement is worth more than one that would reveal the effect itself.
        gap = abs(belief.mean - threshold)
        most = (hypot(belief.deviation, gap) - gap) / 2
        options = {runs: error for runs, error in errors.items() if runs * self.price < most}
        worth = belief.worth(list(options.values()), threshold) if options else []
        return any(gain > runs * self.price for runs, gain in zip(options, worth, strict=True))

    def belief(self, it: trialog.Experiment) -> Belief:
        """What a decided experiment's own runs say of it."""
        known = estimate_of(it)
        if not known:
            return self.proposal
        if it.origin.purpose == "merge":  # its sources had a say too
            return self.proposal.around(*(known[key] / self.deviation for key in ("mean", "sd")))
        return self.proposal.given(known["lead"] / self.deviation, known["error"])


def least_gain(belief: Belief) -> float:
    """The least expected gain for which a change is built upon."""
    return _STEP + _CLUTTER * belief.idle


def estimate_of(it: trialog.Experiment) -> dict[str, Any]:
    """What the race recorded about an experiment on a noisy metric. Empty if nothing."""
    known: dict[str, Any] = it.evidence.get("estimate", {})
    return known


def economy(state: trialog.State, deviation: float, run_cost: float, cost_now: float) -> Economy:
    """The economy of a study in which a run costs `run_cost` turns, and the next `cost_now`."""
    unit = exp(round(log(deviation) * 10) / 10)  # rounded, so that a fit is used again
    recent = (state.experiments[number] for number in state.decided[-_PROPOSALS:])
    known = [it.evidence.get("estimate") for it in recent if it.origin.purpose != "merge"]
    proposal = fit(tuple((it["lead"] / unit, it["error"]) for it in known if it))
    price = _FOUND * proposal.upside * cost_now / (1 + run_cost)
    # With few turns and quick runs, the time saved is short and buys no further proposal.
    slack = run_cost * (state.config.iterations or inf) / _SLACK
    return Economy(deviation, proposal, price * min(1.0, max(_LEAST_SHARE, slack)))
