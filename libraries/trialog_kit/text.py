"""Reads a user's text file, and removes terminal escape sequences from text."""

import io
import os
from pathlib import Path

from trialog.model.errors import UsageError


def read_text(path: Path | str, limit: int) -> str:
    """The content of a UTF-8 file of at most `limit` bytes. The path `-` is standard input.

    A byte order mark is dropped, and every line ends in a plain newline. Raises `UsageError`,
    with the cause and the next step, if the file is unreadable, too large or not UTF-8.
    """
    piped = str(path) == "-"
    name = "The input" if piped else path
    try:
        with open(0 if piped else path, "rb", closefd=not piped) as stream:
            size = os.fstat(stream.fileno()).st_size  # 0 for a pipe or a device
            data = stream.read(limit + 1) if size <= limit else b""
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if max(size, len(data)) > limit:
        raise UsageError(
            f"{name} is larger than the limit of {_size(limit)}. Is it the right file?"
        )
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _size(limit: int) -> str:
    for megabyte in (2**20, 10**6):
        if limit % megabyte == 0:
            return f"{limit // megabyte} MB"
    return f"{limit:,} bytes"
