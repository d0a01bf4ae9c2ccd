"""Makes the demo's repository, and drives its study."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.resources import files
from itertools import count
from pathlib import Path

import tomli_w
import typer

import trialog
from trialog.kit import drive_and_report, read_config

_LAST_TURN = 75.0  # seconds; on a slow machine it leaves time to finish within two minutes

_CLOSING = """
The commands above work in the demo's repository. To look at the result:
  cd {folder}
  trialog log
  trialog show {best}

tune only changes numbers. To run the same study with an agent, which can rewrite the model:
  trialog run --harness claude --max-cost 2
`trialog doctor` shows which agents are ready here."""


def run(folder: Path | None) -> None:
    # Inherited from a git hook or alias, these would point every command at another repository.
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        os.environ.pop(name, None)
    folder = _claim(folder)
    _populate(folder)
    typer.echo(
        f"Made {folder}: a character-level language model (model.py) and its protected evaluator.\n"
        "The metric is bits per byte on text that the model has not seen; lower is better.",
        err=True,
    )
    config = read_config(folder / "trialog.toml", {"name": "demo", "max_time": _LAST_TURN})
    study = trialog.Study.start(config, folder)
    drive_and_report(study)
    typer.echo(_CLOSING.format(folder=shlex.quote(str(folder)), best=study.state.best or 0))


def _claim(folder: Path | None) -> Path:
    if not shutil.which("git"):
        raise trialog.UsageError("git is not installed. Install git 2.32 or newer.")
    if folder is None:
        names = ("trialog-demo" + f"-{n}" * (n > 1) for n in count(1))
        folder = Path(next(name for name in names if not os.path.lexists(name)))
    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        occupied = any(folder.iterdir())
    except OSError as error:
        raise trialog.UsageError(
            f"Cannot make the folder {folder}: {error.strerror}. Name another."
        ) from None
    if occupied:
        raise trialog.UsageError(f"{folder} is not empty. Name a new or empty folder for the demo.")
    return folder


def _populate(folder: Path) -> None:
    for name in ("model.py", "evaluate.py"):
        (folder / name).write_bytes((files(__package__) / "project" / name).read_bytes())
    # The interpreter behind the virtual environment, which may be a temporary one.
    python = shlex.quote(os.path.realpath(sys.executable))
    settings = {
        "goal": "Predict unseen English text in fewer bits per byte",
        "scope": ["model.py"],
        "protect": ["evaluate.py"],
        "verify": f"{python} -I evaluate.py",
        "metric": "val_bpb",
        "direction": "lower",
        "harness": "tune",
        "iterations": 20,
    }
    (folder / "trialog.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
    _git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    _git(folder, "add", "--force", ".")
    _git(folder, "commit", "--quiet", "--no-gpg-sign", "--message", "Add a small language model")


def _git(folder: Path, *arguments: str) -> None:
    settings = "user.name=Trialog", "user.email=trialog@localhost", "core.hooksPath=/dev/null"
    command = ["git", *(part for it in settings for part in ("-c", it)), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise trialog.TrialogError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
