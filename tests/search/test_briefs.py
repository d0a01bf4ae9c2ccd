"""Directions, plateaus and memory, as agents see them."""

import pytest

WORSE = "echo 2$TRIALOG_EXPERIMENT > value.txt"


def test_a_planning_turn_names_the_directions(lab, repo):
    plan = r"echo 0 > value.txt; printf '%s\n' '1. **Direction:** cache' 'Direction: batch' "
    plan += "'Direction: cache' 'Direction: one too many'"
    agent = f'if [ -z "$TRIALOG_EXPERIMENT" ]; then {plan}; else {WORSE}; fi'
    state = lab.run(repo, agent_cmd=agent, iterations=3, plan_directions=2, workers=2)
    assert state.config.directions == ("cache", "batch")
    assert lab.statuses() == ["discard"] * 3  # what the planner wrote is dropped
    for number, direction in enumerate(["cache", "batch", "cache"], 1):
        assert f"Explore this direction: {direction}\n" in lab.brief(number)


def test_a_planner_that_names_nothing_stops_the_study_with_advice(lab, repo):
    state = lab.run(repo, agent_cmd="echo hmm", iterations=3, plan_directions=2)
    assert (state.stopped.reason, state.stopped.finished) == ("agent-failed", False)
    assert "--explore" in state.stopped.text


def test_a_plateau_asks_for_a_different_kind_of_idea_until_a_gain(lab, repo):
    lab.run(repo, *[WORSE] * 8, "echo 1 > value.txt", WORSE)
    assert [n for n in range(1, 11) if "different kind of idea" in lab.brief(n)] == [9]


@pytest.mark.slow
def test_a_later_study_recalls_related_attempts_and_search_finds_them(lab, repo):
    steps = (
        f"{WORSE}; echo 'Change: Memoize the tokenizer'",
        f"{WORSE}; echo 'Change: Use smaller fonts'",
        "echo 9 > other.txt; echo 'Hypothesis: tokenizing dominates'; echo 'Change: Skip blanks'",
    )
    lab.run(repo, *steps, name="monday")
    lab.run(repo, WORSE, name="tuesday", goal="Faster tokenizers")
    related = lab.section(1, "Related earlier attempts").splitlines()
    assert sorted(related[:2]) == [
        "- study monday, #1 discard: Memoize the tokenizer",
        "- study monday, #3 discard: Skip blanks",
    ]
    hits = repo.json("search", 'tokenizer* AND ("')  # not a query language: only words
    assert {(it["study"], it["number"]) for it in hits} == {("monday", 1), ("monday", 3)}
    assert "monday #2" in repo.trialog("search", "font").stdout
    assert repo.json("search", "zebra") == []


def test_a_discarded_idea_may_be_tried_again_on_a_new_parent(lab, repo):
    idea = "echo on > other.txt"
    verify = "if grep -q on other.txt && grep -q 9 value.txt; then echo 1; else cat value.txt; fi"
    lab.run(repo, idea, idea, "echo 9 > value.txt", idea, verify=verify)
    assert lab.statuses() == ["discard", "duplicate", "keep", "keep"]


def test_a_brief_shows_what_other_workers_are_trying(lab, repo):
    steps = (
        "echo 11 > value.txt; echo Unroll the loop",
        "await proposed-4 && echo 12 > value.txt",
        "await requested-1 && echo 13 > value.txt",
        "echo 14 > value.txt",
    )
    verify = "grep -q 11 value.txt && await proposed-4; cat value.txt"
    lab.run(repo, *steps, verify=verify, workers=3, slots=2, directions=("loops", "memory", "io"))
    assert lab.section(4, "Being tried now by other workers").splitlines() == [
        "- #1: Unroll the loop",
        "- #2: something toward: memory",
    ]


def test_crossover_shows_all_that_the_other_ancestor_has(lab, repo):
    steps = "echo 11 > value.txt", "echo 9 > value.txt; echo early > a.txt", WORSE
    steps += "echo 8 > value.txt", WORSE
    settings = {"population": {"islands": 2, "crossover": 1, "size": 1}}
    state = lab.run(repo, *steps, policy="population", settings=settings)
    assert [state.experiments[n].parents for n in (4, 5)] == [(2,), (1,)]
    turn = lab.section(5, "This turn")
    assert "Combine the two" in turn and "- #1 discard 11" in turn and "- #4 keep 8" in turn
    assert "-11\n+8" in turn and "+early" in turn  # which 4 has from its own parent
