"""What a plugin's factory is given."""

from msgspec import Struct

from ..model.config import Config, S, validate
from ..project import Project


class Context:
    """The study's configuration and repository, for the plugin offered under `name`."""

    def __init__(self, name: str, config: Config, project: Project | None = None) -> None:
        """With no `project`, it is the repository around the current folder."""
        self.name = name
        self.config = config
        #: What `settings` was first called with.
        self.schema: type[Struct] | None = None
        self._project = project

    @property
    def project(self) -> Project:
        """The study's repository."""
        return self._project or Project()

    def settings(self, schema: type[S]) -> S:
        """This plugin's `[settings.NAME]` table, checked against a `msgspec.Struct`.

        Call it in the factory, and give the factory the attribute `Settings` to declare it.
        """
        self.schema = self.schema or schema
        table = self.config.settings.get(self.name, {})
        return validate(table, schema, f"the settings of {self.name}")
