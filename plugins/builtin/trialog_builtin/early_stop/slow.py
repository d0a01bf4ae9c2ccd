"""The early stop `slow`."""

from math import inf
from typing import Annotated

import msgspec

import trialog

from .yardsticks import yardsticks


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
        runs = yardsticks(state, run)
        if runs and config.cache:  # any run may have to build from nothing, as the first did
            runs += state.experiments[0].measurements[:1]
        usual = max((it.duration for it in runs if it.duration is not None), default=inf)
        if elapsed <= settings.factor * usual + settings.grace:
            return None
        return (
            f"Ended after {elapsed:.1f} s, far beyond the {usual:.1f} s that the champion or its "
            "parent needs."
        )
