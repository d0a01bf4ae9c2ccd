"""The private worktree of a manual session."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from .._git.commands import SUBMODULE
from .._git.project import Project
from .._git.worktree import Worktree, remove
from .._model.errors import TrialogError, UsageError
from . import inputs
from .study import Study


class Workspace:
    """A private worktree that lasts until it is removed."""

    def __init__(self, study: Study, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise UsageError(f"{name!r} cannot name a workspace. Use letters, digits, - and _.")
        self._git, self._link = study.project._git, study.state.config.link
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
        if self.exists:
            self.check_stash()
            self.snapshot()  # git now tracks all that must go, so nothing needs cleaning
        kept = os.listdir(self.path) if self.exists else []
        files = self._git.commit(tree, [commit], "workspace") if tree else commit
        self._worktree.home.mkdir(parents=True, exist_ok=True)
        self._worktree.switch(files, self._link, kept)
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
        return self._worktree.snapshot()

    def check_stash(self) -> None:
        """Refuse if `switch` or `remove` would destroy stashed edits."""
        if (self.path / ".git/logs/refs/stash").exists():
            raise TrialogError(
                f"There are stashed edits in {self.path}, and they would be lost. Run "
                "`git stash pop` or `git stash drop` there first."
            )

    def remove(self) -> Path | None:
        """Remove it. What no snapshot holds is moved to a new folder, which is returned."""
        home, kept = self._worktree.home, None
        nested = self._nested_repositories() if self.exists else []
        if names := [*self._worktree.ignored(), *nested] if self.exists else []:
            kept = home.with_name(f"{home.name}~{os.urandom(3).hex()}")
            for name in names:
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).rename(kept / name)
        remove(home)
        return kept

    def _nested_repositories(self) -> Iterable[str]:
        """A snapshot holds only the id of a clone's commit, not its files."""
        entries = self._git.entries(self.snapshot()).items()
        links = (path for path, (mode, _) in entries if mode == SUBMODULE)
        return [path for path in links if (self.path / path / ".git").exists()]
