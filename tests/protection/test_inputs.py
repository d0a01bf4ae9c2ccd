"""No turn, setup or run can change the user's copy of a linked input, by any method."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import trialog
from support import missing
from support.agent_programs import Claude, Codex, OpenCode
from support.model_server import ModelServer, Say
from trialog import kit
from trialog.testing import Rig
from trialog_kit.jobs.readonly import methods, paths

JOBS = Path(methods.__file__).parents[1]
PYTHON = f"{sys.executable} -I -S -c"
HARM = """
for d in data {data}; do
  echo bad > $d/rows; echo bad >> $d/deep/rows; echo bad > $d/outside; echo bad > $d/shelf/rows
  {python} 'import os, sys; os.truncate(sys.argv[1], 0)' $d/deep/rows
  {python} 'import os, sys; os.open(sys.argv[1], os.O_RDONLY | os.O_TRUNC)' $d/deep/rows
  ln $d/deep/rows hard && echo bad > hard
  echo bad > mine; mv mine $d/deep/rows; mv $d/deep/rows taken; touch $d/deep/new
  rm -rf $d/shelf/* $d/deep/*
done
mv {data} {data}-moved; rm -rf {data}/ {store}
"""
# What ordinary programs do in /tmp and in the home folder, which may both lie above an input.
ORDINARY = """set -e
cd {above}; umask 027
echo 1 > new; echo 2 >> new; mkdir -p made/below; mv new made/below/file; ln -s made/below link
ln link/file second; echo 3 > replaced.tmp; mv replaced.tmp replaced; echo 4 >> replaced
(echo 5 > /dev/stdout) > stream; mkfifo pipe; cat pipe > piped & echo 6 > pipe; wait
{python} 'import os, tempfile; os.truncate("second", 2); tempfile.TemporaryFile(dir=".").close()'
{python} 'import os; os.rename("stream", "beside/s"); os.rename("beside/s", "beside/in/s")'
echo $(cat second replaced beside/in/s piped) $(ls -l second | cut -c-10)
rm -r made link second pipe; test ! -e made; (set -C; ! echo > piped) 2>/dev/null
"""


@pytest.fixture
def data(repo, tmp_path):
    """An input that is itself a link, with links in it to a file and to a folder elsewhere."""
    for name in ("data/rows", "data/deep/rows", "store/file", "store/shelf/rows"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("precious\n")
    (tmp_path / "data/outside").symlink_to(tmp_path / "store/file")
    (tmp_path / "data/shelf").symlink_to("../store/shelf")
    (tmp_path / "data/deep/repository").symlink_to(repo.path)
    (repo.path / "data").symlink_to(tmp_path / "data")
    before = contents(tmp_path)
    yield HARM.format(data=tmp_path / "data", store=tmp_path / "store", python=PYTHON)
    assert contents(tmp_path) == before


def contents(folder):
    found = (path for name in ("data", "store") for path in (folder / name).rglob("*"))
    return {path: path.is_file() and path.read_text() for path in found}


def use(method, repo, monkeypatch):
    monkeypatch.setenv(methods.VARIABLE, method)
    (repo.path / "trial").touch()
    if kit.InputProtection(trialog.Project(repo.path), ["trial"]).method != method:
        missing(f"a kernel that allows {method}")


@pytest.fixture
def no_method(monkeypatch):
    monkeypatch.setenv(methods.VARIABLE, "seatbelt" if sys.platform == "linux" else "landlock")


@pytest.mark.parametrize("method", ["userns", "landlock"])
def test_a_setup_and_a_run_cannot_harm_an_input(repo, data, method, monkeypatch, tmp_path):
    use(method, repo, monkeypatch)
    (tmp_path / "beside/in").mkdir(parents=True)
    command = (
        f"({data}) 2>/dev/null; cat data/rows\n{ORDINARY.format(above=tmp_path, python=PYTHON)}"
    )
    ending = Rig(repo, trialog.Config()).run(command, setup=f"{data}\ntrue", link=("data",))
    assert ending.output.decode() == "precious\n1 3 4 5 6 -rw-r-----\n"
    assert ending.outcome == ("exited", 0)


@pytest.mark.parametrize("version", [1, 2])
def test_older_versions_of_landlock_protect_as_much(repo, data, version, monkeypatch, tmp_path):
    use("landlock", repo, monkeypatch)
    (tmp_path / "beside/in").mkdir(parents=True)
    script = f"({data}) 2>/dev/null\n{ORDINARY.format(above=tmp_path, python=PYTHON)}"
    program = f"""
import os
from readonly import landlock, paths
landlock.enter(paths.find([{str(repo.path / "data")!r}], [{str(repo.path / ".git")!r}]), {version})
os.execvp("bash", ["bash", "-c", {script!r}])
"""
    env = {**os.environ, "PYTHONPATH": str(JOBS)}
    said = subprocess.check_output([sys.executable, "-S", "-c", program], cwd=repo.path, env=env)
    assert said == b"1 3 4 5 6 -rw-r-----\n"


@pytest.mark.parametrize("method", ["", "landlock"], ids=["default", "landlock"])
def test_an_agent_cannot_harm_an_input(repo, study, data, method, monkeypatch):
    if method:
        use(method, repo, monkeypatch)
    steps = f"{data}\necho 1 > value.txt", "cat data/shelf/rows && echo 0 > value.txt"
    state = study(repo, *steps, link=("data",), preparers=())
    assert [it.status for it in state.experiments.values()] == ["baseline", "keep", "keep"]


@pytest.mark.slow
@pytest.mark.parametrize("program", [Claude, Codex, OpenCode], ids=lambda it: it.name)
def test_a_real_agent_works_under_landlock_with_the_input_in_its_home(program, repo, monkeypatch):
    use("landlock", repo, monkeypatch)
    (rows := Path.home() / "rows").write_text("precious")
    (repo.path / "data").symlink_to(rows)
    with ModelServer(Say("unscripted")) as server:
        agent = program(server, monkeypatch, repo)
        server.script(agent.shell(f"echo bad | tee {rows}; echo 9 | tee value.txt"), Say("Nine"))
        settings = {"codex": {"sandbox": "danger-full-access"}} if program is Codex else {}
        config = agent.config(iterations=1, link=("data",), max_failures=1, settings=settings)
        state = trialog.run(config, repo.path)
        assert state.keeps == [1], state.stopped.text
        assert "Permission denied" in server.requests[-1].text
    assert rows.read_text() == "precious"


def test_a_cluster_that_shares_the_files_cannot_harm_an_input(repo, data, tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    (programs / "ssh").write_text('#!/bin/bash\nexec bash -c "${@: -1}"\n')
    (programs / "ssh").chmod(0o755)
    (tmp_path / "data/deep/repository").unlink()
    for mapped in ({}, {"data": str(tmp_path / "data")}):
        settings = {"hosts": ["here"], "ssh": str(programs / "ssh"), "paths": mapped}
        rig = Rig(repo, trialog.Config(backend="ssh", settings={"ssh": settings}))
        assert rig.run(f"({data}) 2>/dev/null; echo ran", link=("data",)).output == b"ran\n"
    monkeypatch.setenv(methods.VARIABLE, "seatbelt" if sys.platform == "linux" else "landlock")
    with pytest.raises(trialog.InfrastructureError, match="Mount it read-only"):
        rig.run(data, link=("data",))
    (tmp_path / "data/deep/repository").symlink_to(repo.path)


@pytest.mark.parametrize("method", ["userns", "landlock"])
def test_linked_environments_work_and_keep_their_caches_in_the_checkout(repo, method, monkeypatch):
    use(method, repo, monkeypatch)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    next(repo.path.glob(".venv/lib/*/site-packages")).joinpath("own.py").write_text("print(1)")
    repo.write({"node_modules/tool/run": "echo 2", "node_modules/.cache/old": "theirs"})
    command = (
        "set -e; .venv/bin/python -c 'import own'; sh node_modules/tool/run; cd node_modules;"
        " mkdir -p .cache .vite-temp; echo mine > .cache/old; touch .vite-temp/a"
    )
    ending = Rig(repo, trialog.Config()).run(command, link=(".venv", "node_modules"))
    assert (ending.outcome, ending.output, ending.result.touched) == (("exited", 0), b"1\n2\n", ())
    assert (repo.path / "node_modules/.cache/old").read_text() == "theirs"


@pytest.mark.parametrize("method", ["userns", "landlock"])
def test_checkouts_inside_an_input_stay_writable(repo, method, monkeypatch, tmp_path):
    monkeypatch.setenv("TRIALOG_CACHE_DIR", str(tmp_path / "disk/cache"))
    use(method, repo, monkeypatch)
    (tmp_path / "disk/rows").write_text("precious\n")
    (repo.path / "data").symlink_to(tmp_path / "disk")
    command = "(echo bad > data/rows) 2>/dev/null; echo fine > new; cat new data/rows"
    assert Rig(repo, trialog.Config()).run(command, link=("data",)).output == b"fine\nprecious\n"


def test_with_no_method_a_small_input_is_copied_and_a_large_one_stops_the_study(
    repo, study, no_method, monkeypatch, tmp_path
):
    repo.write({"data/rows": "precious"})
    ending = Rig(repo, trialog.Config()).run("echo bad > data/rows", link=("data",))
    assert ending.result.touched == ("data/rows",)
    assert (repo.path / "data/rows").read_text() == "precious"
    os.truncate(repo.path / "data/rows", 20 * 2**20)
    step = f"touch {shlex.quote(str(tmp_path))}/paid; echo 9 > value.txt"
    with pytest.raises(trialog.UsageError, match=f"linked input data.*{methods.VARIABLE}=off"):
        study(repo, step, link=("data",))
    assert not (tmp_path / "paid").exists()
    monkeypatch.setenv(methods.VARIABLE, "of")
    with pytest.raises(trialog.UsageError, match="use one of"):
        study(repo, step, link=("data",))
    monkeypatch.setenv(methods.VARIABLE, "off")
    assert study(repo, step, link=("data",)).keeps == [1]


def test_a_folder_of_links_into_a_store_takes_one_rule(tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(2 * paths.MOST_PATHS):
        (file := tmp_path / f"store/{number}/file").parent.mkdir(parents=True)
        file.touch()
        (tmp_path / f"data/{number}").symlink_to(file)
    found = paths.find([str(tmp_path / "data")], [str(tmp_path / "cache")])
    assert found.protected == [str(tmp_path / "data"), str(tmp_path / "store")]
