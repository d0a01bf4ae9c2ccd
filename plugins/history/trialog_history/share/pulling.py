"""`trialog pull`: fetches the studies on a remote, verifies them and stores them."""

from functools import partial
from pathlib import Path

import typer

import trialog
from trialog.kit import TRIMMED

from .. import notes
from ..leaks import DIGEST
from . import record
from .git import ScratchGit, joined, scratch_git
from .remote import Remote, TransferFailed
from .words import count, say, users_project


def pull(name: str | None) -> None:
    project, failed, news = users_project("pull"), False, False
    here = {it["id"] for it in project.log.studies()}
    with scratch_git(project) as git:
        remote = Remote(git, name)
        changed = [
            id
            for id, commit in remote.records.items()
            if id not in here or notes.last_seen(project, id)[:1] != [commit]
        ]
        try:
            remote.fetch(changed, limited=True)
            fetched = True
        except TransferFailed:  # one by one then, so that a damaged study holds up no other
            fetched = False
        for id in changed:
            try:
                remote.fetch([] if fetched else [id], limited=True)
                events = _take(project, git, remote, id)
            except trialog.TrialogError as error:
                failed = True
                say(f"error: The study {id} was refused, and the log is as it was. {error}")
                continue
            if events:
                news = True
                _report(project.log, id, events, id in here)
    if not (news or failed):
        say("Nothing is new." if remote.records else f"{remote.label} holds no study yet.")
    raise typer.Exit(int(failed))


def _take(project: trialog.Project, git: ScratchGit, remote: Remote, id: str) -> int:
    found = record.read(git, id, remote.records[id])
    copies = {it: copy for it, copy in found.withheld.items() if copy}
    try:
        git.adopt([*found.commits, *copies.values()])
    except trialog.TrialogError as error:
        raise trialog.TrialogError(f"A commit is missing or malformed; {error}") from None
    wanted = {
        name: file
        for name, file in found.blobs.items()
        if DIGEST.fullmatch(name) and not project.log.blobs.path(name).exists()
    }
    paths = {name: git.scratch / f"output-{name}" for name in wanted}
    for path, content in zip(
        paths.values(), git.read(it.object for it in wanted.values()), strict=True
    ):
        path.write_bytes(content)
    events = trialog.Study.receive(
        found.rows,
        project,
        source=remote.label,
        commits=found.commits,
        blobs=partial(_blob, paths),
        withheld=found.withheld.keys(),
    )
    if new := copies.keys() - git.copies().keys():
        updates = joined(f"update {TRIMMED}{it} {copies[it]}" for it in new)
        project.git.raw("update-ref", "--stdin", stdin=updates)
    for path in paths.values():
        path.unlink()
    notes.note_seen(project, id, found.commit)
    return events


def _blob(paths: dict[str, Path], name: str) -> bytes | None:
    return paths[name].read_bytes() if name in paths else None


def _report(log: trialog.Log, id: str, events: int, known: bool) -> None:
    summary = log.status(id)
    name, experiments = summary["study"], count(summary["experiments"], "experiment")
    print(f"{name} ({id[:8]}): {count(events, 'new event')}, {experiments} in all", flush=True)
    if not known and sum(it["study"] == name for it in log.studies()) > 1:
        say(f"  Another study here is named {name}. Use the id: trialog status {id[:8]}")
