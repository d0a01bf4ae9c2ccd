"""What is believed about the effect of a change, in deviations of one run.

A belief is a mixture of normal distributions. The one about a new proposal is fitted to the
study's earlier proposals, and each run then narrows it.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

Array = NDArray[np.float64]

# The size of each part, and its weight among gains and among losses before any proposal is seen.
_PARTS = np.array(
    [
        (0.3, 0.05, 0.06),
        (0.8, 0.07, 0.10),
        (1.8, 0.07, 0.12),
        (4.0, 0.04, 0.10),
        (10.0, 0.012, 0.05),
        (30.0, 0.003, 0.015),
        (100.0, 0.0005, 0.005),
    ]
)
_MEANS = np.concatenate([[0.0], _PARTS[:, 0], -_PARTS[:, 0]])
_VARIANCES = np.maximum(0.4 * _MEANS, 1e-3 * (_MEANS == 0)) ** 2
_WEIGHTS = np.concatenate([[0.3], _PARTS[:, 1], _PARTS[:, 2]])
_PROPOSALS = 30.0  # the first belief counts as much as this many proposals
_LARGEST = 200.0  # a larger lead teaches no more than this one
_CUTS = np.linspace(-3, 3, 25)


@dataclass(frozen=True)
class Belief:
    """A distribution of one change's effect."""

    weights: Array
    means: Array
    variances: Array

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    @cached_property
    def deviation(self) -> float:
        return sqrt(self.weights @ (self.variances + (self.means - self.mean) ** 2))

    @cached_property
    def upside(self) -> float:
        """The mean effect if every loss could be discarded. Rare huge gains count for less."""
        return float(self.weights @ np.clip(self.means, 0, 4))

    @cached_property
    def idle(self) -> float:
        """The chance that the change has no effect at all."""
        return float(self.weights[0])

    def given(self, lead: float, error: float) -> "Belief":
        """The belief after a lead was measured with this standard error."""
        lead, noise = min(max(lead, -1e9), 1e9), min(error, 1e9) ** 2
        total = self.variances + noise
        fits = (
            np.log(self.weights + 1e-300) - (np.log(total) + (lead - self.means) ** 2 / total) / 2
        )
        weights, trust = np.exp(fits - fits.max()), self.variances / total
        means = self.means + trust * (lead - self.means)
        return Belief(weights / weights.sum(), means, trust * noise)

    def around(self, mean: float, deviation: float) -> "Belief":
        """Mostly a normal belief, as for a change that was measured on another parent."""
        return Belief(
            np.append(0.1 * self.weights, 0.9),
            np.append(self.means, mean),
            np.append(self.variances, deviation * deviation),
        )

    def worth(self, errors: list[float], threshold: float) -> list[float]:
        """For each error, what a further measurement adds to the choice between taking the
        change, less `threshold`, and leaving it."""
        likely = self.weights > 1e-5
        weights, variances = self.weights[likely], self.variances[likely]
        means, squares = self.means[likely] - threshold, np.square(errors)[:, None, None]
        spreads = np.sqrt(variances + squares)
        # The change is taken if the measurement exceeds a cut; the best cut gives the worth.
        cuts = _CUTS[:, None] * (np.sqrt(squares) + squares / max(self.deviation, 0.2) / 2)
        z = (means - cuts) / spreads
        taken = means * ndtr(z) + variances / spreads * np.exp(-z * z / 2) / 2.5066
        gains: list[float] = ((taken @ weights).max(axis=1) - max(0.0, means @ weights)).tolist()
        return gains


@lru_cache(maxsize=8)
def fit(measured: tuple[tuple[float, float], ...]) -> Belief:
    """The belief about a new proposal, given the lead and the error of each earlier one."""
    first = weights = _WEIGHTS / _WEIGHTS.sum()
    if measured:
        leads, errors = np.clip(np.array(measured), -_LARGEST, _LARGEST).T[:, :, None]
        total = _VARIANCES + errors * errors
        fits = np.exp(-((leads - _MEANS) ** 2) / total / 2) / np.sqrt(total) + 1e-300
        for _ in range(20):  # expectation maximisation
            shares = weights * ((1 / (fits @ weights)) @ fits)
            weights = (shares + _PROPOSALS * first) / (len(measured) + _PROPOSALS)
    return Belief(weights, _MEANS, _VARIANCES)
