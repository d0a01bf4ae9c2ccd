"""`run --evals` and `run --chain`."""

import re

import pytest

from support import STUDY
from support.workflows import scripted, shell


@pytest.mark.slow
def test_run_prints_checkpoints_and_chains(repo):
    model = scripted(repo, {"loop": [shell(f"echo {it} > value.txt") for it in (8, 9, 7, 6)]})
    run = "run", *STUDY, "--agent-cmd", model.command, "--judge", "greedy"
    said = repo.trialog(*run, "--iterations", "4", "--evals-interval", "2").stderr
    assert re.findall(r"Checkpoint at #(\d): (\d) of", said) == [("2", "1"), ("4", "3")]
    assert "Keep rate" in next(repo.path.glob("autoresearch/loop-*/evals-summary.md")).read_text()

    chain = "--guard", "test -s value.txt", "--chain", "regression"
    status = repo.json(*run, "--iterations", "1", *chain)
    assert (status["kept"], status["result"]["chain"][0]["verdict"]) == (1, "STABLE")
    loop = re.search(r"trialog resume (\S+) --iterations N", status["stop_text"])[1]
    assert repo.json("resume", loop, "--iterations", "3")["best"] == 7
    assert len(model.calls()) == 4 + 3


def test_a_flag_in_a_block_never_becomes_part_of_a_command(repo):
    repo.write(
        {"block.txt": "Scope: value.txt\nDirection: lower\nVerify: cat value.txt\n--evals\n"}
    )
    assert "move '--evals'" in repo.trialog("run", "block.txt", expect=2).stderr


def test_a_chain_takes_only_what_the_loop_proved(repo, tmp_path):
    model = scripted(repo, {"loop": [shell("echo 8 > value.txt")]})
    chain = "--agent-cmd", model.command, "--iterations", "1", "--chain", "evals"
    assert repo.json("run", *STUDY, *chain)["best"] == 8
    assert [(it["status"], it["proof"]) for it in repo.json("log")[1:]] == [("keep", "alone")]

    # This machine breaks once the search has measured the change and run its guard.
    verify = f"test ! -e {tmp_path}/broken && cat value.txt"
    guard = f"if grep -qx 8 value.txt; then touch {tmp_path}/broken; fi"
    model = scripted(repo, {"loop": [shell("echo 8 > value.txt")]})
    changed = "--verify", verify, "--guard", guard, "--agent-cmd", model.command
    status = repo.json("run", *STUDY, *chain, *changed)
    assert (status["best"], status["kept"]) == (10, 0)
    assert "Left out, since not proved: #1" in status["stop_text"]


def test_a_workflow_keeps_to_a_budget_of_runs(repo):
    model = scripted(repo, {"fix-repair": [shell("echo more >> value.txt")]})
    fix = "fix", "--target", "echo error: wrong; false", "--agent-cmd", model.command
    repo.trialog(*fix, "--max-runs", "2", expect=1)
    status = repo.json("status")
    assert (status["stop_reason"], status["runs"]) == ("max-runs", 2)
