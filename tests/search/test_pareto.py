from random import Random

import pytest

import trialog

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
