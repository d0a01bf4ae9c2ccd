"""The user's private folder, which holds the token and the list of projects."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path


def state_file(name: str) -> Path:
    return user_state_path("trialog") / "dashboard" / name


@contextmanager
def editing(name: str) -> Iterator[Path]:
    """A file that only the user can read, and that no other dashboard writes meanwhile."""
    path = state_file(name)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with FileLock(f"{path}.lock", mode=0o600):
        yield path
