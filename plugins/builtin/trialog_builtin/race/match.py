"""One candidate against one champion, as far as they have been run."""

from dataclasses import dataclass

import trialog

from .noise import Noise
from .sample import Sample
from .settings import Settings

SCATTERED_RUNS = 5  # for a keep, once runs turn out to land on different hosts
_STALE = 12  # measurements without the champion, after which the machine may have changed


@dataclass(frozen=True)
class Match:
    """What the rules for exact and for noisy metrics both work from.

    Attributes:
        strict: Whether a keep must be shown here, because no proof follows or the user says so.
        cost: Of one run, in turns.
        spare: The runs that the budgets leave to the search.
    """

    state: trialog.State
    candidate: trialog.Experiment
    champion: trialog.Experiment
    sample: Sample
    noise: Noise
    settings: Settings
    strict: bool
    cost: float
    spare: float

    @property
    def spent(self) -> int:
        return len(self.sample.candidate) + len(self.sample.controls)

    @property
    def may_run(self) -> bool:
        """Whether the limit for one decision and the budgets allow another run."""
        limit = self.settings.max_runs or (9 if self.strict else 200)
        return self.spent < limit and self.spare >= 1

    @property
    def simpler(self) -> bool:
        return self.candidate.simpler and self.candidate.origin.rival == self.champion.number

    @property
    def overtaken(self) -> bool:
        """Whether there is a new champion. A win is then merged, and the merge is judged."""
        return self.champion.number != self.state.champion

    @property
    def control(self) -> trialog.Probe:
        """A run of the champion, on the candidate's latest seed: luck that both have cancels."""
        seed = self.sample.candidate[-1].run.seed
        used = any(it.run.seed == seed for it in self.sample.champion)
        return trialog.Probe(subject=self.champion.number, seed=None if used else seed)

    @property
    def in_turn(self) -> trialog.Probe:
        """A run of the side that has had fewer for this decision."""
        behind = len(self.sample.controls) < len(self.sample.candidate)
        return self.control if behind else trialog.Probe()

    @property
    def champion_outdated(self) -> bool:
        """Whether the machine may have changed since the champion last ran."""
        last, by_hand = self.sample.champion[-1], self.candidate.origin.purpose == "manual"
        if last.run.started < self.state.resumed and not (by_hand or self.sample.controls):
            return True
        patience = _STALE if self.noise.deviation and self.cost < 1 else 2 * _STALE
        return self.sample.window[-1].time - last.time >= patience

    @property
    def stderr(self) -> float:
        """The champion's figure counts too, so that a change cannot lower its own bar."""
        sides = self.sample.candidate[-1], self.sample.champion[-1]
        return max(self.settings.stderr, *(it.run.details.get("stderr") or 0.0 for it in sides))

    @property
    def bar(self) -> float:
        """The least gain that counts, in the metric's own unit."""
        return max(self.state.config.min_gain, self.stderr)
