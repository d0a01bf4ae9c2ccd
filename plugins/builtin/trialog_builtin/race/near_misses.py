"""Picks discarded changes whose small leads are worth trying together."""

from math import sqrt

import trialog

_RECENT, _MOST = 40, 4
_LEAD, _TOTAL = 0.04, 0.3  # deviations of one run: the least for one of them, and for all


def combine(state: trialog.State, stderr: float, run_cost: float) -> trialog.Combine | None:
    """The near misses to try next, if together they are expected to count as a gain."""
    recent = (state.experiments[number] for number in state.decided[-_RECENT:])
    near = sorted(filter(_near, recent), key=lambda it: -it.evidence["gain"])[:_MOST]
    if len(near) < 2:
        return None
    latest = max(near, key=lambda it: it.number).evidence
    # Leads within the evaluator's own error may be luck on its sample, which adds up too.
    error = max(stderr, latest.get("stderr", 0.0)) * (1 + sqrt(len(near)))
    worthwhile = _TOTAL * (1 + min(run_cost, 1.0)) * latest["noise"]
    if sum(it.evidence["gain"] for it in near) < max(state.config.min_gain, error, worthwhile):
        return None
    return trialog.Combine(tuple(sorted(it.number for it in near)))


def _near(it: trialog.Experiment) -> bool:
    untried = it.origin.merge and it.origin.purpose != "merge" and not it.flags
    if it.status != "discard" or not untried or "noise" not in it.evidence:
        return False
    return bool(it.evidence["gain"] > _LEAD * it.evidence["noise"])
