"""The playbook's template: the project's own, or the default."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

import trialog

DEFAULT = Path(__file__).with_name("default.md")
OWN, RULES = ".trialog/playbook.md", ".trialog/rules.md"
_LONGEST = 64_000


def read(path: Path, limit: int = _LONGEST) -> str | None:
    """A file of the user's, or None if they have none."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise trialog.UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limit:
        raise trialog.UsageError(
            f"{path} is longer than the limit of {limit:,} characters, and every turn pays for "
            "it. Move detail into a skill under .trialog/skills."
        )
    return text


@lru_cache(maxsize=4)
def compiled(text: str) -> Template:
    # Sandboxed, because the template comes with the repository.
    jinja = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    try:
        return jinja.from_string(text)
    except TemplateSyntaxError as error:
        raise trialog.UsageError(
            f"{OWN}, line {error.lineno}: {error.message} Fix it, or delete it for the default."
        ) from None


def fill(text: str, facts: dict[str, Any]) -> str:
    template = compiled(text)
    try:
        return template.render(facts).strip() + "\n"
    except Exception as error:  # an expression in a template can raise anything
        raise trialog.UsageError(
            f"{OWN} cannot be filled in: {error}. It may use: {', '.join(sorted(facts))}."
        ) from None
