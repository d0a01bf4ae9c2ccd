"""The ways to make paths read-only, and the choice of one that works on this machine."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from .paths import Paths, ancestors

VARIABLE, OFF = "TRIALOG_PROTECT_INPUTS", "off"
METHODS = ("mount", "userns", "landlock", "seatbelt")
CHOICES = (
    "Mount it read-only (docker run -v PATH:PATH:ro); or take away this user's permission to "
    "write to it; or use a kernel with Landlock (Linux 5.13) or with user namespaces allowed; or "
    f"copy it in with --setup instead of linking it. If you have another copy, {VARIABLE}={OFF} "
    "goes on without protection."
)
_SEATBELT = "/usr/bin/sandbox-exec"


def enter(method: str, paths: Paths) -> None:
    """Restrict this process, which must have one thread. Start commands under `prefix` too."""
    if method in ("mount", "userns"):
        from . import mounts

        mounts.enter(paths, user_namespace=method == "userns")
    elif method == "landlock":
        from . import landlock

        landlock.enter(paths, landlock.abi())


def prefix(method: str, paths: Paths) -> list[str]:
    """What to put before a command, for the method that cannot restrict a running process."""
    if method != "seatbelt":
        return []
    rules = [("deny file-write*", "subpath", path) for path in paths.protected]
    rules += [("allow file-write*", "subpath", path) for path in paths.writable]
    rules.sort(key=lambda rule: rule[2])  # the last rule that matches counts
    above = {folder for path in paths.protected for folder in ancestors(path)}
    rules += [("deny file-write-unlink", "literal", path) for path in sorted(above)]
    profile, parameters = "(version 1)(allow default)", []
    for number, (action, match, path) in enumerate(rules):
        profile += f'({action} ({match} (param "P{number}")))'
        parameters += ["-D", f"P{number}={path}"]
    return [_SEATBELT, *parameters, "-p", profile]


def choose(wanted: str = "") -> str:
    """The first method that passes a trial, or "". This forks, so the process must have one thread.

    With `wanted`, only that one is tried.
    """
    if sys.platform == "darwin":
        methods = ["seatbelt"]
    elif os.geteuid():
        methods = ["userns", "landlock"]
    else:  # in a user namespace, root loses its rights over the files of other users
        methods = ["mount", "landlock", "userns"]
    return next(filter(_works, [wanted] if wanted else methods), "")


def _works(method: str) -> bool:
    """Whether a shell under this method can write to one file and cannot write to another."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        closed, beside = (os.path.join(os.path.realpath(folder), it) for it in ("closed", "beside"))
        for path in (closed, beside):
            open(path, "w").close()
        paths = Paths([closed], [])
        if not (child := os.fork()):
            try:
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                enter(method, paths)
                script = 'echo > "$1"; echo > "$2"'
                argv = [*prefix(method, paths), "/bin/sh", "-c", script, "sh", closed, beside]
                os.execv(argv[0], argv)
            finally:
                os._exit(1)
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
        return os.path.getsize(beside) > os.path.getsize(closed)
