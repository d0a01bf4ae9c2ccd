"""Read-only bind mounts in a mount namespace of the process's own. Linux only."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from .libc import call
from .paths import Paths, ancestors

_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _FOLLOWER = 1, 32, 4096, 16384, 1 << 19
# nosuid, nodev and noexec: `statvfs` and `mount` number them alike, and a remount must repeat them.
_KEPT_FLAGS = 2 | 4 | 8


def enter(paths: Paths, user_namespace: bool) -> None:
    """Without a user namespace this takes CAP_SYS_ADMIN. The process must have one thread."""
    user, group, folder = os.geteuid(), os.getegid(), os.getcwd()
    call("unshare", _NEW_MOUNTS | _NEW_USER * user_namespace)
    if user_namespace:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _mount("/", _FOLLOWER | _RECURSIVE)  # so that nothing done here reaches other processes
    inside = [path for path in paths.writable if set(ancestors(path)) & set(paths.protected)]
    for path in sorted(filter(os.path.exists, {*paths.protected, *inside})):
        _mount(path, _BIND | _RECURSIVE)
    for path in filter(paths.protects, _mount_points()):
        if path in paths.protected:
            _make_read_only(path)
        else:
            with suppress(OSError):  # another mount covers it, or this user cannot reach it
                _make_read_only(path)
    os.chdir(folder)  # the old one still lies below the new mounts


def _make_read_only(path: str) -> None:
    _mount(path, _REMOUNT | _BIND | _READ_ONLY | os.statvfs(path).f_flag & _KEPT_FLAGS)


def _mount(path: str, flags: int) -> None:
    call("mount", os.fsencode(path), os.fsencode(path), None, flags, None)


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as file:
        escaped = [line.split(b" ")[4] for line in file]
    return [
        os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), path))
        for path in escaped
    ]
