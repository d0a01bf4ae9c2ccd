"""Small functions on text."""

import re

_ANSI = re.compile(r"\x1b(?:\[[0-?]{0,60}+[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)|\(B)")


def strip_ansi(text: str) -> str:
    """The text without a terminal's colour, cursor and title codes."""
    return _ANSI.sub("", text)


def shorten(text: str, limit: int) -> str:
    """The text in at most `limit` bytes, with a mark where it was cut."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    return data[: max(0, limit - 6)].decode(errors="ignore") + " [...]"
