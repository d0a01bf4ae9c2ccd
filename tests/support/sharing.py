"""Clones of one bare remote, and the command line without a new process for each call."""

import contextlib
import json
import subprocess

from typer.testing import CliRunner

import trialog
from trialog.testing import Repository, scripted_agent
from trialog_cli.main import app


class Clone(Repository):
    def __init__(self, path):
        self.path = path

    @property
    def log(self):
        return trialog.Project(self.path).log

    def cli(self, *arguments, expect=0, stdin=None):
        """Stdout and stderr together."""
        with contextlib.chdir(self.path):
            result = CliRunner().invoke(app, arguments, input=stdin)
        code, said = result.exit_code, result.output
        if isinstance(error := result.exception, trialog.TrialogError):
            code, said = 2 if isinstance(error, trialog.UsageError) else 1, f"{said}{error}"
        elif error and not isinstance(error, SystemExit):
            raise error
        assert code in (expect if isinstance(expect, tuple) else [expect]), said
        self.stdout = result.stdout
        return said

    def data(self, *arguments, expect=0):
        self.cli(*arguments, "--json", expect=expect)
        return json.loads(self.stdout)

    def study(self, name, *steps, **config):
        """A finished study. By default 10 -> 5 is kept, and 7 is discarded."""
        steps = steps or ("echo 5 > value.txt", "echo 7 > value.txt")
        defaults = dict(scope=("value.txt",), verify="cat value.txt", direction="lower")
        defaults |= dict(agent_cmd=scripted_agent(*steps), iterations=len(steps), canary=False)
        return trialog.run(trialog.Config(name=name, **defaults | config), self.path)


def clones(repo, count=2):
    """`repo` and further clones of a new bare remote, which is `origin` to each."""
    remote = repo.path.parent / "remote.git"
    repo.git("clone", "--quiet", "--bare", ".", str(remote))
    repo.git("remote", "add", "origin", str(remote))
    paths = [repo.path.parent / f"clone-{number}" for number in range(1, count)]
    for path in paths:
        repo.git("clone", "--quiet", "--no-local", str(remote), str(path))
    return Clone(remote), *map(Clone, [repo.path, *paths])


def holders(folder, secret):
    """The files under a folder that hold these bytes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if secret.encode() in path.read_bytes()]


def objects(clone, *revisions):
    """The content of every git object that the revisions reach, or else of all."""
    command = ["git", "-C", clone.path, "cat-file", "--batch"]
    names = clone.git("rev-list", "--objects", "--no-object-names", *revisions) if revisions else ""
    command += [] if revisions else ["--batch-all-objects"]
    return subprocess.run(command, input=names.encode(), capture_output=True, check=True).stdout
