"""The early stop `curve` with no settings: what it learns, and what it leaves alone."""

import re
import subprocess
import sys
from itertools import accumulate
from math import exp
from random import Random
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import trialog
from support import ROOT, survivors
from trialog.events import Origin

PLUGINS = trialog.Plugins()
FINALS = 2.4, 2.0, 2.6, 2.2, 2.8, 2.1


def log(final, extra=lambda done: 0, steps=100, line="step {} | loss {:.4f}\n"):
    """A loss that falls to `final`, with `extra` on top."""
    places = range(1, steps + 1)
    return "".join(line.format(i, final + 5 / i - 5 / steps + extra(i / steps)) for i in places)


class Study:
    """Finished runs, and the rule's answers about one more."""

    def __init__(self, finals=FINALS, print_log=log, audit=0, direction="lower", **config):
        settings = {"curve": config.pop("curve", {}) | ({} if audit is None else {"audit": audit})}
        settings["race"] = config.pop("race", {})
        config = trialog.Config(direction=direction, settings=settings, **config)
        self.state = trialog.State(config=config)
        self.rule = PLUGINS.build("early-stop", "curve", config)
        self.verifier = PLUGINS.build("verifier", "curve", config)
        for final in finals:
            self.finish(print_log(final), final)

    def start(self, n=None):
        state = self.state
        if n is None:
            n, origin = len(state.experiments), Origin(parents=(state.champion or 0,))
            state.experiments[n] = trialog.Experiment(
                n, origin=replace(origin, rival=state.champion)
            )
        return trialog.Run(f"r{n}", "verify", "", "", 0, n, n)

    def finish(self, text, value, n=None):
        state, run = self.state, self.start(n)
        found = self.verifier.read(state, run, SimpleNamespace(text=text))
        run.value, run.details = value, found.details if found else {}
        state.measurements.append(run)
        state.experiments[run.subject].measurements.append(run)
        best = state.experiments[state.champion or 0].mean
        if state.champion is None or (value - best) * state.config.sign > 0:
            state.champion = run.subject

    def ended(self, text, n=None):
        """The number of the line at which such a run is ended, or None."""
        run = self.start(n)
        for line, output in enumerate(accumulate(text.splitlines(keepends=True)), 1):
            self.reason = self.rule.hopeless(self.state, run, 0.0, output)
            if self.reason:
                return line
        return None


def test_a_hopeless_run_is_ended_early_and_a_close_one_is_not():
    study = Study()
    assert 10 <= study.ended(log(3.0)) <= 12
    assert "step 10 with loss at 3.5" in study.reason and "6 finished" in study.reason
    assert study.ended(log(2.0, lambda done: float("nan") if done > 0.3 else 0)) < 40
    assert "no finite value" in study.reason
    for final in (1.5, 2.0, 2.02):
        assert study.ended(log(final)) is None
    assert study.ended(log(2.0, lambda done: 99 * (done in (0.3, 0.31)))) is None


def test_nothing_is_ended_until_early_values_have_predicted_the_metric():
    random = Random(0)
    assert Study(FINALS[:4]).ended(log(9)) is None
    assert Study([2.0] * 9, lambda _: log(random.random())).ended(log(9)) is None
    unrelated = iter((2.2, 2.4, 2.1, 2.8, 2.6, 2.0))
    assert Study(print_log=lambda _: log(next(unrelated))).ended(log(9)) is None
    assert Study(print_log=lambda final: f"score: {final}\n").ended(log(9)) is None

    def crossing(final):  # the better it ends, the worse it starts
        return log(final, lambda done: (3 - final) * 3 * (done < 0.6))

    assert Study(print_log=crossing).ended(log(9)) is None


def test_it_learns_which_series_predicts_and_which_way():
    random = Random(0)

    def printed(final):  # the metric is a loss, and the printed reward rises as it falls
        luck = random.random()
        return "".join(
            f"episode {i} aux_loss {luck + 1 / i} reward {-final - 5 / i}\n" for i in range(1, 101)
        )

    study = Study(FINALS * 2, printed)
    assert study.ended(printed(3.0)) and "reward" in study.reason
    assert study.ended(printed(1.9)) is None
    rising = Study([-it for it in FINALS], lambda final: log(-final), direction="higher")
    assert rising.ended(log(3.0)) and not rising.ended(log(1.9))


def test_a_run_that_takes_a_third_more_steps_for_the_same_progress_can_win():
    slow = "".join(f"step {i} | loss {1.95 + 5 / (i / 1.33):.4f}\n" for i in range(1, 200))
    assert Study().ended(slow) is None


NOISE = 0.002
FALLS = {
    "power": lambda done: 0.6 / (done + 0.01) ** 0.5,
    "exponential": lambda done: 2 * exp(-4 * done),
    "cubic": lambda done: 2 * (1 - done) ** 3,
}


class Parallel(Study):
    """A loss that falls by a thousand deviations, and changes that move it by a few."""

    def __init__(self, fall, finished, seed=0, steps=100, run_cost=5):
        super().__init__(finals=(), race={"run_cost": run_cost})
        self.fall, self.steps, self.random = FALLS[fall], steps, Random(seed)
        for n in range(finished):
            effect = self.random.expovariate(1 / 3) * (1 if n % 4 == 1 else -1)
            self.finish(*self.proposal(effect))

    def proposal(self, effect, warmup=0.02, extra=lambda done: 0, rate=lambda done: 1 - done):
        """The log and the metric of a change that gains `effect` deviations on the champion."""

        def loss(done):
            progress = done**2 / warmup / 2 if done < warmup else done - warmup / 2
            return self.fall(progress) - self.fall(1 - warmup / 2) + extra(done) * NOISE

        state, gauss = self.state, self.random.gauss
        final = (
            state.experiments[state.champion].mean if state.experiments else 3
        ) - effect * NOISE
        places = [(i, i / self.steps) for i in range(1, self.steps + 1)]
        text = "".join(
            f"step {i} | loss {final + loss(it) + gauss(0, NOISE / 2):.5f} | lr {rate(it):.4f}\n"
            for i, it in places
        )
        return text, final + gauss(0, NOISE / 2)

    def share(self, *change, **more):
        """The share of its steps after which such a run is ended, or 1."""
        return (self.ended(self.proposal(*change, **more)[0]) or self.steps) / self.steps


@pytest.mark.parametrize("steps", [20, 100, 1000])
@pytest.mark.parametrize("fall", FALLS)
def test_among_parallel_curves_a_steady_loss_of_a_few_deviations_is_ended(fall, steps):
    study = Parallel(fall, 16, steps=steps)
    assert study.share(-6) <= 0.3 and "steadily 0.01" in study.reason
    assert study.share(1.5) == 1
    assert Parallel(fall, 4, steps=steps).share(-6) == 1


@pytest.mark.parametrize("finished", [8, 12, 20])
@pytest.mark.parametrize("fall", FALLS)
def test_a_longer_warm_up_wins_with_no_precedent(fall, finished):
    for seed in range(3):
        study = Parallel(fall, finished, seed)
        for warmup in (0.04, 0.06, 0.1, 0.2, 0.4):
            assert study.share(3, warmup) == 1, (seed, warmup, study.reason)


def test_a_gap_that_closes_or_goes_with_another_learning_rate_may_end_in_a_win():
    study = Parallel("power", 16)
    assert study.share(3, extra=lambda done: 10 * (1 - done) ** 2) == 1

    def until_the_decay(done):
        return 9 * min(1, 5 * (1 - done))

    assert study.share(3, extra=until_the_decay) < 1
    assert study.share(3, extra=until_the_decay, rate=lambda done: min(1, 5 * (1 - done))) == 1


def test_dearer_runs_are_ended_sooner():
    def spent(run_cost):
        study = Parallel("power", 20, run_cost=run_cost)
        return sum(study.share(-it / 10) for it in range(30))

    assert spent(20) < spent(0.01)


@pytest.mark.parametrize("kind", ["simplification", "merge"])
def test_a_small_gap_ends_no_simplification_and_no_merge(kind):
    study = Parallel("power", 16)
    text, n = study.proposal(-6)[0], study.start().subject
    assert study.ended(text, n)
    it = study.state.experiments[n]
    if kind == "merge":
        it.origin = replace(it.origin, purpose="merge")
    else:
        it.simpler = True
    assert study.ended(text, n) is None


def test_runs_that_print_their_length_are_compared_at_the_same_share():
    def printed(final, steps=100):
        return log(final, lambda done: 1 - done, steps, f"step {{}}/{steps} loss {{}}\n")

    study = Study(print_log=printed)
    assert study.ended(printed(1.9, steps=500)) is None
    assert study.ended(printed(3.5, steps=500)) and "of the run" in study.reason


def test_a_seeded_share_finishes_and_a_late_winner_makes_it_back_off():
    def late(final):
        return log(final, lambda done: 1.5 * (done < 0.5))

    study, again = Study(audit=None), Study(audit=None)
    spared = [study.ended(late(1.9)) is None for _ in range(200)]
    assert 10 <= sum(spared) <= 30
    assert spared[:40] == [again.ended(late(1.9)) is None for _ in range(40)]
    study.finish(late(1.9), 1.9)
    study.finish(log(1.85), 1.85)  # the champion is a quick starter again
    assert not any(study.ended(late(1.8)) for _ in range(10))
    assert any(study.ended(log(9)) for _ in range(10))


def test_a_noisy_metric_widens_what_counts_as_near():
    exact, noisy = Study(), Study()
    for value in (2.7, 2.1, 2.7, 2.1):
        noisy.finish(log(2.4), value, n=0)
    assert exact.ended(log(2.6)) and not noisy.ended(log(2.6))


@pytest.mark.parametrize("curve", [{}, {"direction": "lower"}])
def test_repeats_and_pareto_studies_are_left_alone(curve):
    assert Study(curve=curve).ended(log(9))
    assert Study(curve=curve).ended(log(9), n=3) is None
    assert Study(curve=curve, judge="pareto").ended(log(9)) is None
    assert Study(curve=curve, policy="pareto").ended(log(9)) is None


def test_a_curve_is_recorded_when_a_change_starts_to_print_one():
    study = Study(print_log=lambda final: f"score: {final}\n")
    study.finish(log(1.9, steps=5000), 1.9)
    assert study.state.measurements[-1].details["curve"]["loss"]["at"][0] < 200


def test_runs_by_hand_are_left_alone():
    study = Study()
    study.state.mode = "manual"
    assert study.ended(log(9)) is None


def test_the_settings_bind_the_learned_rule():
    assert Study(curve={"warmup": 0.5}).ended(log(3.0)) == 50
    assert Study(curve={"patience": 30}).ended(log(3.0)) >= 30
    assert Study(curve={"margin": 0.6}).ended(log(3.0)) is None
    odd = "@{} -> {}\n"
    pattern = {"pattern": r"@(?P<step>\d+) -> (?P<value>\S+)"}
    assert Study(print_log=lambda it: log(it, line=odd), curve=pattern).ended(log(3.0, line=odd))


def test_a_real_study_ends_a_hopeless_run_with_no_setting(lab, repo):
    verify = """v=$(cat value.txt); for i in 1 2 3 4 5 6 7 8 9 10 11 12; do
        echo "step $i | train_loss $((100 * v + 60 / i))"; [ $v$i = 506 ] && sleep 280; done
        echo score: $v"""
    steps = [f"echo {it} > value.txt" for it in (12, 9, 14, 11, 50, 8)]
    study = {"metric": "score", "early_stop": trialog.Config().early_stop, "judge": "greedy"}
    state = lab.run(repo, *steps, verify=verify, **study)
    assert (lab.statuses()[4], state.champion) == ("pruned", 6)
    assert state.experiments[5].runs[0].details["curve"]["train_loss"]["at"] == [1, 2, 3, 4, 5, 6]
    assert "Ended at step 6 with train_loss" in lab.brief(6) and not survivors()


@pytest.mark.slow
def test_on_real_curves_it_saves_a_quarter_and_ends_few_winners():
    command = sys.executable, ROOT / "benchmarks/learning_curves.py", "--quick"
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"\| (\d+)% \| ([\d.]+)% of", table)
    assert len(rows) == 2, table
    assert all(int(saved) >= 25 and float(ended) <= 5 for saved, ended in rows), table
