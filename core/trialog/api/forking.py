"""Copies a study under a new id, so that two people can go on from one history."""

import time
from itertools import count

import msgspec

from .. import events as ev
from ..model.errors import TrialogError, UsageError
from ..model.state import State, child_id
from ..project import Project
from ..store import chain, codec
from . import config_checks, naming


def fork(project: Project, source: str, id: str, name: str, parent: str | None) -> None:
    """The copy gets its own copies of the child studies that are under way."""
    with project.log._transaction():
        _copy(project, source, id, name, parent)


def unfinished_children(project: Project, state: State) -> dict[str, State]:
    """By the key of their step."""
    known = {it["id"] for it in project.log.studies()}
    ids = {key: child_id(state.id, key) for key, step in state.steps.items() if not step.finished}
    return {key: project.log.replay(id) for key, id in ids.items() if id in known}


def _copy(project: Project, source: str, id: str, name: str, parent: str | None) -> None:
    log = project.log
    state, rows = log.replay(source), log.dump(source)
    if any(chain.breaks(rows)):  # the copy's new chain would hide the damage
        raise TrialogError(f"The record of {state.name} is damaged. Run `trialog audit`.")
    config_checks.normalize(project, state.config)
    project.git.pin_all(id, _commits(project, state))
    taken = {it["study"] for it in log.studies()}
    stem = state.name[:52].rstrip(".") + ("-check" if parent == source else "-fork")
    names = (stem + f"-{n}" * (n > 1) for n in count(1))
    name = name or next(it for it in names if it not in taken)
    name = naming.choose_name(project, msgspec.structs.replace(state.config, name=name))
    events = [
        ev.StudyForked(source=source, head=rows[-1].hash, name=name, parent=parent),
        # These belong to a driver of the original, which may still be waiting for them.
        *(
            ev.SessionFinished(session=key, outcome=ev.TurnOutcome.INTERRUPTED)
            for key in state.open_sessions
        ),
        *(ev.RunFinished(run=key, outcome=ev.RunOutcome.CANCELLED) for key in state.open_runs),
        *(
            []
            if state.stopped
            else [ev.StudyStopped(reason="stopped", finished=False, text="Forked while running.")]
        ),
    ]
    parts, now = [(it.kind, it.version, it.time, it.payload) for it in rows], round(time.time(), 6)
    parts += [(it.kind, it.version, now, msgspec.json.encode(it).decode()) for it in events]
    copy: list[ev.Row] = []
    for part in parts:
        copy.append(chain.following(copy[-1] if copy else None, id, *part))
    log._overwrite(id, copy)
    log._mark_absent(id, log._absent(source))
    for key, child in unfinished_children(project, state).items() if parent != source else ():
        _copy(project, child.id, child_id(id, key), "", id)


def _commits(project: Project, state: State) -> set[str]:
    events = [record.event for record in project.log.records(state.id)]
    named = set() if state.mode == "import" else set(filter(None, map(codec.commit_of, events)))
    blobs = map(project.log.blobs.path, codec.indispensable(events))
    if named - project.git.existing(named) or not all(path.exists() for path in blobs):
        raise UsageError(
            f"The study {state.name} came without its commits or its steps' results, so it cannot "
            "go on here. Have its owner `trialog push` it, then run `trialog pull`."
        )
    return named | project.git.pinned(state.id)
