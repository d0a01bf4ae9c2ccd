"""Decides which folder of the user's cache belongs to a repository.

A marker in the repository's `.git` names the folder, so the name moves with the repository. A copy
has the same marker, so a claim beside the folder says which of them has it; the other gets a new
one. The folder itself never moves: jobs and agents may be at work in it.
"""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from .git.pointers import pointed_root, repoint

MARKER = "trialog-cache"  # the folder's name, then the inode of the `.git` that chose it
_NAME = "[0-9a-f]{16}"
StudyIds = Callable[[], Collection[str]]


def claim(home: Path, root: Path, git_dir: Path, studies: StudyIds) -> Path:
    """The repository's folder in `home`. `studies` gives the ids of its own studies."""
    name, _ = _marker(git_dir)
    if name and _owner(home / name) == git_dir:
        return home / name
    from filelock import FileLock

    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "claims.lock"):
        name, inode = _marker(git_dir)
        folder = home / name if name else _unmarked(home, git_dir, studies)
        if name and _held_by_another(folder, git_dir):
            taken, folder = folder, home / secrets.token_hex(8)
            # Only the original has the inode. A copy passed for it while its old path was empty.
            if inode == git_dir.stat().st_ino and (taken / "manual").exists():
                shutil.copytree(taken / "manual", folder / "manual", symlinks=True)
        if folder.name != name:
            _write(git_dir / MARKER, f"{folder.name} {git_dir.stat().st_ino}\n")
        for checkout in _checkouts(folder):
            with suppress(OSError):  # one that is damaged must not block the rest
                repoint(checkout, root, git_dir)
        _write(folder.with_suffix(".owner"), str(git_dir))
    return folder


def belongs(checkout: Path, git_dir: Path) -> bool:
    """False if a private checkout lies in the cache folder of another repository."""
    claimed = (it for it in checkout.parents if re.fullmatch(_NAME, it.name) and _owner(it))
    return all(folder.name == _marker(git_dir)[0] for folder in claimed)


def _unmarked(home: Path, git_dir: Path, studies: StudyIds) -> Path:
    """The folder of a repository with no marker. Earlier releases named it by the path alone."""
    by_path = home / sha256(bytes(git_dir)).hexdigest()[:16]
    if by_path.exists() and not _owner(by_path):
        return by_path
    for folder in home.iterdir():
        if (
            re.fullmatch(_NAME, folder.name)
            and not _owner(folder)
            and _left_by_a_move(folder, studies)
        ):
            return folder
    return home / secrets.token_hex(8) if _owner(by_path) else by_path


def _left_by_a_move(folder: Path, studies: StudyIds) -> bool:
    """Whether it holds sessions or jobs of these studies, and its repository is gone."""
    names = [path.name for path in (*folder.glob("manual/*"), *folder.glob("jobs/*"))]
    roots = filter(None, map(pointed_root, _checkouts(folder)))
    if not names or any((root / ".git").exists() for root in roots):
        return False
    return not {name.partition("-")[0] for name in names}.isdisjoint(studies())


def _held_by_another(folder: Path, git_dir: Path) -> bool:
    owner = _owner(folder)
    return bool(owner and _marker(owner)[0] == folder.name and not owner.samefile(git_dir))


def _checkouts(folder: Path) -> list[Path]:
    """Those of runs and turns, of sessions, and the commits that sessions have set aside."""
    return [
        it for glob in ("*/*/tree", "manual/*/*/tree", "manual/*/*~*") for it in folder.glob(glob)
    ]


def _marker(git_dir: Path) -> tuple[str, int]:
    found = re.fullmatch(rf"({_NAME}) (\d+)\n", _read(git_dir / MARKER))
    return (found[1], int(found[2])) if found else ("", 0)


def _owner(folder: Path) -> Path | None:
    text = _read(folder.with_suffix(".owner"))
    return Path(text) if text else None


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(os.fsencode(text))
    draft.replace(path)
