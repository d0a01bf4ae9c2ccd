"""No two studies share a name or a branch, and a bare command finds the one with the work."""

import shutil

import pytest
from msgspec.structs import replace

import trialog
from trialog import events as ev

CONFIG = trialog.Config(
    name="lower",
    scope=("value.txt",),
    verify="cat value.txt",
    direction="lower",
    agent_cmd="echo 5 > value.txt",
    iterations=1,
    canary=False,
)


def start(repo, name, manual=False):
    return trialog.Study.start(replace(CONFIG, name=name), repo.path, manual=manual)


def test_a_taken_name_is_refused(repo):
    study = start(repo, "lower")  # not driven yet, as when two commands start at once
    start(repo, "chat", manual=True)
    repo.git("branch", "trialog/Mine/deep")
    for name in ("lower", "LOWER", "chat", "mine", "lower-ablated"):
        for make in (lambda it: start(repo, it), study.fork):
            with pytest.raises(trialog.UsageError, match=r"is taken|cannot name"):
                make(name)
    assert len(study.project.log.studies()) == 2
    assert len(repo.git("for-each-ref", "refs/trialog/").splitlines()) == 2
    repo.git("branch", "trialog/Lower-Fork")
    assert study.fork().state.name == "lower-fork-2"


def test_a_deleted_log_does_not_free_a_branch(repo):
    trialog.run(replace(CONFIG, name=""), repo.path)
    shutil.rmtree(repo.path / ".git/trialog")
    assert start(repo, "").state.name == "study-2"
    with pytest.raises(trialog.UsageError, match="trialog/study"):
        start(repo, "study")


def test_a_false_start_gives_up_its_name(repo):
    failed = trialog.run(replace(CONFIG, verify="cat later.txt"), repo.path)
    trialog.run(CONFIG, repo.path)
    log, best = trialog.Project(repo.path).log, repo.git("rev-parse", "trialog/lower")
    assert [it["study"] for it in log.studies()] == ["lower-unused", "lower"]
    again = trialog.Study(failed.id, repo.path)
    again.reconfigure({"verify": "cat value.txt", "agent_cmd": "echo 3 > value.txt"})
    again.drive()
    assert repo.git("rev-parse", "trialog/lower") == best
    assert repo.git("show", "trialog/lower-unused:value.txt") == "3"


def test_a_bare_command_passes_over_chats_and_dry_runs(repo):
    chat = start(repo, "first-chat", manual=True)
    assert chat.project.log.find() == chat.state.id
    id = trialog.run(CONFIG, repo.path).id
    start(repo, "second-chat", manual=True)
    repo.trialog("auto", "Fix it", "--route", "fix-broken", "--check", "true", "--dry-run")
    assert trialog.Study(None, repo.path).state.id == id
    repo.trialog("regression", "--base", "HEAD", "--test", "true", "--samples", "3", expect=None)
    assert repo.json("status")["mode"] == "regression" and repo.json("resume")["id"] == id
    old = ev.ProposalMade(experiment=1, commit=None, tree=None, description="Old")
    trialog.Study.from_events(trialog.Config(name="imported"), [old], repo.path)
    repo.trialog("apply")
    assert (repo.path / "value.txt").read_text() == "5\n"
