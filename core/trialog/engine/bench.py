"""Runs outside the loop, for commands such as `confirm`. They are recorded like any other."""

import threading
from collections.abc import Sequence
from hashlib import sha256
from typing import Protocol

from ..events import PluginEvent, StopRequested, StudyConfirmed
from ..model import budgets
from ..model.errors import InfrastructureError, TrialogError
from ..model.rules import Probe
from ..model.state import RESULTS, Run, State
from ..plugins.selection import StudyPlugins
from ..project import Project
from ..store.writer import StudyWriter
from . import jobs
from .runs import JobWatch, clean_up, record_run


class Interrupted(TrialogError):
    """Work on the bench was stopped on request."""


class Bench:
    """A study's backend and verifiers, while this process holds its driver lock."""

    def __init__(
        self, project: Project, writer: StudyWriter, cast: StudyPlugins, cancel: threading.Event
    ) -> None:
        self._project, self._writer, self._cast, self._cancel = project, writer, cast, cancel
        self._heard = writer.state.seq  # an earlier request to stop was meant for earlier work

    @property
    def state(self) -> State:
        return self._writer.state

    def measure(self, label: str, probe: Probe, commit: str | None = None) -> Run:
        """Run a probe on its `subject`, or on a commit from `without`, and have it read.

        A label that was used before gives that run again, so interrupted work is not repeated.
        """
        state, failures = self.state, 0
        mark = sha256(label.encode()).hexdigest()[:16]
        name = f"{state.id}-{mark}"
        if state.forks and probe.purpose.startswith("step:"):  # a fork keeps its steps' results
            for run in state.runs.values():
                if f"-{mark}-" in run.key and run.outcome in RESULTS:
                    return run
        for attempt in range(2**31):
            key = f"{name}-{attempt}"
            if key not in self.state.runs:
                request = jobs.request(self.state, self._cast.rules, probe, commit=commit, key=key)
                self._writer.append(request)
            run = self.state.runs[key]
            if run.outcome is None:
                self._see_through(run)
                if run.outcome == "cancelled":
                    raise Interrupted("Stopped on request.")
                failures += run.outcome not in RESULTS
                if run.outcome == "stop" or failures >= state.config.max_failures:
                    raise InfrastructureError(run.error or "The machine keeps sleeping.", "stop")
                if run.outcome not in RESULTS:
                    self._cancel.wait(budgets.pause(state.config.backoff, failures))
            if run.outcome in RESULTS:
                break
        return run

    def record(self, event: PluginEvent | StudyConfirmed) -> None:
        self._writer.append(event)

    def without(self, keeps: Sequence[int]) -> str | None:
        """A commit of the champion less these keeps of its lineage. None on a conflict."""
        git, line = self._project.git, self.state.lineage()
        commit = line[-1].commit or ""
        for before, keep in reversed(list(zip(line, line[1:], strict=False))):
            if keep.number in keeps:
                tree = git.transplant(commit, keep.commit or "", before.commit or "")
                if tree is None:
                    return None
                commit = git.commit(tree, [commit], f"Remove: {keep.description}")
        git.pin(self.state.id, commit)
        return commit

    def branch(self, suffix: str, commit: str) -> str:
        """Point the branch `trialog/<study>-<suffix>` at a commit, and return its name."""
        git, name = self._project.git, f"trialog/{self.state.name}-{suffix}"
        if refusal := git.set_branch(name, commit):
            raise TrialogError(f"The branch {name} was left alone: {refusal}. Use commit {commit}.")
        return name

    def _see_through(self, run: Run) -> None:
        job = jobs.job_for(self.state, run, self._project.git, self._cast.resources)
        watch = JobWatch(self._project, self.state, self._cast.backend, job)
        record_run(self._writer, self._cast.rules, watch.work(self._cancel, self._heed_stop))
        clean_up(self._cast.backend, run.key)

    def _heed_stop(self) -> None:
        for record in self._writer.log.records(self._writer.id, self._heard):
            self._heard = record.seq
            if isinstance(record.event, StopRequested):
                self._cancel.set()


class Finisher(Protocol):
    """Makes further runs when a study has ended, such as a confirmation."""

    def finish(self, bench: Bench) -> None:
        """Do a finished study's last work. It is called again if the study is resumed."""
