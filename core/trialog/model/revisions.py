"""The events that take provisional steps back. Pure."""

from collections.abc import Mapping

from ..events import DecisionRevised, Purpose, Status
from .errors import TrialogError
from .state import Experiment, State


def withdrawal(state: State, reasons: Mapping[int, str]) -> list[DecisionRevised]:
    """Withdraw these steps of `State.unproved`, and have each later one carried over."""
    steps = [it.number for it in state.unproved()[1:]]
    if not reasons or reasons.keys() - set(steps):
        raise TrialogError(
            f"A plugin asked to withdraw {sorted(reasons)}, but the champion's provisional steps "
            f"are {steps}. Correct it, and run `trialog resume`."
        )
    first = min(reasons, key=steps.index)
    carried = f"It was built on experiment {first}, which is withdrawn, so it is carried over."
    return [
        DecisionRevised(
            experiment=number,
            status=Status.WITHDRAWN,
            reason=reasons.get(number, carried),
            flags=() if number in reasons else ("merged",),
            followup=None if number in reasons else Purpose.MERGE,
        )
        for number in reversed(steps[steps.index(first) :])
    ]


def to_carry_over(state: State) -> list[int]:
    """The withdrawn steps that wait to be carried over, oldest first, after any failed attempt."""
    waiting = (number for number, work in state.followups.items() if work == Purpose.MERGE)
    return sorted(waiting, key=lambda n: (state.experiments[n].status == Status.WITHDRAWN, n))


def carried(state: State, experiment: Experiment) -> Experiment | None:
    """The withdrawn step that an experiment is the first attempt to carry over, if it is one."""
    origin = experiment.origin
    source = state.experiments[origin.follows or 0]
    return source if origin.purpose == Purpose.MERGE and source.status == Status.WITHDRAWN else None


def merging(state: State) -> bool:
    """Whether a change is on its way over to the champion."""
    waiting = (it.origin.purpose for it in state.open_experiments.values())
    return Purpose.MERGE in (*waiting, *state.followups.values())
