"""Nothing that a repository names runs until the user has approved it."""

import os
import pty
import subprocess
import sys

import pytest

import trialog
from support import STUDY

AGENT = "--agent-cmd", "echo 5 > value.txt", "--iterations", "1", "--judge", "greedy"
LOOKING = [
    ["doctor"],
    ["plugins"],
    ["plugins", "show", "race"],
    ["skill"],
    ["playbook"],
    ["--help"],
]


@pytest.fixture
def ran(repo, tmp_path):
    """Whether the repository's plugin file has run since the last call."""
    marker = tmp_path / "marker"
    repo.commit(
        {"p.py": f"open({str(marker)!r}, 'w').close()\n", "trialog.toml": 'plugins=["p.py"]'}
    )

    def check():
        found = marker.exists()
        marker.unlink(missing_ok=True)
        return found

    return check


@pytest.mark.parametrize("command", LOOKING, ids=" ".join)
def test_a_command_that_only_looks_runs_no_plugin_file(repo, ran, command):
    repo.write({"trialog.toml": 'plugins=["p.py"]\nscope=["*"]\nverify="true"\ndirection="lower"'})
    repo.trialog(*command)
    assert not ran()


def test_an_approval_holds_for_one_content_until_it_is_revoked(repo, ran):
    assert "trialog trust" in repo.trialog("plugins").stderr
    assert "p.py" in repo.trialog("trust").stdout and not ran()
    assert not repo.trialog("plugins").stderr and ran()
    assert not repo.git("status", "--porcelain", "--ignored")
    approved = (repo.path / "p.py").read_text()
    repo.write({"p.py": approved + "# more"})
    assert "has changed" in repo.trialog("plugins").stderr and not ran()
    repo.write({"p.py": approved})
    repo.trialog("trust", "--revoke")
    assert "trialog trust" in repo.trialog("plugins").stderr and not ran()


def test_an_approval_does_not_reach_another_clone(repo, ran, tmp_path):
    repo.trialog("trust")
    repo.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    repo.path = tmp_path / "clone"
    repo.trialog("plugins")
    assert not ran()


def test_with_no_terminal_a_study_needs_the_flag(repo, ran):
    assert "--trust" in repo.trialog("run", *STUDY, *AGENT, expect=2).stderr
    assert not ran() and not trialog.Project(repo.path).log.studies()
    assert repo.json("run", *STUDY, *AGENT, "--trust")["best"] == 5 and ran()
    repo.write({"p.py": (repo.path / "p.py").read_text() + "# more"})
    repo.trialog("resume", "--iterations", "2", expect=2)
    assert not ran()
    repo.trialog("--trust", "resume")
    assert ran()


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 2)])
def test_a_terminal_is_asked_once(repo, ran, answer, code):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "trialog", "run", *STUDY, *AGENT]
    os.write(ours, answer)
    screen = b""
    with subprocess.Popen(command, cwd=repo.path, stdin=theirs, stdout=theirs, stderr=theirs) as it:
        os.close(theirs)
        with pytest.raises(OSError):  # how a terminal reports its end
            while True:
                screen += os.read(ours, 4096) or os.read(-1, 0)
    os.close(ours)
    assert (screen.count(b"Run it?"), it.returncode, ran()) == (1, code, not code)


def test_a_file_that_the_user_names_is_their_own_asking(repo, ran):
    repo.trialog("run", *STUDY, *AGENT, "--set", "plugins=p.py")
    assert ran()
    repo.write({"p.py": (repo.path / "p.py").read_text() + "# more"})
    assert trialog.Plugins([repo.path / "p.py"], trusted_only=True).skipped and not ran()
    trialog.Plugins([repo.path / "p.py"])
    assert ran()


def test_an_agent_cannot_approve_with_the_command(repo, ran):
    repo.trialog("trust", env=os.environ | {"TRIALOG_SESSION": "1"}, expect=1)
    repo.trialog("plugins")
    assert not ran()


@pytest.mark.parametrize(
    "table",
    [
        'harness = "claude"\n[settings.claude]\nprogram = "./tool"',
        'harness = "command"\nagent_cmd = "true"\n[settings.codex]\nprogram = "./tool"',
    ],
)
def test_doctor_tries_no_program_of_the_repository_until_it_is_approved(repo, tmp_path, table):
    start = 'scope = ["value.txt"]\nverify = "cat value.txt"\ndirection = "lower"\n'
    repo.write({"tool": f"#!/bin/sh\ntouch {tmp_path}/marker", "trialog.toml": start + table})
    (repo.path / "tool").chmod(0o755)
    checks = {it["check"]: it for it in repo.json("doctor")}
    assert "settings" in checks["trust"]["detail"] and not (tmp_path / "marker").exists()
    assert "./tool" in repo.trialog("trust").stdout
    repo.trialog("doctor", expect=None)
    assert (tmp_path / "marker").exists()


def test_doctor_finds_a_wrong_setting_without_approval(repo):
    start = 'scope = ["value.txt"]\nverify = "cat value.txt"\ndirection = "lower"\n'
    repo.write({"trialog.toml": start + "[settings.race]\nconfidense = 0.9"})
    assert "Did you mean 'confidence'" in repo.trialog("doctor", expect=1).stdout
