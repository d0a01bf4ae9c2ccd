"""One repository's log: all its studies, for reading."""

import fcntl
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec

from ..events import Record, Row
from ..locks import try_lock
from ..model.errors import TrialogError, UsageError, suggest
from ..model.fold import apply
from ..model.state import State
from . import codec, projections, redaction, schema, text_fields
from .blobs import Blobs
from .secrets import Masker
from .views import Reducer, T, Views

_PAGE = 2000
_LAST = 2**62
_BY_PREFERENCE = """SELECT id, name, id IN (SELECT study FROM received) AS received FROM studies
    ORDER BY json_extract(summary, '$.parent') IS NOT NULL, received, started DESC"""


class Log:
    """The event log in `folder`. Safe to share between threads."""

    def __init__(self, folder: Path, root: Path | None = None) -> None:
        """`root` is the checkout of the repository that the log belongs to."""
        self.folder, self.root = folder, root
        self.masker = Masker(root=root)
        self.blobs = Blobs(folder / "blobs", self.masker)
        self._lock = RLock()
        self._views = Views(self.records)
        with self._explained():
            self._db = schema.connect(folder / "log.db")
            if not projections.complete(self._db):
                self._rebuild()

    def close(self) -> None:
        self._db.close()

    def mask(self, text: str) -> str:
        """The text with known secrets masked, as it would be stored."""
        return self.masker.text(text)

    def studies(self) -> list[dict[str, Any]]:
        """The `status --json` object of every study, oldest first."""
        rows = self._query("SELECT summary FROM studies ORDER BY started")
        return [self._with_liveness(msgspec.json.decode(summary)) for (summary,) in rows]

    def find(self, study: str | None = None) -> str:
        """The id of a study, given its name or the start of its id. None means the latest."""
        rows = self._query(_BY_PREFERENCE)
        if not rows:
            raise UsageError("This repository has no study yet. Start one with `trialog run`.")
        # No name can stand in for an id, and no received study can hide one of the user's own.
        found = [id for id, _, _ in rows if study in (None, id)]
        found = found or [id for id, name, received in rows if name == study and not received]
        if not found and study and len(study) >= 4:
            found = [id for id, _, _ in rows if id.startswith(study)]
            found.sort(key=lambda id: self.source(id) is not None)
        if not found and len(found := [id for id, name, _ in rows if name == study]) > 1:
            ids = ", ".join(id[:8] for id in found)
            raise UsageError(f"Several pulled studies are named {study!r}. Give an id: {ids}.")
        if not found:
            study = study and study[:200]
            hint = suggest(study or "", {name for _, name, _ in rows})
            raise UsageError(f"No study is named {study!r}. {hint}")
        return str(found[0])

    def status(self, study: str | None = None) -> dict[str, Any]:
        """The `status --json` object, in a time that does not grow with the study."""
        [(summary,)] = self._query("SELECT summary FROM studies WHERE id = ?", self.find(study))
        return self._with_liveness(msgspec.json.decode(summary))

    def records(self, study: str | None = None, after: int = 0) -> Iterator[Record]:
        """A study's events, in order."""
        id = self.find(study)
        for seq, kind, version, time, payload, hash in self._rows(id, after, _LAST, ", hash"):
            with self._readable(seq):
                event = codec.decode(kind, version, payload)
            yield Record(id, seq, kind, time, event, hash)

    def dump(self, study: str | None = None) -> list[Row]:
        """A study's rows as they are stored, for `Study.receive` in another repository."""
        id = self.find(study)
        rows = self._query("SELECT * FROM events WHERE study = ? ORDER BY seq", id)
        return [Row(*row) for row in rows]  # one query, so a redaction is seen whole or not at all

    def source(self, study: str | None = None) -> str | None:
        """Where a study was received from. None means that it is this repository's own."""
        rows = self._query("SELECT source FROM received WHERE study = ?", self.find(study))
        return str(rows[0][0]) if rows else None

    def replay(self, study: str | None = None, to: int | None = None) -> State:
        """Fold a study's events, up to sequence number `to`. Runs nothing, loads no plugin."""
        return self._advance(State(id=self.find(study)), _LAST if to is None else to)

    def view(self, reducer: Callable[[], Reducer[T]], study: str | None = None) -> T:
        """What a `Reducer` class makes of a study's events so far. Treat it as read-only."""
        with self._lock:
            return self._views.read(reducer, self.find(study))

    def search(self, text: str, limit: int = 20, window: int = 10_000) -> list[dict[str, Any]]:
        """Decided experiments of all studies that share words with `text`, best first.

        Only the latest `window` matches are ranked.
        """
        with self._lock, self._explained():
            return projections.search(self._db, text, limit, window)

    def redact(self, secrets: Sequence[str], dry_run: bool = False) -> redaction.Redaction:
        """Mask these texts in all own studies and all blobs, for good. All or nothing.

        It is refused if one is part of anything but free text, or of a study that is running.
        """
        return redaction.redact(self, secrets, dry_run)

    def free(self, blobs: Collection[str]) -> None:
        """Delete outputs, and note it for `audit`. A blob that a workflow needs is refused."""
        stamps = {blob: self.blobs._stamp(blob) for blob in blobs}
        with self._transaction():
            for id, names in self._naming(blobs).items():
                if kept := names & codec.indispensable(it.event for it in self.records(id)):
                    raise TrialogError(f"Blob {min(kept)[:12]} is a step's result, and must stay.")
                self._mark_absent(id, names)
        for blob, stamp in stamps.items():
            if self.blobs._stamp(blob) == stamp:  # or a run has just printed the same again
                self.blobs.path(blob).unlink(missing_ok=True)

    def driven(self, id: str) -> bool:
        """Whether a live process holds this study's driver lock."""
        try:
            with self.lock_file(id).open() as file:
                return not try_lock(file, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False

    def _rebuild(self) -> None:
        """Make the projections anew from the events."""
        with self._transaction():
            projections.recreate(self._db)
            for (id,) in self._query("SELECT study FROM events WHERE seq = 1 ORDER BY time"):
                state = self._advance(State(id=id), _LAST)
                projections.write_all(self._db, state, self.hash_at(id, state.seq))

    def _with_liveness(self, summary: dict[str, Any]) -> dict[str, Any]:
        if summary["state"] == "running" and not self.driven(summary["id"]):
            summary["state"] = "interrupted"
        return summary

    def lock_file(self, id: str) -> Path:
        return self.folder / "locks" / id

    def hash_at(self, id: str, seq: int) -> str:
        rows = self._query("SELECT hash FROM events WHERE study = ? AND seq = ?", id, seq)
        return str(rows[0][0]) if rows else ""

    def _dump(self, id: str) -> Iterator[Row]:
        return (Row(id, *row) for row in self._rows(id, 0, _LAST, ", digest, hash"))

    def _overwrite(self, id: str, rows: Iterable[Row], state: State | None = None) -> None:
        """Store rows as they are, in the caller's transaction, and project their study anew."""
        values = map(msgspec.structs.astuple, rows)
        self._db.executemany("INSERT OR REPLACE INTO events VALUES (?,?,?,?,?,?,?,?)", values)
        state = state or self._advance(State(id=id), _LAST)
        projections.replace(self._db, state, self.hash_at(id, state.seq))

    def _naming(self, blobs: Collection[str]) -> dict[str, set[str]]:
        """By study, those of the blobs that its events name."""
        found: dict[str, set[str]] = {}
        wanted = set(blobs)
        for id, payload in self._db.execute("SELECT study, payload FROM events") if blobs else ():
            if names := wanted.intersection(text_fields.DIGEST.findall(payload)):
                found.setdefault(id, set()).update(names)
        return found

    def _absent(self, id: str) -> set[str]:
        return {name for (name,) in self._query("SELECT name FROM absent WHERE study = ?", id)}

    def _mark_absent(self, id: str, names: Iterable[str]) -> None:
        """Note blobs and commits that this copy of a study lacks on purpose."""
        self._db.executemany("INSERT OR IGNORE INTO absent VALUES (?, ?)", ((id, n) for n in names))

    def _purge(self, blobs: set[str]) -> bool:
        """Erase replaced text from the database's files, and those blobs that no event names.

        False if a reader kept the write-ahead log from being emptied.
        """
        with self._transaction():
            self._db.execute("INSERT INTO ideas (ideas) VALUES ('rebuild')")
            for blob in blobs.difference(*self._naming(blobs).values()):
                self.blobs.path(blob).unlink(missing_ok=True)
        self._query("VACUUM")
        return not self._query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def _advance(self, state: State, to: int) -> State:
        decode = codec.decode
        with self._readable():
            for seq, kind, version, time, payload in self._rows(state.id, state.seq, to):
                apply(state, seq, time, decode(kind, version, payload))
        return state

    def _rows(self, id: str, after: int, to: int, more: str = "") -> Iterator[Any]:
        """Read in pages, so that no reader holds a snapshot, or the lock, for long."""
        query = f"""SELECT seq, kind, version, time, payload{more} FROM events
            WHERE study = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT {_PAGE}"""
        while rows := self._query(query, id, after, to):
            yield from rows
            after = rows[-1][0]

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        # sqlite-utils' atomic() begins deferred, where a read and then a write can fail at once.
        with self._lock, self._explained():
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise TrialogError(
                f"Cannot use the log in {self.folder}: {error}. Check the disk's free space and "
                "permissions, then run `trialog audit` and `trialog resume`."
            ) from error

    @contextmanager
    def _readable(self, seq: int | None = None) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, KeyError) as error:
            which = f"Event {seq}" if seq else "An event"
            raise TrialogError(
                f"{which} of this study is damaged or follows a missing one ({error}). "
                "Run `trialog audit` to find it."
            ) from error
