"""Finds and waits for the processes that a job or a turn started."""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def marked(variable: str, value: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(variable) == value:
                found.append(process)
    return found


def wait(condition: Callable[[], object], complaint: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(0.1)
