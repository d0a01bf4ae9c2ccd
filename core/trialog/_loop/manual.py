"""Growing a study's tree by hand, under the same rules as the loop."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .._git.worktree import Worktree, remove
from .._model.agents import Entry, Harness, TurnResult
from .._model.errors import TrialogError, UsageError
from .._model.state import Experiment, State
from .._plugins.cast import build_preparers, load_plugins
from ..events import DecisionMade, ExperimentDescribed, Origin, ProposalMade, SessionStarted
from . import budgets, custody, inputs, proposals, start, turns
from .driver import follow_champion
from .study import Study


class Workspace:
    """A private worktree that lasts until it is removed."""

    def __init__(self, study: Study, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise UsageError(f"{name!r} cannot name a workspace. Use letters, digits, - and _.")
        self._study = study
        home = study.project.cache_dir / "manual" / study.state.id / name
        self._worktree = Worktree(study.project, home)
        self.path = self._worktree.path

    def switch(self, revision: str) -> None:
        """Hold exactly this commit or tree. Edits are dropped, so take a `snapshot` first."""
        git, link = self._study.project._git, self._study.state.config.link
        commit = git.resolve(f"{revision}^{{commit}}") or git.commit(revision, [], "workspace")
        self._worktree.home.mkdir(parents=True, exist_ok=True)
        self._worktree.switch(commit, link)
        for name in link:
            inputs.copy_if_small(self.path / name)

    def snapshot(self) -> str:
        """The tree of the files as they are now, less those that git ignores."""
        return self._worktree.snapshot()

    def remove(self) -> None:
        remove(self._worktree.home)


class Hand:
    """What a person, or an agent in a manual session, may do to a study."""

    def __init__(self, study: Study) -> None:
        self._study, self._stream, self._project = study, study._stream, study.project

    def propose(
        self,
        description: str,
        parent: int,
        tree: str | None = None,
        *,
        number: int | None = None,
        draft: bool = False,
    ) -> Experiment:
        """Commit a tree (by default the parent's) as a child of `parent`.

        `number` proposes an earlier experiment again, which is refused once it has a result. Unless
        it is a draft, a driver then runs it: see `Study.drive`.
        """
        text = self._project.log.mask(" ".join(description.split()))[:300]
        with self._stream.transaction() as state:
            if not draft and not state.config.verify:
                raise UsageError("The study has no command to run. Set one with --verify.")
            if number is not None:
                self._check_unfrozen(state, number)
            if number == 0:
                return self._run_baseline(state, tree)
            before = state.experiment(parent)
            if before.draft and before.number:
                raise UsageError(f"Experiment {parent} is a draft and may change. Run it first.")
            rival = state.experiments[state.champion or 0]
            number = state.next_number if number is None else number
            # Built on anything but the champion, it is an alternative to it.
            origin = Origin("manual", (parent,), rival.number, parent == rival.number)
            events = proposals.propose(
                *(self._project._git, state.id, number, tree or before.tree or ""),
                *([before], rival, origin, text),
                draft=draft,
            )
            self._stream.append(*events)
            return state.experiments[number]

    def describe(self, number: int, text: str) -> None:
        with self._stream.transaction() as state:
            self._stream.append(ExperimentDescribed(state.experiment(number).number, text[:4000]))

    def cancel(self, number: int) -> None:
        """End a pending experiment. Its driver cancels the run."""
        with self._stream.transaction() as state:
            if (it := state.experiment(number)).status != "pending":
                raise UsageError(f"Experiment {number} is already over ({it.status}).")
            self._stream.append(DecisionMade(number, "cancelled", "Cancelled by hand."))

    def promote(self, number: int) -> None:
        """Make an experiment that ran the champion. It is flagged as promoted by hand."""
        with self._stream.transaction() as state:
            it = state.experiment(number)
            if it.status not in ("done", "discard", "keep", "baseline"):
                raise UsageError(
                    f"Experiment {number} is {it.status}. Only one that ran and passed its "
                    "verifiers can be promoted."
                )
            if self._project.in_session and state.config.direction and number != state.champion:
                raise TrialogError(
                    "In a study with a metric the judge decides. Only the user can overrule it, "
                    "from outside a session."
                )
            status, reason = "keep" if number else it.status, f"Promoted by hand. {it.reason}"
            decision = DecisionMade(
                number, status, reason, it.value, True, it.evidence, ("by-hand",)
            )
            self._stream.append(decision)
        follow_champion(self._project, self._stream)

    def take_turn(
        self,
        workspace: Workspace,
        prompt: str,
        harness: str = "",
        model: str = "",
        *,
        conversation: str | None = None,
        interactive: bool = False,
        env: dict[str, str] | None = None,
        emit: Callable[[Entry], None] = lambda entry: None,
    ) -> TurnResult:
        """Give an agent a turn in a workspace. It is recorded, and counts against the budgets."""
        project, config = self._project, self._study.state.config
        plugins = load_plugins(project, config)
        harness = harness or self.default_harness()
        agent: Harness = plugins.build("harness", harness, config, project)
        start.check_budgets(config, harness, agent.abilities.priced, agent.abilities.metered)
        if interactive and not agent.abilities.interactive:
            raise UsageError(f"The harness {harness} has no interface of its own. Give a prompt.")
        if not (found := agent.detect()).ready:
            raise UsageError(f"The harness {harness} is not ready. {found.detail}")
        preparers, brief = build_preparers(project, config, plugins), project.log.blobs.put(prompt)
        with turns.scratch_folder(project) as scratch, custody.halted_by_signals() as halt:
            with self._stream.transaction() as state:
                if stop := budgets.exhausted(
                    state, state.time if state.mode != "loop" else time.time()
                ):
                    raise TrialogError(f"{stop.text} Raise it with `trialog resume`.")
                key = f"s{len(state.sessions) + 1}"
                self._stream.append(
                    SessionStarted(key, harness, brief, model, None, Origin("manual"))
                )
                turn = turns.new_turn(
                    state, state.sessions[key], prompt, workspace.path, Path(scratch)
                )
            turn = replace(turn, conversation=conversation, interactive=interactive, emit=emit)
            turn = replace(turn, env={**turn.env, **(env or {})})
            if not interactive:  # there, Ctrl-C belongs to the agent's interface
                turn = replace(turn, cancel=halt)
            for preparer in preparers:
                turn = preparer.prepare(turn, state)
            result, finished = turns.take(project, config, key, agent, turn)
        self._stream.append(finished)
        return result

    def default_harness(self) -> str:
        """The study's harness or, if it has none, the one that is ready."""
        config = self._study.state.config
        plugins = load_plugins(self._project, config)
        return config.team[0][0] or start.choose_harness(self._project, config, plugins)

    def _check_unfrozen(self, state: State, number: int) -> None:
        it = state.experiment(number)
        running = any(run.outcome is None for run in it.runs)
        has_children = any(number in other.parents for other in state.experiments.values())
        if not it.draft and (
            it.status != "cancelled" or it.results("verify") or running or has_children
        ):
            why = "is being run" if it.status == "pending" else f"has a result ({it.status})"
            raise TrialogError(
                f"Experiment {number} {why}, so its commit is frozen. Put further changes in a "
                f"child: trialog exp create --parent {number}"
            )

    def _run_baseline(self, state: State, tree: str | None) -> Experiment:
        it = state.experiments[0]
        if tree not in (None, it.tree):
            raise TrialogError("The baseline is frozen. Put changes in a child: trialog exp create")
        self._stream.append(ProposalMade(0, it.commit, it.tree, it.description, it.origin))
        return state.experiments[0]
