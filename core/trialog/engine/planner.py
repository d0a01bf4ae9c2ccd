"""Finds the loop's next step from a study's state. Pure."""

from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from ..events import Origin, Purpose
from ..model import budgets
from ..model.bench import Stop
from ..model.errors import TrialogError
from ..model.rules import Choice, Probe
from ..model.state import Experiment, Session, State, StudyKind
from ..plugins.selection import Rules
from . import decision, runs
from .decision import Merge, Store


@dataclass(frozen=True)
class StartTurn:
    """A step of the planner: give an agent a turn."""

    experiment: int | None  # None for a turn that plans directions
    origin: Origin
    harness: str
    model: str
    choice: Choice | None = None


Action = Store | StartTurn | Merge | Stop


def next_step(state: State, rules: Rules, now: float, propose: bool = True) -> Action | None:
    """The next thing to do, or None to wait for work in flight or for a pause to pass."""
    if state.stop_requested:
        return budgets.STOPPED
    if stop := budgets.hopeless(state, state.run_failures, "backend-failed"):
        return stop
    judged = state.config.direction is not None
    waiting = {run.experiment for run in state.open_runs.values()}
    blocked = False
    for experiment in state.open_experiments.values():
        if experiment.number in waiting or (
            judged and experiment.number and state.champion is None
        ):
            continue
        need = decision.advance(state, rules, experiment)
        if not isinstance(need, Probe):
            return need
        if (slot := _free_slot(state, experiment, now)) is not None:
            return Store(
                (runs.request(state, rules, need, slot=slot, experiment=experiment.number),)
            )
        blocked = True
    idle = not (blocked or state.open_runs or turns(state))
    if judged and state.champion is None:
        return Stop("baseline-failed", False, state.experiments[0].reason) if idle else None
    if not propose:
        finished = state.kind is not StudyKind.LOOP
        stop = budgets.reached(state) or Stop("idle", finished, "Nothing is waiting.")
        return stop if idle else None
    if end := (
        budgets.reached(state)
        or budgets.exhausted(state, now)
        or budgets.hopeless(state, state.turn_failures, "agent-failed")
    ):
        return end if idle else None
    return _next_turn(state, rules, idle) if _may_start_turn(state, blocked, now) else None


def turns(state: State) -> list[Session]:
    """The loop's own turns in flight. Manual sessions belong to other processes."""
    return [turn for turn in state.open_sessions.values() if turn.origin.purpose != Purpose.MANUAL]


def _exclusive(state: State) -> bool:
    """Whether a run must have the machine to itself."""
    return state.timed and not state.config.overlap


def _free_slot(state: State, experiment: Experiment, now: float) -> int | None:
    if budgets.pausing(state, state.run_failures, now):
        return None
    if _exclusive(state) and (state.open_runs or turns(state)):
        return None
    busy = {run.slot for run in state.open_runs.values()}
    # All runs for one decision share a slot, so that like is compared with like.
    if experiment.runs and experiment.runs[0].slot < state.config.slots:
        return None if experiment.runs[0].slot in busy else experiment.runs[0].slot
    return next((slot for slot in range(state.config.slots) if slot not in busy), None)


def _may_start_turn(state: State, blocked: bool, now: float) -> bool:
    config, thinking = state.config, turns(state)
    if len(thinking) + len(state.open_experiments) >= config.workers:
        return False
    if _exclusive(state) and (state.open_runs or blocked):
        return False
    # One turn at a time while its price is unknown, while turns fail, and while one plans.
    unknown = (config.max_cost and not state.priced_turns) or (
        config.max_tokens and not state.tokens
    )
    cautious = unknown or state.turn_failures
    if thinking and (cautious or thinking[0].experiment is None):
        return False
    return not budgets.pausing(state, state.turn_failures, now)


def _next_turn(state: State, rules: Rules, idle: bool) -> StartTurn | None:
    config, number, champion = state.config, state.next_number, state.champion or 0
    agents = [member for member in config.team if member[0] in rules.agents]
    if config.plan_directions and not config.directions and agents:
        return StartTurn(None, Origin(Purpose.PLAN, (champion,)), *agents[0])
    claimed = {session.origin.follows for session in turns(state)}
    for earlier, purpose in state.followups.items():
        if earlier not in claimed and agents:
            experiment = state.experiments[earlier]
            origin = replace(
                experiment.origin, purpose=purpose, parents=(earlier,), follows=earlier
            )
            if purpose == Purpose.RESOLVE:
                origin = replace(origin, parents=(champion,), rival=champion)
            author = decision.author(state, experiment)
            return StartTurn(number, origin, *(author if author in agents else agents[0]))
    choice = rules.policy.choose(state, Random(state.seed("search", number)))
    if choice is None:
        if idle:
            raise TrialogError(f"The policy {config.policy} waits, but nothing is in flight.")
        return None
    if unknown := {choice.parent, *choice.ancestors} - state.experiments.keys():
        raise TrialogError(
            f"The policy {config.policy} chose experiment {unknown.pop()!r}, which does not exist."
        )
    origin = Origin(
        parents=(choice.parent,),
        rival=champion,
        merge=choice.merge,
        direction=choice.direction,
        tag=choice.tag,
    )
    return StartTurn(number, origin, *config.team[(number - 1) % len(config.team)], choice)
