"""The `pareto` judge."""

import trialog
from trialog.kit import number

from .. import history
from .objectives import RISK, Objectives
from .points import Lead, Noise, Sample

_NOISY_RUNS = 5  # of the baseline, when two of its runs differ
_EXACT_REPEATS = 3  # that must agree, in the whole study, before one run can make a keep
_WORTHWHILE = 2.0  # deviations of one run: a smaller gain is worth no further run


class ParetoJudge(Objectives):
    """Keeps whatever beats each earlier keep in some objective, by more than its noise."""

    def judge(
        self,
        state: trialog.State,
        candidate: trialog.Experiment,
        champion: trialog.Experiment | None,
    ) -> trialog.Verdict | trialog.Probe:
        if (done := len(candidate.measurements)) < self._settings.runs:
            return _again(state, candidate)
        if champion is None:
            return self._baseline(state, candidate)
        point, missing = (
            self._point(candidate.measurements),
            ", ".join(self._missing(candidate.measurements)),
        )
        if missing or point is None:
            return trialog.Verdict(False, f"It reported no {missing}, so it cannot be compared.")
        noise, words = self._noise(state), self._words(point)
        evidence = {"runs": done, "against": champion.number, "objectives": words}
        others = self._points(state, (*reversed(state.keeps), 0))
        others.pop(candidate.number, None)
        leads = {n: noise.leads(point, other) for n, other in others.items()}
        for n in leads.keys() & {it.subject for it in candidate.runs}:
            runs = state.experiments[n].measurements
            if fresh := self._point([it for it in runs if it.experiment == candidate.number]):
                leads[n] = list(map(Lead.within, leads[n], noise.leads(point, fresh)))
        best = self._point(champion.measurements) or (Sample.of([history.score(state, champion)]),)
        over_champion = leads.get(champion.number) or noise.leads(point, best)
        promote = self._promotes(over_champion)
        # A win over a former champion is not final: the core measures it on the present one.
        if promote and champion.number != state.champion:
            leads = {champion.number: over_champion}

        spent = len(candidate.results("verify"))
        more = spent < self._settings.max_runs + self._settings.runs - 1
        unbeaten = [n for n in leads if not self._gains(leads[n])]
        for n in unbeaten:
            if not (more and self._may_gain(leads[n])):
                luck = ", within the noise" * any(it.error and it.size > 0 for it in leads[n])
                theirs = f"Experiment {n} ({self._words(others[n])})"
                reason = f"{theirs} is as good in every way{luck}: {words}."
                return trialog.Verdict(False, reason, evidence=evidence | {"against": n})
        if not promote and self._may_gain(over_champion[:1]):
            unbeaten.append(champion.number)
        if more and (probe := self._next_run(state, candidate, noise, leads, unbeaten)):
            return probe
        if promote:
            return trialog.Verdict(True, f"Best on the metric: {words}.", evidence=evidence)
        reason = f"A new trade-off, though not the champion: {words}."
        return trialog.Verdict(True, reason, None, evidence, ("trade-off",), promote=False)

    def _baseline(
        self, state: trialog.State, baseline: trialog.Experiment
    ) -> trialog.Verdict | trialog.Probe:
        self._require(baseline)
        pairs = zip(self._objectives, self._point(baseline.measurements) or (), strict=True)
        noisy = ", ".join(f"{o.metric} by {number(it.deviation)}" for o, it in pairs if it.scatter)
        if (done := len(baseline.measurements)) < (_NOISY_RUNS if noisy else 2):
            return _again(state, baseline)
        found = f"vary: {noisy}" if noisy else "agree exactly"
        return trialog.Verdict(True, f"The starting point. {done} runs on different seeds {found}.")

    def _next_run(
        self,
        state: trialog.State,
        candidate: trialog.Experiment,
        noise: Noise,
        leads: dict[int, list[Lead]],
        unbeaten: list[int],
    ) -> trialog.Probe | None:
        """The run that a close call needs, or that a keep needs before it is believed."""
        done = len(candidate.measurements)
        if unbeaten:
            rival = min(
                (state.experiments[n] for n in unbeaten), key=lambda it: len(it.measurements)
            )
            return _again(state, rival if len(rival.measurements) < done else candidate)
        by_luck = [n for n in leads if not self._gains(leads[n], exactly=True)]
        if done < 2 and (by_luck or noise.repeats < _EXACT_REPEATS):
            return _again(state, candidate)
        # The machine may have changed since the others ran, so the closest of them runs once more.
        if by_luck and all(it.subject == candidate.number for it in candidate.results("verify")):
            closest = min(
                by_luck, key=lambda n: max(it.size / it.error for it in leads[n] if it.error)
            )
            return _again(state, state.experiments[closest])
        return None

    def _gains(self, leads: list[Lead], exactly: bool = False) -> bool:
        """Whether some lead exceeds both its tolerance and its noise."""
        return any(
            it.size > o.tolerance and it.low(RISK / len(self._objectives)) > 0
            for it, o in zip(leads, self._objectives, strict=False)
            if not (exactly and it.error)
        )

    def _may_gain(self, leads: list[Lead]) -> bool:
        """Whether further runs could well show a gain."""
        return any(
            it.error
            and it.size > 0
            and it.size + it.error > max(o.tolerance, _WORTHWHILE * it.deviation)
            for it, o in zip(leads, self._objectives, strict=False)
        )

    def _promotes(self, leads: list[Lead]) -> bool:
        """Whether it gains on the metric, or gains elsewhere and loses nothing."""
        level = leads[0].size >= 0 and all(it.size + it.error >= 0 for it in leads)
        return self._gains(leads if level else leads[:1])


def _again(state: trialog.State, it: trialog.Experiment) -> trialog.Probe:
    """One more run. All experiments get the same seeds, so that luck they share cancels."""
    return trialog.Probe(subject=it.number, seed=state.seed("pareto", len(it.measurements)))
