"""What one push would send of one study."""

from collections.abc import Iterator
from dataclasses import dataclass

import trialog
from trialog.events import Row, StudyRedacted

from .. import leaks
from . import record, scanning
from .git import ScratchGit
from .record import Record
from .selection import Selection, select
from .words import count, size

_SEARCHED = 100  # of the user's own commits, newest first: an empty remote lacks them all


class Behind(Exception):
    """The remote has all of this copy of a study, and more."""


@dataclass
class Outgoing:
    """A study's new record, and what it holds that the remote lacks."""

    state: trialog.State
    rows: list[Row]
    tree: str
    parents: list[str]
    events: list[Row]  # those that are new or redacted; so with the next three
    commits: list[str]
    history: list[str]  # the commits that the study starts from
    blobs: dict[str, int]  # name: the event that names it
    bytes: int
    too_large: int
    held_out: int
    replaces: bool  # the remote's record goes, with what was redacted or held back since
    selection: Selection

    def lines(self) -> Iterator[str]:
        yield f"  {count(len(self.events), 'event')}: commands, notes, results, host names"
        if self.commits:
            yield f"  {count(len(self.commits), 'commit')} of experiments"
        if self.history:
            history = count(len(self.history), "commit")
            yield f"  {history} of your own history, which the remote lacks, with all their files"
        if len(self.history) > _SEARCHED:
            yield f"  (only the latest {_SEARCHED} of those are searched for secrets)"
        if self.blobs:
            outputs = count(len(self.blobs), "output")
            yield f"  {outputs}, {size(self.bytes)}: logs, artifacts, briefs, transcripts"
        if self.too_large:
            yield f"  not sent: {count(self.too_large, 'output')} past --max-output"
        if self.held_out:
            outputs = count(self.held_out, "output")
            yield f"  not sent: {outputs} of held-out runs (their commands and values are sent)"
        yield from self.selection.lines()
        if self.replaces:
            yield "  the remote's earlier copy is replaced: it holds what is now left out"

    def leaks(self, git: ScratchGit) -> Iterator[leaks.Leak]:
        """The likely secrets in what would be sent."""
        log = git.project.log
        yield from leaks.in_rows(log, self.events)
        yield from leaks.in_blobs(log, self.blobs)
        yield from (leak for it in self.commits for leak in self.selection.likely.get(it, ()))
        for commit, _, text in scanning.additions(git, self.history[:_SEARCHED]):
            yield from leaks.find(log, f"commit {commit[:12]}", text)


def pack(
    git: ScratchGit, id: str, old: Record | None, known: list[str], room: int
) -> Outgoing | None:
    """Write a study's tree, unless the remote's record `old` is up to date.

    `known` are commits that the remote has, and `room` is the bytes of output to send at most.
    """
    project, log = git.project, git.project.log
    rows = log.dump(id)
    state = trialog.Study(id, project).state  # which also has its `secrets` masked
    theirs = old.rows if old else []
    common = min(len(rows), len(theirs))
    if common and rows[common - 1].hash != theirs[common - 1].hash:
        raise trialog.TrialogError(
            "The remote holds another history under its id, as when a copied repository goes on "
            f"in both places. Keep both: `trialog fork {id[:8]}`, and push the fork."
        )
    if len(theirs) > len(rows):
        raise Behind
    redacted = bool(old) and any(row.kind == StudyRedacted.kind for row in rows[common:])
    kept = old.blobs if old and not redacted else {}  # they stay, though `gc` freed them here
    stored = leaks.stored_blobs(log, rows)
    sizes = {name: log.blobs.path(name).stat().st_size for name in stored if name not in kept}
    chosen, too_large, held_out = _choose(state, sizes, room, kept)
    selection = select(git, state)
    outputs = {it: log.blobs.path(it) for it in chosen}
    tree = record.write_tree(git, rows, selection.pins, outputs, kept, selection.withheld)
    if old and tree == git.text("rev-parse", f"{old.commit}^{{tree}}"):
        return None
    tips = selection.tips
    sent = {*old.commits, *filter(None, old.withheld.values())} if old else set()
    replaces = redacted or not sent.issubset(tips)
    parents = [old.commit, *set(tips) - sent] if old and not replaces else tips
    base = [state.base] if state.base else []
    return Outgoing(
        *(state, rows, tree, parents),
        events=[row for row in rows if row.seq > common or row != theirs[row.seq - 1]],
        commits=git.commits(tips, [*known, *base]),
        history=git.commits(base, known),
        blobs={name: stored[name] for name in chosen},
        bytes=sum(sizes[name] for name in chosen),
        too_large=too_large,
        held_out=held_out,
        replaces=replaces,
        selection=selection,
    )


def _choose(
    state: trialog.State, sizes: dict[str, int], room: int, kept: dict[str, record.File]
) -> tuple[list[str], int, int]:
    """The blobs to send, and how many were left out as too large and as held out.

    What a workflow's steps returned or printed always goes. Outputs follow, smallest first.
    """
    shown, hidden = set[str | None](), set[str | None]()
    history = {step.blob for step in state.steps.values()}
    for run in state.runs.values():
        group = history if run.purpose.startswith("step:") else hidden if run.hidden else shown
        group.update((run.output, run.stdout, *run.files.values()))
    shown.update(blob for it in state.sessions.values() for blob in (it.brief, it.transcript))
    outputs, held_out = shown - history, (hidden - shown - history) & sizes.keys()
    chosen = [name for name in sizes if name not in outputs and name not in held_out]
    needed = [*(sizes[name] for name in chosen), *(it.size for it in kept.values())]
    if sum(needed) > record.MOST_BLOBS or max(needed, default=0) > record.LARGEST_BLOB:
        raise trialog.TrialogError(
            f"Its steps' results are past the limit of {size(record.MOST_BLOBS)} in all, or "
            f"{size(record.LARGEST_BLOB)} each."
        )
    room -= sum(file.size for name, file in kept.items() if name in outputs)
    room = min(room, record.MOST_BLOBS - sum(needed))
    for name in sorted((name for name in sizes if name in outputs), key=lambda it: (sizes[it], it)):
        if sizes[name] <= min(room, record.LARGEST_BLOB):
            room -= sizes[name]
            chosen.append(name)
    return chosen, len(sizes) - len(chosen) - len(held_out), len(held_out)
