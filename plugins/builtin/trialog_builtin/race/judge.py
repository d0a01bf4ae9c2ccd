"""Decides whether to keep or discard a candidate, or which side runs next."""

from itertools import pairwise
from statistics import mean
from typing import Annotated

import msgspec

import trialog
from trialog.kit import number

from .lead import Lead, confirmation, estimate, quantile
from .noise import Noise, learn
from .sample import Sample, collect, measured
from .verdicts import Comparison, ahead_of_former, discard, gain, simplification

_LOPSIDED = 4  # the ratio of the gaps between three runs that makes one of them suspect
_STALE = 12  # measurements without the champion, after which the machine may have changed
_FEW_REPEATS = 5  # with fewer, the noise is too little known to drop a near miss
_OPTIMISTIC = 0.84  # a race goes on while a worthwhile lead is within this quantile
_CONFIRMED = 1.0  # standard errors
_MARGIN = 2.0  # deviations of one run: the loss that a simplification must rule out
_SCATTERED_RUNS = 5
# The longer a champion has stood, the rarer real gains are, and the more of the apparent ones are
# luck. Experiments since the champion: by how much the accepted risk is divided.
_PLATEAU = {30: 5, 15: 2, 0: 1}


class Race:
    """Learns the metric's noise, drops clear losers at once, and repeats only close calls."""

    class Settings(msgspec.Struct):
        #: One-sided, for each look at a race. Higher keeps fewer changes that do nothing.
        confidence: Annotated[float, msgspec.Meta(ge=0.8, le=0.9999)] = 0.99
        #: The lead that is worth more runs, in deviations of one run. Lower finds smaller gains.
        resolution: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.95
        #: For one decision, both sides together. A simplification may take twice as many.
        max_runs: Annotated[int, msgspec.Meta(ge=3, le=60)] = 9
        #: The standard error of the evaluator's own sample, which no repeat reduces.
        stderr: Annotated[float, msgspec.Meta(ge=0, le=1e300)] = 0.0

    def __init__(self, context: trialog.Context) -> None:
        self._settings = context.settings(self.Settings)

    def judge(
        self,
        state: trialog.State,
        candidate: trialog.Experiment,
        champion: trialog.Experiment | None,
    ) -> trialog.Verdict | trialog.Probe:
        own = [it for it in candidate.runs if it.subject == candidate.number and measured(it)]
        if not own:
            return trialog.Probe()
        if champion is None:
            return _baseline([it.value or 0.0 for it in own])
        sample = collect(state, candidate, champion)
        noise = learn(sample)
        # A control shares the seed of the candidate's latest run: luck that both have cancels.
        used = any(it.run.seed == own[-1].seed for it in sample.champion)
        control = trialog.Probe(subject=champion.number, seed=None if used else own[-1].seed)
        if not (sample.champion and noise.repeats):
            return control
        race = _Race(state, candidate, champion, sample, noise, self._settings, control)
        return race.noisy() if noise.deviation else race.exact()


def _baseline(values: list[float]) -> trialog.Verdict | trialog.Probe:
    steady = len(set(values)) == 1
    gaps = [high - low for low, high in pairwise(sorted(values))]
    if len(values) < (2 if steady else 5 if max(gaps) > _LOPSIDED * min(gaps) else 3):
        return trialog.Probe()
    evidence = {"runs": len(values), "values": values}
    if steady:
        reason = f"The starting point. {len(values)} runs on different seeds agree exactly."
        return trialog.Verdict(True, reason, values[0], evidence)
    span = f"from {number(min(values))} to {number(max(values))}"
    reason = f"The starting point. The metric is noisy: {len(values)} runs range {span}."
    return trialog.Verdict(True, reason, mean(values), evidence)


class _Race:
    """One candidate against one champion, as far as it has been run."""

    def __init__(
        self,
        state: trialog.State,
        candidate: trialog.Experiment,
        champion: trialog.Experiment,
        sample: Sample,
        noise: Noise,
        settings: Race.Settings,
        control: trialog.Probe,
    ) -> None:
        self.state, self.sample, self.noise, self.settings = state, sample, noise, settings
        self.simpler = candidate.simpler and candidate.origin.rival == champion.number
        # The core merges a win over a former champion, and the merge has a race of its own.
        self.stale = champion.number != state.champion
        self.spent = len(sample.candidate) + len(sample.controls)
        self.control = control
        age = max(0, candidate.number - champion.number)
        self.risk = (1 - settings.confidence) / next(v for k, v in _PLATEAU.items() if age >= k)
        self.next = control if len(sample.controls) < len(sample.candidate) else trialog.Probe()
        # The champion's figure counts too, so that a change cannot lower its own bar.
        sides = sample.candidate[-1], sample.champion[-1]
        self.stderr = max(settings.stderr, *(it.run.details.get("stderr") or 0.0 for it in sides))
        self.bar = max(state.config.min_gain, self.stderr)

    def exact(self) -> trialog.Verdict | trialog.Probe:
        ours, theirs = self.sample.candidate[-1].run.value, self.sample.champion[-1].run.value
        assert ours is not None and theirs is not None
        lead = (ours - theirs) * self.state.config.sign
        comparison = Comparison(self.sample, ours, theirs, lead, lead, lead, 0.0, 1.0, self.stderr)
        won = lead > 0 and lead >= self.bar * (1 - 1e-9)  # 0.3 - 0.2 is a gain of 0.1
        if not (won or (self.simpler and lead >= 0)):
            return discard(self.state, comparison)
        if self.stale:
            return ahead_of_former(comparison)
        if self.sample.surprised and self.spent < _SCATTERED_RUNS:
            return self.next
        if len(self.sample.candidate) < 2:
            return trialog.Probe()
        return gain(self.state, comparison) if won else simplification(comparison)

    def noisy(self) -> trialog.Verdict | trialog.Probe:
        sample, noise, settings = self.sample, self.noise, self.settings
        lead = estimate(sample, noise)
        margin = quantile(1 - self.risk, lead.degrees) * lead.error
        upside = quantile(_OPTIMISTIC, lead.degrees) * lead.error

        def in_units(size: float) -> float:
            return sample.scale.gain(size * noise.deviation, lead.level)

        def comparison(keep: bool) -> Comparison:
            # The first run picked the candidate, so it flatters a winner.
            runs = [it for it in lead.runs if not keep or it is not sample.candidate[0]]
            return Comparison(
                sample,
                mean(it.run.value or 0.0 for it in runs or lead.runs),
                sample.scale.value(lead.level),
                in_units(lead.size),
                in_units(lead.size - margin),
                in_units(lead.size + margin),
                abs(in_units(0.5) - in_units(-0.5)),
                1 - 2 * self.risk,
                self.stderr,
            )

        if not noise.ties and self._same_on_one_seed():
            return self._settle_tie(comparison(False))
        ahead = lead.size > margin and in_units(lead.size) >= self.bar
        if ahead and self.stale:
            return ahead_of_former(comparison(False))
        confirmed = confirmation(lead, noise)
        repeated = confirmed is not None and self.spent >= _SCATTERED_RUNS * sample.surprised
        if ahead and repeated and (confirmed or 0) > _CONFIRMED:
            return gain(self.state, comparison(True))
        best = lead.size + upside
        promising = ahead or (best > settings.resolution and in_units(best) > self.bar)
        if promising and self.spent < settings.max_runs:
            return self.next
        if self.simpler:
            if repeated and lead.size - margin > -_MARGIN:
                return simplification(comparison(False))
            if best > -_MARGIN / 4 and self.spent < 2 * settings.max_runs:
                return self.next
        if self.spent < settings.max_runs and self._champion_in_doubt(lead):
            return self.control
        return discard(self.state, comparison(False))

    def _champion_in_doubt(self, lead: Lead) -> bool:
        """Whether a loss may be the champion's luck, or a machine that has slowed down since."""
        sample = self.sample
        if lead.unsettled or sample.window[-1].time - sample.champion[-1].time >= _STALE:
            return True
        near = lead.size + 2 * lead.error > 0
        return near and self.noise.repeats < _FEW_REPEATS and not sample.controls

    def _same_on_one_seed(self) -> bool:
        """Whether the seed alone makes the noise, and the change has no effect."""
        ours = {it.run.seed: it.score for it in self.sample.candidate}
        pairs = [
            (ours[it.run.seed], it.score) for it in self.sample.controls if it.run.seed in ours
        ]
        return len(pairs) > self.simpler and all(a == b for a, b in pairs)

    def _settle_tie(self, comparison: Comparison) -> trialog.Verdict:
        tie = comparison.tied()
        return simplification(tie) if self.simpler else discard(self.state, tie)
