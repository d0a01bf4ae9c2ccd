from itertools import chain, count, cycle
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import trialog
from keep_rule import against_greedy, totals
from simulation import Simulation
from trialog import events as ev
from trialog_builtin.evidence.repeats import quantile
from worlds import NOISES, World, effects


def exact(truth, run):
    return truth


def wobbly(size=0.1):
    """Noise with no luck in it."""
    noise = cycle((0.0, 1.0, -1.0, 0.5, -0.5, 0.8, -0.8))
    return lambda truth, run: truth + size * next(noise)


@pytest.fixture(params=["bold", "strict"])
def study(simulate, request):
    """The state after a study, with a proof at its end and without one."""
    finishers = ("confirm",) if request.param == "bold" else ()
    return lambda *arguments, **more: simulate(*arguments, finishers=finishers, **more).state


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


@pytest.mark.parametrize(("run_cost", "most"), [(0.1, 3), (1, 2), (30, 1.2)])
def test_an_exact_metric_costs_one_run_for_a_loser_and_few_for_a_keep(simulate, run_cost, most):
    state = simulate(exact, effects("fifth", 0, 400), run_cost=run_cost).state
    assert len(state.keeps) == 80 and not state.provisional
    assert {len(it.runs) for it in state.experiments.values() if it.status == "discard"} == {1}
    assert 80 <= sum(len(state.experiments[n].runs) for n in state.keeps) <= most * 80


def test_a_long_plateau_does_not_make_it_forget_that_the_metric_is_deterministic(study):
    state = study(exact, [-1] * 300 + [0.001])
    assert state.keeps == [301]
    assert len(state.measurements) < 1.06 * 301


def test_with_no_proof_to_follow_a_winner_must_also_win_on_fresh_runs(simulate):
    state = simulate(wobbly(), [-5, 5, 5], finishers=(), run_cost=1).state
    assert [subjects(state, n) for n in (1, 3)] == [[1, 1], [3, 2, 3]]  # 1 may have met a spike
    first, control, second = state.experiments[3].runs
    assert first.seed == control.seed != second.seed
    keep = state.experiments[3]
    low, high = keep.evidence["interval"]
    assert (keep.status, keep.evidence["runs"], keep.evidence["controls"]) == ("keep", 2, 1)
    assert 0 < low < 5 < high and "interval" not in keep.reason


@pytest.mark.parametrize("measured", [False, True])
def test_cheap_runs_are_repeated_and_dear_ones_hardly(simulate, measured):
    def repeats(run_cost):
        world, proposals = World("gauss", 1), effects("small", 1, 60)
        it = simulate(world, proposals, run_cost=run_cost, measured=measured)
        return len(it.state.measurements) / 60

    assert repeats(30) < 1.2 and repeats(0.01) > 4


def test_a_price_for_runs_makes_quick_ones_dear(simulate):
    class Paid(Simulation):
        def record(self, *events):
            paid = ev.Usage(cost_usd=0.1)
            is_end = lambda it: isinstance(it, ev.SessionFinished)  # noqa: E731
            super().record(*(replace(it, usage=paid) if is_end(it) else it for it in events))

    def study(**more):
        proposals = effects("small", 1, 40)
        return Paid(
            "race", World("gauss", 1), proposals, run_cost=0.01, measured=True, **more
        ).run()

    free, paid = study().state, study(prices=trialog.Prices(run_hour=3000)).state
    assert len(paid.measurements) < 1.5 * 40 < 3 * 40 < len(free.measurements)
    assert paid.cost == pytest.approx(4 + len(paid.runs) * 1.2 * 3000 / 3600)


def test_a_slot_that_is_idle_during_a_turn_gathers_evidence(simulate):
    it = simulate(World("gauss", 2), effects("small", 2, 40), run_cost=0.1, measured=True)
    turns = [(turn.started, turn.started + turn.seconds) for turn in it.state.sessions.values()]
    extra = [run for run in it.state.measurements if run.experiment is None]
    assert sum(any(a <= run.started < b for a, b in turns) for run in extra) > 20


def test_a_step_that_proves_bad_is_withdrawn_and_the_next_is_carried_over(simulate):
    noise = wobbly()

    def world(truth, run):
        return noise(truth, run) + 2 * (run.subject == run.experiment == 1)

    it = simulate(world, [-1, 3, -5], run_cost=0.1, measured=True)
    first, second = (it.state.experiments[n] for n in (1, 2))
    assert (first.status, second.kept, second.flags) == ("withdrawn", False, ("merged",))
    [carried] = it.state.lineage(it.state.best)[1:]
    assert (carried.origin.follows, carried.proof, it.truth(carried.number)) == (2, "alone", 3)


def test_near_misses_are_tried_together(simulate):
    it = simulate(exact, [0.4, -3, 0.4, 0.3], min_gain=1.0)
    assert it.state.experiments[it.state.best].parents == (0, 1, 3, 4)
    assert it.truth(it.state.best) == pytest.approx(1.1)


@pytest.mark.parametrize("run_cost", [0.03, 1, 30])
@pytest.mark.parametrize("size", [0, 0.1])
def test_a_cold_first_run_hides_no_gain(simulate, run_cost, size):
    noise, seen = wobbly(size), set()

    def world(truth, run):
        cold = run.commit not in seen
        seen.add(run.commit)
        return noise(truth, run) - 20 * cold

    it = simulate(world, [5, -5, 5, 5], run_cost=run_cost)
    assert it.truth(it.state.best) == 15
    assert it.state.experiments[0].value == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("run_cost", [0.03, 1, 5])
def test_a_load_spike_on_the_first_run_hides_no_speed_up(simulate, run_cost):
    noise, spike = wobbly(1), iter([80])

    def world(truth, run):
        return noise(100 - truth, run) + (next(spike, 0) if run.subject == 1 else 0)

    it = simulate(world, [30], run_cost=run_cost, direction="lower", details={"duration": True})
    assert it.truth(it.state.best) == 30


def test_a_small_speed_up_is_proved_although_load_spoils_one_timing_in_five(simulate):
    def landed(seed):
        random = Random(seed)

        def world(truth, run):
            load = random.uniform(1.2, 2) if random.random() < 0.2 else 1
            return (1 - truth) * random.gauss(100, 2) * load

        timed = {"direction": "lower", "details": {"duration": True}, "run_cost": 0.03}
        it = simulate(world, [0, 0, 0.05, 0, 0], **timed)
        return it.truth(it.state.best)

    assert [landed(seed) for seed in range(8)].count(0.05) >= 7


@pytest.mark.parametrize("shape", ["flaky-runs", "flaky-guard"])
def test_a_flake_in_ten_runs_loses_few_gains(simulate, shape):
    studies = [simulate(World(shape, seed), [10] * 10, run_cost=1) for seed in range(10)]
    assert sum(it.truth(it.state.best) for it in studies) >= 0.94 * 1000


def test_a_change_that_itself_fails_every_other_run_is_not_kept(simulate):
    works = cycle([False, True])
    it = simulate(lambda truth, run: truth if not truth or next(works) else None, [5])
    assert it.state.experiments[1].status == "crash"


def test_simplifications_share_one_allowance(simulate):
    for seed in range(12):
        it = simulate(World("gauss", seed), [-0.7] * 25, simpler=True, run_cost=0.03)
        assert it.truth(it.state.best) > -1.5
        it = simulate(World("gauss", seed), [-0.7] * 25, simpler=True, finishers=())
        assert it.truth(it.state.best) > -2.2


@pytest.mark.parametrize("change", [3, -3])
def test_an_exact_metric_that_moves_with_the_machine_credits_and_blocks_nothing(simulate, change):
    runs = count()
    it = simulate(lambda truth, run: truth + change * (next(runs) > 4), [0] * 40 + [0.01])
    assert [it.effect(n) for n in it.state.keeps] == [0.01]


@pytest.mark.parametrize("lucky", range(3))
def test_a_lucky_baseline_run_does_not_block_real_gains(study, lucky):
    noise, runs = wobbly(), count()
    state = study(lambda truth, run: noise(truth, run) + 2 * (next(runs) == lucky), [0.8] * 3)
    assert state.keeps == [1, 2, 3]


@pytest.mark.parametrize("step", [50, -50])
def test_a_change_in_the_machine_is_no_gain_and_blocks_none_for_long(study, step):
    noise, runs = Random(1), count()

    def world(truth, run):
        return truth + noise.gauss(0, 1) + step * (next(runs) >= 20)

    state = study(world, [-3] * 40 + [10])
    assert [state.experiments[n].evidence["gain"] > 7 for n in state.keeps] == [True]


def test_a_rounded_metric_that_looked_deterministic_is_found_out(study):
    values = chain([7, 7, 8, 7], cycle([7, 8, 7, 7, 6]))
    state = study(lambda truth, run: next(values), [0] * 30)
    assert not state.best
    assert any(it.evidence.get("noise") for it in state.experiments.values())


def test_an_erratic_change_is_not_kept_and_does_not_blunt_the_judge(study):
    luck = cycle([9, -11, 4, -6])
    state = study(lambda truth, run: next(luck) if truth == 1e-9 else truth, [1e-9, 0.01])
    assert state.keeps == [2]


def test_noise_from_the_seed_alone_keeps_no_idle_change(study):
    state = study(lambda truth, run: truth + Random(run.seed).gauss(0, 1), [0] * 200)
    assert not state.best
    assert any("on the same seed" in it.reason for it in state.experiments.values())


def test_durations_are_compared_as_ratios(study):
    noise = wobbly(0.02)

    def world(truth, run):
        return 1000 * 2**-truth * (1 + noise(0, run))

    state = study(world, [1] * 10 + [0.3], direction="lower", details={"duration": True})
    assert len(state.keeps) == 11
    assert state.experiments[11].evidence["gain"] == pytest.approx(0.183, rel=0.25)


@pytest.mark.parametrize("world", [lambda: exact, lambda: wobbly(0.01)])
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"min_gain": 1.0}, "minimum gain"),
        ({"settings": {"stderr": 1.0}}, "standard error"),
        ({"details": {"stderr": 1.0}}, "standard error"),
    ],
)
def test_a_gain_must_clear_the_bar(study, world, settings, words):
    state = study(world(), [0.5, 1.5], **settings)
    assert state.keeps == [2]
    assert words in state.experiments[1].reason


@pytest.mark.parametrize("world", [lambda: exact, lambda: World("gauss", 0)])
def test_less_code_is_kept_when_no_worse_and_is_not_called_a_gain(study, world):
    state = study(world(), [0, -10, 30], simpler=True)
    assert state.keeps == [1, 3]
    assert [state.experiments[n].flags for n in (1, 3)] == [("simplification",), ()]
    assert not study(world(), [0]).best


def test_a_jump_far_beyond_all_earlier_gains_is_flagged(study):
    state = study(exact, [1, 2, 1, 3, 100, 100])
    assert [n for n in state.keeps if "review" in state.experiments[n].flags] == [5]
    assert "33 times" in state.experiments[5].reason


@pytest.mark.parametrize("world", [lambda: exact, wobbly])
def test_runs_on_unlike_devices_are_not_compared(world):
    class TwoDevices(Simulation):
        def place(self, request):
            return f"device {request.slot}"

    def uneven(truth, run):
        return even(truth, run) + 50 * run.slot

    even = world()
    it = TwoDevices("race", uneven, [0, 0, 0, -1, 2, 0, 0, 0], workers=2, slots=2, finishers=())
    it.run()
    assert {run.slot for run in it.state.runs.values()} == {0, 1}
    assert [it.effect(n) for n in it.state.keeps] == [2]


def test_a_new_host_for_every_run_still_reaches_decisions():
    class Pods(Simulation):
        def place(self, request):
            return request.run

    for world in (exact, wobbly()):
        state = Pods("race", world, [-5, 5, -5]).run().state
        assert state.keeps == [2]
        assert set(subjects(state, 3)) == {3}


def test_a_verdict_stands_while_other_runs_go_by():
    it = Simulation("race", wobbly(), [-1, 2, 3], finishers=()).run()
    state, judge = it.state, it.rules.judge
    state.champion, candidate = 2, state.experiments[3]
    state.keeps.pop()
    verdict = judge.judge(state, candidate, state.experiments[2])
    assert verdict.keep
    it.record(ev.ProposalMade(experiment=4, commit="4", tree="4", description=""))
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


def test_a_failed_control_is_asked_for_again(simulate):
    noise, fails = wobbly(), iter([True])

    def world(truth, run):
        control = run.subject == 0 and run.experiment == 1
        return None if control and next(fails, False) else noise(truth, run)

    state = simulate(world, [5], finishers=()).state
    assert subjects(state, 1)[:4] == [1, 0, 0, 1]
    assert state.keeps == [1]


@settings(max_examples=60, phases=[Phase.generate])
@given(
    values=st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0]),
        min_size=1,
        max_size=20,
    ),
    timed=st.booleans(),
    simpler=st.booleans(),
)
def test_any_values_end_in_a_decision_within_the_limit(values, timed, simpler):
    stream = cycle(values)
    it = Simulation(
        "race", lambda *_: next(stream), [0] * 4, simpler=simpler, details={"duration": timed}
    )
    for experiment in it.run().state.experiments.values():
        assert experiment.status != "pending"
        assert len(experiment.runs) <= 201
        assert "nan" not in experiment.reason


def test_a_bad_setting_is_refused(study):
    with pytest.raises(trialog.UsageError, match="max_runs"):
        study(exact, [], settings={"max_runs": 1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stream", "run_cost", "least"), [("small", 1 / 30, 1.15), ("mixed", 1, 0.9), ("late", 5, 0.8)]
)
def test_its_gain_for_the_cost_is_near_or_above_a_greedy_loops(stream, run_cost, least):
    # Few seeds; the benchmark has the exact figures.
    assert against_greedy("gauss", stream, range(2000, 2020), run_cost=run_cost)[1] >= least


@pytest.mark.slow
@pytest.mark.parametrize("shape", NOISES)
def test_a_study_with_nothing_to_find_rarely_claims_and_its_interval_holds(shape):
    total = totals("race", shape, "null", range(2000, 2100), proposals=10, run_cost=2)
    assert total["claims"] <= 6
    assert total["held"] >= 0.9 * total["intervals"]
