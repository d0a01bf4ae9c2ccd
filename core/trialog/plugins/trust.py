"""Remembers which of a repository's files the user lets Trialog run.

An approval is for one content at one path, and is kept outside the repository.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

VARIABLE = "TRIALOG_TRUST"

_askers: list[Callable[[Path], bool]] = []
_approved: set[Path] = set()  # by this process, which may have nowhere to write


@contextmanager
def require_trust(ask: Callable[[Path], bool] = lambda file: False) -> Iterator[None]:
    """Within this, a plugin file that is not approved is loaded only if `ask` agrees.

    Each of Trialog's own programs runs in it. Outside, the user's program has named the file.
    """
    _askers.append(ask)
    try:
        yield
    finally:
        _askers.remove(ask)


def is_trusted(file: Path, content: bytes, needed: bool = False) -> bool:
    """Whether this content of a file may run. Only for one that is `needed` is the user asked."""
    record = _record(file, content)
    if record in _approved or os.path.exists(record):
        return True
    agreed = os.environ.get(VARIABLE) == "1" or (needed and (not _askers or _askers[-1](file)))
    if agreed:
        approve(file, content)
    return agreed


def approve(file: Path, content: bytes) -> None:
    """Remember that this content of a file may run."""
    _approved.add(record := _record(file, content))
    with suppress(OSError):  # then the next process asks again
        record.parent.mkdir(0o700, parents=True, exist_ok=True)
        record.touch()


def revoke(file: Path) -> None:
    """Forget every approval of a file."""
    _approved.clear()
    with suppress(FileNotFoundError):
        shutil.rmtree(_record(file, b"").parent)


def _record(file: Path, content: bytes) -> Path:
    from platformdirs import user_state_path

    home = Path(os.environ.get("TRIALOG_CACHE_DIR") or user_state_path("trialog"))
    names = (sha256(it).hexdigest() for it in (os.fsencode(os.path.realpath(file)), content))
    return home.joinpath("trusted", *names)
