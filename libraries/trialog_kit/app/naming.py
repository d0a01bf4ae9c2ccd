"""Picks or checks the name of a new study, which also names its branch.

Call these in the transaction that records the study, so that no other can take the name.
"""

import re
from itertools import count
from unicodedata import normalize

from trialog.events import StudyReconfigured
from trialog.model.config import Config
from trialog.model.errors import UsageError
from trialog.project import Project
from trialog.store.writer import StudyWriter

_SECOND_BRANCH = "-ablated"  # `trialog/NAME-ablated` belongs to the study NAME


def choose_name(project: Project, config: Config, stem: str = "") -> str:
    """The configuration's name or, if it has none, one made from `stem` or the goal."""
    if config.name:
        return claim(project, config.name)
    words = re.findall(r"[a-z0-9]+", stem.lower())
    words = words or re.findall(r"[a-z0-9]+", config.goal.lower())[:4]
    stem = "-".join(words)[: 56 if stem else 40].strip("-") or "study"
    _rename_false_start(project, stem)
    return first_free(project, stem)


def first_free(project: Project, stem: str) -> str:
    """`stem`, with a number after it if it is taken."""
    taken, names = _taken(project), (stem + f"-{n}" * (n > 1) for n in count(1))
    return next(it for it in names if _key(it) not in taken and not it.endswith(_SECOND_BRANCH))


def claim(project: Project, name: str) -> str:
    """`name`, if it can name a branch and is free."""
    malformed = re.search(rf"(?i)\.\.|\.$|\.lock$|{_SECOND_BRANCH}$", name)
    if malformed or not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(
            f"{name!r} cannot name a branch. Use up to 64 letters, digits, - and _, "
            f"and do not end with {_SECOND_BRANCH}."
        )
    _rename_false_start(project, name)
    if advice := _taken(project).get(_key(name)):
        raise UsageError(f"The name {name!r} is taken. {advice}, or pass another --name.")
    return name


def _key(name: str) -> str:
    """What a file system that ignores case and Unicode forms makes of a branch's name."""
    return normalize("NFKC", name).casefold()


def _taken(project: Project) -> dict[str, str]:
    """For each name that a study or a branch has, what the user can do about it."""
    listed = project.git.text("for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/trialog/")
    taken = {_key(it.split("/")[0]): f"Rename the branch trialog/{it}" for it in listed.split()}
    for name in (it["study"] for it in project.log.studies()):
        taken[_key(name)] = f"Continue that study with `trialog resume {name}`"
    return taken


def _rename_false_start(project: Project, name: str) -> None:
    """Free the name of a loop that stopped before its first experiment, so it can be run again."""
    log, git, branch = project.log, project.git, f"trialog/{name}"
    for it in (it for it in log.studies() if it["study"] == name and it["mode"] == "loop"):
        id, at = it["id"], git.resolve(f"refs/heads/{branch}")
        used = it["experiments"] or it["parent"] or not it["stop_reason"] or log.driven(id)
        if used or log.source(id) or log.lost_events(id) or at not in (None, it["best_commit"]):
            continue
        if at is None or git.maybe("branch", "--delete", "--force", branch):
            changes = {"name": first_free(project, f"{name[:50].rstrip('.')}-unused")}
            StudyWriter(log, id).append(StudyReconfigured(changes=changes))
