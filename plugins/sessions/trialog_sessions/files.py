"""Moves a session's files between its workspace and the study's tree, losing none.

Callers hold the session's `lock`.
"""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path

import trialog

from .context import SessionContext
from .index import CHANGED, SessionInfo

REPORTS = "trialog-reports"


def lock(context: SessionContext, session: SessionInfo) -> AbstractContextManager[None]:
    return context.exclusive(f"{session.name}.files")


def changeable(it: trialog.Experiment) -> bool:
    return it.draft and it.number != 0


def held(context: SessionContext, session: SessionInfo) -> trialog.Experiment:
    return context.state.experiments[context.index.sessions[session.name].at]


def holder(context: SessionContext, number: int) -> SessionInfo | None:
    """The open session in whose workspace this draft is being edited."""
    if not changeable(context.state.experiment(number)):
        return None
    sessions = context.index.sessions.values()
    return next((it for it in sessions if it.at == number and not it.closed), None)


def edits(context: SessionContext, session: SessionInfo) -> str | None:
    """The workspace's tree, if it differs from the experiment that it holds."""
    workspace = context.workspace(session)
    tree = workspace.snapshot() if workspace.exists else None
    return None if tree == held(context, session).tree else tree


def draft(
    context: SessionContext, session: SessionInfo, text: str, parent: int, tree: str | None
) -> trialog.Experiment:
    """Make a new draft the session's experiment. The workspace is left as it is."""
    with context.study.transaction():
        it = context.hand.propose(text, parent, tree, draft=True)
        context.record(CHANGED, session, at=it.number, made=True)
    return it


def save(context: SessionContext, session: SessionInfo) -> int | None:
    """Pin any edits: in the session's draft or, on a frozen experiment, in a new one."""
    if (tree := edits(context, session)) is None:
        return None
    with context.study.transaction():
        if changeable(it := held(context, session)):
            context.hand.propose(it.description, it.parents[0], tree, number=it.number, draft=True)
            return it.number
        text = session.task or f"Edits saved from the session {session.name}"
        return draft(context, session, text, it.number, tree).number


def check_out(context: SessionContext, session: SessionInfo) -> Path:
    """Fill the workspace from the session's experiment. A draft shows as uncommitted edits."""
    workspace, it = context.workspace(session), held(context, session)
    if changeable(it):
        workspace.switch(context.state.experiments[it.parents[0]].commit or "", it.tree)
    else:
        workspace.switch(it.commit or "")
    if not (reports := workspace.path / REPORTS).exists():
        kept = _archive(context, session)
        shutil.copytree(kept, reports, symlinks=True) if kept.exists() else reports.mkdir()
        (reports / ".gitignore").write_text("*\n", encoding="utf-8")
    return workspace.path


def ready(context: SessionContext, session: SessionInfo) -> Path:
    """The workspace, made anew if the session was closed or the cache was cleared."""
    with context.study.transaction():
        if session.closed:
            # Another session may have taken up the draft that this one left.
            if holder(context, session.at):
                it = held(context, session)
                draft(context, session, it.description, it.parents[0], it.tree)
            context.record(CHANGED, session, closed=False)
    workspace = context.workspace(session)
    return workspace.path if workspace.exists else check_out(context, session)


def put_away(context: SessionContext, session: SessionInfo) -> dict[str, object]:
    """Save everything in the workspace, then remove it and close the session."""
    workspace, archive = context.workspace(session), _archive(context, session)
    workspace.check_stash()
    saved = save(context, session)
    if (reports := workspace.path / REPORTS).is_dir() and not reports.is_symlink():
        if any(it.name != ".gitignore" for it in reports.iterdir()):
            shutil.rmtree(archive, ignore_errors=True)  # `check_out` put it all in the workspace
            shutil.copytree(reports, archive, symlinks=True)
        shutil.rmtree(reports)
    ignored = workspace.remove()
    context.record(CHANGED, session, closed=True)
    return {"saved": saved, "ignored_files": ignored and str(ignored)}


def reports(context: SessionContext, session: SessionInfo) -> Path | None:
    folder = (
        _archive(context, session) if session.closed else context.workspace(session).path / REPORTS
    )
    return folder if folder.exists() else None


def _archive(context: SessionContext, session: SessionInfo) -> Path:
    return context.project.data_dir / "reports" / context.id / session.name
