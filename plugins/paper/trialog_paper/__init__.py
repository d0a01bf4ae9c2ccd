"""Papers in which code checks every number and citation: `trialog paper`."""

import os
import threading
from collections.abc import Callable
from typing import Any

import trialog
from trialog import kit

__all__ = ["research_agent"]


def research_agent(
    task: str,
    runtime: "str | trialog.Config",
    review_runtime: str | None = None,
    work_dir: str | os.PathLike[str] = "research",
    max_runtime_s: float | None = None,
    stop_event: threading.Event | None = None,
) -> dict[str, Any]:
    """Take a topic to a paper, or continue the run on it that was cut short.

    A runtime is "HARNESS" or "HARNESS:MODEL"; `runtime` may also be a whole `trialog.Config`.
    Experiments run on the git repository that holds `work_dir`, which becomes one if none does.
    Returns `task`, `success`, `summary`, `stages_completed`, `history`, `stop_reason` and `study`.
    """
    from .research import research

    return research(task, runtime, review_runtime, work_dir, max_runtime_s, stop_event)


def _tool(task: str, stages: list[str] | None = None) -> dict[str, Any]:
    """Take a research topic to a checked paper: survey, idea, experiments, writing and review.

    It takes hours and spends the user's money, with the agent and budgets of their trialog.toml.
    Returns at once; `status` on the returned study has the `result` when it ends. `stages` picks
    among literature, idea, experiment, writing, review, rebuttal, presentation, theory, knowledge
    and project.
    """
    from .research import detached

    return detached(task, stages or [])


def _workflow(context: "trialog.Context") -> "trialog.Workflow":
    """From a topic to a paper in which code checks every number and citation."""
    from .workflow import Paper

    return Paper(context)


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    from .cli import app

    return {"paper": kit.help_group("Workflows")(app)}


@trialog.hookimpl
def trialog_workflows() -> "dict[str, Callable[[trialog.Context], trialog.Workflow]]":
    return {"paper": _workflow}


@trialog.hookimpl
def trialog_tools() -> dict[str, Callable[..., object]]:
    return {"research_agent": _tool}
