"""The rules for what may stay in a reused checkout: what setup made, and the build caches.

Local and remote checkouts both follow them, so this needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

# Build tools miss a change to these: make tracks neither its own flags nor, unasked, headers.
_RECIPES = (
    "[Mm]akefile*",
    "GNUmakefile",
    "*.mk",
    "*.h",
    "*.hh",
    "*.hpp",
    "*.hxx",
    "*.cuh",
    "*.inc",
)


class LastBuild(NamedTuple):
    """The job that left a checkout's caches, and how the next job's files differ from its own.

    Only a job that ended by itself counts: a killed build leaves files that look up to date.
    """

    ended: float
    changed: Sequence[str]
    deleted: bool


def what_stays(
    made: Sequence[str] | None, caches: Sequence[str], last: LastBuild | None
) -> tuple[list[str], bool]:
    """The untracked paths to keep, and whether they spare the job its setup.

    `made` is what the same setup left earlier, or None. If the caches stay, this waits until a
    file written now is a whole second newer than they are, as some build tools need.
    """
    # Python would take old bytecode for a source of the same size, written in the same second.
    keep = [path for path in made or () if not path.rstrip("/").endswith("__pycache__")]
    if caches and last and not last.deleted and not any(map(_is_recipe, last.changed)):
        if last.changed:
            time.sleep(min(1.05, max(0.0, int(last.ended) + 1.02 - time.time())))
        return [*keep, *caches], made is not None
    if any(_overlap(path, cache) for path in keep for cache in caches):
        return [], False
    return keep, made is not None


def setup_then(setup: str, note: str) -> str:
    """A command that runs `setup` and, if that succeeds, the command that notes what it made."""
    return f"(\n{setup}\n) && {{ {note}; }}"


def _is_recipe(path: str) -> bool:
    return any(fnmatchcase(os.path.basename(path), recipe) for recipe in _RECIPES)


def _overlap(one: str, other: str) -> bool:
    one, other = one.rstrip("/") + "/", other.rstrip("/") + "/"
    return one.startswith(other) or other.startswith(one)
