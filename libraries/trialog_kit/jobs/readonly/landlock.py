"""Read-only paths by Landlock, which needs no privilege and no namespace. Linux 5.13 or newer.

Landlock can only allow, and what it allows for a folder holds for all below. So each neighbour
of a protected path and of its ancestors is allowed, and the ancestors themselves are not.
`broker` makes up for that: it writes what is new in those folders, such as /tmp or the home
folder, on the command's behalf.
"""

from __future__ import annotations

import os
import stat
import struct
from contextlib import suppress

from . import broker
from .libc import PATH_ONLY, call
from .paths import Paths, ancestors

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_REMOVE = 1 << 4 | 1 << 5  # a folder, a file
_MAKE = 1 << 7 | 1 << 8 | 1 << 12  # a folder, a file, a symbolic link
_NO_NEW_PRIVILEGES = 38


def abi() -> int:
    """The kernel's version of Landlock. 2 adds moves between folders, and 3 adds truncation."""
    return call("syscall", _CREATE_RULESET, None, 0, 1)


def enter(paths: Paths, version: int) -> None:
    """Return in a restricted child. The calling process becomes its broker, and exits with it."""
    rights = _WRITE_FILE | _REMOVE | _MAKE | _REFER * (version >= 2) | _TRUNCATE * (version >= 3)
    ruleset = call("syscall", _CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    above = {folder for path in paths.protected for folder in ancestors(path)}
    # Rules go by inode, so a second name for one of these must not get any.
    closed = {_inode(os.stat(it)) for it in (*above, *paths.protected) if os.path.exists(it)}
    allowed: set[tuple[int, int]] = set()
    for path in filter(lambda it: not paths.protects(it), [*_children(above), *paths.writable]):
        with suppress(OSError):  # gone meanwhile, or out of this user's reach
            target = os.open(path, PATH_ONLY | os.O_NOFOLLOW)
            try:
                if _inode(found := os.fstat(target)) not in closed and (
                    granted := _rights_for(found, rights)
                ):
                    call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", granted, target), 0)
                    allowed.add(_inode(found))
            finally:
                os.close(target)

    def restrict() -> None:
        call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        call("syscall", _RESTRICT_SELF, ruleset, 0)

    broker.start(broker.Rules(paths, above, allowed, version), restrict)
    os.close(ruleset)


def _rights_for(found: os.stat_result, rights: int) -> int:
    if stat.S_ISDIR(found.st_mode):
        return rights
    if stat.S_ISLNK(found.st_mode) or found.st_nlink > 1:
        return 0
    return rights & (_WRITE_FILE | _TRUNCATE)


def _children(folders: set[str]) -> list[str]:
    found = []
    for folder in folders:
        with suppress(OSError):
            found += [os.path.join(folder, name) for name in os.listdir(folder)]
    return found


def _inode(found: os.stat_result) -> tuple[int, int]:
    return found.st_dev, found.st_ino
