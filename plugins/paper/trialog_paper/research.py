"""`research_agent`: the pipeline as a Python function, and as a tool of `trialog mcp`."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

import trialog
from trialog.frame import project_config

from . import launch
from .pipeline.views import RunActivity
from .settings import NAME, Settings

_BUDGETS = ("max-cost", "max-tokens", "max-time", "max-runs")


def research(
    task: str,
    runtime: str | trialog.Config,
    review_runtime: str | None,
    work_dir: str | os.PathLike[str],
    max_runtime_s: float | None,
    stop_event: threading.Event | None,
) -> dict[str, Any]:
    if not isinstance(runtime, str | trialog.Config) or not isinstance(review_runtime, str | None):
        raise trialog.UsageError(
            'A runtime is "HARNESS" or "HARNESS:MODEL". The first may also be a trialog.Config.'
        )
    if max_runtime_s is not None and not max_runtime_s > 0:
        raise trialog.UsageError("max_runtime_s must be above 0, or None for no limit.")
    folder = Path(work_dir or Settings().dir).expanduser().resolve()
    project = _project(folder)
    if isinstance(runtime, str):
        harness, _, model = runtime.partition(":")
        runtime = project_config(
            project, {"harness": harness, "model": model, "agents": []}, ["name"]
        )
    wishes = {"topic": task, "dir": launch.place(project, folder), "reviewer": review_runtime}
    if study := _unfinished(project, task, wishes["dir"]):
        keys = ("harness", "model", "agent_cmd", "agents", "prices", "max_cost", "max_tokens")
        changes = {key: msgspec.to_builtins(getattr(runtime, key)) for key in (*keys, "max_runs")}
        if review_runtime:
            changes["settings"] = {NAME: {"reviewer": review_runtime}}
        limit = max_runtime_s and study.state.elapsed + max_runtime_s
        study.reconfigure(changes | {"max_time": limit or runtime.max_time})
    else:
        config = msgspec.structs.replace(runtime, max_time=max_runtime_s or runtime.max_time)
        study = launch.start(project, config, **wishes)
    stopped = study.drive(halt=stop_event).stopped
    assert stopped
    activity = study.view(RunActivity)
    so_far = {
        "task": task,
        "success": False,
        "summary": stopped.text,
        "stages_completed": list(activity.stages_completed),
        "history": list(activity.attempts),
    }
    return (
        so_far | (stopped.result or {}) | {"stop_reason": stopped.reason, "study": study.state.name}
    )


def _project(folder: Path) -> trialog.Project:
    """The repository that holds the folder. Outside any, the folder becomes one."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any((it / ".git").exists() for it in (folder, *folder.parents)):
        git = "git", "-c", "user.name=Trialog", "-c", "user.email=trialog@invalid"
        commit = "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=Start"
        for arguments in ("init", "--quiet"), commit:
            subprocess.run([*git, *arguments], cwd=folder, check=True, stdin=subprocess.DEVNULL)
    return trialog.Project(folder)


def _unfinished(project: trialog.Project, topic: str, folder: object) -> trialog.Study | None:
    """The latest run on this topic and folder, if it was cut short."""
    for it in reversed(project.log.studies()):
        if it["mode"] == NAME and not project.log.source(it["id"]):
            study = trialog.Study(it["id"], project)
            settings = trialog.Context(NAME, study.state.config).settings(Settings)
            if (settings.topic, settings.dir, settings.step) == (topic, folder, ""):
                stopped = study.state.stopped
                ended = stopped and stopped.finished and stopped.reason not in _BUDGETS
                return None if ended else study
    return None


def detached(task: str, stages: list[str]) -> dict[str, Any]:
    """A run outlasts any client's patience, so it gets a process of its own."""
    project = trialog.Project()
    config = project_config(project, {}, ["name"])
    folder = trialog.Context(NAME, config).settings(Settings).dir
    # One that the user stopped, or whose budget is spent, is not the client's to continue.
    if study := _unfinished(project, task, folder):
        raise trialog.UsageError(
            f"The study {study.state.name} is at work on this topic, or was cut short. See its "
            f"status. The user can continue it with `trialog resume {study.state.name}`."
        )
    state = launch.start(project, config, topic=task, stages=stages).state
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "trialog", "resume", state.id],
        cwd=project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    while process.poll() is None and not project.log.driven(state.id):
        time.sleep(0.05)  # until then its status would read as interrupted
    threading.Thread(target=process.wait, daemon=True).start()  # a server must leave no zombie
    return {"study": state.name, "folder": str(project.root / folder)}
