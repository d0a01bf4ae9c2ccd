"""Prompt files that a project can override."""

from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, TemplateNotFound
from jinja2.sandbox import SandboxedEnvironment

from trialog.model.errors import UsageError
from trialog.project import Project


class Prompts:
    """Jinja templates `NAME.md` in `folder`. One in `.trialog/prompts/<plugin>/` wins."""

    def __init__(self, project: Project, plugin: str, folder: Path) -> None:
        self._own = project.root / ".trialog" / "prompts" / plugin
        self._loader = FileSystemLoader([self._own, folder], encoding="utf-8-sig")
        self._jinja = SandboxedEnvironment(
            loader=self._loader,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def source(self, prompt: str) -> str:
        """The template's own text, or "" if there is no such prompt."""
        try:
            return self._loader.get_source(self._jinja, f"{prompt}.md")[0]
        except TemplateNotFound:
            return ""

    def render(self, prompt: str, /, **values: object) -> str:
        """The template, filled in. Raises `UsageError` if it is faulty or lacks a value."""
        try:
            return self._jinja.get_template(f"{prompt}.md").render(values)
        except (TemplateError, UnicodeDecodeError) as error:
            raise UsageError(
                f"The prompt {prompt}.md cannot be filled in: {error}. It is given: "
                f"{', '.join(sorted(values))}. Correct or remove your copy in {self._own}."
            ) from None
