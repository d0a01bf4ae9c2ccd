"""Markdown tables and code blocks whose content stays text."""

import re
from collections.abc import Iterable, Sequence

from trialog import kit


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table whose cells stay text."""

    def line(cells: Sequence[object]) -> str:
        texts = (" ".join(kit.plain("" if it is None else str(it)).split()) for it in cells)
        return "| " + " | ".join(re.sub(r"([\\|<\[])", r"\\\1", it) for it in texts) + " |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def fenced(text: str, language: str = "") -> str:
    """A code block that `text` cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{kit.plain(text).rstrip()}\n{fence}\n"
