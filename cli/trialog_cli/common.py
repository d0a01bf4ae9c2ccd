"""What commands share, the plugins' included."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from trialog.project import Project

if TYPE_CHECKING:
    from trialog.api.study import Study
    from trialog.store.log import Log

_HELP = "A study's name or id. Default: the latest, or the session's own."
StudyArgument = Annotated[str | None, typer.Argument(help=_HELP, show_default=False)]
StudyOption = Annotated[str | None, typer.Option("--study", help=_HELP, show_default=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Text from an agent or a run, with nothing left that a terminal would act on."""
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def print_json(value: object) -> None:
    """Print what a command's `--json` gives."""
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def locate(study: str | None) -> tuple[Project, "Log", str]:
    project = Project()
    study = study or os.environ.get("TRIALOG_STUDY")
    if project.in_session and not study:
        from trialog_kit.manual.workspace import Workspace

        study, _ = Workspace.around(project, Path.cwd()) or (None, None)
    return project, project.log, project.log.find(study)


def open_study(study: str | None) -> "Study":
    """The study that a command's argument names, in the repository around the current folder."""
    from trialog.api.study import Study

    project, _, id = locate(study)
    return Study(id, project)
