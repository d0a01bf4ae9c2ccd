"""The background processes. Nobody reads their output, so each records its own failure."""

import sys

import trialog

from . import files, turns
from .desk import Desk
from .roster import BEGAN, ENDED, STALLED


def drive(desk: Desk) -> None:
    with desk.exclusive("driver"):
        if desk.roster.trouble:  # the driver ahead of this one was stopped, or gave up
            return
        try:
            desk.study.drive(propose=False, wait=True)
        except Exception as error:
            desk.record(STALLED, None, text=_explain(error))


def work_as_helper(desk: Desk, name: str) -> None:
    seat = desk.seat(name)
    with desk.occupying(seat):
        if seat.exchanges or seat.closed:
            return
        try:
            turns.take(desk, seat, seat.task)
        except Exception as error:
            if not seat.exchanges:
                desk.record(BEGAN, seat, prompt="")
                desk.record(ENDED, seat, reply=_explain(error), outcome="failed")
        with files.lock(desk, seat):
            files.put_away(desk, seat)


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, trialog.TrialogError) else repr(error)


if __name__ == "__main__":
    study, *helper = sys.argv[1:]
    if not helper:
        drive(Desk(study))
    else:
        work_as_helper(Desk(study), *helper)
