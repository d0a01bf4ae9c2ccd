"""The contract of a skill."""

import re

import pytest

from trialog.model.config import Config
from trialog.plugins.registry import Plugins
from trialog_kit.skills import Skill, find_skills


class SkillContract:
    """Subclass it, and define the fixture `name`, which is your skill's."""

    @pytest.fixture
    def name(self) -> str:
        raise NotImplementedError("Define the fixture `name`, which names the skill.")

    @pytest.fixture
    def skill(self, name: str) -> Skill:
        skills, problems = find_skills(None, Config())
        assert name in skills, f"it is not offered, or not valid: {problems}"
        return skills[name]

    def test_the_files_and_commands_that_it_names_exist(self, skill: Skill) -> None:
        assert skill.body.strip(), "it has no instructions"
        links = re.findall(r"\]\((?![a-z]+:|#)([^)#\s]+)", skill.body)
        assert not [it for it in links if not (skill.folder / it).exists()]
        commands = set(re.findall(r"(?m)(?:`|^ *)trialog ([a-z][a-z-]*)", skill.body))
        assert commands <= Plugins().offers("command").keys()
