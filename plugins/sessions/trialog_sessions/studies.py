"""Starting a study for manual work, and changing its settings."""

from typing import Any

from msgspec.structs import replace

import trialog
from trialog import kit

from .context import SessionContext

SHOWN = ("verify", "backend", "slots", "timeout", "max_cost", "max_tokens", "max_time", "max_runs")


def join_or_start(
    study: str | None, new: str | None = None, settings: dict[str, Any] | None = None
) -> SessionContext:
    """The named or latest study. With none, or with a `new` name, a fresh manual one."""
    project, settings = trialog.Project(), _given(settings or {})
    if study and new:
        raise trialog.UsageError("--study joins a study and --new-study starts one. Choose one.")
    if not new and (study or project.log.studies()):
        context = SessionContext(study)
        wanted, config = (
            kit.read_config(None, kit.localize(project, settings)),
            context.state.config,
        )
        for key in settings:
            if getattr(wanted, key) != getattr(config, key):
                raise trialog.UsageError(
                    f"The study {config.name} has another {key}. Start one of your own with "
                    "--new-study NAME" + ", or see `trialog exp config`" * (key in SHOWN) + "."
                )
        return context
    config = kit.project_config(project, settings | _given({"name": new}))
    if config.metric and not config.direction and "metric" in settings:
        raise trialog.UsageError("--metric needs a --direction: higher or lower.")
    if config.direction and not config.verify:
        raise trialog.UsageError("A direction needs a command to measure. Add --verify CMD.")
    if not (config.scope or config.direction) and config.verify:
        # With no score to protect, the script that the command names is what people want to edit.
        config = replace(config, scope=("**", *_scripts(project, config.verify)))
    return SessionContext(trialog.Study.start(config, project, manual=True).state.id)


def configure(context: SessionContext, settings: dict[str, Any]) -> dict[str, Any]:
    """Change the settings that are not None, and return those that manual work depends on."""
    if settings := _given(settings):
        kit.app.change(context.study, kit.localize(context.project, settings))
    return {key: getattr(context.state.config, key) for key in SHOWN}


def _scripts(project: trialog.Project, command: str) -> list[str]:
    try:
        return kit.scripts_named(project, "HEAD", command)
    except trialog.InfrastructureError:
        return []  # there is no commit yet, which starting the study explains


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}
