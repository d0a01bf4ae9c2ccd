"""One number found in an output, and the tidying that comes before any search."""

import re
from dataclasses import dataclass

BARE = "number"  # the name of a number that was printed without one
KEPT = 2 * 2**20  # characters of each end of an output
BLANK = r"[^\S\n]"

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]{0,60}+[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)|\(B)|\ufeff"
)


@dataclass(slots=True)
class Reading:
    name: str
    value: float  # NaN if what was printed is no usable number
    line: str
    form: str  # how it was printed: `pair`, `json`, `METRIC`..., or a tool's name
    unit: str = ""
    count: int = 1  # how often it was printed in this form
    position: int = 0
    tool: bool = False
    headline: bool = False  # what a tool's report means when no name is given
    aside: bool = False  # a tool's summary, which yields to what the user's own script prints
    about: str = ""  # words that describe it, besides its name
    doubt: str = ""  # why the value cannot be trusted
    source: str = ""
    text: bool = False  # a word, a date or a hash: unlike a NaN, no rival to the metric


def clean(text: str) -> str:
    """Text without colours. Each state of a rewritten line is a line that starts with `\\r`."""
    if len(text) > 2 * KEPT + 100:
        text = text[:KEPT].rpartition("\n")[0] + "\n" + text[-KEPT:].partition("\n")[2]
    text = _ESCAPES.sub("", text).replace("\r\n", "\n")
    if "\b" in text:
        text = re.sub("\x08+", "\r", text)
    return text.replace("\r", "\n\r")


def line_at(text: str, position: int) -> str:
    """The line around a position, or the nearest 400 characters of a longer one."""
    before = text[max(0, position - 200) : position].rpartition("\n")[2]
    return (before + text[position : position + 400 - len(before)].partition("\n")[0]).rstrip()
