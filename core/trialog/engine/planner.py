"""The pure heart of the loop: from a study's state to its next step."""

from random import Random

from msgspec.structs import replace

from ..events import Origin, Purpose
from ..model import budgets
from ..model.errors import TrialogError
from ..model.rules import Probe
from ..model.state import Experiment, Session, State
from ..plugins.selection import Rules
from . import canary, decision, jobs
from .actions import Action, StartTurn, Stop, Store


def next_step(state: State, rules: Rules, now: float, propose: bool = True) -> Action | None:
    """The next thing to do, or None to wait for work in flight or for a pause to pass."""
    if state.stop_requested:
        return Stop("stopped", False, "Stopped on request.")
    if stop := budgets.hopeless(state, state.run_failures, "backend-failed"):
        return stop
    judged = state.config.direction is not None
    waiting = {run.experiment for run in state.open_runs.values()}
    blocked = False
    for it in state.open_experiments.values():
        if it.number in waiting or (judged and it.number and state.champion is None):
            continue
        need = decision.advance(state, rules, it)
        if not isinstance(need, Probe):
            return need
        if (slot := _free_slot(state, it, now)) is not None:
            return Store((jobs.request(state, rules, need, slot=slot, experiment=it.number),))
        blocked = True
    idle = not (blocked or state.open_runs or turns(state))
    if judged and state.champion is None:
        return Stop("baseline-failed", False, state.experiments[0].reason) if idle else None
    if not propose:
        stop = budgets.reached(state) or Stop("idle", state.mode != "loop", "Nothing is waiting.")
        return stop if idle else None
    if check := canary.check(state):
        if not idle or budgets.pausing(state, state.run_failures, now):
            return None
        if not isinstance(check, Probe):
            return check
        broken = state.canaries[0].commit if check.subject is None else None
        return Store((jobs.request(state, rules, check, commit=broken),))
    if end := (
        budgets.reached(state)
        or budgets.exhausted(state, now)
        or budgets.unmetered(state)
        or budgets.hopeless(state, state.turn_failures, "agent-failed")
    ):
        return end if idle else None
    return _next_turn(state, rules, idle) if _may_start_turn(state, blocked, now) else None


def turns(state: State) -> list[Session]:
    """The loop's own turns in flight. Manual sessions belong to other processes."""
    return [it for it in state.open_sessions.values() if it.origin.purpose != "manual"]


def _exclusive(state: State) -> bool:
    return state.timed and not state.config.overlap


def _free_slot(state: State, it: Experiment, now: float) -> int | None:
    if budgets.pausing(state, state.run_failures, now):
        return None
    if _exclusive(state) and (state.open_runs or turns(state)):
        return None
    busy = {run.slot for run in state.open_runs.values()}
    # All runs for one decision share a slot, so that like is compared with like.
    if it.runs and it.runs[0].slot < state.config.slots:
        return None if it.runs[0].slot in busy else it.runs[0].slot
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
            it = state.experiments[earlier]
            origin = replace(it.origin, purpose=purpose, parents=(earlier,), follows=earlier)
            if purpose == "resolve":
                origin = replace(origin, parents=(champion,), rival=champion)
            author = decision.author(state, it)
            return StartTurn(number, origin, *(author if author in agents else agents[0]))
    choice = rules.policy.choose(state, Random(state.seed("search", number)))
    if choice is None:
        if idle:
            raise TrialogError(f"The policy {config.policy} waits, but nothing is in flight.")
        return None
    origin = Origin(
        Purpose.PROPOSE,
        (choice.parent,),
        champion,
        choice.merge,
        None,
        choice.direction,
        choice.tag,
    )
    return StartTurn(number, origin, *config.team[(number - 1) % len(config.team)], choice)
