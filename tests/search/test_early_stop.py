from types import SimpleNamespace

import pytest

import trialog
from support import survivors
from trialog.events import Origin

PLUGINS = trialog.Plugins()
CURVE = {"pattern": r"step (?P<step>\d+) loss (?P<value>\S+)", "direction": "lower"}


def recorded(text, config=None, **fields):
    """The details that the verifier notes on a run with this output."""
    config = config or trialog.Config()
    run = trialog.Run(
        **{"key": "", "purpose": "verify", "commit": "", "command": "", "seed": 0} | fields
    )
    verifier = PLUGINS.build("verifier", "curve", config)
    found = verifier.read(trialog.State(config=config), run, SimpleNamespace(text=text))
    return found.details if found else {}


def ask(rule, durations=(2,), outputs=None, timed=True, parent=None, slot=0, **changes):
    """The rule, about a candidate whose forerunners each had one run. The last is the champion."""
    config = trialog.Config(**{"direction": "lower"} | changes)
    state, last = trialog.State(config=config), len(outputs or durations) - 1
    for n in range(last + 1):
        run = trialog.Run(f"r{n}", "verify", "", "", 0, n, n, details={"duration": timed})
        run.duration = None if outputs else durations[n]
        run.details |= recorded(outputs[n], config) if outputs else {}
        state.experiments[n] = trialog.Experiment(n, measurements=[run])
        state.measurements.append(run)
    state.champion, start = last, last if parent is None else parent
    state.experiments[9] = trialog.Experiment(9, origin=Origin(parents=(start,), rival=start))
    run = trialog.Run("r9", "verify", "", "", 0, 9, 9, slot)
    built = PLUGINS.build("early-stop", rule, config)
    return lambda elapsed=0, output="": built.hopeless(state, run, elapsed, output)


@pytest.mark.parametrize(
    ("case", "limit"),
    [
        ({}, 16),
        ({"durations": (0.001,)}, 10.003),  # jitter cannot reach the floor
        ({"durations": (50, 2)}, 16),
        ({"durations": (50, 2), "parent": 0}, 160),  # it may yet be a gain, and be merged
        ({"durations": (50, 2), "cache": ("build",)}, 160),  # it may be building from nothing
        ({"timed": False, "settings": {"slow": {"always": True}}}, 16),
        ({"timed": False}, None),
        ({"direction": "higher"}, None),
        ({"judge": "pareto"}, None),
        ({"devices": ("0", "1"), "slot": 1}, None),
    ],
)
def test_slow_acts_only_where_slowness_proves_a_loss(case, limit):
    hopeless = ask("slow", **case)
    assert hopeless((limit or 1e9) - 0.01) is None
    assert limit is None or "far beyond" in hopeless(limit + 0.01)


def lines(values, end="\n", first=1, stride=1):
    return "".join(f"step {first + i * stride} loss {it}{end}" for i, it in enumerate(values))


def test_curve_compares_the_same_step():
    champion = lines([8, 7, 6, 5, 4, 3, 2, 1])
    hopeless = ask("curve", outputs=[champion], settings={"curve": CURVE})
    for output in (
        "",
        lines([8, 7, 6, 5]),  # far from the champion's end, but level with its start
        lines([8, 7.5, 6.5, 5.4]),  # within the margin
        lines([99, 99, 99]),  # still warming up
        lines([8, 7, 99, 99, 4, 99, 99]),  # spikes
        lines([8, 99, 99]) + "step 4 loss 99",  # the line is not complete
        lines([8, "n/a", "n/a", "n/a"]),
    ):
        assert hopeless(output=output) is None, output
    assert hopeless(output=lines([8, 9, 9, 9])) == (
        "Ended at step 4 with 9, where the champion or its parent had 5."
    )
    assert hopeless(output=lines([8, "nan", "nan", "inf"]))
    assert hopeless(output="x" * 2**20 + "\n" + lines(["\x1b[31m9\x1b[0m"] * 5, "\r"))
    assert hopeless(output=lines([2, 2, 2], first=20))  # past the champion's last step


def test_curve_gives_the_benefit_of_the_doubt():
    settings = {"curve": CURVE}
    sparse = ask("curve", outputs=[lines([8, 4, 1, 1], stride=10)], settings=settings)
    assert sparse(output=lines([4, 4, 4], first=17)) is None
    assert sparse(output=lines([5, 5, 5], first=17))
    both = [lines([9] * 8), lines([1] * 8)]
    assert ask("curve", outputs=both, settings=settings)(output=lines([8] * 8))
    assert not ask("curve", outputs=both, parent=0, settings=settings)(0, lines([8] * 8))
    assert not ask("curve", outputs=["silence"], settings=settings)(0, lines([8] * 8))
    rising = {"curve": CURVE | {"direction": "higher"}}
    assert not ask("curve", outputs=both, settings=rising)(output=lines([8] * 8))
    assert ask("curve", outputs=both, settings=rising)(output=lines([0.5] * 8))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"pattern": "step"}, "groups named step and value"),
        ({"pattern": "("}, "no regular expression"),
        ({"audit": 2}, "audit"),
    ],
)
def test_curve_explains_its_settings(table, message):
    with pytest.raises(trialog.UsageError, match=message):
        ask("curve", settings={"curve": table})


def test_a_slow_run_is_ended_and_the_study_goes_on(lab, repo):
    verify = "grep -q 9 value.txt && sleep 280; cat value.txt"
    settings = {"slow": {"always": True, "grace": 0.2}}
    state = lab.run(repo, "echo 9 > value.txt", "true", verify=verify, settings=settings)
    assert lab.statuses() == ["pruned", "no-change"]
    assert "far beyond" in state.experiments[1].reason and "far beyond" in lab.brief(2)
    assert not survivors()


def test_a_diverging_run_is_ended_and_a_good_one_is_not(lab, repo):
    verify = """v=$(cat value.txt); for i in 1 2 3 4; do echo step $i loss $v; done
        [ $v = 50 ] && sleep 280; echo score: $v"""
    steps = "echo 50 > value.txt", "echo 9 > value.txt"
    study = {"metric": "score", "early_stop": ("curve",), "settings": {"curve": CURVE}}
    state = lab.run(repo, *steps, verify=verify, **study)
    assert lab.statuses() == ["pruned", "keep"]
    assert "step 4 with 50" in state.experiments[1].reason
    assert state.experiments[1].runs[0].details["curve"]["value"]["values"] == [50] * 4
