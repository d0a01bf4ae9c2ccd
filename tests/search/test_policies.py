"""The policies as pure functions of a folded history."""

import runpy
from collections import Counter
from random import Random
from statistics import fmean

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trialog
from support import ROOT
from trialog import events as ev

PLUGINS = trialog.Plugins()
PARETO = {"pareto": {"objectives": [{"metric": "size", "direction": "lower"}]}}
POLICIES = "climb", "tree", "population", "pareto"


class History:
    """A study that exists only as events. Higher is better, and the baseline scores 0."""

    def __init__(self, policy, **changes):
        config = trialog.Config(direction="higher", policy=policy, **changes)
        self.search = PLUGINS.build("policy", policy, config)
        self.events = [
            ev.StudyStarted(config=msgspec.to_builtins(config), base="c"),
            ev.ProposalMade(
                experiment=0,
                commit="c",
                tree="t",
                description="baseline",
                origin=ev.Origin("baseline"),
            ),
            *self._measured(0, 0.0),
            ev.DecisionMade(experiment=0, status="baseline", reason="", value=0.0, promoted=True),
        ]

    @property
    def state(self):
        return trialog.fold(
            ev.Record("s", n, it.kind, 0, it, "") for n, it in enumerate(self.events)
        )

    def start(self):
        state = self.state
        n = state.next_number
        choice = self.search.choose(state, Random(n))
        parents, rest = (choice.parent,), (choice.merge, None, choice.direction, choice.tag)
        origin = ev.Origin("propose", parents, state.champion, *rest)
        self.events.append(
            ev.SessionStarted(
                session=f"s{n}", harness="agent", brief="", model="", experiment=n, origin=origin
            )
        )
        return n, choice

    def finish(self, n, value, status=None):
        state = self.state
        wins = status is None and value > state.experiments[state.champion].value
        self.events += [
            ev.SessionFinished(session=f"s{n}", outcome="ok"),
            ev.ProposalMade(
                experiment=n,
                commit="c",
                tree=f"t{n}",
                description="",
                origin=state.sessions[f"s{n}"].origin,
            ),
            *self._measured(n, value),
            ev.DecisionMade(
                experiment=n,
                status=status or ("keep" if wins else "discard"),
                reason="",
                value=value,
                promoted=wins,
            ),
        ]

    def play(self, *values):
        choices = []
        for value in values:
            n, choice = self.start()
            self.finish(n, value(choice) if callable(value) else value)
            choices.append(choice)
        return choices

    def _measured(self, n, value):
        return [
            ev.RunRequested(
                run=f"r{n}",
                purpose="verify",
                commit="c",
                command="",
                seed=0,
                experiment=n,
                subject=n,
            ),
            ev.RunFinished(run=f"r{n}", outcome="exited", exit_code=0),
            ev.VerificationRecorded(
                verifier="metric", experiment=n, run=f"r{n}", value=value, metrics={"size": n % 5}
            ),
        ]


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.integers(-9, 9), st.sampled_from([None, None, "rejected", "conflict"])),
        min_size=25,
        max_size=45,
    ),
    st.integers(1, 8),
)
def test_choices_are_pure_and_start_from_sound_parents(policy, outcomes, workers):
    history = History(policy, directions=("a", "b"), settings=PARETO)
    flying = []
    for value, status in outcomes:
        state = history.state
        fresh = PLUGINS.build("policy", policy, state.config)
        n, choice = history.start()
        assert fresh.choose(state, Random(n)) == choice
        for number in (choice.parent, *choice.ancestors):
            assert state.experiments[number].status in ("baseline", "keep", "discard")
        flying.append(n)
        if len(flying) == workers:
            history.finish(flying.pop(value % workers), float(value), status)


@pytest.mark.parametrize("policy", POLICIES)
def test_choosing_reads_no_more_of_a_long_study_than_of_a_short_one(policy):
    class Counted(dict):
        reads = 0

        def __getitem__(self, key):
            self.reads += 1
            return super().__getitem__(key)

        get = __getitem__
        __iter__ = values = items = None

    def reads(length):
        history = History(policy, settings=PARETO)
        for n in range(1, length):
            origin = ev.Origin(parents=(n - 1,), rival=n - 1, tag=f"island {n % 3 + 1}.1")
            history.events += [
                ev.ProposalMade(
                    experiment=n, commit="c", tree=f"t{n}", description="", origin=origin
                ),
                *history._measured(n, float(n)),
                ev.DecisionMade(
                    experiment=n, status="keep", reason="", value=float(n), promoted=True
                ),
            ]
        state = history.state
        state.experiments = Counted(state.experiments)
        history.search.choose(state, Random(0))
        return state.experiments.reads

    assert reads(6000) <= reads(600) <= (0 if policy == "climb" else 1000)


def test_climb_follows_the_champion_and_cycles_through_directions():
    choices = History("climb", directions=("a", "b", "c")).play(1, -1, 2, 0)
    assert [(it.parent, it.direction) for it in choices] == [(0, "a"), (1, "b"), (1, "c"), (3, "a")]


def test_tree_starts_each_round_from_the_winner_of_the_last():
    choices = History("tree", directions=("a", "b")).play(1, 3, 2, 0, 0, 0, 0)
    assert [it.parent for it in choices] == [0, 0, 0, 2, 2, 2, 2]
    assert [it.direction for it in choices[:6]] == ["a"] * 3 + ["b"] * 3
    assert "#1, #2" in choices[2].note and not any(it.merge for it in choices)


def test_tree_backtracks_to_a_loser_and_follows_its_line_to_a_new_champion():
    history = History("tree", settings={"tree": {"width": 2, "patience": 1, "explore": 1}})
    choices = history.play(10, 1, 2, 3, 4, 5, 7, 6, 11, 0, 0)
    assert [it.parent for it in choices[:4]] == [0, 0, 1, 1]
    assert choices[4].parent in (2, 3, 4) and "not the champion's" in choices[4].note
    assert [it.parent for it in choices[6:]] == [6, 6, 7, 7, 9]


def test_the_bandit_favours_the_direction_that_pays():
    history = History("tree", directions=("dud", "pays", "flop"))
    rising = iter(range(1, 100))
    choices = history.play(*[lambda it: next(rising) if it.direction == "pays" else -1] * 60)
    used = Counter(it.direction for it in choices)
    assert len(used) == 3 and used["pays"] >= 42


def test_islands_breed_apart_and_cross():
    history, random = History("population"), Random(1)
    choices = history.play(*[random.random() for _ in range(90)])
    tags = {n: it.tag for n, it in enumerate(choices, 1)}
    for n, it in enumerate(choices, 1):
        founds = it.tag.endswith(f".{n}")
        assert founds or it.parent == 0 or tags[it.parent] == it.tag
    crosses = [it for it in choices if it.ancestors]
    assert crosses and all(it.ancestors[0] == it.parent for it in crosses)
    assert all(tags[it.ancestors[1]] != it.tag for it in crosses)
    assert len(set(tags.values())) > 3  # stalled islands were founded anew


def test_population_keeps_building_on_a_baseline_that_nothing_beats():
    choices = History("population").play(*range(-1, -61, -1))
    assert sum(it.parent == 0 for it in choices[30:]) >= 3


def test_bad_settings_are_named():
    with pytest.raises(trialog.UsageError, match="width"):
        History("tree", settings={"tree": {"width": 0}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("landscape", "seeds", "runs", "climb_wins"),
    [("deceptive", 20, 200, False), ("smooth", 5, 60, True)],
)
def test_at_equal_runs(landscape, seeds, runs, climb_wins):
    benchmark = runpy.run_path(str(ROOT / "benchmarks/search_policies.py"))
    best = benchmark["best_values"](benchmark[landscape], range(seeds), runs)
    for policy in ("tree", "population"):
        assert (fmean(best["climb"]) > fmean(best[policy])) == climb_wins
