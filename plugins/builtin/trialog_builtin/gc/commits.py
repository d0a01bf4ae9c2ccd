"""Frees the bulky files that experiments which were not kept have left in git."""

import trialog
from trialog.kit import TRIMMED, Eraser, spare_commits, trim_commits

from .use import RECENT, Use


def free_commits(project: trialog.Project, use: Use, eraser: Eraser, dry_run: bool) -> list[int]:
    """Replace such commits by copies without those files, and return each file's size.

    The copy is pinned, and the log told, before the original goes. So a kill loses nothing.
    """
    git = project.git
    pins = {state.id: git.pinned(state.id) for state in use.states}
    spare, needed = dict[str, int](), set[str]()
    for state in use.states:
        own = {} if state.id in use.needed else spare_commits(state)
        spare |= {commit: limit for commit, limit in own.items() if commit in pins[state.id]}
        needed |= pins[state.id] - own.keys()
    if spare:
        users = "--exclude=refs/trialog/*", "--all", "--reflog"
        needed.update(git.text("rev-list", "--no-walk", *users).split())
    # A dry run leaves no object behind, as it writes the copies beside the repository.
    with eraser.scratch() as elsewhere:
        trimmed = trim_commits(project, spare, needed, elsewhere if dry_run else {})
    if trimmed and not dry_run:
        _update_refs(
            project, eraser, [f"update {TRIMMED}{c} {it.copy}" for c, it in trimmed.items()]
        )
        tips = "\n".join([*trimmed, *(f"^{it.copy}" for it in trimmed.values())]).encode()
        listing = git.raw("rev-list", "--objects", "--no-object-names", "--stdin", stdin=tips)
        eraser.mark(listing.decode().split())
        for id, pinned in pins.items():
            if gone := pinned & trimmed.keys():
                project.log.mark_absent(id, gone)
                _update_refs(project, eraser, [f"delete refs/trialog/{id}/{it}" for it in gone])
    if not dry_run:
        eraser.erase(RECENT if use.live else 0)
    return list(
        {blob: size for it in trimmed.values() for blob, size in it.left_out.items()}.values()
    )


def _update_refs(project: trialog.Project, eraser: Eraser, commands: list[str]) -> None:
    lines = "".join(f"{it}\n" for it in commands).encode()
    project.git.raw("update-ref", "--stdin", stdin=lines, hold=(eraser.lock,))
