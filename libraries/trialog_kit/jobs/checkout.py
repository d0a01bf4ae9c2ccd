"""Readies a reused checkout for a job, so that nothing left in it can stand in for new code."""

import os
import shlex
import time
from pathlib import Path, PurePath

from trialog.git.worktree import Worktree
from trialog.model.compute import Job
from trialog.project import Project

# Build tools miss a change to these: make tracks neither its own flags nor, unasked, headers.
RECIPES = (
    "[Mm]akefile*",
    "GNUmakefile",
    "*.mk",
    "*.h",
    "*.hh",
    "*.hpp",
    "*.hxx",
    "*.cuh",
    "*.inc",
)


def prepare(project: Project, worktree: Worktree, job: Job, folder: Path) -> str:
    """Switch to the job's commit, and return the setup command that is still needed."""
    home = worktree.home
    stamp, made, finished = home / "setup-key", home / "setup-made", home / "finished"
    set_up = bool(job.setup) and stamp.exists() and stamp.read_text() == job.setup_key
    keep = os.fsdecode(made.read_bytes()).split("\0")[:-1] if set_up else []
    if job.cache and finished.exists() and _cache_holds(project, finished.read_text(), job):
        keep += job.cache
        # Tools that compare whole seconds must see each switched file as newer than the cache.
        time.sleep(min(1.05, max(0.0, int(finished.stat().st_mtime) + 1.02 - time.time())))
    elif job.cache and set_up and any(_overlap(path, job.cache) for path in keep):
        keep, set_up = [], False
    finished.unlink(missing_ok=True)
    if not set_up:
        stamp.unlink(missing_ok=True)
    worktree.switch(job.commit, job.link, keep)
    for name in job.cache:
        worktree.make_folder(name)
    if not job.setup or stamp.exists():
        return ""
    # What setup made is whatever is untracked after it. The wrapper's folder takes the list,
    # since a sandbox may write nowhere else.
    listing = shlex.quote(str(folder / "files/.out/.setup-made"))
    # If it edits tracked files, the next run would undo that, so it must run for each.
    note = f"! git diff-files --quiet || git ls-files -z --others --directory > {listing}"
    return f"(\n{job.setup}\n) && {{ {note}; }}"


def finish(home: Path, job: Job, folder: Path, exited: bool) -> None:
    """Note what the job's checkout now holds. Without this note, the next job starts cold."""
    listing = folder / "files/.out/.setup-made"
    if listing.exists():
        listing.replace(home / "setup-made")
        if (folder / "running").exists():
            (home / "setup-key").write_text(job.setup_key)
    if exited and job.cache:  # a killed build leaves half-written files that look up to date
        (home / "finished").write_text(f"{job.cache_key} {job.commit}")


def _overlap(path: str, caches: tuple[str, ...]) -> bool:
    one = PurePath(path)
    return any(one.is_relative_to(name) or PurePath(name).is_relative_to(one) for name in caches)


def _cache_holds(project: Project, stamp: str, job: Job) -> bool:
    key, _, previous = stamp.rpartition(" ")
    if key != job.cache_key:
        return False
    if previous == job.commit:
        return True
    return bool(project.git.resolve(f"{previous}^{{commit}}")) and not any(
        change.action == "D" or any(map(PurePath(change.path).match, RECIPES))
        for change in project.git.changes(previous, job.commit)
    )
