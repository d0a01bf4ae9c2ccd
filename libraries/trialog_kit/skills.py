"""Finds skills: folders that hold a SKILL.md in the Agent Skills format."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from trialog.model.config import Config
from trialog.plugins.loader import OWN
from trialog.plugins.registry import Plugins
from trialog.project import Project

_LARGEST = 2**20


@dataclass(frozen=True)
class Skill:
    """A folder with a SKILL.md, as `find_skills` read it."""

    name: str
    description: str
    folder: Path
    package: str  # empty for one in the project's .trialog/skills
    header: dict[str, object]
    body: str

    @property
    def own(self) -> bool:
        return not self.package


def find_skills(project: Project | None, config: Config) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and why any was left out. A project's own replaces a plugin's."""
    files = [project.root / it for it in config.plugins] if project else []
    plugins = Plugins(files, trusted_only=True)
    folders = [(package, it) for package, some in plugins.skills() for it in some]
    folders.sort(key=lambda pair: pair[0] != OWN)
    own = (project.root / ".trialog/skills").glob("[!.]*/") if project else []
    skills: dict[str, Skill] = {}
    problems = list(plugins.skipped)
    for package, folder in [*folders, *(("", it) for it in sorted(own))]:
        try:
            if package and folder.name in skills:
                raise ValueError(f"{skills[folder.name].package} has one of that name too.")
            skills[folder.name] = _read(folder, package)
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            whose = f"The skill{f' of {package}' * bool(package)} in {folder}"
            problems.append(f"{whose} is left out: {' '.join(str(error).split())}")
    return dict(sorted(skills.items())), problems


def _read(folder: Path, package: str) -> Skill:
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
    return Skill(folder.name, " ".join(description.split()), folder, package, header, parts[2])
