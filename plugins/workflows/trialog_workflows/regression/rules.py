"""The statistical tests that decide whether the candidate differs from the base."""

from collections.abc import Callable, Sequence
from math import comb
from statistics import median, stdev
from typing import Any, TypeVar

from msgspec import Struct

from .junit import COMMAND, Reading

T = TypeVar("T")
_ROUNDS_AFTER_A_FAILURE = 3
_FLAKIER, _WORTH_A_LOOK, _SLOWER = 0.01, 0.1, 0.005  # one-sided p-values
_EXACT_UP_TO, _MOST_SPLITS = 30, 20_000
_BROKEN = ("timeout", "setup-failed", "not-found")


class Tally(Struct):
    """One test's outcomes on each side."""

    test: str
    base: list[str]
    candidate: list[str]

    @property
    def solid(self) -> bool:
        """Whether it always passed on the base."""
        return set(self.base) == {"passed"}

    @property
    def failures(self) -> int:
        return len(self.candidate) - self.candidate.count("passed")

    @property
    def regressed(self) -> bool:
        return self.solid and self.failures == len(self.candidate) > 1

    @property
    def flakier(self) -> bool:
        """Whether it fails on the candidate only, too often for chance (Fisher's exact test)."""
        runs, failures = len(self.candidate), self.failures
        chance = comb(runs, failures) / comb(runs + len(self.base), failures)
        return self.solid and failures < runs and chance < _FLAKIER

    @property
    def classification(self) -> str:
        sides = self.base, self.candidate
        if any("passed" in side and len(set(side)) > 1 for side in sides):
            return "flaky"
        if self.solid:
            return "regression-eligible"
        if self.base and set(self.base) <= {*_BROKEN, "not-run"}:
            return "baseline-unavailable"
        return "new-coverage" if set(self.base) == {"vanished"} else "pre-existing"


def tally(base: Sequence[Reading], candidate: Sequence[Reading]) -> list[Tally]:
    tests = dict.fromkeys([*(test for it in (*base, *candidate) for test in it.tests), COMMAND])
    return [
        Tally(test, *([said for it in side if (said := it.of(test))] for side in (base, candidate)))
        for test in tests
    ]


def take_turns(base: list[T], candidate: list[T], measure: Callable[[bool], T]) -> None:
    """Add one sample to each side. `measure` is told whether it is the candidate's turn.

    The order (Thue-Morse) cancels drift, and nothing periodic keeps step with it.
    """
    first = len(base).bit_count() % 2 == 1
    for side in (first, not first):
        (candidate if side else base).append(measure(side))


def compare_tests(
    measure: Callable[[bool], Reading], samples: int
) -> tuple[list[Reading], list[Reading]]:
    """Run both sides until no test can still be blamed, or `samples` times each."""
    base, candidate = list[Reading](), list[Reading]()
    while len(base) < samples:
        take_turns(base, candidate, measure)
        tallies = tally(base, candidate)
        # The best case against a test is that it fails in every run that is left.
        left = samples - len(base)
        worst = (
            Tally(it.test, it.base + ["passed"] * left, it.candidate + ["failed"] * left)
            for it in tallies
            if it.solid and it.failures
        )
        if any(it.regressed or it.flakier for it in worst):
            continue
        failed = any("failed" in (*it.base, *it.candidate) for it in tallies)
        if not failed or len(base) >= _ROUNDS_AFTER_A_FAILURE:
            break
    return base, candidate


class Shift(Struct):
    """Medians, and by how much the candidate's is worse. `needed` is the least that counts."""

    base: float
    candidate: float
    worse_by: float
    needed: float
    p: float
    runs: int

    @property
    def regressed(self) -> bool:
        return self.p < _SLOWER and self.worse_by > self.needed


def compare_numbers(
    measure: Callable[[bool], float], samples: int, band: float, sign: int = 1
) -> Shift:
    """`sign` is 1 where less is better. What looks worse gets as many samples again."""
    base, candidate = list[float](), list[float]()
    for _ in range(2):
        for _ in range(samples):
            take_turns(base, candidate, measure)
        before, after = median(base), median(candidate)
        p = mann_whitney([sign * it for it in base], [sign * it for it in candidate])
        # One stall on the base must not widen its deviation until it hides any slowdown.
        deviation = min(stdev(base), 1.4826 * median(abs(it - before) for it in base))
        needed = max(band * abs(before), 2 * deviation)
        shift = Shift(before, after, sign * (after - before), needed, p, len(base))
        if p > _WORTH_A_LOOK or shift.worse_by <= band * abs(before):
            break
    return shift


def mann_whitney(low: Sequence[float], high: Sequence[float]) -> float:
    """The chance that `high` ranks at least this high if both come from one distribution."""
    from scipy import stats  # importing it takes about a second

    size = len(low) + len(high)
    method: Any = "exact" if size <= _EXACT_UP_TO else "asymptotic"
    if len({*low, *high}) < size:  # SciPy's exact method assumes that no two values are equal
        few = comb(size, len(low)) <= _MOST_SPLITS
        method = stats.PermutationMethod(n_resamples=_MOST_SPLITS) if few else "asymptotic"
    return float(stats.mannwhitneyu(high, low, alternative="greater", method=method).pvalue)
