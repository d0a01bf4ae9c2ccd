import runpy
from random import Random
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import trialog
from support import ROOT

pareto_noise = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/pareto_noise.py")))
WORLDS = pareto_noise.WORLDS
SIZE = {"metric": "size", "direction": "lower", "tolerance": 1}
STUDY = {
    "metric": "error",
    "judge": "pareto",
    "policy": "pareto",
    "settings": {"pareto": {"objectives": [SIZE]}},
}


def point(error, size):
    return rf"printf 'error: {error}\nsize: {size}\n' > value.txt"


@pytest.fixture
def repo(make_repo):
    return make_repo({"value.txt": "error: 10\nsize: 100\n"})


def test_the_front_is_kept_and_only_the_best_on_the_metric_is_champion(lab, repo):
    steps = [
        point(12, 50),  # a trade-off
        point(13, 60),  # dominated by 1, though not by the champion
        point(8, 200),  # best on the metric
        point(12, 49.5),  # within the tolerance of 1
        "echo 'error: 1' > value.txt",  # hides its size
        point(8, 150),  # ties on the metric, and dominates the champion
        point(20, 1),  # on the front, but it fails the guard
    ]
    state = lab.run(repo, *steps, guard="! grep -q 'error: 20' value.txt", **STUDY)
    assert lab.statuses() == ["keep", "discard", "keep", "discard", "discard", "keep", "rejected"]
    decisions = [it.event for it in lab.records if it.kind == "decision.made"]
    assert [it.experiment for it in decisions if it.promoted] == [0, 3, 6]
    assert "Experiment 1 (error 12, size 50)" in state.experiments[2].reason
    assert "no size" in state.experiments[5].reason
    assert "lower error, lower size" in lab.brief(2)
    assert parents(state) == {0, 1, 6}


def parents(state):
    search = trialog.Plugins().build("policy", "pareto", state.config)
    return {search.choose(state, Random(seed)).parent for seed in range(100)}


def test_with_another_judge_the_policy_still_builds_on_trade_offs(lab, repo):
    state = lab.run(repo, point(12, 50), point(13, 60), **STUDY | {"judge": "greedy"})
    assert lab.statuses() == ["discard", "discard"]
    assert parents(state) == {0, 1}


def test_under_climb_a_stale_winner_is_still_merged(lab, make_repo):
    repo = make_repo({"a.txt": "10\n", "b.txt": "10\n"})
    verify = "echo error: $(($(cat a.txt) + $(cat b.txt))); echo size: 1"
    steps = "echo 5 > a.txt", "await decided-1 && echo 8 > b.txt"
    state = lab.run(repo, *steps, verify=verify, workers=2, **STUDY | {"policy": "climb"})
    assert state.experiments[state.champion].value == 13


@pytest.mark.parametrize("judge", ["pareto", "greedy"])
def test_an_objective_that_the_baseline_lacks_stops_the_study_before_any_turn(lab, repo, judge):
    typo = {"pareto": {"objectives": [SIZE | {"metric": "sise"}]}}
    with pytest.raises(trialog.UsageError, match="no 'sise'.*size"):
        lab.run(repo, point(9, 9), **STUDY | {"settings": typo, "judge": judge})
    study = trialog.Study(None, repo.path)
    assert not study.state.sessions
    study.reconfigure({"settings": STUDY["settings"]})
    assert study.drive().champion == 1


@pytest.mark.parametrize(
    ("objectives", "message"),
    [
        ([], "needs an objective"),
        ([{"metric": "size"}], "direction"),
        ([SIZE | {"tolerence": 1}], "tolerence"),
        ([SIZE | {"metric": "error"}], "twice"),
    ],
)
def test_bad_objectives_are_refused(lab, repo, objectives, message):
    with pytest.raises(trialog.UsageError, match=message):
        lab.run(repo, "true", **STUDY | {"settings": {"pareto": {"objectives": objectives}}})


@pytest.mark.parametrize(
    "world", ["Time is noisy", "Both are noisy", "Time has two levels", "Time has outliers"]
)
def test_luck_in_no_objective_keeps_an_idle_edit(world):
    kept, runs = pareto_noise.idle(WORLDS[world], studies=30)
    assert kept < 0.015 and runs < 2
    assert pareto_noise.found(WORLDS[world], studies=30, gain=6) >= 0.8


def test_a_machine_that_becomes_faster_is_not_credited_to_an_edit():
    def noise(random, runs):
        return 0, random.gauss(0 if runs < 8 else -10, 1)

    assert pareto_noise.idle(noise, studies=30)[0] < 0.015


def test_exact_objectives_take_one_run_once_they_are_known_to_be_exact():
    truths = [(100, 100), (101, 99), (102, 98), (103, 97), (99.999, 200), (104, 97)]
    state = pareto_noise.study(WORLDS["Both exact"], truths, seed=0)
    assert [len(it.runs) for it in state.experiments.values()] == [2, 1, 2, 2, 1, 1, 1]
    assert (state.keeps, state.champion) == ([2, 3, 4, 5], 5)


def test_an_exact_gain_counts_however_noisy_the_other_objective_is():
    state = pareto_noise.study(WORLDS["Time is noisy"], [(99.999, 100)], seed=0)
    assert state.champion == 1 and len(state.experiments[1].runs) == 1


@pytest.mark.parametrize("seed", range(10))
def test_a_keep_that_only_luck_sets_apart_leaves_the_front(seed):
    def noise(random, runs):
        return (-1) ** runs + random.gauss(0, 0.1), 0

    state = pareto_noise.study(noise, [(100, 90), (100, 80), (120, 50)], seed)
    assert state.keeps == [1, 2, 3]
    assert parents(state) == {2, 3}


def test_the_lucky_discards_of_another_judge_stay_off_the_front():
    state = pareto_noise.study(WORLDS["Both are noisy"], [(100, 100)] * 60 + [(130, 70)], seed=1)
    state.config, state.keeps = replace(state.config, judge="race"), []
    assert parents(state) == {0, 61}


def test_a_real_study_learns_that_one_objective_is_noisy(lab, make_repo):
    repo = make_repo({"value.txt": "100\n"})
    verify = (
        'echo x >> "$COUNT"; echo error: 10; '
        'echo size: $(($(head -1 value.txt) + $(wc -l < "$COUNT") * 5 % 7))'
    ).replace("$COUNT", str(repo.path.parent / "count"))
    steps = "echo a >> value.txt", "echo b >> value.txt", "echo 50 > value.txt"
    state = lab.run(repo, *steps, verify=verify, **STUDY | {"finishers": ()})
    assert (state.keeps, state.champion) == ([3], 3)
    assert "5 runs on different seeds vary: size by" in state.experiments[0].reason
