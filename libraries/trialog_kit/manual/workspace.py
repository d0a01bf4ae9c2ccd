"""The private worktree of a manual session."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from trialog.api.study import Study
from trialog.git import inputs
from trialog.git.commands import SUBMODULE, GitError
from trialog.git.worktree import TOOL_CACHES, Worktree, literal, outside, remove
from trialog.model.errors import TrialogError, UsageError
from trialog.project import Project

_NO_CACHES = [f"--exclude={name}" for name in TOOL_CACHES]


class Workspace:
    """A private worktree that lasts until it is removed."""

    def __init__(self, study: Study, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise UsageError(f"{name!r} cannot name a workspace. Use letters, digits, - and _.")
        study.state.require_code()
        self._require_own = study.writer.require_own
        self._git, self._link = study.project.git, study.state.config.link
        home = study.project.cache_dir / "manual" / study.state.id / name
        self._worktree = Worktree(study.project, home)
        self.path = self._worktree.path

    @staticmethod
    def around(project: Project, path: Path) -> tuple[str, str] | None:
        """The study's id and the name of the workspace that holds `path`, if one does."""
        for folder in (path.resolve(), *path.resolve().parents):
            if folder.parent.parent == project.cache_dir / "manual":
                return folder.parent.name, folder.name
        return None

    @property
    def exists(self) -> bool:
        return self.path.is_dir() and (self._worktree.home / "exclude").exists()

    def switch(self, commit: str, tree: str | None = None) -> None:
        """Hold `commit`, with `tree` as edits to it. Files that git ignores stay.

        Other edits are dropped, so store a `snapshot` first.
        """
        self._require_own()
        if self.exists:
            self.check_stash()
            self.snapshot()  # git now tracks all that must go, so nothing needs cleaning
        kept = os.listdir(self.path) if self.exists else []
        files = self._git.commit(tree, [commit], "workspace") if tree else commit
        self._worktree.home.mkdir(parents=True, exist_ok=True)
        # After a failure `Worktree.switch` starts afresh, which would lose the ignored files.
        (self._worktree.switch_in_place if kept else self._worktree.switch)(files, self._link, kept)
        for name in self._link:
            inputs.shield(self.path / name)
        if tree:
            self.rest_on(commit)

    def rest_on(self, commit: str) -> None:
        """Make `git diff` inside compare with this commit. No file changes."""
        scratch = self.path / ".git"
        env = {"GIT_DIR": str(scratch), "GIT_WORK_TREE": str(self.path)}
        env["GIT_INDEX_FILE"] = str(scratch / "index")
        self._git.raw("reset", "--quiet", commit, "--", env=env, cwd=self.path)

    def snapshot(self) -> str:
        """The tree of the files as they are now, less those that git ignores."""
        try:
            return self._worktree.snapshot()
        except GitError as error:
            if not (empty := re.search(r"'(.+)' does not have a commit", str(error))):
                raise
            raise TrialogError(
                f"{self.path / empty[1]} is a git repository with no commit, so its files cannot "
                "be saved. Remove the .git in it, and try again."
            ) from None

    def check_stash(self) -> None:
        """Refuse if `switch` or `remove` would destroy edits in the stash or in a submodule."""
        if (self.path / ".git/logs/refs/stash").exists():
            raise TrialogError(
                f"There are stashed edits in {self.path}, and they would be lost. Run "
                "`git stash pop` or `git stash drop` there first."
            )
        if edited := next(iter(self._edits_in_submodules()), None):
            raise TrialogError(
                f"{edited} was changed, and no experiment can hold an edit to a submodule. Move "
                "the file out of the worktree first, or delete it."
            )

    def remove(self) -> Path | None:
        """Remove it. What no snapshot holds is moved to a new folder, which is returned."""
        home, kept = self._worktree.home, None
        nested = self._nested_repositories() if self.exists else []
        if names := [*self._ignored(), *nested] if self.exists else []:
            kept = home.with_name(f"{home.name}~{os.urandom(3).hex()}")
            for name in names:
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).rename(kept / name)
        remove(home)
        return kept

    def _ignored(self) -> list[str]:
        """All that the last snapshot left out, by whichever rule, but for links and caches."""
        links = (f"--exclude={literal(name)}" for name in self._link)
        others = "ls-files", "-z", "--others", "--directory", "--no-empty-directory"
        return os.fsdecode(self._worktree.run(*others, *_NO_CACHES, *links)).split("\0")[:-1]

    def _edits_in_submodules(self) -> Iterable[Path]:
        if not (self.exists and (self.path / ".gitmodules").exists()):
            return
        for path, (mode, target) in self._git.entries(self.snapshot()).items():
            source, folder = self._git.root / path, self.path / path
            if mode != SUBMODULE or (folder / ".git").exists() or not (source / ".git").exists():
                continue
            with TemporaryDirectory() as scratch:
                env = outside(Project(source).git_dir, folder, Path(scratch, "index"))
                self._git.raw("read-tree", target, env=env, cwd=folder)
                changed = "ls-files", "-z", "--modified", "--others", "--exclude-standard"
                names = os.fsdecode(self._git.raw(*changed, *_NO_CACHES, env=env, cwd=folder))
            yield from filter(os.path.lexists, (folder / it for it in names.split("\0")[:-1]))

    def _nested_repositories(self) -> Iterable[str]:
        """A snapshot holds only the id of a clone's commit, not its files."""
        entries = self._git.entries(self.snapshot()).items()
        links = (path for path, (mode, _) in entries if mode == SUBMODULE)
        return [path for path in links if (self.path / path / ".git").exists()]
