"""Approves a repository's plugin files, and the settings that pick a program to run."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from trialog.model.config import Config
from trialog.model.errors import UsageError
from trialog.plugins import trust
from trialog.plugins.trust import require_trust as require_trust
from trialog.project import Project

# The keys through which a configuration can name a program or a host for a plugin to try.
_PROGRAM_KEYS = ("agent_cmd", "compute", "settings")


def approve_files(project: Project, files: Iterable[str | Path]) -> None:
    """Approve plugin files as they are now, since the user named them. Paths start at the root."""
    for file in (project.root / it for it in files):
        project.require_user("approve a plugin file")
        if not file.is_file():
            raise UsageError(f"The plugin {file} is no file. Check the path.")
        trust.approve(file, file.read_bytes())


def program_settings(config: Config) -> dict[str, object]:
    """The settings that can make a plugin run a program or reach a host."""
    return {key: getattr(config, key) for key in _PROGRAM_KEYS if getattr(config, key)}


def approve_settings(project: Project, config: Config) -> None:
    """Approve `program_settings` as they are now."""
    if settings := program_settings(config):
        trust.approve(project.root, msgspec.json.encode(settings))


def trusted_part(project: Project, config: Config) -> Config:
    """The configuration without `program_settings`, unless the user has approved them.

    A command that only looks gives nothing else to a plugin's factory or `detect`.
    """
    settings = program_settings(config)
    if not settings or trust.is_trusted(project.root, msgspec.json.encode(settings)):
        return config
    return msgspec.structs.replace(config, **{key: getattr(Config(), key) for key in settings})
