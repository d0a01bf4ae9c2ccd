"""Turns that no driver watches: their budgets, and how a dead one is noticed."""

import fcntl
import time
from pathlib import Path

from trialog.events import SessionFinished, SessionStarted, TurnOutcome
from trialog.locks import try_lock
from trialog.model import budgets
from trialog.model.errors import TrialogError
from trialog.model.state import State
from trialog.store.writer import StudyWriter

INTERACTIVE = "interactive"  # the tag of a turn in the agent's own interface
_DIED = "Its process died."


def check_budgets(writer: StudyWriter, state: State) -> None:
    """Refuse a turn that a budget does not allow."""
    config = state.config
    driven = writer.log.driven(state.id)
    stop = budgets.exhausted(state, time.time() if driven else state.time)
    text = stop.text if stop else ""
    if config.max_time and state.elapsed + _time_between_drivers(writer) >= config.max_time:
        text = f"The time limit of {config.max_time:g} s has passed."
    headless = (it for it in state.sessions.values() if it.origin.tag != INTERACTIVE)
    if any(it.outcome == "ok" for it in headless) and (
        (config.max_cost and not state.priced_turns) or (config.max_tokens and state.tokens is None)
    ):
        text = "The agent reported no usage to hold the budget to."
    if text:
        raise TrialogError(f"{text} The user can change it with `trialog exp config`.")


def _time_between_drivers(writer: StudyWriter) -> float:
    """Seconds in which a turn was going and no driver, which `State.elapsed` leaves out."""
    total, last, driving, going = 0.0, 0.0, True, set[str]()
    records = list(writer.log.records(writer.id))
    ends = (it.event for it in records if isinstance(it.event, SessionFinished))
    died = {it.session for it in ends if it.error == _DIED}
    for record in records:
        total += (record.time - last) * bool(going and not driving)
        last, event = record.time, record.event
        if record.kind in ("study.resumed", "study.stopped"):
            driving = record.kind == "study.resumed"
        elif isinstance(event, SessionStarted) and event.session not in died:
            going.add(event.session)
        elif isinstance(event, SessionFinished):
            going.discard(event.session)
    return total


def end_dead(writer: StudyWriter, state: State) -> None:
    """Record the end of each manual turn whose process has gone."""
    for it in [it for it in state.open_sessions.values() if it.origin.purpose == "manual"]:
        with lock_file(writer, it.key).open("a") as file:
            if try_lock(file, fcntl.LOCK_EX):
                writer.append(
                    SessionFinished(session=it.key, outcome=TurnOutcome.INTERRUPTED, error=_DIED)
                )
                lock_file(writer, it.key).unlink()


def lock_file(writer: StudyWriter, key: str) -> Path:
    """Held for as long as a manual turn's process lives."""
    path = writer.log.lock_file(f"{writer.id}.{key}")
    path.parent.mkdir(exist_ok=True)
    return path
