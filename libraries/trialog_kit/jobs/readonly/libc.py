"""Calls into the C library that raise `OSError`."""

from __future__ import annotations

import ctypes
import os

PATH_ONLY = 0o10000000  # O_PATH, which `os` lacks in some builds
_LIBC = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Call a function, with each integer passed at full width."""
    words = (ctypes.c_long(it) if isinstance(it, int) else it for it in arguments)
    result: int = getattr(_LIBC, name)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result
