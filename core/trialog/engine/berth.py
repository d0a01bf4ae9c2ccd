"""The worktrees of the loop's turns. Each is reset while its last proposal is being measured."""

from collections.abc import Sequence
from contextlib import suppress
from threading import Thread

from ..git import inputs
from ..git.commands import GitError
from ..git.worktree import Worktree
from ..project import Project


class Berth:
    """A leased worktree, and the commit that it is known to hold untouched."""

    def __init__(self, project: Project, link: Sequence[str]) -> None:
        self.worktree = Worktree.lease(project, "sessions")
        self._link = link
        self._holds: str | None = None
        self._tidying: Thread | None = None

    def occupy(self, commit: str) -> None:
        """Hold exactly `commit`, for an agent that is about to change it."""
        self._settle()
        holds, self._holds = self._holds, None
        if holds != commit:
            self._lay(commit)

    def tidy(self, likely: str) -> None:
        """Start getting ready for the commit that the next turn will probably want."""

        def work() -> None:
            with suppress(GitError, OSError):  # `occupy` then meets the failure, and reports it
                self._lay(likely)
                self._holds = likely

        self._tidying = Thread(target=work, name="tidy")
        self._tidying.start()

    def release(self) -> None:
        self._settle()
        self.worktree.release()

    def _settle(self) -> None:
        if self._tidying:
            self._tidying.join()

    def _lay(self, commit: str) -> None:
        self.worktree.switch(commit, self._link)
        for name in self._link:
            inputs.shield(self.worktree.path / name)
