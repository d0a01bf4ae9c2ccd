"""Provisional steps, withdrawals, the proof and the budgets, on real repositories."""

import json
import os
import signal
from random import Random

import pytest

import trialog
from support import STUDY, wait_for
from trialog.testing import scripted_agent

SUM = "echo $(( $(cat *.txt | paste -sd+) ))"
NEVER = """
import trialog

class Never:
    def __init__(self, context): pass

    def judge(self, state, candidate, champion):
        if champion is None and candidate.measurements:
            return trialog.Verdict(True, "The start.")
        return trialog.Probe()

@trialog.hookimpl
def trialog_judges():
    return {"never": Never}
"""


def statuses(state):
    return [it.status for _, it in sorted(state.experiments.items())][1:]


def files(repo):
    return sorted(it.name for it in repo.path.glob("*.txt"))


@pytest.fixture
def repo(make_repo):
    return make_repo({"value.txt": "100\n"})


def flattering(tmp_path, name, by=20):
    """A verify command that flatters the file `name` until the last turn has begun."""
    return (
        f"echo $(( $({SUM}) - $(test -e {name} -a ! -e {tmp_path}/late && echo {by} || echo 0) ))"
    )


@pytest.mark.parametrize("judge", ["race", "greedy"])
def test_steps_are_provisional_until_the_proof_and_every_view_says_how_each_was_proved(
    run, repo, tmp_path, judge
):
    seen = tmp_path / "seen"
    look = f"cd {repo.path}; trialog status --json > {seen}; git rev-parse trialog/s > {seen}.ref"
    steps = "echo -5 > a.txt", "echo -7 > b.txt", look
    state = run(repo, *steps, verify=SUM, judge=judge, name="s")
    during = json.loads(seen.read_text())
    assert [during[it] for it in ("kept", "provisional", "best", "champion")] == [0, 2, 100, 2]
    assert (tmp_path / "seen.ref").read_text().strip() == state.base
    assert [(it["status"], it["proof"]) for it in repo.json("log")[1:3]] == [("keep", "alone")] * 2
    assert "Proved alone: #1, #2." in repo.trialog("status").stdout
    assert "Trialog-Proof: alone" in repo.git("log", "-1", "--notes=trialog", "trialog/s")
    assert "Proved alone: #1, #2." in repo.trialog("apply").stdout
    assert "Trialog-Proof: alone" in repo.git("log", "-1")
    repo.trialog("audit")


def test_with_dear_runs_steps_are_proved_together(run, repo):
    state = run(repo, "echo -5 > a.txt", "echo -7 > b.txt", verify=SUM, run_cost=100)
    assert [state.experiments[n].proof for n in (1, 2)] == ["together"] * 2
    assert len(state.runs) <= 10
    assert "together with others: #1, #2." in repo.trialog("apply").stdout
    assert "->" not in repo.git("log")  # neither step's own gain is shown


@pytest.mark.parametrize("judge", ["race", "greedy"])
def test_a_dependency_that_changes_is_not_credited_to_a_comment(run, repo, tmp_path, judge):
    outside = tmp_path / "dependency"
    outside.write_text("0")
    verify = f"echo $(( $(head -1 value.txt) - $(cat {outside}) ))"
    state = run(
        repo, f"echo 10 > {outside}; echo '# note' >> value.txt", verify=verify, judge=judge
    )
    assert statuses(state) == ["withdrawn"] and (state.champion, state.best) == (0, 0)
    repo.trialog("apply", "--unproved")
    assert (repo.path / "value.txt").read_text() == "100\n"


def test_a_bad_step_is_withdrawn_and_what_was_built_on_it_is_carried_over(run, repo, tmp_path):
    steps = "echo 3 > bad.txt", "echo -7 > b.txt", "echo -9 > c.txt", f"touch {tmp_path}/late"
    state = run(repo, *steps, verify=flattering(tmp_path, "bad.txt"), guard="true", judge="greedy")
    assert statuses(state) == ["withdrawn"] * 3 + ["no-change", "keep", "keep"]
    assert all(state.experiments[n].results("guard") for n in (5, 6))
    assert [repo.json("status")[it] for it in ("baseline", "best", "kept")] == [100, 84, 2]
    repo.trialog("apply")
    assert files(repo) == ["b.txt", "c.txt", "value.txt"]
    assert trialog.Project(repo.path).log.replay().experiments == state.experiments


def test_a_step_that_rewrote_a_withdrawn_ones_lines_is_not_lost(run, repo, tmp_path):
    steps = "echo 3 > a.txt", "echo -7 > a.txt", f"touch {tmp_path}/late"
    state = run(repo, *steps, verify=flattering(tmp_path, "a.txt"), judge="greedy")
    assert state.experiments[1].status == "withdrawn"
    repo.trialog("apply")
    assert (repo.path / "a.txt").read_text() == "-7\n"


def test_if_the_whole_line_fails_its_best_part_is_proved_and_the_rest_needs_a_flag(
    run, repo, tmp_path
):
    gains = [f"echo -{n} >> a.txt" for n in range(1, 6)]  # too many to check one by one
    steps = *gains, "echo 19 > bad.txt", f"touch {tmp_path}/late"
    verify = flattering(tmp_path, "bad.txt")
    state = run(repo, *steps, verify=verify, judge="greedy", run_cost=100)
    assert (statuses(state)[:6], state.best) == (["keep"] * 4 + ["provisional"] * 2, 4)
    assert "Left out, since not proved: #5, #6" in repo.trialog("apply").stderr
    assert files(repo) == ["a.txt", "value.txt"]
    assert "Not proved: #5, #6" in repo.trialog("apply", "--unproved").stdout
    assert "bad.txt" in files(repo) and "Trialog-Proof: unproved" in repo.git("log", "-1")
    assert len(trialog.Study(None, repo.path).drive().runs) == len(state.runs)  # no second try


def test_a_later_step_must_beat_the_proved_result_and_not_only_the_baseline(run, repo, tmp_path):
    steps = "echo -50 > a.txt", "echo 0 > idle.txt", f"touch {tmp_path}/late"
    run(repo, *steps, verify=flattering(tmp_path, "idle.txt"), judge="greedy", iterations=1)
    status = repo.json("resume", "--iterations", "3")
    assert (status["best_experiment"], status["best"], status["provisional"]) == (1, 50, 0)
    assert repo.statuses()[:2] == ["keep", "withdrawn"]


@pytest.mark.parametrize("without", ["exit 1", "echo 100; exit"])
def test_a_step_that_needs_a_withdrawn_one_takes_it_along(run, repo, tmp_path, without):
    verify = f"if test -e b.txt -a ! -e helper.txt; then {without}; fi; "
    steps = "echo 0 > helper.txt", "echo -7 > b.txt", "echo -2 > c.txt", f"touch {tmp_path}/late"
    state = run(repo, *steps, verify=verify + flattering(tmp_path, "helper.txt"))
    assert state.proved.after == 91
    repo.trialog("apply")
    assert files(repo) == ["b.txt", "c.txt", "helper.txt", "value.txt"]


def test_a_refuted_line_gives_up_its_good_step(run, repo, tmp_path):
    steps = "echo 3 > bad.txt", "echo -3 > b.txt", f"touch {tmp_path}/late"
    state = run(repo, *steps, verify=flattering(tmp_path, "bad.txt"), judge="greedy", run_cost=100)
    assert state.proved.after == 97


def test_confirm_carries_steps_over_beyond_the_budget_and_keeps_the_ending(run, repo, tmp_path):
    stop = f"cd {repo.path}; (env -u TRIALOG_SESSION trialog stop &); sleep 600"
    steps = "echo 3 > bad.txt", "echo -7 > b.txt", f"touch {tmp_path}/late; {stop}"
    run(repo, *steps, verify=flattering(tmp_path, "bad.txt"), judge="greedy", max_runs=8)
    assert repo.json("confirm")["after"] == 93
    assert repo.json("status")["stop_reason"] == "stopped"


def test_after_a_withdrawal_the_former_champion_of_another_branch_is_proved(run, repo, tmp_path):
    steps = "echo -5 > a.txt", "echo 0 > idle.txt", f"touch {tmp_path}/late"
    state = run(
        repo, *steps, verify=flattering(tmp_path, "idle.txt"), policy="tree", judge="greedy"
    )
    assert state.experiments[2].parents == (0,)
    assert (statuses(state)[:2], state.best) == (["keep", "withdrawn"], 1)


def test_apply_never_mixes_the_result_with_an_earlier_one_that_it_lacks(run, repo):
    run(repo, "echo -5 > a.txt", "echo -6 > b.txt", verify=SUM, policy="tree", iterations=1)
    repo.trialog("apply")
    assert repo.json("resume", "--iterations", "2")["best"] == 94
    assert "git revert" in repo.trialog("apply", expect=1).stderr
    repo.git("revert", "--no-edit", "HEAD")
    repo.trialog("apply")
    assert files(repo) == ["b.txt", "value.txt"]


def test_a_target_counts_only_if_the_proof_bears_it_out(run, repo, tmp_path):
    outside = tmp_path / "dependency"
    outside.write_text("0")
    steps = f"echo 10 > {outside}; echo 0 > idle.txt", "echo -30 > a.txt"
    verify = f"echo $(( $({SUM}) - $(cat {outside}) ))"
    state = run(repo, *steps, verify=verify, judge="greedy", target=95)
    assert (statuses(state), state.stopped.reason) == (["withdrawn", "keep"], "target")


def test_a_budget_that_ends_the_baseline_says_so(run, repo):
    state = run(repo, "echo 5 > value.txt", guard="true", max_runs=2)
    assert state.stopped.reason == "max-runs"


def test_a_study_whose_agent_gives_up_is_proved_all_the_same(run, repo):
    state = run(repo, "echo 5 > value.txt", "exit 3", max_failures=1, iterations=5)
    assert (state.stopped.reason, statuses(state)) == ("agent-failed", ["keep"])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_or_killed_study_offers_nothing_until_it_is_proved(repo, tmp_path, how):
    agent = scripted_agent("echo 5 > value.txt", f"touch {tmp_path}/second; sleep 600")
    driver = repo.spawn("run", *STUDY, "--agent-cmd", agent)
    wait_for((tmp_path / "second").exists)
    driver.send_signal(how)
    driver.communicate()
    assert "trialog confirm" in repo.trialog("apply").stderr
    assert (repo.path / "value.txt").read_text() == "100\n"
    assert repo.json("confirm")["improved"]
    repo.trialog("apply")
    assert (repo.path / "value.txt").read_text() == "5\n"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TRIALOG_TEST_KILLS", 4))))
def test_kills_during_a_withdrawal_or_a_proof_lose_nothing(repo, tmp_path, seed):
    steps = "echo 3 > bad.txt", "echo -7 > b.txt", "echo -9 > c.txt", f"touch {tmp_path}/late"
    config = trialog.Config(
        scope=("*.txt",),
        verify=flattering(tmp_path, "bad.txt"),
        direction="lower",
        judge="greedy",
        agent_cmd=scripted_agent(*steps),
        iterations=4,
        canary=False,
        settings={"race": {"run_cost": 0.01}},
    )
    study, random = trialog.Study.start(config, repo.path), Random(seed)
    driver = repo.spawn("resume")
    wait_for(lambda: 4 in study.state.decided)
    for _ in range(4):
        enough = study.state.seq + random.randrange(1, 22)
        wait_for(lambda: study.state.seq >= enough or driver.poll() is not None)  # noqa: B023
        driver.kill()
        driver.communicate()
        driver = repo.spawn(random.choice(["resume", "confirm"]))
    driver.communicate()
    assert repo.json("resume")["best"] == 84
    repo.trialog("audit")
    repo.trialog("apply")
    assert files(repo) == ["b.txt", "c.txt", "value.txt"]


@pytest.mark.parametrize("noise", ["0", "$(echo $TRIALOG_RUN | cksum | cut -c2)"])
def test_max_runs_holds_the_proof_too(repo, noise):
    verify = f"echo $(( $(cat value.txt) * 100 + {noise} ))"
    agent = "echo $(( $(cat value.txt) - 1 )) > value.txt"
    options = "--verify", verify, "--agent-cmd", agent, "--max-runs", "30", "--no-canary"
    status = repo.json("run", *STUDY, *options, "--set", "race.run_cost=1")
    assert (status["stop_reason"], status["provisional"], status["pending"]) == ("max-runs", 0, 0)
    assert 20 <= status["runs"] <= 30 and status["kept"] >= 4
    assert repo.json("resume", "--max-runs", "70")["kept"] > status["kept"]


def test_the_proof_fits_in_the_time_limit(simulate):
    noise = Random(0)
    limit = {"max_time": 12 * 3600, "iterations": None, "run_cost": 5, "measured": True}
    it = simulate(lambda truth, run: truth + noise.gauss(0, 1), [3, -3] * 200, **limit)
    assert it.state.best == it.state.champion > 40
    assert 10 * 3600 < it.now <= 12 * 3600


@pytest.mark.parametrize(
    ("budget", "reason"), [({"max_runs": 12}, "max-runs"), ({"max_time": 5}, "max-time")]
)
def test_a_budget_binds_a_judge_that_never_decides(run, repo, budget, reason):
    repo.commit({"never.py": NEVER})
    table = {"plugins": ("never.py",), "judge": "never", "verify": "sleep 0.1; cat value.txt"}
    state = run(repo, "echo 5 > value.txt", **table, **budget)
    assert state.stopped.reason == reason and len(state.runs) <= budget.get("max_runs", 50)


def test_so_does_a_limit_of_runs_for_one_experiment(run, repo, monkeypatch):
    monkeypatch.setattr("trialog.engine.planner._MOST_RUNS", 7)
    repo.commit({"never.py": NEVER})
    state = run(repo, "echo 5 > value.txt", plugins=("never.py",), judge="never")
    assert (state.stopped.reason, len(state.experiments[1].runs)) == ("undecided", 7)


def test_a_guard_gets_past_one_flake_but_not_past_two(run, repo, tmp_path):
    results = tmp_path / "results"
    results.write_text("0\n" + "1\n0\n0\n" + "1\n0\n1\n" + "1\n1\n")
    guard = f"code=$(head -1 {results}); tail -n +2 {results} > x; cp x {results}; exit $code"
    state = run(repo, *(f"echo {it} > value.txt" for it in (9, 8, 7)), guard=guard)
    assert statuses(state) == ["keep", "rejected", "rejected"]
    assert state.experiments[1].flags == ("flaky",) and results.read_text() == ""


def test_a_change_that_a_failure_ended_may_be_proposed_once_more(run, repo, tmp_path):
    verify = f"test ! -e {tmp_path}/broken && test ! -e wrong.txt && cat value.txt"
    gain, wrong = "echo 5 > value.txt", "touch wrong.txt"
    steps = f"{gain}; touch {tmp_path}/broken", f"{gain}; rm {tmp_path}/broken", *[wrong] * 3
    state = run(repo, *steps, verify=verify)
    assert statuses(state) == ["crash", "keep", "crash", "crash", "duplicate"]


def test_near_misses_that_conflict_are_left_and_the_others_are_tried_together(run, repo):
    steps = "echo -4 > a.txt", "echo -6 > a.txt", "echo -7 > b.txt"
    state = run(repo, *steps, verify=SUM, min_gain=10)
    assert state.experiments[2].flags == ("conflict",)
    assert (state.experiments[state.best].parents, state.proved.after) == ((0, 1, 3), 89)
