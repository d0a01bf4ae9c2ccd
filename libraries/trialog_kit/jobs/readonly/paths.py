"""Finds the paths that hold a linked input's data, wherever its symbolic links lead."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

MOST_PATHS = 500  # each is a mount or a rule, made anew for every run
_FEW_PATHS = 64
_NOT_DATA = ("/dev", "/proc", "/sys")


class CannotProtect(Exception):
    """An input cannot be made read-only here. The text names the choices."""


class Paths(NamedTuple):
    """Real paths to make read-only, and exceptions. Of two that hold a file, the longer counts."""

    protected: list[str]
    writable: list[str]

    def protects(self, path: str) -> bool:
        for folder in (path, *ancestors(path)):
            if folder in self.writable or folder in self.protected:
                return folder not in self.writable
        return False


def find(inputs: Iterable[str], writable: Iterable[str]) -> Paths:
    """The paths of these inputs, given the folders that the command has to write to."""
    needed = [os.path.realpath(path) for path in writable]
    # A link to a folder as wide as these names no data set, and work cannot go on without them.
    shared = ("~", "/tmp", "/var/tmp", "/dev/shm", os.environ.get("TMPDIR") or "/tmp")
    wide = {*needed, *(os.path.realpath(os.path.expanduser(path)) for path in shared)}
    wide |= {folder for path in wide for folder in ancestors(path)}
    found = {os.path.realpath(path) for path in inputs if os.path.exists(path)}
    pending = list(found)
    while pending:
        for entry in _entries(pending.pop(), needed):
            if not entry.is_symlink():
                continue
            target = os.path.realpath(entry.path)
            if _is_data(target) and target not in wide and not _covered(target, found):
                found.add(target)
                pending.append(target)
    return Paths(_fewer(found, wide), needed)


def can_change(paths: Paths) -> bool:
    """Whether permissions and mounts let this user change anything under the protected paths."""
    for root in paths.protected:
        holder = root if os.path.isdir(root) else os.path.dirname(root)
        if os.access(root, os.W_OK) or os.access(holder, os.W_OK):
            return True
        for entry in _entries(root, paths.writable):
            if not entry.is_symlink() and os.access(entry.path, os.W_OK):
                return True
    return False


def ancestors(path: str) -> Iterator[str]:
    """The folders above an absolute path, nearest first."""
    while path != "/":
        path = os.path.dirname(path)
        yield path


def _covered(path: str, roots: set[str]) -> bool:
    return path in roots or not roots.isdisjoint(ancestors(path))


def _is_data(path: str) -> bool:
    special = _covered(path, set(_NOT_DATA)) and not path.startswith("/dev/shm/")
    return not special and (os.path.isfile(path) or os.path.isdir(path))


def _entries(root: str, skipped: list[str]) -> Iterator[os.DirEntry[str]]:
    folders = [root]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.path not in skipped:
                    yield entry
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)


def _fewer(paths: set[str], wide: set[str]) -> list[str]:
    """Put folders in place of many paths, as for a folder of links into a store of files."""
    while len(paths) > _FEW_PATHS:
        movable = [path for path in paths if os.path.dirname(path) not in wide]
        if not movable:
            break
        depth = max(path.count("/") for path in movable)
        deepest = {path for path in movable if path.count("/") == depth}
        paths = paths - deepest | set(map(os.path.dirname, deepest))
    if len(paths) > MOST_PATHS:
        raise CannotProtect(
            f"Links in a linked input lead to more than {MOST_PATHS} separate places, such as "
            f"{max(paths)}. Move what they lead to into one folder."
        )
    return sorted(paths)
