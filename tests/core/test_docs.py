"""The manual's samples run, and its links and tables match the code."""

import re
import subprocess
import sys

import pytest

import trialog
from support import ROOT, STUDY
from trialog import events

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def sample(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.S)[1]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text())
    assert [link for link in links if not (path.parent / link).exists()] == []


def test_every_key_and_event_kind_is_documented():
    keys, kinds = page("configuration.md"), page("record.md")
    assert [key for key in trialog.Config.__struct_fields__ if f"`{key}`" not in keys] == []
    own = {it.kind for it in events.Event.__subclasses__()} - {"plugin"}
    assert [kind for kind in own if f"`{kind}`" not in kinds] == []


def test_the_python_sample(repo):
    command = [sys.executable, "-c", sample("record.md", "python")]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.stdout == "[(0, 'baseline', 10.0), (1, 'keep', 5.0)]\n", done.stderr
    assert done.returncode == 0, done.stderr


def test_the_plugin_sample(repo):
    settings = 'plugins = ["few.py"]\nverifiers = ["few"]\n'
    repo.commit({"few.py": sample("plugins.md", "python"), "trialog.toml": settings})
    agent = "echo 5 | tee value.txt other.txt"
    repo.trialog("run", *STUDY, "--scope", "other.txt", "--agent-cmd", agent, "--iterations", "1")
    assert repo.json("log")[1]["reason"] == "It changes more than 1 files."
