"""Growing a study's tree by hand, under the same rules as the loop."""

import threading
from collections.abc import Callable

import msgspec

from trialog.engine import proposals
from trialog.engine.decision import decided
from trialog.engine.locking import note_dead_driver
from trialog.events import (
    DecisionMade,
    DecisionRevised,
    ExperimentDescribed,
    Origin,
    ProposalMade,
    Purpose,
    Record,
    Status,
    StudyReconfigured,
)
from trialog.model.agents import Entry, TurnResult
from trialog.model.errors import TrialogError, UsageError
from trialog.model.rules import Verdict
from trialog.model.state import Experiment, Run, State
from trialog.plugins.selection import load_plugins, resolve_profile

from ..app.study import Study
from .turns import ManualTurns
from .workspace import Workspace


class DecidedUnderThisCommand:
    """A reducer: the experiments decided since `verify` last changed. None if it never did."""

    def initial(self) -> set[int] | None:
        return None

    def apply(self, view: set[int] | None, record: Record) -> set[int] | None:
        event = record.event
        if isinstance(event, StudyReconfigured) and "verify" in event.changes:
            return set()
        if isinstance(event, DecisionMade) and view is not None:
            view.add(event.experiment)
        return view


class Hand:
    """Proposes, cancels and promotes a study's experiments by hand, and takes sessions' turns."""

    def __init__(self, study: Study) -> None:
        study.state.require_code()
        self._study, self._writer, self._project = study, study.writer, study.project
        self._turns = ManualTurns(study)
        note_dead_driver(self._writer)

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
        self._project.log.require_whole(self._project.git, self._writer.id)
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
            proposal = proposals.propose(
                *(self._project.git, state.id, number, tree or before.tree or ""),
                parents=[before],
                rival=rival,
                origin=origin,
                description=text,
                draft=draft,
            )
            self._writer.append(proposal)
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
            failed_baseline = not number and it.status not in ("baseline", "done")
            if not (it.draft or unmeasured or failed_baseline or self._command_changed_since(it)):
                raise _frozen(it)
            origin = (
                msgspec.structs.replace(it.origin, purpose=Purpose.MANUAL) if number else it.origin
            )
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
            verdict = Verdict(False, "Cancelled by hand.")
            self._writer.append(decided(number, Status.CANCELLED, verdict))

    def promote(self, number: int) -> None:
        """Make an experiment that ran the champion. It is flagged as promoted by hand."""
        with self._writer.transaction() as state:
            it = state.experiment(number)
            if number == state.champion == state.best:
                return
            if not it.kept and it.status not in ("done", "discard", "withdrawn", "baseline"):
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
            verdict = Verdict(True, reason, it.value, it.evidence, ("by-hand",))
            if number in state.followups:  # it no longer waits to be carried over
                self._writer.append(DecisionRevised(experiment=number, status=it.status))
            self._writer.append(decided(number, status, verdict))
            self._writer.append(*_settled(state, number))
        proposals.follow_best(self._project, self._writer)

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
        name, _, _ = self._turns.agent(harness, model, agent_cmd, interactive)
        self._turns.check_budget()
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

        A signal or `trialog stop` sets `cancel`, and so may the caller.
        """
        agent = self._turns.agent(harness, model, agent_cmd, interactive)
        return self._turns.take(
            *(agent, workspace.path, prompt, env, cancel),
            conversation=conversation,
            interactive=interactive,
            emit=emit,
        )

    def _command_changed_since(self, it: Experiment) -> bool:
        """The command can change only until it first works, so this experiment has failed."""
        since = self._study.view(DecidedUnderThisCommand)
        return since is not None and it.number not in since


def _settled(state: State, promoted: int) -> list[DecisionRevised]:
    """What a promotion makes of the provisional steps: it keeps its own, and withdraws the rest."""
    own = {it.number for it in state.lineage(promoted)}
    reason = f"Experiment {promoted} was promoted by hand in its place."
    return [
        DecisionRevised(experiment=number, status=Status.KEEP, flags=("by-hand",))
        if number in own
        else DecisionRevised(experiment=number, status=Status.WITHDRAWN, reason=reason)
        for number in sorted(state.provisional)
    ]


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
