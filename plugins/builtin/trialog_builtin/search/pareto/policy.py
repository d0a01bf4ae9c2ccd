"""The `pareto` policy."""

from random import Random

import trialog

from .. import history
from .objectives import RISK, Objectives
from .points import Point

_LIKELY = 0.05  # the risk of luck that is accepted for a point that is on the front already


class ParetoSearch(Objectives):
    """Builds on the experiments that no other matches on every objective, noise allowed for."""

    def choose(self, state: trialog.State, random: Random) -> trialog.Choice:
        self._require(state.experiments[0])
        recent = history.attempts(state)
        front, tries = self._front(state, recent), history.tries(recent)
        [parent] = random.choices(list(front), [1 / (1 + tries[n]) for n in front])
        aims = ", ".join(f"{it.direction} {it.metric}" for it in self._objectives)
        note = (
            f"There are several objectives: {aims}. Your files have {self._words(front[parent])}. "
            "Improve any one of them, at as little cost to the others as you can."
        )
        direction = history.next_direction(state, recent, random)
        return trialog.Choice(parent, direction=direction, note=note, merge=False)

    def _front(self, state: trialog.State, recent: list[history.Attempt]) -> dict[int, Point]:
        """Of two points that differ by noise alone, the one that comes first in the pool stays."""
        pool = [state.champion or 0, *reversed(state.keeps[-history.WINDOW :]), 0]
        risk = _LIKELY
        if state.config.judge != "pareto":  # any other judge discards the trade-offs
            pool += [it.number for it in recent if it.result]
            risk = min(RISK, _LIKELY / len(pool)) / len(self._objectives)
        noise = self._noise(state)

        def ahead(point: Point, other: Point, risk: float) -> bool:
            pairs = zip(point, other, strict=True)
            if all(mine.mean <= theirs.mean for mine, theirs in pairs):
                return False
            return noise.exact or any(it.low(risk) > 0 for it in noise.leads(point, other))

        front: dict[int, Point] = {}
        for n, point in self._points(state, pool).items():
            if all(ahead(point, other, risk) for other in front.values()):
                front = {m: it for m, it in front.items() if ahead(it, point, _LIKELY)} | {n: point}
        return front
