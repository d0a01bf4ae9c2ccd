"""A step in which an agent takes a turn, in a throw-away worktree."""

from dataclasses import replace
from pathlib import Path
from threading import Lock

import msgspec

from trialog.api import readiness
from trialog.engine import proposals, turns
from trialog.engine.actions import Stop
from trialog.engine.berth import Berth
from trialog.events import Change, Origin, Purpose, SessionStarted
from trialog.git import inputs
from trialog.model import budgets
from trialog.model.agents import Harness
from trialog.model.errors import UsageError
from trialog.plugins.selection import StudyPlugins
from trialog.project import Project

from .cache import Halt, StepCache


class Reply(msgspec.Struct, frozen=True):
    """What an agent said and changed. With no change, `commit` is the one that it was given."""

    text: str
    commit: str
    description: str = ""
    changes: tuple[Change, ...] = ()


class Agents:
    def __init__(self, project: Project, cache: StepCache, cast: StudyPlugins) -> None:
        self._project, self._cache, self._cast = project, cache, cast
        self._ready: dict[tuple[str, str], Harness] = {}
        self._lock = Lock()

    def turn(self, name: str, prompt: str, commit: str, agent: str, keep: bool) -> Reply:
        cache = self._cache
        key, number = cache.key(name, prompt, commit, keep), cache.count(name)
        if not cache.finished(key):
            cache.afford()
            cache.begin(key, name)
            env = {"TRIALOG_STEP": name, "TRIALOG_STEP_NUMBER": str(number)}
            while not self._attempt(key, name, prompt, commit, agent, keep, env):
                self._back_off()
        reply: Reply = cache.result(key, Reply)
        return reply

    def _attempt(
        self,
        key: str,
        name: str,
        prompt: str,
        commit: str,
        agent: str,
        keep: bool,
        env: dict[str, str],
    ) -> bool:
        project, cache, writer = self._project, self._cache, self._cache.writer
        config = writer.state.config
        kind, model, harness = self._harness(agent)
        if notes := writer.refresh().notes:
            listed = "".join(f"- {note}\n" for note in notes)
            prompt = f"# Notes from the user\n\n{listed}\n{prompt}"
        brief = project.log.blobs.put(prompt)
        berth = Berth(project, config.link)
        try:
            berth.occupy(commit)
            with turns.scratch_folder(project) as scratch:
                with writer.transaction() as state:
                    cache.afford()
                    session = state.next_session
                    origin = Origin(Purpose.STEP, tag=name)
                    writer.append(
                        SessionStarted(
                            session=session,
                            harness=kind,
                            brief=brief,
                            model=model,
                            experiment=None,
                            origin=origin,
                        )
                    )
                    tree, text = berth.worktree.path, project.log.blobs.text(brief)
                    turn = turns.new_turn(state, state.sessions[session], text, tree, Path(scratch))
                turn = replace(turn, env={**turn.env, **env}, cancel=cache.halt)
                for preparer in self._cast.preparers:
                    turn = preparer.prepare(turn, state)
                result, finished = turns.take(project, config, session, harness, turn)
            if finished.outcome != "ok":
                writer.append(finished)
                return False
            if spoiled := inputs.changed(project.root, state.inputs):
                writer.append(finished)
                raise Halt(Stop("inputs-changed", False, inputs.complaint(spoiled)))
            reply = Reply(project.log.mask(result.text), commit)
            cache.finish(key, name, self._keep(reply, berth) if keep else reply, finished)
            return True
        finally:
            berth.release()

    def _keep(self, reply: Reply, berth: Berth) -> Reply:
        git, tree = self._project.git, berth.worktree.snapshot()
        description, _ = proposals.read_message(reply.text)
        commit = reply.commit
        if changes := git.changes(commit, tree):
            commit = git.commit(tree, [commit], f"experiment: {description}")
            git.pin(self._cache.writer.id, commit)
        return Reply(reply.text, commit, description, changes)

    def _back_off(self) -> None:
        self._cache.heed()
        state = self._cache.writer.state
        streak = state.turn_failures
        if stop := budgets.hopeless(state, streak, "agent-failed"):
            raise Halt(stop)
        self._cache.halt.wait(budgets.pause(state.config.backoff, streak.count) if streak else 0)
        self._cache.heed()

    def _harness(self, agent: str) -> tuple[str, str, Harness]:
        config = self._cache.writer.state.config
        name, model = agent.partition(":")[::2] if agent else config.team[0]
        name = name or config.team[0][0]
        if not name:
            raise UsageError("This step needs an agent. Resume with --harness or --agent-cmd.")
        with self._lock:
            if (name, model) not in self._ready:
                config = msgspec.structs.replace(config, harness=name, model=model, agents=())
                harness = self._cast.plugins.build("harness", name, config, self._project)
                readiness.check_harness(config, name, harness, prompted=True)
                self._ready[name, model] = harness
        return name, model, self._ready[name, model]
