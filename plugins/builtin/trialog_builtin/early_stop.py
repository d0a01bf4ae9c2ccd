"""The early stops `slow` and `curve`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf, isnan
from typing import Annotated, Literal

import msgspec

import trialog
from trialog.kit import number, strip_ansi

_RUNS = 3  # of each yardstick, the latest
_TAIL, _LINE = 2**16, 1000  # characters that `curve` reads: of live output, and of one line
_EXAMPLE = r"""--set 'curve.pattern=step (?P<step>\d+).*loss (?P<value>\S+)'"""


def _yardsticks(state: trialog.State, run: trialog.Run) -> list[trialog.Run]:
    """Runs of the champion, and of what the candidate was built on or has to beat.

    A change on an older or weaker parent may be a gain while it trails today's champion.
    """
    if run.subject is None or state.champion is None:
        return []
    origin = state.experiments[run.subject].origin
    numbers = {state.champion, origin.rival or 0, *origin.parents[:1]}
    # Devices may differ in speed, so only runs on the same one count.
    return [
        it
        for n in sorted(numbers)
        for it in state.experiments[n].measurements[-_RUNS:]
        if it.slot == run.slot or not state.config.devices
    ]


class Slow:
    """Ends a run that takes far longer than the champion's, when time is what is measured."""

    class Settings(msgspec.Struct):
        factor: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 3.0  # times the champion's duration
        grace: Annotated[float, msgspec.Meta(ge=0, le=1e9)] = 10.0  # seconds on top, for jitter
        always: bool = False  # even if a slow run could still win

    def __init__(self, context: trialog.Context) -> None:
        self._settings = context.settings(self.Settings)

    def hopeless(
        self, state: trialog.State, run: trialog.Run, elapsed: float, output: str
    ) -> str | None:
        config, settings = state.config, self._settings
        several = "pareto" in (config.judge, config.policy)
        if not (settings.always or (state.timed and config.direction == "lower" and not several)):
            return None
        runs = _yardsticks(state, run)
        if runs and config.cache:  # any run may have to build from nothing, as the first did
            runs += state.experiments[0].measurements[:1]
        usual = max((it.duration for it in runs if it.duration is not None), default=inf)
        if elapsed <= settings.factor * usual + settings.grace:
            return None
        return (
            f"Ended after {elapsed:.1f} s, far beyond the {usual:.1f} s that the champion or its "
            "parent needs."
        )


class Curve:
    """Ends a run whose streamed values stay well behind the champion's at the same step."""

    class Settings(msgspec.Struct):
        pattern: str = ""  # matches within a line, with the groups `step` and `value`
        direction: Literal["higher", "lower"] | None = None  # of the value, not of the metric
        margin: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.1  # of the champion's value
        warmup: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.25  # of the champion's last step
        patience: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3  # points in a row

    def __init__(self, context: trialog.Context) -> None:
        self._settings, self._context = context.settings(self.Settings), context
        try:
            self._pattern = re.compile(self._settings.pattern)
        except re.error as error:
            raise trialog.UsageError(
                f"curve.pattern is no regular expression: {error}. For example: {_EXAMPLE}"
            ) from None
        if not {"step", "value"} <= self._pattern.groupindex.keys():
            raise trialog.UsageError(
                f"curve.pattern needs groups named step and value. For example: {_EXAMPLE}"
            )
        if self._settings.direction is None:
            raise trialog.UsageError(
                "curve needs to know which way its values improve. Add --set "
                "curve.direction=lower (as for a loss) or higher."
            )
        self._sign = 1 if self._settings.direction == "higher" else -1
        self._curve = lru_cache(maxsize=4 * _RUNS)(self._read_curve)

    def hopeless(
        self, state: trialog.State, run: trialog.Run, elapsed: float, output: str
    ) -> str | None:
        settings = self._settings
        # The first line may be cut, and the last half written.
        lines = re.split(r"[\r\n]", output[-_TAIL:])[len(output) > _TAIL : -1]
        points: dict[float, float] = {}
        for step, value in self._points(lines[::-1]):
            points.setdefault(step, value)
            if len(points) == settings.patience:
                break
        curves = [self._curve(it.output) for it in _yardsticks(state, run)]
        if len(points) < settings.patience or not curves or not all(steps for steps, _ in curves):
            return None
        if min(points) < settings.warmup * max(steps[-1] for steps, _ in curves):
            return None
        bars = {step: min(_worst_near(*curve, step) for curve in curves) for step in points}
        if not all(points[at] < bar - settings.margin * abs(bar) for at, bar in bars.items()):
            return None
        step = max(points)
        mine = number(points[step] * self._sign) if abs(points[step]) < inf else "no finite value"
        return (
            f"Ended at step {number(step)} with {mine}, where the champion or its parent had "
            f"{number(bars[step] * self._sign)}."
        )

    def _points(self, lines: list[str]) -> Iterator[tuple[float, float]]:
        """Steps and values, signed so that more is better. NaN is the worst value."""
        for line in lines:
            if match := self._pattern.search(strip_ansi(line[:_LINE])):
                try:
                    step, value = float(match["step"]), float(match["value"])
                except (TypeError, ValueError):
                    continue
                if abs(step) < inf:
                    yield step, -inf if isnan(value) else value * self._sign

    def _read_curve(self, blob: str | None) -> tuple[list[float], list[float]]:
        worst: dict[float, float] = {}
        for step, value in self._points(self._context.project.log.blobs.text(blob).splitlines()):
            worst[step] = min(value, worst.get(step, inf))
        if not worst:
            import structlog

            structlog.get_logger().warning(
                "curve.pattern matches nothing in the champion's output, so it ends no run."
            )
        steps = sorted(worst)
        return steps, [worst[step] for step in steps]


def _worst_near(steps: list[float], values: list[float], step: float) -> float:
    """The value at `step`, or the worse of those on either side of it."""
    return min(values[max(0, bisect_right(steps, step) - 1) : bisect_left(steps, step) + 1])


@trialog.hookimpl
def trialog_early_stops() -> dict[str, Callable[[trialog.Context], trialog.EarlyStop]]:
    return {"slow": Slow, "curve": Curve}
