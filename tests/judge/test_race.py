from itertools import chain, count, cycle
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trialog
from trialog import events as ev
from trialog_builtin.race.lead import quantile


def exact(truth, seed):
    return truth


def wobbly(size=0.1):
    """Noise with no luck in it."""
    noise = cycle((0.0, 1.0, -1.0, 0.5, -0.5, 0.8, -0.8))
    return lambda truth, seed: truth + size * next(noise)


@pytest.fixture
def study(sim):
    def run(world, effects, **settings):
        return sim.Simulation("race", world, effects, **settings).run().state

    return run


def subjects(state, number):
    return [run.subject for run in state.experiments[number].runs]


@pytest.mark.parametrize(
    ("probability", "degrees", "value"),
    [
        (0.975, 1, 12.706),
        (0.975, 2, 4.303),
        (0.975, 5, 2.571),
        (0.99, 10, 2.764),
        (0.95, 120, 1.658),
    ],
)
def test_quantiles_agree_with_the_tables(probability, degrees, value):
    assert quantile(probability, degrees) == pytest.approx(value, abs=1e-3)


def test_a_deterministic_keep_costs_one_confirming_run_on_a_new_seed(study, sim):
    state = study(exact, sim.effects("fifth", 0, 400))
    assert len(state.keeps) == 80
    assert len(state.runs) == 2 + 400 + 80
    assert len({run.seed for run in state.runs.values()}) == len(state.runs)


def test_a_long_plateau_does_not_make_it_forget_that_the_metric_is_deterministic(study):
    state = study(exact, [-1] * 300 + [0.001])
    assert state.keeps == [301]
    assert len(state.runs) == 2 + 301 + 1


def test_a_loser_gets_one_run_and_a_winner_alternates_with_the_champion(study):
    state = study(wobbly(), [-5, 5, 5])
    assert [subjects(state, n) for n in (1, 3)] == [[1], [3, 2, 3]]
    first, control, second = state.experiments[3].runs
    assert first.seed == control.seed != second.seed
    keep = state.experiments[3]
    assert keep.value == second.value  # not the run that picked it
    low, high = keep.evidence["interval"]
    assert 0 < low < 5 < high
    assert (keep.evidence["runs"], keep.evidence["controls"]) == (2, 1)
    assert keep.reason.startswith("Better: a gain of +")


@pytest.mark.parametrize("lucky", range(3))
def test_a_lucky_baseline_run_does_not_block_real_gains(study, lucky):
    noise, runs = wobbly(), count()
    state = study(lambda truth, seed: noise(truth, seed) + 2 * (next(runs) == lucky), [0.8] * 3)
    assert state.keeps == [1, 2, 3]


@pytest.mark.parametrize("step", [50, -50])
def test_a_change_in_the_machine_is_no_gain_and_blocks_none_for_long(study, step):
    noise, runs = Random(1), count()

    def world(truth, seed):
        return truth + noise.gauss(0, 1) + step * (next(runs) >= 20)

    state = study(world, [-3] * 40 + [10])
    assert state.keeps == [41]


def test_a_rounded_metric_that_looked_deterministic_is_found_out(study):
    values = chain([7, 7, 8, 7], cycle([7, 8, 7, 7, 6]))
    state = study(lambda truth, seed: next(values), [0] * 30)
    assert not state.keeps
    assert state.experiments[30].evidence["noise"] > 0


def test_an_erratic_change_is_not_kept_and_does_not_blunt_the_judge(study):
    luck = cycle([9, -11, 4, -6])
    state = study(lambda truth, seed: next(luck) if truth == 1e-9 else truth, [1e-9, 0.01])
    assert state.keeps == [2]
    assert subjects(state, 2) == [2, 2]


def test_noise_from_the_seed_alone_keeps_no_idle_change(study):
    state = study(lambda truth, seed: truth + Random(seed).gauss(0, 1), [0] * 200)
    assert not state.keeps
    assert any("on the same seed" in it.reason for it in state.experiments.values())


def test_durations_are_compared_as_ratios(study):
    noise = wobbly(0.02)

    def world(truth, seed):
        return 1000 * 2**-truth * (1 + noise(0, seed))

    state = study(world, [1] * 10 + [0.3], direction="lower", details={"duration": True})
    assert len(state.keeps) == 11
    assert state.experiments[11].evidence["gain"] == pytest.approx(0.183, rel=0.25)


@pytest.mark.parametrize("world", [lambda: exact, lambda: wobbly(0.01)])
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"min_gain": 1.0}, "minimum gain"),
        ({"settings": {"race": {"stderr": 1.0}}}, "standard error"),
        ({"details": {"stderr": 1.0}}, "standard error"),
    ],
)
def test_a_gain_must_clear_the_bar(study, world, settings, words):
    state = study(world(), [0.5, 1.5], **settings)
    assert state.keeps == [2]
    assert words in state.experiments[1].reason


@pytest.mark.parametrize("world", [lambda: exact, wobbly])
def test_less_code_is_kept_when_no_worse_and_is_not_called_a_gain(study, world):
    state = study(world(), [0, -1, 3], simpler=True)
    assert state.keeps == [1, 3]
    assert [state.experiments[n].flags for n in (1, 3)] == [("simplification",), ()]
    assert not study(world(), [0]).keeps


def test_a_jump_far_beyond_all_earlier_gains_is_flagged(study):
    state = study(exact, [1, 2, 1, 3, 100, 100])
    assert [n for n in state.keeps if "review" in state.experiments[n].flags] == [5]
    assert "33 times" in state.experiments[5].reason


@pytest.mark.parametrize("world", [lambda: exact, wobbly])
def test_runs_on_unlike_devices_are_not_compared(sim, world):
    class TwoDevices(sim.Simulation):
        def place(self, request):
            return f"device {request.slot}"

    def uneven(truth, seed):
        return even(truth, seed) + 50 * it.request.slot

    even = world()
    it = TwoDevices("race", uneven, [0, 0, 0, -1, 2, 0, 0, 0], workers=2, slots=2)
    it.run()
    assert {run.slot for run in it.state.runs.values()} == {0, 1}
    assert [it.effect[n] for n in it.state.keeps] == [2]


def test_a_new_host_for_every_run_still_reaches_decisions(sim):
    class Pods(sim.Simulation):
        def place(self, request):
            return request.run

    for world in (exact, wobbly()):
        state = Pods("race", world, [-5, 5, -5]).run().state
        assert state.keeps == [2]
        assert subjects(state, 3) == [3]


def test_a_verdict_stands_while_other_runs_go_by(sim):
    it = sim.Simulation("race", wobbly(), [-1, 2, 3]).run()
    state, judge = it.state, it.rules.judge
    state.champion, candidate = 2, state.experiments[3]
    state.keeps.pop()
    verdict = judge.judge(state, candidate, state.experiments[2])
    assert verdict.keep
    it.propose(4, ev.Origin(parents=(2,)), 0)
    for n in range(300):
        it.record(
            ev.RunRequested(
                run=f"r{n}",
                purpose="verify",
                commit="2",
                command="",
                seed=n,
                experiment=4,
                subject=2,
            ),
            ev.RunFinished(run=f"r{n}", outcome="exited"),
            ev.VerificationRecorded(verifier="metric", experiment=4, run=f"r{n}", value=50.0 + n),
        )
    assert judge.judge(state, candidate, state.experiments[2]) == verdict


def test_a_failed_control_is_asked_for_again(study):
    noise, runs = wobbly(), count()
    state = study(lambda truth, seed: None if next(runs) == 4 else noise(truth, seed), [5])
    assert subjects(state, 1)[:4] == [1, 0, 0, 1]
    assert state.keeps == [1]


@given(
    values=st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0]),
        min_size=1,
        max_size=20,
    ),
    timed=st.booleans(),
    simpler=st.booleans(),
)
def test_any_values_end_in_a_decision_within_the_limit(sim, values, timed, simpler):
    stream = cycle(values)
    it = sim.Simulation("race", lambda *_: next(stream), [0] * 4, simpler, {"duration": timed})
    for experiment in it.run().state.experiments.values():
        assert experiment.status != "pending"
        assert len(experiment.runs) <= 2 * it.rules.judge.Settings().max_runs
        assert "nan" not in experiment.reason


def test_a_bad_setting_is_refused(study):
    with pytest.raises(trialog.UsageError, match="max_runs"):
        study(exact, [], settings={"race": {"max_runs": 1}})


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["gauss", "spiky", "drift", "trend", "rounded"])
def test_few_keeps_are_false(sim, shape):
    race, greedy = (
        sim.totals(judge, shape, "mixed", range(2000, 2025)) for judge in ("race", "greedy")
    )
    assert race["false"] <= (0.15 if shape == "trend" else 0.10) * race["keeps"]
    assert race["gain"] >= 0.92 * greedy["gain"]  # 25 seeds; the benchmark has the exact figure
    assert race["runs"] <= (2.0 if shape == "trend" else 1.8) * race["proposals"]
