"""What the policies read from a study: its latest attempts, finished or in flight."""

from collections import Counter
from dataclasses import dataclass
from random import Random

import trialog
from trialog.events import Origin
from trialog.kit import number

WINDOW = 256  # attempts that a policy looks back over, so that choosing costs the same all night


@dataclass(frozen=True, slots=True)
class Attempt:
    number: int
    origin: Origin
    result: trialog.Experiment | None  # set only if it may be a parent

    @property
    def parent(self) -> int:
        return self.origin.parents[0]


def usable(it: trialog.Experiment) -> bool:
    """Whether it was measured, and nothing vetoed it or took it back."""
    return (
        (it.kept or it.status in ("baseline", "discard")) and it.value is not None and not it.veto
    )


def score(state: trialog.State, it: trialog.Experiment) -> float:
    """The value, signed so that more is better."""
    return (it.value or 0.0) * state.config.sign


def attempts(state: trialog.State) -> list[Attempt]:
    """The latest attempts by number, turns that are still thinking included."""
    thinking = {it.experiment: it.origin for it in state.open_sessions.values()}
    found = []
    for n in range(max(1, state.highest + 1 - WINDOW), state.highest + 1):
        it = state.experiments.get(n)
        origin = it.origin if it else thinking.get(n)
        if origin and origin.parents:
            found.append(Attempt(n, origin, it if it and usable(it) else None))
    return found


def tries(recent: list[Attempt]) -> Counter[int]:
    """How many attempts started from each experiment."""
    return Counter(it.parent for it in recent)


def next_direction(state: trialog.State, recent: list[Attempt], random: Random) -> str:
    """Each direction once, then Thompson sampling on how often each has paid off.

    An attempt in flight counts as a loss, which spreads parallel workers over the directions.
    """
    used = Counter(it.origin.direction for it in recent)
    wins = Counter(it.origin.direction for it in recent if _paid_off(state, it))
    if untried := [it for it in state.config.directions if not used[it]]:
        return untried[0]
    return max(
        state.config.directions,
        key=lambda it: random.betavariate(1 + wins[it], 1 + used[it] - wins[it]),
        default="",
    )


def _paid_off(state: trialog.State, attempt: Attempt) -> bool:
    if (it := attempt.result) is None:
        return False
    if it.kept or attempt.parent == attempt.origin.rival:
        return it.kept  # the judge has compared these two, and knows about noise
    return score(state, it) > score(state, state.experiments[attempt.parent])


def off_champion(state: trialog.State, parent: int) -> str:
    """Tells an agent why its files are not the champion's."""
    if parent == state.champion:
        return ""
    return (
        f"Your files score {number(state.experiments[parent].value)} and are not the champion's. "
        "Develop their approach on its own terms, and do not turn them back into the champion."
    )
