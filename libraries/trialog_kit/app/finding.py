"""Finds the study that a caller means."""

import os
from pathlib import Path

from trialog.project import Project


def find(project: Project, study: str | None = None) -> str:
    """The id of the named study. With no name: that of the caller's session, or the latest."""
    return project.log.find(study or session_around(project)[0])


def session_around(project: Project) -> tuple[str | None, str | None]:
    """The study's id and the manual session's name that this process works in, if any.

    An agent's environment decides, so that it stays the same session wherever it goes. For a
    person, the current folder does.
    """
    study = os.environ.get("TRIALOG_STUDY") or None
    if name := os.environ.get("TRIALOG_WORKSPACE"):
        return study, name
    if project.in_session:
        here = Path.cwd()
        for folder in (here, *here.parents):
            if folder.parent.parent == project.cache_dir / "manual":
                return folder.parent.name, folder.name
    return study, None
