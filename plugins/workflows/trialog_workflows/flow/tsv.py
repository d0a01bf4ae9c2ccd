"""The TSV files in a workflow's output folder."""

import re
from collections.abc import Iterable, Sequence

from trialog import kit
from trialog.frame import Folder


class TsvFile:
    """A file that begins with `header`, and is written again with each new row."""

    def __init__(self, folder: Folder, name: str, header: Sequence[str], comment: str = "") -> None:
        self._folder, self._name, self._text = folder, name, comment
        self.add(header)

    def add(self, *rows: Iterable[object]) -> None:
        self._text += "".join("\t".join(map(cell, row)) + "\n" for row in rows)
        self._folder.write(self._name, self._text)


def cell(value: object) -> str:
    """One line, which no spreadsheet takes for a formula or for the start of a quoted field."""
    text = "-" if value is None else " ".join(kit.plain(str(value)).split())
    harmless = re.fullmatch(r"-|[+-]?[\d.]+(e[+-]?\d+)?%?", text)
    return f"'{text}" if text.startswith(tuple('=+-@"')) and not harmless else text
