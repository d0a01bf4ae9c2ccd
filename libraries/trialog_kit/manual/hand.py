"""Growing a study's tree by hand, under the same rules as the loop."""

import fcntl
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import current_thread, main_thread

import msgspec

from trialog.api import readiness
from trialog.api.study import Study
from trialog.engine import custody, proposals, turns
from trialog.engine.driver import follow_champion
from trialog.events import (
    DecisionMade,
    ExperimentDescribed,
    Origin,
    ProposalMade,
    Purpose,
    SessionFinished,
    SessionStarted,
    Status,
    StudyReconfigured,
    TurnOutcome,
)
from trialog.model.agents import Entry, Harness, TurnResult
from trialog.model.errors import TrialogError, UsageError
from trialog.model.state import Experiment, Run, State
from trialog.plugins.selection import build_preparers, load_plugins, resolve_profile

from . import turn_locks
from .workspace import Workspace


class Hand:
    """What a person, or an agent in a manual session, may do to a study."""

    def __init__(self, study: Study) -> None:
        study.state.require_code()
        self._study, self._writer, self._project = study, study.writer, study.project
        self._detected: set[tuple[str, str]] = set()  # asking an agent's program takes seconds
        custody.note_dead_driver(self._writer)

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

        `number` replaces a draft's commit, and is refused for any other experiment. Unless the
        result is a draft, a driver then runs it: see `Study.drive`.
        """
        text = self._project.log.mask(" ".join(description.split()))[:300]
        with self._writer.transaction() as state:
            if not draft:
                _check_command(state)
            if number is not None and not (number and state.experiment(number).draft):
                raise _frozen(state.experiments[number])
            before = state.experiment(parent)
            if before.draft and before.number:
                raise UsageError(f"Experiment {parent} is a draft and may change. Run it first.")
            rival = state.experiments[state.champion or 0]
            number = state.next_number if number is None else number
            # Built on anything but the champion, it is an alternative to it.
            origin = Origin(Purpose.MANUAL, (parent,), rival.number, parent == rival.number)
            events = proposals.propose(
                *(self._project.git, state.id, number, tree or before.tree or ""),
                *([before], rival, origin, text),
                draft=draft,
            )
            self._writer.append(*events)
            return state.experiments[number]

    def queue(self, number: int, tree: str | None = None) -> Experiment:
        """Have a commit run as it is: the baseline, or one that has no result from the command.

        A `tree` that differs from the experiment's is refused.
        """
        with self._writer.transaction() as state:
            it = state.experiment(number)
            if tree not in (None, it.tree):
                raise _frozen(it)
            _check_command(state)
            if number in state.open_experiments:
                return it
            if any(run.outcome is None for run in it.runs):
                raise TrialogError(f"The run of experiment {number} is still ending. Try again.")
            unmeasured = it.status == "cancelled" and not it.results("verify")
            mendable = not number and it.status not in ("baseline", "done")
            if not (it.draft or unmeasured or mendable or self._command_changed_since(it)):
                raise _frozen(it)
            origin = msgspec.structs.replace(it.origin, purpose="manual") if number else it.origin
            fields = {name: getattr(it, name) for name in ProposalMade.__struct_fields__[1:]}
            fields.update(origin=origin, draft=False)
            self._writer.append(ProposalMade(experiment=number, **fields))
            return state.experiments[number]

    def describe(self, number: int, text: str) -> None:
        with self._writer.transaction() as state:
            self._writer.append(
                ExperimentDescribed(
                    experiment=state.experiment(number).number, description=text[:4000]
                )
            )

    def cancel(self, number: int) -> None:
        """End a pending experiment. Its driver cancels the run."""
        with self._writer.transaction() as state:
            if (it := state.experiment(number)).status != "pending":
                raise UsageError(f"Experiment {number} is already over ({it.status}).")
            self._writer.append(
                DecisionMade(
                    experiment=number, status=Status.CANCELLED, reason="Cancelled by hand."
                )
            )

    def promote(self, number: int) -> None:
        """Make an experiment that ran the champion. It is flagged as promoted by hand."""
        with self._writer.transaction() as state:
            it = state.experiment(number)
            if number == state.champion:
                return
            if it.status not in ("done", "discard", "keep", "baseline"):
                raise UsageError(
                    f"Experiment {number} is {'a draft' if it.draft else it.status}. Only one "
                    "that ran to its end can be promoted."
                )
            if self._project.in_session and state.config.direction:
                raise TrialogError(
                    "In a study with a direction the judge decides. Only the user can overrule "
                    "it, from their own checkout."
                )
            status = Status.KEEP if number else it.status
            reason = "Promoted by hand. " + it.reason.removeprefix("Promoted by hand. ")
            self._writer.append(
                DecisionMade(
                    experiment=number,
                    status=status,
                    reason=reason,
                    value=it.value,
                    promoted=True,
                    evidence=it.evidence,
                    flags=("by-hand",),
                )
            )
        follow_champion(self._project, self._writer)

    def output(self, run: Run) -> bytes:
        """What a run has printed so far, with secrets masked. A hidden run is refused."""
        project, log = self._project, self._project.log
        if run.hidden:
            raise TrialogError("The output of a held-out run is not shown.")
        if run.outcome is None:
            self._writer.require_own()
            config = resolve_profile(self._study.state.config)
            backend = load_plugins(project, config).build(
                "backend", config.backend, config, project
            )
            status = backend.poll(run.key, 0, 0)
            if (run := self._study.state.runs[run.key]).outcome is None:
                return log.masker.data(status.output)
        if run.output is None:
            return b""
        try:
            return log.blobs.path(run.output).read_bytes()
        except FileNotFoundError:
            raise TrialogError(f"The output of run {run.key} is no longer stored.") from None

    def check_turn(
        self, harness: str = "", model: str = "", *, agent_cmd: str = "", interactive: bool = False
    ) -> str:
        """The harness that would take a turn now. Raises if it, or a budget, does not allow one."""
        name, _, _ = self._agent(harness, model, agent_cmd, interactive)
        turn_locks.check_budgets(self._writer, self._study.state)
        return name

    def take_turn(
        self,
        workspace: Workspace,
        prompt: str,
        harness: str = "",
        model: str = "",
        *,
        agent_cmd: str = "",
        conversation: str | None = None,
        interactive: bool = False,
        env: dict[str, str] | None = None,
        emit: Callable[[Entry], None] = lambda entry: None,
        cancel: threading.Event | None = None,
    ) -> TurnResult:
        """Give an agent a turn in a workspace. It is recorded, and counts against the budgets.

        A signal sets `cancel`, and so may the caller.
        """
        project, config = self._project, self._study.state.config
        harness, model, agent = self._agent(harness, model, agent_cmd, interactive)
        preparers = build_preparers(project, config, load_plugins(project, config))
        brief = project.log.blobs.put(prompt)
        with ExitStack() as held:
            scratch = Path(held.enter_context(turns.scratch_folder(project)))
            halt = held.enter_context(custody.halted_by_signals(cancel))
            if interactive and current_thread() is main_thread():
                signal.signal(signal.SIGINT, lambda *_: None)  # it is for the agent's interface
            with self._writer.transaction() as state:
                turn_locks.end_dead(self._writer, state)
                turn_locks.check_budgets(self._writer, state)
                key = state.next_session
                lock = turn_locks.lock_file(self._writer, key)
                fcntl.flock(held.enter_context(lock.open("a")), fcntl.LOCK_EX)
                origin = Origin(Purpose.MANUAL, tag=turn_locks.INTERACTIVE * interactive)
                self._writer.append(
                    SessionStarted(
                        session=key,
                        harness=harness,
                        brief=brief,
                        model=model,
                        experiment=None,
                        origin=origin,
                    )
                )
                turn = turns.new_turn(state, state.sessions[key], prompt, workspace.path, scratch)
            held.callback(lock.unlink)
            turn = replace(turn, conversation=conversation, interactive=interactive, emit=emit)
            turn = replace(turn, env={**turn.env, **(env or {})}, cancel=halt)
            try:
                for preparer in preparers:
                    turn = preparer.prepare(turn, state)
            except Exception as error:
                self._writer.append(
                    SessionFinished(session=key, outcome=TurnOutcome.STOP, error=str(error))
                )
                raise
            result, finished = turns.take(project, config, key, agent, turn)
            self._writer.append(finished)
        return result

    def _command_changed_since(self, it: Experiment) -> bool:
        """The command can change only until it first works, so this experiment has failed."""
        changed = False
        for record in self._project.log.records(self._writer.id):
            if isinstance(record.event, DecisionMade) and record.event.experiment == it.number:
                changed = False
            elif isinstance(record.event, StudyReconfigured) and "verify" in record.event.changes:
                changed = True
        return changed

    def _agent(
        self, name: str, model: str, agent_cmd: str, interactive: bool
    ) -> tuple[str, str, Harness]:
        """The harness's name, its model and itself, with the study's choices as defaults."""
        self._writer.require_own()
        project, config = self._project, self._study.state.config
        config = msgspec.structs.replace(config, agent_cmd=agent_cmd or config.agent_cmd)
        plugins = load_plugins(project, config)
        name = name or ("command" if agent_cmd else config.team[0][0])
        name = name or readiness.choose_harness(project, config, plugins)
        model = model or dict(reversed(config.team)).get(name, "")
        # Whether it is ready, and whether it knows a price, can depend on the model.
        config = msgspec.structs.replace(config, harness=name, model=model, agents=())
        agent: Harness = plugins.build("harness", name, config, project)
        if not agent.abilities.agent:
            raise UsageError(f"The harness {name} reads no prompt. Name another with --harness.")
        try:
            readiness.check_budgets(config, name, agent.abilities.priced, agent.abilities.metered)
        except UsageError as error:
            raise UsageError(
                f"{error} A session takes such settings from trialog.toml, when its study starts: "
                "put them there and add --new-study NAME. Or lift the budget: trialog exp config "
                f"--max-{'cost' if '--max-cost' in str(error) else 'tokens'} none"
            ) from None
        if interactive and not agent.abilities.interactive:
            raise UsageError(f"The harness {name} has no interface of its own. Give a --prompt.")
        if (name, model) not in self._detected and not (found := agent.detect()).ready:
            raise UsageError(f"The harness {name} is not ready. {found.detail}")
        self._detected.add((name, model))
        return name, model, agent


def _check_command(state: State) -> None:
    if not state.config.verify:
        raise UsageError(
            "The study has no command to run. The user sets it, from their own checkout: "
            "trialog exp config --verify CMD"
        )


def _frozen(it: Experiment) -> TrialogError:
    why = "is being run" if it.status == "pending" else f"has a result ({it.status})"
    if it.status == "cancelled" or not it.number:
        why = "was cancelled" if it.number else "is the baseline"
    return TrialogError(
        f"Experiment {it.number} {why}, so its commit is frozen. Changes go in a child, and your "
        f"edits come along: trialog exp create 'WHAT CHANGED' --parent {it.number}"
    )
