"""Finds skills: folders that hold a SKILL.md in the Agent Skills format."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from .._git.project import Project
from .._model.config import Config
from .cast import load_plugins
from .registry import Plugins

_LARGEST = 2**20


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path
    own: bool  # from the project's .trialog/skills
    header: dict[str, object]
    body: str


def find_skills(project: Project | None, config: Config) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and why any was left out. A project's own replaces a plugin's."""
    offered = (load_plugins(project, config) if project else Plugins()).skills()
    own = sorted((project.root / ".trialog/skills").glob("[!.]*/")) if project else []
    skills, problems = {}, []
    for folder in [*offered, *own]:
        try:
            skills[folder.name] = _read(folder, folder in own)
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            problems.append(f"The skill in {folder} is left out: {' '.join(str(error).split())}")
    return dict(sorted(skills.items())), problems


def _read(folder: Path, own: bool) -> Skill:
    if (folder / "SKILL.md").stat().st_size > _LARGEST:
        raise ValueError("SKILL.md is larger than the limit of 1 MB. Move detail to other files.")
    text = (folder / "SKILL.md").read_text(encoding="utf-8-sig")
    parts = re.match(r"(?s)---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", text)
    header = yaml.safe_load(parts[1]) if parts else None
    if not parts or not isinstance(header, dict):
        raise ValueError("SKILL.md must start with `name:` and `description:` between --- lines.")
    if header.get("name") != folder.name:
        raise ValueError(f"its `name:` must be its folder's name, {folder.name}.")
    if len(folder.name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", folder.name):
        raise ValueError("a name is up to 64 lower-case letters, digits and single hyphens.")
    description = header.get("description")
    if not isinstance(description, str) or not 0 < len(description.strip()) <= 1024:
        raise ValueError("its `description:` must have 1 to 1,024 characters.")
    return Skill(folder.name, " ".join(description.split()), folder, own, header, parts[2])
