"""The finisher `confirm`: it has the line proved, runs the sealed command, and reports."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

import structlog

import trialog
from trialog.events import PluginEvent, StudyWarned
from trialog.kit import merging, plain

from ..evidence.plan import Plan, room
from ..evidence.settings import PAIRS, Settings
from . import rounds
from .interval import compare
from .proof import LineProof
from .words import sentence

EVENT = "confirm.finished"
_NO_ROOM = (
    "The budgets leave no room for the proof, so nothing new is proved. Run `trialog confirm`."
)


class Confirm:
    def __init__(self, context: trialog.Context) -> None:
        self._context = context
        self._plan = Plan(context.config, context.settings(Settings))

    def runs_needed(self, state: trialog.State) -> int:
        return self._plan.runs_needed(state)

    def finish(self, bench: trialog.Bench) -> None:
        project, state = self._context.project, bench.state
        last = rounds.last_event(project, state, EVENT)[1]
        tried = last and not last.data.get("error") and last.data.get("tried")
        known = tried, state.confirmed and state.confirmed.champion, state.proved and state.best
        if not state.champion or state.champion in known:
            return
        data = confirm(project, bench, self._plan)
        if sealed := report(project, state, data, self._plan.settings)["sealed"]:
            structlog.get_logger().warning(plain(f"Sealed command. {sealed['text']}"))


def confirm(project: trialog.Project, bench: trialog.Bench, plan: Plan) -> dict[str, Any]:
    """Make one attempt, and return the data of the event that records it.

    That holds no sealed value. If it has `withdrawn`, later steps may wait to be carried over.
    """
    state, tried = bench.state, bench.state.champion or 0
    label = f"confirm {rounds.last_event(project, state, EVENT)[0]} {tried}"
    result = LineProof(bench, plan, label).run()
    if result is None:
        if _NO_ROOM not in state.warnings:
            bench.record(StudyWarned(text=_NO_ROOM))
        return {"champion": tried, "text": _NO_ROOM}
    data: dict[str, Any] = {"champion": tried, "text": result.text}
    if outcome := result.outcome:
        data |= {"champion": outcome.tip, "tried": tried, "error": outcome.error}
        if outcome.total:
            runs = sum(len(it.runs) + len(it.failures) for it in outcome.series.values())
            improved = outcome.passed and outcome.total.low > 0
            data |= asdict(outcome.total) | {"improved": improved, "runs": runs}
            data |= _sealed_runs(bench, plan, label, outcome.tip)
    else:
        data["withdrawn"] = True
    bench.record(PluginEvent(name=EVENT, data=data), *result.events)
    if outcome and outcome.passed:
        _note_in_git(project, state)
    elif state.champion != tried and state.champion in state.provisional and not merging(state):
        return confirm(project, bench, plan)
    return data


def _sealed_runs(bench: trialog.Bench, plan: Plan, label: str, tip: int) -> dict[str, Any]:
    pairs = int(min(plan.settings.pairs or PAIRS, room(bench) / 2))
    if not (command := bench.state.config.sealed) or pairs < 2:
        return {}
    probe, sides = trialog.Probe("sealed", command, hidden=True), {"baseline": 0, "champion": tip}
    sealed = rounds.measure(bench, f"{label} sealed", probe, sides, pairs)
    old, new = (it.runs for it in sealed.values())
    keys = [[old[turn].key, new[turn].key] for turn in old if turn in new]
    return {"sealed_runs": [] if rounds.error(sealed) else keys}


def _note_in_git(project: trialog.Project, state: trialog.State) -> None:
    """Say on the branch how each step was proved: `git log --notes=trialog` shows it."""
    for it in state.lineage(state.best)[1:]:
        if it.proof and it.commit:
            note = "notes", "--ref=trialog", "add", "--force", "-m", f"Trialog-Proof: {it.proof}"
            with suppress(trialog.InfrastructureError):  # the record has it, whatever git says
                project.git.raw(*note, it.commit, env=project.git.identity)


def report(
    project: trialog.Project, state: trialog.State, data: dict[str, Any], settings: Settings
) -> dict[str, Any]:
    """What `confirm --json` prints, with the sealed result unless a session is asking."""
    fields = ("champion", "improved", "before", "after", "gain", "low", "high", "level", "pairs")
    result = {"study": state.name} | {key: data.get(key) for key in (*fields, "text", "error")}
    result |= {"improved": bool(result["improved"]), "runs": data.get("runs"), "sealed": None}
    if project.in_session or "sealed_runs" not in data:
        return result
    if not data["sealed_runs"]:
        error = f"It keeps failing. {_sealed_failure(project, state)}"
        return result | {"sealed": {"improved": False, "text": error, "error": error}}
    old, new = (
        rounds.values([state.runs[key] for key in keys])
        for keys in zip(*data["sealed_runs"], strict=True)
    )
    sign = -1 if (settings.sealed_direction or state.config.direction) == "lower" else 1
    sealed = compare(old, new, sign, settings.level)
    words = {"improved": sealed.low > 0, "text": sentence(sealed), "error": None}
    return result | {"sealed": asdict(sealed) | words}


def _sealed_failure(project: trialog.Project, state: trialog.State) -> str:
    """The recorded reason hides the output, which no other command would show the user."""
    run = next(
        it
        for it in reversed(state.runs.values())
        if it.purpose == "sealed" and not rounds.usable(it)
    )
    cause = f"It exited with {run.exit_code}." if run.exit_code else rounds.failure(run)
    lines = project.log.blobs.text(run.output, 2000).strip().splitlines()[-5:]
    return cause + "".join(f"\n  | {line[:200]}" for line in lines)
