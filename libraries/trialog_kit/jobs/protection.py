"""Keeps turns and runs on this machine from changing the user's linked inputs."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from trialog.git import inputs
from trialog.model.errors import UsageError
from trialog.project import Project

from .readonly import methods
from .readonly.paths import CannotProtect, Paths, can_change, find

_LAUNCHER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("run_readonly.py")))


class InputProtection:
    """How a study's linked inputs are kept read-only on this machine.

    Making one raises `UsageError`, naming the choices, if an input cannot be protected. With
    `confined`, the caller has a sandbox of its own to make `paths` read-only in.

    Attributes:
        paths: The real paths that hold the inputs, and the writable exceptions below them.
        method: `mount`, `userns`, `landlock` or `seatbelt`. Empty if none is used.
        copied: The inputs that only a private copy in each checkout can protect.
    """

    def __init__(self, project: Project, link: Sequence[str], confined: bool = False) -> None:
        self.paths, self.method, self.copied = Paths([], []), "", list[str]()
        if not link or (wanted := wanted_method()) == methods.OFF:
            return
        project.cache_dir.mkdir(parents=True, exist_ok=True)
        own = [str(it) for it in (project.cache_dir.parent, project.git_dir, project.data_dir)]
        try:
            self.paths = find([str(project.root / name) for name in link], own)
        except CannotProtect as error:
            raise UsageError(str(error)) from None
        self.method = "" if confined else _working_method(wanted)
        for name in () if confined or self.method else link:
            if not can_change(find([str(project.root / name)], own)):
                continue
            if not inputs.is_small(project.root / name):
                raise UsageError(
                    f"Nothing here can keep an agent or a run from overwriting the linked input "
                    f"{name}, and it is not small and plain enough to copy. {methods.CHOICES}"
                )
            self.copied.append(name)

    def prefix(self, folder: Path) -> list[str]:
        """What to put before a command to protect the inputs from it. Writes a file in `folder`."""
        if not self.method:
            return []
        (file := folder / ".read-only.json").write_text(json.dumps(self.paths))
        return [*_LAUNCHER, self.method, str(file)]


def wanted_method() -> str:
    """The method that the user's environment asks for, `off`, or "" for the best that works."""
    wanted = os.environ.get(methods.VARIABLE, "")
    if wanted not in ("", methods.OFF, *methods.METHODS):
        names = ", ".join((*methods.METHODS, methods.OFF))
        raise UsageError(f"{methods.VARIABLE} is {wanted!r}. Unset it, or use one of: {names}.")
    return wanted


@cache
def _working_method(wanted: str) -> str:
    command = [*_LAUNCHER, "choose", wanted]
    trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return trial.stdout.strip()
