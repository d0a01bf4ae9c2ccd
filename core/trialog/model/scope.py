"""Which paths an agent may edit."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from .config import Config


@lru_cache(maxsize=64)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", map(_anchor, patterns)).match_file


def _anchor(pattern: str) -> str:
    """`train.py` names one file at the root, while `*.py` matches at any depth."""
    sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    body = body.removeprefix("./")
    if body in ("", "."):
        return sign + "**"
    return sign + (body if body.startswith(("*", "/")) else "/" + body)


def matches(patterns: Sequence[str], path: str) -> bool:
    """Whether a path, relative to the repository's root, is named by one of the globs."""
    return path in patterns or _matcher(tuple(patterns))(path)


def editable(config: Config, path: str) -> bool:
    """In scope and not protected."""
    return matches(config.scope, path) and not protected(config, path)


def protected(config: Config, path: str) -> bool:
    """Named by `protect`, or held out."""
    return matches(config.protect, path) or matches(config.hide, path)
