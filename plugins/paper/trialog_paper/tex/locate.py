"""Finds a paper's main file in a folder."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from trialog import UsageError

from .expand import MOST_BYTES

MOST_FILES = 20_000
_BODY = "\\begin{document}"
_NOT_PAPERS = r"\\documentclass\s*(\[[^\]]*\])?\s*\{(beamer|letter|standalone|subfiles|\w*poster)\}"


def walk(folder: Path) -> Iterator[Path]:
    """Files, outside hidden folders and installed packages."""
    count = 0
    for parent, folders, files in os.walk(folder):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f[0] != "." and f != "node_modules")
        if (count := count + len(files)) > MOST_FILES:
            raise UsageError(f"{folder} holds over {MOST_FILES:,} files. Name a smaller folder.")
        paths = (Path(parent, name) for name in sorted(files) if name[0] != ".")
        yield from filter(Path.is_file, paths)


def main_file(folder: Path) -> Path | None:
    """None when there is no LaTeX. A choice that is not clear is the user's to make."""
    if (folder / "main.tex").is_file() and _BODY in _source(folder / "main.tex"):
        return folder / "main.tex"
    sources = {path: _source(path) for path in walk(folder) if path.suffix.lower() == ".tex"}
    top = min((len(p.parts) for p in sources if _BODY in sources[p]), default=0)
    preferences: list[Callable[[Path], object]] = [
        lambda path: _BODY in sources[path],
        lambda path: _BODY in sources[path] or "\\documentclass" in sources[path],
        lambda path: not re.search(_NOT_PAPERS, sources[path]),
        lambda path: len(path.parts) == top,
        lambda path: path.stem in ("main", "paper", "ms", "manuscript"),
        lambda path: re.search(r"\\(print)?bibliography\b|thebibliography", sources[path]),
    ]
    found = list(sources)
    for preferred in preferences:
        found = [path for path in found if preferred(path)] or found
    if found[1:]:
        names = ", ".join(str(path) for path in found[:8])
        raise UsageError(f"Several files could be the paper: {names}. Name one in place of DIR.")
    return found[0] if found else None


def _source(path: Path) -> str:
    with path.open(errors="replace", encoding="utf-8") as file:
        return re.sub(r"(?<!\\)%.*", "", file.read(MOST_BYTES))
