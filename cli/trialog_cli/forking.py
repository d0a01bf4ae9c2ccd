"""`trialog fork`, and the question that comes before anyone else's commands run here."""

import json
import sys
from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from trialog.api.forking import unfinished_children
from trialog.api.study import Study
from trialog.model.errors import TrialogError
from trialog.model.state import State

from .common import StudyArgument, open_study

YesOption = Annotated[
    bool, typer.Option("--yes", help="Agree to run a pulled study's commands on this machine.")
]
# All that picks or feeds a program. `secrets` and `link` hand it what is the user's.
_RUNS = ("setup", "verify", "guard", "holdout", "sealed", "plugins", "backend", "compute")
_FEEDS = ("secrets", "link", "settings")
_AGENTS = ("agent_cmd", "harness", "model", "agents", "goal", "preparers", "max_cost")


def fork(
    study: StudyArgument = None,
    name: Annotated[str, typer.Option(help="The copy's name.", show_default=False)] = "",
    yes: YesOption = False,
) -> None:
    """Copy a study, such as a pulled one, to continue it as your own."""
    opened = open_study(study)
    ask_to_run(opened, yes)
    copy = opened.fork(name).state.name
    typer.echo(f"Forked {opened.state.name}. Continue with: trialog resume {copy}", err=True)


def own_copy(study: Study, yes: bool) -> Study:
    """The study itself if it is the user's, and otherwise their fork of it as it stands."""
    log, id = study.project.log, study.state.id
    if log.source(id) is None:
        return study
    ask_to_run(study, yes)
    copy = study.fork(reuse=True)
    typer.echo(f"Continuing in {copy.state.name}, your fork of {study.state.name}.", err=True)
    return copy


def ask_to_run(study: Study, yes: bool) -> None:
    """Show what a received study would run, and raise unless the user agrees."""
    if (source := study.project.log.source(study.state.id)) is None:
        return
    typer.echo(
        f"The study {study.state.name} came from {source}. Working on it runs its commits' code "
        "on this machine, with your rights, and these:",
        err=True,
    )
    typer.echo("\n".join(_commands(study, study.state)), err=True)
    if yes:
        return
    if not sys.stdin.isatty():
        raise TrialogError("Nothing was run. If you trust all that, pass --yes.")
    if not typer.confirm("Go on?", err=True):
        raise TrialogError("Nothing was run.")


def _commands(study: Study, state: State) -> Iterator[str]:
    table = msgspec.to_builtins(state.config) | {"workflow": state.workflow}
    for key in ("workflow", *_RUNS, *_FEEDS, *_AGENTS):
        if table[key]:  # as JSON, in which no control character can hide a part
            yield f"  {key:<10} {json.dumps(table[key])}"
    for child in unfinished_children(study.project, state).values():
        yield f"and in its child {child.name}:"
        yield from _commands(study, child)
