"""One number found in an output, and the removal of terminal codes before any search."""

import re
from dataclasses import dataclass

from trialog.kit import strip_ansi

BARE = "number"  # the name of a number that was printed without one
KEPT = 2 * 2**20  # characters of each end of an output
BLANK = r"[^\S\n]"


@dataclass(slots=True)
class Reading:
    """One number in an output, with its name and how it was printed."""

    name: str
    value: float  # NaN if what was printed is no usable number
    line: str
    form: str  # how it was printed: `pair`, `json`, `METRIC`..., or a tool's name
    unit: str = ""
    count: int = 1  # how often it was printed in this form
    position: int = 0
    tool: bool = False
    headline: bool = False  # what a tool's report means when no name is given
    summary: bool = False  # from a test runner or linter; the user's own script takes precedence
    about: str = ""  # words that describe it, besides its name
    doubt: str = ""  # why the value cannot be trusted
    source: str = ""
    text: bool = False  # a word, a date or a hash: unlike a NaN, no rival to the metric


def clean(text: str) -> str:
    """Text without colours. Each state of a rewritten line is a line that starts with `\\r`."""
    if len(text) > 2 * KEPT + 100:
        text = text[:KEPT].rpartition("\n")[0] + "\n" + text[-KEPT:].partition("\n")[2]
    text = strip_ansi(text).replace("\ufeff", "").replace("\r\n", "\n")
    if "\b" in text:
        text = re.sub("\x08+", "\r", text)
    return text.replace("\r", "\n\r")


def line_at(text: str, position: int) -> str:
    """The line around a position, or the nearest 400 characters of a longer one."""
    before = text[max(0, position - 200) : position].rpartition("\n")[2]
    return (before + text[position : position + 400 - len(before)].partition("\n")[0]).rstrip()
