"""Sees one job through on a backend, and has the verifiers read it."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from ..events import Event, RunFinished, RunOutcome, Status, VerificationRecorded
from ..git import inputs
from ..model import budgets
from ..model.compute import Backend, Job
from ..model.config import Config
from ..model.errors import InfrastructureError
from ..model.rules import Output
from ..model.state import State
from ..plugins.selection import Rules
from ..project import Project
from ..store.writer import StudyWriter
from .decision import recorded

_POLL = 0.25
_KEPT_OUTPUT, _LIVE_OUTPUT = 2**20, 2**16


class JobWatch:
    """Starts a job, or finds it again, and waits for it. `work` runs on a worker thread."""

    def __init__(self, project: Project, state: State, backend: Backend, job: Job) -> None:
        self.job = job
        self.output = b""  # the latest part
        self.began: float | None = None
        self.waiting = ""  # why it is queued, or the backend cannot be reached
        self.pruned = ""  # set from outside: the reason to end it early
        self.detach = False  # set from outside: on cancellation, leave the job running
        self._project, self._backend = project, backend
        self._config: Config = state.config
        self._inputs: Mapping[str, str] = state.inputs
        hidden = job.key in state.runs and state.runs[job.key].hidden
        self._live = None if hidden else project.live_file(job.key)

    def work(self, cancel: threading.Event, tick: Callable[[], None] = lambda: None) -> list[Event]:
        try:
            return self._watch(cancel, tick)
        finally:
            if self._live:
                with suppress(OSError):
                    self._live.unlink()

    def _publish(self) -> None:
        """Keep `Project.live_output` current. Failing to must not cost the run."""
        if self._live:
            with suppress(OSError):
                self._live.parent.mkdir(mode=0o700, exist_ok=True)
                draft = self._live.with_suffix(".new")
                draft.write_bytes(self.output[-_LIVE_OUTPUT:])
                draft.replace(self._live)

    def _watch(self, cancel: threading.Event, tick: Callable[[], None]) -> list[Event]:
        key, ensured, offset = self.job.key, False, 0
        failures, retries, since = 0, 0, 0.0
        while not (cancel.is_set() or self.pruned):
            tick()
            try:
                if not ensured:
                    self._backend.ensure(self.job)
                    ensured = True
                status = self._backend.poll(key, offset, _POLL)
            except (InfrastructureError, OSError) as error:
                # The job may be alive behind a broken connection, so it is never given up here.
                remedy = error.remedy if isinstance(error, InfrastructureError) else "retry"
                since = since if failures else time.monotonic()
                failures, retries = failures + 1, retries + (remedy == "retry")
                patient = time.monotonic() - since < self._config.max_wait
                if remedy == "stop" or retries >= self._config.max_failures or not patient:
                    raise InfrastructureError(str(error), "stop") from error
                self.waiting = str(error)
                cancel.wait(min(60.0, budgets.pause(self._config.backoff, failures)))
                continue
            failures = retries = 0
            offset += len(status.output)
            self.output, self.waiting = (self.output + status.output)[-_KEPT_OUTPUT:], status.detail
            if status.output and status.state != "done":
                self._publish()
            if status.state == "running" and self.began is None:
                self.began = time.monotonic()
            if status.state == "lost":
                return [
                    RunFinished(
                        run=key, outcome=RunOutcome.RETRY, error=f"A job was lost: {status.detail}"
                    )
                ]
            if status.state == "done" and (result := status.result):
                put = self._project.log.blobs.put
                finished = RunFinished(
                    run=key,
                    outcome=result.outcome,
                    exit_code=result.exit_code,
                    duration=result.duration,
                    output=put(result.output),
                    stdout=put(result.stdout),
                    files={name: put(path.read_bytes()) for name, path in result.files.items()},
                    host=result.host,
                    device=self.job.device,
                    touched=result.touched,
                    error=result.error,
                )
                return [finished, *self._spoiled_inputs()]
        if self.detach:
            return []
        self._backend.cancel(key)
        if not self.pruned:
            return [RunFinished(run=key, outcome=RunOutcome.CANCELLED)]
        blob = self._project.log.blobs.put(self.output)
        elapsed = time.monotonic() - (self.began or time.monotonic())
        return [
            RunFinished(
                run=key,
                outcome=RunOutcome.PRUNED,
                exit_code=None,
                duration=elapsed,
                output=blob,
                error=self.pruned,
            )
        ]

    def _spoiled_inputs(self) -> list[Event]:
        return [
            VerificationRecorded(
                verifier="core",
                run=self.job.key,
                veto=Status.REJECTED,
                reason=f"The linked input {name} changed during the run.",
            )
            for name in inputs.changed(self._project.root, self._inputs)[:1]
        ]


def record_run(writer: StudyWriter, rules: Rules, events: list[Event]) -> None:
    """Store a run's end together with the findings on it, so that no run is left unread."""
    finished, *vetoes = events
    assert isinstance(finished, RunFinished)
    with writer.transaction() as state:
        writer.append(finished)
        run = state.runs[finished.run]
        for veto in vetoes:
            assert isinstance(veto, VerificationRecorded)
            writer.append(
                VerificationRecorded(
                    verifier="core",
                    experiment=run.experiment,
                    run=run.key,
                    veto=veto.veto,
                    reason=veto.reason,
                )
            )
        if run.outcome == "exited":
            output = Output(writer.log.blobs, run)
            for name, verifier in rules.verifiers.items():
                if finding := verifier.read(state, run, output):
                    writer.append(recorded(name, finding, run.experiment, run.key))


def clean_up(backend: Backend, key: str) -> None:
    """Remove a recorded job's files. The result is safe, so a failure here loses nothing."""
    with suppress(InfrastructureError, OSError):
        backend.cancel(key)
