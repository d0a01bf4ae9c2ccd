"""Workers, slots and devices, in real studies."""

import json

import pytest

import trialog

TIMED = """
import trialog

class Timed(trialog.Verifier):
    def read(self, state, run, output):
        return trialog.Finding(details={"duration": True})

@trialog.hookimpl
def trialog_verifiers():
    return {"timed": lambda context: Timed()}
"""


def meet(name, count):
    """A barrier: it opens only if `count` experiments are at it at the same time."""
    return f"mark {name}-$n; for i in $(seq {count}); do await {name}-$i || exit 1; done"


def test_workers_think_at_once_in_worktrees_of_their_own(lab, repo):
    agent = f'n=$TRIALOG_EXPERIMENT; echo 2$n > value.txt; {meet("turn", 3)}; echo "$PWD"'
    state = lab.run(repo, agent_cmd=agent, iterations=5, workers=3)
    assert [state.experiments[n].value for n in range(1, 6)] == [21, 22, 23, 24, 25]
    assert len({state.experiments[n].description for n in (1, 2, 3)}) == 3
    turns, runs = zip(*lab.in_flight(), strict=True)
    assert (max(turns), max(runs)) == (3, 1)


def test_an_agent_thinks_while_the_one_slot_is_busy(lab, repo):
    verify = "grep -q 11 value.txt && mark running && await thought; cat value.txt"
    second = "await running && mark thought && echo 12 > value.txt"
    lab.run(repo, "echo 11 > value.txt", second, verify=verify, workers=2)
    assert lab.statuses() == ["discard", "discard"]
    assert (1, 1) in lab.in_flight()


def test_each_run_has_a_device_to_itself_and_agents_have_none(lab, repo, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2")
    held = f"{lab.markers}/held-$CUDA_VISIBLE_DEVICES"
    verify = f"""mkdir {held} || exit 1
        if ! grep -qx 10 value.txt; then mark on-$CUDA_VISIBLE_DEVICES; await on-5; await on-7; fi
        rmdir {held}; echo $CUDA_VISIBLE_DEVICES"""
    agent = 'echo 2$TRIALOG_EXPERIMENT > value.txt; echo "sees [${CUDA_VISIBLE_DEVICES-all}]"'
    state = lab.run(
        repo, agent_cmd=agent, verify=verify, iterations=5, workers=4, devices=("5", "7")
    )
    assert lab.statuses() == ["discard"] * 5
    assert max(runs for _, runs in lab.in_flight()) == 2
    assert {(run.device, run.value) for run in state.runs.values()} == {("5", 5), ("7", 7)}
    assert all(run.host for run in state.runs.values())
    assert state.experiments[1].description == "sees []"

    state = lab.run(repo, agent_cmd=agent, iterations=1, agent_gpus=True)
    assert state.experiments[1].description == "sees [0,1,2]"


def test_all_runs_for_one_decision_use_one_device(lab, repo):
    steps = [f"echo {value} > value.txt" for value in (9, 8, 7)]
    state = lab.run(repo, *steps, guard="true", workers=3, devices=("0", "1"), policy="tree")
    # The champion runs too if it has yet to meet this device, which depends on timing.
    assert [run.purpose for run in state.experiments[3].runs if run.subject == 3] == [
        "verify",
        "guard",
    ]
    assert all(len({run.device for run in it.runs}) == 1 for it in state.experiments.values())


@pytest.mark.parametrize("changes", [{"devices": ("0", "0")}, {"devices": ("0",), "slots": 2}])
def test_slots_that_would_share_a_device_are_refused(lab, repo, changes):
    with pytest.raises(trialog.UsageError, match="never share a device"):
        lab.run(repo, "true", **changes)


def test_agents_take_turns(lab, repo):
    agent = 'echo 2$TRIALOG_EXPERIMENT > value.txt; echo "$TRIALOG_MODEL"'
    agents = "command:small", "command:large"
    state = lab.run(
        repo, agent_cmd=agent, agents=agents, iterations=4, workers=2, directions=("a", "b")
    )
    tried = [state.experiments[n] for n in range(1, 5)]
    assert [it.description for it in tried] == ["small", "large"] * 2
    assert len({(it.description, it.origin.direction) for it in tried}) == 4


def test_a_timed_study_overlaps_nothing_unless_asked(lab, make_repo):
    repo = make_repo({"value.txt": "10\n", "timed.py": TIMED})
    study = {"plugins": ("timed.py",), "verifiers": ("timed",), "workers": 2, "slots": 2}
    agent = f"n=$TRIALOG_EXPERIMENT; echo 2$n > value.txt; {meet('turn', 2)}"
    state = lab.run(repo, agent_cmd=agent, iterations=4, **study)
    assert state.timed and lab.statuses() == ["discard"] * 4
    assert {it for it in lab.in_flight() if it[1]} == {(0, 1)}

    verify = f"n=$(($(cat value.txt) - 20)); if [ $n -gt 0 ]; then {meet('run', 2)}; fi; echo 10"
    lab.run(repo, agent_cmd=agent, verify=verify, iterations=2, overlap=True, **study)
    assert lab.statuses() == ["discard"] * 2
    assert (0, 2) in lab.in_flight()


def test_a_failed_turn_loses_no_number_and_no_iteration(lab, repo):
    flaky = f"if mkdir {lab.markers}/once; then await decided-2; exit 1; fi; echo 11 > value.txt"
    state = lab.run(repo, flaky, "echo 12 > value.txt", workers=2)
    assert lab.statuses() == ["discard", "discard"]
    assert (len(state.sessions), state.stopped.reason) == (3, "iterations")


@pytest.mark.slow
def test_two_studies_run_at_once_in_one_repository(lab, repo):
    def start(name, other, direction, sign):
        agent = f"mark {name}; await {other} && echo $((10 {sign} TRIALOG_EXPERIMENT)) > value.txt"
        return repo.spawn(
            *("run", "--json", "--name", name, "--scope", "value.txt", "--verify", "cat value.txt"),
            *("--direction", direction, "--judge", "greedy", "--iterations", "4"),
            *("--agent-cmd", agent),
        )

    studies = start("up", "down", "higher", "+"), start("down", "up", "lower", "-")
    outputs = [it.communicate() for it in studies]
    assert [it.returncode for it in studies] == [0, 0], outputs
    assert [json.loads(stdout)["best"] for stdout, _ in outputs] == [14, 6]
    for name, value in (("up", "14"), ("down", "6")):
        assert repo.git("show", f"trialog/{name}:value.txt") == value
        repo.trialog("audit", name)
    assert repo.git("status", "--porcelain") == ""
