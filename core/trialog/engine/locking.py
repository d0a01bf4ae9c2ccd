"""The lock that lets one process at a time drive a study."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..events import StudyResumed, StudyStopped
from ..locks import try_lock
from ..model.errors import TrialogError
from ..store.writer import StudyWriter


@contextmanager
def locked(writer: StudyWriter, wait: bool = False) -> Iterator[None]:
    """Hold the study's lock. The system frees it if this process dies."""
    writer.state.require_code()
    writer.require_own()
    path = writer.log.lock_file(writer.id)
    path.parent.mkdir(exist_ok=True)
    deadline = time.monotonic() + 0.5  # `status` takes the lock for a moment, to test it
    with path.open("a") as file:
        if wait:
            fcntl.flock(file, fcntl.LOCK_EX)
        while not (wait or try_lock(file, fcntl.LOCK_EX)):
            if time.monotonic() > deadline:
                raise TrialogError(
                    f"Another process is driving the study {writer.state.name}. Watch it with "
                    "`trialog status`, or end it with `trialog stop`."
                )
            time.sleep(0.02)
        yield


def note_dead_driver(writer: StudyWriter) -> None:
    """Record that a driver has died, so that the time since does not count as time worked."""
    with writer.transaction() as state:
        if not (state.stopped or writer.log.driven(writer.id) or writer.log.source(writer.id)):
            writer.append(
                StudyResumed(),
                StudyStopped(reason="crashed", finished=False, text="Its driver died."),
            )
