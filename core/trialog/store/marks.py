"""How far each study has got, noted outside the log so that a loss of events can be noticed."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from ..model.state import State

RECOVER = "Run `trialog audit --recover` to take back what git still holds."


class Mark(msgspec.Struct):
    """A study's last event, its name, and the commits of its champion and its proved result."""

    seq: int = 0
    name: str = ""
    champion: str | None = None
    time: float = 0.0
    best: str | None = None


class Marks:
    """One small file for each study in `folder`.

    A mark is written after its events are on disk, so a crash can leave it behind, never ahead.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def ids(self) -> set[str]:
        return {path.name for path in self._folder.glob("[0-9a-f]*")}

    def read(self, id: str) -> Mark:
        try:
            return msgspec.json.decode((self._folder / id).read_bytes(), type=Mark)
        except (OSError, msgspec.DecodeError):
            return Mark()

    def write(self, state: State) -> None:
        champion, best = (
            None if it is None else state.experiments[it].commit
            for it in (state.champion, state.best)
        )
        data = msgspec.json.encode(Mark(state.seq, state.name, champion, state.time, best))
        with suppress(OSError):  # the events are stored, whatever becomes of their mark
            self._folder.mkdir(exist_ok=True)
            # Padded and written in place: truncating or renaming would make ext4 flush it.
            with open(os.open(self._folder / state.id, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as f:
                f.write(data.ljust(512))

    def forget(self, id: str) -> None:
        (self._folder / id).unlink(missing_ok=True)
