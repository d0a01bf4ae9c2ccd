"""Expected failures. Each message names the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

Remedy = Literal["wait", "retry", "stop"]


class TrialogError(Exception):
    """Something failed, or a gate said no. The command line exits 1."""


class UsageError(TrialogError):
    """Bad usage or configuration. The command line exits 2."""


class InfrastructureError(TrialogError):
    """A failure that says nothing about the candidate and uses no iteration.

    `wait` (a rate limit, an outage) backs off for up to `max_wait`; `retry` (a crashed agent,
    a lost job) allows `max_failures` in a row; `stop` (a lost login) stops the study at once.
    """

    def __init__(self, message: str, remedy: Remedy = "retry") -> None:
        super().__init__(message)
        self.remedy: Remedy = remedy


def origin(error: Exception) -> str:
    """An unexpected exception, and where it was raised."""
    from traceback import extract_tb

    *callers, where = extract_tb(error.__traceback__)
    return f"{where.filename}, line {where.lineno}, raised {error!r}" if callers else repr(error)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them all when none is near."""
    known = sorted(choices)
    if near := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
