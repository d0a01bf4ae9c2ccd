"""Notices a change to linked inputs, at the cost of one `stat` for each file."""

import os
import shutil
from collections.abc import Iterator, Mapping
from functools import lru_cache
from hashlib import file_digest, sha256
from itertools import islice
from pathlib import Path

from .worktree import TOOL_CACHES

IGNORED = {*TOOL_CACHES, ".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".lock"}
_READ = 256 * 2**20  # bytes of one input that are compared by content; the rest by size and time
_COPIED_BYTES, _COPIED_FILES = 16 * 2**20, 500
_LINKED_ENTRIES = 20_000


def fingerprint(path: Path) -> str:
    total, budget = sha256(), _READ
    for name, stat in _files(path):
        if stat.st_size <= budget:
            budget -= max(stat.st_size, 4096)
            mark = _content(f"{path}{name}", stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns)
        else:
            mark = str(stat.st_mtime_ns)
        total.update(os.fsencode(f"{name}\0{stat.st_size}\0{mark}\0"))
    return total.hexdigest()[:32]


def changed(folder: Path, fingerprints: Mapping[str, str]) -> list[str]:
    return [name for name, known in fingerprints.items() if fingerprint(folder / name) != known]


def shield(link: Path) -> None:
    """Put the user's original as far from an agent's reach as can be done quickly.

    A small input becomes a copy. A large folder becomes a folder of links, so that at least
    removing it, or all that is in it, removes only those.
    """
    source = link.resolve()
    sizes = [stat.st_size for _, stat in islice(_files(source), _COPIED_FILES + 1)]
    small = len(sizes) <= _COPIED_FILES and sum(sizes) <= _COPIED_BYTES
    if source.is_file() and small:
        link.unlink()
        shutil.copy2(source, link)
    elif not source.is_dir():
        return
    elif small and not any(path.is_symlink() for path in source.rglob("*")):
        link.unlink()
        shutil.copytree(source, link, ignore=lambda folder, names: IGNORED)
    elif len(names := os.listdir(source)) <= _LINKED_ENTRIES:
        link.unlink()
        link.mkdir()
        for name in names:
            (link / name).symlink_to(source / name)


@lru_cache(maxsize=2**18)
def _content(path: str, *version: int) -> str:
    try:
        with open(path, "rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def _files(path: Path | str, name: str = "") -> Iterator[tuple[str, os.stat_result]]:
    if os.path.isfile(path):
        yield name, os.stat(path)
        return
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        for entry in entries:
            if entry.name in IGNORED:
                continue
            if entry.is_dir(follow_symlinks=not name):  # as `shield` links the top level
                yield from _files(entry.path, f"{name}/{entry.name}")
            elif entry.is_file():
                yield f"{name}/{entry.name}", entry.stat()
    except OSError:
        return  # what is gone or unreadable drops out, and that changes the fingerprint


def complaint(names: list[str]) -> str:
    return (
        f"The linked input {names[0]} has changed since the baseline, so results are no longer "
        "comparable. Restore it and resume, or resume with --accept-inputs if the change is "
        "harmless. A folder that runs write to belongs under --cache, not --link."
    )
