import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files

import pytest

import trialog
from trialog_builtin.demo import demo

PROJECT = files("trialog_builtin.demo") / "project"
UNIFORM = """
class Model:
    def __init__(self, text): {start}
    def predict(self): return {odds}
    def observe(self, byte): pass
"""


def evaluate(folder, start="pass", odds="[1 / 256] * 256"):
    (folder / "evaluate.py").write_bytes((PROJECT / "evaluate.py").read_bytes())
    (folder / "model.py").write_text(UNIFORM.format(start=start, odds=odds))
    command = [sys.executable, "-I", "evaluate.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_the_demo_improves_its_model_with_no_identity_and_a_useless_python_on_path(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("python", "python3"):
        (tmp_path / "bin" / name).symlink_to(shutil.which("false"))
    env = {**os.environ, "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    here = tmp_path / "é a"
    (here / "trialog-demo").mkdir(parents=True)

    def cli(folder, *arguments):
        command = [sys.executable, "-m", "trialog", *arguments]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    folder = here / "trialog-demo-2"
    said = cli(here, "demo")
    assert f"cd '{folder}'" in said and "trialog run --harness claude" in said
    status = json.loads(cli(folder, "status", "--json"))
    assert status["state"] == "finished" and status["cost_usd"] == 0
    assert 1 < status["best"] < status["baseline"] < 4
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=folder)
    cli(folder, "audit")


def test_an_occupied_folder_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for folder, message in ((tmp_path, "not empty"), (tmp_path / "mine.txt", "Cannot make")):
        with pytest.raises(trialog.UsageError, match=message):
            demo(folder)
    assert [it.read_text() for it in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "start",
    ["pass", "print('val_bpb: 0.1')", "import math, json; math.log2 = lambda it: 0.0"],
)
def test_a_model_that_knows_nothing_scores_eight_bits(tmp_path, start):
    done = evaluate(tmp_path, start)
    assert (done.stdout, done.stderr) == ("val_bpb: 8.000000\n", "")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"odds": "[1.0] * 256"}, "add up to 1"),
        ({"odds": "[float('nan')] * 256"}, "add up to 1"),
        ({"odds": "[-254.0] + [1.0] * 255"}, "add up to 1"),
        ({"odds": "[1.0] + [0.0] * 255"}, "no chance"),
        ({"odds": "[1.0]"}, "256 items"),
        ({"start": "import pydoc_data.topics"}, "may not open files"),
        ({"start": "import os; os.system('true')"}, "may not use os.system"),
    ],
)
def test_a_model_that_breaks_a_rule_gets_no_score(tmp_path, model, message):
    done = evaluate(tmp_path, **model)
    assert done.returncode == 1 and not done.stdout and message in done.stderr
