"""Experiment 2 starts beside 1, and is measured after 1 has become the champion."""

import pytest

SUM = "echo $(($(cat a.txt) + $(cat b.txt)))"
FIRST = "echo 7 > a.txt"


def late(step):
    return f"await decided-1 && {step}"


@pytest.fixture
def repo(make_repo):
    return make_repo({"a.txt": "10\n", "b.txt": "10\n"})


def test_two_changes_that_add_up_both_land(lab, repo):
    state = lab.run(repo, FIRST, late("echo 8 > b.txt"), verify=SUM, workers=2)
    assert lab.statuses() == ["keep", "discard", "keep"]
    merged = state.experiments[3]
    assert (merged.parents, merged.value, state.champion) == ((1, 2), 15, 3)
    assert merged.measurements[0].commit == merged.commit
    assert (lab.champion_file("a.txt"), lab.champion_file("b.txt")) == ("7", "8")
    assert state.iterations == 2
    repo.trialog("apply")
    assert [(repo.path / it).read_text() for it in ("a.txt", "b.txt")] == ["7\n", "8\n"]


def test_two_changes_that_win_alone_and_lose_together_never_both_land(lab, repo):
    verify = f"if grep -q 7 a.txt && grep -q 5 b.txt; then echo 99; else {SUM}; fi"
    state = lab.run(repo, "echo 5 > b.txt", late(FIRST), verify=verify, workers=2)
    assert lab.statuses() == ["keep", "discard", "discard"]
    assert [state.experiments[n].value for n in (1, 2, 3)] == [15, 17, 99]
    assert (lab.champion_file("a.txt"), lab.champion_file("b.txt")) == ("10", "5")


def test_a_merge_must_pass_the_guard_too(lab, repo):
    guard = "grep -q 10 a.txt b.txt"
    state = lab.run(repo, FIRST, late("echo 8 > b.txt"), verify=SUM, guard=guard, workers=2)
    assert (lab.statuses(), state.champion) == (["keep", "discard", "rejected"], 1)


def test_a_stale_loser_is_not_merged(lab, repo):
    lab.run(repo, FIRST, late("echo 11 > b.txt"), verify=SUM, workers=2)
    assert lab.statuses() == ["keep", "discard"]


def test_a_conflict_is_recorded_when_no_iteration_is_left(lab, repo):
    state = lab.run(repo, FIRST, late("echo 8 > a.txt"), verify=SUM, workers=2)
    assert (lab.statuses(), state.champion) == (["keep", "conflict"], 1)
    assert state.experiments[2].value == 18


def test_a_conflict_goes_back_to_an_agent(lab, repo):
    # 3 takes the place that 1 left, and stays out of the way.
    steps = FIRST, late("echo 8 > a.txt"), "await decided-4", "echo $(($(cat a.txt) - 2)) > a.txt"
    state = lab.run(repo, *steps, verify=SUM, workers=2)
    assert lab.statuses() == ["keep", "conflict", "no-change", "keep"]
    origin = state.experiments[4].origin
    assert (origin.purpose, origin.parents, origin.follows) == ("resolve", (1,), 2)
    assert "conflicts with the new champion" in lab.brief(4) and "-10\n+8" in lab.brief(4)
    assert lab.champion_file("a.txt") == "5"


def test_a_champion_that_moves_during_the_guard_makes_a_winner_stale(lab, repo):
    guard = "if grep -q 8 b.txt; then mark guarding; await decided-1; fi"
    steps = f"await guarding && {FIRST}", "echo 8 > b.txt"
    state = lab.run(repo, *steps, verify=SUM, guard=guard, workers=2, slots=2)
    assert lab.statuses() == ["keep", "discard", "keep"]
    assert state.experiments[3].value == 15


def test_siblings_of_a_tree_are_alternatives_and_are_never_merged(lab, repo):
    steps = FIRST, late("echo 8 > b.txt"), "await decided-2 && echo 5 > b.txt"
    lab.run(repo, *steps, verify=SUM, workers=3, policy="tree")
    assert lab.statuses() == ["keep", "discard", "keep"]
    assert (lab.champion_file("a.txt"), lab.champion_file("b.txt")) == ("10", "5")
    repo.trialog("apply")
    assert [(repo.path / it).read_text() for it in ("a.txt", "b.txt")] == ["10\n", "5\n"]
