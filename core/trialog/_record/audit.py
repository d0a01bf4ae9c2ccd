"""Checks that a study's record is whole: chain, blobs, refs and projections."""

from collections.abc import Iterator
from hashlib import file_digest

from .._git.project import Project
from .._model.errors import TrialogError
from .._model.state import State
from ..events import ProposalMade, RunRequested
from . import codec, projections
from .log import Log


def audit(project: Project, log: Log, study: str | None = None) -> list[str]:
    """Every problem found, as a sentence. An empty list means that the record is whole."""
    id = log.find(study)
    with log._lock:
        log._db.execute("BEGIN")  # one snapshot, though a driver may be writing
        try:
            problems = list(_chain(log, id))
            try:
                problems += _projections(log, log.replay(id))
                problems += _named_files(project, log, id)
            except TrialogError as error:
                problems.append(str(error).partition(" Run ")[0])
        finally:
            log._db.execute("ROLLBACK")
    return problems


def _chain(log: Log, id: str) -> Iterator[str]:
    previous, expected = "", 1
    for seq, kind, version, time, payload, digest, hash in log._rows(
        id, 0, 2**62, ", digest, hash"
    ):
        if seq != expected:
            yield f"Event {expected} is missing; the next one is {seq}."
        elif codec.link(previous, id, seq, kind, version, time, digest) != hash:
            yield f"Event {seq} ({kind}) does not fit the hash chain."
        if codec.digest(payload) != digest:
            yield f"Event {seq} ({kind}) was edited."
        previous, expected = hash, seq + 1
    [(last,)] = log._query("SELECT seq FROM studies WHERE id = ?", id)
    if last >= expected:
        yield f"Event {expected} is missing: the log ends at {expected - 1}, and once had {last}."


def _projections(log: Log, state: State) -> Iterator[str]:
    for table, column, rows in (
        ("studies", "id", [projections.study_row(state, log._hash(state.id, state.seq))]),
        (
            "experiments",
            "study",
            [projections.experiment_row(state, it) for it in state.experiments.values()],
        ),
        ("runs", "study", [projections.run_row(state, run) for run in state.runs.values()]),
    ):
        if set(rows) != set(log._query(f"SELECT * FROM {table} WHERE {column} = ?", state.id)):
            yield (
                f"The table `{table}` disagrees with the events. If nothing else is wrong, "
                "`trialog audit --rebuild` makes it anew."
            )


def _named_files(project: Project, log: Log, id: str) -> Iterator[str]:
    blobs: dict[str, int] = {}
    commits: dict[str, int] = {}
    for record in log.records(id):
        blobs.update(dict.fromkeys(codec.blobs_of(record.event), record.seq))
        if isinstance(record.event, ProposalMade | RunRequested) and record.event.commit:
            commits.setdefault(record.event.commit, record.seq)
    for blob, seq in blobs.items():
        try:
            with log.blobs.path(blob).open("rb") as file:
                if file_digest(file, "sha256").hexdigest() != blob:
                    yield f"Blob {blob[:12]} of event {seq} was edited."
        except FileNotFoundError:
            yield f"Blob {blob[:12]} of event {seq} is missing."
    pinned = project._git.pinned(id)
    for commit, seq in commits.items():
        if commit not in pinned:
            yield f"Commit {commit[:12]} of event {seq} is not pinned under refs/trialog/{id}/."
