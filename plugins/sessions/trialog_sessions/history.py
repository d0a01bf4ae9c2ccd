"""An experiment as an agent may read it: with nothing that is held out."""

from typing import Any

from trialog import kit

from . import experiments
from .context import SessionContext

_LONGEST_DIFF = 60_000


def show(context: SessionContext, number: int) -> dict[str, Any]:
    project, state = context.project, context.state
    it = state.experiment(number)
    parent = state.experiments[it.parents[0]].commit if it.parents else None
    diff = ""
    # A diff of a held-out file would quote it.
    held_out = any(kit.matches(state.config.hide, change.path) for change in it.changes)
    if parent and it.commit and not held_out:
        diff = project.log.mask(project.diff(parent, it.commit))
    fields = "purpose", "subject", "outcome", "exit_code", "duration", "seed", "value"
    return experiments.view(context, number) | {
        "diff": diff[:_LONGEST_DIFF],
        "diff_is_cut": held_out or len(diff) > _LONGEST_DIFF,
        "runs": [{key: getattr(run, key) for key in fields} for run in it.runs if not run.hidden],
    }
