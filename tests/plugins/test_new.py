"""`trialog plugins new`, as a plugin's author uses it."""

import json
import site
import subprocess
import sys
import venv

import pytest

from support import STUDY, need

AGENT = "--agent-cmd", "echo $((10 - TRIALOG_EXPERIMENT)) > value.txt"
USES = {
    "harness": ("--harness", "my-own"),
    "backend": (*AGENT, "--backend", "my-own", "--set", "my-own.niceness=3"),
    "verifier": (*AGENT, "--verifier", "my-own"),
    "policy": (*AGENT, "--policy", "my-own"),
    "judge": (*AGENT, "--judge", "my-own"),
    "preparer": (*AGENT, "--preparer", "my-own"),
    "early-stop": (*AGENT, "--set", "early_stop=my-own"),
    "skill": ("--agent-cmd", f'grep -q my-own "$TRIALOG_PLAYBOOK" && {AGENT[1]}'),
}


def call(*command, cwd=None, expect=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr * bool(expect)


@pytest.fixture
def python(tmp_path):
    """An environment of its own, which also sees the packages of this one."""
    venv.create(tmp_path / "env", symlinks=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    lines = [f"import site; site.addsitedir({it!r})\n" for it in site.getsitepackages()]
    (packages / "outer.pth").write_text("".join(lines))
    return str(tmp_path / "env/bin/python")


@pytest.mark.slow
@pytest.mark.parametrize("kind", USES)
def test_generate_install_test_use_uninstall_replay(repo, tmp_path, python, kind):
    folder = tmp_path / "a folder"
    repo.trialog("plugins", "new", kind, "my-own", "--dir", str(folder))
    call(need("ruff"), "check", "--select", "E,F,I,B", cwd=folder)
    call(need("ruff"), "format", "--check", cwd=folder)
    call(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", str(folder))
    assert " passed" in call(python, "-P", "-m", "pytest", cwd=folder)

    def trialog(*arguments, expect=0):
        return call(python, "-m", "trialog", *arguments, cwd=repo.path, expect=expect)

    status = json.loads(trialog("run", *STUDY, *USES[kind], "--iterations", "4", "--json"))
    assert status["experiments"] == 4 and status["best"] < 10
    started = json.loads(trialog("events").partition("\n")[0])
    assert "trialog-my-own" in json.dumps(started)
    before = [trialog(it, "--json") for it in ("replay", "log")]
    call(python, "-m", "pip", "uninstall", "--yes", "trialog-my-own")
    assert "my-own" not in trialog("plugins")
    assert [trialog(it, "--json") for it in ("replay", "log")] == before
    trialog("audit")
    if kind != "skill":
        assert "my-own" in trialog("resume", "--iterations", "5", expect=2)


@pytest.mark.slow
def test_what_is_generated_is_strictly_typed(repo, tmp_path):
    need("mypy")
    for kind in USES:
        repo.trialog("plugins", "new", kind, f"a-{kind}")
    modules = [str(it) for it in repo.path.glob("trialog-*/trialog_*")]
    assert "no issues found in 9" in call(
        sys.executable, "-m", "mypy", "--strict", *modules, cwd=tmp_path
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("harnes", "mine"), "Did you mean 'harness'?"),
        (("harness", "My Agent"), "Try my-agent."),
        (("harness", "../up"), "Try up."),
        (("skill", "my_skill"), "Try my-skill."),
        (("backend", "race"), "trialog offers a judge named 'race'"),
        (("policy", "builtin"), "trialog_builtin is installed"),
        (("policy", "mine", "--dir", "."), "such as trialog-mine"),
        (("policy", "mine", "--dir", "value.txt"), "value.txt exists"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(repo, arguments, said):
    assert said in repo.trialog("plugins", "new", *arguments, expect=2).stderr
    assert not repo.git("status", "--porcelain")
