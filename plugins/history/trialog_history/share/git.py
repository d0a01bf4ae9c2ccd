"""Runs git with a scratch object store for whatever it writes or fetches.

So no event stays among the repository's objects, where `redact` could not erase it, and nothing
fetched gets there before it has been checked. No hook ever runs against the scratch store.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

import trialog
from trialog.kit import TRIMMED, Eraser

_RECENT = 60.0  # seconds, within which another process may be about to use a lent object
_UNSYNCED = "-c", "core.fsync=none"  # the scratch store need not survive a power cut


class ScratchGit:
    """`project.git`, reading the repository's objects and writing to the folder `scratch`."""

    def __init__(self, project: trialog.Project, eraser: Eraser, env: dict[str, str]) -> None:
        self.project, self.eraser, self.env = project, eraser, env
        self.scratch = Path(env["GIT_OBJECT_DIRECTORY"])

    def stream(
        self, *arguments: str, lines: Iterable[str] = ()
    ) -> AbstractContextManager[IO[bytes]]:
        return self.project.git.stream(*arguments, stdin=joined(lines), env=self.env)

    def text(
        self, *arguments: str, lines: Iterable[str] = (), env: dict[str, str] | None = None
    ) -> str:
        git, environment = self.project.git, self.env | (env or {})
        output = git.raw(*_UNSYNCED, *arguments, stdin=joined(lines), env=environment)
        return os.fsdecode(output).strip()

    def read(self, objects: Iterable[str]) -> Iterator[bytes]:
        """The content of each object, one at a time."""
        with self.stream("cat-file", "--batch", lines=objects) as output:
            while header := output.readline().split():
                if not header[-1].isdigit():
                    raise trialog.TrialogError(f"The object {header[0].decode()[:12]} is missing.")
                yield output.read(int(header[-1]))
                output.readline()

    def pins(self, study: str) -> list[str]:
        return sorted(self.project.git.pinned(study))

    def copies(self) -> dict[str, str]:
        """For each commit that `gc` or a colleague's `push` has trimmed, its copy."""
        listing = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", TRIMMED)
        return dict(line.split() for line in listing.splitlines())

    def commits(self, tips: Iterable[str], without: Iterable[str]) -> list[str]:
        """All that the tips hold, newest first. What is in `without` need not be here."""
        lines = [*tips, *(f"^{it}" for it in without)]
        return self.text("rev-list", "--ignore-missing", "--stdin", lines=lines).split()

    def descendants(self, commits: set[str], among: list[str]) -> set[str]:
        """The commits, and those of `among` that descend from one."""
        found = set(commits)
        listing = "rev-list", "--topo-order", "--reverse", "--parents", "--stdin"
        for line in self.text(*listing, lines=among).splitlines() if found else ():
            if not found.isdisjoint(family := line.split()):
                found.add(family[0])
        return found

    def adopt(self, commits: Iterable[str]) -> None:
        """Check these commits and all that they hold, and copy it into the repository."""
        listing = "rev-list", "--objects", "--stdin", "--not", "--all"
        if objects := self.text(*listing, lines=commits):
            self._copy(objects.split("\n"), "index-pack", "--strict", "--stdin")

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Have the scratch objects in the repository itself for a while, for a hook to read.

        Those that the hook makes use of stay there.
        """
        alone = self.env | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ""}
        objects = {name for name, _, _ in self.eraser.stored(alone)}
        objects.difference_update(name for name, _, _ in self.eraser.stored())
        self.eraser.mark(objects)
        try:
            self._copy(objects, *_UNSYNCED, "unpack-objects", "-q")
            earlier = time.time() - 2 * _RECENT
            for name in objects:
                with suppress(FileNotFoundError):
                    path = self.project.git_dir / "objects" / name[:2] / name[2:]
                    os.utime(path, (earlier, earlier))
            yield
        finally:
            self.eraser.erase(_RECENT)

    def _copy(self, objects: Iterable[str], *reader: str) -> None:
        with self.stream("pack-objects", "-q", "--stdout", lines=objects) as pack:
            self.project.git.raw(*reader, stdin=pack, hold=(self.eraser.lock,))


def joined(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))


@contextmanager
def scratch_git(project: trialog.Project) -> Iterator[ScratchGit]:
    """A `ScratchGit`, under the repository's lock. It first clears up after a killed command."""
    with Eraser(project) as eraser, eraser.scratch() as env:
        eraser.erase(_RECENT)
        yield ScratchGit(project, eraser, env)
