"""Moves the user's branch and checkout to a later commit, all or nothing.

`git merge --ff-only` writes file after file, and stops half way if a filter fails, the disk fills
or it is killed. Here git writes the new files and the new index aside, and `swap` renames them in.
"""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from trialog.locks import try_lock
from trialog.model.errors import TrialogError
from trialog.project import Project

from . import swap

if TYPE_CHECKING:
    from trialog.git.commands import Git

_SUBMODULE = "160000"
_BESIDE = ".trialog-apply"  # for the files, where the git folder may be on another file system


def fast_forward(project: Project, head: str, tip: str) -> None:
    """Move HEAD, the index and the files from `head` to `tip`. The user's edits stay."""
    git, folder = project.git, _folder(project)
    with folder.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _settle(project, lock.fileno())
        try:
            folder.mkdir()
            (folder / "draft").write_text(json.dumps(_prepare(git, folder, head, tip)))
            (folder / "draft").replace(folder / "plan.json")
            said = _run_swap(git, folder, lock.fileno())
        except (TrialogError, OSError) as error:
            said = str(error)
    settle_interrupted(project)
    if git.resolve("HEAD") != tip:
        raise TrialogError(
            f"Nothing was changed. {said or 'A process was killed.'}\nDeal with that (commit or "
            "stash your own edits to those files), then apply again."
        )


def settle_interrupted(project: Project) -> str | None:
    """Finish or undo an `apply` that was killed, and say which. It is cheap if there was none."""
    folder = _folder(project)
    if project.in_session or not folder.exists():
        return None
    with folder.with_suffix(".lock").open("a") as lock:
        if (folder / "plan.json").exists():  # files may be moving, which does not take long
            fcntl.flock(lock, fcntl.LOCK_EX)
        return _settle(project, lock.fileno()) if try_lock(lock, fcntl.LOCK_EX) else None


def _settle(project: Project, held: int) -> str | None:
    folder, said = _folder(project), None
    if (folder / "plan.json").exists():
        try:
            applied = swap.Swap(project.root, folder, held).settle(crashed=True)
        except OSError as error:
            raise TrialogError(
                f"An `apply` was cut short, and your checkout may be half changed: {error} "
                "Deal with that, and the next Trialog command sets it right."
            ) from None
        said = f"An `apply` was cut short. It is now {'complete' if applied else 'undone'}."
    if _files_home(project.root, folder) != folder:
        shutil.rmtree(project.root / _BESIDE, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)
    return said


def _prepare(git: "Git", folder: Path, head: str, tip: str) -> swap.Plan:
    """Write the next index and the changed files aside. The checkout is only read."""
    root, branch = git.root, git.text("rev-parse", "--symbolic-full-name", "HEAD")
    index, *ref_locks = (
        git.text("rev-parse", "--git-path", name)
        for name in ("index", "HEAD.lock", "ORIG_HEAD.lock", f"{branch}.lock")
    )
    index_stamp = swap.stamp(root / index)
    (home := _files_home(root, folder)).mkdir(exist_ok=True)
    (home / ".gitignore").write_text("*\n")
    files = Path(mkdtemp(dir=home))  # its own, since a killed attempt's git may still be writing
    (files / "new").mkdir()
    (files / "old").mkdir()
    present, merged = ({"GIT_INDEX_FILE": str(files / name)} for name in ("present", "merged"))
    shutil.copy2(root / index, files / "present")
    shutil.copy2(files / "present", files / "merged")
    git.raw("read-tree", "-m", "-i", head, tip, env=merged)
    before, after = _entries(git, present), _entries(git, merged)
    # Taken before git looks for edits, so that a later one changes the stamp.
    changed = sorted({path for path, _ in before.items() ^ after.items()})
    stamps = {path: swap.stamp(root / path) for path in changed}
    git.raw("update-index", "-q", "--refresh", env=present)
    git.raw("read-tree", "-m", "-u", "--dry-run", head, tip, env=present)
    shutil.copy2(files / "merged", folder / "index")

    removed = [it for it in changed if stamps[it] and it in before and before[it][1] != _SUBMODULE]
    added = [it for it in changed if it in after and _needs_writing(root / it, *after[it][:2])]
    _write_files(git, tip, added, files, any(it.endswith(".gitattributes") for it in changed))
    parents = {root / parent for path in added for parent in Path(path).parents}
    folders = sorted(it for it in parents if not it.is_dir() or it.resolve() != it)
    return swap.Plan(
        head=head,
        tip=tip,
        files=os.path.relpath(files, root),
        index=index,
        index_stamp=index_stamp,
        ref_locks=ref_locks,
        removed={path: stamps[path] for path in removed},
        added={path: swap.stamp(files / "new" / path) for path in added},
        folders=[str(it.relative_to(root)) for it in folders],
    )


def _entries(git: "Git", env: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """An index as path: (tag, mode, object, stage). The tag S marks a sparse checkout's gaps."""
    rows = os.fsdecode(git.raw("ls-files", "-z", "-t", "--stage", env=env)).split("\0")[:-1]
    return {path: tuple(facts.split()) for facts, _, path in (it.partition("\t") for it in rows)}


def _needs_writing(path: Path, tag: str, mode: str) -> bool:
    left_out = tag == "S" and not os.path.lexists(path)
    return not (left_out or (mode == _SUBMODULE and path.is_dir()))


def _write_files(git: "Git", tip: str, paths: list[str], files: Path, new_attributes: bool) -> None:
    """Check the paths out under `files/new`, through the user's filters."""
    env = {"GIT_INDEX_FILE": str(files / "tip")}
    git.raw("read-tree", tip, env=env)
    # Filters expect the real checkout as their folder, but git would read the old attributes there.
    if new_attributes:
        env["GIT_WORK_TREE"] = str(files / "new")
    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
    git.raw("checkout-index", f"--prefix={files}/new/", "-z", "--stdin", env=env, stdin=names)


def _run_swap(git: "Git", folder: Path, held: int) -> str:
    """Have `swap` move the files, and return its complaint."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", swap.__file__, git.root, folder, str(held)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | git.identity,
        start_new_session=True,
        pass_fds=[held],
    ) as process:
        process.wait()  # it has forked, and a kill of this process tree now spares the child
        return process.communicate(b"go")[0].decode(errors="replace")


def _files_home(root: Path, folder: Path) -> Path:
    """Where files wait. It must be on the checkout's file system, for them to be renamed."""
    inside = folder.parent == root / ".git" and not os.path.ismount(folder.parent)
    return folder if inside else root / _BESIDE


def _folder(project: Project) -> Path:
    """Where this checkout's plan lies. The main checkout's is found again after it is moved."""
    linked = project.git_dir.parent != project.root
    key = f"-{sha256(bytes(project.root)).hexdigest()[:16]}" if linked else ""
    return project.git_dir / f"trialog-apply{key}"
