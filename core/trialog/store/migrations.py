"""Named, append-only steps from each format to the next. Each sets `user_version`."""

from sqlite_utils import Database, Migrations

migrations = Migrations("trialog")


@migrations(name="format-1")
def _format_1(db: Database) -> None:
    db.execute(
        """CREATE TABLE events (
            study TEXT NOT NULL, seq INTEGER NOT NULL, kind TEXT NOT NULL,
            version INTEGER NOT NULL, time REAL NOT NULL, payload TEXT NOT NULL,
            digest TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (study, seq))"""
    )
    db.execute("CREATE INDEX first_events ON events (time) WHERE seq = 1")
    db.execute("CREATE INDEX later_versions ON events (kind, version) WHERE version > 1")
    db.execute("PRAGMA user_version = 1")
