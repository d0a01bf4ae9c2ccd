"""The database file: its format version and journal mode."""

import fcntl
import sqlite3
from contextlib import closing
from pathlib import Path

from ..model.errors import TrialogError
from . import codec

FORMAT = 1
NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afp", "afs", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs"),
    *("9p", "virtiofs", "vboxsf", "webdav", "fuse"),
)
# Facts about this copy of the log. They are no part of any study's history, and never travel.
_LOCAL_TABLES = (
    "CREATE TABLE IF NOT EXISTS received (study TEXT PRIMARY KEY, source TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS absent (study TEXT, name TEXT, PRIMARY KEY (study, name))",
)


def connect(path: Path) -> sqlite3.Connection:
    """Open the log, creating or upgrading it. A newer format is refused and left untouched."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if newer := _too_new(connection, found):
        _close_untouched(connection, path)
        raise TrialogError(f"{path} {newer}. Upgrade Trialog; the log was not changed.")
    connection.execute("PRAGMA synchronous = FULL")
    if found < FORMAT:
        # Imported only here: it would double the time that `trialog status` takes.
        from sqlite_utils import Database

        from .migrations import migrations

        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            connection.execute(f"PRAGMA journal_mode = {journal_mode(path.parent)}")
            migrations.apply(Database(connection, execute_plugins=False))
    for statement in _LOCAL_TABLES:
        connection.execute(statement)
    return connection


def _too_new(connection: sqlite3.Connection, found: int) -> str | None:
    """Asked on opening, since `status` and a new study would never meet such an event."""
    if found > FORMAT:
        return f"is in format {found}, and this Trialog reads up to format {FORMAT}"
    query = "SELECT kind, max(version) FROM events WHERE version > 1 GROUP BY kind"
    for kind, version in connection.execute(query).fetchall() if found else ():
        if codec.too_new(kind, version):
            return f"holds version {version} of the event {kind}, which this Trialog cannot read"
    return None


def _close_untouched(connection: sqlite3.Connection, path: Path) -> None:
    """The last writer to close folds the write-ahead log into the file. A reader cannot."""
    ahead = path.with_name(f"{path.name}-wal")
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as reader:
        if ahead.exists() and ahead.stat().st_size:
            reader.execute("PRAGMA user_version").fetchall()
        connection.close()


def journal_mode(folder: Path) -> str:
    """WAL needs shared memory, which machines that share a file system do not have."""
    import psutil

    folder = folder.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    kind = max(mounts[::-1], key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
    return "DELETE" if kind.startswith(NETWORK_FILE_SYSTEMS) else "WAL"
