"""Picks or checks the name of a new study, which also names its branch."""

import re
from typing import Any

from ..model.config import Config
from ..model.errors import UsageError
from ..project import Project


def choose_name(project: Project, config: Config, stem: str = "") -> str:
    """A name is free again if its loop never got past the baseline."""
    studies = project.log.studies()
    known = {it["study"] for it in studies}
    taken = {it["study"] for it in studies if _used(it)}

    def free(name: str) -> bool:
        branch = name not in known and project.git.resolve(f"refs/heads/trialog/{name}")
        return name not in taken and not branch

    if not config.name:
        words = (
            re.findall(r"[a-z0-9]+", stem.lower())
            or re.findall(r"[a-z0-9]+", config.goal.lower())[:4]
        )
        stem = "-".join(words)[: 56 if stem else 40].strip("-") or "study"
        return next(filter(free, (stem + f"-{n}" * (n > 1) for n in range(1, 2**31))))
    if not re.fullmatch(r"\w[\w.-]{0,63}", config.name) or re.search(
        r"\.\.|\.$|\.lock$", config.name
    ):
        raise UsageError(
            f"{config.name!r} cannot name a branch. Use up to 64 letters, digits, - and _."
        )
    if not free(config.name):
        raise UsageError(
            f"The name {config.name!r} is taken. Continue that study with "
            f"`trialog resume {config.name}`, or pass another --name."
        )
    return config.name


def _used(summary: dict[str, Any]) -> bool:
    begun = summary["experiments"] or summary["state"] == "running"
    return bool(begun or summary["mode"] not in ("loop", "manual"))
