"""Queries the user's checkout, and builds the prelude that points Python at a clean one."""

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from trialog import Project

_WORK = (":/", ":!/trialog.toml")


def resolve(project: Project, name: str) -> str:
    """A commit's id, or "" if the name stands for none."""
    return project.git.resolve(f"{name}^{{commit}}") or ""


def dirty(project: Project) -> list[str]:
    """The paths that hold uncommitted work."""
    flags = "--porcelain", "--ignore-submodules=dirty"
    return [line[3:] for line in project.git.text("status", *flags, "--", *_WORK).splitlines()]


def changes(project: Project, base: str, candidate: str) -> dict[str, str]:
    """Each changed path, and git's letter for how."""
    words = project.git.text("diff-tree", "-r", "-z", "--name-status", base, candidate).split("\0")
    return dict(zip(words[1::2], words[::2], strict=False))


def editable_folders(root: Path, links: tuple[str, ...]) -> list[str]:
    """The folders of the user's checkout that an editable install puts on Python's path."""
    programs = filter(None, map(shutil.which, ("python", "python3", "pytest")))
    prefixes = {root / it for it in (*links, ".venv", "venv")}
    prefixes |= {Path(it).parents[1] for it in programs}
    found = set[Path]()
    for site in (site for it in prefixes for site in it.glob("lib/python*/site-packages")):
        for file in site.glob("*.pth"):
            found.update(map(Path, re.findall(r"(?m)^/.*", file.read_text(errors="replace"))))
        for file in site.glob("__editable__*finder.py"):
            mapping = re.findall(r"(?m)^MAPPING.*", file.read_text(errors="replace"))
            found.update(Path(it).parent for it in re.findall(r"'(/[^']+)'", "".join(mapping)))
    inside = (it.resolve() for it in found)
    return sorted(str(it.relative_to(root)) for it in inside if it.is_relative_to(root))


def prelude(variables: dict[str, str], python_path: Sequence[str]) -> str:
    """Lines of bash to put before a command. Without pipefail, `pytest | tail` could never fail."""
    lines = ["set -o pipefail", *(f"export {k}={shlex.quote(v)}" for k, v in variables.items())]
    if python_path:  # or an editable install would test the user's checkout on both sides
        folders = ":".join(f'"$PWD"/{shlex.quote(it)}' for it in python_path)
        lines.append(f"export PYTHONPATH={folders}${{PYTHONPATH:+:$PYTHONPATH}}")
    return "\n".join([*lines, ""])
