"""Starts the processes that outlive a command: drivers, and helpers' turns.

Whatever an agent starts is ended with its turn, and has its environment, with the GPUs hidden.
So during a turn a command only records its wish, and the process that hosts the turn acts on it.
"""

from trialog import kit

from .context import SessionContext
from .index import QUEUED, SessionInfo


def ask_for_driver(
    context: SessionContext, session: SessionInfo | None = None, experiment: int | None = None
) -> None:
    """Record that runs are waiting. Call `start_driver` after the transaction, if in one."""
    context.record(QUEUED, session, experiment=experiment, host=context.caller)


def start_driver(context: SessionContext) -> None:
    if not hosted(context):
        spawn_driver(context)


def hosted(context: SessionContext) -> bool:
    return context.by_agent or (context.caller is not None and context.working(context.caller))


def spawn_driver(context: SessionContext) -> None:
    # A driver that has not yet recorded its stop looks for waiting experiments before it does.
    if context.project.log.status(context.id)["state"] != "running":
        kit.app.Process(context.project, "trialog_sessions", context.id)


def spawn_helper(context: SessionContext, name: str) -> None:
    kit.app.Process(context.project, "trialog_sessions", context.id, name)
