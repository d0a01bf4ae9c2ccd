"""Tells when a study's setup command has to run again."""

import re
from functools import lru_cache
from hashlib import sha256

from ..model.scope import matches
from .commands import Git

LOCK_FILES = re.compile(
    r"(^|/)([^/]*\.lockb?|[^/]*-lock\.(json|yaml)|(requirements|constraints)[^/]*\.txt"
    r"|requirements/[^/]*\.txt|pylock[^/]*\.toml|pyproject\.toml|setup\.(py|cfg)|package\.json"
    r"|npm-shrinkwrap\.json|environment\.ya?ml|go\.(mod|sum)|Cargo\.toml|Gemfile|Pipfile)$"
)


@lru_cache(maxsize=16)
def setup_key(git: Git, base: str | None, commit: str, setup: str, scope: tuple[str, ...]) -> str:
    """A hash of the study's base, the setup command, the files that it names and lock files."""
    words = {word.removeprefix("./") for word in re.findall(r"[^\s'\";&|<>()=]+", setup)}
    entries = git.entries(commit)
    named = [path for path in entries if path in words and not LOCK_FILES.search(path)]
    inputs = [path for path in entries if path in words or LOCK_FILES.search(path)]
    if any(matches(scope, path) for path in named):  # it builds the code, and may read all of it
        inputs += [path for path in entries if matches(scope, path)]
    facts = base, setup, [(path, entries[path]) for path in inputs]
    return sha256(repr(facts).encode()).hexdigest()[:32]
