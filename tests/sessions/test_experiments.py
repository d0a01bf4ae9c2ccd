"""Growing the tree by hand, with no agent. Runs go through the real background driver."""

from pathlib import Path

import psutil
import pytest

import trialog
from support import wait_for
from trialog_sessions import experiments, results, studies
from trialog_sessions.context import SessionContext


def attempt(context, value, parent=None):
    made = experiments.create(context, f"Value {value}", parent)
    Path(made["path"], "value.txt").write_text(f"{value}\n")
    experiments.run(context)
    return Path(made["path"])


def wait(context, number=None):
    return results.wait(lambda: results.poll(context, number), 200)


def until(gate):
    return f"until [ -e {gate} ]; do sleep 0.05; done"


@pytest.mark.slow
def test_a_commit_with_a_result_is_frozen_and_its_edits_go_to_a_child(start, repo):
    context = start(verify="cat value.txt")
    path = attempt(context, 9)
    first = wait(context)["experiment"]
    assert (first["number"], first["status"], first["value"]) == (1, "done", 9)

    (path / "value.txt").write_text("8\n")
    for refused in (
        lambda: experiments.run(context),
        lambda: experiments.run(context, 1),
        lambda: context.hand.propose("Again", 0, number=1),
        lambda: context.hand.propose("Again", 0, number=1, draft=True),
        lambda: context.hand.queue(1),
    ):
        with pytest.raises(trialog.TrialogError, match="frozen.*--parent 1"):
            refused()
    assert context.state.experiments[1].commit == first["commit"]

    child = experiments.create(context, "Eight")
    assert child["parents"] == [1] and repo.git("show", f"{child['commit']}:value.txt") == "8"
    with pytest.raises(trialog.UsageError, match="draft"):
        experiments.create(context, "Grandchild", 2)
    experiments.run(context)
    assert wait(context, 2)["experiment"]["value"] == 8
    assert {run.command for run in context.state.runs.values()} == {"cat value.txt"}

    wait_for(lambda: not context.project.log.driven(context.id))
    with pytest.raises(trialog.UsageError, match="cannot change"):
        studies.configure(context, {"verify": "echo 0"})
    experiments.describe(context, 2, "Eight is lower")
    assert experiments.promote(context, 2)["flags"] == ["by-hand"]
    assert repo.git("show", "trialog/study:value.txt") == "8"
    assert experiments.create(context, "On the champion")["parents"] == [2]
    assert repo.git("status", "--porcelain") == "" and repo.json("audit")["ok"]


@pytest.mark.slow
def test_wait_reports_each_result_once_however_late_it_is_called(start):
    context = start(verify="cat value.txt")
    for value in (7, 8, 9):
        attempt(context, value)
    wait_for(lambda: not context.state.open_experiments)

    assert wait(SessionContext(), 2)["experiment"]["value"] == 8
    answers = [results.poll(SessionContext(), None) for _ in range(3)]
    assert [it["outcome"] for it in answers] == ["finished", "finished", "idle"]
    assert [it["experiment"]["value"] for it in answers[:2]] == [7, 9]
    assert [it["parents"] for it in experiments.listing(context)[1:]] == [[0]] * 3


@pytest.mark.slow
def test_a_run_in_flight_is_read_outlives_its_driver_and_is_cancelled(start, gate, repo):
    context = start(verify=f"echo abcdefghij; {until(gate)}; cat value.txt")
    attempt(context, 9)
    wait_for(lambda: context.state.open_runs and results.logs(context, 1)["text"])
    assert results.logs(context, 1)["outcome"] == "running"
    parts = {"head": 3}, {"tail": 3}, {"span": "2:5"}, {"span": "8-"}, {"span": "50:60"}
    assert [results.logs(context, 1, **it)["text"] for it in parts] == [
        "abc",
        "ij\n",
        "cde",
        "ij\n",
        "",
    ]
    for bad in ({"head": 1, "tail": 1}, {"span": "5:2"}, {"span": "x"}, {"tail": 0}, {"run": 2}):
        with pytest.raises(trialog.UsageError):
            results.logs(context, 1, **bad)
    assert "Still pending" in repo.trialog("exp", "wait", "--timeout", "0", expect=1).stderr

    for process in psutil.Process().children():
        if "trialog_sessions" in process.cmdline():
            process.kill()
    wait_for(lambda: not context.project.log.driven(context.id))
    assert experiments.cancel(context, 1)["status"] == "cancelled"
    wait_for(lambda: not context.state.open_runs)
    assert wait(context)["experiment"]["status"] == "cancelled"

    commit = context.state.experiments[1].commit
    gate.touch()
    experiments.run(context, 1)
    again = wait(context)["experiment"]
    assert (again["status"], again["value"], again["commit"]) == ("done", 9, commit)


@pytest.mark.slow
def test_a_stopped_study_stays_stopped_until_someone_asks_again(start, gate):
    context = start(verify=f"{until(gate)}; cat value.txt")
    attempt(context, 9)
    attempt(context, 8)
    wait_for(lambda: context.state.open_runs)
    context.study.request_stop()
    with pytest.raises(trialog.TrialogError, match="(?s)Stopped on request.*exp run 1"):
        wait(context)
    gate.touch()
    experiments.run(context, 1)
    assert [wait(context)["experiment"]["value"] for _ in range(2)] == [9, 8]


@pytest.mark.slow
def test_a_missing_or_mistyped_command_can_be_mended(start):
    context = start()
    with pytest.raises(trialog.UsageError, match="exp config --verify"):
        attempt(context, 9)
    studies.configure(context, {"verify": "cat value.txt missing.txt"})
    experiments.run(context)
    assert wait(context)["experiment"]["status"] == "crash"
    with pytest.raises(trialog.TrialogError, match="frozen"):
        experiments.run(context, 1)
    wait_for(lambda: not context.project.log.driven(context.id))
    studies.configure(context, {"verify": "cat value.txt"})
    experiments.run(context, 1)
    experiments.run(context, 0)
    assert {wait(context)["experiment"]["value"] for _ in range(2)} == {9, 10}
    with pytest.raises(trialog.TrialogError, match="frozen"):
        experiments.run(context, 1)


@pytest.mark.slow
def test_with_a_direction_the_judge_decides_and_a_session_cannot_overrule_it(
    start, repo, monkeypatch
):
    repo.commit({"trialog.toml": 'scope = ["value.txt"]\njudge = "greedy"\nmax_cost = 5\n'})
    context = start(verify="cat value.txt", direction="lower")
    path = attempt(context, 12)
    attempt(context, 9)
    experiments.create(context, "Out of scope")
    (path / "other.txt").write_text("changed\n")
    experiments.run(context)
    statuses = [wait(context, number)["experiment"]["status"] for number in (1, 2, 3)]
    assert statuses == ["discard", "keep", "rejected"]
    wait_for(lambda: not context.project.log.driven(context.id))

    monkeypatch.chdir(path)
    inside = SessionContext()
    for refused in (
        lambda: experiments.promote(inside, 1),
        lambda: studies.configure(inside, {"max_cost": "100"}),
        lambda: inside.study.reconfigure({"guard": "true"}),
        lambda: inside.study.drive(),
        lambda: studies.join_or_start(None, "mine", {"verify": "echo 0"}),
    ):
        with pytest.raises(trialog.TrialogError, match="Only the user"):
            refused()
    assert (context.state.champion, context.state.config.max_cost) == (2, 5)
    assert experiments.promote(context, 1)["champion"]


@pytest.mark.slow
def test_a_loop_at_work_runs_what_is_proposed_by_hand_but_its_own_turns_propose_nothing(
    repo, gate, start
):
    agent = f"trialog exp create sneaky 2> {gate}.said; {until(gate)}; echo 11 > value.txt"
    study = "--scope value.txt --direction lower --judge greedy --no-canary --iterations 1"
    loop = repo.spawn("run", *study.split(), "--verify", "cat value.txt", "--agent-cmd", agent)
    said = Path(f"{gate}.said")
    wait_for(lambda: said.exists() and "only edit files" in said.read_text())
    context = SessionContext()
    attempt(context, 5)
    assert wait(context)["experiment"]["status"] == "provisional"
    gate.touch()
    loop.communicate()
    assert [it["status"] for it in experiments.listing(context)] == ["baseline", "discard", "keep"]
    assert sum(it.kind == "study.resumed" for it in context.project.log.records()) == 1


def test_moving_between_experiments_loses_no_file(start, repo):
    repo.commit({".gitignore": "*.log\n", "train.py": "print(1)\n"})
    context = start(verify="python train.py")
    assert trialog.kit.editable(context.state.config, "train.py"), "nothing is judged"
    path = Path(experiments.create(context, "First")["path"])
    with pytest.raises(trialog.UsageError, match="same files as its parent"):
        experiments.run(context)
    (path / "new file.txt").write_text("first\n")
    (path / "notes.log").write_text("ignored\n")
    (path / "trialog-reports/r.md").write_text("report\n")

    second = experiments.create(context, "Second")
    assert (second["saved"], second["parents"]) == (1, [0])
    assert not (path / "new file.txt").exists()
    assert (path / "notes.log").exists() and (path / "trialog-reports/r.md").exists()
    assert experiments.switch(context, 1)["files"] == ["new file.txt"]
    assert repo.git("-C", str(path), "status", "--porcelain") == '?? "new file.txt"'

    repo.git("-C", str(path), "stash", "--include-untracked")
    with pytest.raises(trialog.TrialogError, match="stash"):
        experiments.switch(context, 2)
    repo.git("-C", str(path), "stash", "pop")
    assert experiments.switch(context, 2)["saved"] is None

    (path / "regret.txt").touch()
    assert experiments.cancel(context, 2)["files"] == ["regret.txt"]
    assert experiments.create(context, "Third")["parents"] == [0]
    assert not (path / "regret.txt").exists()


@pytest.mark.slow
def test_two_siblings_that_win_are_merged_and_wait_reports_the_merge_too(start, repo, gate):
    repo.commit({"second.txt": "10\n"})
    verify = f"{until(gate)}; echo $(($(cat value.txt) + $(cat second.txt)))"
    context = start(verify=verify, direction="lower", judge="greedy")
    path = attempt(context, 9)
    experiments.create(context, "The other file")
    (path / "second.txt").write_text("8\n")
    experiments.run(context)
    gate.touch()
    found = [wait(context)["experiment"] for _ in range(3)]
    assert [(it["status"], it["value"]) for it in found] == [
        ("keep", 19),
        ("discard", 18),
        ("keep", 17),
    ]


def test_resume_changes_a_setting_of_a_manual_study_and_starts_nothing(start, repo):
    context = start(verify="cat value.txt")
    repo.trialog("resume", "--set", "repairs=0")
    assert context.state.config.repairs == 0
    assert "grown by hand" in repo.trialog("resume", expect=2).stderr


@pytest.mark.slow
def test_a_spent_budget_of_runs_ends_the_wait_and_can_be_raised(start, repo):
    context = start(verify="cat value.txt")
    assert repo.json("exp", "config", "--max-runs", "1")["max_runs"] == 1
    attempt(context, 9)
    assert wait(context)["experiment"]["value"] == 9
    attempt(context, 8, 1)
    with pytest.raises(trialog.TrialogError, match="budget of 1 run is spent"):
        wait(context)
    repo.trialog("exp", "config", "--max-runs", "2")
    experiments.run(context, 2)
    assert wait(context)["experiment"]["value"] == 8
