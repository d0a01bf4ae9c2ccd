import time

import pytest

import trialog
from support import STUDY, wait_for

LOWER = "echo $((10 - TRIALOG_EXPERIMENT)) > value.txt"
REPORTS = {"command": {"reports_usage": True}}


def study(repo, agent_cmd, **settings):
    defaults = dict(scope=("value.txt",), verify="cat value.txt", direction="lower", judge="greedy")
    return trialog.run(trialog.Config(agent_cmd=agent_cmd, **defaults | settings), repo.path)


@pytest.mark.parametrize("workers", [1, 4])
def test_forty_cents_a_turn_under_a_dollar(repo, workers):
    agent = LOWER + """; echo '{"cost_usd": 0.4}' > "$TRIALOG_USAGE" """
    state = study(repo, agent, max_cost=1, settings=REPORTS, workers=workers)
    assert (state.stopped.reason, len(state.sessions)) == ("max-cost", 3)
    assert state.cost == pytest.approx(1.2)


@pytest.mark.slow
@pytest.mark.parametrize("fatal_turn", [1, 2, 3])
def test_the_cap_holds_across_a_kill(repo, tmp_path, fatal_turn):
    turns = tmp_path / "turns"
    turns.touch()
    agent = f"""echo x >> {turns}; [ $(wc -l < {turns}) = {fatal_turn} ] && sleep 600
        {LOWER}; echo '{{"cost_usd": 0.4}}' > "$TRIALOG_USAGE" """
    options = "--max-cost", "1", "--set", "command.reports_usage=true"
    driver = repo.spawn("run", *STUDY, "--agent-cmd", agent, *options)
    wait_for(lambda: len(turns.read_text().split()) == fatal_turn)
    driver.kill()
    driver.communicate()
    assert repo.json("resume")["stop_reason"] == "max-cost"
    assert len(turns.read_text().split()) == 3


def test_a_cost_cap_needs_a_price(repo):
    with pytest.raises(trialog.UsageError, match="prices.turn"):
        study(repo, LOWER, max_cost=1)
    state = study(repo, LOWER, max_cost=1, prices=trialog.Prices(turn=0.5))
    assert (state.cost, state.iterations) == (1, 2)


def test_a_harness_that_breaks_its_promise_of_a_price_is_stopped(repo):
    state = study(repo, LOWER, max_cost=1, settings=REPORTS)
    assert (state.stopped.reason, state.iterations) == ("unmetered", 1)


@pytest.mark.parametrize("workers", [1, 4])
def test_tokens_are_counted_and_priced(repo, workers):
    agent = LOWER + """; echo '{"input_tokens": 900, "output_tokens": 100}' > "$TRIALOG_USAGE" """
    prices = trialog.Prices(input=1000, output=2000)
    state = study(repo, agent, max_tokens=2000, settings=REPORTS, prices=prices, workers=workers)
    assert (state.stopped.reason, state.tokens) == ("max-tokens", 2000)
    assert state.cost == pytest.approx(2.2)


def test_target_and_plateau(repo):
    state = study(repo, LOWER, target=8)
    assert (state.stopped.reason, state.iterations) == ("target", 2)
    state = study(repo, "echo $((10 + TRIALOG_EXPERIMENT)) > value.txt", plateau=3)
    assert (state.stopped.reason, state.iterations) == ("plateau", 3)


def test_working_time_holds_across_a_resume(repo):
    state = study(repo, f"sleep 0.3; {LOWER}", max_time=1, iterations=None)
    assert state.stopped.reason == "max-time"
    again = trialog.Study(None, repo.path).drive()
    assert (again.stopped.reason, again.iterations) == ("max-time", state.iterations)


def test_a_rate_limit_waits_and_uses_no_iteration(repo, tmp_path):
    tries = tmp_path / "tries"
    agent = f"echo x >> {tries}; [ $(wc -l < {tries}) -gt 5 ] || exit 75; {LOWER}"
    state = study(repo, agent, iterations=1, backoff=0.01)
    assert (state.stopped.reason, state.keeps, len(state.sessions)) == ("iterations", [1], 6)


@pytest.mark.parametrize("priced_by", ["prices", "report"])
def test_a_turn_that_crashes_is_not_free(repo, tmp_path, priced_by):
    agent = f"echo x >> {tmp_path}/n; [ $(($(wc -l < {tmp_path}/n) % 3)) = 1 ] || exit 1; {LOWER}"
    settings = dict(prices=trialog.Prices(turn=0.4))
    if priced_by == "report":
        agent += """; echo '{"cost_usd": 0.4}' > "$TRIALOG_USAGE" """
        settings = dict(settings=REPORTS)
    assert len(study(repo, agent, max_cost=1, backoff=0, **settings).sessions) == 3


def test_the_time_since_a_crash_is_not_time_worked(repo, monkeypatch):
    config = trialog.Config(
        scope=("value.txt",), verify="cat value.txt", direction="lower", agent_cmd=LOWER
    )
    orphan, now = trialog.Study.start(config, repo.path), time.time
    monkeypatch.setattr(time, "time", lambda: now() + 86400)
    trialog.Hand(orphan).describe(0, "a day later")
    assert orphan.state.elapsed < 3600
