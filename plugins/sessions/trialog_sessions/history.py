"""The record, as an agent may read it: with nothing of held-out runs."""

from typing import Any

import trialog

from . import experiments
from .desk import Desk

_LONGEST_DIFF = 60_000


def status(desk: Desk) -> dict[str, Any]:
    summary = desk.project.log.status(desk.id)
    # The confirmation is measured with the sealed or the holdout command, if there is one.
    held_out = desk.state.config.sealed or desk.state.config.holdout
    return summary | ({"confirmed": None} if held_out else {})


def show(desk: Desk, number: int) -> dict[str, Any]:
    project, state = desk.project, desk.state
    it = state.experiment(number)
    parent = state.experiments[it.parents[0]].commit if it.parents else None
    diff = project.log.mask(project.diff(parent, it.commit)) if parent and it.commit else ""
    fields = "purpose", "subject", "outcome", "exit_code", "duration", "seed", "value"
    return experiments.view(desk, number) | {
        "diff": diff[:_LONGEST_DIFF],
        "diff_is_cut": len(diff) > _LONGEST_DIFF,
        "runs": [{key: getattr(run, key) for key in fields} for run in it.runs if not run.hidden],
    }


def search(text: str) -> list[dict[str, Any]]:
    return trialog.Project().log.search(text)
