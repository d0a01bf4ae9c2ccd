"""Starts the processes that outlive a command: drivers, and helpers' turns.

Whatever an agent starts is ended with its turn, and has its environment, with the GPUs hidden.
So during a turn a command only records its wish, and the process that hosts the turn acts on it.
"""

import subprocess
import sys
from threading import Thread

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
        _spawn(context)


def spawn_helper(context: SessionContext, name: str) -> None:
    _spawn(context, name)


def _spawn(context: SessionContext, *helper: str) -> None:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "trialog_sessions", context.id, *helper],
        cwd=context.project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    Thread(target=process.wait, daemon=True).start()  # a long-lived server must leave no zombie
