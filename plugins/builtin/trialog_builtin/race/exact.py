"""The rule for a metric whose repeats agree."""

import trialog

from .match import SCATTERED_RUNS, Match
from .verdicts import Comparison, ahead_of_former, discard, gain, simplification

_FEW_REPEATS = 3  # with fewer, the agreement may be luck
_DEAR, _CHEAP = 3.0, 0.2  # turns for a run


def decide(match: Match) -> trialog.Verdict | trialog.Probe:
    sample, noise, state = match.sample, match.noise, match.state
    ours, theirs = sample.candidate[-1], sample.champion[-1]
    if match.may_run and (noise.unsure or theirs.time < noise.shift or match.champion_outdated):
        return match.control
    assert ours.run.value is not None and theirs.run.value is not None
    lead = (ours.run.value - theirs.run.value) * state.config.sign
    comparison = Comparison(sample, ours.run.value, theirs.run.value, lead, stderr=match.stderr)
    won = lead > 0 and lead >= match.bar * (1 - 1e-9)  # 0.3 - 0.2 is a gain of 0.1
    if match.may_run and ours.time < noise.shift and len(sample.candidate) < 2:
        return trialog.Probe()
    if not (won or (match.simpler and lead >= 0)):
        return discard(state, comparison)
    if match.overtaken:
        return ahead_of_former(comparison)
    if match.may_run and (probe := _check(match)):
        return probe
    return gain(state, comparison) if won else simplification(comparison)


def _check(match: Match) -> trialog.Probe | None:
    """A further run of a would-be keep or of the champion. Dear ones are left to the proof."""
    sample = match.sample
    if sample.surprised and match.spent < SCATTERED_RUNS:
        return match.in_turn
    affordable = match.strict or match.cost <= _DEAR or match.noise.repeats < _FEW_REPEATS
    if len(sample.candidate) < 2 and affordable:
        return trialog.Probe()
    if not sample.controls and (match.strict or match.cost <= _CHEAP):
        return match.control
    return None
