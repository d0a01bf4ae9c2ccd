"""The stored rows of all studies, by a study's full id."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec

from ..events import Record, Row
from ..model.errors import TrialogError
from ..model.fold import apply
from ..model.state import State
from . import codec, projections
from .blobs import Blobs
from .database import Database

_PAGE = 2000


class Rows:
    """Reads and writes the table `events`, and the notes on what this copy of a study lacks."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def ids(self) -> list[str]:
        """Every study, oldest first."""
        return [id for (id,) in self._db.query("SELECT id FROM studies ORDER BY started")]

    def dump(self, id: str) -> list[Row]:
        """A study's rows. It is one query, so a redaction is seen whole or not at all."""
        rows = self._db.query("SELECT * FROM events WHERE study = ? ORDER BY seq", id)
        return [Row(*row) for row in rows]

    def records(self, id: str, after: int = 0) -> Iterator[Record]:
        for seq, kind, version, time, payload, hash in self._pages(id, after, None, ", hash"):
            try:
                event = codec.decode(kind, version, payload)
            except msgspec.DecodeError as error:
                raise _damaged(seq, error) from error
            yield Record(id, seq, kind, time, event, hash)

    def advance(self, state: State, to: int | None = None) -> State:
        """Fold the events that `state` has not seen into it, up to number `to`."""
        try:
            for seq, kind, version, time, payload in self._pages(state.id, state.seq, to):
                apply(state, seq, time, codec.decode(kind, version, payload))
        except (msgspec.DecodeError, LookupError) as error:
            raise _damaged(seq, error) from error
        return state

    def hash_at(self, id: str, seq: int) -> str:
        rows = self._db.query("SELECT hash FROM events WHERE study = ? AND seq = ?", id, seq)
        return str(rows[0][0]) if rows else ""

    def last(self, id: str) -> int:
        """The number of a study's last event, or 0."""
        return self._db.query("SELECT max(seq) FROM events WHERE study = ?", id)[0][0] or 0

    def source(self, id: str) -> str | None:
        rows = self._db.query("SELECT source FROM received WHERE study = ?", id)
        return str(rows[0][0]) if rows else None

    def set_source(self, id: str, source: str) -> None:
        self._db.query("INSERT OR IGNORE INTO received VALUES (?, ?)", id, source)

    def insert(self, row: Row) -> None:
        values = msgspec.structs.astuple(row)
        self._db.query("INSERT INTO events VALUES (?,?,?,?,?,?,?,?)", *values)

    def overwrite(self, id: str, rows: Iterable[Row], state: State | None = None) -> None:
        """Store rows as they are, and make their study's projections anew."""
        values = map(msgspec.structs.astuple, rows)
        with self._db.transaction():
            self._db.write_many("INSERT OR REPLACE INTO events VALUES (?,?,?,?,?,?,?,?)", values)
            state = state or self.advance(State(id=id))
            projections.replace(self._db, state, self.hash_at(id, state.seq))

    def rebuild(self) -> None:
        """Make all projections anew from the events."""
        with self._db.transaction():
            projections.recreate(self._db)
            for (id,) in self._db.query("SELECT study FROM events WHERE seq = 1 ORDER BY time"):
                state = self.advance(State(id=id))
                projections.write_all(self._db, state, self.hash_at(id, state.seq))

    def naming(self, blobs: Collection[str]) -> dict[str, set[str]]:
        """By study, those of the blobs that its events name."""
        wanted, found = set(blobs), dict[str, set[str]]()
        for id in self.ids() if wanted else ():
            for *_, payload in self._pages(id, 0, None):
                if names := wanted.intersection(codec.DIGEST.findall(payload)):
                    found.setdefault(id, set()).update(names)
        return found

    def absent(self, id: str) -> set[str]:
        return {name for (name,) in self._db.query("SELECT name FROM absent WHERE study = ?", id)}

    def mark_absent(self, id: str, names: Iterable[str]) -> None:
        self._db.write_many("INSERT OR IGNORE INTO absent VALUES (?, ?)", ((id, n) for n in names))

    def purge(self, blobs: Blobs, names: set[str]) -> bool:
        """Erase replaced text from the database's files, and those blobs that no event names.

        False if a reader kept the write-ahead log from being emptied.
        """
        with self._db.transaction():
            self._db.query("INSERT INTO ideas (ideas) VALUES ('rebuild')")
            for name in names.difference(*self.naming(names).values()):
                blobs.path(name).unlink(missing_ok=True)
        self._db.query("VACUUM")
        return not self._db.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def _pages(self, id: str, after: int, to: int | None, more: str = "") -> Iterator[Any]:
        """Read in pages, so that no reader holds a snapshot, or the lock, for long."""
        query = f"""SELECT seq, kind, version, time, payload{more} FROM events
            WHERE study = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT {_PAGE}"""
        while rows := self._db.query(query, id, after, 2**62 if to is None else to):
            yield from rows
            after = rows[-1][0]


def _damaged(seq: int, error: Exception) -> TrialogError:
    return TrialogError(
        f"Event {seq} of this study is damaged or follows a missing one ({error}). "
        "Run `trialog audit` to find it."
    )
