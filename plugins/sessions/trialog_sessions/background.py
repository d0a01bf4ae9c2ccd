"""Starts the processes that outlive a command: drivers, and helpers' turns.

Whatever an agent starts is ended with its turn, and has its environment, with the GPUs hidden.
So during a turn a command only records its wish, and the process that hosts the turn acts on it.
"""

import subprocess
import sys
from threading import Thread

from .desk import Desk
from .roster import QUEUED, Seat


def ask_for_driver(desk: Desk, seat: Seat | None = None, experiment: int | None = None) -> None:
    """Record that runs are waiting. Call `start_driver` after the transaction, if in one."""
    desk.record(QUEUED, seat, experiment=experiment, host=desk.caller)


def start_driver(desk: Desk) -> None:
    if not hosted(desk):
        spawn_driver(desk)


def hosted(desk: Desk) -> bool:
    return desk.by_agent or (desk.caller is not None and desk.working(desk.caller))


def spawn_driver(desk: Desk) -> None:
    # A driver that has not yet recorded its stop looks for waiting experiments before it does.
    if desk.project.log.status(desk.id)["state"] != "running":
        _spawn(desk)


def spawn_helper(desk: Desk, name: str) -> None:
    _spawn(desk, name)


def _spawn(desk: Desk, *helper: str) -> None:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "trialog_sessions", desk.id, *helper],
        cwd=desk.project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    Thread(target=process.wait, daemon=True).start()  # a long-lived server must leave no zombie
