"""One experiment's way from proposal to decision. Pure."""

from dataclasses import replace
from math import isfinite
from typing import Any

from ..events import DecisionMade, Purpose, Status, VerificationRecorded
from ..model.errors import TrialogError
from ..model.rules import Finding, Probe, Verdict
from ..model.state import RESULTS, Experiment, Run, State
from ..plugins.selection import Rules
from .actions import Merge, Stop, Store

Need = Store | Probe | Merge | Stop


def advance(state: State, rules: Rules, it: Experiment) -> Need:
    """What an experiment needs next, given that none of its runs is in flight."""
    if it.veto:
        return _decide(state, rules, it, *it.veto)
    if it.number and not it.runs and (early := _screen(state, rules, it)):
        return early
    last = it.runs[-1] if it.runs else None
    if last and last.subject == it.number and (failure := failed(state, last)):
        return _decide(state, rules, it, *failure)
    if broken := _broken_control(state, it):
        return broken
    if not state.config.direction:
        ran = it.results("verify")
        return _decide(state, rules, it, "done", "It ran.", it.mean) if ran else Probe()

    rival = rival_of(state, it)
    verdict = rules.judge.judge(state, it, rival)
    if isinstance(verdict, Probe):
        return verdict
    if not it.measurements:
        raise TrialogError(f"The judge {state.config.judge} decided without asking for a run.")
    if verdict.value is None:
        verdict = replace(verdict, value=it.mean)
    if rival and not verdict.keep:
        return _rule(it, "discard", verdict)
    if rival and rival.number != state.champion and verdict.promote:
        return Merge(it.number, verdict.reason, verdict.value)
    for name, verifier in rules.verifiers.items():
        answer = verifier.gate(state, it)
        if isinstance(answer, Probe):
            return answer
        if answer and (answer.veto or name not in it.checked):
            return Store((recorded(name, answer, it.number),))
    return _rule(it, "keep" if rival else "baseline", verdict)


def recorded(
    verifier: str, finding: Finding, experiment: int | None, run: str | None = None
) -> VerificationRecorded:
    """A finding as an event. A number that is not finite is no number."""
    value = finding.value if finding.value is not None and isfinite(finding.value) else None
    metrics = {name: float(it) for name, it in finding.metrics.items() if isfinite(it)}
    return VerificationRecorded(
        verifier=verifier,
        experiment=experiment,
        run=run,
        veto=Status(finding.veto) if finding.veto else None,
        reason=finding.reason,
        value=None if value is None else float(value),
        metrics=metrics,
        flags=finding.flags,
        details=dict(finding.details),
    )


def failed(state: State, run: Run) -> tuple[str, str] | None:
    """The status and the reason, if this run ended badly."""
    if run.outcome not in RESULTS:
        return None
    if run.outcome == "setup-failed":
        how = "timed out" if run.exit_code is None else f"exited with {run.exit_code}"
        return "crash", f"The setup command {how}."
    if run.outcome == "pruned":
        return "pruned", run.error
    if run.outcome == "timeout":
        return "timeout", f"The {run.purpose} command was ended after {run.timeout or 0:g} s."
    if run.veto:
        return run.veto, run.reason
    if run.purpose in ("verify", "canary") and run.value is None:
        if run.exit_code:
            return "crash", f"The verify command exited with {run.exit_code}."
        if state.config.direction:
            return "no-metric", "No verifier read a finite number from the output."
    return None


def _screen(state: State, rules: Rules, it: Experiment) -> Store | None:
    """Everything that can end a proposal without a run."""
    parent = state.experiments[it.parents[0]]
    if it.tree == parent.tree and (state.config.direction or it.origin.purpose != "manual"):
        return _decide(state, rules, it, "no-change", "No file was changed.")
    findings = tuple(
        recorded(name, finding, it.number)
        for name, verifier in rules.verifiers.items()
        if name not in it.checked and (finding := verifier.inspect(state, it))
    )
    if findings:
        return Store(findings)
    if (twin := state.trees.get(it.tree or "", it.number)) != it.number:
        return _decide(state, rules, it, "duplicate", f"The same files as experiment {twin}.")
    return None


def rival_of(state: State, it: Experiment) -> Experiment | None:
    if not it.number:
        return None
    number = it.origin.rival if it.origin.merge else None
    return state.experiments[(state.champion or 0) if number is None else number]


def _broken_control(state: State, it: Experiment) -> Stop | None:
    """A champion that fails its own check now and then is run again, but not for ever."""
    limit = state.config.max_failures
    runs = it.runs[-limit:]
    failures = [run.subject != it.number and failed(state, run) for run in runs]
    if len(runs) < limit or not all(failures) or runs[-1].key in state.runs_before_resume:
        return None
    cause = "" if runs[-1].hidden or not failures[-1] else f" {failures[-1][1]}"
    return Stop(
        "champion-failed",
        False,
        f"Experiment {runs[-1].subject} failed its {runs[-1].purpose} command {limit} times in a "
        f"row, though it passed before.{cause} Check what changed on the machine.",
    )


def _rule(it: Experiment, status: str, verdict: Verdict) -> Store:
    promoted = status == "baseline" or (status == "keep" and verdict.promote)
    evidence: dict[str, Any] = dict(verdict.evidence)
    decision = DecisionMade(
        experiment=it.number,
        status=Status(status),
        reason=verdict.reason,
        value=verdict.value,
        promoted=promoted,
        evidence=evidence,
        flags=verdict.flags,
    )
    return Store((decision,))


def _decide(
    state: State, rules: Rules, it: Experiment, status: str, reason: str, value: float | None = None
) -> Store:
    followup = Purpose.REPAIR if status == "crash" and _repairable(state, rules, it) else None
    if status == "rejected":
        value = it.mean
    return Store(
        (
            DecisionMade(
                experiment=it.number,
                status=Status(status),
                reason=reason,
                value=value,
                followup=followup,
            ),
        )
    )


def author(state: State, it: Experiment) -> tuple[str, str]:
    """The harness and model behind an experiment, looking through merges."""
    while it.session is None and it.origin.follows is not None:
        it = state.experiments[it.origin.follows]
    session = state.sessions.get(it.session or "")
    return (session.harness, session.model) if session else ("", "")


def _repairable(state: State, rules: Rules, it: Experiment) -> bool:
    attempts, earlier = 0, it
    while earlier.origin.purpose == "repair":
        attempts, earlier = attempts + 1, state.experiments[earlier.parents[0]]
    return attempts < state.config.repairs and author(state, it)[0] in rules.agents
