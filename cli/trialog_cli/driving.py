"""Commands that start, continue and steer a study."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from trialog.api.study import Study
from trialog.model.config import overlay
from trialog.model.errors import UsageError
from trialog.project import Project

from .common import JsonOption, StudyArgument, StudyOption, open_study
from .diagnostics import configure
from .files import read_config, tidy
from .forking import YesOption, own_copy
from .options import given, with_flags
from .progress import drive_and_report
from .status import status

_FILE = "trialog.toml (the default), or a block of Goal:, Scope:, Verify: lines; - reads stdin."


@with_flags()
def run(
    file: Annotated[Path | None, typer.Argument(help=_FILE, show_default=False)] = None,
    evals: Annotated[
        bool, typer.Option("--evals", help="Analyse the progress after each third, and at the end.")
    ] = False,
    evals_interval: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Analyse it every N experiments.")
    ] = None,
    chain: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Workflows to run after the loop.")
    ] = None,
    json: JsonOption = False,
    **flags: Any,
) -> None:
    """Start a study on this repository's HEAD."""
    configure()
    project = Project()
    default = project.root / "trialog.toml"
    if file and flags["scope"] and file.suffix and file.suffix == Path(flags["scope"][-1]).suffix:
        raise UsageError(
            f"{file} follows --scope without a flag. Quote the glob, or repeat --scope."
        )
    extras = {"evals": evals, "evals_interval": evals_interval, "chain": chain}
    changes = given(flags)
    if extras := {key: value for key, value in extras.items() if value}:
        changes = overlay(changes, {"settings": {"run": extras}})
    config = read_config(file or (default if default.exists() else None), changes)
    workflow = "run" if config.settings.get("run", {}).get("chain") else ""
    drive_and_report(Study.start(config, project, workflow=workflow), json)


@with_flags(without=("name", "scope", "protect", "hide", "direction", "seed", "link"))
def resume(
    study: StudyArgument = None,
    accept_inputs: Annotated[
        bool, typer.Option("--accept-inputs", help="Go on although a linked input has changed.")
    ] = False,
    yes: YesOption = False,
    json: JsonOption = False,
    **flags: Any,
) -> None:
    """Continue a study after a stop, a crash or its last iteration. A pulled one is forked."""
    configure()
    opened, changes = open_study(study), tidy(given(flags), "the options")
    opened = own_copy(opened, yes)
    if changes.get("harness") == opened.state.config.harness and flags["model"] is None:
        del changes["model"]
    if changes or accept_inputs:
        opened.reconfigure(changes, accept_inputs)
        if (state := opened.state).mode == "manual" and not state.config.team[0][0]:
            typer.echo(f"Changed {state.name}. It is grown by hand: see `trialog exp`.", err=True)
            if json:
                status(state.id, json)
            return
    drive_and_report(opened, json)


def stop(study: StudyArgument = None) -> None:
    """Stop a study and cancel its runs. `resume` continues it."""
    opened = open_study(study)
    id, name = opened.state.id, opened.state.name
    if not opened.request_stop():
        typer.echo(f"{name} is not running.", err=True)
        return
    while opened.project.log.driven(id):
        time.sleep(0.05)
        if not (opened.state.stop_requested or opened.state.stopped):
            opened.request_stop()  # the driver was still starting, and cleared the first request
    typer.echo(f"Stopped. Continue with: trialog resume {name}", err=True)


def steer(text: str, study: StudyOption = None) -> None:
    """Leave a note that the agent sees in every later brief."""
    opened = open_study(study)
    opened.steer(text)
    typer.echo(f"Noted for the next turn of {opened.state.name}.", err=True)
