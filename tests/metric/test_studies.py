import shlex
from pathlib import Path

import pytest

import trialog
from support import need
from trialog.testing import scripted_agent
from trialog_builtin.metric.bounds import parse_bounds


def study(make_repo, verify, baseline, *candidates, **settings):
    """Each candidate is a new text for job.sh. Returns the experiments, the baseline first."""
    repo = make_repo({"job.sh": baseline + "\n"})
    steps = [f"echo {shlex.quote(text)} > job.sh" for text in candidates]
    config = trialog.Config(
        scope=("job.sh",),
        verify=verify,
        direction="lower",
        harness="command",
        agent_cmd=scripted_agent(*steps),
        iterations=len(steps),
        judge="greedy",
        canary=False,
        repairs=0,
        finishers=(),
        early_stop=(),
        **settings,
    )
    return list(trialog.run(config, repo.path).experiments.values())


def statuses(experiments):
    return [it.status for it in experiments[1:]]


def test_redirected_log_with_bounds(make_repo):
    found = study(
        make_repo,
        "sh job.sh > run.log 2>&1",
        "echo loss: 9; echo mem: 900 MB",
        "echo loss: 9; echo loss: 1; echo mem: 900 MB",
        "echo loss: nan",
        "echo METRIC loss=1",
        "echo out of memory; exit 3",
        "echo loss: 2; echo mem: 1.2 GB",
        "echo loss: 3",
        "echo loss: 4; echo mem: 0.5 GB",
        metric="loss",
        bounds=("mem<=1,000",),
    )
    assert statuses(found) == [
        *("rejected", "no-metric", "no-metric", "crash", "rejected", "rejected", "keep")
    ]
    assert "twice" in found[1].reason
    assert "out of memory" in found[4].reason
    assert "1200 MB" in found[5].reason
    assert found[7].metrics == {"loss": 4, "mem": 500}


@pytest.mark.parametrize(
    "verify",
    [
        "sh job.sh | grep -c BAD",
        "sh job.sh > out.log; grep -c BAD out.log",
        'n=$(sh job.sh | grep -c BAD); echo "bad: $n"',
        "set -u; (cd . && sh job.sh | grep BAD | wc -l)",
    ],
)
def test_a_count_may_fall_to_zero_but_not_by_crashing(make_repo, verify):
    found = study(
        make_repo,
        verify,
        "echo BAD; echo BAD; exit 1",
        "exit 1",
        "echo BAD; exit 2",
        "echo fine",
    )
    assert statuses(found) == ["rejected", "rejected", "keep"]
    assert found[3].value == 0


@pytest.mark.parametrize("verify", ["grep -c BAD job.sh", "n=$(grep -c BAD job.sh); echo $n"])
def test_a_lone_grep_may_count_zero(make_repo, verify):
    assert statuses(study(make_repo, verify, "BAD", "fine")) == ["keep"]


def test_a_traceback_may_go_but_not_come(make_repo):
    crash = "echo 'Traceback (most recent call last):'; "
    steps = crash + "echo n: 3; exit 1", "echo n: 2; exit 1", crash + "echo n: 1; exit 1"
    found = study(make_repo, "sh job.sh | cat", *steps)
    assert statuses(found) == ["keep", "rejected"]
    assert "traceback" in found[2].reason


def test_head_may_cut_a_log_short_but_hides_no_failure(make_repo):
    found = study(
        make_repo,
        "sh job.sh | head -2",
        "echo loss=9; echo loss=8",
        "echo loss=1; exit 1",
        "yes loss=7",
        "echo loss=6",
    )
    assert statuses(found) == ["rejected", "keep", "keep"]


def test_metrics_file_and_a_holdout_with_another_name(make_repo):
    found = study(
        make_repo,
        """echo '{"val": {"loss": '$(sh job.sh)', "loss_se": 0.5}}' > m.json""",
        "echo 9",
        "echo 5",
        metric="file:m.json:loss",
        holdout="echo other=$(sh job.sh)",
    )
    assert statuses(found) == ["keep"]
    assert found[1].measurements[0].details["stderr"] == 0.5
    held = found[1].results("holdout")[0]
    assert (held.value, held.metrics, held.details.get("line")) == (5, {}, None)


@pytest.mark.slow
def test_failing_tests_are_counted_down_to_zero_from_real_pytest(make_repo):
    test = "def test_a(): assert {}\ndef test_b(): assert {}".format
    verify = "cp job.sh t.py; PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -Bm pytest -q t.py | tail -3"
    found = study(make_repo, verify, test(0, 0), "def (", test(1, 1), metric="failed")
    assert [(it.status, it.value) for it in found] == [
        ("baseline", 2),
        ("crash", None),
        ("keep", 0),
    ]


def test_a_linter_that_exits_with_1_is_told_what_to_write(make_repo):
    (baseline,) = study(make_repo, "sh job.sh", "echo Found 3 errors.; exit 1", "true")
    assert "|| true" in baseline.reason


@pytest.mark.parametrize(("verify", "marked"), [("sh job.sh", True), ("time sh job.sh", False)])
def test_a_report_that_an_editable_script_prints_is_self_reported(make_repo, verify, marked):
    (baseline,) = study(make_repo, verify, "echo real 1.00" if marked else "true")
    assert ("self-reported" in baseline.flags) == marked


def test_wall_time(make_repo):
    run = study(make_repo, "sh job.sh", "echo 9", metric="wall-time")[0].measurements[0]
    assert run.value == run.duration
    assert run.details["duration"] and run.details["external"]


@pytest.mark.parametrize("text", ["acc", "acc<", "1<2", "a<b", "0<acc>1", "acc<<1", "a<=nan"])
def test_bad_bound(text):
    with pytest.raises(trialog.UsageError, match="unclear"):
        parse_bounds([text])


def test_two_sided_bound():
    found = [(it.name, it.test, it.limit.value) for it in parse_bounds(["0 < acc <= 1"])]
    assert found == [("acc", ">", 0), ("acc", "<=", 1)]


@pytest.mark.slow
def test_pasted_block_with_real_jest(make_repo):
    need("npm")
    modules = next(it for it in Path(need("jest")).resolve().parents if it.name == "node_modules")
    repo = make_repo(
        {
            "package.json": '{"scripts": {"test": "jest"}}',
            ".gitignore": "node_modules\ncoverage\n",
            "m.js": "exports.a = () => 1;\nexports.b = () => 2;\n",
            "m.test.js": 'const m = require("./m");\ntest("a", () => expect(m.a()).toBe(1));\n',
            "block.txt": "/autoresearch\nGoal: More coverage\nScope: *.test.js\n"
            "Metric: coverage % (higher is better)\n"
            'Verify: npm test -- --coverage | grep "All files"\nIterations: 2\n',
        }
    )
    (repo.path / "node_modules").symlink_to(modules)
    add = """echo 'test("b", () => expect(m.b()).toBe({}));' >> m.test.js""".format
    agent = scripted_agent(add(3), add(2))
    options = "--link", "node_modules", "--judge", "greedy", "--no-canary", "--agent-cmd", agent
    options += "--set", "repairs=0"
    repo.trialog("run", "block.txt", *options)
    found = [(it["status"], it["value"]) for it in repo.json("log")]
    assert found == [("baseline", 75), ("rejected", None), ("keep", 100)]
