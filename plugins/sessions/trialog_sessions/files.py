"""Moves a session's files between its workspace and the study's tree, losing none.

Callers hold the session's `lock`.
"""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path

import trialog

from .desk import Desk
from .roster import CHANGED, Seat

REPORTS = "trialog-reports"


def lock(desk: Desk, seat: Seat) -> AbstractContextManager[None]:
    return desk.exclusive(f"{seat.session}.files")


def changeable(it: trialog.Experiment) -> bool:
    return it.draft and it.number != 0


def held(desk: Desk, seat: Seat) -> trialog.Experiment:
    return desk.state.experiments[desk.roster.seats[seat.session].at]


def holder(desk: Desk, number: int) -> Seat | None:
    """The open session in whose workspace this draft is being edited."""
    if not changeable(desk.state.experiment(number)):
        return None
    seats = desk.roster.seats.values()
    return next((it for it in seats if it.at == number and not it.closed), None)


def edits(desk: Desk, seat: Seat) -> str | None:
    """The workspace's tree, if it differs from the experiment that it holds."""
    workspace = desk.workspace(seat)
    tree = workspace.snapshot() if workspace.exists else None
    return None if tree == held(desk, seat).tree else tree


def draft(desk: Desk, seat: Seat, text: str, parent: int, tree: str | None) -> trialog.Experiment:
    """Make a new draft the session's experiment. The workspace is left as it is."""
    with desk.study.transaction():
        it = desk.hand.propose(text, parent, tree, draft=True)
        desk.record(CHANGED, seat, at=it.number, made=True)
    return it


def save(desk: Desk, seat: Seat) -> int | None:
    """Pin any edits: in the session's draft or, on a frozen experiment, in a new one."""
    if (tree := edits(desk, seat)) is None:
        return None
    with desk.study.transaction():
        if changeable(it := held(desk, seat)):
            desk.hand.propose(it.description, it.parents[0], tree, number=it.number, draft=True)
            return it.number
        text = seat.task or f"Edits saved from the session {seat.session}"
        return draft(desk, seat, text, it.number, tree).number


def check_out(desk: Desk, seat: Seat) -> Path:
    """Fill the workspace from the session's experiment. A draft shows as uncommitted edits."""
    workspace, it = desk.workspace(seat), held(desk, seat)
    if changeable(it):
        workspace.switch(desk.state.experiments[it.parents[0]].commit or "", it.tree)
    else:
        workspace.switch(it.commit or "")
    if not (reports := workspace.path / REPORTS).exists():
        kept = _archive(desk, seat)
        shutil.copytree(kept, reports, symlinks=True) if kept.exists() else reports.mkdir()
        (reports / ".gitignore").write_text("*\n", encoding="utf-8")
    return workspace.path


def ready(desk: Desk, seat: Seat) -> Path:
    """The workspace, made anew if the session was closed or the cache was cleared."""
    with desk.study.transaction():
        if seat.closed:
            # Another session may have taken up the draft that this one left.
            if holder(desk, seat.at):
                it = held(desk, seat)
                draft(desk, seat, it.description, it.parents[0], it.tree)
            desk.record(CHANGED, seat, closed=False)
    workspace = desk.workspace(seat)
    return workspace.path if workspace.exists else check_out(desk, seat)


def put_away(desk: Desk, seat: Seat) -> dict[str, object]:
    """Save everything in the workspace, then remove it and close the session."""
    workspace, archive = desk.workspace(seat), _archive(desk, seat)
    workspace.check_stash()
    saved = save(desk, seat)
    if (reports := workspace.path / REPORTS).is_dir() and not reports.is_symlink():
        if any(it.name != ".gitignore" for it in reports.iterdir()):
            shutil.rmtree(archive, ignore_errors=True)  # `check_out` put it all in the workspace
            shutil.copytree(reports, archive, symlinks=True)
        shutil.rmtree(reports)
    ignored = workspace.remove()
    desk.record(CHANGED, seat, closed=True)
    return {"saved": saved, "ignored_files": ignored and str(ignored)}


def reports(desk: Desk, seat: Seat) -> Path | None:
    folder = _archive(desk, seat) if seat.closed else desk.workspace(seat).path / REPORTS
    return folder if folder.exists() else None


def _archive(desk: Desk, seat: Seat) -> Path:
    return desk.project.data_dir / "reports" / desk.id / seat.session
