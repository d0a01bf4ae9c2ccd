"""What a process holds while it drives a study: the lock, the signals and the observers."""

import fcntl
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread, current_thread, main_thread

from ..diagnostics import logger
from ..events import Record, StudyResumed, StudyStopped
from ..locks import try_lock
from ..model.config import Config
from ..model.errors import TrialogError, origin
from ..store.writer import StudyWriter

_OBSERVERS_GRACE = 20.0


@contextmanager
def locked(writer: StudyWriter, wait: bool = False) -> Iterator[None]:
    """The driver's lock, which dies with its process."""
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
    """Close a crashed driver's shift, so that the time since does not count as time worked."""
    with writer.transaction() as state:
        if not (state.stopped or writer.log.driven(writer.id) or writer.log.source(writer.id)):
            writer.append(
                StudyResumed(),
                StudyStopped(reason="crashed", finished=False, text="Its driver died."),
            )


@contextmanager
def halted_by_signals(flag: threading.Event | None = None) -> Iterator[threading.Event]:
    """A flag that Ctrl-C, SIGTERM or a closed terminal sets. A second Ctrl-C kills at once."""
    halt = flag or threading.Event()
    if current_thread() is not main_thread():
        yield halt
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        Thread(target=halt.set).start()  # not here, where the main thread may hold its lock

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield halt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def bugs_explained() -> Iterator[None]:
    """Turn a plugin's unexpected exception into an error that says where it was raised."""
    try:
        yield
    except (TrialogError, OSError):
        raise
    except Exception as error:
        raise TrialogError(
            f"{origin(error)}. Nothing recorded is lost: mend that and run `trialog resume`. "
            "TRIALOG_DEBUG=1 shows the traceback."
        ) from error


@contextmanager
def listening(writer: StudyWriter, listener: Callable[[Record], None] | None) -> Iterator[None]:
    writer.listeners += [listener] if listener else []
    try:
        yield
    finally:
        if listener:
            writer.listeners.remove(listener)


@contextmanager
def observed(writer: StudyWriter, observers: list[Callable[..., object]]) -> Iterator[None]:
    """Tell observers of each event on their own thread, where they cannot hold up the study."""
    queue: SimpleQueue[tuple[Record, Config] | None] = SimpleQueue()

    def tell() -> None:
        while item := queue.get():
            for observer in observers:
                try:
                    observer(record=item[0], config=item[1])
                except Exception as error:
                    logger().warning(f"An observer failed: {error!r}")

    thread = Thread(target=tell, name="observers", daemon=True)
    thread.start()
    try:
        with listening(writer, lambda record: queue.put((record, writer.state.config))):
            yield
    finally:
        queue.put(None)
        thread.join(_OBSERVERS_GRACE)
