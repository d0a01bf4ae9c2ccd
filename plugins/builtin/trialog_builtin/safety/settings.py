"""`[settings.safety]`, and the policy that it makes for the rules."""

from pathlib import Path
from typing import Annotated

import msgspec

import trialog
from trialog.kit import read_text

IGNORE_FILE = ".trialogignore"
_MOST_PATTERNS = 300  # they travel in one argument of the hook's command


class Settings(msgspec.Struct):
    destructive: bool = True  # refuse commands such as rm -rf
    secrets: bool = True  # refuse to read keys and .env files
    folders: bool = True  # keep out of dependency and build folders
    #: Gitignore patterns that `secrets` and `folders` let through.
    allow: Annotated[tuple[str, ...], msgspec.Meta(max_length=100)] = ()
    bell: bool = True  # notify the terminal when a study stops
    webhook_env: str = "TRIALOG_WEBHOOK"  # the variable that holds a webhook's address

    @property
    def rules(self) -> list[str]:
        return [name for name in ("destructive", "secrets", "folders") if getattr(self, name)]

    @property
    def allowed(self) -> list[str]:
        return [regex for shuts, regex in translate(self.allow, "safety.allow") if shuts]


def read_ignore_file(root: Path) -> list[tuple[bool, str]]:
    path = root / IGNORE_FILE
    if not path.is_file():
        return []
    lines = read_text(path, 2**20).splitlines()
    patterns = translate(tuple(lines), str(path))
    if len(patterns) > _MOST_PATTERNS:
        raise trialog.UsageError(f"{path} has more than {_MOST_PATTERNS} patterns. Shorten it.")
    return patterns


def translate(lines: tuple[str, ...], where: str) -> list[tuple[bool, str]]:
    """Gitignore lines as regular expressions, each with whether it is a positive one."""
    if not lines:
        return []
    from pathspec import PathSpec

    try:
        patterns = PathSpec.from_lines("gitignore", lines).patterns
    except ValueError as error:
        raise trialog.UsageError(f"{where}: {error}. Write it as in a .gitignore.") from None
    return [(bool(it.include), it.regex.pattern) for it in patterns if it.regex]
