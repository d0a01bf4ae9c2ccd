"""The log: audit, formats, projections and plugin events."""

import shutil
import sqlite3
import subprocess
import sys
from collections import namedtuple
from contextlib import closing

import pytest

import trialog
from trialog import events as ev
from trialog.store.schema import journal_mode
from trialog_kit.app import receiving
from trialog_kit.audit import audit


@pytest.fixture
def studied(repo):
    config = trialog.Config(
        scope=("value.txt",),
        verify="cat value.txt",
        direction="lower",
        agent_cmd="echo $((7 + TRIALOG_EXPERIMENT)) > value.txt",
        iterations=2,
    )
    trialog.run(config, repo.path)
    assert problems(repo) == ""
    return repo


def sql(repo, statement):
    with closing(sqlite3.connect(repo.path / ".git/trialog/log.db")) as db, db:
        return db.execute(statement).fetchall()


def problems(repo):
    project = trialog.Project(repo.path)
    return "\n".join(audit(project, project.log.find()))


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE events SET payload = replace(payload, 'discard', 'keep')", "was edited"),
        ("UPDATE events SET payload = 'junk' WHERE seq = 4", "Event 4"),
        ("UPDATE events SET time = time + 1 WHERE seq = 3", "hash chain"),
        ("DELETE FROM events WHERE seq = 5", "Event 5 is missing"),
        ("DELETE FROM events WHERE seq = 1", "Event 1 is missing"),
        ("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)", "is missing"),
        ("UPDATE experiments SET value = 0", "`experiments` disagrees"),
        ("DELETE FROM runs", "`runs` disagrees"),
    ],
)
def test_audit_catches(studied, statement, finding):
    sql(studied, statement)
    assert finding in problems(studied)


def test_audit_catches_lost_refs_and_blobs(studied):
    state = trialog.Study(None, studied.path).state
    studied.git("update-ref", "-d", f"refs/trialog/{state.id}/{state.experiments[2].commit}")
    blobs = trialog.Project(studied.path).log.blobs
    blobs.path(state.experiments[1].runs[0].output).write_text("1\n")
    blobs.path(state.sessions["s1"].brief).unlink()
    said = studied.trialog("audit", expect=1).stdout
    assert all(part in said for part in ("not pinned", "was edited", "is missing"))


def test_a_cut_log_cannot_be_papered_over(studied):
    sql(studied, "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)")
    with pytest.raises(trialog.TrialogError, match="missing"):
        trialog.Study(None, studied.path).steer("x")
    studied.trialog("audit", "--rebuild", expect=1)


def test_dropped_projections_come_back(studied):
    before = sql(studied, "SELECT * FROM experiments ORDER BY number")
    for table in ("studies", "experiments", "runs", "ideas"):
        sql(studied, f"DROP TABLE {table}")
    assert problems(studied) == ""
    assert sql(studied, "SELECT * FROM experiments ORDER BY number") == before


def test_a_newer_format_is_refused_untouched(studied):
    sql(studied, "PRAGMA user_version = 2")
    sql(studied, "PRAGMA wal_checkpoint(TRUNCATE)")
    before = (studied.path / ".git/trialog/log.db").read_bytes()
    assert "Upgrade Trialog" in studied.trialog("status", expect=1).stderr
    assert (studied.path / ".git/trialog/log.db").read_bytes() == before


def test_plugin_events_pass_through(studied):
    study = trialog.Study(None, studied.path)
    study.record("garden.watered", {"litres": 2})
    *_, last = records = list(study.project.log.records())
    assert (last.kind, last.event.data) == ("garden.watered", {"litres": 2})
    assert trialog.fold(records) == study.state
    assert problems(studied) == ""
    with pytest.raises(trialog.TrialogError, match="your own prefix"):
        study.record("decision.made", {})


def test_replay_loads_no_plugin_and_runs_no_command(studied):
    program = """
import sys, trialog
from pathlib import Path
ran = []
starts = "subprocess", "os.exec", "os.fork"
sys.addaudithook(lambda name, _: name.startswith(starts) and ran.append(name))
print(trialog.Log(Path(".git/trialog")).replay().keeps, ran)
print([name for name in sys.modules if name.startswith(("trialog_", "git"))])
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=studied.path, capture_output=True)
    assert done.stdout == b"[1] []\n[]\n"


def test_no_wal_on_a_network_file_system(repo, tmp_path, monkeypatch):
    assert journal_mode(tmp_path) == "WAL"
    study = trialog.Study.start(trialog.Config(), repo.path, manual=True)
    moved = shutil.copytree(study.project.data_dir, tmp_path / "shared/moved")
    assert (moved / "log.db-wal").stat().st_size  # the events are not in log.db yet
    mount = namedtuple("mount", "mountpoint fstype")
    mounts = [mount("/", "ext4"), mount(str(tmp_path / "shared"), "nfs4")]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    for folder in (tmp_path / "shared/new", moved, moved):
        log = trialog.Log(folder)
        assert log.db.query("PRAGMA journal_mode") == [("delete",)]
    assert log.replay() == study.state and not (moved / "log.db-wal").exists()


def test_a_view_folds_each_event_once_and_forgets_what_was_undone(repo):
    folded = []

    class Notes:
        def initial(self):
            return []

        def apply(self, view, record):
            folded.append(record.seq)
            return [*view, record.event.text] if record.kind == "study.steered" else view

    study = trialog.Study.start(trialog.Config(), repo.path, manual=True)
    log = study.project.log
    assert log.view(Notes) == []
    trialog.Study(None, repo.path).steer("Use hunter2-hunter2")
    assert log.view(Notes) == study.view(Notes) == ["Use hunter2-hunter2"]
    assert folded == list(range(1, study.state.seq + 1))
    with pytest.raises(KeyError), study.transaction():
        study.steer("Rolled back")
        assert log.view(Notes)[-1] == "Rolled back"
        raise KeyError
    study.steer("Kept")
    assert log.view(Notes) == ["Use hunter2-hunter2", "Kept"]
    repo.trialog("redact", "hunter2-hunter2")
    assert log.view(Notes) == ["Use [secret]", "Kept"]


def test_a_failed_turns_commit_and_the_playbook_are_part_of_the_record(repo):
    study = trialog.Study.start(trialog.Config(), repo.path, manual=True)
    commit, blobs = repo.commit({"value.txt": "3\n"}), study.project.log.blobs
    playbook = blobs.put("Playbook")
    study.writer.append(
        ev.SessionStarted(session="s1", harness="h", brief=blobs.put("Brief"), playbook=playbook),
        ev.SessionFinished(session="s1", outcome="retry", commit=commit),
    )
    blobs.path(playbook).unlink()
    assert f"Commit {commit[:12]}" in problems(repo) and f"Blob {playbook[:12]}" in problems(repo)
    with pytest.raises(trialog.TrialogError, match="malformed"):
        receiving.check(ev.SessionFinished(session="s1", outcome="retry", commit="--all"))
