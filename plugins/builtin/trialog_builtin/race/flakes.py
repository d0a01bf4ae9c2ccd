"""Whether a failed run, or a very bad one, deserves a second try.

A run that was spoiled says nothing, so trying again is like getting a new proposal for the
price of a run. That pays if it is spoiled more often than the run's share of a proposal's cost.
"""

import trialog
from trialog.kit import run_seconds

from .sample import measured

_RECENT = 100  # decided experiments


def retry(state: trialog.State, candidate: trialog.Experiment, run_cost: float) -> bool:
    """Whether the candidate's failed verify run is tried again."""
    own = _own_runs(candidate)
    good = sum(map(measured, own))
    tries = flakes = 0
    for it in (state.experiments[number] for number in state.decided[-_RECENT:]):
        results = [measured(run) for run in _own_runs(it)]
        if len(results) > 1 and not all(results):
            tries, flakes = tries + 1, flakes + (any(results) and it.status != "crash")
    # Where other commits fail now and then too, a failure says less against this one.
    allowed = 1 + (good if flakes or not candidate.number else good // 3)
    if len(own) - good > allowed:
        return False
    if good or not candidate.number:
        return True
    share = min(1.0, (own[-1].seconds or 0.0) / (run_seconds(state) or 1.0))  # a crash is quick
    return _pays((1 + flakes) / (1.3 + tries), run_cost * share)


def second_look(state: trialog.State, run_cost: float) -> bool:
    """Whether a candidate that lost by far in its one run gets another: it may have met a spike."""
    recent = (state.experiments[number].evidence for number in state.decided[-_RECENT:])
    looks = [it["spike"] for it in recent if "spike" in it]
    spikes, seen = (2.0, 2.3) if state.timed else (0.5, 0.9)  # other work spoils a duration
    return _pays((spikes + sum(looks)) / (seen + len(looks)), run_cost)


def _pays(chance: float, run_cost: float) -> bool:
    return chance > run_cost / (1 + run_cost)


def _own_runs(it: trialog.Experiment) -> list[trialog.Run]:
    return [run for run in it.results("verify") if run.subject == it.number]
