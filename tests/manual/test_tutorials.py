"""The README, the tutorials and the manual's samples do what their pages say."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import trialog
from support import ROOT, STUDY, need, servers
from support.manual import bash, read, samples, script
from trialog.testing import ScriptedModel

pytestmark = pytest.mark.slow


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A git identity, and a `pip install` that goes offline into a folder of this test's own."""
    Path.home().joinpath(".gitconfig").write_text("[user]\nname = A\nemail = a@example.invalid\n")
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    offline = "--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", str(site)
    program(tmp_path, "pip", [sys.executable, "-m", "pip", "install", *offline], '"${@: -1}"')


def program(tmp_path, name, command, arguments='"$@"'):
    path = tmp_path / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/usr/bin/env bash\nexec {shlex.join(command)} {arguments}\n")
    path.chmod(0o755)


def experiments(folder):
    return list(trialog.Project(folder).log.replay().experiments.values())


def test_the_readme(make_repo, user):
    install, use = samples(read("README.md"), "sh")
    targets = [line.split()[1] for line in install.splitlines() if line.startswith("make ")]
    assert targets == ["demo", "test"]
    bash(f"make --dry-run {' '.join(targets)}", ROOT)
    repo = make_repo(
        {
            "src/steps.py": "STEPS = 10\n",
            "bench.py": "from src.steps import STEPS\nprint(STEPS)\n",
            "test_steps.py": "from src.steps import STEPS\ndef test_it():\n    assert STEPS\n",
            "trialog.toml": "agent_cmd = 'echo STEPS = 5 > src/steps.py'\ntarget = 5\n",
        }
    )
    bash(use, repo.path)
    assert repo.git("show", "HEAD:src/steps.py") == "STEPS = 5"


def test_the_first_study(tmp_path, user):
    output = bash(script(read("docs/tutorials/first-study.md")), tmp_path)
    folder = tmp_path / "smoother"
    assert len(experiments(folder)) == 6
    assert "NEIGHBOURS = 60 " not in (folder / "model.py").read_text()
    assert "confirmed" in output.lower() and (folder / "report.html").exists()


def test_the_judge_tutorial(tmp_path, user):
    output = bash(script(read("docs/tutorials/judge.md")), tmp_path)
    assert " passed" in output and "How many it must win" in output
    assert [(it.status, it.reason) for it in experiments(tmp_path / "trial")[1:]] == [
        ("keep", "Better on all 2 seeds."),
        ("discard", "No better on seed 1 of 2."),
    ]


def test_the_backend_tutorial(tmp_path, user, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-n 2")  # its jobs mostly sleep
    with servers.sshd() as server:
        program(tmp_path, "ssh", server.client)
        output = bash(script(read("docs/tutorials/backend.md")), tmp_path)
        assert list((server.home / "trialog-box").iterdir()) == []
    assert " passed" in output and " skipped" not in output
    kept = experiments(tmp_path / "trial")[1]
    assert kept.status == "keep" and {run.host for run in kept.runs} == {"localhost"}


def test_the_record_from_python_sql_and_datasette(repo):
    page = read("docs/reference/record.md")
    output = bash(shlex.join([sys.executable, "-c", samples(page, "python")[0]]), repo.path)
    assert output == "0 baseline 10.0\n1 keep 5.0\n"
    with closing(sqlite3.connect(repo.path / ".git/trialog/log.db")) as db:
        assert db.execute(samples(page, "sql")[0]).fetchall() == [(1, 5.0, "Try five")]
    [[_, file]] = [it.split() for it in samples(page, "sh") if "datasette" in it]
    command = [need("datasette"), file, "--get", "/log/experiments.json?_shape=array"]
    rows = json.loads(subprocess.check_output(command, cwd=repo.path))
    assert [it["status"] for it in rows] == ["baseline", "keep"]


def plugin_sample(name):
    sources = samples(read("docs/how-to/plugins.md"), "python")
    return {name: next(it for it in sources if it.startswith(f"# {name}\n"))}


def test_the_verifier_sample(repo):
    settings = samples(read("docs/how-to/plugins.md"), "toml")[0]
    repo.commit(plugin_sample("few.py") | {"trialog.toml": settings})
    repo.trialog("trust")
    agent = "echo 5 | tee value.txt other.txt"
    repo.trialog("run", *STUDY, "--scope", "other.txt", "--agent-cmd", agent, "--iterations", "1")
    assert repo.json("log")[1]["reason"] == "It changes 2 files."


def test_the_brief_section_sample(repo, tmp_path):
    settings = "plugins = ['failures.py']\nbrief_sections = ['failures']\nbackoff = 0\n"
    repo.commit(plugin_sample("failures.py") | {"trialog.toml": settings})
    agent = f"mkdir {tmp_path / 'once'} && exit 1; echo 5 > value.txt"
    repo.trialog("run", *STUDY, "--agent-cmd", agent, "--iterations", "1", "--trust")
    assert "## Failed turns\n1 so far." in repo.trialog("show", "1", "--brief").stdout


def test_the_workflow_sample(repo, tmp_path):
    repo.commit(plugin_sample("pick.py"))
    model = ScriptedModel(tmp_path / "model", {"pick": [{"path": "no.txt"}, {"path": "value.txt"}]})
    config = trialog.Config(plugins=("pick.py",), agent_cmd=model.command)
    state = trialog.Study.start(config, repo.path, workflow="pick").drive()
    assert state.stopped.result == {"size": 3} and len(model.calls()) == 2
