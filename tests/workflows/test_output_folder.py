"""A workflow's output folder loses nothing that a user or an earlier run wrote."""

import shutil

import pytest

import trialog
from support.workflows import fly

REPLIES = {"debug-hypothesis": [{"hypothesis": None}]}


def debug(repo):
    return fly(repo, "debug", {"symptom": "it is ten"}, REPLIES)


def test_a_second_pass_keeps_the_users_edits_and_nothing_else(repo):
    done = debug(repo)
    written, steps = done.read("findings.md"), set(done.study.state.steps)
    done.drive()
    assert set(done.study.state.steps) == steps and not (done.folder / "replaced").exists()

    for name in "findings.md", "debug-results.tsv":
        (done.folder / name).write_text(f"My notes on {name}\n")
    done.drive()
    kept = {it.read_text() for it in done.folder.glob("replaced/[!.]*")}
    assert kept == {"My notes on findings.md\n", "My notes on debug-results.tsv\n"}
    assert done.read("findings.md") == written


def test_a_removed_folder_is_written_again_and_still_ignored(repo):
    done = debug(repo)
    shutil.rmtree(repo.path / "autoresearch")
    assert done.drive().read("handoff.json")["source"] == "debug"
    assert repo.git("status", "--porcelain") == ""


def test_a_file_in_the_folders_place_is_named_and_left(repo):
    repo.write({"autoresearch": "A script.\n"})
    with pytest.raises(trialog.UsageError, match="autoresearch is a file"):
        debug(repo)
    assert (repo.path / "autoresearch").read_text() == "A script.\n"


def test_the_commands_of_a_pulled_study_are_not_taken_up(repo, monkeypatch):
    pulled = debug(repo).study.state.id
    monkeypatch.setattr(trialog.Log, "source", lambda _, id: "origin" if id == pulled else None)
    assert "No `debug` study" in fly(repo, "fix", {"from_debug": True}, {}).stopped.text
