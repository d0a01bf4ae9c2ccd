"""What a run costs, counted in agent turns."""

from itertools import islice
from typing import Annotated

import msgspec

import trialog
from trialog.kit import resolve_profile, run_seconds, turn_seconds

RunCost = Annotated[float, msgspec.Meta(gt=0, le=1e9)]

_ASSUMED_TURN = 60.0  # seconds, until a turn has been timed
_LEAST = 1e-3  # so that no run passes for free
_IDLE_SHARE = 0.05  # of a run's cost that remains when it is made during a turn
_OWN_MACHINES = ("local", "sandbox", "ssh")  # an idle slot there is paid for already


class Costs:
    """Prices runs by the setting `race.run_cost`, or else by time and money as measured."""

    class _Settings(msgspec.Struct):
        run_cost: RunCost | None = None

    def __init__(self, config: trialog.Config) -> None:
        table = {"run_cost": config.settings.get("race", {}).get("run_cost")}
        only = msgspec.structs.replace(config, settings={"race": table})
        self._given = trialog.Context("race", only).settings(self._Settings).run_cost
        metered = self._given or config.max_runs or config.prices.run_hour
        self._idle_is_free = not metered and resolve_profile(config).backend in _OWN_MACHINES

    def run(self, state: trialog.State) -> float:
        """One run, in time or in money, whichever is dearer."""
        if self._given:
            return self._given
        seconds = run_seconds(state)
        cost = seconds / (turn_seconds(state) or _ASSUMED_TURN)
        if (hourly := state.config.prices.run_hour) and (turn := _turn_price(state)):
            cost = max(cost, hourly * seconds / 3600 / turn)
        return max(_LEAST, cost)

    def run_now(self, state: trialog.State) -> float:
        """One run that starts now. The part of it that overlaps a turn delays nothing."""
        cost, turn = self.run(state), turn_seconds(state)
        if not (self._idle_is_free and state.open_sessions and turn):
            return cost
        ahead = min(it.started + turn - state.time for it in state.open_sessions.values()) / turn
        return max(_IDLE_SHARE * cost, cost - max(0.0, ahead))

    def study(self, state: trialog.State) -> float:
        """All of the study's turns and measurements so far."""
        return len(state.sessions) + len(state.measurements) * self.run(state)

    def runs_within(self, state: trialog.State, seconds: float) -> float:
        """How many runs fit in a wait so short that it counts for nothing. Zero if priced."""
        priced = self._given or state.config.prices.run_hour
        return 0.0 if priced else seconds / max(run_seconds(state), 1e-3)


def _turn_price(state: trialog.State) -> float:
    recent = islice(reversed(state.sessions.values()), 9)
    prices = [it.usage.cost_usd for it in recent if it.usage.cost_usd]
    return sum(prices) / len(prices) if prices else 0.0
