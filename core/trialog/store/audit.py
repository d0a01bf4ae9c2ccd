"""Checks that a study's record is whole: chain, blobs, refs and projections."""

from collections.abc import Iterator
from hashlib import file_digest

from ..events import StudyRedacted
from ..model.errors import TrialogError
from ..model.state import State
from ..model.summary import count
from ..project import Project
from . import chain, codec, projections
from .log import Log


def audit(project: Project, log: Log, study: str | None = None) -> list[str]:
    """Every problem found, as a sentence. An empty list means that the record is whole."""
    id = log.find(study)
    with log._lock:
        log._db.execute("BEGIN")  # one snapshot, though a driver may be writing
        try:
            problems = list(_chain(log, id))
            try:
                state = log.replay(id)
                problems += _projections(log, state)
                problems += _named_files(project, log, state)
            except TrialogError as error:
                problems.append(str(error).partition(" Run ")[0])
        finally:
            log._db.execute("ROLLBACK")
    return problems


def remarks(project: Project, log: Log, id: str) -> Iterator[str]:
    """What was taken out of the record on purpose. None of it is a problem, nor goes unsaid."""
    query = "SELECT seq, payload FROM events WHERE study = ? AND kind = ? ORDER BY seq"
    for seq, payload in log._query(query, id, StudyRedacted.kind):
        events = ", ".join(map(str, chain.redacted(payload)))
        yield f"Event {seq} is a redaction: it rewrote the text or output of event {events}."
    absent = log._absent(id)
    commits = {name for name in absent if len(name) != 64}
    if blobs := [name for name in absent - commits if not log.blobs.path(name).exists()]:
        yield f"Not stored here, freed by gc or never sent: {count(len(blobs), 'output')}."
    if commits := commits - project.git.pinned(id):
        yield f"Not stored here, never sent: {count(len(commits), 'commit')}."


def _chain(log: Log, id: str) -> Iterator[str]:
    yield from chain.breaks(log._dump(id))
    [(end,)] = log._query("SELECT coalesce(max(seq), 0) FROM events WHERE study = ?", id)
    [(last,)] = log._query("SELECT seq FROM studies WHERE id = ?", id)
    if last > end:
        yield f"Event {end + 1} is missing: the log ends at {end}, and once had {last}."


def _projections(log: Log, state: State) -> Iterator[str]:
    for table, column, rows in (
        ("studies", "id", [projections.study_row(state, log.hash_at(state.id, state.seq))]),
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


def _named_files(project: Project, log: Log, state: State) -> Iterator[str]:
    id, excused = state.id, log._absent(state.id)
    blobs: dict[str, int] = {}
    commits: dict[str, int] = {}
    for record in log.records(id):
        blobs.update(dict.fromkeys(codec.blobs_of(record.event), record.seq))
        if (commit := codec.commit_of(record.event)) and state.mode != "import":
            commits.setdefault(commit, record.seq)
    for blob, seq in blobs.items():
        try:
            with log.blobs.path(blob).open("rb") as file:
                if file_digest(file, "sha256").hexdigest() != blob:
                    yield f"Blob {blob[:12]} of event {seq} was edited."
        except FileNotFoundError:
            if blob not in excused:
                yield f"Blob {blob[:12]} of event {seq} is missing."
    pinned = project.git.pinned(id)
    for commit, seq in commits.items():
        if commit not in pinned and commit not in excused:
            yield f"Commit {commit[:12]} of event {seq} is not pinned under refs/trialog/{id}/."
