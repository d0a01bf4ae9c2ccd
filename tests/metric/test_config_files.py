import pytest

import trialog
from trialog.kit import read_config

BLOCK = """/autoresearch
Goal: Raise coverage
Scope: src/**/*.ts, test/*.ts
Metric: coverage % (higher is better)
Verify: npm test -- --coverage | grep "All files"
Iterations: unlimited
"""
TOML = """goal = "Raise coverage"
scope = ["src/**/*.ts", "test/*.ts"]
metric = "coverage %"
direction = "higher_is_better"
verify = 'npm test -- --coverage | grep "All files"'
iterations = "unlimited"
"""


def read(tmp_path, text, name="block.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return read_config(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("block.txt", BLOCK),
        ("block.txt", "\ufeff" + BLOCK.replace("\n", "\r\n")),
        ("block.md", f"```\n{BLOCK}```\n"),
        ("block.txt", "".join(f"    {line}\n" for line in BLOCK.splitlines())),
        ("block.txt", BLOCK.replace(" src/**/*.ts, ", "\n- src/**/*.ts\n- ")),
        ("block.txt", BLOCK.replace(" (higher is better)", "\nDirection: higher_is_better")),
        ("block.txt", BLOCK.replace('"All files"', "“All files”")),
        ("block.txt", BLOCK.replace("Verify:", "\x1b[32mVerify:\x1b[0m")),
        ("trialog.toml", TOML),
        ("trialog.toml", f"```toml\n{TOML}```\n".replace(" ", "\xa0")),
        ("trialog.toml", "\ufeff" + TOML.replace("\n", "\r\n")),
    ],
)
def test_as_people_save_it(tmp_path, name, text):
    assert read(tmp_path, text, name) == trialog.Config(
        goal="Raise coverage",
        scope=("src/**/*.ts", "test/*.ts"),
        metric="coverage %",
        direction="higher",
        verify='npm test -- --coverage | grep "All files"',
        iterations=None,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BLOCK.replace("Verify", "Verfy"), "verify"),
        (BLOCK + "Direction: lower_is_better\n", "disagree"),
        (BLOCK + "Verify: true\n", "twice"),
        (BLOCK + "Thanks a lot\n", "line 7"),
    ],
)
def test_mistakes_are_named(tmp_path, text, words):
    with pytest.raises(trialog.UsageError, match=words):
        read(tmp_path, text)


def test_a_number_of_iterations_with_a_separator(tmp_path):
    assert read(tmp_path, BLOCK.replace("unlimited", "1,000")).iterations == 1000
