"""Acts on the planner's steps. Only this thread appends; workers hand their events to it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread

from ..diagnostics import logger
from ..events import Event, SessionFinished, SessionStarted, StudyStopped, StudyWarned, TurnOutcome
from ..git import inputs
from ..model.errors import InfrastructureError, TrialogError
from ..model.rules import Probe
from ..model.state import State
from ..plugins.selection import StudyPlugins
from ..project import Project
from ..store.writer import StudyWriter
from . import brief, canary, jobs, proposals
from .actions import DoubtGuard, MakeCanary, Merge, StartTurn, Stop, Store
from .advice import explain_baseline
from .bench import Bench, Interrupted
from .berth import Berth
from .custody import bugs_explained
from .decision import advance
from .planner import next_step, turns
from .runs import JobWatch, clean_up, record_run
from .turns import LoopTurn

_TICK = 0.2  # how soon a note, a stop request or the end of a pause is seen


@dataclass
class _Task:
    cancel: threading.Event
    watch: JobWatch | None = None
    heard: str = ""


class Driver:
    """Drives one study until it stops. The caller holds the study's lock."""

    def __init__(
        self,
        project: Project,
        writer: StudyWriter,
        cast: StudyPlugins,
        halt: threading.Event,
        propose: bool,
    ) -> None:
        self._project, self._writer, self._cast = project, writer, cast
        self._halt, self._propose = halt, propose
        self._tasks: dict[str, _Task] = {}
        self._done: SimpleQueue[tuple[str, list[Event] | BaseException]] = SimpleQueue()
        self._berths: list[Berth] = []
        self._branched: int | None = None
        self._log = logger().bind(study=writer.id)

    def run(self) -> None:
        state = self._writer.state
        # These turns died with the last driver. Its jobs did not, and `_launch` finds them again.
        self._writer.append(
            *(
                SessionFinished(session=it.key, outcome=TurnOutcome.INTERRUPTED)
                for it in turns(state)
            )
        )
        for key in list(state.runs)[-2 * state.config.slots :]:
            if key not in state.open_runs:
                clean_up(self._cast.backend, key)
        try:
            with bugs_explained():
                while not self._writer.state.stopped:
                    self._conclude(self._loop())
        except BaseException as error:
            self._abandon(error)
            raise
        finally:
            for berth in self._berths:
                berth.release()

    def _loop(self) -> Stop:
        while not self._halt.is_set():
            step = self._step()
            self._follow_champion()
            if isinstance(step, Stop):
                return step
            self._launch()
            if step is None:
                if stop := self._collect(_TICK):
                    return stop
                self._supervise()
        return Stop("stopped", False, "Stopped on request.")

    def _step(self) -> object:
        """Plan and record the intent in one transaction, since other processes append too."""
        rules, git = self._cast.rules, self._project.git
        with self._writer.transaction() as state:
            match step := next_step(state, rules, time.time(), self._propose):
                case Store(events):
                    self._writer.append(*events)
                case Merge():
                    self._writer.append(*proposals.merge(git, state, rules, step))
                case MakeCanary():
                    probe = Probe("canary", seed=state.experiments[0].measurements[0].seed)
                    commit = canary.commit(git, state)
                    self._writer.append(jobs.request(state, rules, probe, commit=commit))
                case DoubtGuard():
                    if isinstance(doubt := canary.doubt_guard(self._project, state), Stop):
                        return doubt
                    self._writer.append(doubt)
                case StartTurn(experiment, origin, harness, model):
                    text = self._project.log.blobs.put(brief.build(self._project, state, step))
                    key = state.next_session
                    self._writer.append(
                        SessionStarted(
                            session=key,
                            harness=harness,
                            brief=text,
                            model=model,
                            experiment=experiment,
                            origin=origin,
                        )
                    )
        return step

    def _launch(self) -> None:
        """Act on every recorded intent that no thread is seeing to."""
        state, cast = self._writer.state, self._cast
        for run in state.open_runs.values():
            if run.key not in self._tasks:
                job = jobs.job_for(state, run, self._project.git, cast.resources)
                watch = JobWatch(self._project, state, cast.backend, job)
                self._spawn(run.key, watch.work, watch)
        for session in turns(state):
            if session.key not in self._tasks:
                harness = cast.harnesses[session.harness]
                turn = LoopTurn(self._project, state, session, harness, self._berths)
                for preparer in cast.preparers:
                    turn.turn = preparer.prepare(turn.turn, state)
                self._spawn(session.key, turn.work)

    def _spawn(
        self,
        key: str,
        work: Callable[[threading.Event], list[Event]],
        watch: JobWatch | None = None,
    ) -> None:
        task = self._tasks[key] = _Task(threading.Event(), watch)

        def report() -> None:
            try:
                self._done.put((key, work(task.cancel)))
            except BaseException as error:
                self._done.put((key, error))

        self._log.debug("started", task=key)
        Thread(target=report, name=key, daemon=True).start()

    def _collect(self, wait: float | None) -> Stop | None:
        """Record the next outcome, if one comes in time."""
        try:
            key, outcome = self._done.get(timeout=wait)
        except Empty:
            return None
        task = self._tasks.pop(key)
        if isinstance(outcome, InfrastructureError):  # the run stays open, for `resume`
            return Stop("backend-failed", False, str(outcome))
        if isinstance(outcome, BaseException):
            raise outcome
        if task.watch is None:
            self._writer.append(*outcome)
        elif outcome:
            record_run(self._writer, self._cast.rules, outcome)
            Thread(target=clean_up, args=(self._cast.backend, key), name="clean-up").start()
        if any(getattr(event, "verifier", "") == "core" for event in outcome):
            return self._check_inputs()
        return None

    def _check_inputs(self) -> Stop | None:
        if changed := inputs.changed(self._project.root, self._writer.state.inputs):
            return Stop("inputs-changed", False, inputs.complaint(changed))
        return None

    def _supervise(self) -> None:
        """End the runs that nobody needs any more, and say why one is waiting."""
        state = self._writer.state
        for key, task in self._tasks.items():
            run, watch = state.open_runs.get(key), task.watch
            if run is None or watch is None:
                continue
            if watch.waiting and watch.waiting != task.heard:
                task.heard = watch.waiting
                self._log.warning(f"Run {key} is waiting: {watch.waiting}")
            if run.experiment is not None and run.experiment not in state.open_experiments:
                task.cancel.set()
            elif run.purpose == "verify" and run.experiment and run.subject == run.experiment:
                self._prune(state, key, watch)

    def _prune(self, state: State, key: str, watch: JobWatch) -> None:
        if watch.began and not watch.pruned and self._cast.early_stops:
            elapsed, text = time.monotonic() - watch.began, watch.output.decode(errors="replace")
            rules = self._cast.early_stops
            reasons = (rule.hopeless(state, state.runs[key], elapsed, text) for rule in rules)
            watch.pruned = next(filter(None, reasons), "")

    def _follow_champion(self, again: bool = False) -> None:
        state = self._writer.state
        if state.champion is not None and (again or state.champion != self._branched):
            self._branched = state.champion
            follow_champion(self._project, self._writer)

    def _conclude(self, stop: Stop) -> None:
        for task in self._tasks.values():
            task.cancel.set()
        while self._tasks:
            if trouble := self._collect(None):
                self._log.warning(f"{trouble.text} A job may be left: run `trialog stop` again.")
        if stop.finished and stop.reason != "idle" and self._propose:
            try:
                for finisher in self._cast.finishers:
                    finisher.finish(Bench(self._project, self._writer, self._cast, self._halt))
            except Interrupted:
                stop = Stop("stopped", False, "Stopped on request.")
            except InfrastructureError as error:
                stop = Stop("backend-failed", False, str(error))
        if stop.reason == "inputs-changed":
            self._decide_vetoed()
        self._follow_champion(again=True)
        with self._writer.transaction() as state:
            text = stop.text
            if stop.reason == "baseline-failed":
                text = explain_baseline(self._project, state)
            orderly = stop.finished or stop.reason == "idle"
            if not (orderly and state.open_experiments):  # or someone has just proposed by hand
                self._writer.append(
                    StudyStopped(reason=stop.reason, finished=stop.finished, text=text)
                )

    def _decide_vetoed(self) -> None:
        state = self._writer.state
        for it in [it for it in state.open_experiments.values() if it.veto]:
            if isinstance(need := advance(state, self._cast.rules, it), Store):
                self._writer.append(*need.events)

    def _abandon(self, error: BaseException) -> None:
        """End the turns and leave the jobs: `resume` will find their results."""
        for task in self._tasks.values():
            if task.watch:
                task.watch.detach = True
            task.cancel.set()
        try:
            while self._tasks:
                key, outcome = self._done.get(timeout=60)
                if self._tasks.pop(key).watch is None and isinstance(outcome, list):
                    self._writer.append(*outcome)  # what the turn cost must be counted
            self._writer.append(
                StudyStopped(reason="error", finished=False, text=str(error) or repr(error))
            )
        except (TrialogError, OSError, Empty):
            self._log.debug("the stop could not be recorded", exc_info=True)


def follow_champion(project: Project, writer: StudyWriter) -> None:
    """Move the study's branch to the champion, or warn once that it stays behind."""
    state = writer.state
    commit, name = state.experiments[state.champion or 0].commit or "", f"trialog/{state.name}"
    ours = {state.experiments[number].commit or "" for number in (0, *state.keeps)}
    if refusal := project.git.set_branch(name, commit, ours):
        text = f"The branch {name} does not follow the champion: {refusal}. `apply` still works."
        if text not in state.warnings:
            writer.append(StudyWarned(text=text))
