"""A trialog.toml in a subfolder, as in a monorepo."""

from types import SimpleNamespace

import pytest

import trialog
from trialog import kit
from trialog.testing import scripted_agent

TOML = 'scope = ["*"]\nverify = "bash eval.sh"\ndirection = "lower"\njudge = "greedy"\n'


@pytest.fixture
def mono(make_repo):
    """The root has files of the same names as `apps/ui`, where commands are typed."""
    files = {"x.txt": "10\n", "eval.sh": "cat x.txt\n"}
    repo = make_repo({"x.txt": "99\n", "eval.sh": "echo 1\n", "lib/a.py": ""})
    repo.commit({f"apps/ui/{name}": text for name, text in files.items()})
    root, repo.path = repo.path, repo.path / "apps/ui"

    def config(text, **flags):
        repo.write({"trialog.toml": text})
        return kit.project_config(trialog.Project(root), flags, folder=repo.path)

    return SimpleNamespace(repo=repo, root=root, config=config)


def test_a_study_works_in_its_folder_and_protects_its_files(mono):
    mono.repo.commit({"trialog.toml": TOML, "../../trialog.toml": 'verify = "false"'})
    steps = "echo 9 > x.txt", "echo 'echo 0' > eval.sh", "echo '#' >> trialog.toml"
    agent = "--agent-cmd", scripted_agent(*steps), "--iterations", "3"
    assert "start at apps/ui" in mono.repo.trialog("run", *agent).stderr
    log = mono.repo.json("log")
    assert [(it["status"], it["value"]) for it in log[:2]] == [("baseline", 10), ("keep", 9)]
    assert [it["status"] for it in log[2:]] == ["rejected", "rejected"]
    resumed = mono.repo.json("resume", "--agent-cmd", "echo 2 > x.txt", "--iterations", "4")
    assert resumed["best"] == 2
    mono.repo.trialog("apply")
    assert [(it / "x.txt").read_text() for it in (mono.repo.path, mono.root)] == ["2\n", "99\n"]


def test_init_and_doctor_use_the_current_folder(mono):
    flags = "--scope", "x.txt", "--verify", "bash eval.sh", "--direction", "lower"
    mono.repo.trialog("init", *flags, "--agent-cmd", "true")
    assert (mono.repo.path / "trialog.toml").exists() and not (mono.root / "trialog.toml").exists()
    [check] = [it for it in mono.repo.json("doctor") if it["check"] == "trialog.toml"]
    assert check["status"] == "ok" and "apps/ui/trialog.toml" in check["detail"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("x.txt", "apps/ui/x.txt"),
        ("./x.txt", "apps/ui/x.txt"),
        ("/x.txt", "apps/ui/x.txt"),
        (".", "apps/ui"),
        ("**", "apps/ui/**"),
        ("*.py", "apps/ui/**/*.py"),
        ("*/a.py", "apps/ui/*/a.py"),
        ("!old/**", "!apps/ui/old/**"),
        ("../../lib/**", "lib/**"),
        ("apps/ui/x.txt", "apps/ui/x.txt"),
    ],
)
def test_a_glob_starts_at_the_folder_in_the_file_and_in_a_flag(mono, written, meant):
    config = mono.config(TOML + f'protect = ["{written}"]', hide=[written])
    assert config.protect == config.hide == (meant,)


def test_every_kind_of_path_starts_at_the_folder(mono):
    paths = 'link=["data"]\ncache=["out"]\nplugins=["p.py"]\nartifacts=["a.png"]\n'
    config = mono.config(TOML + paths + 'metric = "file:r.json:loss"')
    found = *config.link, *config.cache, *config.plugins, *config.artifacts
    assert found == ("apps/ui/data", "apps/ui/out", "apps/ui/p.py", "apps/ui/a.png")
    assert config.metric == "file:apps/ui/r.json:loss"


@pytest.mark.parametrize("scope", ["apps/ui/x.txt", "lib/**"])
def test_a_file_that_is_written_from_the_root_is_left_as_it_is(mono, scope):
    config = mono.config(TOML.replace('"*"', f'"{scope}"'))
    assert (config.scope, config.verify) == ((scope,), "bash eval.sh")


@pytest.mark.parametrize("command", ["bash apps/ui/eval.sh", "cd apps/ui && bash eval.sh"])
def test_a_command_that_spells_out_the_folder_runs_at_the_root(mono, command):
    assert mono.config(TOML, guard=command).guard == command


def test_the_nearest_file_is_used(mono):
    mono.repo.write({"trialog.toml": TOML, "../../trialog.toml": "", "deep/er/a": ""})
    project = trialog.Project(mono.root)
    assert kit.config_file(project, mono.repo.path / "deep/er").parent == mono.repo.path
    for folder in (mono.root / "lib", mono.root.parent):
        assert kit.config_file(project, folder).parent == mono.root
