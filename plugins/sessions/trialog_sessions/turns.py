"""Hosts an agent's turn in a session."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile

import trialog
from trialog import events

from . import background, files
from .context import VARIABLE, SessionContext
from .index import BEGAN, CHANGED, ENDED, HALTED, OPENED, QUEUED, SessionInfo

_TICK = 0.2
_LONGEST_REPLY = 20_000
_HELPER = """\
You are a helper of the session {parent}, which sees only your final message. Do the task below, \
wait for any runs that you start, and end with what you found and the numbers of your experiments.

{task}"""


def take(
    context: SessionContext,
    session: SessionInfo,
    prompt: str | None,
    emit: Callable[[trialog.Entry], None] = lambda entry: None,
) -> None:
    """One headless turn or, with no prompt, the agent's own interface. Hold `context.occupying`."""
    with files.lock(context, session):
        path = files.ready(context, session)
    env = {
        VARIABLE: session.name,
        "TRIALOG_REPORTS": str(path / files.REPORTS),
        "TRIALOG_HELPERS": str(context.index.helpers_left(session)),
    }
    brief, cancel = _brief(context, session, prompt), threading.Event()
    with _serving(context, session.name, cancel):
        context.record(BEGAN, session, prompt=(prompt or "")[:2000])
        _await_first_bill(context, session, cancel)
        if cancel.is_set():
            context.record(ENDED, session, reply="", outcome="interrupted")
            return
        try:
            result = context.hand.take_turn(
                *(context.workspace(session), brief, session.harness, session.model),
                agent_cmd=session.agent_cmd,
                conversation=session.conversation,
                interactive=prompt is None,
                env=env,
                emit=emit,
                cancel=cancel,
            )
        except Exception as error:
            context.record(ENDED, session, reply=str(error), outcome="failed")
            raise
        finally:
            with files.lock(context, session):
                files.back_up(context, session)
    outcome = "interrupted" if cancel.is_set() else "failed" if result.failure else "ok"
    reply = "" if cancel.is_set() else context.project.log.mask(result.text)[-_LONGEST_REPLY:]
    with context.study.transaction():
        context.record(ENDED, session, reply=reply, outcome=outcome)
        if result.conversation not in (None, session.conversation):
            context.record(CHANGED, session, conversation=result.conversation)


def _await_first_bill(
    context: SessionContext, session: SessionInfo, cancel: threading.Event
) -> None:
    """Until a turn has reported its usage, a budget cannot count those in flight.

    So a session's helpers go one at a time. None waits for a session above it, which may well be
    waiting for it.
    """
    siblings = [
        it
        for it in context.index.sessions.values()
        if session.parent and it.parent == session.parent
    ]
    ahead = list(takewhile(lambda it: it.name != session.name, siblings))
    while any(map(context.busy, ahead)):
        state = context.state
        blind = (state.config.max_cost and not state.priced_turns) or (
            state.config.max_tokens and state.tokens is None
        )
        if not blind or cancel.wait(_TICK):
            return


def _brief(context: SessionContext, session: SessionInfo, prompt: str | None) -> str:
    """The prompt, after a recap if the harness has no conversation of its own to continue."""
    if session.parent and not session.exchanges:
        return _HELPER.format(parent=session.parent, task=prompt)
    earlier = [] if session.conversation else [it for it in session.exchanges if it.prompt][-4:]
    if not earlier:
        return prompt or ""
    recap = "\n\n".join(f"User: {it.prompt}\nAgent: {it.reply[-2000:]}" for it in earlier)
    now = prompt or "Change nothing yet. Ask what to do next."
    return f"## Earlier in this session\n{recap}\n\n## Now\n{now}"


@contextmanager
def _serving(context: SessionContext, name: str, cancel: threading.Event) -> Iterator[None]:
    """Act on what is asked of this session's host, up to the end of the turn."""
    over, start = threading.Event(), context.state.seq

    def serve() -> None:
        seq, last = start, False
        while not last:
            last = over.wait(_TICK)
            for record in context.project.log.records(context.id, seq):
                seq = record.seq
                if isinstance(event := record.event, events.PluginEvent):
                    _on_event(context, name, event, cancel)

    thread = threading.Thread(target=serve, name="host", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _on_event(
    context: SessionContext, name: str, event: events.PluginEvent, cancel: threading.Event
) -> None:
    if event.name == HALTED and event.data["session"] == name:
        cancel.set()
    elif event.name == QUEUED and event.data.get("host") == name:
        background.spawn_driver(context)
    elif event.name == OPENED and event.data.get("host") == name:
        background.spawn_helper(context, event.data["session"])
