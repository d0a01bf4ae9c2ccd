"""The inputs of `regression`."""

import re
from math import prod
from typing import Annotated, Literal

from trialog import UsageError, kit
from trialog.frame import about

from ..flow import FlowInputs
from .findings import HARD, MEASURED

_DIMENSIONS = (*HARD, *MEASURED, "visual-ui")


class Inputs(FlowInputs):
    base: Annotated[
        str, about("What to compare with. Default: where HEAD left main or master.", "REF")
    ] = ""
    test: Annotated[
        tuple[str, ...], about("Runs tests. Default: the project's usual command.", "CMD")
    ] = ()
    bench: Annotated[tuple[str, ...], about("Must not become slower.", "CMD")] = ()
    bench_metric: Annotated[
        str, about("Compare the `NAME: NUMBER` that --bench prints, not its duration.", "NAME")
    ] = ""
    bench_direction: Annotated[
        Literal["", "higher", "lower"], about("Which way --bench-metric is better.")
    ] = ""
    check: Annotated[
        tuple[str, ...], about(f"DIMENSION=CMD, for one of: {', '.join(_DIMENSIONS)}.", "CMD")
    ] = ()
    junit: Annotated[
        tuple[str, ...], about("JUnit XML files that are not found unaided.", "GLOB")
    ] = ()
    allow_removed: Annotated[
        tuple[str, ...], about("A glob of tests that may vanish or be skipped.", "TEXT")
    ] = ()
    uncommitted: Annotated[bool, about("Test the files as they are now, not HEAD.")] = False
    samples: Annotated[int, about("Runs of each side behind a verdict.", ge=3, le=100)] = 7
    noise_band: Annotated[str, about("A smaller slowdown does not count.", "PERCENT")] = "5%"
    matrix: Annotated[
        tuple[str, ...], about("NAME=a,b: run each check with each value of a variable.", "TEXT")
    ] = ()
    select: Annotated[
        Literal["auto", "full", "affected"], about("When $TRIALOG_CHANGED lists changed files.")
    ] = "auto"
    max_runs: Annotated[int, about("The most runs for one verdict.", ge=2, le=100_000)] = 200
    baseline_cache: Annotated[bool, about("Reuse an earlier study's run of the base.")] = False
    fix: Annotated[bool, about("Have an agent repair failed tests, and compare again.")] = False
    fix_cycles: Annotated[int, about("How often, at most.", ge=1, le=20)] = 3

    @property
    def checks(self) -> list[tuple[str, str]]:
        """(dimension, command) pairs."""
        pairs = [("functional", it) for it in self.test]
        pairs += [("performance", it) for it in self.bench]
        for text in self.check:
            dimension, _, command = map(str.strip, text.partition("="))
            if dimension not in _DIMENSIONS or not command:
                hint = kit.suggest(dimension, _DIMENSIONS)
                raise UsageError(f"--check needs DIMENSION=CMD, not {text[:80]!r}. {hint}")
            pairs.append((dimension, command))
        return list(dict.fromkeys(pairs))

    @property
    def axes(self) -> dict[str, list[str]]:
        axes = {}
        for text in self.matrix:
            if not (match := re.fullmatch(r"([A-Za-z_]\w*)\s*=(.+)", text, re.ASCII)):
                raise UsageError(f"--matrix needs NAME=a,b, not {text[:80]!r}.")
            axes[match[1]] = list(dict.fromkeys(it.strip() for it in match[2].split(",")))
        return axes

    @property
    def band(self) -> float:
        match = re.fullmatch(r"(\d*\.?\d+)\s*(%?)", self.noise_band)
        if not match or (not match[2] and 0 < float(match[1]) < 1):
            raise UsageError(f"--noise-band {self.noise_band} is unclear. Write it like 5%.")
        return float(match[1]) / 100

    def validate(self) -> None:
        _ = self.band
        if bool(self.bench_metric) != bool(self.bench_direction):
            raise UsageError("--bench-metric NAME and --bench-direction higher|lower go together.")
        costs = (2 * self.samples + 2 if it in MEASURED else 2 for it, _ in self.checks)
        if (least := sum(costs) * prod(map(len, self.axes.values()))) > self.max_runs:
            raise UsageError(f"These checks need at least {least:,} runs. Raise --max-runs.")
