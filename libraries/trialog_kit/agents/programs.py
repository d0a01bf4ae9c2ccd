"""Finds and tries an agent's program, and makes the command for its hook."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from trialog.model.agents import Turn

from .process import run_agent

_SECONDS = 120  # for a quick command, and for a hook


def try_command(*argv: str, env: Mapping[str, str] | None = None) -> tuple[bool, str]:
    """Whether a quick command succeeded, and its output.

    It runs outside the user's checkout. `env` adds to this process's environment.
    """
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        lines: list[str] = []
        turn = Turn(Path(folder), "", Path(folder), os.environ | {"PWD": folder}, _SECONDS)
        ended = run_agent(turn, argv, lines.append, env=env)
    worked = ended.outcome == "exited" and not ended.code
    return worked, ("\n".join(lines) or ended.stderr).strip()


def locate(program: str) -> str:
    """A program's absolute path, since turns run in other folders. Empty if there is none."""
    found = shutil.which(os.path.expanduser(program))
    return os.path.abspath(found) if found else ""


def hook_command(hook: Sequence[str]) -> str:
    """A shell command that runs `Turn.hook`, and exits 2 with a reason unless that allows.

    The agents let a call through when its hook crashes, is missing or takes too long.
    """
    alarm = f"import os,signal,sys;signal.alarm({_SECONDS});os.execvp(sys.argv[1],sys.argv[1:])"
    limited = shlex.join([sys.executable, "-I", "-S", "-c", alarm, *hook])
    return f"{limited} >/dev/null || {{ echo 'Trialog did not allow this call.' >&2; exit 2; }}"
