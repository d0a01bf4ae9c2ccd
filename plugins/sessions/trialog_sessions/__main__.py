"""The background processes. Nobody reads their output, so each records its own failure."""

import sys

import trialog
from trialog import kit

from . import files, turns
from .context import SessionContext
from .index import BEGAN, ENDED, STALLED


def drive(context: SessionContext) -> None:
    """Run the experiments that are waiting."""
    with context.exclusive("driver"):
        if context.index.trouble:  # the driver ahead of this one was stopped, or gave up
            return
        try:
            context.study.drive(propose=False, wait=True)
        except Exception as error:
            context.record(STALLED, None, text=_explain(error))


def work_as_helper(context: SessionContext, name: str) -> None:
    """Take a helper's one turn, and close its session."""
    session = context.session(name)
    with context.occupying(session):
        if session.exchanges or session.closed:
            return
        try:
            turns.take(context, session, session.task)
        except Exception as error:
            if not session.exchanges:
                context.record(BEGAN, session, prompt="")
                context.record(ENDED, session, reply=_explain(error), outcome="failed")
        with files.lock(context, session):
            files.put_away(context, session)


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, trialog.TrialogError) else repr(error)


if __name__ == "__main__":
    study, *helper = sys.argv[1:]
    with kit.require_trust():
        if not helper:
            drive(SessionContext(study))
        else:
            work_as_helper(SessionContext(study), *helper)
