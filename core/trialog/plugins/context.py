"""What a plugin's factory is given."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from ..model.config import Config, S, validate
from ..project import Project


class Context:
    """The study's configuration and repository, for the plugin offered under `name`."""

    def __init__(self, name: str, config: Config, project: Project | None = None) -> None:
        """With no `project`, it is the repository around the current folder."""
        self.name = name
        self.config = config
        self._project = project
        self._schemas: list[type[Struct]] = []

    @property
    def project(self) -> Project:
        return self._project or Project()

    def settings(self, schema: type[S]) -> S:
        """This plugin's `[settings.NAME]` table, checked against a `msgspec.Struct`.

        Call it in the factory: that is how Trialog learns which settings there are.
        """
        self._schemas.append(schema)
        table = self.config.settings.get(self.name, {})
        return validate(table, schema, f"the settings of {self.name}")


class Inquiry(Context):
    """Lets a factory get as far as naming its settings, and no further."""

    @classmethod
    def schema(cls, factory: Callable[[Context], object], name: str) -> type[Struct] | None:
        inquiry = cls(name, Config())
        with suppress(Exception):
            factory(inquiry)
        return next(iter(inquiry._schemas), None)

    @property
    def project(self) -> Project:
        return Project.__new__(Project)  # a factory may keep it before it asks for settings

    def settings(self, schema: type[S]) -> S:
        self._schemas.append(schema)
        raise LookupError
