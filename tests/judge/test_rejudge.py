import pytest

import trialog
from trialog.testing import scripted_agent
from trialog_kit.rejudge import rejudge


def run(repo, *steps, **settings):
    defaults = {"scope": ("*.txt",), "verify": "cat value.txt", "direction": "lower"}
    config = trialog.Config(
        agent_cmd=scripted_agent(*steps),
        iterations=len(steps),
        **{"canary": False, "finishers": (), "repairs": 0} | defaults | settings,
    )
    return trialog.run(config, repo.path)


def ask(repo, state, judge, to=None):
    return rejudge(trialog.Project(repo.path), state.id, judge, to)[0]


@pytest.mark.slow
def test_it_names_the_first_decision_that_differs_and_runs_nothing(repo, tmp_path):
    seen = tmp_path / "seen"
    # The value 4 is lucky once, and then no better than its parent's 5.
    verify = f"v=$(cat value.txt); if [ -e {seen}$v ]; then echo ${{v/4/5}}; else echo $v; fi"
    verify += f"; touch {seen}$v"
    state = run(repo, *(f"echo {it} > value.txt" for it in (5, 7, 4, 1)), verify=verify)
    assert state.keeps == [1, 4]
    found = repo.json("replay", "--judge", "greedy")["rejudged"]
    difference = found["first_difference"]
    assert (found["agreed"], difference["experiment"]) == (3, 3)
    assert (difference["recorded"], difference["verdict"]) == ("discard", "keep")
    assert ask(repo, state, "greedy", difference["seq"] - 1)["first_difference"] is None
    assert "from experiment 3 on" in repo.trialog("replay", "--judge", "greedy").stdout
    assert trialog.Study(None, repo.path).state.seq == state.seq


def test_it_says_where_runs_are_missing(repo):
    state = run(repo, "echo 5 > value.txt", "echo x > value.txt", judge="greedy")
    found = ask(repo, state, "race")
    assert [it["experiment"] for it in found["undecided"]] == [0, 1]
    assert found["first_difference"] is None
    with pytest.raises(trialog.UsageError, match="greedy"):
        ask(repo, state, "greedi")


@pytest.mark.slow
def test_a_judge_agrees_with_itself_through_noise_merges_and_vetoes(repo):
    verify = "echo $(( 1000 - $(ls | grep -c good) * 50 + $(echo $TRIALOG_RUN | cksum | cut -c3) ))"
    steps = [f"touch {name}{n}.txt" for n, name in enumerate(["good", "good", "idle"] * 3)]
    state = run(repo, *steps, verify=verify, guard="test ! -e good3.txt", workers=3, slots=2)
    judged = [it for it in state.experiments.values() if it.status in ("keep", "discard")]
    assert any("merged" in it.flags for it in judged)
    assert ask(repo, state, "race") == {
        "judge": "race",
        "agreed": len(judged) + 1,
        "first_difference": None,
        "undecided": [],
    }
