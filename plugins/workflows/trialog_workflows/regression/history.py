"""Finds the two commits to compare, and the history between them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from trialog import Project, UsageError

from ..checkout import dirty, resolve

_TRUNKS = ("main", "master", "origin/HEAD", "origin/main", "origin/master")


class Span(Struct):
    base: str
    candidate: str
    notes: list[str]


def span(root: Path, base: str, head: str, uncommitted: bool) -> Span:
    """The two commits to compare. Raises `UsageError` if there is nothing to compare."""
    project = Project(root)
    name = base or next((it for it in _TRUNKS if resolve(project, it)), "")
    if not (tip := name and resolve(project, name)):
        problem = f"--base {base} names no commit" if base else "There is no main or master branch"
        raise UsageError(f"{problem} here. Give --base a branch, a tag or a commit.")
    start = project.git.maybe("merge-base", tip, head) or tip
    notes = [f"{name} has moved on, so the base is where the two part."] * (start != tip)
    left_out = head == resolve(project, "HEAD") and bool(dirty(project))
    if left_out and uncommitted:
        return Span(start, _snapshot(project, head), [*notes, "Uncommitted work is included."])
    if start == head and (left_out or not base or start != tip):
        fix = (
            "Commit your work, or pass --uncommitted"
            if left_out
            else "Name an earlier commit, like --base HEAD~1"
        )
        raise UsageError(
            f"There is nothing to compare: {name} already holds HEAD ({head[:7]}). {fix}."
        )
    if start == head:
        notes.append("The base and the candidate are the same commit.")
    if left_out:
        notes.append("Uncommitted work was NOT tested. To include it, pass --uncommitted.")
    return Span(start, head, notes)


def _snapshot(project: Project, head: str) -> str:
    """A commit of the files as they are, on no branch. The user's index is left alone."""
    git = project.git
    with TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git.raw("read-tree", head, env=env)
        git.raw("add", "--all", "--", ":/", env=env)
        tree = git.text("write-tree", env=env)
    return git.commit(tree, [head], "Uncommitted work")


def between(project: Project, bad: str, good: tuple[str, ...]) -> list[str]:
    """The commits that could have brought a fault in, the best to test first."""
    listing = project.git.text("rev-list", "--bisect-all", bad, *(f"^{it}" for it in good), "--")
    return [line.split()[0] for line in listing.splitlines()]


def subject(project: Project, commit: str) -> str:
    """The first line of a commit's message."""
    line = project.git.raw("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
    return line.decode(errors="replace").strip()[:200]
