"""What this repository remembers of sharing a study. It is no part of the study's history."""

from pathlib import Path

import trialog


def last_seen(project: trialog.Project, study: str) -> list[str]:
    """The record that was last sent or taken in, then whatever `note_seen` was given."""
    return _words(project, study)


def note_seen(project: trialog.Project, study: str, *words: str) -> None:
    _path(project, study).write_text(" ".join(words))


def tainted(project: trialog.Project) -> set[str]:
    """Commits that were found to hold a secret, perhaps in a shell that knew more secrets."""
    return set(_words(project, "tainted"))


def note_tainted(project: trialog.Project, commits: set[str]) -> None:
    if new := commits - tainted(project):
        with _path(project, "tainted").open("a") as file:
            file.writelines(f"{commit}\n" for commit in new)


def _words(project: trialog.Project, name: str) -> list[str]:
    path = _path(project, name)
    return path.read_text().split() if path.exists() else []


def _path(project: trialog.Project, name: str) -> Path:
    (project.data_dir / "shared").mkdir(exist_ok=True)
    return project.data_dir / "shared" / name
