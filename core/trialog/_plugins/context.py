"""What a plugin's factory is given."""

from dataclasses import dataclass

from .._git.project import Project
from .._model.config import Config, S, validate


@dataclass(frozen=True)
class Context:
    """The study's configuration and repository, for the plugin offered under `name`."""

    name: str
    config: Config
    _project: Project | None = None

    @property
    def project(self) -> Project:
        return self._project or Project()

    def settings(self, schema: type[S]) -> S:
        """This plugin's `[settings.NAME]` table, checked against a `msgspec.Struct`."""
        table = self.config.settings.get(self.name, {})
        return validate(table, schema, f"the settings of {self.name}")
