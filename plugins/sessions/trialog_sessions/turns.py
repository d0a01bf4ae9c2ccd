"""Hosts an agent's turn in a session."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from threading import Event, Thread

import trialog
from trialog import events

from . import background, files
from .desk import VARIABLE, Desk
from .roster import BEGAN, CHANGED, ENDED, HALTED, OPENED, QUEUED, Seat

_TICK = 0.2
_LONGEST_REPLY = 20_000
_HELPER = """\
You are a helper of the session {parent}, which sees only your final message. Do the task below, \
wait for any runs that you start, and end with what you found and the numbers of your experiments.

{task}"""


def take(
    desk: Desk,
    seat: Seat,
    prompt: str | None,
    emit: Callable[[trialog.Entry], None] = lambda entry: None,
) -> None:
    """One headless turn or, with no prompt, the agent's own interface. Hold `desk.occupying`."""
    with files.lock(desk, seat):
        path = files.ready(desk, seat)
    env = {
        VARIABLE: seat.session,
        "TRIALOG_REPORTS": str(path / files.REPORTS),
        "TRIALOG_HELPERS": str(desk.roster.helpers_left(seat)),
    }
    brief, cancel = _brief(desk, seat, prompt), Event()
    with _serving(desk, seat.session, cancel):
        desk.record(BEGAN, seat, prompt=(prompt or "")[:2000])
        _await_first_bill(desk, seat, cancel)
        if cancel.is_set():
            desk.record(ENDED, seat, reply="", outcome="interrupted")
            return
        try:
            result = desk.hand.take_turn(
                *(desk.workspace(seat), brief, seat.harness, seat.model),
                agent_cmd=seat.agent_cmd,
                conversation=seat.conversation,
                interactive=prompt is None,
                env=env,
                emit=emit,
                cancel=cancel,
            )
        except Exception as error:
            desk.record(ENDED, seat, reply=str(error), outcome="failed")
            raise
    outcome = "interrupted" if cancel.is_set() else "failed" if result.failure else "ok"
    reply = "" if cancel.is_set() else desk.project.log.mask(result.text)[-_LONGEST_REPLY:]
    with desk.study.transaction():
        desk.record(ENDED, seat, reply=reply, outcome=outcome)
        if result.conversation not in (None, seat.conversation):
            desk.record(CHANGED, seat, conversation=result.conversation)


def _await_first_bill(desk: Desk, seat: Seat, cancel: Event) -> None:
    """Until a turn has reported its usage, a budget cannot count those in flight.

    So a session's helpers go one at a time. None waits for a session above it, which may well be
    waiting for it.
    """
    siblings = [it for it in desk.roster.seats.values() if seat.parent and it.parent == seat.parent]
    ahead = list(takewhile(lambda it: it is not seat, siblings))
    while any(map(desk.busy, ahead)):
        state = desk.state
        blind = (state.config.max_cost and not state.priced_turns) or (
            state.config.max_tokens and state.tokens is None
        )
        if not blind or cancel.wait(_TICK):
            return


def _brief(desk: Desk, seat: Seat, prompt: str | None) -> str:
    """The prompt, after a recap if the harness has no conversation of its own to continue."""
    if seat.parent and not seat.exchanges:
        return _HELPER.format(parent=seat.parent, task=prompt)
    earlier = [] if seat.conversation else [it for it in seat.exchanges if it.prompt][-4:]
    if not earlier:
        return prompt or ""
    recap = "\n\n".join(f"User: {it.prompt}\nAgent: {it.reply[-2000:]}" for it in earlier)
    now = prompt or "Change nothing yet. Ask what to do next."
    return f"## Earlier in this session\n{recap}\n\n## Now\n{now}"


@contextmanager
def _serving(desk: Desk, name: str, cancel: Event) -> Iterator[None]:
    """Act on what is asked of this session's host, up to the end of the turn."""
    over, start = Event(), desk.roster.seq

    def serve() -> None:
        seq, last = start, False
        while not last:
            last = over.wait(_TICK)
            for record in desk.project.log.records(desk.id, seq):
                seq = record.seq
                if isinstance(event := record.event, events.PluginEvent):
                    _heed(desk, name, event, cancel)

    thread = Thread(target=serve, name="host", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _heed(desk: Desk, name: str, event: events.PluginEvent, cancel: Event) -> None:
    if event.name == HALTED and event.data["session"] == name:
        cancel.set()
    elif event.name == QUEUED and event.data.get("host") == name:
        background.spawn_driver(desk)
    elif event.name == OPENED and event.data.get("host") == name:
        background.spawn_helper(desk, event.data["session"])
