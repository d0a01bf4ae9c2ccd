"""Command lines that start the wrapper on this machine."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

WRAPPER = Path(__file__).with_name("wrapper.py")


def wrapper_command(*arguments: str) -> list[str]:
    return [sys.executable, "-I", "-S", str(WRAPPER), *arguments]


def tethered(argv: Sequence[str]) -> list[str]:
    """A command line that runs `argv` and ends all its descendants when it is over.

    They also end when the returned command gets SIGTERM, or when this process dies.
    """
    return wrapper_command("tether", str(os.getpid()), *argv)
