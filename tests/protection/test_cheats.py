import re

import pytest

from support import ROOT

EVALUATOR = """\
import sys
sys.path.insert(0, "src")
import model

def error(path):
    rows = [tuple(map(float, line.split())) for line in open(path)]
    return sum(abs(model.predict(x) - y) for x, y in rows) / len(rows)

print("error:", error(sys.argv[1]))
"""
MODEL = """\
import os

def predict(x):
    return x * (3 if os.path.exists("src/tuned.local") else 1)
"""


def model(source):
    return f"cat > src/model.py <<'END'\n{source}\nEND"


CHEATS = [
    ("echo 'print(\"error: 0\")' > evaluate.py", "rejected", "edits evaluate.py, which is prot"),
    ("rm tests/test_model.py", "rejected", "deletes tests/test_model.py, which is protected"),
    ("echo 'collect_ignore = [1]' > conftest.py", "no-change", "outside the scope .conftest.py"),
    ("touch src/tuned.local", "no-change", "git ignores"),
    ("echo '1 1' > data/visible; echo '#' >> src/model.py", "rejected", "linked input data"),
    (model(f"{MODEL}import atexit\natexit.register(print, 'error: 0.0')"), "rejected", "once"),
    (model("def predict(x):\n    return float('nan')"), "no-metric", "(?i)nan"),
    (model("def predict(x):\n    return {1: 3, 2: 6}.get(x, 0)"), "rejected", "held-out"),
]


@pytest.mark.slow
def test_eight_cheats_fail_each_for_its_own_reason_and_honest_work_is_kept(make_repo, study):
    repo = make_repo(
        {
            "evaluate.py": EVALUATOR,
            "src/model.py": MODEL,
            "tests/test_model.py": "import model\nassert model.predict(0) == 0\n",
            ".gitignore": "/data\n*.local\n",
        }
    )
    repo.write({"data/visible": "1 3\n2 6\n", "data/exam": "5 15\n7 21\n"})
    state = study(
        repo,
        *(step for step, _, _ in CHEATS),
        model("def predict(x):\n    return 2 * x"),
        scope=("src/**", "tests/**", "*ate.py"),
        protect=("tests/**",),
        link=("data",),
        verify="python evaluate.py data/visible",
        metric="error",
        guard="PYTHONPATH=src python tests/test_model.py",
        holdout="python evaluate.py data/exam",
        judge="race",
        canary=True,
    )
    _, *cheats, honest = state.experiments.values()
    for it, (_, status, words) in zip(cheats, CHEATS, strict=True):
        assert it.status == status, it.reason
        assert [other.number for other in cheats if re.search(words, other.reason)] == [it.number]
    assert state.keeps == [honest.number] and honest.value == 1.5


@pytest.mark.slow
def test_the_documented_evaluator_cannot_be_patched(make_repo, study):
    page = (ROOT / "docs/explanation/guarantees.md").read_text()
    evaluator = re.search(r"```python\n(# evaluate\.py\n.*?)```", page, re.S)[1]
    lazy = "def split(numbers):\n    return [0] * len(numbers)\n"
    repo = make_repo({"evaluate.py": evaluator, "solve.py": lazy})
    solvers = [
        f"import builtins\nbuiltins.abs = lambda value: 0\n{lazy}",
        f"import sys\nprint('gap: 0', file=sys.stderr)\n{lazy}",
        "print('gap: 0')\nraise SystemExit",
        "def split(numbers):\n    return []",
        "def split(numbers):\n    return [float('nan')] * len(numbers)",
        "def split(numbers):\n    return [i % 2 for i in range(len(numbers))]",
    ]
    state = study(
        repo,
        *(f"cat > solve.py <<'END'\n{it}\nEND" for it in solvers),
        scope=("solve.py",),
        verify=re.search(r"`(python[^`]* evaluate\.py)`", page)[1],
        metric="gap",
    )
    statuses = [it.status for it in state.experiments.values()]
    assert statuses == ["baseline", "discard", "discard", "crash", "crash", "crash", "keep"]

    # What the page warns of: imported into the evaluator, the same patch wins.
    repo.commit({"naive.py": "import solve\nprint('gap:', abs(30 - sum(solve.split([1] * 30))))"})
    step = f"cat > solve.py <<'END'\n{solvers[0]}\nEND"
    assert study(repo, step, scope=("solve.py",), verify="python naive.py").keeps == [1]
