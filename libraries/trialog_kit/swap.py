"""Moves prepared files into the user's checkout, and finishes or undoes that after a crash.

The order is git's own: lock the index, move the files, move HEAD, release the index. The change
counts from the moment HEAD moves. Until then each replaced file waits under `old/`, so that undoing
only renames, and needs no filter and no free space.

`apply` runs this file as a program, which leaves its parent's process tree before it touches
anything. It therefore imports only the standard library.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TypedDict

Stamp = list[int] | None


class Plan(TypedDict):
    """One change of a checkout. Paths are relative to its root."""

    head: str
    tip: str
    files: str  # the folder with `new/` and `old/`, on the checkout's file system
    index: str
    index_stamp: Stamp
    ref_locks: list[str]
    removed: dict[str, Stamp]  # each file that goes or is replaced, as git found it unedited
    added: dict[str, Stamp]
    folders: list[str]  # those to make, outermost first


def stamp(path: Path) -> Stamp:
    """What changes when a file is edited or replaced, but not when it is renamed."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return [found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns]


class Swap:
    """The change that is planned in `folder`. The caller holds that folder's lock, `held`."""

    def __init__(self, root: Path, folder: Path, held: int) -> None:
        self._root, self._folder, self._held = root, folder, held
        self._plan: Plan = json.loads((folder / "plan.json").read_bytes())
        self._new, self._old = (root / self._plan["files"] / name for name in ("new", "old"))
        self._index = root / self._plan["index"]
        self._index_lock = self._index.with_name(f"{self._index.name}.lock")
        self._next_index, self._locked, self._released = folder / "index", False, False

    def run(self) -> None:
        """Make the change. After an error, `settle` undoes it."""
        plan = self._plan
        self._lock_index(plan["index_stamp"])
        for number, (name, before) in enumerate(plan["removed"].items()):
            os.rename(self._inside(name), self._old / str(number))
            if stamp(self._old / str(number)) != before:
                raise OSError(f"{name} was edited meanwhile.")
        for name in plan["folders"]:
            self._inside(name).mkdir(exist_ok=True)
        for name in plan["added"]:
            path = self._inside(name)
            for folder, _, _ in () if path.is_symlink() else os.walk(path, topdown=False):
                os.rmdir(folder)
            if os.path.lexists(path):
                raise OSError(f"Your file {name} is in the way. Move it.")
            os.rename(self._new / name, path)
        head, tip = plan["head"], plan["tip"]
        updates = f"update ORIG_HEAD {head}\nupdate HEAD {tip} {head}\n"
        self._git("update-ref", "-m", "trialog apply", "--stdin", stdin=updates)
        self._release_index()

    def settle(self, crashed: bool) -> bool:
        """Finish the change if HEAD has moved, or else undo it. True if it is applied."""
        plan = self._plan
        now = self._git("rev-parse", "HEAD")
        if now == plan["head"]:
            self._undo()
        self._drop_lock()
        if crashed:
            self._unlock(self._index_lock, self._next_index.read_bytes())
            for name, commit in product(plan["ref_locks"], (plan["head"], plan["tip"])):
                self._unlock(self._root / name, f"{commit}\n".encode())
        if now == plan["tip"]:
            try:
                self._update_index()
            except OSError:
                if not self._released:  # otherwise only the times are stale, which git mends
                    raise
            self._prune([str(it) for name in plan["removed"] for it in Path(name).parents[:-1]])
        (self._folder / "plan.json").unlink()
        return now == plan["tip"]

    def _lock_index(self, expected: Stamp) -> None:
        """Take git's lock on the index. As in git, the lock file holds the next index."""
        try:
            with self._index_lock.open("xb") as lock:
                self._locked = True
                lock.write(self._next_index.read_bytes())
        except FileExistsError:
            raise OSError(f"Another git command is at work, or left {self._index_lock}.") from None
        shutil.copystat(self._next_index, self._index_lock)
        if stamp(self._index) != expected:
            raise OSError("Another git command changed the index meanwhile.")

    def _release_index(self) -> None:
        self._index_lock.replace(self._index)
        self._locked, self._released = False, True

    def _update_index(self) -> None:
        """Give the index the change, if a crash kept it out, and the moved files' new times."""
        found = stamp(self._index)
        shutil.copy2(self._index, self._next_index)
        self._next_index.with_suffix(".lock").unlink(missing_ok=True)
        merge = "read-tree", "-m", "-i", self._plan["head"], self._plan["tip"]
        for command in (merge, ("update-index", "-q", "--refresh")):
            with suppress(OSError):  # what the user has staged since stays
                self._git(*command, GIT_INDEX_FILE=str(self._next_index))
        try:
            self._lock_index(found)
            self._release_index()
        finally:
            self._drop_lock()

    def _drop_lock(self) -> None:
        if self._locked:
            self._index_lock.unlink()
            self._locked = False

    def _undo(self) -> None:
        """Put back what was moved. A file that the user has edited since stays as it is."""
        for name, ours in self._plan["added"].items():
            if stamp(self._root / name) == ours:
                os.rename(self._root / name, self._new / name)
        self._prune(self._plan["folders"])
        for number, name in enumerate(self._plan["removed"]):
            path, old = self._root / name, self._old / str(number)
            if os.path.lexists(old) and not os.path.lexists(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                os.rename(old, path)

    def _unlock(self, lock: Path, content: bytes) -> None:
        """Remove a lock that this change made: it holds `content`, or was cut short making it."""
        with suppress(FileNotFoundError):
            found = lock.read_bytes()
            age = lock.stat().st_mtime - (self._folder / "plan.json").stat().st_mtime
            if content.startswith(found) and (found or 0 <= age < 60):
                lock.unlink()

    def _prune(self, folders: list[str]) -> None:
        for name in sorted(set(folders), key=len, reverse=True):
            with suppress(OSError):  # it is not empty
                if not (path := self._inside(name)).samefile("."):
                    path.rmdir()

    def _inside(self, name: str) -> Path:
        path = self._root / name
        if path.parent.resolve() != path.parent:
            raise OSError(f"{name} lies behind a symbolic link of yours.")
        return path

    def _git(self, *arguments: str, stdin: str = "", **env: str) -> str:
        done = subprocess.run(
            ["git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", *arguments],
            cwd=self._root,
            env=os.environ | env,
            input=stdin.encode(),
            capture_output=True,
            pass_fds=[self._held],
            check=False,
        )
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").strip() or "git was killed.")
        return done.stdout.decode().strip()


def main(root: str, folder: str, held: str) -> None:
    """Make the planned change. If it fails, print why and undo it."""
    if os.fork():
        os._exit(0)
    swap = Swap(Path(root), Path(folder), int(held))
    if not os.read(0, 1):  # `apply` says go once this is no descendant of it, unless it has died
        swap.settle(crashed=False)
        return
    try:
        swap.run()
    except OSError as error:
        with suppress(OSError):
            os.write(1, os.fsencode(str(error)))
    swap.settle(crashed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
