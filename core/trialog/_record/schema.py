"""The database file: its format version, migrations and journal mode."""

import fcntl
import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations

from .._model.errors import TrialogError

FORMAT = 1
NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afp", "afs", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs"),
    *("9p", "virtiofs", "vboxsf", "webdav", "fuse"),
)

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
    db.execute("PRAGMA user_version = 1")


def connect(path: Path) -> Database:
    """Open the log, creating or upgrading it. A newer format is refused and left untouched."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    db = Database(connection, execute_plugins=False)
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        connection.close()
        raise TrialogError(
            f"{path} is in format {found}, and this Trialog reads up to format {FORMAT}. "
            "Upgrade Trialog; the log was not changed."
        )
    connection.execute("PRAGMA synchronous = FULL")
    if found < FORMAT:
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            connection.execute(f"PRAGMA journal_mode = {journal_mode(path.parent)}")
            migrations.apply(db)
    return db


def journal_mode(folder: Path) -> str:
    """WAL needs shared memory, which machines that share a file system do not have."""
    import psutil

    folder = folder.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    kind = max(mounts[::-1], key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
    return "DELETE" if kind.startswith(NETWORK_FILE_SYSTEMS) else "WAL"
