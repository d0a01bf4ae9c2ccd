"""What live processes, and studies that can be resumed, still need."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import trialog

RECENT = 60.0  # seconds, within which a driver may have stored something and not yet named it


class Use:
    """The state of every study, and which of them are in use."""

    def __init__(self, project: trialog.Project) -> None:
        # Locks before states: a driver that ends in between has recorded all that it did.
        self.live = set(_locked(project))
        self.states = [project.log.replay(it["id"]) for it in project.log.studies()]
        self.live.update(_locked(project))
        #: The workflows that `resume` would run again from the top.
        self.workflows = {it.id for it in self.states if it.workflow and not _has_ended(it)}
        #: The studies that must stay whole: the live ones, those workflows and their children.
        self.needed = self.live | self.workflows | _descendants(self.states, self.workflows)
        #: A crashed driver's jobs go on, and `resume` collects their results.
        self.runs = {
            key
            for state in self.states
            for key in (state.runs if state.id in self.live else state.open_runs)
        }


def _has_ended(state: trialog.State) -> bool:
    """Whether it came to its own end. A spent budget can be raised."""
    stopped = state.stopped
    return bool(stopped and stopped.finished and not stopped.reason.startswith("max-"))


def _descendants(states: list[trialog.State], workflows: set[str]) -> set[str]:
    """The workflows' child studies, and theirs. A fork shares the finished ones."""
    children = {it.id: {step.study for step in it.steps.values() if step.study} for it in states}
    for it in states:
        if it.parent in children:
            children[it.parent].add(it.id)
    found, waiting = set[str](), list(workflows)
    while waiting:
        waiting += (new := children.get(waiting.pop(), set()) - found)
        found |= new
    return found


@contextmanager
def claim(lock: Path, mode: int = fcntl.LOCK_EX) -> Iterator[bool]:
    """Hold a lock file if no process does, and say so. One that is not there is free."""
    try:
        file = lock.open("r+")  # NFS grants an exclusive lock only to a writer
    except (FileNotFoundError, NotADirectoryError):
        yield True
        return
    with file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def _locked(project: trialog.Project) -> Iterator[str]:
    """The studies that have a driver or a turn at work. Their locks start with their id."""
    for lock in (project.data_dir / "locks").glob("*"):
        with claim(lock, fcntl.LOCK_SH) as free:
            if not free:
                yield lock.name.partition(".")[0]
