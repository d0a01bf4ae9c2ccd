"""The rules for a noisy metric: the bold one, and the strict one for when no proof follows."""

from dataclasses import replace
from math import hypot, sqrt
from statistics import mean

import trialog

from ..evidence.plan import ALLOWANCE
from ..evidence.repeats import quantile, repeated
from . import flakes
from .economy import economy, estimate_of, least_gain
from .effects import Belief
from .lead import by_pairs, confirmation, estimate, hint
from .match import SCATTERED_RUNS, Match
from .review import reviewed
from .verdicts import LEVEL, Comparison, ahead_of_former, discard, gain, simplification

_FAR = 3.0  # standard errors: a loss that may be a spike, or two runs that disagree
_FEW_REPEATS = 5  # with fewer, the noise is too little known to settle a close call
_FREE, _MOST_FREE = 0.04, 16  # turns that count for nothing in one decision; at most these runs
_TIMED_SHARE, _TIMED_RUNS = 0.25, 8  # the same for a duration, whatever its first run says
_BEYOND_DOUBT = 12.0  # deviations of one run
_CAUTION = 1.5  # standard errors that a simplification is charged on top of its measured loss
# The strict rule. The longer a champion has stood, the more of the apparent gains are luck.
# Experiments since the champion: by how much the accepted risk is divided.
_PLATEAU = {30: 5, 15: 2, 0: 1}
_CONFIDENCE, _RESOLUTION, _OPTIMISTIC = 0.99, 1.95, 0.84


def decide(match: Match) -> trialog.Verdict | trialog.Probe:
    return _Noisy(match).decide()


class _Noisy:
    def __init__(self, match: Match) -> None:
        self.match, self.sample, self.state = match, match.sample, match.state
        self.deviation = match.noise.deviation
        paired = None if match.strict else by_pairs(match.sample, match.noise)
        self.lead = paired or estimate(match.sample, match.noise, hints=not match.strict)
        self.economy = economy(match.state, self.deviation, match.cost, match.cost)
        self.belief = self._prior().given(self.lead.size, self.lead.error)

    def decide(self) -> trialog.Verdict | trialog.Probe:
        match = self.match
        if not match.noise.ties and self._same_on_one_seed():
            tie = self._comparison().tied()
            return simplification(tie) if match.simpler else discard(self.state, tie)
        answer = self._strictly() if match.strict else self._boldly()
        if isinstance(answer, trialog.Probe):
            return answer
        if answer:
            comparison = self._comparison(kept=True)
            return ahead_of_former(comparison) if match.overtaken else gain(self.state, comparison)
        if match.simpler and (simple := self._as_simplification()):
            return simple
        if match.may_run and (probe := self._doubt()):
            return probe
        return discard(self.state, self._comparison())

    def _prior(self) -> Belief:
        """A merge is expected to gain what its sources did, though changes may not add up."""
        origin, proposal = self.match.candidate.origin, self.economy.proposal
        sources = [self.state.experiments[n] for n in origin.parents[1:]]
        if origin.purpose != "merge" or not all(map(estimate_of, sources)):
            return proposal
        beliefs = [reviewed(self.state, self.economy, it) for it in sources]
        total = sum(it.mean for it in beliefs)
        return proposal.around(total, hypot(0.2, 0.2 * total, *(it.deviation for it in beliefs)))

    def _boldly(self) -> bool | trialog.Probe:
        """Whether to build on it, or a run that is worth more than a new proposal."""
        match, lead, belief = self.match, self.lead, self.belief
        threshold = max(least_gain(belief), match.bar / max(self._in_units(1.0), 1e-300))
        likely = belief.mean > threshold
        if not match.may_run or (likely and match.overtaken):
            return likely
        if likely and self.sample.surprised and match.spent < SCATTERED_RUNS:
            return match.in_turn
        # The model of the machine may be wrong, so runs that cost next to nothing are made anyway.
        if match.spent + 1 < min(_MOST_FREE, _FREE / match.cost) and abs(lead.size) < _BEYOND_DOUBT:
            return match.in_turn
        timed = self.sample.scale.logarithmic
        if timed and match.spent < min(
            _TIMED_RUNS, _TIMED_SHARE / match.cost
        ):  # load lasts a while
            return match.in_turn
        if likely and match.champion_outdated:
            return match.control
        own, rival = lead.own_error**2, max(lead.error**2 - lead.own_error**2, 1e-3)
        if not self.economy.worth_more_runs(belief, min(threshold, 1e9), 1 / own, 1 / rival):
            return likely
        if timed and match.cost < _TIMED_SHARE:
            return match.in_turn
        # The runs of whichever side goes on as the champion serve later decisions too.
        return match.control if rival > own * (1.3 if likely else 0.7) else trialog.Probe()

    def _strictly(self) -> bool | trialog.Probe:
        """Whether its gain is shown, also without the run that picked it; or the next run."""
        match, lead, settings = self.match, self.lead, self.match.settings
        age = max(0, match.candidate.number - match.champion.number)
        risk = 1 - (settings.confidence or _CONFIDENCE)
        risk /= next(divisor for least, divisor in _PLATEAU.items() if age >= least)
        ahead = lead.size > quantile(1 - risk, lead.degrees) * lead.error
        ahead = ahead and self._in_units(lead.size) >= match.bar
        enough = match.spent >= SCATTERED_RUNS * self.sample.surprised
        if ahead and (match.overtaken or enough and (confirmation(lead, match.noise) or 0) > 1):
            return True
        best = lead.size + quantile(_OPTIMISTIC, lead.degrees) * lead.error
        hopeful = best > (settings.resolution or _RESOLUTION) and self._in_units(best) > match.bar
        return match.in_turn if (ahead or hopeful) and match.may_run else False

    def _as_simplification(self) -> trialog.Verdict | trialog.Probe | None:
        """Each is charged the loss that it may hide, against one allowance for the study."""
        match, lead, state = self.match, self.lead, self.state
        used = sum(state.experiments[n].evidence.get("charged", 0.0) for n in state.keeps)
        left = min(ALLOWANCE - used, 2 * ALLOWANCE / 3)
        charge = max(0.0, _CAUTION * lead.error - lead.size)
        limit = 4 if match.cost > 3 else max(12, min(40, 3 / match.cost))
        hopeful = lead.size + lead.error + left > _CAUTION * sqrt(4 / limit)
        settled = charge <= left / 3 and self.sample.controls  # leave some for later ones
        if hopeful and not settled and match.spent < limit and match.spare >= 1:
            return match.in_turn
        if charge <= left and self.sample.controls:
            return simplification(self._comparison(), charge)
        return None

    def _doubt(self) -> trialog.Probe | None:
        """A run that could show a loss to be a spike, the champion's luck or a slower machine."""
        match, lead, own = self.match, self.lead, self.sample.candidate
        if lead.unsettled or match.champion_outdated:
            return match.control
        if len(own) == 1 and lead.size < -_FAR * lead.error:
            # Until a few commits have run twice, every first run may have been cold.
            unknown = match.candidate.number in (4, 8) and len(repeated(self.state)) < 3
            if flakes.second_look(self.state, match.cost) or (unknown and not self.state.keeps):
                return trialog.Probe()
        if len(own) == 2 and self._spike():
            return trialog.Probe()
        near = lead.size + 2 * lead.error > 0 and match.cost < 1
        unknown_noise = match.noise.repeats < _FEW_REPEATS and not self.sample.controls
        return match.control if near and unknown_noise else None

    def _spike(self) -> bool:
        first, second = self.sample.candidate[:2]
        return second.score - first.score > _FAR * sqrt(2) * self.deviation

    def _same_on_one_seed(self) -> bool:
        """Whether the seed alone makes the noise, and the change has no effect."""
        ours = {it.run.seed: it.score for it in self.sample.candidate}
        pairs = [
            (ours[it.run.seed], it.score) for it in self.sample.controls if it.run.seed in ours
        ]
        return len(pairs) > self.match.simpler and all(a == b for a, b in pairs)

    def _in_units(self, size: float) -> float:
        return self.sample.scale.gain(size * self.deviation, self.lead.level)

    def _comparison(self, kept: bool = False) -> Comparison:
        lead, belief, own, unit = self.lead, self.belief, self.sample.candidate, self.deviation
        # Far beyond all earlier effects, the belief lags behind a lead that is beyond doubt.
        size = lead.size if abs(lead.size) > 50 * lead.error else belief.mean
        luck = (lead.size - size) * (lead.own_error / lead.error) ** 2 * unit
        margin = quantile((1 + LEVEL) / 2, lead.degrees) * lead.error
        recorded = {"lead": lead.size * unit, "error": lead.error, "deviation": unit, "luck": luck}
        recorded |= {"mean": size * unit, "sd": belief.deviation * unit}
        offset, doubt = hint(lead, size, belief.deviation)
        recorded |= {"hint": lead.level + offset * unit, "doubt": doubt}
        comparison = Comparison(
            self.sample,
            self.sample.scale.value(mean(it.score for it in lead.runs) - luck * kept),
            self.sample.scale.value(lead.level),
            self._in_units(size),
            (self._in_units(lead.size - margin), self._in_units(lead.size + margin)),
            abs(self._in_units(0.5) - self._in_units(-0.5)),
            self.match.stderr,
            {"estimate": recorded},
        )
        if len(own) > 1 and (own[0].score - lead.level) / unit < -_FAR:
            return replace(comparison, more={**comparison.more, "spike": self._spike()})
        return comparison
