"""Usage errors, set-up commands and plugins that misbehave."""

import os
import pty
import re
import subprocess
import sys
import tomllib

import pytest

import trialog
from support import STUDY

AGENT = "--agent-cmd", "echo 9 > value.txt", "--iterations", "1"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (dict(judge="gredy"), "Did you mean 'greedy'"),
        (dict(harness="comand"), "Did you mean 'command'"),
        (dict(settings={"comand": {}}), "Did you mean 'command'"),
        (dict(settings={"command": {"report_usage": True}}), "Did you mean 'reports_usage'"),
        (dict(scope=("valeu.txt",)), "Did you mean 'value.txt'"),
        (dict(protect=("*.txt",)), "Everything in the scope is protected"),
        (dict(scope=("src\\",)), "not a valid glob"),
        (dict(direction=None), "--direction"),
        (dict(link=("data",)), "does not exist"),
        (dict(link=("other.txt",)), "committed files"),
        (dict(cache=("../out",)), "not inside"),
        (dict(name="a b"), "cannot name a branch"),
        (dict(workers=0), "workers"),
        (dict(devices=("0",), slots=2), "never share"),
        (dict(verify="KEY=sk-" + "a1" * 20 + " cat value.txt"), "holds a secret"),
    ],
)
def test_bad_configuration_is_refused_before_anything_is_recorded(repo, change, said):
    good = dict(scope=("value.txt",), verify="cat value.txt", direction="lower", agent_cmd="true")
    with pytest.raises(trialog.UsageError, match=said):
        trialog.Study.start(trialog.Config(**good | change), repo.path)
    assert trialog.Project(repo.path).log.studies() == []


def test_usage_errors_exit_2(repo, tmp_path):
    assert "'status'" in repo.trialog("statsu", expect=2).stderr
    assert "no study yet" in repo.trialog("status", expect=2).stderr
    repo.write({"trialog.toml": 'verfy = "x"'})
    assert "'verify'" in repo.trialog("run", expect=2).stderr
    repo.path = tmp_path
    assert "git init" in repo.trialog("run", expect=2).stderr


def test_init_doctor_run_and_resume(repo):
    repo.trialog("init", *STUDY, *AGENT, "--name", "first", "--max-time", "8h")
    assert tomllib.loads((repo.path / "trialog.toml").read_text())["max_time"] == 8 * 3600
    assert "exists" in repo.trialog("init", expect=2).stderr
    checks = {it["check"]: it["status"] for it in repo.json("doctor")}
    assert checks["trialog.toml"] == checks["backend local"] == "ok"
    assert repo.json("run")["best"] == 9
    assert "trialog resume first" in repo.trialog("run", expect=2).stderr
    assert "cannot change" in repo.trialog("resume", "--verify", "echo 1", expect=2).stderr
    changed = repo.json("resume", "--agent-cmd", "echo 2 > value.txt", "--iterations", "2")
    assert changed["best"] == 2


def test_a_verifier_that_raises_stops_the_study_and_loses_no_run(repo, tmp_path):
    plugin = f"""
import os, trialog
class Fussy(trialog.Verifier):
    def read(self, state, run, output):
        if run.experiment == 1 and not os.path.exists("{tmp_path}/mended"):
            raise ValueError("cannot tell")
@trialog.hookimpl
def trialog_verifiers():
    return {{"fussy": lambda context: Fussy()}}
"""
    repo.commit({"fussy.py": plugin})
    options = "--set", "plugins=fussy.py", "--set", "verifiers=fussy", "--judge", "greedy"
    verify = "--verify", f"echo $TRIALOG_RUN >> {tmp_path}/ran; cat value.txt"
    assert "cannot tell" in repo.trialog("run", *STUDY, *AGENT, *options, *verify, expect=1).stderr
    assert repo.statuses() == ["pending"]
    (tmp_path / "mended").touch()
    assert repo.json("resume")["kept"] == 1
    ran = (tmp_path / "ran").read_text().split()
    assert len(ran) == len(set(ran)) == 3 + 4  # with the proof's two pairs


def imported_by(repo, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "trialog", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=repo.path, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.split("\n")}


def test_a_command_imports_no_heavy_library_that_it_does_not_use(repo):
    heavy = {"litellm", "acp", "mcp", "optuna", "ray", "kubernetes", "modal", "tinker"}
    heavy |= {"huggingface_hub", "starlette", "uvicorn", "numpy", "scipy"}
    trialog.Project(repo.path).log.close()  # to create a log, sqlite-utils imports numpy
    for command in (["--help"], ["plugins"], ["run", *STUDY, *AGENT, "--judge", "greedy"]):
        imported = imported_by(repo, *command)
        assert "trialog_builtin" in imported and not imported & heavy, (command, imported & heavy)
    assert not imported_by(repo, "status") & {*heavy, "pluggy", "structlog", "trialog_builtin"}


def test_help_begins_with_what_a_newcomer_needs_and_groups_every_command(repo):
    text = repo.trialog("--help").stdout
    first = text.partition("Start here")[2].partition("╰")[0]
    names = re.findall(r"(?m)^│ (\w+)", first)
    assert names == ["demo", "init", "run", "status", "log", "apply"]
    assert re.findall(r"╭─ ([\w ]+) ", text)[:2] == ["Options", "Start here"]
    assert "From other plugins" not in text


def test_notes_are_listed_and_withdrawn(repo):
    repo.trialog("run", *STUDY, *AGENT, "--judge", "greedy")
    for note in ("Try caching.", "Avoid threads."):
        repo.trialog("steer", note)
    assert "2  Avoid threads." in repo.trialog("steer", "--list").stdout
    repo.trialog("steer", "--withdraw", "3", expect=2)
    assert repo.json("steer", "--withdraw", "1") == [{"number": 1, "text": "Avoid threads."}]
    repo.trialog("resume", "--iterations", "2", "--agent-cmd", "echo 1 > value.txt")
    brief = repo.trialog("show", "2", "--brief").stdout
    assert "Avoid threads." in brief and "Try caching." not in brief


def test_the_edits_of_a_failed_turn_can_be_found(repo, tmp_path):
    once = f"test -e {tmp_path}/again || {{ touch {tmp_path}/again; echo 7 > value.txt; exit 1; }}"
    agent = "--agent-cmd", f"{once}; echo 9 > value.txt", "--set", "backoff=0"
    progress = repo.trialog("run", *STUDY, *AGENT, *agent, "--judge", "greedy").stderr
    for text in (progress, repo.trialog("status").stdout, repo.trialog("show", "1").stdout):
        [commit] = re.findall(r"git show (\w+)", text)
        assert repo.git("show", f"{commit}:value.txt") == "7"


def test_a_terminal_gets_a_live_view_and_no_escape_from_an_agent(repo):
    ours, theirs = pty.openpty()
    agent = r"sleep 1; echo 9 > value.txt; printf '\033]0;title\007[bold]x\n'"
    command = [sys.executable, "-m", "trialog", "run", *STUDY, *AGENT, "--agent-cmd", agent]
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, cwd=repo.path, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        screen = b""
        with pytest.raises(OSError):  # how a terminal reports its end
            while True:
                screen += os.read(ours, 4096) or os.read(-1, 0)
    os.close(ours)
    assert b"command is working" in screen and b"[bold]x" in screen
    assert b"\033]0;title" not in screen
