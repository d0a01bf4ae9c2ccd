"""File locks, which die with the last process that holds them."""

import fcntl
from typing import IO, Any


def try_lock(file: IO[Any] | int, mode: int) -> bool:
    """Take the lock, unless that would mean waiting for it."""
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
