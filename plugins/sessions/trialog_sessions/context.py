"""The study, its sessions and the caller, which every operation takes."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

import trialog
from trialog import kit

from .index import IndexReducer, SessionIndex, SessionInfo

VARIABLE = "TRIALOG_WORKSPACE"
USER_SESSION = "desk"  # the session of calls that come from the user's own checkout
_SLOWEST_START = 300.0  # seconds, after which a helper that never began counts as interrupted


class SessionContext:
    """A study as one caller sees it: its sessions, their locks, and what the caller may do.

    `study` defaults to that of the surrounding workspace, then to the latest.
    """

    def __init__(self, study: str | None = None) -> None:
        self.project = project = trialog.Project()
        home, name = kit.app.session_around(project)
        if not project.log.studies():
            raise trialog.UsageError(
                "This repository has no study yet. Start one with `trialog session` or "
                "`trialog run`."
            )
        self.study = trialog.Study(study or home or project.log.latest(_can_be_joined), project)
        self.id = self.study.state.id
        self.hand = trialog.Hand(self.study)
        #: The session that the call comes from. None from the user's own checkout.
        self.caller = name if home == self.id else None
        self.by_agent = "TRIALOG_SESSION" in os.environ

    @property
    def state(self) -> trialog.State:
        return self.study.state

    @property
    def index(self) -> SessionIndex:
        return self.study.view(IndexReducer)

    @property
    def reader(self) -> "kit.app.Reader":
        """The study's experiments, without what is held out."""
        return kit.app.Reader(self.project, self.state, for_agent=True)

    def record(self, kind: str, session: SessionInfo | None, **data: Any) -> None:
        """Append one of this plugin's events."""
        self.study.record(kind, ({"session": session.name} if session else {}) | data)
        self.index  # noqa: B018  (brings every SessionInfo up to date)

    def session(self, name: str | None) -> SessionInfo:
        """A session by name. None means the caller's, then the latest that is no helper."""
        sessions = self.index.sessions
        own = [it.name for it in sessions.values() if not it.parent]
        own.sort(key=lambda it: it != USER_SESSION)
        name = name or self.caller or next(reversed(own), None)
        if name is None:
            raise trialog.UsageError("The study has no session yet. Open one: trialog session")
        if name not in sessions:
            raise trialog.UsageError(f"No session is named {name!r}. {kit.suggest(name, sessions)}")
        return sessions[name]

    def workspace(self, session: SessionInfo) -> trialog.Workspace:
        return trialog.Workspace(self.study, session.name)

    def check_manual(self) -> None:
        """Refuse a change from a turn of the loop, from a run, or from another study's session."""
        if self.project.in_session and not self.caller:
            raise trialog.TrialogError(
                f"This is not a manual session of the study {self.state.name}, so it cannot "
                "change it. In a turn of the loop, only edit files: Trialog runs them."
            )

    def check_user(self) -> None:
        """Refuse a call from an agent."""
        if self.by_agent:
            raise trialog.TrialogError(
                "Only the user opens, continues and forks sessions. To hand over a task: "
                "trialog session delegate 'TASK'"
            )

    def check_authority(self, session: SessionInfo) -> None:
        """Refuse an agent that acts on a session other than its own or its helpers'."""
        line = [it.name for it in (session, *self.index.ancestors(session))]
        if self.by_agent and self.caller not in line:
            raise trialog.TrialogError(
                f"That belongs to the session {session.name}, which is not your helper. Leave it."
            )

    def exclusive(self, name: str) -> AbstractContextManager[object]:
        """Wait for, and hold, one of this study's locks."""
        return FileLock(self._lock(name))

    @contextmanager
    def occupying(self, session: SessionInfo) -> Iterator[None]:
        """Mark a session as working, for as long as this process lives."""
        deadline = time.monotonic() + 1  # `working` takes the lock for a moment, to test it
        with self._lock(f"{session.name}.turn").open("a") as file:
            while not _try(file.fileno(), fcntl.LOCK_EX):
                if time.monotonic() > deadline:
                    raise trialog.TrialogError(
                        f"The session {session.name} is in a turn. Wait for it, or end the turn "
                        f"with: trialog session stop {session.name}"
                    )
                time.sleep(0.02)
            yield

    def working(self, name: str) -> bool:
        """Whether a live process occupies the session. Not filelock, which has no shared lock."""
        with self._lock(f"{name}.turn").open("a") as file:
            return not _try(file.fileno(), fcntl.LOCK_SH)

    def busy(self, session: SessionInfo) -> bool:
        """Whether it is working, or is a helper whose process is still starting."""
        working, session = self.working(session.name), self.index.sessions[session.name]
        unbegun = bool(session.parent and not session.exchanges and not session.closed)
        return working or (unbegun and time.time() - session.opened < _SLOWEST_START)

    def _lock(self, name: str) -> Path:
        folder = self.project.data_dir / "locks"
        folder.mkdir(exist_ok=True)
        return folder / f"{self.id}.manual.{name}"


def _can_be_joined(summary: dict[str, Any]) -> bool:
    """Whether a study has experiments, or is a manual one that is waiting for its first."""
    return bool(summary["mode"] in ("manual", "loop") or summary["experiments"])


def _try(file: int, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
