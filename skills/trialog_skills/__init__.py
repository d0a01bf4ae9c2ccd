"""The built-in skills, and `trialog skill`."""

from collections.abc import Callable
from pathlib import Path

import trialog


@trialog.hookimpl
def trialog_skills() -> list[Path]:
    return sorted(file.parent for file in Path(__file__).parent.glob("*/SKILL.md"))


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., None]]:
    from .command import skill

    return {"skill": skill}
