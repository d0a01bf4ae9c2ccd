import pytest

import trialog
from trialog.testing import scripted_agent


@pytest.fixture
def studied(repo):
    steps = [f"echo {n} > value.txt; echo to {n}" for n in (8, 9, 5)]
    config = trialog.Config(
        scope=("value.txt",),
        verify="cat value.txt",
        direction="lower",
        agent_cmd=scripted_agent(*steps),
        iterations=3,
    )
    trialog.run(config, repo.path)
    return repo


def subjects(repo):
    return repo.git("log", "--format=%s").split("\n")


def test_one_commit_for_each_keep_and_only_once(studied):
    studied.commit({"other.txt": "moved on\n"}, "Mine")
    studied.write({"other.txt": "unsaved\n"})
    studied.trialog("apply")
    assert "already" in studied.trialog("apply").stderr
    assert subjects(studied) == ["to 5", "to 8", "Mine", "Start"]
    assert (studied.path / "value.txt").read_text() == "5\n"
    assert (studied.path / "other.txt").read_text() == "unsaved\n"


def test_squash(studied):
    studied.trialog("apply", "--squash")
    assert len(subjects(studied)) == 2
    assert "10 -> 5" in studied.git("log", "-1")


@pytest.mark.parametrize("committed", [True, False])
def test_a_conflict_changes_nothing(studied, committed):
    (studied.commit if committed else studied.write)({"value.txt": "77\n"})
    before = studied.git("rev-parse", "HEAD"), studied.git("status", "--porcelain")
    assert "othing was changed" in studied.trialog("apply", expect=1).stderr
    assert (studied.git("rev-parse", "HEAD"), studied.git("status", "--porcelain")) == before
    assert (studied.path / "value.txt").read_text() == "77\n"
