"""Copies skills to where coding agents look, and never over anything that the user wrote."""

import os
import shutil
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from trialog import kit

# Claude Code reads the first; Codex, OpenCode and Cursor read the second.
_PLACES = (".claude/skills", ".agents/skills")
_STAMP = ".trialog-installed"  # the digest of the folder as it was installed


def install(skills: Iterable[kit.Skill], root: Path) -> dict[Path, str]:
    """For each folder: installed, updated, current or skipped."""
    return {
        (target := root / place / _name(skill)): _copy(skill, target)
        for skill in skills
        for place in _PLACES
    }


def _name(skill: kit.Skill) -> str:
    """Among a user's other skills, a bare `git` or `create` would mislead."""
    bare = skill.own or skill.name.startswith("trialog-")
    return skill.name if bare else f"trialog-{skill.name}"[:64].rstrip("-")


def _copy(skill: kit.Skill, target: Path) -> str:
    stamp, present = target / _STAMP, os.path.lexists(target)
    known = stamp.read_bytes() if stamp.is_file() and not target.is_symlink() else None
    if present and (known is None or known != _digest(target)):
        return "skipped"
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        fresh = shutil.copytree(skill.folder, Path(folder) / "new")
        header = yaml.safe_dump(
            skill.header | {"name": target.name}, sort_keys=False, allow_unicode=True, width=2000
        )
        (fresh / "SKILL.md").write_text(f"---\n{header}---\n{skill.body}", encoding="utf-8")
        if (digest := _digest(fresh)) == known:
            return "current"
        (fresh / _STAMP).write_bytes(digest)
        if present:
            target.rename(Path(folder) / "old")
        fresh.rename(target)
    return "updated" if present else "installed"


def _digest(folder: Path) -> bytes:
    files = (it for it in sorted(folder.rglob("*")) if it.is_file() and it.name != _STAMP)
    parts = [(str(it.relative_to(folder)), sha256(it.read_bytes()).hexdigest()) for it in files]
    return sha256(repr(parts).encode()).hexdigest().encode()
