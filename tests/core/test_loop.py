"""The loop, end to end, on real repositories."""

import json
import sqlite3

import pytest

import trialog
from support import STUDY, survivors
from trialog.testing import scripted_agent


def study(repo, *steps, **settings):
    defaults = dict(scope=("value.txt",), verify="cat value.txt", direction="lower", repairs=0)
    defaults |= dict(judge="greedy", agent_cmd=scripted_agent(*steps), iterations=len(steps))
    return trialog.run(trialog.Config(**defaults | settings), repo.path)


def statuses(state):
    return [it.status for _, it in sorted(state.experiments.items())][1:]


def test_a_whole_study_from_the_command_line(repo):
    agent = scripted_agent(
        "echo 8 > value.txt; echo 'Hypothesis: smaller wins'; echo go to eight",
        "echo 9 > value.txt",
        "echo 1 > value.txt; echo x > other.txt",
        "true",
        "echo 9 > value.txt",
        "echo nan > value.txt",
        "echo 5 > value.txt",
    )
    flags = "--name", "one", "--protect", "other.txt", "--iterations", "7"
    ran = repo.trialog("run", *STUDY, *flags, "--agent-cmd", agent)
    assert "experiments an hour" in ran.stderr
    for part in ("Baseline   10", "Best       5", "Top gains  8 -> 5", "Cost", "trialog apply one"):
        assert part in ran.stdout

    log = repo.json("log")
    assert [it["status"] for it in log] == [
        *("baseline", "keep", "discard", "rejected", "no-change", "duplicate", "no-metric", "keep")
    ]
    assert [it["value"] for it in log] == [10, 8, 9, None, None, None, None, 5]
    assert [it["runs"] for it in log[3:6]] == [0, 0, 0]
    assert (log[1]["description"], log[1]["hypothesis"]) == ("go to eight", "smaller wins")
    assert log[7]["parents"] == [1]
    assert repo.git("log", "-1", "--format=%s", log[1]["commit"]) == "experiment: go to eight"

    status = repo.json("status")
    assert status == repo.json("replay")
    expected = dict(study="one", state="finished", stop_reason="iterations", baseline=10, best=5)
    expected |= dict(experiments=7, kept=2, cost_usd=None, best_commit=log[7]["commit"])
    assert {key: status[key] for key in expected} == expected
    assert repo.git("rev-parse", "trialog/one") == status["best_commit"]

    events = [json.loads(line) for line in repo.trialog("events").stdout.splitlines()]
    assert [it["seq"] for it in events] == list(range(1, status["events"] + 1))
    first = next(it["seq"] for it in events if it["payload"].get("status") == "provisional")
    then = repo.json("replay", "--to", str(first))
    assert (then["champion_value"], then["best"]) == (8, 10)
    assert "└─ #6" in repo.trialog("tree").stdout.replace("├─ #6", "└─ #6")

    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    shown = repo.trialog("show", "2").stdout
    assert "-8\n+9" in shown and log[2]["reason"] in shown
    repo.trialog("audit")
    with sqlite3.connect(repo.path / ".git/trialog/log.db") as db:
        kept = db.execute("SELECT number FROM experiments WHERE status = 'keep' ORDER BY 1")
        assert kept.fetchall() == [(1,), (7,)]

    repo.trialog("resume", "--iterations", "8")
    assert repo.json("status")["experiments"] == 8


def test_out_of_scope_changes_cost_no_run(make_repo):
    repo = make_repo({"src/value.txt": "10\n", "other.txt": "x\n"})
    state = study(
        repo,
        "echo y > other.txt",
        "echo y > new.txt",
        "rm other.txt",
        "ln -s ../other.txt src/link",
        "chmod +x other.txt",
        "git init -q src/inner && git -C src/inner -c user.name=a -c user.email=a@b "
        "commit -q --allow-empty -m x",
        scope=("src",),
        verify="cat src/value.txt",
    )
    assert statuses(state) == ["no-change"] * 3 + ["rejected"] + ["no-change"] * 2
    assert not any(it.runs for it in state.experiments.values() if it.number)


def test_a_tie_loses_unless_it_removes_code(make_repo):
    repo = make_repo({"a.py": "# note\n# more\nunused = 1\nprint(10)\n"})
    state = study(
        repo,
        "echo 'x = 2' >> a.py",
        "sed -i.bak 1d a.py; rm a.py.bak",
        "sed -i.bak /unused/d a.py; rm a.py.bak",
        scope=("a.py",),
        verify="python a.py",
    )
    assert statuses(state) == ["discard", "discard", "keep"]
    assert "simplification" in state.experiments[3].flags


def test_a_failing_guard_vetoes_a_gain_even_behind_a_pipe(repo):
    guard = "grep -v '^1$' value.txt | tail -1"
    state = study(repo, "echo 1 > value.txt", "echo 2 > value.txt", guard=guard)
    assert statuses(state) == ["rejected", "keep"]
    assert "guard" in state.experiments[1].reason


def test_a_crash_gets_one_repair_as_its_child(make_repo):
    repo = make_repo({"a.py": "print(10)\n"})
    state = study(
        repo,
        "echo 'print(fiv)' > a.py",
        "grep -q NameError && grep -q fiv a.py && echo 'print(5)' > a.py",
        "echo 'print(a)' > a.py",
        "echo 'print(b)' > a.py",
        "echo 'print(4)' > a.py",
        scope=("a.py",),
        verify="python a.py",
        repairs=1,
    )
    assert statuses(state) == ["crash", "keep", "crash", "crash", "keep"]
    assert [state.experiments[n].parents for n in range(1, 6)] == [(0,), (1,), (2,), (3,), (2,)]


def test_a_timeout_ends_the_whole_process_tree(make_repo):
    repo = make_repo({"a.sh": "echo 10\n"})
    hang = "trap '' TERM; (setsid sleep 600 &); setsid bash -c 'sleep 600 & wait' & sleep 600"
    state = study(
        repo,
        f'echo "{hang}" > a.sh; setsid sleep 600 &',
        "echo 'setsid sleep 600 & echo 5' > a.sh",
        scope=("a.sh",),
        verify="bash a.sh",
        timeout=3,
    )
    assert statuses(state) == ["timeout", "keep"]
    assert survivors() == []


@pytest.mark.parametrize("printed", ["nan", "inf", "nothing here"])
def test_a_baseline_with_no_number_stops_before_any_turn(make_repo, printed):
    state = study(make_repo({"value.txt": printed}), "echo 1 > value.txt")
    assert (state.stopped.reason, state.sessions) == ("baseline-failed", {})
    assert (state.experiments[0].status, state.experiments[0].value) == ("no-metric", None)


def test_agent_failures_stop_the_study_and_use_no_iteration(repo, tmp_path):
    mended = tmp_path / "mended"
    step = f"test -e {mended} || {{ echo out of tea >&2; exit 3; }}; echo 5 > value.txt"
    state = study(repo, step, backoff=0)
    assert (state.stopped.reason, state.stopped.finished) == ("agent-failed", False)
    assert "out of tea" in state.stopped.text and statuses(state) == []
    mended.touch()
    assert statuses(trialog.Study(None, repo.path).drive()) == ["keep"]


def test_empty_proposals_stop_the_study(repo):
    state = study(repo, "true", iterations=None)
    assert (state.stopped.reason, state.stopped.finished) == ("empty-proposals", False)
    assert statuses(state) == ["no-change"] * 5


def test_a_hanging_agent_is_ended(repo):
    state = study(repo, "sleep 600", turn_timeout=0.3, max_failures=1)
    assert "turn_timeout" in state.stopped.text
    assert survivors() == []


def test_the_brief_carries_the_history_and_the_notes(repo, tmp_path):
    agent = scripted_agent(
        "echo 8 > value.txt; echo the good idea",
        "echo 9 > value.txt; echo the bad idea",
        f"echo 'no digits at all' > value.txt; cd {repo.path}; "
        "env -u TRIALOG_SESSION trialog steer 'try primes'",
        f"cat > {tmp_path}/brief",
    )
    study(repo, agent_cmd=agent, iterations=4, goal="Make it small")
    brief = (tmp_path / "brief").read_text()
    for part in ("Make it small", "value.txt", "the good idea", "the bad idea", "Worse: 9"):
        assert part in brief
    for part in ("no digits at all", "try primes", "ONE focused change", "Hypothesis:"):
        assert part in brief


def test_greedy_does_not_mistake_a_faster_device_for_a_gain(repo, tmp_path):
    verify = f"""v=$(cat value.txt); [ $v -gt 0 ] || exit 1
        if [ $v != 10 ]; then
            touch {tmp_path}/on$CUDA_VISIBLE_DEVICES
            until [ -e {tmp_path}/on0 -a -e {tmp_path}/on1 ]; do sleep 0.02; done
        fi; echo $((v - 5 * CUDA_VISIBLE_DEVICES))"""
    steps = "echo 11 > value.txt", "echo 12 > value.txt"
    state = study(repo, *steps, verify=verify, devices=("0", "1"), workers=2, timeout=300)
    assert statuses(state) == ["discard", "discard"]


def test_a_winner_that_conflicts_can_be_made_again_unchanged(repo, tmp_path):
    wait = f"until [ -e {tmp_path}/decided ]; do sleep 0.05; done"
    third = "echo 1 > value.txt"
    config = dict(scope=("value.txt",), verify="cat value.txt", direction="lower", judge="greedy")
    config |= dict(agent_cmd=scripted_agent("echo 9 > value.txt", f"{wait}; {third}"))
    again = trialog.Study.start(trialog.Config(**config, iterations=2, workers=2), repo.path)
    state = again.drive(lambda _: again.state.provisional and (tmp_path / "decided").touch())
    assert statuses(state) == ["keep", "conflict"]
    again.reconfigure({"iterations": 3, "agent_cmd": third})
    assert statuses(again.drive()) == ["keep", "conflict", "keep"]


@pytest.mark.slow
def test_a_flood_of_output_is_capped_and_its_end_is_read(repo):
    verify = "yes 'a line of a long log' | head -n 1000000; echo score: $(cat value.txt)"
    state = study(repo, "echo 9 > value.txt", verify=verify, canary=False)
    assert statuses(state) == ["keep"]
    stored = trialog.Project(repo.path).log.blobs.text(state.experiments[1].runs[0].output)
    assert len(stored) < 4 * 2**20 + 100 and "left out the middle" in stored
