"""The log's SQLite connection, with its lock and its transactions."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from ..model.errors import TrialogError
from . import schema


class Database:
    """One connection, which threads may share. A failure of SQLite is a `TrialogError`."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, RLock()
        #: What to call once the open transaction is on disk.
        self.after_commit: list[Callable[[], None]] = []
        with self._explained():
            self._connection = schema.connect(path)

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement, and return its rows."""
        with self.lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row, all or none."""
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """Hold off other writers or, without `write`, read one snapshot. An inner one joins it."""
        with self.lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            # sqlite-utils' atomic() begins deferred, where a read and then a write can fail.
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self._connection.execute("COMMIT")
                for call in self.after_commit:
                    call()
            finally:
                self.after_commit.clear()
                if self._connection.in_transaction:
                    self._connection.execute("ROLLBACK")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise TrialogError(
                f"Cannot use the log in {self.path.parent}: {error}. Check the disk's free space "
                "and permissions, then run `trialog audit` and `trialog resume`."
            ) from error
