"""Runs a workflow's function over its study, and records how that ended."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import TYPE_CHECKING

import msgspec

from trialog.engine.bench import Interrupted
from trialog.engine.custody import bugs_explained
from trialog.events import SessionFinished, StopRequested, StudySteered, StudyStopped, TurnOutcome
from trialog.model.errors import InfrastructureError, TrialogError
from trialog.plugins.selection import StudyPlugins

from .cache import STOPPED, Halt, StepCache
from .children import Children
from .steps import Steps, Workflow

if TYPE_CHECKING:
    from trialog.api.study import Listener, Study

_TICK = 0.2


def conduct(
    study: "Study", cast: StudyPlugins, halt: threading.Event, listener: "Listener | None"
) -> None:
    """The caller holds the study's lock."""
    writer, state = study.writer, study.state
    cache = StepCache(writer, halt)
    children = Children(study, cache, listener)
    writer.append(
        *(
            SessionFinished(session=key, outcome=TurnOutcome.INTERRUPTED)
            for key in state.open_sessions
        )
    )
    code = 0
    try:
        workflow: Workflow = cast.plugins.build("workflow", state.mode, state.config, study.project)
        code = getattr(workflow, "failure_code", 0)
        with bugs_explained(), _heeding(cache, children):
            outcome = workflow.run(Steps(study.project, cache, cast, children))
        result = msgspec.to_builtins(dict(outcome.result))
        writer.append(
            StudyStopped(
                reason=outcome.reason,
                finished=True,
                text=outcome.text,
                result=result,
                exit_code=outcome.exit_code,
            )
        )
    except (Halt, Interrupted) as error:
        stop = error.stop if isinstance(error, Halt) else STOPPED
        writer.append(
            StudyStopped(reason=stop.reason, finished=stop.finished, text=stop.text, exit_code=code)
        )
    except InfrastructureError as error:
        writer.append(
            StudyStopped(reason="backend-failed", finished=False, text=str(error), exit_code=code)
        )
    except BaseException as error:
        with suppress(TrialogError, OSError):
            writer.append(
                StudyStopped(reason="error", finished=False, text=str(error) or repr(error))
            )
        raise


@contextmanager
def _heeding(cache: StepCache, children: Children) -> Iterator[None]:
    """Listen for the stop requests and notes that other processes append."""
    writer, done = cache.writer, threading.Event()

    def listen(heard: int) -> None:
        while not done.wait(_TICK):
            for record in writer.log.records(writer.id, heard):
                heard = record.seq
                if isinstance(record.event, StopRequested):
                    cache.halt.set()
                elif isinstance(record.event, StudySteered):
                    children.pass_notes()

    if writer.state.stop_requested:
        cache.halt.set()
    thread = Thread(target=listen, args=(writer.state.seq,), name="heed", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
