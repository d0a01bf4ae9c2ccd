"""Deletes chosen objects from a git repository, and no others.

`git prune` and `git gc --prune=now` would also delete the user's dropped stashes and lost commits.
"""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from trialog.git.worktree import remove
from trialog.locks import try_lock
from trialog.model.errors import TrialogError
from trialog.project import Project

from . import lfs

_PATIENCE = 60.0  # seconds
_AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1"}


class Eraser:
    """Deletes marked git objects that nothing else refers to. Use it in a `with` block.

    It holds a lock that `gc`, `push` and `pull` share. The marks are on disk, so the next holder
    finishes what a killed one began.
    """

    def __init__(self, project: Project) -> None:
        self._project, self._git = project, project.git
        self._folder = project.git_dir / "objects"
        self._marks = project.log.folder / "unwanted-objects"
        #: A git command that is given this descriptor keeps the lock, should Trialog be killed.
        self.lock = -1

    def __enter__(self) -> Self:
        self.lock = os.open(self._marks.with_suffix(".lock"), os.O_CREAT | os.O_RDWR, 0o666)
        deadline = time.monotonic() + _PATIENCE
        while not try_lock(self.lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                os.close(self.lock)
                raise TrialogError(
                    "Another `trialog gc`, `push`, `pull` or `redact` is at work in this "
                    "repository. Try again when it has ended."
                )
            time.sleep(0.05)
        return self

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self.lock, fcntl.LOCK_UN)  # also for a daemon that git may have started
        os.close(self.lock)

    @contextmanager
    def scratch(self) -> Iterator[dict[str, str]]:
        """Variables with which git reads the repository's objects, and writes to a scratch folder.

        The folder is in the cache, where the next call finds what a killed process has left.
        """
        home = self._project.cache_dir / "scratch-objects"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(0o700, parents=True, exist_ok=True)
        try:
            yield {
                "GIT_OBJECT_DIRECTORY": mkdtemp(dir=home),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(
                    str(self._folder), ensure_ascii=False
                ),
            }
        finally:
            shutil.rmtree(home, ignore_errors=True)

    def mark(self, objects: Iterable[str]) -> None:
        """Note objects for `erase`. Do so before they become unreachable."""
        self._write(self._marked().union(objects))

    def stored(self, env: Mapping[str, str] | None = None) -> Iterator[tuple[str, str, int]]:
        """The hash, type and size of every object, reachable or not."""
        listing = "cat-file", "--batch-all-objects", "--batch-check", "--unordered"
        with self._git.stream(*listing, env={**_AS_STORED, **(env or {})}) as output:
            for line in output:
                name, kind, size = line.decode().split()
                yield name, kind, int(size)

    def erase(self, recent: float) -> None:
        """Delete the marked objects, except those that something still needs.

        Git touches an object's file when it stores the same content again. So a file that was
        touched in the last `recent` seconds may be about to be needed, and waits for a later call.
        """
        if not (marked := self._marked()):
            return
        found, others = {}, []
        for name, kind, size in self.stored():
            if name in marked:
                found[name] = kind, size
            elif kind in ("commit", "tag"):
                others.append(name)
        files = self._files(set(found))
        stamps, since = _stamps(files), time.time() - recent
        fixed = [it for it in files if stamps[it] > since or _is_protected(it)]
        pending = set(found)
        pending -= self._reached(pending, others, "--all", "--reflog", "--indexed-objects")
        waiting = {name for it in fixed for name in files[it]} | self._in_checkouts(pending)
        doomed = pending - self._reached(pending, waiting & pending)
        if self._delete({name: found[name] for name in doomed}, files, stamps):
            self._write(pending - doomed)

    def _marked(self) -> set[str]:
        return set(self._marks.read_text().split()) if self._marks.exists() else set()

    def _write(self, marked: set[str]) -> None:
        draft = self._marks.with_suffix(".draft")
        draft.write_text("\n".join(marked))
        draft.replace(self._marks)

    def _files(self, objects: set[str]) -> dict[Path, set[str]]:
        """The loose files and the packs that hold any of the objects, with all that they hold."""
        loose = {self._folder / name[:2] / name[2:]: {name} for name in objects}
        files = {path: names for path, names in loose.items() if path.exists()}
        for pack in self._folder.glob("pack/*.pack") if objects else ():
            with suppress(FileNotFoundError), pack.with_suffix(".idx").open("rb") as index:
                names = set(self._git.raw("show-index", stdin=index).decode().split()[1::3])
                if not names.isdisjoint(objects):
                    files[pack] = names
        return files

    def _reached(
        self,
        among: set[str],
        roots: Iterable[str],
        *more: str,
        env: Mapping[str, str] | None = None,
    ) -> set[str]:
        """Those of `among` that the roots lead to, without passing through another commit.

        It takes one step at a time, since a lost commit's parents may be missing.
        """
        walk = "rev-list", "--no-walk", "--parents", "--objects", "--no-object-names"
        lenient = "--missing=allow-any", "--ignore-missing", "--stdin"
        reached, lines = set[str](), "\n".join(roots).encode()
        while among and (lines or more):
            command, environment = (*walk, *more, *lenient), {**_AS_STORED, **(env or {})}
            with self._git.stream(*command, stdin=lines, env=environment) as output:
                new = among.intersection(it for line in output for it in line.decode().split())
            lines, more = "\n".join(new - reached).encode(), ()
            reached |= new
        return reached

    def _in_checkouts(self, among: set[str]) -> set[str]:
        """What Trialog's own checkouts borrow from the repository."""
        cache, found = self._project.cache_dir, set[str]()
        for index in [*cache.glob("*/*/index"), *cache.glob("manual/*/*/index")]:
            head = index.parent / "tree/.git/HEAD"
            commits = among.intersection(head.read_text().split() if head.is_file() else ())
            env = {"GIT_INDEX_FILE": str(index)}
            found |= self._reached(among, commits, "--indexed-objects", env=env)
        return found

    def _delete(
        self,
        doomed: dict[str, tuple[str, int]],
        files: dict[Path, set[str]],
        stamps: dict[Path, float],
    ) -> bool:
        """False if a file was touched meanwhile, in which case nothing is deleted."""
        files = {path: names for path, names in files.items() if not names.isdisjoint(doomed)}
        commits = {name for name, (kind, _) in doomed.items() if kind == "commit"}
        small = (n for n, it in doomed.items() if it[0] == "blob" and it[1] < lfs.LONGEST_POINTER)
        contents = [oid for oid, _ in lfs.pointers(self._project, small).values()]
        packs = [path for path in files if path.suffix == ".pack"]
        for pack in packs:
            if rest := "\n".join(files[pack] - doomed.keys()).encode():
                write = "pack-objects", "--quiet", "--delta-base-offset", f"{pack.parent}/pack"
                self._git.raw(*write, stdin=rest + b"\n", hold=(self.lock,))
        if any(stamp != stamps[path] for path, stamp in _stamps(files).items()):
            return False
        self._drop_caches(commits, bool(packs))
        # Storage that `lfs.storage` has moved may be shared with other repositories.
        for oid in () if self._git.maybe("config", "lfs.storage") else contents:
            lfs.lfs_file(self._project, oid).unlink(missing_ok=True)
        # Commits go first, so that none is ever found without its files.
        for path in sorted(files, key=lambda it: files[it].isdisjoint(commits)):
            path.unlink(missing_ok=True)
            for companion in path.parent.glob(f"{path.stem}.*"):
                companion.unlink(missing_ok=True)
        return True

    def _drop_caches(self, commits: set[str], packs: bool) -> None:
        """Remove git's indexes that name what is about to go. `git gc` makes them anew."""
        info = self._folder / "info"
        graphs = [*info.glob("commit-graph"), *info.glob("commit-graphs/*.graph")]
        contents = map(Path.read_bytes, graphs)
        if any(bytes.fromhex(it) in content for content in contents for it in commits):
            for name in ("commit-graph", "commit-graphs/commit-graph-chain", "commit-graphs"):
                remove(info / name)
        for path in sorted(self._folder.glob("pack/multi-pack-index*")) if packs else ():
            remove(path)


def _stamps(files: Iterable[Path]) -> dict[Path, float]:
    """When each file was last touched. One that has gone counts as touched for ever."""
    return {it: it.stat().st_mtime if it.exists() else float("inf") for it in files}


def _is_protected(file: Path) -> bool:
    return file.with_suffix(".keep").exists() or file.with_suffix(".promisor").exists()
