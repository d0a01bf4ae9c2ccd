"""Each example, started by its README's own commands, with a scripted agent."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import trialog
from support import ROOT, missing, need, need_module
from trialog.testing import Repository, scripted_agent

EXAMPLES = ROOT / "examples"


def follow_readme(name, folder, *steps, flags="", **env):
    [commands] = re.findall(r"```sh\n(.*?)\n```", (EXAMPLES / name / "README.md").read_text(), re.S)
    assert commands.splitlines()[-1].startswith("trialog run")
    commands += f" --iterations {len(steps)} --workers 1 --set repairs=0 {flags}"
    commands += f" --agent-cmd {shlex.quote(scripted_agent(*steps))}"
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    state = trialog.Study(None, folder).state
    return state, [it.status for it in state.experiments.values()][1:]


def copy(name, tmp_path):
    return shutil.copytree(EXAMPLES / name, tmp_path / name)


def write(path, text):
    return f"printf %s {shlex.quote(text)} > {path}"


# A 5 by 5 grid of circles that touch exactly, which floats would get wrong. One more is to come.
GRID = "for i in range(25): print(f'0.{i // 5 * 2 + 1} 0.{i % 5 * 2 + 1} 0.1')\n"


@pytest.mark.slow
def test_circle_packing(tmp_path):
    steps = [write("pack.py", f"{GRID}print('0.2 0.2 {r}')") for r in ("0.0414", "0.0415")]
    state, statuses = follow_readme("circle-packing", copy("circle-packing", tmp_path), *steps)
    assert statuses == ["keep", "crash"]
    assert [round(state.experiments[n].value, 4) for n in (0, 1)] == [2.1623, 2.5414]


@pytest.mark.parametrize(
    ("last", "complaint"),
    [
        # Just over sqrt(0.02) - 0.1, by less than a float can tell.
        ("print('0.2 0.2 0.041421356237309504880168872421')", "overlap"),
        ("print('0.2 0.2 nan')", "not three decimal"),
        ("print('inf 0.2 0.01')", "not three decimal"),
        ("print('0.2 0.2 1e999999999')", "not three decimal"),
        ("print('0.2 0.2 -0.01')", "positive radius"),
        ("print('0.01 0.01 0.010000000000000000000000001')", "leaves the square"),
        ("", "must print 26"),
        ("print('0.2 0.2 0.01'); print('sum_radii: 9')", "must print 26"),
        ("print('0.2 0.2 0.01'); raise SystemExit(1)", "failed"),
    ],
)
def test_the_circle_checker_refuses(tmp_path, last, complaint):
    folder = copy("circle-packing", tmp_path)
    (folder / "pack.py").write_text(GRID + last)
    done = subprocess.run([sys.executable, "check.py"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr


@pytest.mark.slow
def test_faster_difflib(tmp_path):
    if not Path(sysconfig.get_path("stdlib"), "test/test_difflib.py").exists():
        missing("Python's own test suite")
    folder = copy("faster-difflib", tmp_path)
    wrong = "echo 'ndiff = lambda a, b: []' >> difflib.py"
    steps = wrong, "echo '# A comment.' >> difflib.py", "rm test_difflib.py"
    state, statuses = follow_readme("faster-difflib", folder, *steps, flags="--judge greedy")
    assert state.timed and statuses[::2] == ["crash", "rejected"]
    assert state.experiments[2].value > 0
    [guard] = state.experiments[0].results("guard")
    assert re.search(r"Ran \d\d+ tests", trialog.Project(folder).log.blobs.text(guard.output))

    # The guard tests this copy, and catches what the benchmark never calls.
    with (folder / "difflib.py").open("a") as file:
        file.write("context_diff = unified_diff\n")
    failed = subprocess.run(state.config.guard, shell=True, cwd=folder, capture_output=True)
    assert failed.returncode and b"FAILED" in failed.stderr


THOROUGH = """
import pytest
import ranges

def test_round_trip():
    assert ranges.describe(ranges.parse("-2,4,6-", 7)) == "1-2,4,6-7"

@pytest.mark.parametrize("text", ["3-1", "9"])
def test_refusals(text):
    with pytest.raises(ValueError):
        ranges.parse(text, 7)
"""


@pytest.mark.slow
def test_coverage(tmp_path):
    need_module("pytest_cov")
    empty = "import ranges\ndef test_it():\n    ranges.describe([1, 2])\n"
    failing = THOROUGH.replace("1-2,4", "wrong")
    steps = [write("tests/test_more.py", it) for it in (empty, failing, THOROUGH)]
    state, statuses = follow_readme("test-coverage", copy("test-coverage", tmp_path), *steps)
    assert statuses[::2] == ["rejected", "keep"] and statuses[1] in ("crash", "rejected")
    assert "guard" in state.experiments[1].reason
    assert (state.experiments[3].value, state.stopped.reason) == (100, "target")
    assert 30 < state.experiments[0].value < 60


PREPARE = """
from pathlib import Path

TIME_BUDGET = 300
DATA = Path.home() / ".cache/autoresearch/data"

def evaluate_bpb(weight):
    return 1 + (weight - float(DATA.read_text())) ** 2

if __name__ == "__main__":
    DATA.parent.mkdir(parents=True)
    DATA.write_text("0.5")
"""
TRAIN = r"""
import sys, time
from prepare import TIME_BUDGET, evaluate_bpb

assert sys.prefix.endswith(".venv")
WEIGHT = 0.3
loss = 3 * evaluate_bpb(WEIGHT)
print(f"Time budget: {TIME_BUDGET}s")
for step in range(20):
    print(
        f"\rstep {step:05d} ({5 * step:.1f}%) | loss: {loss + 1 / (1 + step):.6f} | lrm: 1.00 | "
        f"dt: 310ms | tok/sec: 1,691,251 | mfu: 39.8% | epoch: 1 | remaining: {300 - 15 * step}s  ",
        end="", flush=True,
    )
    if loss > 100:
        print("FAIL")
        exit(1)
if loss > 10:
    time.sleep(500)
print("\n---")
print(f"val_bpb:          {evaluate_bpb(WEIGHT):.6f}")
print(f"training_seconds: {TIME_BUDGET + 0.1:.1f}")
print("total_seconds:    325.9\npeak_vram_mb:     45060.2\nmfu_percent:      39.80")
print("total_tokens_M:   499.6\nnum_steps:        20\nnum_params_M:     50.3\ndepth:            8")
"""


@pytest.mark.slow
def test_autoresearch(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{Path(need('uv')).parent}")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    project = '[project]\nname = "autoresearch"\nversion = "0.1.0"\nrequires-python = ">=3.10"\n'
    files = {"prepare.py": PREPARE, "train.py": TRAIN, "program.md": "", "pyproject.toml": project}
    repo = Repository(tmp_path / "checkout", files | {".gitignore": "__pycache__/\n.venv\n"})
    subprocess.run(["uv", "lock", "--quiet"], cwd=repo.path, check=True)
    repo.commit({})

    def weight(value):
        return f"perl -pi -e 's/^WEIGHT = .*/WEIGHT = {value}/' train.py"

    longer = f"{weight(0.5)}; perl -pi -e 's/TIME_BUDGET \\+/2 * TIME_BUDGET +/' train.py"
    state, statuses = follow_readme(
        *("autoresearch", repo.path, weight(0.4), weight(99), weight(3), longer),
        "echo >> prepare.py",
        flags="--set curve.direction=lower",
        EXAMPLE=str(EXAMPLES / "autoresearch"),
    )
    assert statuses == ["keep", "crash", "pruned", "rejected", "rejected"]
    kept = state.experiments[1]
    assert (kept.value, kept.metrics["peak_vram_mb"]) == (1.01, 45060.2)
    assert "self-reported" in kept.flags and not state.timed
    assert "training_seconds" in state.experiments[4].reason
    assert repo.git("status", "--porcelain") == ""
