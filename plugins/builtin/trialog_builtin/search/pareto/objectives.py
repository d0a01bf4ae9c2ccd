"""The objectives of the `pareto` policy and judge, which share one table of settings."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

import trialog
from trialog.kit import number, suggest

from .. import history
from .points import Noise, Point, Sample

RISK = 0.01  # that one look takes luck for a gain, shared among the objectives


class Objective(msgspec.Struct, forbid_unknown_fields=True):
    metric: str
    direction: Literal["higher", "lower"]
    tolerance: Annotated[float, msgspec.Meta(ge=0, le=1e300)] = 0.0  # a gain must exceed this

    @property
    def sign(self) -> int:
        return 1 if self.direction == "higher" else -1


class Objectives:
    """The base of both: it reads the settings, and an experiment's point."""

    class Settings(msgspec.Struct):
        #: Metrics besides the study's own.
        objectives: Annotated[tuple[Objective, ...], msgspec.Meta(max_length=16)] = ()
        runs: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1  # at least, for each experiment
        #: For a close call, both sides together.
        max_runs: Annotated[int, msgspec.Meta(ge=3, le=200)] = 10

    def __init__(self, context: trialog.Context) -> None:
        settings, config = context.settings(self.Settings), context.config
        if not settings.objectives:
            raise trialog.UsageError(
                "pareto needs an objective besides the study's metric. Add, for example: --set "
                """'pareto.objectives=[{metric="memory_mb", direction="lower"}]'"""
            )
        first = Objective(config.metric or "metric", config.direction or "higher", config.min_gain)
        self._objectives, self._settings = (first, *settings.objectives), settings
        names = [config.metric, *(it.metric for it in settings.objectives)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise trialog.UsageError(
                f"{twice[0]} is an objective of pareto twice. List it once; the study's own metric "
                "counts already, with --min-gain as its tolerance."
            )

    def _missing(self, runs: list[trialog.Run]) -> list[str]:
        wanted = (objective.metric for objective in self._objectives[1:])
        return [name for name in wanted if any(name not in run.metrics for run in runs)]

    def _point(self, measurements: list[trialog.Run]) -> Point | None:
        first, *rest = self._objectives
        if not (runs := [run for run in measurements if not self._missing([run])]):
            return None
        metric = Sample.of([(run.value or 0.0) * first.sign for run in runs])
        return metric, *(Sample.of([run.metrics[o.metric] * o.sign for run in runs]) for o in rest)

    def _points(self, state: trialog.State, numbers: Iterable[int]) -> dict[int, Point]:
        points = {n: self._point(state.experiments[n].measurements) for n in numbers}
        return {n: point for n, point in points.items() if point}

    def _noise(self, state: trialog.State) -> Noise:
        runs = Counter(run.subject or 0 for run in state.measurements[-history.WINDOW :])
        repeated = dict.fromkeys([0, *(n for n, count in runs.items() if count > 1)])
        return Noise(list(self._points(state, repeated).values()))

    def _words(self, point: Point) -> str:
        pairs = zip(self._objectives, point, strict=True)
        return ", ".join(f"{o.metric} {number(it.mean * o.sign + 0.0)}" for o, it in pairs)

    def _require(self, baseline: trialog.Experiment) -> None:
        if missing := self._missing(baseline.measurements[:1]):
            raise trialog.UsageError(
                f"The baseline reported no {missing[0]!r}, which is an objective of pareto. "
                f"{suggest(missing[0], baseline.metrics)} Correct pareto.objectives and resume."
            )
